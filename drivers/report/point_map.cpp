#include "report/point_map.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "report/axis.hpp"
#include "report/colour_scale.hpp"
#include "sheaf/formats/geojson/detail/geo_shapes.hpp"
#include "sheaf/kernels/sphere/detail/angles.hpp"
#include "sheaf/kernels/sphere/detail/longitudes.hpp"

namespace sheaf::report {
namespace {

using detail::Frame;
using detail::Point;
using formats::detail::GeoRing;

constexpr double right = 456;
constexpr double width = right - Frame::left;
constexpr double height = Frame::bottom - Frame::top;
constexpr std::size_t most_dots = 3000;
constexpr std::size_t most_fine_dots = 45000;

/// `places` end with the highest values, which therefore lie on top.
std::string paint(const std::vector<std::pair<Point, Colour>>& places) {
  if (places.size() <= most_dots) {
    std::string svg;
    for (const auto& [at, c] : places) {
      svg += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}"/>)", at.x, at.y,
                         places.size() > 200 ? 2 : 3.5, hex(c));
    }
    return svg;
  }
  // Points that fill the picture would make a fine one too large.
  const int coarse = places.size() > most_fine_dots ? 2 : 1;
  Image image{static_cast<int>(width / coarse), static_cast<int>(height / coarse), {}};
  image.pixels.resize(static_cast<std::size_t>(image.width) * image.height);
  const int size = 2 / coarse;
  for (const auto& [at, colour] : places) {
    const int column =
        std::clamp(static_cast<int>((at.x - Frame::left) / coarse), 0, image.width - size);
    const int row =
        std::clamp(static_cast<int>((at.y - Frame::top) / coarse), 0, image.height - size);
    for (int k = 0; k < size; ++k)
      std::fill_n(&image.pixels[(row + k) * image.width + column], size, colour);
  }
  return fmt::format(R"(<image x="{}" y="{}" width="{}" height="{}" href="{}" )"
                     R"(style="image-rendering:pixelated;mix-blend-mode:multiply"/>)",
                     Frame::left, Frame::top, width, height, data_uri(image));
}

/// Names that keep clear of each other where they can.
class Labels {
 public:
  /// Above the first of the places that is free, or else above the last.
  void add(const std::string& text, const std::vector<Point>& places) {
    if (text.empty()) return;
    const double half = 4 * static_cast<double>(text.size());
    const auto is_free = [&](const Point& at) {
      return std::ranges::none_of(taken_, [&](const auto& other) {
        return std::abs(other.first.x - at.x) < other.second + half &&
               std::abs(other.first.y - at.y) < 13;
      });
    };
    const Point at = *std::find_if(places.begin(), places.end() - 1, is_free);
    taken_.emplace_back(at, half);
    markup_ += detail::label(
        at.x, at.y - 4, "middle", text,
        R"(fill="#c62828" font-weight="700" stroke="#fff" stroke-width="3" paint-order="stroke")");
  }

  /// To lie on top of every line.
  [[nodiscard]] const std::string& markup() const { return markup_; }

 private:
  std::string markup_;
  std::vector<std::pair<Point, double>> taken_;  ///< With half their widths.
};

/// The middles of a line's edges and its vertices, the highest first; then places below it.
std::vector<Point> places_along(const std::vector<Point>& line) {
  std::vector<Point> places;
  for (std::size_t i = 1; i < line.size(); ++i)
    places.push_back({(line[i - 1].x + line[i].x) / 2, (line[i - 1].y + line[i].y) / 2});
  places.insert(places.end(), line.begin(), line.end());
  std::ranges::stable_sort(places, {}, &Point::y);
  const Point lowest = places.back();
  for (int drop = 17; drop <= 44; drop += 3) places.push_back({lowest.x, lowest.y + drop});
  return places;
}

/// On a sphere they are cut opposite the longitude `middle`.
std::vector<GeoRing> rings_of(const PointMap::Circle& circle, double middle,
                              std::optional<double> sphere_radius) {
  std::vector<GeoRing> rings;
  if (circle.shape != 1 && circle.radius > 0) {
    rings.push_back(formats::detail::ellipse_ring({circle.x, circle.y}, circle.radius, circle.shape,
                                                  circle.angle));
  } else {
    for (const formats::detail::GeoPolygon& polygon : formats::detail::circle_polygons(
             {circle.x - middle, circle.y}, circle.radius, sphere_radius))
      rings.insert(rings.end(), polygon.begin(), polygon.end());
  }
  for (GeoRing& ring : rings) {
    for (auto& position : ring) position[0] += middle;
  }
  return rings;
}

/// Gives both axes one scale, at this latitude.
void fit(Frame& frame, double latitude, bool sphere) {
  const detail::Axis heights = frame.y;
  frame.equalise(std::max(0.05, std::cos(latitude * sheaf::detail::radians_per_degree)), 1.08);
  // A wide map needs only some of the frame's height, and latitudes end at the poles.
  const double margin =
      std::max(0.08 * (frame.y.high - frame.y.low),
               (0.4 * (frame.y.high - frame.y.low) - (heights.high - heights.low)) / 2);
  if (heights.low <= heights.high)
    frame.y.first = heights.low - margin, frame.y.last = heights.high + margin;
  if (sphere) {
    frame.y.first = std::max(frame.y.first, -90.0);
    frame.y.last = std::min(frame.y.last, 90.0);
  }
}

std::string draw_circle(const PointMap::Circle& circle, const std::vector<GeoRing>& rings,
                        const Frame& frame, const Point& center, Labels& labels) {
  double top = center.y;
  double across = center.x;  // of its highest point, where the label stands
  std::string path;
  for (const GeoRing& ring : rings) {
    for (std::size_t i = 0; i < ring.size(); ++i) {
      const Point at = frame.place({ring[i][0], ring[i][1]});
      path += fmt::format("{}{:.1f} {:.1f}", i == 0 ? 'M' : 'L', at.x, at.y);
      if (at.y < top && circle.shape != 1) across = at.x;
      top = std::min(top, at.y);
    }
    path += 'Z';
  }
  if (center.y - top < 6) {  // or it would hide under its point
    top = center.y - 6;
    path = fmt::format("M{:.1f} {:.1f}a6 6 0 1 0 .1 0Z", center.x, top);
  }
  std::vector<Point> above;
  for (int lift = 0; lift <= 27; lift += 3) above.push_back({across, top - lift});
  labels.add(circle.label, above);
  return fmt::format(R"(<path class="outline" d="{}" fill="none" stroke="#c62828" {}/>)", path,
                     circle.dashed ? R"(stroke-dasharray="4 3")" : R"(stroke-width="2")");
}

std::string draw_line(const PointMap::Outline& outline, const Frame& frame, Labels& labels) {
  std::vector<Point> line;
  std::string svg = R"(<path class="outline" fill="none" stroke="#c62828" stroke-width="2" d=")";
  for (const auto& [x, y] : outline.line) {
    const Point& at = line.emplace_back(frame.place({x, y}));
    svg += fmt::format("{}{:.1f} {:.1f}", line.size() == 1 ? 'M' : 'L', at.x, at.y);
  }
  if (!line.empty()) labels.add(outline.label, places_along(line));
  return svg + R"("/>)";
}

}  // namespace

