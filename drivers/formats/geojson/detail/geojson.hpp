#pragma once

// Points and circles as GeoJSON (RFC 7946).

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sheaf/formats/geojson/detail/geo_shapes.hpp"

namespace sheaf::formats::detail {

inline constexpr std::string_view geojson_head = R"({"type":"FeatureCollection","features":[)";
inline constexpr std::string_view geojson_foot = "\n]}\n";

struct GeoFeature {
  GeoPosition center{};
  double radius = 0;              ///< 0 for a point.
  std::string properties = "{}";  ///< A JSON object.
  double shape = 1;               ///< With `angle`, as for ellipse_ring.
  double angle = 0;
};

/// Without a sphere, the coordinates are planar, which the standard leaves to prior arrangement.
void write_geojson(const std::filesystem::path& path, const std::vector<GeoFeature>& features,
                   std::optional<double> sphere_radius);

}  // namespace sheaf::formats::detail
