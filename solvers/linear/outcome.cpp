#include "sheaf/solvers/linear/detail/outcome.hpp"

#include <algorithm>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/linear/detail/stopping_rule.hpp"

namespace sheaf::detail {
namespace {

std::string advice_on_stagnation(const ColumnResult& column, const SolverOptions& options,
                                 Method method) {
  if (method != Method::cg && is_iteration(method) && !(column.backward_error < 1e-12)) {
    return std::string("; the matrix may be singular, or need a stronger preconditioner") +
           (method == Method::gmres ? ", a longer restart" : "") + " or the method direct";
  }
  if (!(column.error_estimate < 0.5))
    return "; the matrix is singular to rounding, so the solution cannot be trusted";
  if (column.relative_residual <= options.tolerance || !is_strict(limits_of(options)))
    return "; use a stronger preconditioner";
  return ", and rounding holds it there; ask for a larger tolerance, or set none";
}

std::string shortfall(const ColumnResult& column, const SolverOptions& options) {
  if (column.relative_residual <= options.tolerance) {
    return "the residual meets the tolerance only because a few rows outweigh the rest, and the "
           "backward error is " +
           with_digits(column.backward_error, 3);
  }
  return "the relative residual is " + with_digits(column.relative_residual, 3) +
         ", above the tolerance " + with_digits(options.tolerance, 3);
}

std::string cause_of(const ColumnResult& column, const SolverOptions& options, Method method) {
  if (column.status == SolveStatus::iteration_limit) {
    return "no convergence within the iteration limit of " +
           std::to_string(options.max_iterations) + ": " + shortfall(column, options) +
           "; raise the limit or use a stronger preconditioner";
  }
  if (column.status == SolveStatus::singular) {
    return "the matrix is singular to rounding: the error may be " +
           with_digits(column.error_estimate, 3) +
           " times the solution, so no digit of it would hold";
  }
  if (column.status == SolveStatus::stagnated) {
    return "the solve stagnated after " + std::to_string(column.iterations) +
           " iterations: " + shortfall(column, options) +
           advice_on_stagnation(column, options, method);
  }
  const std::string when = " in iteration " + std::to_string(column.iterations + 1);
  if (column.status == SolveStatus::overflow) {
    return "a number overflowed or underflowed" + when +
           "; rescale the problem, or check that the matrix is not singular";
  }
  if (method == Method::minres)
    return "the preconditioner is not positive definite, as MINRES needs: r'Mr < 0" + when;
  return "the matrix is not positive definite: p'Ap <= 0" + when;
}

}  // namespace

std::string explain(const CgResult& result, const SolverOptions& options, const MethodFacts& ran) {
  const auto worst = std::ranges::find(result.columns, result.status, &ColumnResult::status);
  if (result.converged || worst == result.columns.end()) return {};
  const std::string which =
      "right-hand side " + std::to_string(worst - result.columns.begin() + 1) + ": ";
  return (result.columns.size() > 1 ? which : "") + cause_of(*worst, options, ran.method);
}

Notes notes_on(const CgResult& result, const SolverOptions& options, const MethodFacts& ran,
               const PreconditionerFacts& facts) {
  Notes notes;
  if (facts.shift > 0) {
    notes.push_back(
        {"shifted_factor",
         "incomplete Cholesky met a pivot that was not positive, so it used a shift: A + " +
             shortest(*facts.shift) +
             " diag(A) was factored. The system that was solved is unchanged"});
  }
  if (!result.converged) return notes;
  if (options.precision == Precision::mixed && ran.precision == Precision::full) {
    notes.push_back(
        {"double_precision",
         is_iteration(ran.method)
             ? "single precision did not serve for this matrix, so the solve went on in double"
             : "mixed precision is for iterations; the factor is in double precision"});
  }
  const bool rounded = result.relative_residual > options.tolerance;
  if (rounded) {
    notes.push_back({"limited_by_rounding",
                     "rounding holds the relative residual at " +
                         with_digits(result.relative_residual, 2) +
                         ", above the default tolerance, as it does in slender bodies. No method "
                         "can lower it in double precision, so the solution is accepted"});
  }
  if (result.error_estimate > 1e-3) {
    const bool at_best = rounded || result.backward_error < 1e-14;
    notes.push_back(
        {"large_error_estimate",
         "the error may be as large as " + with_digits(result.error_estimate, 2) +
             " times the solution's largest entry, " +
             (at_best ? "since the matrix is so ill-conditioned that rounding alone can do that"
                      : "although the residual is small; a smaller tolerance or the method "
                        "direct would tell")});
  }
  return notes;
}

}  // namespace sheaf::detail
