#include "report/body_view.hpp"

#include <algorithm>
#include <cmath>
#include <memory_resource>
#include <numeric>
#include <unordered_map>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "report/colour_scale.hpp"
#include "sheaf/formats/detail/base64.hpp"

namespace sheaf::report {
namespace {

using Json = nlohmann::json;
using Point = std::array<double, 3>;

constexpr std::size_t most_vertices = 40000;
constexpr std::size_t most_numbers = 1000000;

constexpr const char* script =
#include "body_view_script.inc"
    ;

template <class T>
std::string encoded(const std::vector<T>& values) {
  return formats::detail::to_base64(
      {reinterpret_cast<const std::uint8_t*>(values.data()), values.size() * sizeof(T)});
}

/// In 16 bits each, from the least to the greatest.
Json packed(const std::vector<double>& values) {
  const auto [low, high] = std::ranges::minmax(values);
  std::vector<std::uint16_t> steps(values.size());
  for (std::size_t k = 0; high > low && k < values.size(); ++k)
    steps[k] = std::lround(65535 * ((values[k] - low) / (high - low)));
  return {{"low", low}, {"high", high}, {"steps", encoded(steps)}};
}

/// The surface as triangles on few enough vertices, each of which is one of the mesh's nodes.
class Skin {
 public:
  Skin(const Surface& surface, std::size_t most)
      : nodes(surface.points.size() / 3), surface_(surface) {
    std::iota(nodes.begin(), nodes.end(), 0);
    vertex_of_ = nodes;
    for (const int node : nodes) {
      for (int d = 0; d < 3; ++d)
        low[d] = std::min(low[d], at(node, d)), high[d] = std::max(high[d], at(node, d));
    }
    // A sample finds the grid, so that one pass over all the nodes is usually enough.
    double cells = first_cells(most);
    for (const std::size_t stride : {nodes.size() / (8 * most) + 1, std::size_t{1}}) {
      if (vertex_of_.size() <= most) break;
      for (cluster(cells, stride); nodes.size() > most; cluster(cells, stride))
        cells *= 0.95 * std::sqrt(static_cast<double>(most) / static_cast<double>(nodes.size()));
      if (stride == 1) break;
    }
    connect();
  }

  [[nodiscard]] double at(int node, int axis) const {
    return surface_.points[3 * std::int64_t{node} + axis];
  }
  [[nodiscard]] bool coarsened() const { return nodes.size() < vertex_of_.size(); }

