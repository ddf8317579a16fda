#pragma once

#include <cstdint>
#include <numbers>

#include <Kokkos_Core.hpp>

namespace sheaf::detail {

/// The SplitMix64 output function (Steele, Lea and Flood, 2014).
KOKKOS_INLINE_FUNCTION constexpr std::uint64_t mix(std::uint64_t x) {
  x += 0x9e3779b97f4a7c15ULL;
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31U);
}

/// A number in (0, 1] that depends only on its keys, so not on the space or the thread count.
KOKKOS_INLINE_FUNCTION double keyed_uniform(std::uint64_t seed, std::uint64_t first,
                                            std::uint64_t second) {
  const std::uint64_t bits = mix(mix(mix(seed) + first) + second);
  return static_cast<double>(static_cast<std::int64_t>(bits >> 11U) + 1) * 0x1p-53;
}

/// A standard normal, by Box and Muller's method, that depends only on its keys.
KOKKOS_INLINE_FUNCTION double keyed_normal(std::uint64_t seed, std::int64_t point,
                                           std::int64_t draw) {
  return Kokkos::sqrt(-2 * Kokkos::log(keyed_uniform(seed, draw, 2 * point))) *
         Kokkos::cos(2 * std::numbers::pi * keyed_uniform(seed, draw, 2 * point + 1));
}

}  // namespace sheaf::detail
