#pragma once

// Following tracks through targets. A thread takes a block of one track's successive points.

#include "sheaf/solvers/tracks/detail/near_parts.hpp"
#include "sheaf/solvers/tracks/detail/path_engine.hpp"

namespace sheaf::detail {

struct PathBlock {
  GeoBox box;  ///< With the arc to the next block.
  std::uint32_t first;
  std::uint32_t count;
  std::int32_t track;
  std::uint32_t goes_on;  ///< 1 if the track has more points, and otherwise 0.
};

struct PathColumns {
  const double* latitude;
  const double* longitude;
  const std::int64_t* time;

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION TrackPlace place(std::int64_t i) const {
    return {latitude[i], longitude[i]};
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION SpherePoint direction(std::int64_t i) const {
    return from_degrees(latitude[i], longitude[i], 0);
  }
};

struct RunOutput {
  TrackRun* runs;
  std::int64_t capacity;
  std::uint64_t* counts;  ///< The hits of each target.
  std::uint64_t* run_count;
  double* distance_sum;
};

/// The run that a thread is in.
class RunWriter {
 public:
  KOKKOS_FUNCTION RunWriter(const RunOutput& output, std::uint32_t item, std::int32_t track)
      : output_(output) {
    run_.target = -1;
    run_.track = track;
    run_.item = item;
    run_.serial = 0;
  }

  [[nodiscard]] KOKKOS_FUNCTION int target() const { return run_.target; }
  [[nodiscard]] KOKKOS_FUNCTION bool could_be_closer() const { return run_.closest.distance > 0; }

  KOKKOS_FUNCTION void leave(bool reaches_next = false) {
    if (run_.target < 0) return;
    run_.reaches_next = reaches_next;
    const std::uint64_t slot = Kokkos::atomic_fetch_add(output_.run_count, std::uint64_t{1});
    if (static_cast<std::int64_t>(slot) < output_.capacity) output_.runs[slot] = run_;
    if (run_.hits > 0) Kokkos::atomic_add(output_.counts + run_.target, std::uint64_t{run_.hits});
    ++run_.serial;
    run_.target = -1;
  }

  /// Leaves any other target. Returns whether a run starts.
  KOKKOS_FUNCTION bool be_in(int target, std::int64_t time, std::uint32_t next_point,
                             bool at_point) {
    if (target == run_.target) return false;
    leave();
    run_.target = target;
    run_.arrival = time;
    run_.first = next_point;
    run_.hits = 0;
    run_.starts_at_point = at_point;
    run_.closest.distance = 1e300;
    return target >= 0;
  }

  KOKKOS_FUNCTION void stay_until(std::int64_t time) { run_.departure = time; }

  KOKKOS_FUNCTION void hit(double distance) {
    ++run_.hits;
    sum_ += distance;
  }

  [[nodiscard]] KOKKOS_FUNCTION bool is_closer(double distance) const {
    return distance < run_.closest.distance - distance_tie;
  }
  KOKKOS_FUNCTION void set_closest(double distance, std::int64_t time, const TrackPlace& place) {
    run_.closest = {distance, time, place.latitude, place.longitude};
  }

  /// Returns the number of runs.
  KOKKOS_FUNCTION std::uint32_t finish() {
    if (sum_ > 0) Kokkos::atomic_add(output_.distance_sum, sum_);
    return run_.serial;
  }

 private:
  const RunOutput& output_;
  TrackRun run_{};
  double sum_ = 0;
};

/// Follows the arc between two points. It is cut wherever a part begins, ends or is nearest, and
/// each piece goes to the target that holds its middle.
class ArcFollower {
 public:
  KOKKOS_FUNCTION ArcFollower(const NearParts& near, const Spot& from, const Spot& to,
                              std::int64_t start, std::int64_t end, const PathRules& rules)
      : near_(near),
        arc_(from.direction, to.direction),
        from_(from.place),
        to_(to.place),
        start_(start),
        duration_(static_cast<double>(time_between(start, end))),
        first_time_(greater(start, rules.from)),
        last_time_(lesser(end, rules.to)),
        first_(first_time_ == start ? 0 : time_between(start, first_time_) / duration_),
        last_(last_time_ == end ? 1 : time_between(start, last_time_) / duration_),
        least_(shortest_piece / greater(arc_.angle * earth_radius, 0.1 * shortest_piece)) {}

