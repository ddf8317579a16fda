#pragma once

// Arithmetic on a few places, on the host.

#include <array>

#include "sheaf/solvers/tracks/detail/geo_box.hpp"

namespace sheaf::detail {

inline std::array<double, 3> direction_of(const TrackPlace& place) {
  const double north = place.latitude * radians_per_degree;
  const double east = wrapped(place.longitude) * radians_per_degree;
  return {std::cos(north) * std::cos(east), std::cos(north) * std::sin(east), std::sin(north)};
}

inline double metres_between(const TrackPlace& from, const TrackPlace& to) {
  const auto [x, y, z] = direction_of(from);
  const auto [u, v, w] = direction_of(to);
  return 2 * earth_radius *
         std::atan2(std::hypot(x - u, y - v, z - w), std::hypot(x + u, y + v, z + w));
}

/// The direction of a sum of unit vectors. Its longitude is from 0 to 360 if one of theirs is.
class MeanPlace {
 public:
  void add(const TrackPlace& place) {
    const std::array<double, 3> direction = direction_of(place);
    for (int d = 0; d < 3; ++d) sum_[d] += direction[d];
    past_180_ = past_180_ || place.longitude > 180;
    all_same_ = count_++ == 0 || (all_same_ && place == last_);
    last_ = place;
  }

  [[nodiscard]] TrackPlace place() const {
    if (all_same_) return last_;
    const double east = std::atan2(sum_[1], sum_[0]) * degrees_per_radian;
    return {std::atan2(sum_[2], std::hypot(sum_[0], sum_[1])) * degrees_per_radian,
            past_180_ && east < 0 ? east + 360 : east};
  }

 private:
  std::array<double, 3> sum_{};
  std::int64_t count_ = 0;
  TrackPlace last_;
  bool all_same_ = true;
  bool past_180_ = false;
};

}  // namespace sheaf::detail
