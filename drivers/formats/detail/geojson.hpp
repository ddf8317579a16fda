#pragma once

// Points and circles as GeoJSON (RFC 7946).

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace sheaf::formats::detail {

using GeoPosition = std::array<double, 2>;  ///< Longitude and latitude in degrees, or x and y.
using GeoRing = std::vector<GeoPosition>;   ///< Its first position is not repeated.
using GeoPolygon = std::vector<GeoRing>;    ///< An anticlockwise outline, then clockwise holes.

/// A circle in the plane, or on a sphere whose radius is in the same unit as the circle's. There
/// it is cut at longitude 180, and may hold either pole or both.
std::vector<GeoPolygon> circle_polygons(GeoPosition center, double radius,
                                        std::optional<double> sphere_radius);

struct GeoFeature {
  GeoPosition center{};
  double radius = 0;              ///< 0 for a point.
  std::string properties = "{}";  ///< A JSON object.
};

/// Without a sphere, the coordinates are planar, which the standard leaves to prior arrangement.
void write_geojson(const std::filesystem::path& path, const std::vector<GeoFeature>& features,
                   std::optional<double> sphere_radius);

}  // namespace sheaf::formats::detail
