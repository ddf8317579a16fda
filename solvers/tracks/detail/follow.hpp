#pragma once

// Following tracks through targets. A thread takes a block of one track's successive points.

#include "sheaf/solvers/tracks/detail/arc_follower.hpp"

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
    const auto spot_at = [&near, own = columns](std::uint32_t i) {
      return Spot{own.place(i), near.has_round() ? own.direction(i) : SpherePoint{}};
    };
    Spot spot = spot_at(block.first);
    Holder holder;
    for (std::uint32_t i = block.first; i < end; ++i) {
      const std::int64_t time = columns.time[i];
      if (!alike || i == block.first) {
        holder = time >= rules.from && time <= rules.to ? near.holder(spot) : Holder{};
        if (alike && holder.target < 0) return;
      }
      out.be_in(holder.target, time, i, true);
      if (holder.target >= 0) {
        out.hit(holder.distance);
        out.stay_until(time);
        if (out.is_closer(holder.distance)) out.set_closest(holder.distance, time, spot.place);
      }
      const Spot next = i < last && !alike ? spot_at(i + 1) : spot;
      bool joined = i < last && is_joined(i);
      if (Interpolate && joined) {
        const std::int64_t later = columns.time[i + 1];
        const bool is_whole = time >= rules.from && later <= rules.to;
        if (alike || (is_whole && near.is_uneventful(spot, next, holder.target))) {
          out.stay_until(later);
        } else {
          joined = (is_whole || (time < rules.to && later > rules.from)) &&
                   follow_arc(near, spot, next, i, out);
        }
      }
      if (!joined || i + 1 == end) out.leave(joined);
      spot = next;
    }
  }

  /// From point i to the next. False if there is no arc.
  KOKKOS_FUNCTION bool follow_arc(const NearParts& near, Spot from, Spot to, std::uint32_t i,
                                  RunWriter& out) const {
    if (!near.has_round()) {
      from.direction = columns.direction(i);
      to.direction = columns.direction(i + 1);
    }
    ArcFollower arc(near, from, to, columns.time[i], columns.time[i + 1], rules);
    if (arc.exists()) arc.follow(i + 1, out);
    return arc.exists();
  }
};

}  // namespace sheaf::detail
