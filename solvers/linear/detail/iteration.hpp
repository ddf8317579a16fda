#pragma once

#include <algorithm>
#include <cmath>
#include <functional>

#include "sheaf/kernels/views.hpp"
#include "sheaf/solvers/linear/detail/built_in.hpp"
#include "sheaf/solvers/linear/options.hpp"
#include "sheaf/solvers/progress.hpp"

namespace sheaf::detail {

/// Where prescribed values make up much of b: the forces that really act, one for each row, at the
/// current x. The guard holds the residual against those too.
template <class Exec>
using ActingForces = std::function<Vector<Exec, const double>()>;

/// A method that improves x until it is good enough, and judges it. It has its operator and
/// preconditioner from the start.
template <class Exec>
class Iteration {
 public:
  virtual ~Iteration() = default;

  [[nodiscard]] virtual CgResult solve(const Exec& exec, const MultiVector<Exec, const double>& b,
                                       const MultiVector<Exec>& x, const Monitor& monitor,
                                       const ActingForces<Exec>& forces) = 0;

  /// Adds the errors to the result of the last solve, whose b and x must be as it left them.
  /// If they show a gross error, the solve goes on.
  virtual void estimate_errors(const Exec& exec, const MultiVector<Exec, const double>& b,
                               CgResult& result) = 0;

  // If set, these are called as `solve` goes on, and may throw.
  std::function<void(const MultiVector<Exec>& x)> on_iteration;
  std::function<void(const std::vector<double>& history)> on_history;

  /// If set, iterations take its products for as long as they help; it is then cleared.
  std::shared_ptr<const BuiltInOperator<Exec>> rounded;
};

/// Sets the worst of the columns' figures.
inline void summarize_columns(CgResult& result) {
  const auto worse = [](double a, double b) { return std::isnan(b) || b > a ? b : a; };
  result.status = SolveStatus::converged;
  result.relative_residual = result.backward_error = result.error_estimate = 0;
  for (const ColumnResult& own : result.columns) {
    result.status = std::max(result.status, own.status);
    result.iterations = std::max(result.iterations, own.iterations);
    result.relative_residual = worse(result.relative_residual, own.relative_residual);
    result.backward_error = worse(result.backward_error, own.backward_error);
    result.error_estimate = worse(result.error_estimate, own.error_estimate);
  }
  result.converged = result.status == SolveStatus::converged;
}

/// The residual falls about geometrically, unless the iteration limit comes first.
inline double fraction_done(const std::vector<double>& history, const CgOptions& options) {
  const double goal = std::max(options.tolerance, 1e-16) / history.front();
  const double by_residual = std::log(history.back() / history.front()) / std::log(goal);
  const double by_count = static_cast<double>(history.size() - 1) / options.max_iterations;
  return std::min(std::max(by_count, by_residual), 1.0);
}

/// CG, MINRES or GMRES. `m` may be null. Throws std::invalid_argument on bad options.
template <class Exec>
std::unique_ptr<Iteration<Exec>> make_iteration(const Exec& exec, const SolverOptions& options,
                                                std::shared_ptr<const Operator<Exec>> a,
                                                std::shared_ptr<const Preconditioner<Exec>> m);

/// Solves with a factor, and refines.
template <class Exec>
std::unique_ptr<Iteration<Exec>> make_refinement(
    const Exec& exec, const SolverOptions& options, std::shared_ptr<const Operator<Exec>> a,
    std::shared_ptr<const Preconditioner<Exec>> inverse,
    std::shared_ptr<const Preconditioner<Exec>> transposed_inverse);

}  // namespace sheaf::detail
