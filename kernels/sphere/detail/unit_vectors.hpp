#pragma once

// Between degrees and vectors, on the host. sphere.hpp has what kernels use.

#include <cmath>

#include "sheaf/kernels/host/detail/triples.hpp"
#include "sheaf/kernels/sphere/detail/angles.hpp"

namespace sheaf::detail {

inline Triple unit_vector(double latitude, double longitude) {
  const double north = latitude * radians_per_degree;
  const double east = longitude * radians_per_degree;
  return {std::cos(north) * std::cos(east), std::cos(north) * std::sin(east), std::sin(north)};
}

/// The latitude of a vector of any length, and its longitude from -180 to 180.
inline std::array<double, 2> degrees_of_vector(const Triple& v) {
  return {degrees_per_radian * std::atan2(v[2], std::hypot(v[0], v[1])),
          degrees_per_radian * std::atan2(v[1], v[0])};
}

}  // namespace sheaf::detail
