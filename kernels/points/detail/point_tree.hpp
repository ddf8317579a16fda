#pragma once

// A balanced k-d tree of points in any number of dimensions.

#include <span>

#include "sheaf/kernels/detail/allocate.hpp"

namespace sheaf::detail {

/// A tree as kernels read it. Node n has the children 2 n and 2 n + 1, and the root is 1. A
/// position is a point's place in the order of the leaves.
struct TreeArrays {
  std::int64_t size;
  int dimensions;
  int depth;
  const double* caps;  ///< The most that a difference along each dimension counts for.
  double* points;      ///< By position.
  double* boxes;       ///< For each node and dimension, the least and the greatest.
  int* axes;           ///< The dimension that each inner node is split along.

  [[nodiscard]] KOKKOS_FUNCTION int leaves() const { return 1 << depth; }
  /// The first position in the k-th node of a level.
  [[nodiscard]] KOKKOS_FUNCTION int first(int level, std::int64_t k) const {
    return static_cast<int>(size * k >> level);
  }
  [[nodiscard]] KOKKOS_FUNCTION int begin(int leaf) const { return first(depth, leaf - leaves()); }
  [[nodiscard]] KOKKOS_FUNCTION int end(int leaf) const { return begin(leaf + 1); }
  /// Which node of a level holds a position, from 0.
  [[nodiscard]] KOKKOS_FUNCTION int holder(int level, std::int64_t position) const {
    return static_cast<int>((((position + 1) << level) - 1) / size);
  }
  [[nodiscard]] KOKKOS_FUNCTION double* point(std::int64_t position) const {
    return points + position * dimensions;
  }
  [[nodiscard]] KOKKOS_FUNCTION double* box(std::int64_t node) const {
    return boxes + node * 2 * dimensions;
  }

  // The squared distances below round monotonically, so a box's never exceeds its points'.

  template <class Gap>
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double measure(const Gap& gap_along) const {
    double sum = 0;
    const auto add = [&](int d) {
      const double gap = Kokkos::min(gap_along(d), caps[d]);
      sum = Kokkos::fma(gap, gap, sum);
    };
    if (dimensions == 2) {
      add(0);
      add(1);
    } else {
      for (int d = 0; d < dimensions; ++d) add(d);
    }
    return sum;
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double to_point(const double* from, int at) const {
    const double* to = point(at);
    return measure([&](int d) { return Kokkos::abs(from[d] - to[d]); });
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double to_box(const double* from, int node) const {
    const double* to = box(node);
    return measure([&](int d) { return apart(to[2 * d] - from[d], from[d] - to[2 * d + 1]); });
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double between_boxes(int one, int other) const {
    const double* a = box(one);
    const double* b = box(other);
    return measure([&](int d) { return apart(a[2 * d] - b[2 * d + 1], b[2 * d] - a[2 * d + 1]); });
  }

  /// Goes through the nodes that `enters`, outwards from `start` and nearer children first, and
  /// gives each such leaf to `visit` until that returns false. `start` is the root or a leaf.
  template <class Enters, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void walk(int start, const double* from, const Enters& enters,
                                        const Visit& visit) const {
    int node = start;
    // A bit for each level above, set if the sibling there is still to come.
    unsigned trail = start == 1 ? 0 : leaves() - 1;
    while (true) {
      if (enters(node)) {
        if (node < leaves()) {
          const int axis = axes[node];
          node = 2 * node + (from[axis] > box(2 * node)[2 * axis + 1] ? 1 : 0);
          trail = trail << 1U | 1U;
          continue;
        }
        if (!visit(node)) return;
      }
      if (trail == 0) return;
      const int up = Kokkos::Experimental::countr_zero_builtin(trail);
      node = (node >> up) ^ 1;
      trail = (trail >> up) ^ 1U;
    }
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION static double apart(double before, double after) {
    return Kokkos::max(Kokkos::max(before, after), 0.0);
  }
};

template <class Exec>
class PointTree {
 public:
  using Indices = Vector<Exec, int>;

  /// `points` has a coordinate for each cap, point after point, for fewer than 2^31 points.
  PointTree(const Exec& exec, std::span<const double> points, std::span<const double> caps);

  [[nodiscard]] const Exec& exec() const { return exec_; }
  [[nodiscard]] const TreeArrays& arrays() const { return arrays_; }
  /// Which of the given points stands at each position.
  [[nodiscard]] const Indices& rows() const { return rows_; }

 private:
  void split(const Vector<Exec, const double>& given);

  Exec exec_;
  Vector<Exec> caps_;
  Vector<Exec> points_;
  Vector<Exec> boxes_;
  Indices axes_;
  Indices rows_;
  TreeArrays arrays_{};
};

}  // namespace sheaf::detail
