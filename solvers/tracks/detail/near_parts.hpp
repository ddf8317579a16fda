#pragma once

// The parts of targets near a stretch of track, and which target holds a place there.

#include "sheaf/solvers/tracks/detail/arc.hpp"
#include "sheaf/solvers/tracks/detail/target_index.hpp"

namespace sheaf::detail {

/// A TargetIndex in the space's memory.
struct TargetParts {
  const TargetNode* nodes;
  const RoundPart* rounds;
  Polygons polygons;

  /// The next leaf from `node` up to `end` that meets the box, or `end`.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION int next_leaf(int node, int end,
                                                          const GeoBox& box) const {
    while (node < end) {
      const TargetNode& own = nodes[node];
      if (!own.box.meets(box)) {
        node += own.size;
      } else if (own.size == 1) {
        return node;
      } else {
        ++node;
      }
    }
    return end;
  }
};

/// A place in both forms. Polygons read only the first, and the other parts only the second.
struct Spot {
  TrackPlace place;
  SpherePoint direction;
};

struct Holder {
  std::int32_t target = -1;
  double distance = 0;
  /// By how much another target that holds the place is farther, or -1 if none could take over.
  double lead = -1;
};

/// The leaves of one subtree that meet a box: a list if they are few, and otherwise the subtree.
class NearParts {
 public:
  static constexpr int most_listed = 12;

  /// Takes the whole subtree, without a list.
  KOKKOS_FUNCTION NearParts(const TargetParts& parts, int root)
      : parts_(parts), root_(root), end_(root + parts.nodes[root].size) {}

  KOKKOS_FUNCTION NearParts(const TargetParts& parts, int root, const GeoBox& box)
      : NearParts(parts, root) {
    count_ = 0;
    for (int leaf = parts.next_leaf(root, end_, box); leaf < end_ && count_ <= most_listed;
         leaf = parts.next_leaf(leaf + 1, end_, box))
      listed_[count_++] = leaf;
    if (!is_listed()) return;
    has_round_ = has_edges_ = false;
    for (int k = 0; k < count_; ++k) {
      const PartKind kind = parts.nodes[listed_[k]].kind;
      has_round_ = has_round_ || kind != PartKind::polygon;
      has_edges_ = has_edges_ || kind != PartKind::point;
    }
  }

  [[nodiscard]] KOKKOS_FUNCTION bool empty() const { return count_ == 0; }
  [[nodiscard]] KOKKOS_FUNCTION bool is_listed() const { return count_ <= most_listed; }
  /// Whether there may be points or lines; and lines or polygons.
  [[nodiscard]] KOKKOS_FUNCTION bool has_round() const { return has_round_; }
  [[nodiscard]] KOKKOS_FUNCTION bool has_edges() const { return has_edges_; }

  /// Those that may meet a smaller box, one at a time, and then null. `cursor` starts at 0.
  KOKKOS_FORCEINLINE_FUNCTION const TargetNode* next(int& cursor, const GeoBox& box) const {
    if (is_listed()) return cursor < count_ ? parts_.nodes + listed_[cursor++] : nullptr;
    const int leaf = parts_.next_leaf(root_ + cursor, end_, box);
    cursor = leaf + 1 - root_;
    return leaf < end_ ? parts_.nodes + leaf : nullptr;
  }

  /// The nearest target that holds the place, and the first of equally near ones. If `only` is a
  /// target, it alone is measured, whatever its radius.
  [[nodiscard]] KOKKOS_FUNCTION Holder holder(const Spot& spot, int only = -1) const {
    GeoBox box{};
    if (!is_listed()) box = box_of(spot.place);
    Holder best;
    double best_chord2 = 0;
    double second = -1;
    bool in_polygon = false;
    int cursor = 0;
    while (const TargetNode* leaf = next(cursor, box)) {
      if (only >= 0 && leaf->target != only) continue;
      double distance = 0;
      double chord2 = 0;
      if (leaf->kind == PartKind::polygon) {
        if (!parts_.polygons.holds(leaf->part, spot.place)) continue;
        in_polygon = true;
      } else {
        const RoundPart& part = parts_.rounds[leaf->part];
        const SpherePoint nearest = part.nearest_to(spot.direction);
        chord2 = squared_chord(spot.direction, nearest);
        if (only < 0 && chord2 > part.step.w * (1 + 1e-6) + 1e-28) continue;
        if (leaf->target == best.target && chord2 >= best_chord2) continue;
        distance = metres_between(spot.direction, nearest);
        if (only < 0 && distance > part.start.w + distance_tie) continue;
      }
      if (leaf->target == best.target) {
        best.distance = distance;
        best_chord2 = chord2;
        continue;
      }
      const bool wins =
          best.target < 0 ||
          distance <= best.distance + (leaf->target < best.target ? distance_tie : -distance_tie);
      const double beaten = wins ? best.distance : distance;
      if (best.target >= 0) second = second < 0 ? beaten : lesser(second, beaten);
      if (!wins) continue;
      best = {leaf->target, distance, -1};
      best_chord2 = chord2;
    }
    if (second >= 0 && !in_polygon) best.lead = greater(second - best.distance, 0.0);
    return best;
  }

  /// Whether a line, or an edge of a polygon, may be in the box.
  [[nodiscard]] KOKKOS_FUNCTION bool has_edge_in(const GeoBox& box) const {
    int cursor = 0;
    while (const TargetNode* leaf = next(cursor, box)) {
      if (leaf->kind == PartKind::point || !leaf->box.meets(box)) continue;
      if (leaf->kind == PartKind::line || parts_.polygons.has_edge_in(leaf->part, box)) return true;
    }
    return false;
  }

  /// A quick test that an arc stays with the target that holds its start, or with none, and is
  /// nearest to it at an end. It may fail where that is so.
  [[nodiscard]] KOKKOS_FUNCTION bool is_uneventful(const Spot& from, const Spot& to,
                                                   int target) const {
    if (!has_round_) return !has_edge_in(box_of(from.place, to.place));
    const SpherePoint chord = plus(to.direction, -1, from.direction);
    if (has_edges_ || inner(chord, chord) > 1) return false;
    const SpherePoint start_heading = plus(chord, -inner(chord, from.direction), from.direction);
    const SpherePoint end_heading = plus(chord, -inner(chord, to.direction), to.direction);
    int holding = 0;
    for (int k = 0; k < count_; ++k) {
      const RoundPart& part = parts_.rounds[parts_.nodes[listed_[k]].part];
      const SpherePoint first = plus(part.start, -1, from.direction);
      const SpherePoint last = plus(part.start, -1, to.direction);
      const bool holds = inner(first, first) <= part.step.w;
      if (holds != (inner(last, last) <= part.step.w) ||
          inner(first, start_heading) * inner(last, end_heading) < 0)
        return false;
      holding += holds ? 1 : 0;
    }
    return holding == (target < 0 ? 0 : 1);
  }

  [[nodiscard]] KOKKOS_FUNCTION const TargetParts& parts() const { return parts_; }

 private:
  const TargetParts& parts_;
  int root_;
  int end_;
  int count_ = most_listed + 1;
  bool has_round_ = true;
  bool has_edges_ = true;
  int listed_[most_listed + 1];
};

}  // namespace sheaf::detail
