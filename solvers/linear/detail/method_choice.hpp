#pragma once

// Method::automatic. It starts with what is cheapest if the system is easy. An iteration's rate
// then predicts the rest of its work, and a factor or multigrid takes over once it costs less.

#include <functional>
#include <optional>
#include <span>

#include "sheaf/solvers/linear/detail/costs.hpp"

namespace sheaf::detail {

/// The factors that a system may have. Each question is dearer than the last, and is asked only if
/// the answers so far leave a factor the chance of being within a budget.
class FactorProspects {
 public:
  FactorProspects(std::function<double()> front_width, std::function<FactorSize()> sparse_size)
      : find_front_(std::move(front_width)), find_size_(std::move(sparse_size)) {}

  /// The cheaper of Method::cholesky and Method::direct that fits in the budget and in memory.
  [[nodiscard]] std::optional<Method> within(const SystemTraits& system, double budget);

 private:
  std::function<double()> find_front_;
  std::function<FactorSize()> find_size_;
  std::optional<double> front_;
  std::optional<FactorSize> size_;
};

struct Choice {
  Method method;
  Preconditioning preconditioner = Preconditioning::none;
  std::string reason;
};

/// All ranks make the same calls, and get the same answers.
class MethodChoice {
 public:
  MethodChoice(SystemTraits system, const SolverOptions& options, FactorProspects factors);

  [[nodiscard]] Choice first();

  /// Begins a solve of some right-hand sides.
  void start(int columns);
  /// Given the residuals so far, another method if one should end sooner.
  [[nodiscard]] std::optional<Choice> reconsider(std::span<const double> history);
  /// Another method, if one may succeed where the last failed.
  [[nodiscard]] std::optional<Choice> after_failure(SolveStatus status, int iterations);

 private:
  Choice take(Method method, Preconditioning preconditioner, std::string reason);
  [[nodiscard]] std::string current_name() const;

  SystemTraits system_;
  SolverOptions options_;
  FactorProspects factors_;
  Choice current_{};
  std::size_t next_look_ = 0;
};

/// For a plan: the memory of the factor that the options start with, unless that is the band of
/// Method::cholesky. Throws std::length_error if it was asked for and cannot fit.
double planned_factor_bytes(const SystemTraits& system, const SolverOptions& options,
                            const std::function<double()>& front_width,
                            const std::function<FactorSize()>& sparse_size);

}  // namespace sheaf::detail
