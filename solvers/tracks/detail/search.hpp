#pragma once

#include "sheaf/kernels/sphere/detail/sphere_tree.hpp"
#include "sheaf/solvers/tracks/detail/arc.hpp"
#include "sheaf/solvers/tracks/detail/cell_filter.hpp"
#include "sheaf/solvers/tracks/detail/engine.hpp"

namespace sheaf::detail {

struct PrepareTargets {
  const TrackTarget* targets;
  SpherePoint* points;  ///< w is the radius.
  CellFilter filter;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    points[i] = from_degrees(targets[i].latitude, targets[i].longitude, targets[i].radius);
    filter.mark(targets[i]);
  }
};

/// The nearest target whose radius holds a place. Chords choose the few whose distance is computed.
struct NearestTarget {
  SphereSets tree;
  const SpherePoint* unsorted;  ///< If not null, there is no tree, and all of these are tried.
  double greatest_radius;

  struct Probe {
    SpherePoint place;
    double reach;

    [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool reaches(const SpherePoint& ball) const {
      return reaches(ball, ball.w);
    }
    [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool reaches(const SpherePoint& centre,
                                                           double radius) const {
      return squared_chord(place, centre) <= (reach + radius) * (reach + radius);
    }
  };

  /// A chord is no longer than its arc.
  KOKKOS_FORCEINLINE_FUNCTION static double reach_of(double metres) {
    return (metres + 4 * distance_tie) * (1 / earth_radius);
  }

  /// The target is -1 if there is none.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION TrackHit find(double latitude, double longitude) const {
    Probe probe{from_degrees(latitude, longitude, 0), reach_of(greatest_radius)};
    TrackHit best{0, -1, 2 * greatest_radius + 1};
    const SpherePoint* points = unsorted == nullptr ? tree.points : unsorted;
    const auto settle = [&](int i) {
      const SpherePoint target = points[i];
      const double chord2 = squared_chord(probe.place, target);
      const double distance = metres_between(probe.place, target);
      const auto index = static_cast<std::int32_t>(unsorted == nullptr ? tree.origin(i) : i);
      const double threshold = best.distance + (index < best.target ? distance_tie : -distance_tie);
      if (distance > target.w + distance_tie || distance > threshold) return;
      best = {0, index, distance};
      probe.reach = Kokkos::sqrt(chord2) + reach_of(0);
    };
    // A candidate waits for the next. Most places have one, so a warp settles them all together.
    int waiting = -1;
    const auto consider = [&](std::int64_t first) {
      const int last =
          static_cast<int>(Kokkos::min<std::int64_t>(SphereSets::leaf, tree.size - first)) - 1;
      unsigned near = 0;
      SHEAF_UNROLL_ON_DEVICE
      for (int k = 0; k < SphereSets::leaf; ++k) {
        near |= unsigned{probe.reaches(points[first + Kokkos::min(k, last)], 0)} << k;
      }
      for (near &= (2U << last) - 1; near != 0; near &= near - 1) {
        const int i = static_cast<int>(first) + Kokkos::Experimental::countr_zero_builtin(near);
        if (waiting >= 0 && !probe.reaches(points[i], 0)) continue;
        if (waiting >= 0) settle(waiting);
        waiting = i;
      }
    };
    if (unsorted == nullptr) {
      tree.search(probe, 0, consider);
    } else {
      for (std::int64_t first = 0; first < tree.size; first += SphereSets::leaf) consider(first);
    }
    if (waiting >= 0) settle(waiting);
    return best;
  }
};

/// A team takes a chunk of points. It lists those that pass the filter, so that all its threads
/// are busy in the exact search, and then adds its hits to the rest at once.
template <class Exec>
struct SearchPoints {
  static constexpr int chunk = 4096;
  static constexpr int at_once = 256;  ///< Places searched between two additions to the hits.
  static constexpr int threads = is_host<Exec> ? 1 : 128;

  struct Scratch {
    TrackHit found[at_once];
    std::uint16_t listed[chunk];
    int list_size;
    int found_size;
    std::uint64_t start;
  };

