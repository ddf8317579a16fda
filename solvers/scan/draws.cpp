// SaTScan's random stream. Each replicate is one chain of draws, in which a last bit of a logarithm
// can change all that follows, so those that take logarithms are made on the host in any space.

#include "sheaf/solvers/scan/detail/draws.hpp"

#include <algorithm>
#include <atomic>
#include <random>

#include <omp.h>

#include "sheaf/solvers/scan/detail/people_draws.hpp"
#include "sheaf/solvers/scan/detail/poisson_draws.hpp"
#include "sheaf/solvers/scan/detail/region.hpp"
#include "sheaf/solvers/scan/detail/shuffle_draws.hpp"

namespace sheaf::detail {
namespace {

/// Each polygon takes its share, by rejection from its bounding box.
template <class Drawn>
void scatter_points(const DrawnRun<Drawn>& run, int lane, Stream& stream) {
  int placed = 0;
  double area = run.study.area;
  for (const ScanPolygon& polygon : run.study.region) {
    const double share =
        &polygon == &run.study.region.back() ? 1 : fraction_of(area_of(polygon), area);
    const int end = placed + run.binomial.draw(stream, run.study.sites() - placed, share);
    area -= area_of(polygon);
    const auto [west, east] = std::ranges::minmax(polygon, {}, [](const auto& c) { return c[0]; });
    const auto [south, north] =
        std::ranges::minmax(polygon, {}, [](const auto& c) { return c[1]; });
    while (placed < end) {
      const double x = west[0] + (east[0] - west[0]) * stream.next();
      const double y = south[1] + (north[1] - south[1]) * stream.next();
      if (!polygon_holds(polygon, x, y)) continue;
      run.add(lane, 0, placed, 0, x);
      run.add(lane, 0, placed++, 1, y);
    }
  }
}

template <class Drawn>
void draw_run(DrawnRun<Drawn>& run) {
  const ScanStudy& study = run.study;
  const Baseline baseline = study.model().baseline;
  if (baseline == Baseline::controls) return draw_bernoulli(run);
  if (study.model().has_categories() && !study.options.adjust.day_of_week)
    return draw_categories(run);
  const bool stratified =
      study.stratified_in_time() || study.options.adjust.space == ScanSpatialAdjustment::stratified;
  if (baseline == Baseline::population && !stratified) return draw_poisson(run);
  Shuffle<Drawn> shuffle(run);
  for (int lane = 0; lane < run.lanes; ++lane) {
    Stream stream{run.states[lane]};
    if (baseline == Baseline::population) draw_stratified(run, lane, stream);
    if (baseline == Baseline::margins || baseline == Baseline::values) shuffle.draw(lane, stream);
    if (baseline == Baseline::region) scatter_points(run, lane, stream);
    if (run.set.total_measure > 1e5 && !run.goes_on()) return;
  }
}

/// Each run is drawn into start(run), and then finish(drawn, lanes) is called. `size` is that of a
/// run's table.
template <class Start, class Finish>
void draw_runs(const ScanStudy& study, int first, int count, std::int64_t size,
               const Monitor& monitor, const Start& start, const Finish& finish) {
  const int runs = (count + replicate_run - 1) / replicate_run;
  // Only the calling thread reports. What any throws waits until the others have stopped.
  std::exception_ptr thrown;
  std::atomic<bool> stop = false;
  const bool long_runs = study.total_measure + static_cast<double>(size) > 1e6;
  report(monitor, "draw", 0);
#pragma omp parallel for schedule(dynamic) num_threads(std::min(omp_get_max_threads(), runs))
  for (int run = 0; run < runs; ++run) {
    const std::function<bool()> goes_on = [&] {
      if (omp_get_thread_num() != 0 || stop || !(long_runs || run % 16 == 15)) return !stop;
      report(monitor, "draw", static_cast<double>(run) / runs);
      return !stop;
    };
    try {
      if (!goes_on()) continue;
      auto drawn = start(run);
      const int lanes = std::min(replicate_run, count - run * replicate_run);
      for (int set = 0; set < study.sets(); ++set) {
        DrawnRun own(study, set, first + run * replicate_run, lanes, drawn, goes_on);
        draw_run(own);
      }
      finish(drawn, lanes);
    } catch (...) {
      if (!stop.exchange(true)) thrown = std::current_exception();
    }
  }
  if (thrown) std::rethrow_exception(thrown);
}

template <class T>
auto empty_tables(std::span<T> tables, std::int64_t size) {
  return [=](int run) {
    std::fill_n(tables.data() + run * size, size, 0);
    return DrawnTable<T>{tables.data() + run * size};
  };
}

}  // namespace

std::uint32_t first_state(const ScanStudy& study, int replicate, int set) {
  // SaTScan's replicates start from consecutive states. A seed scatters them instead.
  const std::optional<std::uint64_t>& seed = study.options.seed;
  if (!seed) return 12345679 + replicate + 1000000 * set;
  const std::uint64_t key = replicate + (static_cast<std::uint64_t>(set) << 32U);
  return 1 + std::mt19937_64(*seed * 0x9e3779b97f4a7c15ULL + key)() % (stream_modulus - 1);
}

std::vector<double> tabulate_log_factorials(double most) {
  std::vector<double> table(static_cast<std::size_t>(std::min(most, 0x1p20)) + 1);
#pragma omp parallel for if (most > 10000)
  for (std::size_t k = 0; k < table.size(); ++k) table[k] = log_gamma(k + 1);
  return table;
}

void draw_replicates(const ScanStudy& study, int first, int count, std::span<int> cases,
                     const Monitor& monitor) {
  const std::int64_t row = std::int64_t{study.sites()} * replicate_run;
  const std::int64_t size = (study.intervals - study.first_reached) * row;
  draw_runs(study, first, count, size, monitor, empty_tables(cases, size),
            [&](const DrawnTable<int>& table, int /*lanes*/) {
              for (std::int64_t i = size - row; i-- > 0;) table.cells[i] += table.cells[i + row];
            });
}

bool has_sparse_draws(const ScanStudy& study) {
  const double cells = 1.0 * (study.intervals - study.first_reached) * study.sites();
  return 8 * study.total_cases < 1.0 * study.intervals * study.sites() &&
         cells * replicate_run < 0x1p32;
}

DrawnLists draw_lists(const ScanStudy& study, int first, int count, const Monitor& monitor) {
  DrawnLists lists((count + replicate_run - 1) / replicate_run);
  const std::int64_t size = std::int64_t{study.intervals} * study.sites() * replicate_run;
  // Threads would share lines of the cache if they grew neighbouring lists in place.
  draw_runs(
      study, first, count, size, monitor, [](int run) { return DrawnList{run}; },
      [&](DrawnList& drawn, int /*lanes*/) { lists[drawn.run] = std::move(drawn.list); });
  return lists;
}

void draw_tables(const ScanStudy& study, int first, int count, std::span<double> tables,
                 const Monitor& monitor) {
  const std::vector<double> parts = set_parts(study);
  const std::int64_t size = Channels(study).table_size * replicate_run;
  draw_runs(study, first, count, size, monitor, empty_tables(tables, size),
            [&](const DrawnTable<double>& table, int lanes) {
              for (int l = 0; l < lanes; ++l)
                finish_table(study, parts, table.cells + l, replicate_run);
            });
}

}  // namespace sheaf::detail
