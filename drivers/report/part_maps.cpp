#include "report/part_maps.hpp"

#include <algorithm>
#include <numbers>

#include <fmt/format.h>

#include "report/map_layers.hpp"
#include "sheaf/kernels/sphere/detail/angles.hpp"

namespace sheaf::report {
namespace {

using detail::Point;

constexpr double radians = sheaf::detail::radians_per_degree;
constexpr Point net_centre{250, 210};
constexpr double net_radius = 185;

/// At shares of the way down and across the grid.
std::int64_t cell_at(const GlobeMap& map, double down, double across) {
  const auto index = [](double share, int count) {
    return std::clamp<std::int64_t>(static_cast<std::int64_t>(share * count), 0, count - 1);
  };
  return index(down, map.latitudes) * map.longitudes + index(across, map.longitudes);
}

Point on_net(double plunge, double trend) {
  const double r = net_radius * std::numbers::sqrt2 * std::sin((90 - plunge) * radians / 2);
  return {net_centre.x + r * std::sin(trend * radians),
          net_centre.y - r * std::cos(trend * radians)};
}

/// The great circles through north and south and the small circles about them, 30 degrees apart.
std::string net_lines() {
  const auto point = [](int from_north, int dip, bool first) {
    const double ring = std::sin(from_north * radians);
    const Point at = on_net(
        std::asin(ring * std::sin(dip * radians)) / radians,
        std::atan2(ring * std::cos(dip * radians), std::cos(from_north * radians)) / radians);
    return fmt::format("{}{:.1f} {:.1f}", first ? 'M' : 'L', at.x, at.y);
  };
  std::string path;
  for (int fixed = 30; fixed < 180; fixed += 30) {
    for (int along = 0; along <= 180; along += 5) path += point(along, fixed, along == 0);
    for (int along = 0; along <= 180; along += 5) path += point(fixed, along, along == 0);
  }
  std::string svg = fmt::format(
      R"(<path d="{}" fill="none" stroke="#fff6" stroke-width="0.6"/>)"
      R"(<circle cx="{}" cy="{}" r="{}" fill="none" stroke="#5a6472" stroke-width="1.6"/>)",
      path, net_centre.x, net_centre.y, net_radius);
  for (int k = 0; k < 4; ++k) {
    const Point at = on_net(-7, 90 * k);
    svg += detail::label(at.x, at.y + 4, "middle", std::string(1, "NESW"[k]));
  }
  return svg;
}

}  // namespace

Html draw_box(const GlobeMap& map, const MapBox& box) {
  detail::check(map);
  detail::Frame frame{456, {box.west, box.east}, {box.south, box.north}};
  frame.x.fit(0);
  frame.y.fit(0);
  frame.equalise(std::cos((box.south + box.north) / 2 * radians), 1);
  frame.x.first = box.west, frame.x.last = box.east;
  frame.y.first = box.south, frame.y.last = box.north;
  const Point from = frame.place({box.west, box.north});
  const Point to = frame.place({box.east, box.south});
  const Point size{std::max(to.x - from.x, 2.0), std::max(to.y - from.y, 2.0)};
  detail::Projection projection{from, size, static_cast<int>(1.5 * size.x),
                                static_cast<int>(1.5 * size.y)};
  for (int y = 0; y < projection.height; ++y) {
    for (int x = 0; x < projection.width; ++x) {
      projection.cells.push_back(
          cell_at(map, (y + 0.5) / projection.height, (x + 0.5) / projection.width));
    }
  }
  projection.place = [&](double latitude, double longitude) {
    const double east = std::remainder(longitude - (box.west + box.east) / 2, 360);
    return Point{from.x + size.x * (0.5 + east / (box.east - box.west)),
                 from.y + size.y * (box.north - latitude) / (box.north - box.south)};
  };
  const detail::ColourScale scale(map.values);
  const int foot = detail::ColourScale::foot(frame);
  int bottom = foot;
  const std::string legend = detail::legend(map, bottom);
  return scale.beside(frame,
                      frame.axes("longitude (°)", "latitude (°)") +
                          detail::picture(map, projection, scale) +
                          detail::samples_and_marks(map, projection) + legend,
                      bottom - foot);
}

Html draw_stereonet(const GlobeMap& map, Hemisphere hemisphere) {
  detail::check(map);
  const bool lower = hemisphere != Hemisphere::upper;
  const bool globe = hemisphere == Hemisphere::lower_of_globe;
  constexpr int pixels = 480;
  detail::Projection projection{{net_centre.x - net_radius, net_centre.y - net_radius},
                                {2 * net_radius, 2 * net_radius},
                                pixels,
                                pixels};
  for (int y = 0; y < pixels; ++y) {
    for (int x = 0; x < pixels; ++x) {
      const double east = (2 * x + 1.0) / pixels - 1;
      const double north = 1 - (2 * y + 1.0) / pixels;
      const double r = std::hypot(east, north);
      const double outward = 2 * std::asin(std::min(r, 1.0) / std::numbers::sqrt2) / radians / 90;
      const double turns =
          std::atan2(east, north) / radians / 360 + (globe ? 0.5 / map.longitudes : 0);
      const double down = globe ? outward / 2 : lower ? outward : 1 - outward;
      projection.cells.push_back(r > 1 ? -1 : cell_at(map, down, turns - std::floor(turns)));
    }
  }
  projection.place = [lower](double plunge, double trend) {
    const double downward = lower ? plunge : -plunge;
    return downward < -1 ? Point{NAN, NAN} : on_net(downward, trend);
  };
  const detail::ColourScale scale(map.values);
  int bottom = 420;
  const std::string legend = detail::legend(map, bottom);
  return {fmt::format(R"(<svg viewBox="0 0 570 {}" role="img">{}{}{}{}{}</svg>)", bottom,
                      detail::picture(map, projection, scale), net_lines(),
                      detail::samples_and_marks(map, projection), scale.bar(470, 60, 300), legend)};
}

}  // namespace sheaf::report
