#pragma once

#include <numbers>

#include "sheaf/kernels/detail/random.hpp"
#include "sheaf/kernels/detail/space.hpp"

namespace sheaf::detail {

/// A standard normal, by Box and Muller's method, that depends only on its keys.
KOKKOS_INLINE_FUNCTION double keyed_normal(std::uint64_t seed, std::int64_t point,
                                           std::int64_t draw) {
  return Kokkos::sqrt(-2 * Kokkos::log(keyed_uniform(seed, draw, 2 * point))) *
         Kokkos::cos(2 * std::numbers::pi * keyed_uniform(seed, draw, 2 * point + 1));
}

}  // namespace sheaf::detail
