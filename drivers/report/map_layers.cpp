#include "report/map_layers.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <stdexcept>

#include <fmt/format.h>

namespace sheaf::report::detail {
namespace {

/// The regions take the first, and the contours follow.
Colour line_colour(std::size_t index) {
  constexpr std::array<Colour, 6> colours{
      {{255, 255, 255}, {255, 70, 50}, {255, 150, 255}, {0, 0, 0}, {255, 170, 0}, {0, 240, 255}}};
  return colours[index % colours.size()];
}

/// In pixels, since a ragged region's path has no bound; outside, to leave a small one visible.
void outline(Image& image, const std::vector<std::int64_t>& cells, const GlobeMap::Region& region,
             Colour colour) {
  enum Side : std::uint8_t { off_globe, outside, inside };
  const int width = image.width;
  const int height = image.height;
  std::vector<Side> sides(cells.size());
  std::ranges::transform(cells, sides.begin(), [&](std::int64_t cell) {
    return cell < 0 ? off_globe : region.cells[cell] ? inside : outside;
  });
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      if (sides[y * width + x] != inside) continue;
      for (const int step : {-2, -1, 1, 2}) {
        for (const auto& [u, v] : {std::pair(x + step, y), std::pair(x, y + step)}) {
          if (u < 0 || u >= width || v < 0 || v >= height || sides[v * width + u] != outside)
            continue;
          if (!region.dashed || (u / 5 + v / 5) % 2 == 0) image.pixels[v * width + u] = colour;
        }
      }
    }
  }
}

Point in_pixels(const Projection& projection, const Point& point) {
  return {(point.x - projection.corner.x) / projection.size.x * projection.width,
          (point.y - projection.corner.y) / projection.size.y * projection.height};
}

/// The pixel's position, or -1 if it shows no cell.
int pixel_at(const Projection& projection, const Point& at) {
  if (!(at.x >= 0 && at.x < projection.width && at.y >= 0 && at.y < projection.height)) return -1;
  const int pixel = static_cast<int>(at.y) * projection.width + static_cast<int>(at.x);
  return projection.cells[pixel] < 0 ? -1 : pixel;
}

bool shows(const Projection& projection, const Point& point) {
  if (!projection.clips) return std::isfinite(point.x) && std::isfinite(point.y);
  // What lies on the very edge is shown too.
  const Point at = in_pixels(projection, point);
  return pixel_at(projection, {at.x + std::copysign(1.5, projection.width / 2.0 - at.x),
                               at.y + std::copysign(1.5, projection.height / 2.0 - at.y)}) >= 0;
}

void stroke(Image& image, const Projection& projection, const GlobeMap::Contour& contour,
            Colour colour) {
  for (const auto& [start, end] : contour.segments) {
    const Point a = in_pixels(projection, projection.place(start[1], start[0]));
    const Point b = in_pixels(projection, projection.place(end[1], end[0]));
    const double length = std::hypot(b.x - a.x, b.y - a.y);
    if (!(length < projection.width / 2.0)) continue;  // it crosses the projection's cut
    const int steps = static_cast<int>(2 * length) + 1;
    for (int k = 0; k <= steps; ++k) {
      const int pixel =
          pixel_at(projection, {a.x + (b.x - a.x) * k / steps, a.y + (b.y - a.y) * k / steps});
      if (pixel >= 0) image.pixels[pixel] = colour;
    }
  }
}

std::string legend_row(const std::string& name, bool dashed, Colour colour, int y) {
  return fmt::format(R"(<rect x="34" y="{}" width="32" height="12" fill="#2c5caa"/>)"
                     R"(<path d="M37 {}h26" stroke="{}" stroke-width="1.6" {}/>{})",
                     y, y + 6, hex(colour), dashed ? R"(stroke-dasharray="4 3")" : "",
                     label(72, y + 11, "start", name));
}

}  // namespace

void check(const GlobeMap& map) {
  const std::size_t count = static_cast<std::size_t>(map.latitudes) * map.longitudes;
  if (map.latitudes < 1 || map.longitudes < 1 || map.values.size() != count ||
      std::ranges::any_of(map.regions, [&](const auto& r) { return r.cells.size() != count; })) {
    throw std::invalid_argument("a globe map and its regions need one value for each cell");
  }
}

std::string picture(const GlobeMap& map, const Projection& projection, const ColourScale& scale) {
  const std::vector<std::int64_t>& cells = projection.cells;
  Image image{projection.width, projection.height, std::vector<Colour>(cells.size())};
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] < 0) continue;
    image.pixels[i] = i > 0 && cells[i] == cells[i - 1] ? image.pixels[i - 1]
                                                        : scale.colour(map.values[cells[i]]);
  }
  std::size_t drawn = 0;
  for (const GlobeMap::Region& region : map.regions)
    outline(image, cells, region, line_colour(drawn++));
  for (const GlobeMap::Contour& contour : map.contours)
    stroke(image, projection, contour, line_colour(drawn++));
  return fmt::format(
      R"(<image x="{:.4g}" y="{:.4g}" width="{:.4g}" height="{:.4g}" preserveAspectRatio="none" href="{}"/>)",
      projection.corner.x, projection.corner.y, projection.size.x, projection.size.y,
      data_uri(image));
}

std::string samples_and_marks(const GlobeMap& map, const Projection& projection) {
  std::vector<Point> dots = thinned(map.dots_longitude, map.dots_latitude, 1500);
  for (Point& dot : dots) dot = projection.place(dot.y, dot.x);
  std::erase_if(dots, [&](const Point& dot) { return !shows(projection, dot); });
  if (dots.size() > 300) {
    // A crowd would hide the colours of its own peak.
    std::set<std::pair<long, long>> taken;
    std::erase_if(dots, [&](const Point& dot) {
      return !taken.emplace(std::lround(dot.x / 7), std::lround(dot.y / 7)).second;
    });
  }
  std::string svg = ringed_dots(dots);
  for (const auto& [latitude, longitude, text] : map.marks) {
    const Point at = projection.place(latitude, longitude);
    if (!shows(projection, at)) continue;
    constexpr auto ring =
        R"(<circle cx="{:.1f}" cy="{:.1f}" r="5" fill="none" stroke="{}" stroke-width="{}"/>)";
    svg += fmt::format(ring, at.x, at.y, "#1c2430", 3) + fmt::format(ring, at.x, at.y, "#fff", 1.4);
    const bool east = at.x > projection.corner.x + projection.size.x / 2;
    svg += label(at.x + (east ? -9 : 9), at.y + 4, east ? "end" : "start", text,
                 std::string(haloed) + R"( font-weight="700")");
  }
  return svg;
}

std::string legend(const GlobeMap& map, int& bottom) {
  std::string rows;
  std::size_t drawn = 0;
  const auto add = [&](const std::string& name, bool dashed) {
    rows += legend_row(name, dashed, line_colour(drawn++), bottom);
    bottom += 18;
  };
  for (const GlobeMap::Region& region : map.regions) add(region.name, region.dashed);
  for (const GlobeMap::Contour& contour : map.contours) add(contour.name, false);
  return rows;
}

}  // namespace sheaf::report::detail
