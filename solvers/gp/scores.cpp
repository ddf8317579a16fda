#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "sheaf/solvers/gp/gp.hpp"

namespace sheaf {
namespace {

/// A long double has the range for any double's square.
struct Totals {
  long double count = 0;
  long double squares = 0;
  long double densities = 0;
  long double inside = 0;
  long double errors = 0;
  long double ranked = 0;
  long double intervals = 0;

  void add(double mean, double std, double observed) {
    constexpr double quantile = 1.959963984540054;
    const double deviation = std::max({std, std::numeric_limits<double>::epsilon() * std::abs(mean),
                                       std::numeric_limits<double>::denorm_min()});
    const long double error = std::abs(static_cast<long double>(observed) - mean);
    const long double z = error / deviation;
    const auto near = static_cast<double>(std::min(z, 40.0L));
    const long double half_width = static_cast<long double>(deviation) * quantile;
    ++count;
    squares += error * error;
    densities -= (z * z + std::log(2 * std::numbers::pi)) / 2 + std::log(deviation);
    inside += z <= quantile ? 1 : 0;
    errors += error;
    ranked += error * std::erf(near / std::numbers::sqrt2) +
              deviation * std::numbers::inv_sqrtpi *
                  (std::numbers::sqrt2 * std::exp(-near * near / 2) - 1);
    intervals += 2 * half_width + 40 * std::max(error - half_width, 0.0L);
  }
};

double within_range(long double value) {
  constexpr double largest = std::numeric_limits<double>::max();
  return static_cast<double>(std::clamp<long double>(value, -largest, largest));
}

}  // namespace

GpScores score_gp(const GpPrediction& prediction, std::span<const double> observed) {
  if (observed.size() != prediction.mean.size() || observed.size() != prediction.std.size()) {
    throw std::invalid_argument("give an observation for each prediction");
  }
  Totals all;
  for (std::size_t i = 0; i < observed.size(); ++i) {
    if (!std::isnan(prediction.mean[i]))
      all.add(prediction.mean[i], prediction.std[i], observed[i]);
  }
  const auto mean = [&](long double total) { return within_range(total / all.count); };
  return {within_range(std::sqrt(all.squares / all.count)),
          mean(all.densities),
          static_cast<double>(all.inside) / static_cast<double>(all.count),
          mean(all.errors),
          mean(all.ranked),
          mean(all.intervals)};
}

}  // namespace sheaf
