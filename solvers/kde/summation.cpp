// Choosing how to sum a density, and mending the tails of a series.

#include <algorithm>
#include <cmath>

#include "sheaf/solvers/kde/detail/engine.hpp"
#include "sheaf/solvers/kde/detail/series.hpp"

namespace sheaf::detail {
namespace {

/// As shares of the kernel's height. Above the first, a series has a relative error of about 1e-10.
/// Below the second, it may be mostly error.
constexpr double trusted_share = 1e-5;
constexpr double least_share = 1e-12;

/// Up to this many pairs of a row and a place, the tails are summed again by pairs.
constexpr double most_tail_pairs = 0x1p30;

/// Counts multiplications, as if the samples were uniform. It is the same for all spaces, so that
/// they agree. `rings` is 0 for points.
bool series_is_cheaper(const KdeKernel& kernel, std::int64_t rows, std::int64_t places, int rings,
                       bool axial) {
  if (kernel.type != KdeKernel::Type::von_mises_fisher || kernel.adaptive > 0) return false;
  const std::optional<int> degree = series_degree(kernel.kappa);
  if (!degree) return false;
  const double orders = *degree + 1;
  const double terms = orders * (orders + SeriesLayout::block) / 2;
  const auto samples = static_cast<double>(rows);
  const auto targets = static_cast<double>(places);
  const double analysis = (samples + 32) * terms * (6 + orders / 24);
  const double synthesis =
      rings > 0 ? 16 * rings * terms + targets * (4 * orders + 400) : 5 * targets * terms;
  const double pairs = samples * targets * std::min(1.0, 30 / kernel.kappa) * (axial ? 2 : 1);
  return 2 * (analysis + synthesis) < 30 * pairs;
}

bool series_is_cheaper(const KdeOptions& options, std::int64_t rows, bool axial) {
  return series_is_cheaper(options.kernel, rows, count_places(options),
                           options.points.empty() ? options.grid.latitudes : 0, axial);
}

Summation choose_pairs(Space space, const KdeOptions& options, std::int64_t rows) {
  const double pairs = static_cast<double>(rows) * static_cast<double>(count_places(options));
  return space != Space::openmp && options.kernel.adaptive == 0 && pairs <= 2e8
             ? Summation::all_pairs
             : Summation::tree;
}

void sum_again(const KdeEngine& engine, const KdeOptions& options,
               const std::vector<std::int64_t>& places, std::vector<double>& density,
               const Monitor& monitor) {
  std::vector<std::vector<double>> columns(std::max<std::size_t>(options.points.size(), 2));
  for (const std::int64_t place : places) {
    for (std::size_t c = 0; c < columns.size(); ++c) {
      columns[c].push_back(options.points.empty() ? degrees_of(options, place)[c]
                                                  : options.points[c][place]);
    }
  }
  const KdeOptions again{options.kernel, {}, {columns.begin(), columns.end()}};
  const std::vector<double> sums =
      engine.density(again, choose_pairs(engine.space, again, engine.rows), monitor);
  for (std::size_t k = 0; k < places.size(); ++k) density[places[k]] = sums[k];
}

}  // namespace

std::int64_t count_places(const KdeOptions& options) {
  return options.points.empty() ? options.grid.cells() : std::ssize(options.points[0]);
}

Summation choose_summation(Space space, const KdeOptions& options, std::int64_t rows, bool axial) {
  return series_is_cheaper(options, rows, axial) ? Summation::series
                                                 : choose_pairs(space, options, rows);
}

Summation choose_null_summation(const KdeOptions& options, std::int64_t rows, double effective_rows,
                                bool axial) {
  // A replicate's tails are not mended, so it must have none: 30 of its directions are then
  // expected where the kernel is above exp(-12) of its height.
  const bool tailless = options.kernel.kappa <= std::max(6.0, effective_rows / 5);
  return tailless && series_is_cheaper(options, rows, axial) ? Summation::series : Summation::tree;
}

Summation choose_pilot_summation(const KdeKernel& kernel, std::int64_t rows, bool axial) {
  return series_is_cheaper(kernel, rows, rows, 0, axial) ? Summation::series : Summation::tree;
}

std::vector<double> analytic_density(const KdeEngine& engine, const KdeOptions& options, bool exact,
                                     const Monitor& monitor) {
  const Summation summation = choose_summation(engine.space, options, engine.rows, engine.axial);
  std::vector<double> density = engine.density(options, summation, monitor);
  if (summation != Summation::series) return density;
  const double height = kernel_height(options.kernel);
  std::vector<std::int64_t> tails;
  for (std::int64_t place = 0; place < std::ssize(density); ++place) {
    if (density[place] < trusted_share * height) tails.push_back(place);
  }
  if (tails.empty()) return density;
  const double pairs = static_cast<double>(engine.rows) * static_cast<double>(density.size());
  if (exact || pairs <= most_tail_pairs) {
    sum_again(engine, options, tails, density, monitor);
  } else {
    for (const std::int64_t place : tails) {
      if (density[place] < least_share * height) density[place] = 0;
    }
  }
  return density;
}

}  // namespace sheaf::detail
