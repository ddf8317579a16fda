#pragma once

// Plain geometry and seeded tracks, for the references of the tracks' tests.

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <random>

#include "sheaf/solvers/tracks/tracks.hpp"

namespace sheaf::test {

inline constexpr std::int64_t second = 1'000'000'000;
inline constexpr double degree = std::numbers::pi / 180;
inline constexpr double metres_per_degree = earth_radius * degree;

inline double metres(const TrackPlace& a, const TrackPlace& b) {
  const double north = std::sin((b.latitude - a.latitude) * degree / 2);
  const double east = std::sin(std::remainder(b.longitude - a.longitude, 360) * degree / 2);
  const double both = std::cos(a.latitude * degree) * std::cos(b.latitude * degree);
  return 2 * earth_radius * std::asin(std::sqrt(std::min(north * north + both * east * east, 1.0)));
}

/// A fraction of the way along the great circle.
inline TrackPlace between(const TrackPlace& a, const TrackPlace& b, double fraction) {
  const double angle = metres(a, b) / earth_radius;
  if (angle == 0) return a;
  const double from = std::sin((1 - fraction) * angle);
  const double to = std::sin(fraction * angle);
  const double ring_a = from * std::cos(a.latitude * degree);
  const double ring_b = to * std::cos(b.latitude * degree);
  const double x =
      ring_a * std::cos(a.longitude * degree) + ring_b * std::cos(b.longitude * degree);
  const double y =
      ring_a * std::sin(a.longitude * degree) + ring_b * std::sin(b.longitude * degree);
  const double z = from * std::sin(a.latitude * degree) + to * std::sin(b.latitude * degree);
  return {std::atan2(z, std::hypot(x, y)) / degree, std::atan2(y, x) / degree};
}

struct Fix {
  TrackPlace place;
  std::int64_t time;
  std::int32_t track;
  std::uint32_t number;
};

/// Each track's timed points, in order.
inline std::map<int, std::vector<Fix>> by_track(const TrackPoints& points) {
  std::map<int, std::vector<Fix>> tracks;
  for (std::uint32_t i = 0; i < points.time.size(); ++i) {
    if (points.time[i] == TrackPoints::no_time) continue;
    tracks[points.track[i]].push_back(
        {{points.latitude[i], points.longitude[i]}, points.time[i], points.track[i], i});
  }
  for (auto& entry : tracks) std::ranges::stable_sort(entry.second, {}, &Fix::time);
  return tracks;
}

inline void add_point(TrackPoints& points, const TrackPlace& place, std::int64_t time,
                      std::int32_t track = 0) {
  points.latitude.push_back(place.latitude);
  points.longitude.push_back(place.longitude);
  points.time.push_back(time);
  points.track.push_back(track);
}

/// From longitudes and latitudes in turn.
inline TrackShape::Line line_of(const std::vector<double>& numbers) {
  TrackShape::Line line;
  for (std::size_t i = 0; i < numbers.size(); i += 2) line.push_back({numbers[i + 1], numbers[i]});
  return line;
}

inline TrackShape polygon_of(const std::vector<std::vector<double>>& rings) {
  TrackShape shape{"zone", {}, {}, {{}}};
  for (const auto& ring : rings) shape.polygons[0].push_back(line_of(ring));
  return shape;
}

/// Within `reach` metres.
inline TrackPlace place_near(const TrackPlace& centre, double reach, std::mt19937& random) {
  const TrackPoints one = make_routes({1, 1, random(), {centre.latitude, centre.longitude}, reach});
  return {one.latitude[0], one.longitude[0]};
}

/// Tracks that wander within `reach` of a place. They halt, miss reports for 100 seconds, give
/// some longitudes from 0 to 360, and have a few points without a time.
inline TrackPoints wander(const TrackPlace& centre, double reach, int tracks, int points,
                          std::mt19937& random) {
  TrackPoints all;
  for (int k = 0; k < tracks; ++k) {
    TrackPlace place = place_near(centre, reach, random);
    std::int64_t time = -200 * second;
    for (int i = 0; i < points + k; ++i) {
      time += (random() % 15 == 0 ? 100 : 1 + static_cast<int>(random() % 9)) * second;
      const double stride = i / 12 % 3 == 1 ? 0.01 * static_cast<double>(random() % 2) : 0.3;
      if (stride > 0) place = between(place, place_near(centre, reach, random), stride);
      const double east = place.longitude + (place.longitude < 0 && i % 5 == 0 ? 360 : 0);
      add_point(all, {place.latitude, east}, i % 41 == 40 ? TrackPoints::no_time : time, 3 * k - 2);
    }
  }
  return all;
}

inline const std::vector<TrackPlace> awkward_places{{53.4, -3}, {-17, 180}, {90, 0}, {-90, 0}};

}  // namespace sheaf::test
