#include "sheaf/solvers/fem/detail/rigid_guard.hpp"

#include <algorithm>
#include <numbers>

#include "sheaf/solvers/detail/checks.hpp"

namespace sheaf::detail {
namespace {

/// In radians. A group then swells by 5e-5.
constexpr double furthest_turn = 0.01;

}  // namespace

RigidGuard::RigidGuard(const Subdomain& part, const FemProblem& problem,
                       const std::set<int>& unturned)
    : part_(part), components_(components_of(problem.physics)) {
  if (!problem.large_deflection) return;
  for (const int b : unturned) {
    std::vector<int> nodes = nodes_in(patches_of(part.whole(), problem.boundaries[b], b));
    for (int& node : nodes) node = part.local(node);
    std::erase(nodes, -1);
    groups_.emplace_back(b, std::move(nodes));
  }
}

void RigidGuard::check(const std::vector<double>& u) const {
  const auto motion = [&](std::int64_t node) {
    Point moved{};
    std::copy_n(&u[node * components_], components_, moved.begin());
    return moved;
  };
  for (const auto& [boundary, nodes] : groups_) {
    double turn = 0;
    for (const int node : nodes) {
      const double arm = length(
          minus(point_of(part_.mesh().points, node), point_of(part_.mesh().points, nodes[0])));
      if (arm > 0) turn = std::max(turn, length(minus(motion(node), motion(nodes[0]))) / arm);
    }
    turn = reduced(part_.nodes.communicator(), Reduce::max, turn);
    if (turn <= furthest_turn) continue;
    throw FemError(FemError::Part::boundary, boundary,
                   "this rigid group turns by " + with_digits(turn * 180 / std::numbers::pi, 2) +
                       " degrees, but sheaf lacks turns of over 0.57 for modes and dynamics, and "
                       "where supports hold the group's nodes at their distances; hold it at one "
                       "node, or mesh it as a stiff material");
  }
}

}  // namespace sheaf::detail