  const double* latitude;
  const double* longitude;
  std::int64_t first;
  std::int64_t end;
  CellFilter filter;
  NearestTarget nearest;
  TrackHit* hits;
  std::int64_t capacity;
  /// Of each target, and then of all. Kokkos has a native atomic for this type, and not for long
  /// long.
  std::uint64_t* counts;
  double* distance_sum;

  KOKKOS_FUNCTION void operator()(const Team<Exec>& team) const {
    Scratch& own = *static_cast<Scratch*>(team.team_shmem().get_shmem_aligned(sizeof(Scratch), 8));
    const std::int64_t base = first + std::int64_t{team.league_rank()} * chunk;
    const int rank = team.team_rank();
    if (rank == 0) own.list_size = 0;
    team.team_barrier();
    list(own, base, static_cast<int>(Kokkos::min<std::int64_t>(chunk, end - base)), rank);
    team.team_barrier();
    for (int from = 0; from < own.list_size; from += at_once) {
      if (rank == 0) own.found_size = 0;
      team.team_barrier();
      double sum = 0;
      for (int i = from + rank; i < Kokkos::min(from + at_once, own.list_size); i += threads) {
        const std::int64_t position = base + own.listed[i];
        TrackHit hit = nearest.find(latitude[position], longitude[position]);
        if (hit.target < 0) continue;
        hit.position = static_cast<std::uint32_t>(position);
        own.found[next(own.found_size)] = hit;
        sum += hit.distance;
      }
      team.team_reduce(Kokkos::Sum<double>(sum));
      team.team_barrier();
      if (rank == 0 && own.found_size > 0) {
        own.start = Kokkos::atomic_fetch_add(counts + nearest.tree.size,
                                             static_cast<std::uint64_t>(own.found_size));
        Kokkos::atomic_add(distance_sum, sum);
      }
      team.team_barrier();
      for (int i = rank; i < own.found_size; i += threads) {
        Kokkos::atomic_add(counts + own.found[i].target, std::uint64_t{1});
        if (static_cast<std::int64_t>(own.start) + i < capacity) hits[own.start + i] = own.found[i];
      }
      team.team_barrier();
    }
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION static int next(int& counter) {
    if constexpr (threads == 1) {
      return counter++;
    } else {
      return Kokkos::atomic_fetch_add(&counter, 1);
    }
  }

  /// The hashes come first, in SIMD lanes or with all their loads in flight.
  KOKKOS_FORCEINLINE_FUNCTION void list(Scratch& own, std::int64_t base, int size, int rank) const {
    constexpr int lanes = is_host<Exec> ? 32 : 8;
    const CellFilter cells = filter;
    int at = rank;
    for (; at + (lanes - 1) * threads < size; at += lanes * threads) {
      const double* north = latitude + base + at;
      const double* east = longitude + base + at;
      // The bit tests and the exact searches would otherwise leave the memory idle.
      if constexpr (is_host<Exec>) {
        for (int l = 0; l < lanes && base + at + l + 256 < end; l += 8) {
          __builtin_prefetch(north + l + 256);
          __builtin_prefetch(east + l + 256);
        }
      }
      std::uint32_t bits[lanes];
      for_lanes<lanes>(
          [&](int l) { bits[l] = cells.bit_of(north[l * threads], east[l * threads]); });
      std::uint64_t passed = 0;
      SHEAF_UNROLL_ON_DEVICE
      for (int l = lanes - 1; l >= 0; --l)
        passed = passed << 1U | std::uint64_t{cells.is_set(bits[l])};
      for (; passed != 0; passed &= passed - 1) {
        const int l = Kokkos::Experimental::countr_zero_builtin(passed);
        own.listed[next(own.list_size)] = static_cast<std::uint16_t>(at + l * threads);
      }
    }
    for (; at < size; at += threads) {
      if (cells.is_set(cells.bit_of(latitude[base + at], longitude[base + at]))) {
        own.listed[next(own.list_size)] = static_cast<std::uint16_t>(at);
      }
    }
  }
};

}  // namespace sheaf::detail
