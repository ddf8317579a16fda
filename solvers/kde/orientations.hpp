#pragma once

// The lines and planes of structural geology as directions. A line's plunge is its latitude, and
// its trend its longitude: x points north, y east and z down. A plane stands for its pole.

#include "sheaf/solvers/kde/kde.hpp"

namespace sheaf {

/// Pairs of an azimuth, clockwise from north, and an angle below the horizontal.
enum class KdeOrientation {
  trend_plunge,
  strike_dip,  ///< By the right-hand rule: the plane dips to the right of its strike.
  dip_direction_dip,
};

/// Columns of latitudes and of longitudes from 0. Throws KdeRowError for an azimuth beyond 360
/// degrees, a plunge beyond 90, or a dip that is not from 0 to 90.
[[nodiscard]] std::vector<std::vector<double>> to_directions(KdeOrientation kind,
                                                             std::span<const double> azimuths,
                                                             std::span<const double> angles);

/// The azimuth and the angle of a direction. For a plane, either pole gives the same.
[[nodiscard]] std::array<double, 2> to_orientation(KdeOrientation kind, double latitude,
                                                   double longitude);

}  // namespace sheaf
