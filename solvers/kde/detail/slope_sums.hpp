#pragma once

#include "sheaf/solvers/kde/detail/operands.hpp"

namespace sheaf::detail {

/// The sums of a Slope, for one place and one node of a level of the samples' tree. The places that
/// are still climbing lie far apart, so the host's lanes go over the samples.
///
/// With r the sample's rate as a share of the kernel's, von Mises-Fisher has c = r e and k = r c.
/// For Epanechnikov, c is r times the sample's height within its edge. At the angle a, d is then
/// stretched by a / sin a, and k is c (1 - a cot a) / sin^2 a.
template <class Exec, bool Fisher>
struct SlopeSums {
  static constexpr int lanes = PacketOn<Exec>::lanes;
  using Sums = double[Slope::sums][lanes];

  SquaredAngle squared_angle;
  Samples samples;
  Targets targets;
  bool axial;
  int level;
  double rate;
  double reach;
  double* slopes;  ///< In the given order.

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const std::int64_t place = item % targets.padded;
    const int root = SphereSets::first_node(level) + static_cast<int>(item / targets.padded);
    Packet<1> at(targets.points + place, place < targets.size ? reach : -1e3);
    Sums sums = {};
    for (int side = 0; side < (axial ? 2 : 1); ++side) {
      samples.tree.search(at, root, [&](std::int64_t first) {
        for (int j = 0; j < SphereSets::leaf; j += lanes)
          add(at[0], side == 0 ? 1.0 : -1.0, first + j, sums);
      });
      at.go_to_antipodes();
    }
    if (place >= targets.size || sum_lanes(sums[0]) == 0) return;
    double* out = slopes + targets.origin(place) * Slope::sums;
    SHEAF_UNROLL_ON_DEVICE
    for (int s = 0; s < Slope::sums; ++s) Kokkos::atomic_add(out + s, sum_lanes(sums[s]));
  }

  KOKKOS_FORCEINLINE_FUNCTION void add(const SpherePoint& at, double sign, std::int64_t first,
                                       Sums& sums) const {
    double rates[lanes];
    double heights[lanes];
    double shares[lanes];
    if (samples.widths == nullptr) {
      for_lanes<lanes>([&](int l) { rates[l] = rate, heights[l] = shares[l] = 1; });
    } else {
      const Width* widths = samples.widths + first;
      for_lanes<lanes>([&](int l) {
        rates[l] = widths[l].rate, heights[l] = widths[l].height, shares[l] = rates[l] / rate;
      });
    }
    const SpherePoint* points = samples.tree.points + first;
    SHEAF_LANES
    for (int l = 0; l < lanes; ++l) {
      const double x = points[l].x - at.x;
      const double y = points[l].y - at.y;
      const double z = points[l].z - at.z;
      const double q = squared_length(x, y, z);
      const double height = points[l].w * heights[l];
      double e = 0;
      double c = 0;
      double along = 0;
      double k = 0;
      if constexpr (Fisher) {
        e = height * exp_minus(rates[l] * q, VonMisesFisher::cutoff);
        along = c = e * shares[l];
        k = c * shares[l];
      } else {
        const double square =
            squared_angle.of_chords(q, squared_length(x + 2 * at.x, y + 2 * at.y, z + 2 * at.z));
        const double inside = 1 - rates[l] * square;
        // The sine is kept from 0, at the place and at its antipode.
        const double per_sine = 1 / (positive_part(q * (1 - q / 4)) + 1e-13 * q * q + 1e-200);
        const double stretch = Kokkos::sqrt(square * per_sine);
        e = height * positive_part(inside);
        c = height * shares[l] * (0.5 + Kokkos::copysign(0.5, inside - 1e-200));
        along = c * stretch;
        k = c * (1 - stretch * (1 - q / 2)) * per_sine;
      }
      sums[0][l] += e;
      sums[1][l] += c;
      sums[2][l] += sign * along * x;
      sums[3][l] += sign * along * y;
      sums[4][l] += sign * along * z;
      sums[5][l] += k * x * x;
      sums[6][l] += k * x * y;
      sums[7][l] += k * x * z;
      sums[8][l] += k * y * y;
      sums[9][l] += k * y * z;
      sums[10][l] += k * z * z;
    }
  }
};

}  // namespace sheaf::detail
