#pragma once

#include "sheaf/solvers/tracks/detail/near_parts.hpp"
#include "sheaf/solvers/tracks/detail/run_writer.hpp"

namespace sheaf::detail {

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
    const auto passed = static_cast<std::uint64_t>(Kokkos::round(fraction * duration_));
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

}  // namespace sheaf::detail
