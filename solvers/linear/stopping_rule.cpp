#include "sheaf/solvers/linear/detail/stopping_rule.hpp"

#include <algorithm>
#include <limits>

#include "sheaf/solvers/detail/checks.hpp"

namespace sheaf::detail {
namespace {

constexpr double guard_slack = 1000;

}  // namespace

void check_limits(const CgOptions& options) {
  if (options.tolerance >= 0 && options.max_iterations >= 0) return;
  throw std::invalid_argument("tolerance and max_iterations must not be negative, but are " +
                              shortest(options.tolerance) + " and " +
                              std::to_string(options.max_iterations));
}

double guard_tolerance(double tolerance) {
  return std::clamp(std::sqrt(tolerance), tolerance, guard_slack * tolerance);
}

bool is_strict(const CgOptions& options) {
  return options.strict || options.tolerance != CgOptions{}.tolerance;
}

void forgive_rounding(ColumnResult& result, const CgOptions& options) {
  // A matrix that is singular to rounding has a tiny backward error too, but no digit of x holds.
  const bool best_possible =
      result.backward_error <= CgOptions{}.tolerance && result.error_estimate < 0.5;
  const bool allowed = !is_strict(options) || result.relative_residual <= options.tolerance;
  if (result.status == SolveStatus::stagnated && best_possible && allowed)
    result.status = SolveStatus::converged;
}

void StoppingRule::Stalls::see(double norm) {
  count = norm < 0.5 * best ? 0 : count + 1;
  best = std::min(best, norm);
}

CgRun StoppingRule::judge(ResidualNorm plain, ResidualNorm scaled, int iterations,
                          SolveStatus breakdown) {
  last_.guarding ? scaled_.see(scaled.residual) : plain_.see(plain.residual);
  const double tolerance = options_.tolerance;
  const bool tolerance_met = plain.relative() <= tolerance;
  const bool guard_met = scaled.relative() <= guard_tolerance(tolerance);
  const auto end = [&](SolveStatus status) {
    result = {status, iterations, plain.relative()};
    return CgRun{};
  };
  // Any residual would look small beside a norm of b that has overflowed.
  if (std::isinf(plain.reference)) return end(SolveStatus::overflow);
  if (tolerance_met && guard_met) return end(SolveStatus::converged);
  if (breakdown != SolveStatus::converged) return end(breakdown);
  if (!std::isfinite(plain.relative())) return end(SolveStatus::overflow);
  if (iterations >= options_.max_iterations) return end(SolveStatus::iteration_limit);

  const bool guarding = tolerance_met || plain_.stuck();
  if (guarding && (guard_met || scaled_.stuck())) return end(SolveStatus::stagnated);
  // After a near miss, aim lower. Past a drop of epsilon the updated residual means nothing.
  const ResidualNorm& norm = guarding ? scaled : plain;
  const double aim = !guarding && iterations > 0 ? 0.5 * tolerance : tolerance;
  const double floor = std::numeric_limits<double>::epsilon() * norm.residual;
  return last_ = {true, guarding, std::max(aim * norm.reference, floor), norm.reference,
                  norm.residual};
}

}  // namespace sheaf::detail
