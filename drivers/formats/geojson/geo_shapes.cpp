#include "sheaf/formats/geojson/detail/geo_shapes.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sheaf/kernels/sphere/detail/angles.hpp"

namespace sheaf::formats::detail {
namespace {

constexpr double pi = std::numbers::pi;
constexpr double degrees = sheaf::detail::degrees_per_radian;
constexpr int corners = 128;

/// The part of a ring west (side -1) or east (side 1) of a meridian, moved by `shift`.
GeoRing clipped(const GeoRing& ring, double meridian, double side, double shift) {
  GeoRing part;
  for (std::size_t i = 0; i < ring.size(); ++i) {
    const GeoPosition& a = ring[i];
    const GeoPosition& b = ring[(i + 1) % ring.size()];
    const bool inside = side * (a[0] - meridian) > 0;
    if (inside) part.push_back({a[0] + shift, a[1]});
    if (inside != (side * (b[0] - meridian) > 0)) {
      part.push_back({meridian + shift, std::lerp(a[1], b[1], (meridian - a[0]) / (b[0] - a[0]))});
    }
  }
  return part;
}

/// A circle that holds no pole: one ring, or those that end at 180 and at -180.
std::vector<GeoRing> between_poles(double longitude, double latitude, double angle) {
  GeoRing ring;
  for (int k = 0; k < corners; ++k) {
    const double north = std::sin(angle) * std::cos(2 * pi * k / corners);
    const double east = -std::sin(angle) * std::sin(2 * pi * k / corners);
    const double out = std::cos(latitude) * std::cos(angle) - std::sin(latitude) * north;
    const double up = std::sin(latitude) * std::cos(angle) + std::cos(latitude) * north;
    ring.push_back({longitude + degrees * std::atan2(east, out),
                    degrees * std::atan2(up, std::hypot(east, out))});
  }
  if (std::ranges::max(ring)[0] > 180)
    return {clipped(ring, 180, -1, 0), clipped(ring, 180, 1, -360)};
  if (std::ranges::min(ring)[0] < -180)
    return {clipped(ring, -180, -1, 360), clipped(ring, -180, 1, 0)};
  return {ring};
}

/// Each meridian crosses such a circle once. `pole` is 1 for north and -1 for south.
GeoRing around_pole(double longitude, double latitude, double angle, double pole) {
  GeoRing ring;
  for (int step = -180; step <= 180; ++step) {
    const double a = pole * std::sin(latitude);
    const double b = std::cos(latitude) * std::cos((pole * step - longitude) / degrees);
    const double reach = std::acos(std::clamp(std::cos(angle) / std::hypot(a, b), -1.0, 1.0));
    ring.push_back(
        {pole * step, pole * std::clamp(degrees * (std::atan2(a, b) - reach), -90.0, 90.0)});
  }
  ring.insert(ring.end(), {{pole * 180, pole * 90}, {-pole * 180, pole * 90}});
  return ring;
}

/// The world without a circle, which is a hole, or a notch in each side if it was cut.
GeoPolygon world_without(std::vector<GeoRing> parts) {
  GeoRing world{{-180, -90}, {180, -90}, {180, 90}, {-180, 90}};
  for (GeoRing& part : parts) std::ranges::reverse(part);
  if (parts.size() == 1) return {world, parts[0]};
  for (std::size_t side = parts.size(); side-- > 0;) {
    GeoRing& part = parts[side];
    const auto cut = std::ranges::adjacent_find(part, [](const auto& a, const auto& b) {
      return std::abs(a[0]) == 180 && std::abs(b[0]) == 180;
    });
    if (cut != part.end()) std::ranges::rotate(part, cut + 1);
    world.insert(side == 0 ? world.begin() + 2 : world.end(), part.begin(), part.end());
  }
  return {world};
}

}  // namespace

std::vector<GeoPolygon> circle_polygons(GeoPosition center, double radius,
                                        std::optional<double> sphere_radius) {
  if (!sphere_radius) {
    GeoRing ring;
    for (int k = 0; k < corners; ++k) {
      ring.push_back({center[0] + radius * std::cos(2 * pi * k / corners),
                      center[1] + radius * std::sin(2 * pi * k / corners)});
    }
    return {GeoPolygon{ring}};
  }
  const double longitude = std::remainder(center[0], 360);
  const double latitude = center[1] / degrees;
  const double angle = radius / *sphere_radius;
  if (angle > pi - 1e-9) return {world_without({})};
  const bool north = angle > pi / 2 - latitude;
  const bool south = angle > pi / 2 + latitude;
  if (north && south) {
    return {
        world_without(between_poles(std::remainder(longitude + 180, 360), -latitude, pi - angle))};
  }
  if (north || south) return {GeoPolygon{around_pole(longitude, latitude, angle, north ? 1 : -1)}};
  std::vector<GeoPolygon> polygons;
  for (const GeoRing& ring : between_poles(longitude, latitude, angle)) {
    if (!ring.empty()) polygons.push_back({ring});
  }
  return polygons;
}

GeoRing ellipse_ring(GeoPosition center, double semi_minor, double shape, double angle) {
  const double cosine = std::cos(angle * std::numbers::pi / 180);
  const double sine = std::sin(angle * std::numbers::pi / 180);
  GeoRing ring = circle_polygons({0, 0}, semi_minor, {})[0][0];
  for (GeoPosition& point : ring) {
    const auto [x, y] = point;
    point = {center[0] + shape * x * cosine - y * sine, center[1] + shape * x * sine + y * cosine};
  }
  return ring;
}

}  // namespace sheaf::formats::detail