  /// Points on opposite sides of the Earth have no one arc between them.
  [[nodiscard]] KOKKOS_FUNCTION bool exists() const { return arc_.angle < std::numbers::pi - 1e-7; }

  /// Near lines and polygons it takes legs that are straight in longitude and latitude.
  KOKKOS_FUNCTION void follow(std::uint32_t next_point, RunWriter& out) {
    leg_end_ = first_;
    end_place_ = place_at(first_);
    double step = last_ - first_;
    do {
      leg_start_ = leg_end_;
      start_place_ = end_place_;
      const double straight = near_.has_edges() ? straight_length(start_place_.latitude) : 0;
      for (;; step /= 2) {
        leg_end_ = leg_start_ + step < last_ - least_ ? leg_start_ + step : last_;
        end_place_ = place_at(leg_end_);
        box_ = box_of(start_place_, end_place_);
        is_straight_ = step * arc_.angle * earth_radius <= straight;
        if (is_straight_ || !near_.has_edges() || !near_.has_edge_in(box_)) break;
      }
      follow_leg(next_point, out);
      step = lesser(2 * step, last_ - leg_end_);
    } while (leg_end_ < last_);
  }

 private:
  /// Metres. Neighbours that share an edge would otherwise have slivers between them.
  static constexpr double shortest_piece = 1e-6;

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t time_at(double fraction) const {
    if (fraction <= first_) return first_time_;
    if (fraction >= last_) return last_time_;
    const auto passed = static_cast<std::uint64_t>(fraction * duration_ + 0.5);
    return lesser(static_cast<std::int64_t>(start_ + passed), last_time_);
  }

  [[nodiscard]] KOKKOS_FUNCTION TrackPlace place_at(double fraction) const {
    return fraction == 0 ? from_ : fraction == 1 ? to_ : place_of(arc_.at(fraction));
  }

  [[nodiscard]] KOKKOS_FUNCTION PlanePoint leg_step() const {
    return {wrapped(end_place_.longitude - start_place_.longitude),
            end_place_.latitude - start_place_.latitude};
  }

  [[nodiscard]] KOKKOS_FUNCTION Spot spot_at(double fraction) const {
    Spot spot{start_place_, {}};
    if (near_.has_round() || !is_straight_) spot.direction = arc_.at(fraction);
    if (!is_straight_) {
      if (near_.has_edges()) spot.place = place_of(spot.direction);
    } else if (leg_end_ > leg_start_) {
      const double along = (fraction - leg_start_) / (leg_end_ - leg_start_);
      spot.place.longitude += along * leg_step().x;
      spot.place.latitude += along * leg_step().y;
    }
    return spot;
  }

  [[nodiscard]] KOKKOS_FUNCTION double next_cut(double after) const {
    double cut = leg_end_;
    if (after + least_ >= leg_end_) return cut;
    const double earliest = after + least_;
    const double latest = leg_end_ - least_;
    const auto found = [&cut, earliest, latest](double fraction) {
      if (fraction > earliest && fraction < latest && fraction < cut) cut = fraction;
    };
    const double start = leg_start_;
    const double length = leg_end_ - leg_start_;
    const Arc::Pose from = near_.has_round() ? arc_.pose_at(after) : Arc::Pose{};
    const Arc::Pose to = near_.has_round() ? arc_.pose_at(leg_end_) : Arc::Pose{};
    int cursor = 0;
    while (const TargetNode* leaf = near_.next(cursor, box_)) {
      if (!leaf->box.meets(box_)) continue;
      if (leaf->kind != PartKind::polygon) {
        arc_.events(near_.parts().rounds[leaf->part], leaf->kind == PartKind::line, from, to,
                    found);
      } else if (is_straight_) {
        near_.parts().polygons.crossings(
            leaf->part, {start_place_.longitude, start_place_.latitude}, leg_step(),
            [&found, start, length](double along) { found(start + along * length); });
      }
    }
    return cut;
  }

