#pragma once

// A log-linear trend in a series of counts, by maximum likelihood.

#include <cmath>

#include "sheaf/kernels/detail/unfused.hpp"

namespace sheaf::detail {

/// All that the likelihood needs of the cases is their number and the sum of their intervals.
struct TrendSeries {
  double cases;
  double times;
  const double* expected;  ///< In each interval,
  const double* less;      ///< less these, unless null.
  int intervals;

  struct Moments {
    double log_total;  ///< Of the expected cases times exp(slope t).
    double mean;       ///< Of t, under those weights.
    double variance;
  };

  /// Otherwise there are too few cases, or the best slope is infinite.
  [[nodiscard]] SHEAF_PORTABLE_FUNCTION bool has_slope() const {
    return cases >= 2 && times > 0 && times < cases * (intervals - 1);
  }

  /// From the end at which the weights are highest, so that none overflows.
  [[nodiscard]] SHEAF_PORTABLE_FUNCTION Moments moments(double slope) const {
    const double ratio = exp(-fabs(slope));
    double power = 1;
    double sums[3] = {1e-300, 0, 0};
    for (int k = 0; k < intervals && power > 1e-280; ++k, power *= ratio) {
      const int t = slope > 0 ? intervals - 1 - k : k;
      const double own = expected[t] - (less != nullptr ? less[t] : 0);
      const double weight = own > 0 ? own * power : 0;
      sums[0] += weight;
      sums[1] += weight * k;
      sums[2] += weight * k * k;
    }
    const double mean = sums[1] / sums[0];
    const double last = slope > 0 ? intervals - 1 : 0;
    return {log(sums[0]) + slope * last, fabs(last - mean), sums[2] / sums[0] - mean * mean};
  }

  /// Up to a constant, with the best intercept.
  [[nodiscard]] SHEAF_PORTABLE_FUNCTION double log_likelihood(double slope) const {
    return slope * times - cases * moments(slope).log_total;
  }

  /// Newton's method, kept within what the signs so far have bracketed.
  [[nodiscard]] SHEAF_PORTABLE_FUNCTION double slope(double start) const {
    double low = -40;
    double high = 40;
    double at = start;
    for (int iteration = 0; iteration < 100; ++iteration) {
      const Moments now = moments(at);
      const double excess = times / cases - now.mean;
      if (excess > 0) {
        low = at;
      } else {
        high = at;
      }
      const double step = fmax(fmin(excess / fmax(now.variance, 1e-12), 1.0), -1.0);
      if (fabs(step) < 1e-8 / intervals) return at + step;
      at = at + step > low && at + step < high ? at + step : (low + high) / 2;
    }
    return at;
  }
};

}  // namespace sheaf::detail
