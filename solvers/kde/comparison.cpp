#include "sheaf/solvers/kde/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "sheaf/kernels/sphere/detail/unit_vectors.hpp"
#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/kde/detail/engine.hpp"

namespace sheaf {
namespace {

std::int64_t weighted_rows(const KdeData& data) {
  return std::ssize(data.directions[0]) - std::ranges::count(data.weights, 0);
}

/// Latitudes and longitudes become vectors if there are three columns.
void append(const KdeData& data, std::vector<std::vector<double>>& columns,
            std::vector<double>& weights) {
  const long double mean =
      std::accumulate(data.weights.begin(), data.weights.end(), 0.0L) / weighted_rows(data);
  const KdeDirections& given = data.directions;
  for (std::size_t row = 0; row < given[0].size(); ++row) {
    if (!data.weights.empty() && data.weights[row] == 0) continue;
    weights.push_back(data.weights.empty() ? 1 : static_cast<double>(data.weights[row] / mean));
    if (given.size() == columns.size()) {
      for (std::size_t c = 0; c < columns.size(); ++c) columns[c].push_back(given[c][row]);
      continue;
    }
    const detail::Triple vector = detail::unit_vector(given[0][row], given[1][row]);
    for (int c = 0; c < 3; ++c) columns[c].push_back(vector[c]);
  }
}

SphericalKde pool(Space space, const KdeData& first, const KdeData& second) {
  check_kde_data(first);
  check_kde_data(second);
  detail::require(first.axial == second.axial, "both samples must be axial, or neither");
  std::vector<std::vector<double>> columns(
      std::max(first.directions.size(), second.directions.size()));
  std::vector<double> weights;
  append(first, columns, weights);
  append(second, columns, weights);
  return {space, KdeData{{columns.begin(), columns.end()}, weights, first.axial}};
}

/// Places that miss both samples would give a p-value of 1, however much those differ.
void require_samples_seen(const KdeOptions& options, const KdeDifference& densities,
                          std::int64_t rows) {
  const KdeGrid& grid = options.grid;
  const bool whole = options.points.empty() && grid.height() >= 180 && grid.width() >= 360;
  double highest = 0;
  double integral = 0;
  for (std::int64_t place = 0; place < std::ssize(densities.first); ++place) {
    const double density = std::max(densities.first[place], densities.second[place]);
    highest = std::max(highest, density);
    if (whole)
      integral += density * std::cos(degrees_of(options, place)[0] * detail::radians_per_degree);
  }
  integral *= 2 * std::numbers::pi * std::numbers::pi / static_cast<double>(grid.cells());
  if (whole ? integral > 0.1
            : highest > 1e-4 * detail::kernel_height(options.kernel) / static_cast<double>(rows))
    return;
  if (!options.points.empty())
    throw DataError("evaluate", "the places are too far from both samples to show a difference");
  throw DataError("grid",
                  "the cells' centres miss both samples, so they can show no difference; give the "
                  "grid bounds about the data, or more cells, or widen the kernel");
}

}  // namespace

std::array<double, 2> degrees_of(const KdeOptions& options, const KdeDifference& difference,
                                 std::int64_t place) {
  const auto [latitude, longitude] = degrees_of(options, place);
  const bool keeps =
      difference.longitudes_from_zero || options.grid.bounds || !options.points.empty();
  return {latitude, keeps || longitude <= 180 ? longitude : longitude - 360};
}

void check_comparison(const KdeOptions& options) {
  if (options.normalization != KdeNormalization::analytic)
    throw DataError("normalization", "a comparison takes the analytic densities");
  if (options.significance && options.significance->effective_size) {
    throw DataError("significance.effective_size",
                    "a comparison deals out single rows, so they must be independent; thin a time "
                    "series instead");
  }
}

KdeComparison::KdeComparison(Space space, const KdeData& first, const KdeData& second)
    : pooled_(pool(space, first, second)),
      first_rows_(weighted_rows(first)),
      longitudes_from_zero_(first.directions.size() == 3 ||
                            std::ranges::max(first.directions[1]) > 180) {}

KdeDifference KdeComparison::test(const KdeOptions& options, const Monitor& monitor) const {
  check_comparison(options);
  KdeOptions test = options;
  if (!test.significance) test.significance.emplace();
  const detail::KdeEngine& engine = *pooled_.engine_;
  detail::require_estimate_memory(engine.space, engine.rows, test);
  // Only the absolute error of a difference matters, so a series needs no mending.
  const detail::Summation summation =
      detail::choose_summation(Space::openmp, test, engine.rows, engine.axial);
  const double error = detail::density_tie * detail::kernel_height(test.kernel);

  auto [first, second] = engine.split_density(test, first_rows_, summation, monitor);
  KdeDifference result{std::move(first), std::move(second)};
  require_samples_seen(options, result, engine.rows);
  result.longitudes_from_zero = longitudes_from_zero_;
  std::vector<double> thresholds(result.first.size());
  for (std::size_t i = 0; i < thresholds.size(); ++i) {
    thresholds[i] = std::abs(result.first[i] - result.second[i]);
    for (double* density : {&result.first[i], &result.second[i]}) {
      if (summation == detail::Summation::series && *density < error) *density = 0;
    }
  }
  result.greatest = detail::highest(thresholds);
  for (double& threshold : thresholds) threshold = threshold * (1 - detail::density_tie) - error;

  KdeState state = engine.test_split(test, first_rows_, thresholds, summation, monitor);
  result.null_maxima = std::move(state.maxima);
  result.p_global = detail::global_p_values(thresholds, result.null_maxima);
  for (std::size_t i = 0; i < thresholds.size(); ++i)
    result.p_cell.push_back((1 + state.sums[i]) / (1.0 + test.significance->replicates));
  return result;
}

}  // namespace sheaf
