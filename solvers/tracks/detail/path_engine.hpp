#pragma once

#include "sheaf/solvers/tracks/detail/engine.hpp"
#include "sheaf/solvers/tracks/detail/target_index.hpp"

namespace sheaf::detail {

/// Points in order of track and then of time. Positions below are in this order.
struct PathPoints {
  TrackPoints points;
  std::vector<std::int64_t> starts;  ///< Of each track that has a point, and then the end.
};

struct PathRules {
  std::int64_t from;
  std::int64_t to;
  std::uint64_t max_gap;
  bool interpolate;
  bool all;
};

/// An unbroken stay in a target, within a few successive points. Visits are made of these.
struct TrackRun {
  std::int64_t arrival;
  std::int64_t departure;
  TrackApproach closest;
  std::uint32_t first;  ///< The position of its first hit, or of the next point if it has none.
  std::uint32_t hits;
  std::int32_t target;
  std::int32_t track;
  std::uint32_t item;    ///< Of the work that found it,
  std::uint32_t serial;  ///< and how many that found before.
  bool starts_at_point;
  bool reaches_next;  ///< Whether it lasts up to the point after its hits.
};

/// The arcs from a position on.
struct Stretch {
  std::uint32_t first;
  std::uint32_t arcs;
};

struct StretchSums {
  double distance;
  double moving_seconds;
};

/// Whole tracks in the space's memory, and the kernels that follow them.
class PathEngine {
 public:
  virtual ~PathEngine() = default;

  /// Leaves `selected` to the caller. Without `keep`, it only counts.
  virtual TrackCounts search(const std::shared_ptr<const TargetIndex>& index,
                             const PathRules& rules, bool keep) = 0;
  /// By the last search, even if it did not keep them.
  [[nodiscard]] virtual std::int64_t run_count() const = 0;
  /// Of the last search. Those of one target are in order.
  [[nodiscard]] virtual std::vector<TrackRun> runs() = 0;
  /// Of the last search, in no order.
  [[nodiscard]] virtual std::vector<TrackHit> hits() = 0;

  [[nodiscard]] virtual std::vector<StretchSums> measure(std::span<const Stretch> stretches,
                                                         double moving_speed,
                                                         std::uint64_t max_gap) const = 0;
  /// For each point, the position after the last earlier one that is farther from it than this.
  [[nodiscard]] virtual std::vector<std::uint32_t> near_since(double metres) const = 0;
  /// For each point, whether the way from the one before it is faster than this.
  [[nodiscard]] virtual std::vector<std::uint8_t> too_fast(double speed) const = 0;
};

/// The points must outlast the engine.
std::unique_ptr<PathEngine> make_path_engine(Space space, const PathPoints& paths);
template <class Exec>
std::unique_ptr<PathEngine> make_path_engine_on(const Exec& exec, const PathPoints& paths);

}  // namespace sheaf::detail
