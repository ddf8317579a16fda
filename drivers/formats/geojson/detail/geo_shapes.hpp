#pragma once

// Shapes in longitude and latitude, for files and for maps.

#include <array>
#include <optional>
#include <span>
#include <vector>

namespace sheaf::formats::detail {

using GeoPosition = std::array<double, 2>;  ///< Longitude and latitude in degrees, or x and y.
using GeoRing = std::vector<GeoPosition>;   ///< Its first position is not repeated.
using GeoPolygon = std::vector<GeoRing>;    ///< An anticlockwise outline, then clockwise holes.

/// A circle in the plane, or on a sphere whose radius is in the same unit as the circle's. There
/// it is cut at longitude 180, and may hold either pole or both.
std::vector<GeoPolygon> circle_polygons(GeoPosition center, double radius,
                                        std::optional<double> sphere_radius);

/// In the plane. Its major axis is `shape` times the minor, and `angle` degrees from the x axis.
GeoRing ellipse_ring(GeoPosition center, double semi_minor, double shape, double angle);

}  // namespace sheaf::formats::detail
