// What is refused before any work: bad rows, bad options, and sizes that do not fit.

#include "sheaf/solvers/detail/checks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "sheaf/solvers/kde/detail/engine.hpp"
#include "sheaf/solvers/kde/detail/series.hpp"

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

namespace {

double doubles(std::int64_t count) { return sizeof(double) * static_cast<double>(count); }

/// What one step of the work holds.
struct Need {
  double in_space = 0;
  double on_host = 0;
};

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

/// Returns the number of places to estimate at.
std::int64_t check_options(std::int64_t rows, const KdeOptions& options) {
  detail::check_kernel(options.kernel);
  const bool on_grid = options.points.empty();
  require(!on_grid || (options.grid.latitudes > 0 && options.grid.longitudes > 0),
          "the grid is empty");
  require(on_grid || options.normalization == KdeNormalization::analytic,
          "grid normalisation needs a grid, not points");
  if (!on_grid) check_kde_data({options.points});
  if (on_grid && options.grid.bounds) check_bounds(*options.grid.bounds);
  const std::int64_t targets = detail::count_places(options);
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
    require(
        std::ssize(resume.maxima) <= test->replicates &&
            std::ssize(resume.sums) == (resume.maxima.empty() ? 0 : detail::null_sums * targets),
        "the state to resume from is not of this test");
  }
  return targets;
}

Need estimate_need(Space space, std::int64_t rows, std::int64_t targets,
                   const KdeOptions& options) {
  const bool series =
      detail::choose_summation(space, options, rows, false) == detail::Summation::series;
  const auto sums = [&](std::int64_t size, std::int64_t sets) {
    // An adaptive kernel has a pilot density, a width and a share of a ball for each sample.
    if (options.kernel.adaptive > 0) return doubles(4 * size * sets);
    if (!series) return 0.0;
    return doubles(detail::SeriesLayout(space, options.kernel.kappa, size, sets, sets,
                                        options.points.empty() ? options.grid.latitudes : 0)
                       .doubles());
  };
  // Of the density's two copies in the space, one takes the room that the sort has left.
  Need need{doubles(targets) + sums(rows, 1), doubles(targets)};
  if (!series || !options.points.empty())
    need.in_space += detail::sphere_tree_bytes(space, targets, 1);
  if (const std::optional<KdeSignificance>& test = options.significance) {
    const std::int64_t size = test->effective_size.value_or(rows);
    const std::int64_t batch =
        detail::null_batch(space, size, targets, test->replicates, options.communicator.size());
    need.in_space +=
        (series ? doubles(4 * size * batch) : detail::sphere_tree_bytes(space, size, batch)) +
        sums(size, batch) + doubles((batch + 4) * targets + size);
    need.on_host += doubles(8 * targets + 2 * std::int64_t{test->replicates});
    need.on_host +=
        doubles(detail::null_sums * targets + (options.save ? test->replicates : 0));  // the state
  }
  return need;
}

/// Of the fullest of the steps, each beside what is `held` throughout.
KdePlan require_steps(Space space, std::int64_t rows, std::int64_t targets, const Need& held,
                      const std::vector<Need>& steps, const Communicator& ranks) {
  KdePlan plan;
  for (const Need& step : steps) {
    const double on_host = held.on_host + step.on_host;
    const bool apart = space != Space::openmp;
    plan.bytes = std::max(plan.bytes, held.in_space + step.in_space + (apart ? 0 : on_host));
    plan.host_bytes = std::max(plan.host_bytes, apart ? on_host : 0);
  }
  const std::string what = "a density of " + std::to_string(rows) + " directions at " +
                           std::to_string(targets) + " places";
  detail::require_memory(space, plan.bytes, what, ranks);
  detail::require_memory(Space::openmp, plan.host_bytes, what, ranks);
  return plan;
}

}  // namespace

void detail::require_estimate_memory(Space space, std::int64_t rows, const KdeOptions& options) {
  const std::int64_t targets = check_options(rows, options);
  require_steps(space, rows, targets, {}, {estimate_need(space, rows, targets, options)},
                options.communicator);
}

KdePlan plan_kde_run(Space space, std::int64_t rows, const KdeOptions& options,
                     const KdeDemands& demands) {
  require(rows > 0, "there are no directions");
  const std::int64_t targets = check_options(rows, options);
  Need held{detail::sphere_tree_bytes(space, rows, 1),
            demands.caller_bytes + (demands.weights ? doubles(rows) : 0)};
  const std::int64_t pooled = rows + demands.compared_rows;
  if (demands.compared_rows > 0) {
    held.in_space += detail::sphere_tree_bytes(space, pooled, 1);
    held.on_host += doubles(pooled + 5 * targets);
  }
  std::vector<Need> steps{
      estimate_need(space, pooled, targets, options),
      {0, doubles((options.significance ? 5 : 1) * targets) + demands.bytes_with_result}};
  // Until the rows are indexed, only their own part of the index is in use.
  const double unused = doubles(4 * rows) - detail::sphere_tree_bytes(space, rows, 1);
  const bool climbs = demands.modes &&
                      (demands.modes != KdeModeSearch::if_quick || rows <= detail::most_quick_rows);
  // A series needs no index. A width that is still to be chosen may.
  if (space == Space::openmp && !demands.moments && !demands.scores && !climbs &&
      detail::choose_summation(space, options, rows, false) == detail::Summation::series)
    held.in_space += unused;
  // Two copies of the directions; and each row's weight, nearest neighbour and two sums.
  if (demands.moments) steps.push_back({options.significance ? 0 : unused, doubles(8 * pooled)});
  if (demands.scores) steps.push_back({doubles(3 * pooled), doubles(6 * pooled)});
  // At most, each row is a climber with a place, a step and its sums.
  if (climbs) {
    steps.push_back(
        {detail::sphere_tree_bytes(space, rows, 1) + doubles(detail::Slope::sums * rows),
         doubles(36 * rows + targets)});
  }
  if (demands.regions) {
    // A narrow kernel may need more than this grid of half a degree, and then asks for it.
    constexpr std::int64_t nodes = 360 * 720;
    steps.push_back({detail::sphere_tree_bytes(space, nodes, 1) + doubles(nodes),
                     doubles(10 * rows + 6 * nodes + targets)});
  }
  return require_steps(space, rows, targets, held, steps, options.communicator);
}

double plan_kde(Space space, std::int64_t rows, const KdeOptions& options) {
  return plan_kde_run(space, rows, options, {}).bytes;
}

}  // namespace sheaf
