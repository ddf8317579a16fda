#pragma once

// The kernels behind summaries, trips, jumps and stops.

#include "sheaf/solvers/tracks/detail/follow.hpp"

namespace sheaf::detail {

struct MeasureStretches {
  PathColumns columns;
  const Stretch* stretches;
  double moving_speed;
  std::uint64_t max_gap;
  StretchSums* sums;

  KOKKOS_FUNCTION void operator()(std::int64_t k) const {
    const Stretch stretch = stretches[k];
    double distance = 0;
    std::uint64_t moving = 0;
    SpherePoint from = columns.direction(stretch.first);
    for (std::uint32_t i = stretch.first; i < stretch.first + stretch.arcs; ++i) {
      const SpherePoint to = columns.direction(i + 1);
      const double metres = metres_between(from, to);
      const std::uint64_t time = time_between(columns.time[i], columns.time[i + 1]);
      // Two ways of rounding one place must not add up to a distance.
      if (metres > distance_tie) distance += metres;
      if (time <= max_gap && metres + distance_tie >= moving_speed * 1e-9 * time) moving += time;
      from = to;
    }
    sums[k] = {distance, static_cast<double>(moving) / 1e9};
  }
};

struct FindTooFast {
  PathColumns columns;
  double speed;
  std::uint8_t* flags;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    const std::int64_t before = i > 0 ? i - 1 : 0;
    const double allowed = speed * 1e-9 * time_between(columns.time[before], columns.time[i]);
    flags[i] =
        metres_between(columns.direction(before), columns.direction(i)) > allowed + distance_tie;
  }
};

/// The points' directions, and boxes in space about each 8 of them, each 64, and so on.
struct BoxPyramid {
  static constexpr int bits = 3;
  static constexpr int most_levels = 11;

  struct Corner {
    double x[3];
  };

  Corner* points;
  Corner* corners;                      ///< Low and high.
  std::int64_t first[most_levels + 1];  ///< The first box of each level from 1.

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Corner& corner(int level, std::int64_t box,
                                                           int high) const {
    return level == 0 ? points[box] : corners[2 * (first[level] + box) + high];
  }
};

struct FillPyramid {
  PathColumns columns;
  BoxPyramid pyramid;
  int level;

  KOKKOS_FUNCTION void operator()(std::int64_t box) const {
    if (level == 0) {
      const SpherePoint p = columns.direction(box);
      pyramid.points[box] = {{p.x, p.y, p.z}};
      return;
    }
    const std::int64_t first = box << BoxPyramid::bits;
    BoxPyramid::Corner low = pyramid.corner(level - 1, first, 0);
    BoxPyramid::Corner high = pyramid.corner(level - 1, first, 1);
    for (int k = 1; k < 1 << BoxPyramid::bits; ++k) {
      for (int d = 0; d < 3; ++d) {
        low.x[d] = lesser(low.x[d], pyramid.corner(level - 1, first + k, 0).x[d]);
        high.x[d] = greater(high.x[d], pyramid.corner(level - 1, first + k, 1).x[d]);
      }
    }
    pyramid.corner(level, box, 0) = low;
    pyramid.corner(level, box, 1) = high;
  }
};

/// Walks back from a point, over whole boxes where all of one is near, so that a long stop does
/// not cost the square of its points.
struct FindNearSince {
  BoxPyramid pyramid;
  double reach2;
  std::uint32_t* since;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    constexpr int bits = BoxPyramid::bits;
    const BoxPyramid::Corner own = pyramid.points[i];
    std::int64_t end = i;
    for (int level = 0; end > 0;) {
      const std::int64_t box = (end >> (bits * level)) - 1;
      double farthest = 0;
      for (int d = 0; d < 3; ++d) {
        const double way = greater(own.x[d] - pyramid.corner(level, box, 0).x[d],
                                   pyramid.corner(level, box, 1).x[d] - own.x[d]);
        farthest += way * way;
      }
      if (farthest <= reach2) {
        end = box << (bits * level);
        if (box % (1 << bits) == 0) ++level;
      } else if (level-- == 0) {
        break;
      }
    }
    since[i] = static_cast<std::uint32_t>(end);
  }
};

}  // namespace sheaf::detail
