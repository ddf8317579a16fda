// What the solve measures from, so that a large offset costs it no digits.

#include <algorithm>

#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/solvers/fem/detail/model.hpp"

namespace sheaf::detail {

Levels levels_of(const Mesh& mesh, const FemProblem& problem,
                 const std::vector<std::vector<Patch>>& boundaries,
                 const std::vector<double>& fixed, const std::vector<int>& owners,
                 std::span<const double> points, const Communicator& comm) {
  if (components_of(problem.physics) > 1) return {};
  std::vector<double> extremes;
  const auto add = [&](const std::vector<double>& values) {
    if (values.empty()) return;
    const auto [low, high] = std::ranges::minmax(values);
    extremes.insert(extremes.end(), {low, high});
  };
  std::vector<std::vector<double>> of_boundary(boundaries.size());
  for (std::size_t k = 0; k < fixed.size(); ++k) {
    if (owners[k] >= 0) of_boundary[owners[k]].push_back(fixed[k]);
  }
  for (std::size_t b = 0; b < boundaries.size(); ++b) {
    add(of_boundary[b]);
    const Boundary& boundary = problem.boundaries[b];
    if (!boundary.convection && !boundary.radiation) continue;
    std::vector<double> touched;
    for (const int node : nodes_in(boundaries[b]))
      std::ranges::copy(point_of(mesh.points, node), std::back_inserter(touched));
    if (boundary.convection) add(evaluate(boundary.convection->ambient, touched, 0));
    if (boundary.radiation) add(evaluate(boundary.radiation->ambient, touched, 0));
  }
  Levels levels;
  for (const double value : extremes) levels.mean += value / static_cast<double>(extremes.size());
  if (const auto& time = problem.time)
    add(time->initial_nodal.empty() ? evaluate(time->initial, points, 0) : time->initial_nodal);
  if (extremes.empty()) return levels;
  levels.lowest = reduced(comm, Reduce::min, std::ranges::min(extremes));
  levels.datum =
      std::clamp(0.0, levels.lowest, reduced(comm, Reduce::max, std::ranges::max(extremes)));
  return levels;
}

Point RigidMotion::lever(const Point& point, int component) const {
  Point arm{};
  Point direction{};
  for (int d = 0; d < dimension; ++d) arm[d] = point[d] - centres[component][d];
  direction[component] = 1;
  return cross(arm, direction);
}

std::optional<RigidMotion> dominant_rigid_motion(const Mesh& mesh, const std::vector<int>& unknowns,
                                                 const std::vector<double>& values) {
  const int n = mesh.dimension();
  RigidMotion motion{n};
  // About the centre of a component's supports, its translation is independent of the rotation.
  Point counts{};
  for (std::size_t k = 0; k < values.size(); ++k) {
    const int c = unknowns[k] % n;
    const Point point = point_of(mesh.points, unknowns[k] / n);
    motion.translation[c] += (values[k] - motion.translation[c]) / ++counts[c];
    for (int d = 0; d < n; ++d)
      motion.centres[c][d] += (point[d] - motion.centres[c][d]) / counts[c];
  }
  std::vector<double> normal(9);
  if (n == 2) normal[0] = normal[4] = 1;
  Point moment{};
  for (std::size_t k = 0; k < values.size(); ++k) {
    const int c = unknowns[k] % n;
    const Point lever = motion.lever(point_of(mesh.points, unknowns[k] / n), c);
    for (int d = 0; d < 3; ++d) moment[d] += lever[d] * (values[k] - motion.translation[c]);
    for (int e = 0; e < 9; ++e) normal[e] += lever[e / 3] * lever[e % 3];
  }
  invert(normal, 3);
  for (int d = 0; d < 3; ++d) motion.rotation[d] = dot(point_of(normal, d), moment);

  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  for (std::size_t k = 0; k < values.size(); ++k) {
    const double rest =
        values[k] - motion.at(point_of(mesh.points, unknowns[k] / n), unknowns[k] % n);
    if (!(std::abs(rest) < 0.1 * largest)) return {};
  }
  return motion;
}

}  // namespace sheaf::detail
