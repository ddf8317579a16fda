#pragma once

// What tracks do, apart from any target. Distances are metres, speeds metres a second, and times
// and durations nanoseconds. Every limit is inclusive, and points without a time take no part.

#include <cstdint>
#include <optional>

namespace sheaf {

inline constexpr std::int64_t default_max_gap = 300'000'000'000;  ///< 5 minutes.

struct TrackPeriod {
  std::optional<std::int64_t> from;
  std::optional<std::int64_t> to;
};

/// Where and when a track came closest to a target, or to another track.
struct TrackApproach {
  double distance = 0;
  std::int64_t time = 0;
  double latitude = 0;
  double longitude = 0;
};

/// A stop starts at the earliest point that can start one, and takes all the points that it can.
struct StopQuery {
  double diameter = 0;  ///< No two of its points are farther apart.
  std::int64_t min_duration = 0;
  std::optional<std::int64_t> max_gap;  ///< If set, a longer gap between points ends it.
  TrackPeriod period;
};

struct TrackStop {
  std::int32_t track = 0;
  std::int64_t arrival = 0;
  std::int64_t departure = 0;
  std::int64_t points = 0;
  double latitude = 0;  ///< Of the mean of its points.
  double longitude = 0;
};

/// Two points of different tracks are a contact if they are this near in place and in time.
struct EncounterQuery {
  double distance = 0;
  std::int64_t within = 0;
  std::int64_t max_gap = default_max_gap;  ///< A longer gap between contacts ends an encounter.
  TrackPeriod period;
};

struct TrackEncounter {
  std::int32_t track = 0;
  std::int32_t other = 0;  ///< The greater of the two.
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::int64_t contacts = 0;
  TrackApproach closest;  ///< The time and the place are those of `track`'s point.
};

/// A track moves between two points that are at most `max_gap` apart, if it is this fast.
struct SummaryQuery {
  double moving_speed = 0.5;
  std::int64_t max_gap = default_max_gap;
  TrackPeriod period;
};

struct TrackSummary {
  std::int32_t track = 0;
  std::int64_t points = 0;
  std::int64_t start = 0;
  std::int64_t end = 0;
  double distance = 0;  ///< Along great circles from point to point, across gaps too.
  double moving_seconds = 0;
};

/// From the end of a visit to the start of the track's next.
struct TrackTrip {
  std::int32_t track = 0;
  std::int32_t origin = 0;
  std::int32_t destination = 0;
  std::int64_t departure = 0;
  std::int64_t arrival = 0;
  double distance = 0;  ///< Along the track.
};

/// The seconds from one time to a later one, however far apart they are.
[[nodiscard]] inline double seconds_between(std::int64_t start, std::int64_t end) {
  return static_cast<double>(static_cast<std::uint64_t>(end) - static_cast<std::uint64_t>(start)) /
         1e9;
}

}  // namespace sheaf
