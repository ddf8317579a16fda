#pragma once

// Files that include this are compiled without fused multiply-adds, which would break ties in
// distance differently on each machine.

#include <cmath>

#include "sheaf/kernels/detail/unfused.hpp"
#include "sheaf/solvers/scan/scan.hpp"

namespace sheaf::detail {

inline constexpr double scan_earth_kilometres = scan_earth_radius / 1000;

/// The length of a difference of two points.
SHEAF_PORTABLE_FUNCTION double scan_distance(double x, double y, double z) {
  return std::sqrt(unfused_product(x, x) + unfused_product(y, y) + unfused_product(z, z));
}

inline double scan_distance(const ScanPoint& a, const ScanPoint& b) {
  return scan_distance(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

}  // namespace sheaf::detail
