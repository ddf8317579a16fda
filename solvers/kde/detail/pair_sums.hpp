#pragma once

// The kernels that run over pairs of points. A work item is a packet of neighbouring targets.

#include "sheaf/solvers/kde/detail/operands.hpp"

namespace sheaf::detail {

/// Calls visit(index, point) for the samples under `root` that a packet may reach; for axes, again
/// from the packet's antipodes.
template <int Unroll, int Lanes, class Visit>
KOKKOS_FORCEINLINE_FUNCTION void for_samples(const SphereSets& samples, bool axial, int root,
                                             Packet<Lanes>& packet, const Visit& visit) {
  for (int side = 0; side < (axial ? 2 : 1); ++side) {
    samples.search(packet, root, [&](std::int64_t first) {
#pragma unroll Unroll
      for (int j = 0; j < SphereSets::leaf; ++j)
        visit(first + j, SpherePoint(samples.points[first + j]));
    });
    packet.go_to_antipodes();
  }
}

/// The weighted sum of the kernel at each target, for each set of samples. Where that is too few
/// items to fill the space, each searches only under one node of a lower level, and they add up.
template <class Exec, class Profile>
struct SumKernel {
  using Places = PacketOn<Exec>;

  Profile profile;
  Samples samples;
  Targets targets;  ///< Sorted.
  bool axial;
  int level;
  double scale;
  double* sums;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const std::int64_t first = item * Places::lanes % targets.padded;
    const std::int64_t tree = item * Places::lanes / targets.padded;
    const std::int64_t set = tree >> (2 * level);
    const int root = SphereSets::first_node(level) + static_cast<int>(tree - (set << (2 * level)));
    Places places(targets.points + set * targets.stride + first, profile.reach);
    const Samples own = samples.set(set);
    double sum[Places::lanes] = {};
    for_samples<8>(own.tree, axial, root, places, [&](std::int64_t index, const SpherePoint& p) {
      add(places, p, own.widths, index, sum);
    });
    double* out = sums + set * targets.padded + first;
    for (int l = 0; l < Places::lanes; ++l) {
      if (level == 0) {
        out[l] = scale * sum[l];
      } else if (sum[l] != 0) {
        Kokkos::atomic_add(out + l, scale * sum[l]);
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void add(const Places& places, const SpherePoint& p,
                                       [[maybe_unused]] const Width* widths,
                                       [[maybe_unused]] std::int64_t index,
                                       double (&sum)[Places::lanes]) const {
    if constexpr (has_widths<Profile>) {
      const Width width = widths[index];
      for_lanes<Places::lanes>([&](int l) { sum[l] += profile(places[l], p, width); });
    } else {
      for_lanes<Places::lanes>([&](int l) { sum[l] += profile(places[l], p); });
    }
  }
};

/// The same for one set, without an index. An item takes a run of samples to a few targets, so that
/// a sample is loaded once for all of them. Those of neighbouring items are neighbours, and so tend
/// to skip the same samples.
template <class Profile>
struct AllPairsKernel {
  static constexpr int each = 4;
  static constexpr int run = 128;

  Profile profile;
  const SpherePoint* samples;
  int size;
  Targets targets;
  bool axial;
  double scale;
  double* sums;

  [[nodiscard]] std::int64_t items() const { return targets.padded / each * ceil_div(size, run); }

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const auto across = static_cast<int>(targets.padded / each);
    const int place = static_cast<int>(item) % across;
    const int first = static_cast<int>(item) / across * run;
    const int end = first + run < size ? first + run : size;
    const double least_dot = 1 - profile.reach * profile.reach / 2 - 1e-14;
    SpherePoint at[each];
    double sum[each] = {};
    SHEAF_UNROLL_ON_DEVICE
    for (int k = 0; k < each; ++k) at[k] = targets.at(0, place + k * across);
    for (int side = 0; side < (axial ? 2 : 1); ++side) {
      for (int j = first; j < end; ++j) {
        const SpherePoint p = samples[j];
        SHEAF_UNROLL_ON_DEVICE
        for (int k = 0; k < each; ++k) {
          if (at[k].x * p.x + at[k].y * p.y + at[k].z * p.z > least_dot)
            sum[k] += profile(at[k], p);
        }
      }
      SHEAF_UNROLL_ON_DEVICE
      for (int k = 0; k < each; ++k) at[k] = {-at[k].x, -at[k].y, -at[k].z, 0};
    }
    SHEAF_UNROLL_ON_DEVICE
    for (int k = 0; k < each; ++k) {
      if (sum[k] != 0) Kokkos::atomic_add(sums + place + k * across, scale * sum[k]);
    }
  }
};

template <class Exec>
struct FindNearest {
  using Places = PacketOn<Exec>;

