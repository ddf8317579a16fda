#include "report/globe_map.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include <fmt/format.h>

#include "report/colour_scale.hpp"
#include "report/mollweide.hpp"

namespace sheaf::report {
namespace {

using detail::label;
using detail::Point;

constexpr int width = 640;  // in pixels; the other lengths are in the picture's units
constexpr int height = width / 2;
constexpr Point centre{266, 130};
constexpr double radius = 116;  // to the poles
constexpr std::array<Colour, 4> outline_colours{
    {{255, 255, 255}, {255, 70, 50}, {255, 150, 255}, {0, 0, 0}}};
constexpr std::string_view haloed =
    R"(fill="#fff" stroke="#1c2430" stroke-width="2" stroke-linejoin="round" paint-order="stroke")";

Point place(double latitude, double longitude) {
  const Point point = detail::mollweide(latitude, longitude);
  return {centre.x + 2 * radius * point.x, centre.y - radius * point.y};
}

/// In pixels, since a ragged region's path has no bound; outside, to leave a small one visible.
void outline(Image& image, const std::vector<std::int64_t>& cells, const GlobeMap::Region& region,
             Colour colour) {
  enum Side : std::uint8_t { off_globe, outside, inside };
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

Image paint(const GlobeMap& map, const std::vector<std::int64_t>& cells,
            const detail::ColourScale& scale) {
  Image image{width, height, std::vector<Colour>(cells.size())};
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] < 0) continue;
    image.pixels[i] = i > 0 && cells[i] == cells[i - 1] ? image.pixels[i - 1]
                                                        : scale.colour(map.values[cells[i]]);
  }
  for (std::size_t r = 0; r < map.regions.size(); ++r) {
    outline(image, cells, map.regions[r], outline_colours[r % outline_colours.size()]);
  }
  return image;
}

std::string graticule() {
  const auto degrees = [](int angle, const char* negative, const char* positive) {
    return fmt::format("{}°{}", std::abs(angle), angle < 0 ? negative : angle > 0 ? positive : "");
  };
  const auto meridians = [](int longitude, std::string_view stroke) {
    return fmt::format(R"(<ellipse cx="{}" cy="{}" rx="{:.1f}" ry="{}" fill="none" {}/>)", centre.x,
                       centre.y, radius * longitude / 90, radius, stroke);
  };
  constexpr std::string_view faint = R"(stroke="#fff6" stroke-width="0.6")";
  std::string lines = fmt::format("M{} {}v{}", centre.x, centre.y - radius, 2 * radius);
  std::string labels;
  for (int i = -2; i <= 2; ++i) {
    const Point west = place(30 * i, -180);
    lines += fmt::format("M{:.1f} {:.1f}H{:.1f}", west.x, west.y, 2 * centre.x - west.x);
    labels += label(west.x - 5, west.y + 4 - 3 * i, "end", degrees(30 * i, "S", "N"));
    labels += label(place(0, 60 * i).x, centre.y + 12, "middle", degrees(60 * i, "W", "E"), haloed);
  }
  return fmt::format(R"(<path d="{}" {}/>{}{}{}<g font-size="10">{}</g>)", lines, faint,
                     meridians(60, faint), meridians(120, faint),
                     meridians(180, R"(stroke="#5a6472" stroke-width="1.4")"), labels);
}

std::string samples_and_marks(const GlobeMap& map) {
  std::vector<Point> dots = detail::thinned(map.dots_longitude, map.dots_latitude, 1500);
  for (Point& dot : dots) dot = place(dot.y, dot.x);
  std::string svg = detail::ringed_dots(dots);
  for (const auto& [latitude, longitude, text] : map.marks) {
    if (!std::isfinite(latitude) || !std::isfinite(longitude)) continue;
    const Point at = place(latitude, longitude);
    constexpr auto ring =
        R"(<circle cx="{:.1f}" cy="{:.1f}" r="5" fill="none" stroke="{}" stroke-width="{}"/>)";
    svg += fmt::format(ring, at.x, at.y, "#1c2430", 3) + fmt::format(ring, at.x, at.y, "#fff", 1.4);
    const bool east = at.x > centre.x;
    svg += label(at.x + (east ? -9 : 9), at.y + 4, east ? "end" : "start", text, haloed);
  }
  return svg;
}

std::string legend_row(const GlobeMap::Region& region, Colour colour, int y) {
  return fmt::format(
      R"(<rect x="34" y="{}" width="32" height="12" fill="#2c5caa"/>)"
      R"(<path d="M37 {}h26" stroke="#{:02x}{:02x}{:02x}" stroke-width="1.6" {}/>{})",
      y, y + 6, colour.red, colour.green, colour.blue,
      region.dashed ? R"(stroke-dasharray="4 3")" : "", label(72, y + 11, "start", region.name));
}

}  // namespace

Html draw(const GlobeMap& map) {
  const std::size_t count = static_cast<std::size_t>(map.latitudes) * map.longitudes;
  if (map.latitudes < 1 || map.longitudes < 1 || map.values.size() != count ||
      std::ranges::any_of(map.regions, [&](const auto& r) { return r.cells.size() != count; })) {
    throw std::invalid_argument("a globe map and its regions need one value for each cell");
  }
  const std::vector<std::int64_t> cells = detail::cells_shown(map, width, height);
  std::vector<double> shown;  // spares a large grid a second pass
  for (std::size_t i = 0; i < cells.size() && count > cells.size(); ++i) {
    if (cells[i] >= 0) shown.push_back(map.values[cells[i]]);
  }
  const detail::ColourScale scale(shown.empty() ? map.values : shown);

  std::string legend;
  int bottom = 260;
  for (std::size_t r = 0; r < map.regions.size(); ++r, bottom += 18) {
    legend += legend_row(map.regions[r], outline_colours[r % outline_colours.size()], bottom);
  }
  return {fmt::format(
      R"(<svg viewBox="0 0 610 {}" role="img"><image x="{}" y="{}" width="{}" height="{}" href="{}"/>{}{}{}{}</svg>)",
      bottom, centre.x - 2 * radius, centre.y - radius, 4 * radius, 2 * radius,
      data_uri(paint(map, cells, scale)), graticule(), samples_and_marks(map),
      scale.bar(510, 30, 200), legend)};
}

}  // namespace sheaf::report