Html draw(const PointMap& map) {
  const bool sphere = map.sphere_radius.has_value();
  const auto [west, east] =
      sphere ? sheaf::detail::longitude_range(map.x) : std::array<double, 2>{};
  const double middle = east - west > 330 ? 0 : (west + east) / 2;  // the world is cut as usual
  const auto unwrap = [&](double x) {
    return sphere ? middle + std::remainder(x - middle, 360) : x;
  };

  Frame frame{right};
  for (const double x : map.x) frame.x.include(unwrap(x));
  for (const double y : map.y) frame.y.include(y);
  const double latitude = sphere && !map.y.empty() ? (frame.y.low + frame.y.high) / 2 : 0;
  std::vector<std::vector<GeoRing>> rings;
  for (const PointMap::Circle& circle : map.circles) {
    for (const GeoRing& ring : rings.emplace_back(rings_of(circle, middle, map.sphere_radius))) {
      for (const auto& [x, y] : ring) frame.x.include(x), frame.y.include(y);
    }
  }
  std::vector<PointMap::Outline> lines = map.outlines;
  for (PointMap::Outline& outline : lines) {
    double last = middle;
    for (auto& [x, y] : outline.line) {
      if (sphere) last = x = last + std::remainder(x - last, 360);
      frame.x.include(x);
      frame.y.include(y);
    }
  }
  fit(frame, latitude, sphere);

  const detail::ColourScale scale(map.values);
  std::vector<std::pair<double, std::size_t>> order;
  order.reserve(map.values.size());
  for (std::size_t i = 0; i < map.values.size(); ++i)
    order.emplace_back(std::isfinite(map.values[i]) ? map.values[i] : -HUGE_VAL, i);
  std::ranges::sort(order);
  std::vector<std::pair<Point, Colour>> places;
  places.reserve(order.size());
  for (const auto& [value, i] : order)
    places.emplace_back(frame.place({unwrap(map.x[i]), map.y[i]}), scale.colour(value));

  std::string svg =
      frame.axes(sphere ? "longitude (°)" : map.x_label, sphere ? "latitude (°)" : map.y_label) +
      paint(places);
  Labels labels;
  for (std::size_t k = 0; k < map.circles.size(); ++k) {
    const PointMap::Circle& circle = map.circles[k];
    svg += draw_circle(circle, rings[k], frame, frame.place({unwrap(circle.x), circle.y}), labels);
  }
  for (const PointMap::Outline& outline : lines) svg += draw_line(outline, frame, labels);
  return scale.beside(frame, svg + labels.markup());
}

}  // namespace sheaf::report
