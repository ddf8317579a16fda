// Finds the cells of each boundary.

#include <algorithm>
#include <map>

#include "sheaf/solvers/fem/detail/model.hpp"

namespace sheaf::detail {
namespace {

[[noreturn]] void fail(int boundary, const std::string& cause) {
  throw FemError(FemError::Part::boundary, boundary, cause);
}

Patch node_at(const Mesh& mesh, const std::vector<double>& at, int index) {
  const int dimension = mesh.dimension();
  if (std::ssize(at) != dimension)
    fail(index, "a position needs " + std::to_string(dimension) + " coordinates");
  int nearest = 0;
  double least = HUGE_VAL;
  double most = 0;
  for (int node = 0; node < mesh.nodes(); ++node) {
    double distance = 0;
    for (int d = 0; d < dimension; ++d)
      distance += std::pow(mesh.points[3 * std::int64_t{node} + d] - at[d], 2);
    if (distance < least) nearest = node;
    least = std::min(least, distance);
    most = std::max(most, distance);
  }
  if (!(least <= 1e-12 * most)) {
    fail(index, "there is no node at this position; the nearest is at " +
                    describe_point(point_of(mesh.points, nearest), dimension));
  }
  return {Element::point, {nearest}};
}

std::array<int, 4> sorted_corners(const Patch& patch, std::size_t first) {
  std::array<int, 4> corners{-1, -1, -1, -1};
  std::copy_n(&patch.nodes[first], reference(patch.element).corners, corners.begin());
  std::ranges::sort(corners);
  return corners;
}

/// The same faces, taken from the surface: a file lists a face's nodes in either direction.
std::vector<Patch> facing_outward(const Mesh& mesh, const std::vector<Patch>& patches,
                                  const std::vector<Patch>& surface, int index) {
  std::map<std::array<int, 4>, int> missing;
  for (const Patch& patch : patches) {
    for (std::size_t k = 0; k < patch.nodes.size(); k += nodes_of(patch.element)) {
      missing[sorted_corners(patch, k)] = patch.nodes[k];
    }
  }
  std::vector<Patch> found;
  for (const Patch& side : surface) {
    Patch same{side.element, {}, side.outward};
    const int size = nodes_of(side.element);
    for (std::size_t k = 0; k < side.nodes.size(); k += size) {
      if (missing.erase(sorted_corners(side, k)) > 0)
        same.nodes.insert(same.nodes.end(), &side.nodes[k], &side.nodes[k] + size);
    }
    if (!same.nodes.empty()) found.push_back(std::move(same));
  }
  if (!missing.empty()) {
    fail(index,
         "a pressure needs an outward direction, but the face at " +
             describe_point(point_of(mesh.points, missing.begin()->second), mesh.dimension()) +
             " is not on the outside of the body; use a traction");
  }
  return found;
}

void check_conditions(const Boundary& boundary, int components, int body, int dimension,
                      int index) {
  for (const std::vector<Field>* load : {&boundary.traction, &boundary.force}) {
    if (!load->empty() && std::ssize(*load) != components) {
      fail(index, "a load needs " + std::to_string(components) + " components, not " +
                      std::to_string(load->size()));
    }
  }
  for (int c = components; c < 3; ++c) {
    if (boundary.fixed[c])
      fail(index, std::string("this physics has no ") + "xyz"[c] + " component to fix");
  }
  if (components == 1 ? boundary.pressure.has_value() : boundary.convection.has_value()) {
    fail(index, "pressure is for elasticity, and convection for scalar physics");
  }
  if ((boundary.pressure || boundary.convection) && dimension != body - 1) {
    fail(index, std::string("pressure and convection act on ") +
                    (body == 2 ? "curves" : "surfaces") + ", and this is not one");
  }
  if (boundary.loaded() && std::all_of(boundary.fixed.begin(), boundary.fixed.begin() + components,
                                       [](const auto& f) { return f.has_value(); })) {
    fail(index,
         "this boundary is fixed, so the load or convection given with it would have no effect");
  }
  if (!boundary.traction.empty() && (dimension == 0 || dimension == body)) {
    fail(index,
         "a traction or flux acts on curves or surfaces of the boundary; elsewhere, give a total "
         "force or power");
  }
}

}  // namespace

std::vector<std::vector<Patch>> resolve_boundaries(const Mesh& mesh, const FemProblem& problem,
                                                   const std::vector<Patch>& surface) {
  std::vector<std::vector<Patch>> all;
  for (int b = 0; b < std::ssize(problem.boundaries); ++b) {
    const Boundary& boundary = problem.boundaries[b];
    std::vector<Patch>& patches = all.emplace_back();
    if (std::ranges::count(
            std::array{!boundary.group.empty(), boundary.exterior, !boundary.at.empty()}, true) !=
        1) {
      fail(b, "a boundary is exactly one of a group, the exterior or a position");
    }
    if (boundary.exterior) {
      patches = surface;
    } else if (!boundary.at.empty()) {
      patches.push_back(node_at(mesh, boundary.at, b));
    } else {
      const int group = find_group(mesh, boundary.group, FemError::Part::boundary, b);
      for (const CellBlock& block : mesh.blocks) {
        if (!block.nodes.empty() && std::ranges::count(block.groups, group) > 0)
          patches.push_back({block.element, block.nodes});
      }
    }
    if (patches.empty())
      fail(b, "the group '" + boundary.group + "' has no cells in the mesh" + save_all_hint);
    check_conditions(boundary, components_of(problem.physics), mesh.dimension(),
                     dimension_of(patches[0].element), b);
    if (boundary.pressure && !boundary.exterior)
      patches = facing_outward(mesh, patches, surface, b);
  }
  return all;
}

}  // namespace sheaf::detail
