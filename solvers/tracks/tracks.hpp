#pragma once

// Searching timed positions for those near given places. Angles are degrees, distances metres along
// the Earth's surface, and times nanoseconds since 1970 in UTC.

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "sheaf/solvers/array.hpp"
#include "sheaf/solvers/data_error.hpp"
#include "sheaf/solvers/note.hpp"
#include "sheaf/solvers/space.hpp"
#include "sheaf/solvers/tracks/movement.hpp"
#include "sheaf/solvers/tracks/targets.hpp"

namespace sheaf {

namespace detail {
class Paths;
class TrackEngine;
}  // namespace detail

/// Equally long columns.
struct TrackPoints {
  static constexpr std::int64_t no_time = std::numeric_limits<std::int64_t>::min();

  std::vector<double> latitude;
  std::vector<double> longitude;  ///< From -360 to 360.
  std::vector<std::int64_t> time;
  std::vector<std::int32_t> track;
  std::vector<std::uint32_t> number;  ///< Names the point in hits; its position if left empty.
};

/// Without times, no point has one; without tracks, all are of track 0.
[[nodiscard]] TrackPoints make_track_points(Array<const double> latitude,
                                            Array<const double> longitude,
                                            Array<const std::int64_t> time = {},
                                            Array<const std::int32_t> track = {});

/// Which of the targets that hold a point count it. Inside a polygon the distance is 0.
enum class TrackMatch { nearest, all };

/// A gap above `max_gap` always ends a visit. With on_exit, so does being seen outside.
enum class VisitEnds { on_gap, on_exit };

/// With either bound, both inclusive, points without a time take no part.
struct TrackQuery {
  std::vector<TrackTarget> targets;
  std::optional<std::int64_t> from;
  std::optional<std::int64_t> to;
  TrackShapes shapes;  ///< In place of `targets`.
  /// Joins a track's successive points by great-circle arcs, if they are at most `max_gap` apart.
  /// That changes the visits, and not the hits.
  bool interpolate = false;
  TrackMatch match = TrackMatch::nearest;
  VisitEnds visit_ends = VisitEnds::on_gap;
  std::int64_t max_gap = default_max_gap;

  /// The targets, or the centres of the shapes.
  [[nodiscard]] std::span<const TrackTarget> places() const {
    return shapes.empty() ? targets : shapes.centres();
  }
  /// Whether it needs the points in order of track, which a store makes once, when it is asked.
  [[nodiscard]] bool follows_tracks() const {
    return !shapes.empty() || interpolate || match != TrackMatch::nearest ||
           visit_ends != VisitEnds::on_gap;
  }
};

/// These throw TrackRowError for the first bad row, and std::invalid_argument for other faults.
void check_track_points(const TrackPoints& points);
void check_track_query(const TrackQuery& query);

struct TrackCounts {
  std::int64_t selected = 0;  ///< The points in the time range.
  std::int64_t hits = 0;
  std::vector<std::int64_t> hits_per_target;
  double distance_sum = 0;
  Notes notes;
};

/// In order of time, and then as given; those without a time come first. A point with several
/// targets has them in their order.
struct TrackHits {
  TrackPoints points;
  std::vector<std::int32_t> target;
  std::vector<double> distance;
};

struct TrackVisit {
  std::int32_t track = 0;
  std::int32_t target = 0;
  std::int64_t arrival = 0;
  std::int64_t departure = 0;
  std::int64_t points = 0;
  /// From find_visits, the position in the hits of the closest approach; otherwise -1.
  std::int64_t closest = 0;
};

/// In order of arrival.
struct TrackVisits {
  std::vector<TrackVisit> visits;
  std::vector<TrackApproach> closest;  ///< For each.
};

/// The runs of one track's timed hits on one target with no gap above `max_gap`, by arrival.
[[nodiscard]] std::vector<TrackVisit> find_visits(const TrackHits& hits,
                                                  std::int64_t max_gap = default_max_gap);

/// Random walks with a wandering heading. A seed gives the same ones on any number of threads.
struct TrackRoutes {
  std::int64_t points = 100000;
  std::int32_t tracks = 100;
  std::uint64_t seed = 1;
  std::array<double, 2> center{0, 0};        ///< Latitude and longitude.
  double spread = 100000;                    ///< Routes start evenly within this distance of it.
  double speed = 10;                         ///< Metres a second.
  std::int64_t start = 1767225600000000000;  ///< 2026-01-01
  std::int64_t interval = 1000000000;        ///< Between a track's points.
  Communicator communicator;  ///< Its ranks get the points in turn, with their numbers.
};

/// In order of time. Throws std::invalid_argument, or std::length_error if they do not fit.
[[nodiscard]] TrackPoints make_routes(const TrackRoutes& routes);

/// The bytes of a store, on the host and in the space together. Throws std::length_error if it does
/// not fit, or has more than 2^32 - 1 points. With ranks, it is of an even share of them.
[[nodiscard]] double plan_tracks(Space space, std::int64_t points,
                                 const Communicator& communicator = {});

/// What searching for a query's hits, fetching them and finding their visits adds to a store, on
/// the host and in the space together. With ranks, it is this rank's.
struct TrackQueryPlan {
  std::int64_t hits = 0;
  double bytes = 0;       ///< With few visits.
  double most_bytes = 0;  ///< If every hit is a visit of its own.
};

struct TrackTimes {
  std::int64_t missing = 0;                          ///< The points that have none.
  std::optional<std::array<std::int64_t, 2>> range;  ///< The first and the last, if any has one.
};

/// Points in order of time, with their places in the space's memory. Use it from one thread at a
/// time, and destroy it before Kokkos is finalised.
///
/// With ranks, each holds a part, and all make the same calls. Counts are of the whole, and only
/// the first rank receives points, hits and other lists. Numbers must be distinct, for they order
/// equal times; if left empty, they run through the parts in the order of the ranks.
class TrackStore {
 public:
  /// Throws as check_track_points and plan_tracks do. Points already in order are not sorted again.
  TrackStore(Space space, TrackPoints points, Communicator communicator = {});
  TrackStore(TrackStore&& other) noexcept;
  TrackStore& operator=(TrackStore&& other) noexcept;
  ~TrackStore();

  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] const TrackTimes& times() const { return times_; }
  /// On the points.
  [[nodiscard]] Notes notes() const;
  /// A copy of `count` points from `first`, taking every `step`th, in the store's order.
  [[nodiscard]] TrackPoints points(std::int64_t first, std::int64_t count,
                                   std::int64_t step = 1) const;

