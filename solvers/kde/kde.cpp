#include "sheaf/solvers/kde/kde.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "sheaf/kernels/sphere/detail/unit_vectors.hpp"
#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/kde/detail/engine.hpp"
#include "sheaf/solvers/kde/detail/rules.hpp"

namespace sheaf {
namespace {

void normalize(std::vector<double>& weights) {
  const long double total = std::accumulate(weights.begin(), weights.end(), 0.0L);
  for (double& weight : weights) weight = static_cast<double>(weight / total);
}

/// The data's own. For a smaller replicate, successive rows share a direction, and pool their
/// weights.
std::vector<double> null_weights(const detail::KdeEngine& engine, const KdeSignificance& test) {
  std::vector<double> all = engine.row_weights;
  std::erase(all, 0);
  const std::int64_t count = all.empty() ? engine.rows : std::ssize(all);
  std::vector<double> pooled(std::min(count, test.effective_size.value_or(count)),
                             all.empty() ? 1 : 0);
  for (std::size_t i = 0; i < all.size(); ++i) pooled[i * pooled.size() / all.size()] += all[i];
  normalize(pooled);
  return pooled;
}

/// Kish's effective size of weights that sum to 1.
double worth(std::span<const double> weights) {
  return 1 / std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0);
}

/// By the midpoint rule.
double integral_over(const KdeGrid& grid, std::span<const double> density) {
  constexpr double radians = detail::radians_per_degree;
  double integral = 0;
  for (int row = 0; row < grid.latitudes; ++row) {
    const auto cells = density.subspan(std::int64_t{row} * grid.longitudes, grid.longitudes);
    integral += std::cos(grid.latitude(row) * radians) * std::reduce(cells.begin(), cells.end());
  }
  return integral * grid.height() * radians / grid.latitudes * grid.width() * radians /
         grid.longitudes;
}

void test_uniformity(const detail::KdeEngine& engine, const KdeOptions& options, KdeResult& result,
                     const Monitor& monitor) {
  const std::vector<double> weights = null_weights(engine, *options.significance);
  result.null_size = std::ssize(weights);
  std::vector<double> thresholds = result.density;
  for (double& threshold : thresholds) threshold *= 1 - detail::density_tie;
  KdeState state = engine.test_uniformity(
      options, weights, thresholds,
      detail::choose_null_summation(options, result.null_size, worth(weights), engine.axial),
      monitor);
  result.null_maxima = std::move(state.maxima);
  result.p_global = detail::global_p_values(thresholds, result.null_maxima);
  const std::vector<double>& sums = state.sums;
  const std::size_t count = thresholds.size();
  const auto total = static_cast<double>(options.significance->replicates);
  for (std::size_t i = 0; i < count; ++i) {
    const double shift = sums[count + i] / total;
    result.p_cell.push_back((1 + sums[i]) / (1 + total));
    result.null_mean.push_back(detail::uniform_density + shift);
    result.null_std.push_back(
        std::sqrt(std::max(sums[2 * count + i] / total - shift * shift, 0.0)));
  }
}

void check_independence(double rows, KdeResult& result) {
  const double r = result.serial_correlation;
  if (!detail::is_serial(r, rows)) return;
  result.notes.push_back(
      {"serial_correlation", "successive rows are alike, with a correlation of " +
                                 detail::with_digits(r, 2) +
                                 ". If they are a time series, the p-values are too small: set "
                                 "significance.effective_size, to about " +
                                 std::to_string(std::llround(detail::effective_rows(r, rows)))});
}

void check_grid(const KdeOptions& options, KdeResult& result) {
  if (result.grid_integral == 0 && options.normalization == KdeNormalization::grid) {
    result.failure =
        "the kernel reaches no cell's centre, so the grid cannot normalise it; use a finer grid";
    return;
  }
  const KdeGrid& grid = options.grid;
  if (grid.height() < 180 || grid.width() < 360) {
    if (grid.bounds->east < grid.bounds->west && grid.width() > 270) {
      result.notes.push_back({"wide_bounds", "the box runs eastward from west to east, so it is " +
                                                 detail::with_digits(grid.width(), 4) +
                                                 " degrees wide; are the two swapped?"});
    }
    // Nothing says what a part of the sphere should hold.
    const double nearest_equator = std::clamp(0.0, grid.bounds->south, grid.bounds->north);
    const double cell = std::max(
        grid.height() / grid.latitudes,
        grid.width() / grid.longitudes * std::cos(nearest_equator * detail::radians_per_degree));
    if (cell * detail::radians_per_degree > 2 * detail::deviation_in_radians(options.kernel)) {
      result.notes.push_back(
          {"coarse_grid", "the grid is too coarse for this kernel: its cells are up to " +
                              detail::with_digits(cell, 3) + " degrees wide"});
    }
  } else if (!(std::abs(result.grid_integral - 1) < 0.05)) {
    result.notes.push_back(
        {"coarse_grid", "the grid is too coarse for this kernel: the density sums over it to " +
                            detail::with_digits(result.grid_integral, 3) + ", not 1"});
  }
}

/// Null if a row is no direction.
std::unique_ptr<detail::KdeEngine> make_engine(Space space,
                                               std::vector<Array<const double>> directions,
                                               std::vector<double> weights, bool axial) {
  KdeOptions least;
  least.grid = {1, 1};
  static_cast<void>(plan_kde(space, directions[0].rows(), least));
  normalize(weights);
  auto engine = detail::make_kde_engine(space, {std::move(directions), weights, axial});
  if (engine) engine->row_weights = std::move(weights);
  return engine;
}

bool are_weights(const std::vector<double>& weights, std::int64_t rows) {
  return std::ssize(weights) == rows &&
         std::ranges::all_of(weights, [](double w) { return w >= 0 && std::isfinite(w); }) &&
         std::ranges::max(weights) > 0;
}

}  // namespace

