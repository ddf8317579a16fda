#include "sheaf/solvers/linear/detail/outcome.hpp"

#include <algorithm>
#include <sstream>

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

}  // namespace

std::string explain(const CgResult& result, const SolverOptions& options, const MethodFacts& ran) {
  const auto worst = std::ranges::find(result.columns, result.status, &ColumnResult::status);
  if (result.converged || worst == result.columns.end()) return {};
  std::ostringstream text;
  text.precision(3);
  if (result.columns.size() > 1) {
    text << "right-hand side " << worst - result.columns.begin() + 1 << ": ";
  }
  const auto shortfall = [&] {
    if (worst->relative_residual <= options.tolerance) {
      text << "the residual meets the tolerance only because a few rows outweigh the rest, and the "
              "backward error is "
           << worst->backward_error;
    } else {
      text << "the relative residual is " << worst->relative_residual << ", above the tolerance "
           << options.tolerance;
    }
  };
  if (result.status == SolveStatus::iteration_limit) {
    text << "no convergence within the iteration limit of " << options.max_iterations << ": ";
    shortfall();
    text << "; raise the limit or use a stronger preconditioner";
  } else if (result.status == SolveStatus::singular) {
    text << "the matrix is singular to rounding: the error may be " << worst->error_estimate
         << " times the solution, so no digit of it would hold";
  } else if (result.status == SolveStatus::stagnated) {
    text << "the solve stagnated after " << worst->iterations << " iterations: ";
    shortfall();
    text << advice_on_stagnation(*worst, options, ran.method);
  } else if (result.status == SolveStatus::overflow) {
    text << "a number overflowed or underflowed in iteration " << worst->iterations + 1
         << "; rescale the problem, or check that the matrix is not singular";
  } else if (ran.method == Method::minres) {
    text << "the preconditioner is not positive definite, as MINRES needs: r'Mr < 0 in iteration "
         << worst->iterations + 1;
  } else {
    text << "the matrix is not positive definite: p'Ap <= 0 in iteration " << worst->iterations + 1;
  }
  return text.str();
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
