#pragma once

// Bounds in longitude and latitude, for the host's sources and for kernels alike.

#include <cmath>
#include <cstdint>

#include "sheaf/kernels/detail/unfused.hpp"
#include "sheaf/kernels/sphere/detail/angles.hpp"
#include "sheaf/solvers/tracks/targets.hpp"

namespace sheaf::detail {

/// Distances that differ by less than this many metres are equal; rounding is about a tenth of it.
inline constexpr double distance_tie = 1e-8;

template <class T>
SHEAF_PORTABLE_FUNCTION T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
SHEAF_PORTABLE_FUNCTION T greater(T a, T b) {
  return a < b ? b : a;
}

/// From one time to a later one. Unsigned, since they may be more than 2^63 apart.
SHEAF_PORTABLE_FUNCTION std::uint64_t time_between(std::int64_t start, std::int64_t end) {
  return static_cast<std::uint64_t>(end) - static_cast<std::uint64_t>(start);
}

/// The same meridian, from -180 to 180.
SHEAF_PORTABLE_FUNCTION double wrapped(double longitude) {
  return longitude - 360 * std::rint(longitude * (1 / 360.0));
}

/// The metres for which a great circle from this latitude stays within a millimetre of a line that
/// is straight in longitude and latitude. Such a line curves by up to 1.09 tan(latitude) / R.
SHEAF_PORTABLE_FUNCTION double straight_length(double latitude) {
  constexpr double tolerance = 1e-3;
  const double from_axis = earth_radius * std::cos(latitude * radians_per_degree);
  return greater(lesser(std::sqrt(5 * tolerance * std::fabs(from_axis)), from_axis / 4), tolerance);
}

/// Within -180 to 180. One that would reach longitude 180 or a pole goes all the way round.
struct alignas(16) GeoBox {
  float west;
  float east;
  float south;
  float north;

  [[nodiscard]] SHEAF_PORTABLE_FUNCTION bool meets(const GeoBox& other) const {
    return west <= other.east && other.west <= east && south <= other.north && other.south <= north;
  }

  SHEAF_PORTABLE_FUNCTION void include(const GeoBox& other) {
    west = lesser(west, other.west);
    east = greater(east, other.east);
    south = lesser(south, other.south);
    north = greater(north, other.north);
  }
};

/// `west` may be of any turn, and `east` is no less.
SHEAF_PORTABLE_FUNCTION GeoBox make_box(double west, double east, double south, double north) {
  constexpr double margin = 1e-5;  // more than a float's rounding
  const double low = wrapped(west) - margin;
  const double high = low + (east - west) + 2 * margin;
  const bool round = low <= -180 || high >= 180 || south - margin <= -90 || north + margin >= 90;
  return {static_cast<float>(round ? -180 : low), static_cast<float>(round ? 180 : high),
          static_cast<float>(south - margin), static_cast<float>(north + margin)};
}

SHEAF_PORTABLE_FUNCTION GeoBox box_of(const TrackPlace& place) {
  return make_box(place.longitude, place.longitude, place.latitude, place.latitude);
}

/// Of the shorter great-circle arc. Its longitude never turns back, but it bulges towards a pole.
SHEAF_PORTABLE_FUNCTION GeoBox box_of(const TrackPlace& from, const TrackPlace& to) {
  const double turn = wrapped(to.longitude - from.longitude);
  double south = lesser(from.latitude, to.latitude);
  double north = greater(from.latitude, to.latitude);
  if (std::fabs(turn) > 90) {
    const double side = south + north;
    return make_box(-180, 180, side <= 0 ? -90 : south, side >= 0 ? 90 : north);
  }
  const double to_pole = 90 - greater(north, -south);
  const double bulge =
      turn * turn * (radians_per_degree * radians_per_degree / 4) * lesser(to_pole, 30.0);
  south -= bulge;
  north += bulge;
  return make_box(from.longitude + lesser(turn, 0.0), from.longitude + greater(turn, 0.0), south,
                  north);
}

}  // namespace sheaf::detail
