#pragma once

// A store's points in a second order, by track. Each rank holds whole tracks. All ranks make the
// same calls, and the first gets the lists.

#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/solvers/tracks/detail/path_engine.hpp"

namespace sheaf::detail {

class Paths {
 public:
  /// Of a store's part: the columns that it has on the host, and the places in its engine.
  Paths(Space space, const TrackPoints& host, const TrackEngine& places, Communicator comm);

  /// This rank's counts.
  TrackCounts search(const TrackQuery& query, bool keep);
  [[nodiscard]] std::int64_t run_count() const { return engine_->run_count(); }
  [[nodiscard]] TrackHits hits() const;
  [[nodiscard]] TrackVisits visits() const;

  [[nodiscard]] std::vector<TrackTrip> trips(std::span<const TrackVisit> visits) const;
  [[nodiscard]] std::vector<TrackStop> stops(const StopQuery& query) const;
  [[nodiscard]] std::vector<TrackSummary> summaries(const SummaryQuery& query) const;
  /// The keys of the points to drop, in order, on every rank.
  [[nodiscard]] std::vector<std::uint32_t> jumps(double max_speed) const;

  /// The peak of hits(), for each.
  static constexpr double hit_bytes = 104;

 private:
  [[nodiscard]] std::int64_t tracks() const { return std::ssize(paths_.starts) - 1; }
  [[nodiscard]] TrackPlace place(std::int64_t position) const;
  /// The timed points in a period, of one of this rank's tracks.
  [[nodiscard]] Share in_period(std::int64_t track, const TrackPeriod& period) const;
  /// Of the arcs within each range of points.
  [[nodiscard]] std::vector<StretchSums> measure(std::span<const Share> ranges,
                                                 const SummaryQuery& query) const;

  Communicator comm_;
  PathPoints paths_;
  /// Each point's position in the store; on several ranks, its number.
  std::vector<std::uint32_t> keys_;
  std::unique_ptr<PathEngine> engine_;
  std::int64_t hits_ = 0;  ///< Of the last search, like the next three.
  std::int64_t targets_ = 0;
  std::uint64_t max_gap_ = 0;
  VisitEnds visit_ends_ = VisitEnds::on_gap;
};

/// Of a store's part, as for Paths.
std::vector<TrackEncounter> find_encounters(Space space, const TrackPoints& host,
                                            TrackEngine& places, const Communicator& comm,
                                            const EncounterQuery& query);

}  // namespace sheaf::detail
