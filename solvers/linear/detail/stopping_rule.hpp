#pragma once

// When an iteration is done with one right-hand side. There are two tests. The tolerance bounds the
// residual's norm, which a few huge rows can fill. The guard bounds the same norm with each row
// divided by its diagonal entry, which no scaling of the rows changes. It is far looser, so that it
// holds by itself unless the answer is grossly wrong.

#include <cmath>

#include "sheaf/solvers/linear/options.hpp"

namespace sheaf::detail {

[[nodiscard]] inline CgOptions limits_of(const SolverOptions& options) {
  return {options.tolerance, options.max_iterations, options.strict};
}

/// Throws std::invalid_argument if one is negative.
void check_limits(const CgOptions& options);

/// The guard's counterpart of the tolerance.
[[nodiscard]] double guard_tolerance(double tolerance);

/// Whether an answer that rounding keeps above the tolerance is a failure.
[[nodiscard]] bool is_strict(const CgOptions& options);

/// Once it has its errors, lets a stagnated result succeed if double precision allows no better.
void forgive_rounding(ColumnResult& result, const CgOptions& options);

/// The norm of a residual, and that of the right-hand side.
struct ResidualNorm {
  double residual = 0;
  double reference = 0;

  [[nodiscard]] double relative() const { return residual == 0 ? 0 : residual / reference; }
};

/// A run of the recurrence, from a true residual until the updated one falls to `target`.
struct CgRun {
  bool wanted = false;
  bool guarding = false;  ///< In the guard's norm.
  double target = 0;
  double reference = 1;
  double start = 0;  ///< The true residual.
};

class StoppingRule {
 public:
  explicit StoppingRule(const CgOptions& options) : options_(options) {}

  /// Takes the true residual in both norms. Sets `result`, and says whether and how to go on.
  CgRun judge(ResidualNorm plain, ResidualNorm scaled, int iterations, SolveStatus breakdown);

  ColumnResult result;

 private:
  /// Counts the runs in a row that failed to halve a norm.
  struct Stalls {
    double best = HUGE_VAL;
    int count = 0;

    void see(double norm);
    [[nodiscard]] bool stuck() const { return count >= 3; }
  };

  CgOptions options_;
  Stalls plain_;
  Stalls scaled_;
  CgRun last_;
};

}  // namespace sheaf::detail