std::array<double, 2> degrees_of(const KdeDirections& directions, std::int64_t row) {
  const double a = directions[0][row];
  const double b = directions[1][row];
  if (directions.size() == 2) return {a, b};
  const auto [north, east] = detail::degrees_of_vector({a, b, directions[2][row]});
  return {north, east < 0 ? east + 360 : east};
}

std::array<double, 2> degrees_of(const KdeOptions& options, std::int64_t place) {
  if (!options.points.empty()) return degrees_of(options.points, place);
  const KdeGrid& grid = options.grid;
  double longitude = grid.longitude(static_cast<int>(place % grid.longitudes));
  if (grid.bounds && grid.bounds->east < grid.bounds->west &&
      longitude > (grid.bounds->west > 180 ? 360 : 180))
    longitude -= 360;
  return {grid.latitude(static_cast<int>(place / grid.longitudes)), longitude};
}

double detail::deviation_in_radians(const KdeKernel& kernel) {
  return std::min(1.0, kernel.type == KdeKernel::Type::von_mises_fisher
                           ? 1 / std::sqrt(kernel.kappa)
                           : kernel.bandwidth * radians_per_degree / radius_per_deviation());
}

std::vector<double> detail::global_p_values(std::span<const double> thresholds,
                                            std::vector<double> maxima) {
  std::ranges::sort(maxima);
  std::vector<double> p(thresholds.size());
  std::ranges::transform(thresholds, p.begin(), [&](double threshold) {
    const auto reached = maxima.end() - std::ranges::lower_bound(maxima, threshold);
    return static_cast<double>(1 + reached) / static_cast<double>(1 + maxima.size());
  });
  return p;
}

SphericalKde::SphericalKde(Space space, const KdeData& data) {
  check_kde_data(data);
  engine_ = make_engine(space, {data.directions.begin(), data.directions.end()},
                        {data.weights.begin(), data.weights.end()}, data.axial);
}

SphericalKde::SphericalKde(std::unique_ptr<detail::KdeEngine> engine)
    : engine_(std::move(engine)) {}

SphericalKde SphericalKde::from_arrays(Space space, Array<const double> directions,
                                       Array<const double> weights, bool axial) {
  const std::vector<double> on_host = to_vector(weights);
  // A device also takes whole rows from the host, as they lie.
  const bool readable =
      directions.memory() == Memory::host
          ? space == Space::openmp ||
                directions.strides() == std::array<std::int64_t, 2>{directions.columns(), 1}
          : space != Space::openmp;
  if (readable && !directions.empty() && (directions.columns() == 2 || directions.columns() == 3) &&
      (on_host.empty() || are_weights(on_host, directions.rows()))) {
    std::vector<Array<const double>> columns(directions.columns());
    for (std::int64_t c = 0; c < directions.columns(); ++c) columns[c] = directions.column(c);
    if (auto engine = make_engine(space, std::move(columns), on_host, axial))
      return SphericalKde(std::move(engine));
  }
  // Faults are put into words on the host.
  const std::vector<std::vector<double>> columns = to_columns(directions);
  return {space, KdeData{{columns.begin(), columns.end()}, on_host, axial}};
}

SphericalKde::SphericalKde(SphericalKde&& other) noexcept = default;
SphericalKde& SphericalKde::operator=(SphericalKde&& other) noexcept = default;
SphericalKde::~SphericalKde() = default;

KdeResult SphericalKde::estimate(const KdeOptions& options, const Monitor& monitor) const {
  detail::require_estimate_memory(engine_->space, engine_->rows, options);
  const std::optional<KdeSignificance>& test = options.significance;
  KdeResult result;
  result.density = detail::analytic_density(*engine_, options, false, monitor);
  if (options.points.empty()) result.grid_integral = integral_over(options.grid, result.density);
  if (options.normalization == KdeNormalization::grid && result.grid_integral > 0) {
    for (double& density : result.density) density /= result.grid_integral;
  }
  if (test) {
    result.serial_correlation = serial_correlation();
    test_uniformity(*engine_, options, result, monitor);
  }
  if (options.list_modes) {
    result.modes = options.points.empty()
                       ? detail::find_modes(result.density, options, engine_->axial)
                       : std::vector{detail::highest(result.density)};
  }
  if (test && !test->effective_size) check_independence(static_cast<double>(engine_->rows), result);
  if (options.points.empty()) check_grid(options, result);
  return result;
}

std::vector<double> SphericalKde::width_factors(const KdeKernel& kernel,
                                                const Monitor& monitor) const {
  detail::check_kernel(kernel);
  return kernel.adaptive > 0 ? engine_->width_factors(kernel, monitor)
                             : std::vector<double>(engine_->rows, 1);
}

}  // namespace sheaf
