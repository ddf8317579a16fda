#include "sheaf/solvers/gp/detail/survey.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

namespace sheaf::detail {
namespace {

std::vector<double> standardized(std::span<const double> values) {
  return find_scale(values, GpScaling::standardize).apply(values);
}

/// Takes from centred values their trend along a standardised input.
void remove_trend(std::vector<double>& values, const std::vector<double>& input) {
  const double slope = std::inner_product(input.begin(), input.end(), values.begin(), 0.0) /
                       static_cast<double>(input.size());
  for (std::size_t i = 0; i < input.size(); ++i) values[i] -= slope * input[i];
}

/// The value that this share of them lie below, or 1 if there are none.
double quantile(std::vector<double> values, double share) {
  if (values.empty()) return 1;
  const auto at =
      values.begin() + static_cast<std::int64_t>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, at);
  return *at;
}

}  // namespace

Survey survey(const ScaledData& data, GpMean mean) {
  const std::size_t rows = data.target.size();
  GpPoints inputs;
  for (const std::vector<double>& column : data.inputs) inputs.push_back(standardized(column));
  const Scale moments = find_scale(data.target, GpScaling::standardize);
  std::vector<double> rest = moments.apply(data.target);
  if (mean == GpMean::linear) {
    for (const std::vector<double>& input : inputs) remove_trend(rest, input);
  }
  const double unit = moments.spread * moments.spread;
  const double scatter =
      std::max(std::pow(find_scale(rest, GpScaling::standardize).spread, 2), 1e-6);

  std::vector<double> gaps;
  std::vector<double> differences;
  std::vector<double> squares(rows);
  for (std::size_t i = 0; i < rows && rows > 1; i += rows / 128 + 1) {
    std::ranges::fill(squares, 0);
    for (const std::vector<double>& input : inputs) {
      for (std::size_t j = 0; j < rows; ++j)
        squares[j] += (input[j] - input[i]) * (input[j] - input[i]);
    }
    squares[i] = HUGE_VAL;
    differences.push_back(
        std::pow(rest[std::ranges::min_element(squares) - squares.begin()] - rest[i], 2));
    const double gap = std::ranges::min(squares, {}, [](double s) { return s > 0 ? s : HUGE_VAL; });
    if (gap > 0) gaps.push_back(std::sqrt(gap / static_cast<double>(inputs.size())));
  }
  // The median is about the noise's variance, or more; half of it leaves the rest to the kernel.
  return {mean == GpMean::zero ? moments.mean_square() : unit * scatter, unit * scatter,
          unit * std::clamp(quantile(differences, 0.5), 1e-5 * scatter, scatter) / 2,
          quantile(gaps, 0.5)};
}

double strongest_period(std::span<const double> x, std::span<const double> y) {
  std::vector<double> values = standardized(y);
  remove_trend(values, standardized(x));
  std::vector<double> gaps(x.begin(), x.end());
  std::ranges::sort(gaps);
  const double low = gaps.front();
  const double range = gaps.back() > low ? gaps.back() - low : 1;
  std::adjacent_difference(gaps.begin(), gaps.end(), gaps.begin());
  gaps[0] = 0;
  std::erase(gaps, 0);

  // From three cycles in the range to one in two of the shorter gaps, by eighths of a cycle.
  constexpr int steps = 8;
  constexpr int first = 3 * steps;
  const double wanted = range / quantile(gaps, 0.25) / 2 * steps - first;
  const double affordable = std::min(4e8 / static_cast<double>(x.size()), 1e5) + 1;
  std::vector<std::complex<double>> sums(std::lround(std::clamp(wanted, 1.0, affordable)));
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double angle = 2 * std::numbers::pi * (x[i] - low) / range / steps;
    const std::complex<double> turn = std::polar(1.0, angle);
    std::complex<double> wave = values[i] * std::polar(1.0, first * angle);
    for (std::complex<double>& sum : sums) {
      sum += wave;
      wave *= turn;
    }
  }
  const auto peak = std::ranges::max_element(sums, {}, [](auto sum) { return std::norm(sum); });
  return range * steps / static_cast<double>(first + (peak - sums.begin()));
}

}  // namespace sheaf::detail
