// In a static problem the reactions and the loads add up to zero.

#include <algorithm>

#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/solvers/fem/detail/advice.hpp"

namespace sheaf::detail {

double typical_force(const FemProblem& problem, const FemResult& result, int dimension,
                     std::int64_t own_nodes, const Communicator& comm) {
  const int count = components_of(problem.physics) == 1 ? 3 : 6;
  std::array<double, 2> sums{};  // of magnitudes, and of nodes
  for (std::int64_t node = 0; node < own_nodes; node += 1 + own_nodes / 4096) {
    for (int c = 0; c < count; ++c) sums[0] += std::abs(result.state.derived[node * count + c]);
    ++sums[1];
  }
  reduce_all(comm, Reduce::sum, sums);
  return sums[0] / sums[1] * std::pow(result.measure, 1 - 1.0 / dimension) * problem.thickness;
}

void check_balance(const FemProblem& problem, const ForceScales& scales, FemResult& result) {
  const int components = components_of(problem.physics);
  // These pass forces that no boundary reports. A ring's radial forces balance around it.
  if (problem.periodic || !problem.equations.empty() || !problem.springs.empty()) return;
  for (int c = problem.axisymmetric ? components - 1 : 0; c < components; ++c) {
    double load = result.source[c];
    double reaction = 0;
    double applied = std::abs(load);
    double held = 0;
    for (const BoundaryResult& boundary : result.boundaries) {
      load += boundary.load[c];
      reaction += boundary.reaction[c];
      applied += std::abs(boundary.load[c]);
      held += std::abs(boundary.reaction[c]);
    }
    // Where no load acts, or the loads cancel, the totals are only what the solve left over.
    const double noise = applied > 1e-3 * scales.gross_load[c] ? 0 : 1e-4 * scales.typical;
    const double rounding = 1e-11 * std::ranges::max(scales.gross_load);
    if (std::abs(load + reaction) <= std::max({1e-3 * (applied + held), noise, rounding})) continue;
    result.notes.push_back(
        {"unbalanced_reactions",
         "the reactions do not balance the loads" +
             (components == 1 ? "" : " along " + std::string(1, "xyz"[c])) + ": they total " +
             describe_number(reaction) + ", and the loads " + describe_number(load) +
             ". Do not trust them. The cause is a loose tolerance, or rounding in a very slender "
             "body or at a huge stiffness or convection coefficient"});
    return;
  }
}

}  // namespace sheaf::detail
