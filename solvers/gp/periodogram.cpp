#include <algorithm>
#include <complex>
#include <numbers>

#include "sheaf/solvers/gp/detail/parameter_set.hpp"

namespace sheaf::detail {

double strongest_period(std::span<const double> x, std::span<const double> y) {
  const auto [low, high] = std::ranges::minmax(x);
  const double range = high > low ? high - low : 1;
  const std::vector<double> u = find_scale(x, GpScaling::standardize).apply(x);
  const std::vector<double> v = find_scale(y, GpScaling::standardize).apply(y);
  double trend = 0;
  for (std::size_t i = 0; i < u.size(); ++i) trend += u[i] * v[i] / static_cast<double>(u.size());

  // From three cycles in the range to one in two distinct points, in steps of an eighth of a cycle.
  std::vector<double> sorted(x.begin(), x.end());
  std::ranges::sort(sorted);
  const std::int64_t distinct = std::unique(sorted.begin(), sorted.end()) - sorted.begin();
  constexpr int steps = 8;
  constexpr int first = 3 * steps;
  std::vector<std::complex<double>> sums(
      std::clamp<std::int64_t>(distinct * steps / 2 - first, 1, 1 << 14));
  for (std::size_t i = 0; i < u.size(); ++i) {
    const double angle = 2 * std::numbers::pi * (x[i] - low) / range / steps;
    const std::complex<double> turn = std::polar(1.0, angle);
    std::complex<double> wave = (v[i] - trend * u[i]) * std::polar(1.0, first * angle);
    for (std::complex<double>& sum : sums) {
      sum += wave;
      wave *= turn;
    }
  }
  const auto peak = std::ranges::max_element(sums, {}, [](auto sum) { return std::norm(sum); });
  return range * steps / static_cast<double>(first + (peak - sums.begin()));
}

}  // namespace sheaf::detail
