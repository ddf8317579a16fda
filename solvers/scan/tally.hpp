#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace sheaf {

inline constexpr double scan_no_value = std::numeric_limits<double>::quiet_NaN();

/// The cases of interval t, from 0, are exp(intercept + slope t) times those that are expected.
struct ScanTrend {
  /// The rise in a year, or in a unit of generic time. It is infinite if all the cases are in the
  /// first interval or in the last, and NaN for fewer than two.
  double percent = scan_no_value;
  double intercept = 0;
  double slope = 0;
};

struct ScanCategory {
  double value = 0;
  std::int64_t observed = 0;
  double expected = 0;
  int group = 0;  ///< The ordinal model pools neighbours that are out of order.
  double group_observed_over_expected = 0;
  double group_relative_risk = 0;
};

/// What one data set has in some locations and intervals. What a model lacks is NaN.
struct ScanTally {
  std::int64_t observed = 0;
  double expected = scan_no_value;
  double relative_risk = scan_no_value;
  /// Poisson: its mean over the whole period. Bernoulli and exponential: the individuals inside.
  double population = scan_no_value;
  bool counts = true;  ///< Whether the data set adds to the cluster's score.

  // The normal model's.
  double mean_inside = scan_no_value;
  double mean_outside = scan_no_value;
  double variance = scan_no_value;  ///< About those two means, over the individuals less one.
  double variance_inside = scan_no_value;

  ScanTrend trend_inside{};  ///< For an analysis of trends.
  ScanTrend trend_outside{};
  std::vector<ScanCategory> categories{};  ///< Rising.
};

/// A ring of an isotonic cluster.
struct ScanStep {
  int members = 0;  ///< With those of the rings within it.
  double radius = 0;
  std::int64_t observed = 0;
  double expected = 0;
  double relative_risk = 0;  ///< Against all that is outside the cluster.
};

}  // namespace sheaf
