// Queries of a resident store, with a radius at which 1% of the points hit.

#include "sheaf/solvers/tracks/tracks.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "timing.hpp"

namespace sheaf::benchmarks {
namespace {

TrackPoints make_points(bool uniform, std::int64_t count) {
  if (uniform)
    return make_routes(
        {.points = count, .tracks = static_cast<std::int32_t>(count), .spread = 3e7});
  return make_routes({.points = count,
                      .tracks = static_cast<std::int32_t>(count / 10000),
                      .center = {50, 10},
                      .spread = 5e5});
}

/// The targets lie between the points of routes, or anywhere among uniform ones.
TrackQuery one_in_a_hundred(TrackStore& store, bool uniform, std::int64_t targets) {
  const std::int64_t tracks = store.size() / 10000;
  const std::int64_t step = ((store.size() - tracks) / targets - 2) | 1;
  const TrackPoints from =
      uniform ? make_routes({targets, static_cast<std::int32_t>(targets), 2, {0, 0}, 3e7})
              : store.points(0, targets, step);
  const TrackPoints to = uniform ? from : store.points(tracks, targets, step);
  std::mt19937 random(1);
  TrackQuery query;
  for (std::int64_t i = 0; i < targets; ++i) {
    const double along = std::uniform_real_distribution()(random);
    query.targets.push_back({std::lerp(from.latitude[i], to.latitude[i], along),
                             std::lerp(from.longitude[i], to.longitude[i], along), 100});
  }
  for (int trial = 0; trial < 30; ++trial) {
    const double excess = static_cast<double>(store.search(query).hits + 1) /
                          (0.01 * static_cast<double>(store.size()));
    if (std::abs(excess - 1) < 0.03) break;
    for (TrackTarget& target : query.targets)
      target.radius *= std::clamp(std::pow(excess, -0.5), 0.2, 5.0);
  }
  return query;
}

enum class Work { search, fetch, narrow };

void query(benchmark::State& state, Space space, bool uniform, Work work) {
  TrackStore store(space, make_points(uniform, state.range(0)));
  TrackQuery wanted = one_in_a_hundred(store, uniform, state.range(1));
  if (work == Work::narrow) {
    wanted.from = store.points(store.size() / 2, 1).time[0];
    wanted.to = store.points(store.size() / 2 + store.size() / 100, 1).time[0];
  }
  measure(state, [&] {
    const TrackCounts counts = store.search(wanted);
    state.counters["hit_share"] =
        static_cast<double>(counts.hits) / static_cast<double>(counts.selected);
    if (work == Work::fetch) benchmark::DoNotOptimize(store.hits());
    return 1;
  });
}

/// Reads each byte of a store once.
void plain_pass(benchmark::State& state) {
  const TrackPoints points = make_points(false, state.range(0));
  const std::vector<std::uint32_t> numbers(state.range(0), 1);
  measure(state, [&] {
    double places = 0;
    std::uint64_t others = 0;
#pragma omp parallel for simd reduction(+ : places, others)
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      places += points.latitude[i] + points.longitude[i];
      others += points.time[i] + (points.track[i] ^ numbers[i]);
    }
    benchmark::DoNotOptimize(places + static_cast<double>(others));
    return 1;
  });
}

const bool registered = [] {
  constexpr std::int64_t points = 10000000;
  for (const Space space : built_spaces()) {
    for (const bool uniform : {false, true}) {
      const auto entry = [&](const std::string& name, Work work) {
        return add("tracks/" + to_string(space) + (uniform ? "/uniform/" : "/routes/") + name,
                   [=](benchmark::State& state) { query(state, space, uniform, work); })
            ->ArgNames({"points", "targets"})
            ->Args({points, 255});
      };
      entry("search", Work::search)->Args({points, 100000});
      entry("fetch", Work::fetch);
      entry("narrow", Work::narrow);
    }
  }
  add("tracks/openmp/plain_pass", plain_pass)->ArgName("points")->Arg(points);
  return true;
}();

}  // namespace
}  // namespace sheaf::benchmarks
