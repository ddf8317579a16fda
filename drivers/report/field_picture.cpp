#include "report/field_picture.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "report/colour_scale.hpp"

namespace sheaf::report {
namespace {

constexpr int width = 920;
constexpr int height = 800;

struct Vertex {
  double x;
  double y;
  double depth;  ///< Larger is nearer.
  double share;
};

class Canvas {
 public:
  Image image{width, height, std::vector<Colour>(std::size_t{width} * height)};

  /// `edge` darkens the side from b to c.
  void fill(const Vertex& a, const Vertex& b, const Vertex& c, bool shaded, bool edge) {
    const double area = (b.x - a.x) * (c.y - a.y) - (c.x - a.x) * (b.y - a.y);
    const auto [left, right] = std::minmax({a.x, b.x, c.x});
    const auto [top, bottom] = std::minmax({a.y, b.y, c.y});
    if (!(std::abs(area) > 0) || std::ceil(left) > right || std::ceil(top) > bottom) return;
    const double slope_x =
        ((b.depth - a.depth) * (c.y - a.y) - (c.depth - a.depth) * (b.y - a.y)) / area;
    const double slope_y =
        ((c.depth - a.depth) * (b.x - a.x) - (b.depth - a.depth) * (c.x - a.x)) / area;
    const double light = shaded ? 0.8 + 0.2 * (0.35 * slope_x + 0.65 * slope_y + 0.67) /
                                            std::hypot(slope_x, slope_y, 1.0)
                                : 1;
    const double altitude = std::abs(area) / std::hypot(c.x - b.x, c.y - b.y);
    for (int y = std::max(0, static_cast<int>(std::ceil(top)));
         y <= std::min<double>(bottom, height - 1); ++y) {
      for (int x = std::max(0, static_cast<int>(std::ceil(left)));
           x <= std::min<double>(right, width - 1); ++x) {
        const double wb = ((x - a.x) * (c.y - a.y) - (c.x - a.x) * (y - a.y)) / area;
        const double wc = ((b.x - a.x) * (y - a.y) - (x - a.x) * (b.y - a.y)) / area;
        const double wa = 1 - wb - wc;
        const double depth = wa * a.depth + wb * b.depth + wc * c.depth;
        if (std::min({wa, wb, wc}) < -1e-9 || depth < depths_[y * width + x]) continue;
        depths_[y * width + x] = depth;
        const double line = edge ? 0.7 + 0.3 * std::min(wa * altitude, 1.0) : 1;
        image.pixels[y * width + x] =
            detail::colour_of(wa * a.share + wb * b.share + wc * c.share, light * line);
      }
    }
  }

 private:
  std::vector<double> depths_ = std::vector<double>(std::size_t{width} * height, -HUGE_VAL);
};

Vertex project(const Surface& surface, std::size_t node) {
  const double* p = &surface.points[3 * node];
  if (!surface.solid) return {p[0], -p[1], 0, 0};
  const double across = 0.866 * p[0] + 0.5 * p[1];
  const double towards = 0.5 * p[0] - 0.866 * p[1];
  return {across, 0.5 * towards - 0.866 * p[2], 0.866 * towards + 0.5 * p[2], 0};
}

}  // namespace

Html draw(const Surface& surface) {
  const detail::ColourScale scale(surface.values);
  Vertex least{HUGE_VAL, HUGE_VAL, 0, 0};
  Vertex most{-HUGE_VAL, -HUGE_VAL, 0, 0};
  for (std::size_t node = 0; node < surface.values.size(); ++node) {
    const Vertex v = project(surface, node);
    least = {std::min(least.x, v.x), std::min(least.y, v.y), 0, 0};
    most = {std::max(most.x, v.x), std::max(most.y, v.y), 0, 0};
  }
  const double zoom = std::min((width - 8) / (most.x - least.x), (height - 8) / (most.y - least.y));
  std::size_t count = 0;
  for (const auto& polygons : surface.polygons) count += polygons.nodes.size() / polygons.stride;

  Canvas canvas;
  std::vector<Vertex> corners;
  for (const auto& [nodes, stride, outline] : surface.polygons) {
    const double weight = 1 / static_cast<double>(outline.size());
    for (std::size_t first = 0; first < nodes.size(); first += stride) {
      corners.clear();
      Vertex centre{};
      for (const int a : outline) {
        const Vertex p = project(surface, nodes[first + a]);
        const Vertex& v = corners.emplace_back(
            Vertex{width / 2.0 + zoom * (p.x - (least.x + most.x) / 2),
                   height / 2.0 + zoom * (p.y - (least.y + most.y) / 2), zoom * p.depth,
                   scale.share(surface.values[nodes[first + a]])});
        centre = {centre.x + weight * v.x, centre.y + weight * v.y, centre.depth + weight * v.depth,
                  centre.share + weight * v.share};
      }
      for (std::size_t k = 0; k < corners.size(); ++k) {
        canvas.fill(centre, corners[k], corners[(k + 1) % corners.size()], surface.solid,
                    count < 8000);
      }
    }
  }
  return {fmt::format(
      R"(<svg viewBox="0 0 570 400" role="img"><image width="460" height="400" href="{}"/>{}</svg>)",
      data_uri(canvas.image), scale.bar(470, 50, 300))};
}

}  // namespace sheaf::report
