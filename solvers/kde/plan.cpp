// The memory that an estimate, or a whole run, will need.

#include <algorithm>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/kde/detail/engine.hpp"
#include "sheaf/solvers/kde/detail/series.hpp"

namespace sheaf {
namespace {

double doubles(std::int64_t count) { return sizeof(double) * static_cast<double>(count); }

/// What one step of the work holds.
struct Need {
  double in_space = 0;
  double on_host = 0;
};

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
  detail::check_options(rows, options);
  const std::int64_t targets = detail::count_places(options);
  require_steps(space, rows, targets, {}, {estimate_need(space, rows, targets, options)},
                options.communicator);
}

KdePlan plan_kde_run(Space space, std::int64_t rows, const KdeOptions& options,
                     const KdeDemands& demands) {
  detail::require(rows > 0, "there are no directions");
  detail::check_options(rows, options);
  const std::int64_t targets = detail::count_places(options);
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
