// Queries of a resident store. Circles have a radius at which 1% of the points hit.

#include "sheaf/solvers/tracks/tracks.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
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

enum class Work { search, fetch, refetch, narrow, interpolate, interpolated_visits };

void query(benchmark::State& state, Space space, bool uniform, Work work) {
  TrackStore store(space, make_points(uniform, state.range(0)));
  TrackQuery wanted = one_in_a_hundred(store, uniform, state.range(1));
  if (work == Work::narrow) {
    wanted.from = store.points(store.size() / 2, 1).time[0];
    wanted.to = store.points(store.size() / 2 + store.size() / 100, 1).time[0];
  }
  wanted.interpolate = work == Work::interpolate || work == Work::interpolated_visits;
  TrackHits hits;
  measure(state, [&] {
    const TrackCounts counts = store.search(wanted);
    state.counters["hit_share"] =
        static_cast<double>(counts.hits) / static_cast<double>(counts.selected);
    if (work == Work::fetch) benchmark::DoNotOptimize(store.hits());
    if (work == Work::refetch) store.hits(hits);
    if (work == Work::interpolated_visits)
      state.counters["visits"] = static_cast<double>(store.visits().visits.size());
    return 1;
  });
}

/// Wavy rings of 100 vertices, about 6 km across, anywhere among the routes.
std::vector<TrackShape> make_zones(std::int32_t count) {
  constexpr double degree = std::numbers::pi / 180;
  const TrackPoints centres = make_routes({count, count, 2, {50, 10}, 5e5});
  std::vector<TrackShape> zones(count);
  for (int k = 0; k < count; ++k) {
    TrackShape::Line& ring = zones[k].polygons.emplace_back().emplace_back();
    for (int i = 0; i < 100; ++i) {
      const double angle = 3.6 * i * degree;
      const double reach = 0.027 * (1 + 0.3 * std::sin(5 * angle + k) + 0.1 * std::sin(17 * angle));
      ring.push_back({centres.latitude[k] + reach * std::sin(angle),
                      centres.longitude[k] +
                          reach * std::cos(angle) / std::cos(centres.latitude[k] * degree)});
    }
  }
  return zones;
}

enum class ZoneWork { search, interpolate, visits, prepare_and_search };

void zones(benchmark::State& state, Space space, ZoneWork work) {
  TrackStore store(space, make_points(false, state.range(0)));
  const std::vector<TrackShape> shapes = make_zones(static_cast<std::int32_t>(state.range(1)));
  TrackQuery wanted{.shapes = TrackShapes(shapes),
                    .interpolate = work == ZoneWork::interpolate,
                    .match = TrackMatch::all};
  measure(state, [&] {
    if (work == ZoneWork::prepare_and_search) wanted.shapes = TrackShapes(shapes);
    state.counters["hit_share"] =
        static_cast<double>(store.search(wanted).hits) / static_cast<double>(store.size());
    if (work == ZoneWork::visits) benchmark::DoNotOptimize(store.visits());
    return 1;
  });
}

enum class Movement { encounters, stops, summaries, order };

/// Tracks of 1,000 points, which start within 100 km of one place.
void movement(benchmark::State& state, Space space, Movement work) {
  constexpr std::int64_t second = 1000000000;
  const TrackPoints points =
      make_routes({.points = state.range(0),
                   .tracks = static_cast<std::int32_t>(state.range(0) / 1000),
                   .center = {50, 10}});
  TrackStore store(space, points);
  if (work == Movement::order) {
    return measure_after(
        state, [&] { store = TrackStore(space, points); },
        [&] { benchmark::DoNotOptimize(store.trips({})); });
  }
  measure(state, [&] {
    state.counters["found"] = static_cast<double>(
        work == Movement::encounters ? store.encounters({50, 10 * second}).size()
        : work == Movement::stops    ? store.stops({50, 120 * second}).size()
                                     : store.summaries({}).size());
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
      if (uniform) continue;
      entry("refetch", Work::refetch);
      entry("interpolate", Work::interpolate);
      entry("interpolated_visits", Work::interpolated_visits);
    }
    const std::string start = "tracks/" + to_string(space);
    for (const auto& [name, work] : {std::pair{"search", ZoneWork::search},
                                     {"interpolate", ZoneWork::interpolate},
                                     {"visits", ZoneWork::visits},
                                     {"prepare_and_search", ZoneWork::prepare_and_search}}) {
      add(start + "/polygons/" + name,
          [space, which = work](benchmark::State& state) { zones(state, space, which); })
          ->ArgNames({"points", "targets"})
          ->Args({points, 10000});
    }
    for (const auto& [name, work] : {std::pair{"encounters", Movement::encounters},
                                     {"stops", Movement::stops},
                                     {"summaries", Movement::summaries},
                                     {"order", Movement::order}}) {
      add(start + "/movement/" + name,
          [space, which = work](benchmark::State& state) { movement(state, space, which); })
          ->ArgName("points")
          ->Arg(points);
    }
  }
  add("tracks/openmp/plain_pass", plain_pass)->ArgName("points")->Arg(points);
  return true;
}();

}  // namespace
}  // namespace sheaf::benchmarks
