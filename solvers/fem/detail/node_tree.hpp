#pragma once

#include <algorithm>

#include "sheaf/solvers/fem/detail/model.hpp"

namespace sheaf::detail {

struct Bounds {
  Point low{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  Point high{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};

  void add(const Point& point, double margin = 0) {
    for (int d = 0; d < 3; ++d) {
      low[d] = std::min(low[d], point[d] - margin);
      high[d] = std::max(high[d], point[d] + margin);
    }
  }

  [[nodiscard]] bool holds(const Point& p) const {
    return p[0] >= low[0] && p[0] <= high[0] && p[1] >= low[1] && p[1] <= high[1] &&
           p[2] >= low[2] && p[2] <= high[2];
  }
};

/// A k-d tree: the middle node of each range splits the others along the range's longest axis.
class NodeTree {
 public:
  NodeTree(const Mesh& mesh, const std::vector<int>& nodes) {
    entries_.reserve(nodes.size());
    for (const int node : nodes) entries_.push_back({point_of(mesh.points, node), node, 0});
    split(entries_);
  }

  /// Calls visit(node, point) for the nodes within the bounds.
  template <class Visit>
  void search(const Bounds& bounds, const Visit& visit) const {
    search(entries_, bounds, visit);
  }

 private:
  struct Entry {
    Point point;
    int node;
    int axis;
  };

  static void split(std::span<Entry> range) {
    if (range.size() < 2) return;
    Bounds bounds;
    for (const Entry& entry : range) bounds.add(entry.point);
    const Point extent = minus(bounds.high, bounds.low);
    const auto axis = static_cast<int>(std::ranges::max_element(extent) - extent.begin());
    const auto half = std::ssize(range) / 2;
    std::ranges::nth_element(range, range.begin() + half, {},
                             [axis](const Entry& entry) { return entry.point[axis]; });
    range[half].axis = axis;
    split(range.first(half));
    split(range.subspan(half + 1));
  }

  template <class Visit>
  static void search(std::span<const Entry> range, const Bounds& bounds, const Visit& visit) {
    if (range.empty()) return;
    const std::size_t half = range.size() / 2;
    const auto& [point, node, axis] = range[half];
    if (bounds.holds(point)) visit(node, point);
    if (bounds.low[axis] <= point[axis]) search(range.first(half), bounds, visit);
    if (bounds.high[axis] >= point[axis]) search(range.subspan(half + 1), bounds, visit);
  }

  std::vector<Entry> entries_;
};

inline Bounds bounds_of(const Mesh& mesh, std::span<const int> nodes, double margin) {
  Bounds bounds;
  for (const int node : nodes) bounds.add(point_of(mesh.points, node), margin);
  return bounds;
}

}  // namespace sheaf::detail