  /// Removes the points that their track could not have reached at this speed, in metres a second.
  /// Each track keeps its longest run within the limit. From there, forwards and backwards, a
  /// point goes if it is too far from the last one kept. Drops the hits of the last search.
  void drop_jumps(double max_speed);
  /// All that it has removed, in order of time.
  [[nodiscard]] const TrackPoints& jumps() const { return jumps_; }

  /// Gives each point in the time range to the nearest target that holds it, and of equally near
  /// ones the first; or to all. The hits stay in the space's memory until the next search.
  TrackCounts search(const TrackQuery& query);
  /// Those of the last search. Like it, this throws std::length_error if they do not fit.
  [[nodiscard]] TrackHits hits() const;
  /// The same, into memory that earlier hits have left, which is faster.
  void hits(TrackHits& into) const;
  /// Of the last search, by its rules.
  [[nodiscard]] TrackVisits visits() const;
  /// Counts a query's hits without keeping them, and drops those of the last search. Throws
  /// std::length_error if they would not fit.
  [[nodiscard]] TrackQueryPlan plan(const TrackQuery& query);

  /// One from each visit to the first of its track that starts no earlier than it ends, by
  /// departure. Only the first rank's visits count.
  [[nodiscard]] std::vector<TrackTrip> trips(std::span<const TrackVisit> visits);
  /// By arrival.
  [[nodiscard]] std::vector<TrackStop> stops(const StopQuery& query);
  /// By start.
  [[nodiscard]] std::vector<TrackEncounter> encounters(const EncounterQuery& query);
  /// Of each track with a point in the period, by its number.
  [[nodiscard]] std::vector<TrackSummary> summaries(const SummaryQuery& query);

 private:
  detail::Paths& paths();

  TrackPoints host_;  ///< All but the places.
  std::unique_ptr<detail::TrackEngine> engine_;
  Communicator comm_;
  std::int64_t size_ = 0;
  TrackTimes times_;
  Space space_;
  std::unique_ptr<detail::Paths> paths_;
  bool followed_ = false;                   ///< Whether the last search followed the tracks.
  std::int64_t max_gap_ = default_max_gap;  ///< Of the last search.
  TrackPoints jumps_;
  std::int64_t jump_count_ = 0;
};

}  // namespace sheaf
