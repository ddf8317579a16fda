#include "sheaf/solvers/fem/fem.hpp"

#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/fem/detail/analysis.hpp"

namespace sheaf {

FemPlan plan_fem(Space space, const Mesh& mesh, const FemProblem& problem,
                 const FemOptions& options) {
  return detail::dispatch(
      space, [&](const auto& exec) { return detail::plan_fem_on(exec, mesh, problem, options); });
}

FemResult solve_fem(Space space, const Mesh& mesh, const FemProblem& problem,
                    const FemOptions& options, const Monitor& monitor) {
  return detail::dispatch(space, [&](const auto& exec) {
    return detail::solve_fem_on(exec, mesh, problem, options, monitor);
  });
}

}  // namespace sheaf
