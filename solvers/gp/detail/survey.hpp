#pragma once

// Rough measures of the data, for training to start from.

#include "sheaf/solvers/gp/detail/mean_basis.hpp"

namespace sheaf::detail {

struct Survey {
  double variance;  ///< Of the target about a rough fit of the mean.
  double scatter;   ///< The same about its own mean, where that is less.
  double noise;     ///< From how much neighbouring rows differ.
  double spacing;   ///< The usual distance between neighbouring rows, in standard deviations.
  /// Each input's standard deviation; for one in clusters or with far outliers, what that would be
  /// without the gaps.
  std::vector<double> local_spreads;
  int inputs;  ///< How many the kernel acts on.
};

[[nodiscard]] Survey survey(const ScaledData& data, const MeanBasis& basis, const GpKernel& kernel);

/// The period of the target's strongest cycle along an input, of those that repeat at least three
/// times.
[[nodiscard]] double strongest_period(const ScaledData& data, int input);

/// The best likelihood of independent rows about a constant, or about a linear mean if there is
/// one. A fit that does no better has found nothing. It is minus infinity if nothing is left to
/// find.
[[nodiscard]] double white_noise_likelihood(const ScaledData& data, const MeanBasis& basis);

}  // namespace sheaf::detail
