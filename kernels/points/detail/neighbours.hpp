#pragma once

// Orders of a tree's points, and the search for neighbours. Ties are broken by rule and distances
// are rounded alike everywhere, so no result depends on the tree's shape, the space or the threads.

#include "sheaf/kernels/points/detail/point_tree.hpp"

namespace sheaf::detail {

/// An order of a tree's points: the greater key is the earlier. No key is 0.
template <class Exec>
struct Ranking {
  Vector<Exec, std::uint64_t> keys;  ///< By position.
  Vector<Exec, std::uint64_t> tops;  ///< The greatest in each node.
};

/// A max-min key starts with the leading bits of the squared distance from earlier points, which
/// rounds that distance down by at most 6%.
struct MaxMinKey {
  static constexpr std::uint64_t unlimited = 0x3FF8;  ///< Those of infinity.

  KOKKOS_FORCEINLINE_FUNCTION static std::uint64_t step_of(double square) {
    return Kokkos::bit_cast<std::uint64_t>(square) >> 49U;
  }
  KOKKOS_FORCEINLINE_FUNCTION static double square_at(std::uint64_t step) {
    return Kokkos::bit_cast<double>(step << 49U);
  }
  KOKKOS_FORCEINLINE_FUNCTION static std::uint64_t step_in(std::uint64_t key) { return key >> 33U; }
  KOKKOS_FORCEINLINE_FUNCTION static std::uint64_t with_step(std::uint64_t key,
                                                             std::uint64_t step) {
    return step << 33U | (key & ((std::uint64_t{1} << 33U) - 1));
  }
  /// Ties are broken by a hash that no two rows share.
  KOKKOS_FORCEINLINE_FUNCTION static std::uint64_t first(std::uint32_t row) {
    for (const std::uint32_t odd : {0x9e3779b1U, 0x85ebca6bU, 0xc2b2ae35U})
      row = (row ^ (row >> 15U)) * odd + 1;
    return unlimited << 33U | std::uint64_t{row} << 1U | 1U;
  }
};

template <class Exec>
[[nodiscard]] Ranking<Exec> given_order(const PointTree<Exec>& tree);

/// Each point is the farthest from all earlier ones, to the rounding of a MaxMinKey.
template <class Exec>
[[nodiscard]] Ranking<Exec> max_min_order(const PointTree<Exec>& tree);

/// Lists of positions in a space's memory, with -1 where there are too few. Of points that are
/// equally far, the earlier is taken.
struct PointLists {
  int* entries;
  std::int64_t count;
  int length;
  int stride;
};

/// The nearest earlier points of each position from `first`.
template <class Exec>
void find_earlier(const PointTree<Exec>& tree, const Ranking<Exec>& order, std::int64_t first,
                  const PointLists& lists);

/// For other points: the `nearest`, and then those with the least squared distance over their
/// spacing in the max-min order. So they thin out with distance, and lie all around a gap.
template <class Exec>
void find_around(const PointTree<Exec>& tree, const Ranking<Exec>& max_min, const double* points,
                 int nearest, const PointLists& lists);

}  // namespace sheaf::detail
