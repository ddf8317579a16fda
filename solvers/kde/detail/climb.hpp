#pragma once

// Climbing a density to its maxima.

#include "sheaf/solvers/kde/detail/engine.hpp"

namespace sheaf::detail {

using UnitVector = std::array<double, 3>;

inline double dot(const UnitVector& a, const UnitVector& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

inline double squared_distance(const UnitVector& a, const UnitVector& b) {
  const UnitVector d{a[0] - b[0], a[1] - b[1], a[2] - b[2]};
  return dot(d, d);
}

struct Summit {
  UnitVector place{};
  double value = 0;  ///< As a Slope has it; 0 if there was nothing to climb.
  double scale = 0;  ///< In radians, about the deviation of the kernels there.
  bool reached = false;
};

/// Where mean shift leads from each start.
std::vector<Summit> climb(const KdeEngine& engine, const KdeKernel& kernel,
                          std::span<const UnitVector> starts, const Monitor& monitor);

}  // namespace sheaf::detail
