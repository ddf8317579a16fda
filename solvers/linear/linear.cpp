#include "sheaf/solvers/linear/linear.hpp"

#include <algorithm>
#include <sstream>

#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/linear/detail/layout.hpp"
#include "sheaf/solvers/linear/detail/solve_on.hpp"

namespace sheaf {

std::string detail::explain(const CgResult& result, const SolverOptions& options) {
  const auto worst =
      std::find_if(result.columns.begin(), result.columns.end(),
                   [&](const ColumnResult& column) { return column.status == result.status; });
  if (result.converged || worst == result.columns.end()) return {};
  std::ostringstream text;
  text.precision(3);
  if (result.columns.size() > 1) {
    text << "right-hand side " << worst - result.columns.begin() + 1 << ": ";
  }
  if (result.status == SolveStatus::iteration_limit) {
    text << "no convergence within the iteration limit of " << options.max_iterations
         << ": the relative residual is " << worst->relative_residual << ", above the tolerance "
         << options.tolerance << "; raise the limit or use a stronger preconditioner";
  } else if (result.status == SolveStatus::stagnated) {
    text << "the solve stagnated after " << worst->iterations
         << " iterations: rounding holds the relative residual at " << worst->relative_residual
         << ", above the tolerance " << options.tolerance << "; ask for a larger tolerance";
  } else if (result.status == SolveStatus::overflow) {
    text << "a number overflowed or underflowed in iteration " << worst->iterations + 1
         << "; rescale the problem, or check that the matrix is not singular";
  } else {
    text << "the matrix is not positive definite: p'Ap <= 0 in iteration " << worst->iterations + 1;
  }
  return text.str();
}

LinearPlan plan_linear(Space space, const LinearProblem& problem, const LinearOptions& options) {
  return detail::choose_layout(space, problem, options).plan;
}

LinearResult solve_linear(Space space, const LinearProblem& problem, const LinearOptions& options,
                          const Monitor& monitor) {
  return detail::dispatch(space, [&](const auto& exec) {
    return detail::solve_linear_on(exec, problem, options, monitor);
  });
}

}  // namespace sheaf
