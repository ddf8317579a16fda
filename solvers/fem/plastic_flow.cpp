// Where a body has yielded further than its analysis or its cells can follow.

#include <algorithm>

#include "sheaf/solvers/fem/detail/advice.hpp"
#include "sheaf/solvers/fem/detail/laws.hpp"

namespace sheaf::detail {

void check_plastic_flow(const Mesh& whole, const FemProblem& problem, FemResult& result) {
  const double flow = result.peaks.plastic_strain.value;
  if (flow > 0.1 && !problem.large_deflection) {
    result.notes.push_back(
        {"large_strain", "the plastic strain reaches " + describe_number(flow) +
                             ", but the analysis takes strains to be small; the body may have "
                             "collapsed, or need 'large_deflection: true'"});
  }
  const auto locks = [&](const CellBlock& block) {
    if (block.nodes.empty() || dimension_of(block.element) != whole.dimension() ||
        reference(block.element).order > 1)
      return false;
    for (int m = 0; m < std::ssize(problem.materials); ++m) {
      if (problem.materials[m].plasticity &&
          formulation_of(problem, m, block.element) == Formulation::full)
        return true;
    }
    return false;
  };
  if (flow > 0 && problem.physics != Physics::plane_stress &&
      std::ranges::any_of(whole.blocks, locks)) {
    result.notes.push_back(
        {"plastic_locking",
         "plastic flow keeps the volume, which locks cells of the first order, so the body may "
         "carry too much; use the second order, or 'formulation: enhanced' for quad4 and hex8"});
  }
}

}  // namespace sheaf::detail
