#include "report/field_picture.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>
#include <omp.h>

#include "report/colour_scale.hpp"

namespace sheaf::report {
namespace {

constexpr int width = 920;
constexpr int height = 800;
constexpr std::size_t most_outlined = 8000;

struct Vertex {
  double x;
  double y;
  double depth;  ///< Larger is nearer.
  double share;
};

/// Keeps the nearest surface at each pixel, so that only those that show are given a colour.
class Canvas {
 public:
  /// `edge` darkens the side from b to c. Only the rows from `rows[0]` to before `rows[1]` change.
  void fill(const Vertex& a, const Vertex& b, const Vertex& c, bool shaded, bool edge,
            std::array<int, 2> rows) {
    const auto first = [](double p, double q, double r) {
      return std::max(0, static_cast<int>(std::ceil(std::min(p, std::min(q, r)))));
    };
    const auto last = [](double p, double q, double r, int size) {
      return std::min(size - 1, static_cast<int>(std::max(p, std::max(q, r))));
    };
    const double area = (b.x - a.x) * (c.y - a.y) - (c.x - a.x) * (b.y - a.y);
    if (!(std::abs(area) > 0)) return;
    const int left = first(a.x, b.x, c.x);
    const int right = last(a.x, b.x, c.x, width);
    const int top = std::max(first(a.y, b.y, c.y), rows[0]);
    const int bottom = last(a.y, b.y, c.y, rows[1]);
    if (left > right || top > bottom) return;
    // How the weights of b and c change from pixel to pixel.
    const double scale = 1 / area;
    const double bx = (c.y - a.y) * scale;
    const double by = (a.x - c.x) * scale;
    const double cx = (a.y - b.y) * scale;
    const double cy = (b.x - a.x) * scale;
    const double slope_x = (b.depth - a.depth) * bx + (c.depth - a.depth) * cx;
    const double slope_y = (b.depth - a.depth) * by + (c.depth - a.depth) * cy;
    const double light = shaded ? 0.8 + 0.2 * (0.35 * slope_x + 0.65 * slope_y + 0.67) /
                                            std::sqrt(slope_x * slope_x + slope_y * slope_y + 1)
                                : 1;
    const double altitude = edge ? std::abs(area) / std::hypot(c.x - b.x, c.y - b.y) : 0;
    for (int y = top; y <= bottom; ++y) {
      for (int x = left; x <= right; ++x) {
        const double wb = (x - a.x) * bx + (y - a.y) * by;
        const double wc = (x - a.x) * cx + (y - a.y) * cy;
        const double wa = 1 - wb - wc;
        if (std::min(wa, std::min(wb, wc)) < -1e-9) continue;
        const auto depth = static_cast<float>(wa * a.depth + wb * b.depth + wc * c.depth);
        Pixel& pixel = pixels_[y * width + x];
        if (depth < pixel.depth) continue;
        const double line = edge ? 0.7 + 0.3 * std::min(wa * altitude, 1.0) : 1;
        pixel = {depth, static_cast<float>(wa * a.share + wb * b.share + wc * c.share),
                 static_cast<float>(light * line)};
      }
    }
  }

  [[nodiscard]] Image image() const {
    Image made{width, height, std::vector<Colour>(pixels_.size())};
#pragma omp parallel for
    for (std::size_t k = 0; k < pixels_.size(); ++k) {
      if (pixels_[k].light > 0)
        made.pixels[k] = detail::colour_of(pixels_[k].share, pixels_[k].light);
    }
    return made;
  }

 private:
  struct Pixel {
    float depth = -HUGE_VALF;
    float share = 0;
    float light = 0;
  };

  std::vector<Pixel> pixels_ = std::vector<Pixel>(std::size_t{width} * height);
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
  const double first_depth = surface.values.empty() ? 0 : project(surface, 0).depth;
  std::size_t count = 0;
  for (const auto& polygons : surface.polygons) count += polygons.nodes.size() / polygons.stride;

  Canvas canvas;
  // Each thread goes through all the polygons, and paints a band of the picture.
#pragma omp parallel num_threads(std::min(omp_get_max_threads(), 4))
  for (const auto& [nodes, stride, outline] : surface.polygons) {
    const std::array rows{height * omp_get_thread_num() / omp_get_num_threads(),
                          height * (omp_get_thread_num() + 1) / omp_get_num_threads()};
    std::vector<Vertex> corners;
    const double weight = 1 / static_cast<double>(outline.size());
    for (std::size_t first = 0; first < nodes.size(); first += stride) {
      corners.clear();
      Vertex centre{};
      for (const int a : outline) {
        const Vertex p = project(surface, nodes[first + a]);
        const Vertex& v = corners.emplace_back(
            Vertex{width / 2.0 + zoom * (p.x - (least.x + most.x) / 2),
                   height / 2.0 + zoom * (p.y - (least.y + most.y) / 2),
                   zoom * (p.depth - first_depth), scale.share(surface.values[nodes[first + a]])});
        centre = {centre.x + weight * v.x, centre.y + weight * v.y, centre.depth + weight * v.depth,
                  centre.share + weight * v.share};
      }
      if (corners.size() == 3 && count >= most_outlined) {
        canvas.fill(corners[0], corners[1], corners[2], surface.solid, false, rows);
        continue;
      }
      for (std::size_t k = 0; k < corners.size(); ++k) {
        canvas.fill(centre, corners[k], corners[(k + 1) % corners.size()], surface.solid,
                    count < most_outlined, rows);
      }
    }
  }
  return {fmt::format(
      R"(<svg viewBox="0 0 570 400" role="img"><image width="460" height="400" href="{}"/>{}</svg>)",
      data_uri(canvas.image()), scale.bar(470, 50, 300))};
}

}  // namespace sheaf::report
