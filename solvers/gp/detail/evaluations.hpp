#pragma once

#include "sheaf/solvers/gp/detail/state.hpp"

namespace sheaf::detail {

/// The likelihoods that a training asks for, in order. Those of an interrupted one are given again
/// without work, so the search retraces its steps. Every rank gets the first rank's bits.
class Evaluations {
 public:
  Evaluations(GpState& state, const GpTrainingOptions& options, const Monitor& monitor);

  /// Valid until the next call. It has a gradient if one is wanted and the likelihood is finite.
  const GpEvaluation& next(std::vector<double> parameters, bool with_gradient);

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] int recalled() const { return recalled_; }

 private:
  GpEvaluation compute(std::vector<double> parameters, bool with_gradient);

  GpState& state_;
  const GpTrainingOptions& options_;
  const Monitor& monitor_;
  std::vector<GpEvaluation> known_;
  int count_ = 0;
  int recalled_ = 0;
};

}  // namespace sheaf::detail