  SphereSets samples;
  bool axial;
  double* nearest;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const std::int64_t first = item * Places::lanes;
    Places places(samples.points + first, 3);
    double least[Places::lanes];
    for (int l = 0; l < Places::lanes; ++l) least[l] = samples.points[first + l].w > 0 ? 9 : 0;
    const auto consider = [&](std::int64_t index, const SpherePoint& p) {
      for (int l = 0; l < Places::lanes; ++l) {
        const double q = squared_chord(places[l], p);
        if (q < least[l] && p.w > 0 && index != first + l) least[l] = q;
        // Nothing beats a copy, so a place that has one searches no further.
        places.reach[l] = least[l] > 0 ? Kokkos::sqrt(least[l]) : -1e3;
      }
    };
    // Neighbours on the curve give a bound to start from.
    const std::int64_t end = Kokkos::min(first + Places::lanes + 8, samples.size);
    for (std::int64_t i = Kokkos::max<std::int64_t>(first - 8, 0); i < end; ++i) {
      consider(i, samples.points[i]);
    }
    for_samples<1>(samples, axial, 0, places, consider);
    for (int l = 0; l < Places::lanes; ++l) nearest[first + l] = least[l];
  }
};

template <class Exec>
struct FisherSums {
  using Places = PacketOn<Exec>;
  static constexpr double cutoff = 40;  ///< Relative to the nearest neighbour's term.

  SphereSets samples;
  bool axial;
  double rate;
  const double* nearest;
  double* sums;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const std::int64_t first = item * Places::lanes;
    Places places(samples.points + first, 3);
    double least[Places::lanes];
    double plain[Places::lanes] = {};
    double moment[Places::lanes] = {};
    for (int l = 0; l < Places::lanes; ++l) {
      least[l] = nearest[Kokkos::min(first + l, samples.size - 1)];
      if (rate * 4 > cutoff) places.reach[l] = Kokkos::sqrt(least[l] + cutoff / rate);
    }
    for_samples<4>(samples, axial, 0, places, [&](std::int64_t index, const SpherePoint& p) {
      const auto own = static_cast<int>(index - first);
      for_lanes<Places::lanes>([&](int l) {
        const double q = squared_chord(places[l], p);
        const double term =
            p.w * exp_minus(rate * positive_part(q - least[l]), l == own ? 0.0 : cutoff);
        plain[l] += term;
        moment[l] += term * q;
      });
    });
    for (int l = 0; l < Places::lanes; ++l) {
      sums[2 * (first + l)] = plain[l];
      sums[2 * (first + l) + 1] = moment[l];
    }
  }
};

/// One pass scores every bandwidth: the sum at h is W - A / h^2, where W and A are the weight and
/// the weighted squared angles in the rings within h.
template <class Exec>
struct EpanechnikovScores {
  using Places = PacketOn<Exec>;

  SquaredAngle squared_angle;
  SphereSets samples;
  bool axial;
  double step;
  int steps;
  double* scores;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const std::int64_t first = item * Places::lanes;
    Places places(samples.points + first, 2 * Kokkos::sin(step * steps / 2));
    double rings[KdeEngine::most_steps + 1][Places::lanes][2];
    for (int k = 0; k <= steps; ++k) {
      for (int l = 0; l < Places::lanes; ++l) rings[k][l][0] = rings[k][l][1] = 0;
    }
    const double per_step = 1 / step;
    for_samples<1>(samples, axial, 0, places, [&](std::int64_t index, const SpherePoint& p) {
      double square[Places::lanes];
      double ring[Places::lanes];
      for_lanes<Places::lanes>([&](int l) {
        square[l] = squared_angle(places[l], p);
        ring[l] = Kokkos::sqrt(square[l]) * per_step;
      });
      for (int l = 0; l < Places::lanes; ++l) {
        // A neighbour that only rounding puts inside an edge is on it.
        const int k = index != first + l && ring[l] < steps
                          ? static_cast<int>(ring[l] * (1 + density_tie))
                          : steps;
        rings[k][l][0] += p.w;
        rings[k][l][1] += p.w * square[l];
      }
    });
    double weight[Places::lanes] = {};
    double moment[Places::lanes] = {};
    for (int k = 0; k < steps; ++k) {
      const double h = step * (k + 1);
      double score = 0;
      for (int l = 0; l < Places::lanes; ++l) {
        weight[l] += rings[k][l][0];
        moment[l] += rings[k][l][1];
        const double own = samples.points[first + l].w;
        if (own > 0) score += own * Kokkos::log(positive_part(weight[l] - moment[l] / (h * h)));
      }
      Kokkos::atomic_add(scores + k, score);
    }
  }
};

}  // namespace sheaf::detail
