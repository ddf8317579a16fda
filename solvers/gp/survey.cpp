#include "sheaf/solvers/gp/detail/survey.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <set>

#include "sheaf/kernels/dense/detail/lapack.hpp"
#include "sheaf/solvers/gp/detail/least_squares.hpp"

namespace sheaf::detail {
namespace {

/// Takes from centred values their trend along a standardised input.
void remove_trend(std::vector<double>& values, std::span<const double> input) {
  const double slope = dot(input, values) / static_cast<double>(input.size());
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

/// Between neighbouring values that differ.
std::vector<double> gaps_in(std::vector<double> values) {
  std::ranges::sort(values);
  std::adjacent_difference(values.begin(), values.end(), values.begin());
  values[0] = 0;
  std::erase(values, 0);
  return values;
}

std::vector<double> local_spreads(const ScaledData& data) {
  std::vector<double> spreads;
  for (const std::vector<double>& input : data.inputs) {
    const Scale& moments = data.input_moments[spreads.size()];
    std::vector<double> some;
    for (std::size_t i = 0; i < input.size(); i += input.size() / 250000 + 1)
      some.push_back(input[i]);
    const std::vector<double> gaps = gaps_in(std::move(some));
    // Of values drawn uniformly, this gives the standard deviation.
    const double local = 0.4 * quantile(gaps, 0.5) * static_cast<double>(gaps.size());
    const bool clustered = local < 0.1 * moments.spread && local > 1e3 * moments.rounding;
    spreads.push_back(clustered ? local : moments.spread);
  }
  return spreads;
}

/// The columns that the kernel reads. ParameterSet refuses inputs that do not exist.
void add_columns(const GpKernel& kernel, std::vector<int> inputs, const ScaledData& data,
                 std::set<int>& columns) {
  if (!kernel.inputs.empty()) inputs = kernel.inputs;
  for (const GpKernel& term : kernel.terms) add_columns(term, inputs, data, columns);
  for (int input = 0; input < std::ssize(data.names) && kernel.terms.empty(); ++input) {
    if (!inputs.empty() && std::ranges::count(inputs, input) == 0) continue;
    for (const int column : data.columns_of(input)) columns.insert(column);
  }
}

/// A place's coordinates share one scale.
GpPoints standardised(const ScaledData& data, const std::set<int>& columns) {
  const auto given = static_cast<int>(data.names.size());
  double place_square = 0;
  for (int d = given; d < std::ssize(data.inputs); ++d)
    place_square += std::pow(data.input_moments[d].spread, 2) / 3;
  GpPoints inputs;
  for (const int d : columns) {
    Scale scale = data.input_moments[d];
    if (d >= given) scale.spread = std::sqrt(place_square);
    inputs.push_back(scale.apply(data.inputs[d]));
  }
  return inputs;
}

struct Nearest {
  std::size_t row = 0;
  double square = HUGE_VAL;
  double apart = HUGE_VAL;  ///< The least square that is not 0.
};

Nearest nearest_to(const GpPoints& inputs, std::size_t rows, std::size_t own) {
  Nearest nearest;
  std::array<double, 512> squares{};
  for (std::size_t first = 0; first < rows; first += squares.size()) {
    const std::size_t count = std::min(squares.size(), rows - first);
    squares.fill(0);
    for (const std::vector<double>& input : inputs) {
      const double x = input[own];
      for (std::size_t j = 0; j < count; ++j)
        squares[j] += (input[first + j] - x) * (input[first + j] - x);
    }
    int closer = 0;
    for (std::size_t j = 0; j < count; ++j) closer |= static_cast<int>(squares[j] < nearest.apart);
    for (std::size_t j = 0; j < count && closer != 0; ++j) {
      if (squares[j] > 0) nearest.apart = std::min(nearest.apart, squares[j]);
      if (first + j == own || squares[j] >= nearest.square) continue;
      nearest.row = first + j;
      nearest.square = squares[j];
    }
  }
  return nearest;
}

}  // namespace

Survey survey(const ScaledData& data, const MeanBasis& basis, const GpKernel& kernel) {
  const std::size_t rows = data.target.size();
  std::set<int> columns;
  add_columns(kernel, {}, data, columns);
  const GpPoints inputs = standardised(data, columns);
  const Scale& moments = data.target_moments;
  std::vector<double> rest = moments.apply(data.target);
  if (basis.size() > 1) {
    const std::vector<double> trends = basis.columns(data.inputs, 1);
    for (std::size_t first = 0; first < trends.size(); first += rows)
      remove_trend(rest, std::span(trends).subspan(first, rows));
  }
  const double unit = moments.spread * moments.spread;
  const double scatter = std::max(std::pow(moments_of(rest).spread, 2), 1e-6);

  const std::size_t stride = rows / 128 + 1;
  std::vector<Nearest> probes(rows > 1 ? (rows - 1) / stride + 1 : 0);
#pragma omp parallel for if (rows > 4096)
  for (std::size_t k = 0; k < probes.size(); ++k) probes[k] = nearest_to(inputs, rows, k * stride);
  std::vector<double> gaps;
  std::vector<double> differences;
  for (const Nearest& probe : probes) {
    differences.push_back(std::pow(rest[probe.row] - rest[differences.size() * stride], 2));
    if (probe.apart < HUGE_VAL)
      gaps.push_back(std::sqrt(probe.apart / static_cast<double>(inputs.size())));
  }
  const bool placed = !columns.empty() && *columns.rbegin() >= std::ssize(data.names);
  // The median is about the noise's variance, or more; half of it leaves the rest to the kernel.
  return {basis.size() == 0 ? moments.mean_square() : unit * scatter,
          unit * scatter,
          unit * std::clamp(quantile(differences, 0.5), 1e-5 * scatter, scatter) / 2,
          quantile(gaps, 0.5),
          local_spreads(data),
          static_cast<int>(columns.size()) - (placed ? 2 : 0)};
}

double strongest_period(const ScaledData& data, int input) {
  const std::vector<double>& x = data.inputs[input];
  if (data.input_moments[input].constant) return 1.0 / 3;
  std::vector<double> values = data.target_moments.apply(data.target);
  remove_trend(values, data.input_moments[input].apply(x));
  const double low = std::ranges::min(x);
  const double range = std::ranges::max(x) - low;
  if (std::isinf(range)) return range;
  const std::vector<double> gaps = gaps_in(x);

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

double white_noise_likelihood(const ScaledData& data, const MeanBasis& basis) {
  const std::int64_t rows = data.rows();
  std::vector<double> rest = data.target_moments.apply(data.target);
  if (basis.size() > 1) {
    std::vector<double> columns = basis.columns(data.inputs, 1);
    static_cast<void>(
        orthonormalize({columns.data(), rows, std::ssize(columns) / rows, rows, false}));
    project_out(columns, rest);
  }
  const double squares = dot(rest, rest);
  if (squares < 1e-20) return -HUGE_VAL;
  const double spread = data.target_moments.spread;
  const auto n = static_cast<double>(rows);
  // At a variance that is added to each row's own, and the weighted mean.
  const auto at = [&](double log_variance) {
    const double added = std::exp(log_variance);
    double sum = 0;
    double weights = 0;
    double weighted = 0;
    for (std::int64_t i = 0; i < rows; ++i) {
      const double weight = 1 / (added + data.noise[i] / spread / spread);
      sum += weight * rest[i] * rest[i] - std::log(weight);
      weights += weight;
      weighted += weight * rest[i];
    }
    return -(sum - weighted * weighted / weights + n * std::log(2 * std::numbers::pi)) / 2 -
           n * std::log(spread);
  };
  if (!data.has_noise) return at(std::log(squares / n));
  double high = std::log(squares);
  double low = high - 40;
  while (high - low > 1e-3) {
    const double third = (high - low) / 3;
    at(low + third) < at(high - third) ? low += third : high -= third;
  }
  return at(low);
}

}  // namespace sheaf::detail
