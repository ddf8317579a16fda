// Finds the cells of each boundary.

#include <algorithm>
#include <map>

#include "sheaf/kernels/ranks/detail/ghosts.hpp"
#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/fem/detail/model.hpp"

int sheaf::node_at(const Mesh& mesh, std::span<const double> position) {
  using namespace detail;
  const int dimension = mesh.dimension();
  require(std::ssize(position) == dimension,
          "a position needs " + std::to_string(dimension) + " coordinates");
  int nearest = 0;
  double least = HUGE_VAL;
  double most = 0;
  for (int node = 0; node < mesh.nodes(); ++node) {
    double distance = 0;
    for (int d = 0; d < dimension; ++d)
      distance += std::pow(mesh.points[3 * std::int64_t{node} + d] - position[d], 2);
    if (distance < least) nearest = node;
    least = std::min(least, distance);
    most = std::max(most, distance);
  }
  require(least <= 1e-12 * most, "there is no node at this position; the nearest is at " +
                                     describe_point(point_of(mesh.points, nearest), dimension));
  return nearest;
}

namespace sheaf::detail {
namespace {

[[noreturn]] void fail(int boundary, const std::string& cause) {
  throw FemError(FemError::Part::boundary, boundary, cause);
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
  for (const std::vector<Field>* load : {&boundary.traction, &boundary.force, &boundary.source}) {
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
  if (boundary.radiation && (components > 1 || dimension != body - 1))
    fail(index,
         std::string("radiation is for heat, and leaves ") + (body == 2 ? "curves" : "surfaces"));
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

void check_mechanics(const FemProblem& problem, int body, int dimension, int index) {
  const Boundary& boundary = problem.boundaries[index];
  const int components = components_of(problem.physics);
  const auto insist = [index](bool holds, const std::string& cause) {
    if (!holds) fail(index, cause);
  };
  const auto sound = [](double value) { return value >= 0 && std::isfinite(value); };
  const bool turns = !boundary.moment.empty() || !boundary.point.empty();
  insist(
      components > 1 || !(turns || boundary.axes || !boundary.spring.empty() || boundary.mass != 0),
      "moments, axes, springs and masses are for elasticity");
  insist(!turns || !problem.axisymmetric, "a ring takes no moment or remote force");
  insist(
      boundary.moment.empty() || std::ssize(boundary.moment) == (body == 2 ? 1 : 3),
      body == 2 ? "a moment in a plane has one component, about z" : "a moment needs 3 components");
  insist(boundary.point.empty() || (std::ssize(boundary.point) == body && !boundary.force.empty()),
         "a point needs " + std::to_string(body) + " coordinates, and a force that acts there");
  insist(boundary.spring.empty() || (std::ssize(boundary.spring) == components &&
                                     std::ranges::all_of(boundary.spring, sound)),
         "a spring needs " + std::to_string(components) + " stiffnesses, none of them negative");
  insist(sound(boundary.mass), "a mass must not be negative");
  insist(boundary.source.empty() || dimension == body,
         "a source or body force acts on a region of the body");
  insist(boundary.phase == 0 || problem.analysis.type == AnalysisType::harmonic,
         "only a harmonic response has phases");
  insist(boundary.phase == 0 || !boundary.holds(), "only loads have a phase, not supports");
  if (!boundary.load_case.empty()) {
    insist(std::ranges::count(problem.load_cases, boundary.load_case, &LoadCase::name) +
                   std::ranges::count(problem.load_steps, boundary.load_case, &LoadCase::name) >
               0,
           "there is no load case '" + boundary.load_case + "'");
    insist(!boundary.holds() && !boundary.rigid && !boundary.convection && boundary.mass == 0,
           "a load case or step has only loads; give supports, masses and "
           "convection outside it");
  }
  try {
    if (boundary.axes) (void)boundary.axes->at({});
  } catch (const std::invalid_argument& error) {
    fail(index, error.what());
  }
}

}  // namespace

std::vector<Patch> patches_of(const Mesh& mesh, int group) {
  std::vector<Patch> patches;
  for (const CellBlock& block : mesh.blocks) {
    if (!block.nodes.empty() && std::ranges::count(block.groups, group) > 0)
      patches.push_back({block.element, block.nodes});
  }
  return patches;
}

std::vector<Patch> patches_of(const Mesh& mesh, const Boundary& boundary, int index) {
  std::vector<Patch> patches;
  for (const CellBlock& block : boundary.cells) {
    const auto known = [&](int node) { return node >= 0 && node < mesh.nodes(); };
    if (block.nodes.empty() || block.nodes.size() % nodes_of(block.element) != 0 ||
        !std::ranges::all_of(block.nodes, known) ||
        dimension_of(block.element) != dimension_of(boundary.cells[0].element))
      fail(index, "its cells must be whole, of one dimension, and on nodes of the mesh");
    patches.push_back({block.element, block.nodes, 1});
  }
  if (!patches.empty()) return patches;
  try {
    if (!boundary.at.empty()) return {{Element::point, {node_at(mesh, boundary.at)}}};
  } catch (const std::invalid_argument& error) {
    fail(index, error.what());
  }
  patches = patches_of(mesh, find_group(mesh, boundary.group, FemError::Part::boundary, index));
  if (patches.empty())
    fail(index, "the group '" + boundary.group + "' has no cells in the mesh" + save_all_hint);
  return patches;
}

std::vector<int> nodes_in(const std::vector<Patch>& patches) {
  std::vector<int> nodes;
  for (const Patch& patch : patches)
    nodes.insert(nodes.end(), patch.nodes.begin(), patch.nodes.end());
  sort_and_drop_repeats(nodes);
  return nodes;
}

std::vector<std::vector<Patch>> resolve_boundaries(const Mesh& mesh, const FemProblem& problem,
                                                   const std::vector<Patch>& surface) {
  std::vector<std::vector<Patch>> all;
  for (int b = 0; b < std::ssize(problem.boundaries); ++b) {
    const Boundary& boundary = problem.boundaries[b];
    const std::array ways{!boundary.group.empty(), boundary.exterior, !boundary.at.empty(),
                          !boundary.cells.empty()};
    if (std::ranges::count(ways, true) != 1)
      fail(b, "a boundary is exactly one of a group, the exterior or a position");
    std::vector<Patch>& patches =
        all.emplace_back(boundary.exterior ? surface : patches_of(mesh, boundary, b));
    const int dimension = dimension_of(patches[0].element);
    check_conditions(boundary, components_of(problem.physics), mesh.dimension(), dimension, b);
    check_mechanics(problem, mesh.dimension(), dimension, b);
    if (boundary.pressure && !boundary.group.empty())
      patches = facing_outward(mesh, patches, surface, b);
  }
  return all;
}

}  // namespace sheaf::detail