  /// Where several targets hold a piece: sets the nearest at its start, and returns where another
  /// takes over. A lead shrinks by at most twice the way, which gives safe steps.
  [[nodiscard]] KOKKOS_FUNCTION double end_of_lead(double from, double to, int& target) const {
    const double last = to - least_ / 2;
    double held = from + least_ / 2;
    double lost = -1;
    target = -1;
    for (double probe = held; probe <= last;) {
      const Holder holder = near_.holder(spot_at(probe));
      if (probe == held) target = holder.target;
      (holder.target == target ? held : lost) = probe;
      if (lost >= 0) {
        if (lost - held <= least_) return lost;
        probe = (held + lost) / 2;
      } else {
        if (probe == last) break;
        const double safe = holder.lead / (2 * earth_radius * arc_.angle);
        // The places nearest to a point are convex, so its lead needs no look in between.
        const double step = near_.has_edges() ? greater(safe, (to - from) / 32) : to - from;
        probe = lesser(probe + step, last);
      }
    }
    return to;
  }

  /// `on_it` says that the distance is 0, which rounding could hide at the edge of a polygon.
  KOKKOS_FUNCTION void approach(double fraction, bool on_it, RunWriter& out) const {
    if (!out.could_be_closer()) return;
    const Holder own = on_it ? Holder{out.target()} : near_.holder(spot_at(fraction), out.target());
    const double distance = own.distance;
    if (own.target < 0 || !out.is_closer(distance)) return;
    TrackPlace place = place_at(fraction);
    if (greater(from_.longitude, to_.longitude) > 180 && place.longitude < 0)
      place.longitude += 360;
    out.set_closest(distance, time_at(fraction), place);
  }

  KOKKOS_FUNCTION void follow_leg(std::uint32_t next_point, RunWriter& out) const {
    double from = leg_start_;
    do {
      double to = next_cut(from);
      const Holder middle = near_.holder(spot_at((from + to) / 2));
      int target = middle.target;
      const bool contested = middle.lead >= 0 && to - from > 2 * least_;
      if (contested) to = end_of_lead(from, to, target);
      const bool starts = out.be_in(target, time_at(from), next_point, false);
      if (target >= 0) {
        out.stay_until(time_at(to));
        // The point at the arc's end is measured as a hit.
        const int ends = to < 1 || contested ? 2 : 1;
        const bool on_it = middle.distance == 0 && target == middle.target;
        for (int end = starts || on_it ? 0 : 1; end < ends; ++end)
          approach(end == 0 ? from : to, on_it, out);
      }
      from = to;
    } while (from < leg_end_);
  }

  const NearParts& near_;
  Arc arc_;
  TrackPlace from_;
  TrackPlace to_;
  std::int64_t start_;
  double duration_;
  /// The part of it in the period, in times and in fractions.
  std::int64_t first_time_;
  std::int64_t last_time_;
  double first_;
  double last_;
  double least_;  ///< The fraction of the shortest piece.

  double leg_start_ = 0;
  double leg_end_ = 0;
  TrackPlace start_place_;
  TrackPlace end_place_;
  GeoBox box_{};
  bool is_straight_ = false;
};

/// What a block's box meets.
enum class Crowd : std::uint8_t { none, few, many };

struct SortBlocks {
  const PathBlock* blocks;
  const std::int64_t* time;
  TargetParts parts;
  PathRules rules;
  bool has_period;
  Crowd* crowds;

  KOKKOS_FUNCTION void operator()(std::int64_t k) const {
    const PathBlock block = blocks[k];
    const int end = parts.nodes[0].size;
    int count = 0;
    if (!has_period || (time[block.first] <= rules.to &&
                        time[block.first + block.count - 1 + block.goes_on] >= rules.from)) {
      for (int leaf = parts.next_leaf(0, end, block.box);
           leaf < end && count <= NearParts::most_listed;
           leaf = parts.next_leaf(leaf + 1, end, block.box))
        ++count;
    }
    crowds[k] = count == 0                        ? Crowd::none
                : count <= NearParts::most_listed ? Crowd::few
                                                  : Crowd::many;
  }
};

/// Without arcs it is a much smaller kernel.
template <bool Interpolate>
struct FollowBlocks {
  static constexpr std::int64_t no_time = TrackPoints::no_time;

