#pragma once

// Files that include this are compiled without fused multiply-adds, which would break ties in
// distance differently on each machine.

#include <cmath>

#include "sheaf/solvers/scan/scan.hpp"

#ifndef KOKKOS_FORCEINLINE_FUNCTION
#define SHEAF_SCAN_FUNCTION inline
#else
#define SHEAF_SCAN_FUNCTION KOKKOS_FORCEINLINE_FUNCTION
#endif

namespace sheaf::detail {

inline constexpr double scan_earth_kilometres = scan_earth_radius / 1000;

/// The length of a difference of two points.
SHEAF_SCAN_FUNCTION double scan_distance(double x, double y, double z) {
#ifdef __CUDA_ARCH__
  return sqrt(__dmul_rn(x, x) + __dmul_rn(y, y) + __dmul_rn(z, z));
#else
  return std::sqrt(x * x + y * y + z * z);
#endif
}

}  // namespace sheaf::detail