  std::vector<int> nodes;  ///< Of each vertex.
  std::vector<std::uint16_t> triangles;
  std::vector<std::uint16_t> edges;
  Point low{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  Point high{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};

 private:
  /// Along the longest side: somewhat too many, if the body fills its bounding box.
  [[nodiscard]] double first_cells(std::size_t most) const {
    const Point sides{high[0] - low[0], high[1] - low[1], high[2] - low[2]};
    const double area = (surface_.solid ? 2 : 1) *
                        (sides[0] * sides[1] + sides[1] * sides[2] + sides[2] * sides[0]);
    return std::min(400.0,
                    1.5 * std::ranges::max(sides) * std::sqrt(static_cast<double>(most) / area));
  }

  /// One node stands for all in its box of a grid (Rossignac and Borrel, 1993). A thin body keeps
  /// its two sides, and the bounds keep their own nodes. It takes one node of every `stride`.
  void cluster(double cells, std::size_t stride) {
    double size = 0;
    for (int d = 0; d < 3; ++d) size = std::max(size, high[d] - low[d]);
    Point counts{};
    Point scales{};
    for (int d = 0; d < 3; ++d) {
      counts[d] = std::ceil(std::max(2.0, cells * (high[d] - low[d]) / size));
      scales[d] = high[d] > low[d] ? 1 / (high[d] - low[d]) : 0;
    }
    std::pmr::monotonic_buffer_resource memory;
    std::pmr::unordered_map<std::int64_t, int> boxes(4 * most_vertices, &memory);
    auto last = boxes.end();
    nodes.clear();
    for (std::size_t first = 0; first + stride <= vertex_of_.size(); first += stride) {
      // Anywhere in its stretch, since a fixed stride would pick stripes out of a grid.
      const auto node =
          static_cast<int>(first + (stride > 1 ? (first * 2654435761U >> 16) % stride : 0));
      std::int64_t box = 0;
      for (int d = 0; d < 3; ++d) {
        const double share = (at(node, d) - low[d]) * scales[d];
        box = box * 1024 + (share < 1e-9       ? 0
                            : share > 1 - 1e-9 ? 1023
                                               : 1 + static_cast<int>(share * counts[d]));
      }
      if (last == boxes.end() || last->first != box)
        last = boxes.try_emplace(box, nodes.size()).first;
      if (last->second == std::ssize(nodes)) nodes.push_back(node);
      vertex_of_[node] = last->second;
    }
  }

  void connect() {
    std::vector<std::array<std::uint16_t, 3>> faces;
    std::vector<std::array<std::uint16_t, 2>> sides;
    std::vector<std::uint16_t> corners;
    for (const auto& [all, stride, outline] : surface_.polygons) {
      const auto count = static_cast<int>(outline.size());
      for (std::size_t first = 0; first < all.size(); first += stride) {
        corners.clear();
        for (const int a : outline) corners.push_back(vertex_of_[all[first + a]]);
        if (std::ranges::count(corners, corners[0]) == count) continue;  // most, on a fine mesh
        const auto corner = [&](int k) { return corners[k < count ? k : k - count]; };
        const auto add = [&](int a, int b, int c) {
          std::array face{corner(a), corner(b), corner(c)};
          std::ranges::sort(face);
          if (face[0] != face[1] && face[1] != face[2]) faces.push_back(face);
        };
        // With nodes on its sides, each corner is cut off, and those nodes make the middle.
        const int step = count > 4 ? 2 : 1;
        for (int k = 1; step == 2 && k < count; k += 2) add(k, k + 1, k + 2);
        for (int k = 2 * step - 1; k + step < count; k += step) add(step - 1, k, k + step);
        for (int k = 0; k < count && !coarsened(); ++k)
          sides.push_back({std::min(corner(k), corner(k + 1)), std::max(corner(k), corner(k + 1))});
      }
    }
    const auto flatten = [](auto& items, std::vector<std::uint16_t>& into) {
      std::ranges::sort(items);
      for (const auto& item : std::span(items.begin(), std::unique(items.begin(), items.end())))
        into.insert(into.end(), item.begin(), item.end());
    };
    flatten(faces, triangles);
    flatten(sides, edges);
  }

  const Surface& surface_;
  std::vector<int> vertex_of_;
};

Json describe_field(const BodyView::Field& field, const Skin& skin, const Point& centre,
                    double size) {
  Json made{{"name", field.name}, {"motion", field.motion}};
  if (field.values.empty()) return made;
  std::vector<double> values;
  values.reserve(skin.nodes.size());
  for (const int node : skin.nodes) values.push_back(field.values[node]);
  made["values"] = packed(values);
  double top = field.peak;
  if (field.singular && top - field.least > 1e-6 * top) {
    const auto cut = values.end() - 1 - std::max<std::ptrdiff_t>(1, std::ssize(values) / 100);
    std::ranges::nth_element(values, cut);
    // A smooth peak keeps its colour.
    if (top - field.least > 1.25 * (*cut - field.least) && *cut > field.least) top = *cut;
  }
  Point where{};
  for (int d = 0; d < 3; ++d) where[d] = (field.peak_at[d] - centre[d]) / size;
  made.update({{"least", field.least}, {"top", top}, {"peak", field.peak}, {"where", where}});
  return made;
}

Html still_picture(const Surface& surface, const Skin& skin) {
  if (!skin.coarsened()) return draw(surface);
  std::vector<double> points;
  std::vector<double> values;
  for (const int node : skin.nodes) {
    for (int d = 0; d < 3; ++d) points.push_back(skin.at(node, d));
    values.push_back(surface.values[node]);
  }
  const std::vector<int> triangles(skin.triangles.begin(), skin.triangles.end());
  return draw(Surface{points, values, {{triangles, 3, {0, 1, 2}}}, surface.solid});
}

}  // namespace

Html draw(const BodyView& view, std::string_view still_name) {
  const Skin skin(view.surface, std::min(most_vertices, most_numbers / (3 * view.motions.size() +
                                                                        view.fields.size() + 3)));
  Point centre{};
  for (int d = 0; d < 3; ++d) centre[d] = (skin.low[d] + skin.high[d]) / 2;
  const double size = std::hypot(skin.high[0] - skin.low[0], skin.high[1] - skin.low[1],
                                 skin.high[2] - skin.low[2]) /
                      2;
  std::vector<double> points;
  for (const int node : skin.nodes) {
    for (int d = 0; d < 3; ++d) points.push_back((skin.at(node, d) - centre[d]) / size);
  }
  std::vector<float> exact(points.begin(), points.end());
  Json data{{"solid", view.surface.solid},  {"size", size},
            {"points", encoded(exact)},     {"triangles", encoded(skin.triangles)},
            {"edges", encoded(skin.edges)}, {"motions", Json::array()},
            {"marks", Json::array()}};
  for (int k = 0; k <= 4; ++k) {
    const Colour colour = detail::colour_of(k / 4.0);
    data["colours"].push_back({colour.red, colour.green, colour.blue});
  }
  for (const BodyView::Field& field : view.fields)
    data["fields"].push_back(describe_field(field, skin, centre, size));
  for (const BodyView::Motion& motion : view.motions) {
    const std::size_t width = motion.values.size() / (view.surface.points.size() / 3);
    for (std::size_t k = 0; k < points.size(); ++k)
      points[k] = k % 3 < width ? motion.values[skin.nodes[k / 3] * width + k % 3] : 0;
    data["motions"].push_back({{"values", packed(points)}, {"swings", motion.swings}});
  }
  for (const auto& [at, direction, load] : view.marks) {
    Json& mark = data["marks"].emplace_back(Json{{"load", load}});
    for (int d = 0; d < 3; ++d) {
      mark["at"].push_back(std::round(1e4 * (at[d] - centre[d]) / size) / 1e4);
      mark["direction"].push_back(std::round(1e3 * direction[d]) / 1e3);
    }
  }
  return {fmt::format(
      R"(<div class="body-view" data-scene="{}"><div>{}<p>{}</p></div>{}</div><script>{}</script>)",
      escape(data.dump(-1, ' ', false, Json::error_handler_t::replace)),
      still_picture(view.surface, skin).markup, escape(still_name),
      skin.coarsened() ? fmt::format("<p>The view is coarsened to {} of the surface's {} nodes; "
                                     "the .vtu file has all.</p>",
                                     skin.nodes.size(), view.surface.points.size() / 3)
                       : "",
      script)};
}

}  // namespace sheaf::report
