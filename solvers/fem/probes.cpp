#include <algorithm>
#include <numeric>
#include <tuple>

#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/fem/detail/mesh_limits.hpp"
#include "sheaf/solvers/fem/detail/node_tree.hpp"

namespace sheaf::detail {
namespace {

/// Inverts a cell's map by Newton's method.
Location locate_in(const Mesh& mesh, const CellBlock& block, std::int64_t cell,
                   const Point& target) {
  const Reference& element = reference(block.element);
  const int dimension = element.dimension;
  std::vector<Point> points = cell_points(mesh, block, cell);
  for (Point& point : points) {
    for (int d = 0; d < dimension; ++d) point[d] -= target[d];
  }
  Point xi = gauss_rule(element.cell, 1).points[0];
  double change = HUGE_VAL;
  for (int iteration = 0; iteration < 30 && change > 1e-13; ++iteration) {
    const Point miss = element.map(points, xi);
    std::vector<double> jacobian(dimension * dimension);
    for (int k = 0; k < dimension; ++k) {
      const Point tangent = element.map(points, xi, k);
      for (int d = 0; d < dimension; ++d) jacobian[d * dimension + k] = tangent[d];
    }
    invert(jacobian, dimension);
    change = 0;
    for (int k = 0; k < dimension; ++k) {
      const double step =
          std::inner_product(miss.begin(), miss.begin() + dimension, &jacobian[k * dimension], 0.0);
      xi[k] -= step;
      change += std::abs(step);
    }
  }
  if (!(change < 1e-7)) return {};
  for (double& coordinate : xi) {  // so that a probe at a node gives exactly the node's value
    if (const double half = std::round(2 * coordinate) / 2; std::abs(coordinate - half) < 1e-11)
      coordinate = half;
  }
  const double beyond = element.cell.reach(xi) - 1;
  const auto first = block.nodes.begin() + cell * element.size();
  return {{first, first + element.size()},
          element.shape(xi),
          std::max({0.0, beyond, -std::ranges::min(xi)})};
}

void keep_best_rank(std::vector<Location>& found, const Communicator& comm) {
  std::vector<double> outside(found.size());
  std::ranges::transform(found, outside.begin(), &Location::outside);
  reduce_all(comm, Reduce::min, outside);
  std::vector<std::int64_t> rank(found.size());
  for (std::size_t p = 0; p < found.size(); ++p)
    rank[p] = found[p].outside == outside[p] ? comm.rank() : comm.size();
  reduce_all(comm, Reduce::min, rank);
  for (std::size_t p = 0; p < found.size(); ++p) {
    if (rank[p] != comm.rank()) found[p] = {{}, {}, outside[p]};
  }
}

}  // namespace

std::vector<double> Location::interpolate(const std::vector<double>& nodal, int count) const {
  std::vector<double> result(count, 0.0);
  for (std::size_t a = 0; a < nodes.size(); ++a) {
    for (int c = 0; c < count; ++c)
      result[c] += weights[a] * nodal[std::int64_t{nodes[a]} * count + c];
  }
  return result;
}

std::vector<Location> locate(const Mesh& mesh, const std::vector<Point>& points,
                             const Communicator& comm) {
  std::vector<Location> best(points.size());
  const int body = mesh.dimension();
  Mesh cloud;
  for (const Point& point : points)
    cloud.points.insert(cloud.points.end(), {point[0], point[1], body == 3 ? point[2] : 0});
  std::vector<int> all(points.size());
  std::iota(all.begin(), all.end(), 0);
  const NodeTree tree(cloud, all);

  for (const CellBlock& block : mesh.blocks) {
    if (points.empty() || dimension_of(block.element) != body) continue;
    const int size = nodes_of(block.element);
    const std::int64_t cells = block.cells();
#pragma omp parallel for if (cells > 1000)
    for (std::int64_t cell = 0; cell < cells; ++cell) {
      Bounds near = bounds_of(mesh, {&block.nodes[cell * size], static_cast<std::size_t>(size)}, 0);
      const Point bulge = plus({}, minus(near.high, near.low), 0.25);  // of a curved cell
      near = {minus(near.low, bulge), plus(near.high, bulge)};
      if (body == 2) near.low[2] = near.high[2] = 0;
      tree.search(near, [&](int p, const Point&) {
        Location found = locate_in(mesh, block, cell, points[p]);
        found.block = static_cast<int>(&block - mesh.blocks.data());
#pragma omp critical
        if (std::tie(found.outside, found.nodes) < std::tie(best[p].outside, best[p].nodes))
          best[p] = std::move(found);
      });
    }
  }
  keep_best_rank(best, comm);
  return best;
}

std::vector<Location> locate_probes(const Mesh& mesh, const std::vector<Point>& points,
                                    const Communicator& comm) {
  std::vector<Location> best = locate(mesh, points, comm);
  for (int p = 0; p < std::ssize(points); ++p) {
    if (best[p].outside > furthest_outside) {
      throw FemError(
          FemError::Part::probe, p,
          "the point " + describe_point(points[p], mesh.dimension()) + " is outside the mesh");
    }
  }
  return best;
}

Note note_on_probe(const FemProblem& problem, std::size_t index, const ProbeResult& probe) {
  const std::vector<std::string>& names = problem.probe_names;
  return {"extrapolated_probe",
          "the probe " + (index < names.size() ? names[index] : std::to_string(index + 1)) +
              " lies outside the mesh by " + with_digits(100 * probe.outside, 2) +
              "% of a cell, and is extrapolated"};
}

}  // namespace sheaf::detail

std::vector<double> sheaf::interpolate(const Mesh& mesh, const std::vector<double>& nodal,
                                       const std::vector<double>& points) {
  using namespace detail;
  check_indices(mesh);
  require(std::ssize(nodal) == mesh.nodes(), "give a value for each node");
  if (points == mesh.points) return nodal;
  std::vector<Point> places(points.size() / 3);
  for (std::int64_t p = 0; p < std::ssize(places); ++p) places[p] = point_of(points, p);
  std::vector<double> values;
  for (const Location& found : locate(mesh, places, {})) {
    // Two meshes of a curved body differ more than a probe does from one.
    if (found.outside > 4 * furthest_outside)
      throw std::invalid_argument("the point " +
                                  describe_point(places[values.size()], mesh.dimension()) +
                                  " is outside the mesh that has the values");
    values.push_back(found.interpolate(nodal, 1)[0]);
  }
  return values;
}