  const PathBlock* blocks;
  const Crowd* crowds;
  const std::uint32_t* listed;  ///< The block of each item.
  PathColumns columns;
  TargetParts parts;
  PathRules rules;
  RunOutput output;
  std::uint32_t* run_counts;  ///< Of each item.

  /// A block among many parts goes a point at a time, each with its own box.
  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const PathBlock block = blocks[listed[item]];
    const bool singly = crowds[listed[item]] == Crowd::many;
    RunWriter out(output, static_cast<std::uint32_t>(item), block.track);
    const std::uint32_t end = block.first + block.count;
    const int nodes = parts.nodes[0].size;
    PathBlock own = block;
    if (singly) own.count = 1;
    for (; own.first < end; own.first += own.count) {
      if (singly) {
        own.goes_on = own.first + 1 < end ? 1 : block.goes_on;
        const bool has_arc = Interpolate && own.goes_on != 0 && is_joined(own.first);
        own.box = box_of(columns.place(own.first), columns.place(own.first + (has_arc ? 1 : 0)));
      }
      // The targets compete in one pass from the root, or else each has a pass of its own.
      for (int node = 0; node < nodes;) {
        const TargetNode& root = parts.nodes[node];
        const bool meets = root.box.meets(own.box);
        if (meets && rules.all && root.target < 0) {
          ++node;
          continue;
        }
        if (meets) follow(NearParts(parts, node, own.box), own, out);
        node += root.size;
      }
    }
    run_counts[item] = out.finish();
  }

  /// To the next point, which is of the same track.
  [[nodiscard]] KOKKOS_FUNCTION bool is_joined(std::uint32_t i) const {
    return columns.time[i] != no_time &&
           time_between(columns.time[i], columns.time[i + 1]) <= rules.max_gap;
  }

  KOKKOS_FUNCTION void follow(const NearParts& near, const PathBlock& block, RunWriter& out) const {
    if (near.empty()) return;
    const std::uint32_t end = block.first + block.count;
    const std::uint32_t last = end - 1 + block.goes_on;
    // Away from the edges of polygons, one point answers for all.
    const bool alike = !near.has_round() && columns.time[block.first] >= rules.from &&
                       columns.time[last] <= rules.to && !near.has_edge_in(block.box);
    const bool by_arcs = Interpolate && !alike;
    const bool needs_direction = by_arcs || near.has_round();
    Holder holder;
    Spot spot{};
    bool has_spot = false;
    for (std::uint32_t i = block.first; i < end; ++i) {
      const std::int64_t time = columns.time[i];
      if (!alike || i == block.first) {
        if (!has_spot)
          spot = {columns.place(i), needs_direction ? columns.direction(i) : SpherePoint{}};
        holder = time >= rules.from && time <= rules.to ? near.holder(spot) : Holder{};
        if (alike && holder.target < 0) return;
      }
      has_spot = false;
      out.be_in(holder.target, time, i, true);
      if (holder.target >= 0) {
        out.hit(holder.distance);
        out.stay_until(time);
        if (out.is_closer(holder.distance))
          out.set_closest(holder.distance, time, columns.place(i));
      }
      bool joined = i < last && is_joined(i);
      if (joined && by_arcs) {
        const std::int64_t later = columns.time[i + 1];
        const Spot next{columns.place(i + 1), columns.direction(i + 1)};
        joined = time == later ? time >= rules.from && time <= rules.to
                               : time < rules.to && later > rules.from;
        if (joined) {
          ArcFollower arc(near, spot, next, time, later, rules);
          joined = arc.exists();
          if (joined) arc.follow(i + 1, out);
        }
        spot = next;
        has_spot = true;
      } else if (joined && Interpolate) {
        out.stay_until(columns.time[i + 1]);
      }
      if (!joined || i + 1 == end) out.leave(joined);
    }
  }
};

}  // namespace sheaf::detail
