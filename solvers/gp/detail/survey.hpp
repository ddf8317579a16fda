#pragma once

// Rough measures of the data, for training to start from.

#include "sheaf/solvers/gp/detail/scaled_data.hpp"

namespace sheaf::detail {

struct Survey {
  double variance;  ///< Of the target about a rough fit of the mean.
  double scatter;   ///< The same about its own mean, where that is less.
  double noise;     ///< From how much neighbouring rows differ.
  double spacing;   ///< The usual distance between neighbouring rows, in standard deviations.
};

[[nodiscard]] Survey survey(const ScaledData& data, GpMean mean);

/// The period of the strongest cycle in y(x), of those that repeat at least three times.
[[nodiscard]] double strongest_period(std::span<const double> x, std::span<const double> y);

}  // namespace sheaf::detail
