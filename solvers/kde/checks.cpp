// What is refused before any work: bad rows and bad options.

#include "sheaf/solvers/detail/checks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "sheaf/solvers/kde/detail/engine.hpp"

namespace sheaf {
namespace {

using detail::require;

constexpr std::int64_t most_points = std::numeric_limits<int>::max();

enum class Fault { none, place, not_finite, zero, weight };

Fault fault_in(const KdeData& data, std::int64_t row) {
  const double a = data.directions[0][row];
  const double b = data.directions[1][row];
  if (data.directions.size() == 2) {
    if (!detail::is_place(a, b)) return Fault::place;
  } else {
    const double c = data.directions[2][row];
    if (!std::isfinite(a) || !std::isfinite(b) || !std::isfinite(c)) return Fault::not_finite;
    if (a == 0 && b == 0 && c == 0) return Fault::zero;
  }
  const double weight = data.weights.empty() ? 1 : data.weights[row];
  return weight >= 0 && std::isfinite(weight) ? Fault::none : Fault::weight;
}

std::string describe(const KdeData& data, std::int64_t row) {
  switch (fault_in(data, row)) {
    case Fault::place:
      return detail::why_no_place(data.directions[0][row], data.directions[1][row]);
    case Fault::weight:
      return "the weight " + detail::shortest(data.weights[row]) + " is negative or not finite";
    case Fault::zero:
      return "the vector is zero, so it has no direction";
    default:
      return "the vector is not finite";
  }
}

void check_bounds(const KdeBounds& bounds) {
  const auto refuse = [](const std::string& cause) { throw DataError("grid.bounds", cause); };
  if (!detail::is_place(bounds.south, bounds.west))
    refuse(detail::why_no_place(bounds.south, bounds.west));
  if (!detail::is_place(bounds.north, bounds.east))
    refuse(detail::why_no_place(bounds.north, bounds.east));
  if (bounds.south >= bounds.north) {
    refuse("south, " + detail::shortest(bounds.south) + ", must be below north, " +
           detail::shortest(bounds.north));
  }
  if (bounds.width() <= 0 || bounds.width() > 360) {
    refuse("from west to east must be more than 0 degrees and at most 360, not " +
           detail::shortest(bounds.width()));
  }
}

}  // namespace

void check_kde_data(const KdeData& data) {
  const KdeDirections& columns = data.directions;
  require(columns.size() == 2 || columns.size() == 3, "directions have two columns, or three");
  const std::int64_t rows = std::ssize(columns[0]);
  require(rows > 0, "there are no directions");
  for (const std::span<const double> column : columns) {
    require(std::ssize(column) == rows, "the columns of directions must be equally long");
  }
  require(data.weights.empty() || std::ssize(data.weights) == rows,
          "give a weight for each row, or none");
  std::int64_t first = rows;
#pragma omp parallel for reduction(min : first) if (rows > 100000)
  for (std::int64_t row = 0; row < rows; ++row) {
    if (fault_in(data, row) != Fault::none) first = std::min(first, row);
  }
  if (first < rows) throw KdeRowError(first, describe(data, first));
  require(data.weights.empty() || std::ranges::any_of(data.weights, [](double w) { return w > 0; }),
          "all the weights are zero");
}

void detail::check_kernel(const KdeKernel& kernel) {
  if (kernel.type == KdeKernel::Type::epanechnikov) {
    require(kernel.bandwidth >= least_bandwidth && kernel.bandwidth <= 180,
            "the bandwidth must be from 1e-6 to 180 degrees", kernel.bandwidth);
  } else {
    require(kernel.kappa >= 0 && std::isfinite(kernel.kappa), "kappa must be finite and at least 0",
            kernel.kappa);
  }
  require(kernel.adaptive >= 0 && kernel.adaptive <= 1, "adaptive must be from 0 to 1",
          kernel.adaptive);
}

void detail::check_options(std::int64_t rows, const KdeOptions& options) {
  check_kernel(options.kernel);
  const bool on_grid = options.points.empty();
  require(!on_grid || (options.grid.latitudes > 0 && options.grid.longitudes > 0),
          "the grid is empty");
  require(on_grid || options.normalization == KdeNormalization::analytic,
          "grid normalisation needs a grid, not points");
  if (!on_grid) check_kde_data({options.points});
  if (on_grid && options.grid.bounds) check_bounds(*options.grid.bounds);
  const std::int64_t targets = count_places(options);
  if (rows > most_points || targets > most_points) {
    throw std::length_error("more than 2,147,483,647 directions or cells are beyond the limit");
  }
  if (const std::optional<KdeSignificance>& test = options.significance) {
    const std::int64_t size = test->effective_size.value_or(rows);
    require(test->replicates > 0, "significance needs a replicate");
    require(size > 0, "the effective size must be at least 1", static_cast<double>(size));
    if (size > rows) {
      throw DataError("significance.effective_size", std::to_string(size) + " is more than the " +
                                                         std::to_string(rows) + " rows of data");
    }
    const KdeState& resume = options.resume;
    require(std::ssize(resume.maxima) <= test->replicates &&
                std::ssize(resume.sums) == (resume.maxima.empty() ? 0 : null_sums * targets),
            "the state to resume from is not of this test");
  }
}

}  // namespace sheaf
