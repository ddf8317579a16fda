#pragma once

// Vectors of three coordinates, on the host.

#include <array>
#include <cmath>

namespace sheaf::detail {

using Triple = std::array<double, 3>;

inline double dot(const Triple& a, const Triple& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

inline Triple cross(const Triple& a, const Triple& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

inline Triple minus(const Triple& a, const Triple& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

/// a + times * b
inline Triple plus(const Triple& a, const Triple& b, double times = 1) {
  return {a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]};
}

inline double length(const Triple& a) { return std::sqrt(dot(a, a)); }
inline Triple unit(const Triple& a) { return plus({}, a, 1 / length(a)); }

inline double squared_distance(const Triple& a, const Triple& b) {
  const Triple gap = minus(a, b);
  return dot(gap, gap);
}

}  // namespace sheaf::detail
