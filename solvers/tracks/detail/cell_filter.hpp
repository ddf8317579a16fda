#pragma once

#include "sheaf/kernels/sphere/detail/sphere.hpp"
#include "sheaf/solvers/tracks/targets.hpp"

namespace sheaf::detail {

/// Rules out most points without trigonometry. The Earth is cut into bands of latitude, and those
/// into fewer cells towards the poles. Each cell that a target touches sets a hashed bit.
struct CellFilter {
  std::uint32_t* words;
  int bands;
  int shift;  ///< 32 less the bits of a hash.

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION int band(double latitude) const {
    return Kokkos::min(static_cast<int>((latitude + 90) * (bands / 180.0)), bands - 1);
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION int columns(int in_band) const {
    return 4 * Kokkos::min(in_band + 1, bands - in_band);
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION std::uint32_t hash(int in_band, int column) const {
    return (static_cast<std::uint32_t>(in_band) * 0x9e3779b1U +
            static_cast<std::uint32_t>(column)) *
               0x85ebca6bU >>
           shift;
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION std::uint32_t bit_of(double latitude,
                                                                 double longitude) const {
    const int in_band = band(latitude);
    const int count = columns(in_band);
    int column = static_cast<int>((longitude * (1 / 360.0) + 1) * count);  // up to two turns
    column -= column >= count ? count : 0;
    column -= column >= count ? count : 0;
    return hash(in_band, column);
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool is_set(std::uint32_t bit) const {
    return (words[bit / 32] >> (bit % 32) & 1U) != 0;
  }

  KOKKOS_FUNCTION void mark(const TrackTarget& target) const {
    const double angle = (target.radius * (1 + 1e-9) + 1e-6) / earth_radius;
    const double south = target.latitude - angle / radians_per_degree;
    const double north = target.latitude + angle / radians_per_degree;
    // Half the width of the circle in turns, or all round if it holds a pole.
    const double sine = Kokkos::sin(angle) / Kokkos::cos(target.latitude * radians_per_degree);
    const double half = south <= -90 || north >= 90 || sine > 0.999
                            ? 1
                            : Kokkos::asin(sine) * (1 + 1e-6) / (2 * std::numbers::pi);
    const double middle = target.longitude / 360 + 2;
    for (int b = band(Kokkos::max(south, -90.0)); b <= band(Kokkos::min(north, 90.0)); ++b) {
      const int count = columns(b);
      const auto west = static_cast<int>((middle - half) * count);
      const int east = Kokkos::min(static_cast<int>((middle + half) * count), west + count - 1);
      for (int column = west; column <= east; ++column) {
        const std::uint32_t bit = hash(b, column % count);
        Kokkos::atomic_or(words + bit / 32, 1U << (bit % 32));
      }
    }
  }
};

}  // namespace sheaf::detail
