// What the solve measures from, so that a large offset costs it no digits.

#include <algorithm>

#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/solvers/fem/detail/model.hpp"

namespace sheaf::detail {

double choose_datum(const Mesh& mesh, const FemProblem& problem,
                    const std::vector<std::vector<Patch>>& boundaries, std::vector<double> levels,
                    std::span<const double> points, const Communicator& comm) {
  if (components_of(problem.physics) > 1) return 0;
  const auto add = [&](const Field& field, std::span<const double> where) {
    const auto [low, high] = std::ranges::minmax(evaluate(field, where, 0));
    levels.insert(levels.end(), {low, high});
  };
  for (std::size_t b = 0; b < boundaries.size(); ++b) {
    if (!problem.boundaries[b].convection) continue;
    std::vector<double> touched;
    for (const Patch& patch : boundaries[b]) {
      for (const int node : patch.nodes)
        std::ranges::copy(point_of(mesh.points, node), std::back_inserter(touched));
    }
    add(problem.boundaries[b].convection->ambient, touched);
  }
  if (problem.time && problem.time->initial_nodal.empty()) add(problem.time->initial, points);
  if (problem.time) std::ranges::copy(problem.time->initial_nodal, std::back_inserter(levels));
  if (levels.empty()) return 0;
  const double low = reduced(comm, Reduce::min, std::ranges::min(levels));
  return std::clamp(0.0, low, reduced(comm, Reduce::max, std::ranges::max(levels)));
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
