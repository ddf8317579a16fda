// A piece of the body is held if no rigid motion leaves all its fixed unknowns at zero.

#include <algorithm>
#include <map>

#include "sheaf/solvers/fem/detail/constraints.hpp"

namespace sheaf::detail {
namespace {

struct Support {
  Point point;
  int component;
};

/// The rotation about which the supports give way, or zero if there is none. Each component is
/// fixed somewhere, so only the rotations are in question.
Point free_rotation(const std::vector<Support>& supports, int dimension, double size) {
  // Measured from the centre of a component's supports, a rotation needs no translation with it.
  std::array<Point, 3> centres{};
  std::array<double, 3> counts{};
  for (const Support& support : supports) {
    const double weight = 1 / ++counts[support.component];
    for (int d = 0; d < 3; ++d)
      centres[support.component][d] += weight * (support.point[d] - centres[support.component][d]);
  }
  // Each support resists rotation about the axis arm x direction. Keep what those axes do not span.
  std::vector<Point> spanned;
  if (dimension == 2) spanned = {{1, 0, 0}, {0, 1, 0}};
  const auto remainder = [&](Point axis) {
    for (const Point& unit : spanned) {
      const double along = dot(axis, unit);
      for (int d = 0; d < 3; ++d) axis[d] -= along * unit[d];
    }
    return axis;
  };
  const auto longest_remainder = [&](const std::vector<Point>& axes) {
    Point longest{};
    for (const Point& axis : axes) longest = std::ranges::max(longest, remainder(axis), {}, length);
    return longest;
  };
  std::vector<Point> resisted;
  for (const auto& [point, c] : supports) {
    Point& axis = resisted.emplace_back();
    axis[(c + 1) % 3] = point[(c + 2) % 3] - centres[c][(c + 2) % 3];
    axis[(c + 2) % 3] = centres[c][(c + 1) % 3] - point[(c + 1) % 3];
  }
  while (spanned.size() < 3) {
    const Point next = longest_remainder(resisted);
    if (length(next) <= 1e-9 * size)
      return unit(longest_remainder({{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}));
    spanned.push_back(unit(next));
  }
  return {};
}

/// Empty if the piece is held.
std::string free_motion(const std::vector<Support>& supports, int components, double size) {
  if (components == 1) {
    return supports.empty() ? " has no fixed value or convection, so its solution is free to shift "
                              "by any constant"
                            : "";
  }
  std::string axes;
  for (int c = 0; c < components; ++c) {
    if (std::ranges::count(supports, c, &Support::component) == 0)
      axes += (axes.empty() ? "" : ", ") + std::string(1, "xyz"[c]);
  }
  if (!axes.empty())
    return " is free to move: translation along " + axes + "; fix that displacement somewhere";
  Point axis = free_rotation(supports, components, size);
  if (axis == Point{}) return "";
  for (double& part : axis) part = std::round(1e3 * part) / 1e3 + 0.0;
  const auto along = std::ranges::find(axis, 1.0) - axis.begin();
  return " is free to move: rotation about " +
         (along < 3 ? std::string(1, "xyz"[along]) : describe_point(axis, 3)) +
         "; fix a displacement away from that axis";
}

}  // namespace

void check_supports(const Mesh& mesh, const FemProblem& problem, const std::vector<int>& piece,
                    const std::vector<std::vector<Patch>>& boundaries,
                    const Constraints& constraints, const Notes& touching) {
  const int components = components_of(problem.physics);
  std::map<int, std::vector<Support>> supports;
  double size = 0;
  for (int node = 0; node < std::ssize(piece); ++node) {
    if (piece[node] == node) supports[node];
    for (int d = 0; components > 1 && d < 3; ++d)
      size = std::max(
          size, std::abs(point_of(mesh.points, node)[d] - point_of(mesh.points, piece[node])[d]));
  }
  for (const int unknown : constraints.unknowns) {
    supports[piece[unknown / components]].push_back(
        {point_of(mesh.points, unknown / components), unknown % components});
  }
  for (std::size_t b = 0; b < boundaries.size(); ++b) {
    if (!sets_level(problem.boundaries[b])) continue;
    for (const Patch& patch : boundaries[b]) {
      for (const int node : patch.nodes) supports[piece[node]].resize(1);
    }
  }

  for (const auto& [node, held] : supports) {
    const std::string motion = free_motion(held, components, size);
    if (motion.empty()) continue;
    throw FemError(
        FemError::Part::boundary, -1,
        (supports.size() == 1 ? "the body"
                              : "the mesh has " + std::to_string(supports.size()) +
                                    " pieces that share no node, and the one at " +
                                    describe_point(point_of(mesh.points, node), mesh.dimension())) +
            motion +
            (supports.size() == 1 || touching.empty() ? "" : ". Note that " + touching[0].text));
  }
}

}  // namespace sheaf::detail
