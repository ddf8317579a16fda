// Hits and visits of every kind of target, with and without interpolation.

#include <gmock/gmock.h>

#include "support/spaces.hpp"
#include "support/tracks.hpp"

namespace sheaf::test {
namespace {

using Line = TrackShape::Line;
using testing::ElementsAre;

SHEAF_SUITE_ON_EACH_SPACE(TrackShapesAndVisits);

/// A ray to the east, in the plane that the short ways unroll. A polar ring closes by its pole.
bool in_ring(const Line& ring, const TrackPlace& place) {
  Line plane{ring[0]};
  plane.reserve(ring.size() + 4);
  for (std::size_t i = 1; i <= ring.size(); ++i) {
    const TrackPlace& next = ring[i % ring.size()];
    const double last = plane.back().longitude;
    plane.push_back({next.latitude, last + std::remainder(next.longitude - last, 360)});
  }
  if (std::abs(plane.back().longitude - plane[0].longitude) > 1) {
    const double pole = std::copysign(90, ring[0].latitude);
    plane.insert(plane.end(),
                 {{pole, plane.back().longitude}, {pole, plane[0].longitude}, plane[0]});
  }
  bool inside = false;
  for (std::size_t i = 1; i < plane.size(); ++i) {
    const TrackPlace& a = plane[i - 1];
    const TrackPlace& b = plane[i];
    if ((a.latitude > place.latitude) == (b.latitude > place.latitude)) continue;
    const double along = (place.latitude - a.latitude) / (b.latitude - a.latitude);
    for (int turn = -2; turn <= 2; ++turn)
      inside ^= place.longitude + 360 * turn < a.longitude + along * (b.longitude - a.longitude);
  }
  return inside;
}

/// By golden sections, if it could be within `reach`.
double to_edge(const TrackPlace& a, const TrackPlace& b, const TrackPlace& place, double reach) {
  if (metres(a, place) > reach + 1.5 * metres(a, b)) return HUGE_VAL;
  const double east = std::remainder(b.longitude - a.longitude, 360);
  const auto at = [&](double s) {
    return metres(place, {a.latitude + s * (b.latitude - a.latitude), a.longitude + s * east});
  };
  double low = 0;
  double high = 1;
  for (int step = 0; step < 45; ++step) {
    if (step == 5 && at(low) > reach + 0.15 * metres(a, b)) return HUGE_VAL;
    const double part = 0.382 * (high - low);
    at(low + part) < at(high - part) ? high -= part : low += part;
  }
  return std::min({at(0), at(low), at(1)});
}

double distance_to(const TrackShape& shape, const TrackPlace& place) {
  for (const TrackShape::Polygon& polygon : shape.polygons) {
    const auto holds = [&](const Line& ring) { return in_ring(ring, place); };
    if (holds(polygon[0]) && std::none_of(polygon.begin() + 1, polygon.end(), holds)) return 0;
  }
  double least = HUGE_VAL;
  for (const TrackPlace& point : shape.points) least = std::min(least, metres(point, place));
  for (const Line& line : shape.lines) {
    for (std::size_t i = 1; i < line.size(); ++i)
      least = std::min(least, to_edge(line[i - 1], line[i], place, shape.radius));
  }
  return least;
}

/// The targets that count a place, with their distances.
std::map<int, double> holders(const TrackQuery& query, const TrackPlace& place) {
  std::map<int, double> all;
  const std::span<const TrackShape> shapes = query.shapes.shapes();
  for (int k = 0; k < std::ssize(shapes); ++k) {
    if (const double d = distance_to(shapes[k], place); d <= shapes[k].radius) all[k] = d;
  }
  if (query.match == TrackMatch::all || all.empty()) return all;
  return {*std::ranges::min_element(all, {}, [](const auto& each) { return each.second; })};
}

/// Uneven, about a place or round a pole, in either winding.
Line star(const TrackPlace& centre, double size, std::mt19937& random) {
  Line ring;
  for (int i = 0; i < 9; ++i) {
    const double reach =
        size / metres_per_degree * (0.6 + 0.004 * static_cast<int>(random() % 100));
    const double east = reach * std::sin(40 * i * degree) / std::cos(centre.latitude * degree);
    ring.push_back(std::abs(centre.latitude) == 90
                       ? TrackPlace{centre.latitude * (1 - reach / 90), 40.0 * i - 170}
                       : TrackPlace{centre.latitude + reach * std::cos(40 * i * degree),
                                    std::remainder(centre.longitude + east, 360)});
  }
  if (random() % 2 == 0) std::ranges::reverse(ring);
  return ring;
}

enum class Kinds { points, crowd, polygons, all };

TrackShapes random_shapes(Kinds kinds, const TrackPlace& centre, double reach,
                          std::mt19937& random) {
  std::vector<TrackShape> shapes;
  const auto anywhere = [&] { return place_near(centre, 0.6 * reach, random); };
  const auto off_pole = [&] {
    TrackPlace place = anywhere();
    const double most = 90 - 0.4 * reach / metres_per_degree;
    place.latitude = std::clamp(place.latitude, -most, most);
    return place;
  };
  const int points = kinds == Kinds::crowd ? 30 : kinds == Kinds::polygons ? 0 : 5;
  shapes.reserve(points + 6);
  for (int k = 0; k < points; ++k)
    shapes.push_back({"", {anywhere()}, {}, {}, reach / (4 + k % 9)});
  if (kinds == Kinds::polygons || kinds == Kinds::all) {
    shapes.push_back({"", {}, {}, {{star(off_pole(), reach / 6, random)}}});
    shapes.back().polygons.push_back({star(off_pole(), reach / 6, random)});
    shapes.push_back(
        {"", {}, {}, {{star(centre, 0.4 * reach, random), star(centre, 0.2 * reach, random)}}});
  }
  for (int k = 0; k < 2 && kinds == Kinds::all; ++k) {
    const Line corners = star(off_pole(), reach / 4, random);
    shapes.push_back({"", {anywhere()}, {{corners[0], corners[2], corners[4]}}, {}, reach / 8});
  }
  return TrackShapes(shapes);
}

using Stay = std::tuple<std::int64_t, int, int, std::int64_t, std::int64_t>;

std::vector<Stay> stays_of(const std::vector<TrackVisit>& visits) {
  std::vector<Stay> stays;
  stays.reserve(visits.size());
  for (const TrackVisit& v : visits)
    stays.emplace_back(v.arrival, v.track, v.target, v.departure, v.points);
  return stays;
}

/// Calls check(store, points, query) for every kind of target, place, scale and match.
template <class Check>
void on_random_cases(Space space, int points, const Check& check) {
  std::mt19937 random(7);
  int trial = 0;
  for (const Kinds kinds : {Kinds::points, Kinds::crowd, Kinds::polygons, Kinds::all}) {
    ++trial;
    for (const TrackPlace& centre : awkward_places) {
      SCOPED_TRACE(++trial);
      // Near a pole, a long line is thousands of pieces, which take one GPU thread a minute.
      const double middle = kinds == Kinds::all && space != Space::openmp ? 1e3 : 2e4;
      const double reach = std::array{300.0, middle, kinds == Kinds::all ? 3e3 : 1e6}[trial % 3];
      const TrackPoints given = wander(centre, reach, 2, points, random);
      TrackStore store(space, given);
      TrackQuery query{.shapes = random_shapes(kinds, centre, reach, random),
                       .max_gap = 60 * second};
      if (trial % 4 == 0) {
        query.from = -150 * second - 7;
        query.to = 300 * second + 7;
      }
      for (const TrackMatch match : {TrackMatch::nearest, TrackMatch::all}) {
        query.match = match;
        check(store, given, query);
      }
    }
  }
}

bool in_period(const TrackQuery& query, std::int64_t time) {
  return !query.from || (time >= *query.from && time <= *query.to);
}

TEST_P(TrackShapesAndVisits, HitsAndVisitsMatchAPlainReference) {
  on_random_cases(
      GetParam(), 130, [](TrackStore& store, const TrackPoints& points, TrackQuery query) {
        std::vector<std::map<int, double>> held(points.time.size());
        std::map<std::tuple<std::int64_t, std::uint32_t, int>, double> wanted;
        for (std::uint32_t i = 0; i < held.size(); ++i) {
          if (in_period(query, points.time[i]))
            held[i] = holders(query, {points.latitude[i], points.longitude[i]});
          for (const auto& [target, distance] : held[i])
            wanted[{points.time[i], i, target}] = distance;
        }
        EXPECT_FALSE(wanted.empty());
        for (const bool interpolate : {true, false}) {
          query.interpolate = interpolate;
          const TrackCounts counts = store.search(query);
          const TrackHits hits = store.hits();
          ASSERT_EQ(counts.hits, wanted.size());
          ASSERT_EQ(hits.target.size(), wanted.size());
          std::size_t k = 0;
          double sum = 0;
          for (const auto& [hit, distance] : wanted) {
            ASSERT_EQ(std::tuple(hits.points.time[k], hits.points.number[k], hits.target[k]), hit);
            ASSERT_NEAR(hits.distance[k], distance, 1e-3);
            sum += hits.distance[k++];
          }
          EXPECT_NEAR(counts.distance_sum, sum, 1e-9 * sum);
        }
        for (const VisitEnds ends : {VisitEnds::on_gap, VisitEnds::on_exit}) {
          std::vector<TrackVisit> visits;
          for (const auto& [track, fixes] : by_track(points)) {
            std::map<int, std::size_t> open;
            for (const Fix& fix : fixes) {
              std::erase_if(open, [&](const auto& each) {
                return fix.time - visits[each.second].departure > query.max_gap ||
                       (ends == VisitEnds::on_exit && !held[fix.number].contains(each.first));
              });
              for (const auto& hit : held[fix.number]) {
                if (open.try_emplace(hit.first, visits.size()).second)
                  visits.push_back({fix.track, hit.first, fix.time});
                visits[open[hit.first]].departure = fix.time;
                ++visits[open[hit.first]].points;
              }
            }
          }
          query.visit_ends = ends;
          store.search(query);
          std::vector<Stay> stays = stays_of(visits);
          std::ranges::sort(stays);
          EXPECT_EQ(stays_of(store.visits().visits), stays);
        }
      });
}

/// Where a track is at a time, unless that is in a gap or outside the period.
std::optional<TrackPlace> place_at(const std::vector<Fix>& fixes, const TrackQuery& query,
                                   std::int64_t time) {
  const auto next = std::ranges::lower_bound(fixes, time, {}, &Fix::time);
  if (next == fixes.end() || !in_period(query, time)) return {};
  if (next->time == time) return next->place;
  if (next == fixes.begin() || next->time - next[-1].time > query.max_gap) return {};
  return between(next[-1].place, next->place,
                 static_cast<double>(time - next[-1].time) / (next->time - next[-1].time));
}

TEST_P(TrackShapesAndVisits, InterpolatedVisitsMatchDenseSamples) {
  int without_hits = 0;
  on_random_cases(
      GetParam(), 45, [&](TrackStore& store, const TrackPoints& points, TrackQuery query) {
        query.interpolate = true;
        query.visit_ends = VisitEnds::on_exit;
        store.search(query);
        const TrackVisits found = store.visits();
        const auto tracks = by_track(points);
        const auto held_at = [&](int track, std::int64_t time) {
          const std::optional<TrackPlace> place = place_at(tracks.at(track), query, time);
          return place ? holders(query, *place) : std::map<int, double>();
        };
        // Each end is a true one, and the closest approach is where and when it is said to be.
        constexpr std::int64_t moment = second / 200;
        for (std::size_t k = 0; k < found.visits.size(); ++k) {
          const TrackVisit& visit = found.visits[k];
          const TrackApproach& closest = found.closest[k];
          without_hits += visit.points == 0 ? 1 : 0;
          const std::vector<Fix>& fixes = tracks.at(visit.track);
          for (const std::int64_t time : {visit.arrival - moment, visit.departure + moment}) {
            const bool is_back = std::ranges::any_of(found.visits, [&](const TrackVisit& other) {
              return other.track == visit.track && other.target == visit.target &&
                     other.arrival <= time && time <= other.departure;
            });
            ASSERT_EQ(held_at(visit.track, time).contains(visit.target), is_back) << time;
          }
          ASSERT_TRUE(visit.arrival <= closest.time && closest.time <= visit.departure);
          const TrackPlace place{closest.latitude, closest.longitude};
          ASSERT_LT(metres(place, place_at(fixes, query, closest.time).value()), 1e-3);
          const TrackShape& shape = query.shapes.shapes()[visit.target];
          if (shape.polygons.empty()) {
            ASSERT_NEAR(closest.distance, distance_to(shape, place), 1e-3);
          } else {
            ASSERT_EQ(closest.distance, 0);
          }
        }
        // At every other time, the track is in just the visits that the reference gives.
        for (const auto& [track, fixes] : tracks) {
          for (std::int64_t time = fixes[0].time; time < fixes.back().time; time += 770'000'001) {
            const std::map<int, double> wanted = held_at(track, time);
            std::size_t count = 0;
            for (std::size_t k = 0; k < found.visits.size(); ++k) {
              const TrackVisit& visit = found.visits[k];
              if (visit.track != track || time < visit.arrival || time > visit.departure) continue;
              ++count;
              ASSERT_TRUE(wanted.contains(visit.target)) << time;
              ASSERT_LE(found.closest[k].distance, wanted.at(visit.target) + 1e-3);
            }
            ASSERT_EQ(count, wanted.size()) << time;
          }
        }
        // By gaps, the visits are those same ones joined.
        std::vector<TrackVisit> joined;
        std::map<std::pair<int, int>, std::size_t> latest;
        for (const TrackVisit& visit : found.visits) {
          const auto [at, fresh] = latest.try_emplace({visit.track, visit.target});
          if (fresh || visit.arrival - joined[at->second].departure > query.max_gap) {
            at->second = joined.size();
            joined.push_back(visit);
          } else {
            joined[at->second].departure = visit.departure;
            joined[at->second].points += visit.points;
          }
        }
        query.visit_ends = VisitEnds::on_gap;
        store.search(query);
        EXPECT_EQ(stays_of(store.visits().visits), stays_of(joined));
      });
  EXPECT_GT(without_hits, 100);
}

TEST_P(TrackShapesAndVisits, PassesHaveTheTimesOfSphericalTrigonometry) {
  for (const double span : {0.002, 2.0, 170.0}) {
    TrackPoints points;
    add_point(points, {0, 180 - span / 2}, 0);
    add_point(points, {0, span / 2 - 180}, 100 * second);
    TrackStore store(GetParam(), points);
    TrackQuery query{{{span / 20, -180, span / 10 * metres_per_degree}}};
    EXPECT_EQ(store.search(query).hits, 0);
    query.interpolate = true;
    query.max_gap = 100 * second;
    EXPECT_EQ(store.search(query).hits, 0);
    const TrackVisits found = store.visits();
    const long double half =
        std::acos(std::cos(span / 10.0L * degree) / std::cos(span / 20.0L * degree)) / degree /
        span;
    ASSERT_EQ(found.visits.size(), 1);
    EXPECT_NEAR(found.visits[0].arrival, (0.5 - half) * 100 * second, 100);
    EXPECT_NEAR(found.visits[0].departure, (0.5 + half) * 100 * second, 100);
    EXPECT_NEAR(found.closest[0].time, 50 * second, 100);
    EXPECT_NEAR(found.closest[0].distance, span / 20 * metres_per_degree, 1e-8);

    query.from = query.to = 51 * second;
    store.search(query);
    EXPECT_THAT(stays_of(store.visits().visits),
                ElementsAre(Stay(51 * second, 0, 0, 51 * second, 0)));
    --query.max_gap;
    store.search(query);
    EXPECT_TRUE(store.visits().visits.empty());
  }
}

TEST_P(TrackShapesAndVisits, NeighboursHandATrackOnAndAntipodesAreNotJoined) {
  TrackPoints points;
  for (int i = 0; i < 3; ++i) add_point(points, {0, -0.5 + 1.5 * i}, 3 * second * i);
  add_point(points, {0, 90}, 0, 1);
  add_point(points, {0, -90}, second, 1);
  TrackStore store(GetParam(), points);
  // The first track runs along their southern edges, and has a point on their common corner.
  store.search({.shapes = TrackShapes({polygon_of({{0, 0, 1, 0, 1, 1, 0, 1}}),
                                       polygon_of({{1, 0, 2, 0, 2, 1, 1, 1}})}),
                .interpolate = true,
                .visit_ends = VisitEnds::on_exit});
  std::vector<TrackVisit> visits = store.visits().visits;
  for (TrackVisit& visit : visits) {
    visit.arrival = std::lround(visit.arrival / 1e3);
    visit.departure = std::lround(visit.departure / 1e3);
  }
  EXPECT_THAT(stays_of(visits),
              ElementsAre(Stay(1000000, 0, 0, 3000000, 1), Stay(3000000, 0, 1, 5000000, 0)));
}

TEST_P(TrackShapesAndVisits, BothOrdersOfAStoreGiveTheSameAnswer) {
  TrackStore store(GetParam(), make_routes({.points = 200003, .tracks = 37, .spread = 20000}));
  const TrackPoints places = store.points(5, 300, 601);
  TrackQuery plain;
  std::vector<TrackShape> shapes;
  for (int k = 0; k < 300; ++k) {
    plain.targets.push_back({places.latitude[k], places.longitude[k], 3.0 * k});
    shapes.push_back({"", {{places.latitude[k], places.longitude[k]}}, {}, {}, 3.0 * k});
  }
  const TrackCounts counts = store.search(plain);
  TrackHits hits;
  store.hits(hits);
  const TrackVisits visits = store.visits();
  const TrackQuery shaped{.shapes = TrackShapes(shapes)};
  EXPECT_EQ(store.plan(shaped).hits, counts.hits);
  EXPECT_EQ(store.search(shaped).hits_per_target, counts.hits_per_target);
  const TrackHits others = store.hits();
  EXPECT_TRUE(others.points.number == hits.points.number && others.target == hits.target);
  EXPECT_TRUE(others.points.latitude == hits.points.latitude);
  EXPECT_EQ(stays_of(store.visits().visits), stays_of(visits.visits));

  plain.targets.resize(100);
  store.search(plain);
  store.hits(hits);
  EXPECT_EQ(hits.points.time, store.hits().points.time);
  EXPECT_EQ(TrackStore(GetParam(), {}).search(shaped).hits, 0);
}

}  // namespace
}  // namespace sheaf::test
