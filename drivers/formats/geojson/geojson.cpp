#include "sheaf/formats/geojson/detail/geojson.hpp"

#include <cmath>

#include "sheaf/formats/detail/file_writer.hpp"

namespace sheaf::formats::detail {
namespace {

std::string coordinates(const GeoPolygon& polygon) {
  std::vector<std::string> rings;
  for (const GeoRing& ring : polygon) {
    std::string& text = rings.emplace_back("[");
    for (const auto& [x, y] : ring) text += fmt::format("[{},{}],", x, y);
    text += fmt::format("[{},{}]]", ring[0][0], ring[0][1]);
  }
  return fmt::format("[{}]", fmt::join(rings, ","));
}

std::string geometry(const GeoFeature& feature, std::optional<double> sphere_radius) {
  const auto [x, y] = feature.center;
  if (feature.radius == 0) {
    return fmt::format(R"("type":"Point","coordinates":[{},{}])",
                       sphere_radius ? std::remainder(x, 360) : x, y);
  }
  const std::vector<GeoPolygon> parts =
      feature.shape != 1 ? std::vector<GeoPolygon>{GeoPolygon{ellipse_ring(
                               feature.center, feature.radius, feature.shape, feature.angle)}}
                         : circle_polygons(feature.center, feature.radius, sphere_radius);
  if (parts.size() == 1) return R"("type":"Polygon","coordinates":)" + coordinates(parts[0]);
  return fmt::format(R"("type":"MultiPolygon","coordinates":[{},{}])", coordinates(parts[0]),
                     coordinates(parts[1]));
}

}  // namespace

void write_geojson(const std::filesystem::path& path, const std::vector<GeoFeature>& features,
                   std::optional<double> sphere_radius) {
  FileWriter file(path);
  file.write(geojson_head);
  const auto put = [&](std::int64_t begin, std::int64_t end, fmt::memory_buffer& out) {
    for (std::int64_t i = begin; i < end; ++i) {
      fmt::format_to(
          fmt::appender(out), R"({}{{"type":"Feature","properties":{},"geometry":{{{}}}}})",
          i == 0 ? "\n" : ",\n", features[i].properties, geometry(features[i], sphere_radius));
    }
  };
  file.write_items(std::ssize(features), put, {});
  file.write(geojson_foot);
  file.close();
}

}  // namespace sheaf::formats::detail
