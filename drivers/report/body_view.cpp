#include "report/body_view.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "report/colour_scale.hpp"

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
  return base64({reinterpret_cast<const std::uint8_t*>(values.data()), values.size() * sizeof(T)});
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
      : surface_(surface), vertex_of_(surface.points.size() / 3, -1) {
    for (const Surface::Polygons& polygons : surface.polygons) {
      for (std::size_t first = 0; first < polygons.nodes.size(); first += polygons.stride) {
        for (const int a : polygons.outline) vertex_of_[polygons.nodes[first + a]] = 0;
      }
    }
    for (int node = 0; node < std::ssize(vertex_of_); ++node) {
      if (vertex_of_[node] == 0) shown.push_back(node);
    }
    for (const int node : shown) {
      for (int d = 0; d < 3; ++d)
        low[d] = std::min(low[d], at(node, d)), high[d] = std::max(high[d], at(node, d));
    }
    nodes = shown;
    for (int k = 0; k < std::ssize(nodes); ++k) vertex_of_[nodes[k]] = k;
    for (double cells = 400; nodes.size() > most;
         cells *=
         std::min(0.9, std::sqrt(static_cast<double>(most) / static_cast<double>(nodes.size()))))
      cluster(cells);
    connect();
  }

  [[nodiscard]] double at(int node, int axis) const {
    return surface_.points[3 * std::int64_t{node} + axis];
  }
  [[nodiscard]] bool coarsened() const { return nodes.size() < shown.size(); }

  std::vector<int> shown;  ///< All the surface's nodes.
  std::vector<int> nodes;  ///< Of each vertex.
  std::vector<std::uint16_t> triangles;
  std::vector<std::uint16_t> edges;
  Point low{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  Point high{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};

 private:
  /// One node stands for all in its box of a grid (Rossignac and Borrel, 1993). A thin body keeps
  /// its two sides, and the bounds keep their own nodes.
  void cluster(double cells) {
    double size = 0;
    for (int d = 0; d < 3; ++d) size = std::max(size, high[d] - low[d]);
    std::unordered_map<std::int64_t, int> boxes;
    nodes.clear();
    for (const int node : shown) {
      std::int64_t box = 0;
      for (int d = 0; d < 3; ++d) {
        const double share = high[d] > low[d] ? (at(node, d) - low[d]) / (high[d] - low[d]) : 0;
        const double count = std::ceil(std::max(2.0, cells * (high[d] - low[d]) / size));
        box = box * 1024 + (share < 1e-9       ? 0
                            : share > 1 - 1e-9 ? 1023
                                               : 1 + static_cast<int>(share * count));
      }
      const auto [entry, added] = boxes.try_emplace(box, nodes.size());
      if (added) nodes.push_back(node);
      vertex_of_[node] = entry->second;
    }
  }

  void connect() {
    std::vector<std::array<std::uint16_t, 3>> faces;
    std::vector<std::array<std::uint16_t, 2>> sides;
    for (const auto& [all, stride, outline] : surface_.polygons) {
      const auto count = static_cast<int>(outline.size());
      for (std::size_t first = 0; first < all.size(); first += stride) {
        const auto corner = [&, &own = all, &order = outline](int k) {
          return static_cast<std::uint16_t>(vertex_of_[own[first + order[k % count]]]);
        };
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

Json describe_field(const BodyView::Field& field, const BodyView& view, const Skin& skin,
                    const Point& centre, double size) {
  Json made{{"name", field.name}, {"motion", field.motion}};
  if (field.values.empty()) return made;
  std::vector<double> values;
  values.reserve(skin.nodes.size());
  for (const int node : skin.shown) values.push_back(field.values[node]);
  const auto cut = values.begin() + std::ssize(values) - 1 -
                   (field.singular ? std::max<std::ptrdiff_t>(1, std::ssize(values) / 100) : 0);
  std::ranges::nth_element(values, cut);
  const auto peak = std::ranges::max_element(field.values);
  const double least = std::ranges::min(field.values);
  // A smooth peak keeps its colour.
  const double top =
      field.singular && *peak - least > 1.25 * (*cut - least) && *cut > least ? *cut : *peak;
  values.clear();
  for (const int node : skin.nodes) values.push_back(field.values[node]);
  Point where{};
  for (int d = 0; d < 3; ++d)
    where[d] = (view.surface.points[3 * (peak - field.values.begin()) + d] - centre[d]) / size;
  made.update({{"values", packed(values)},
               {"least", least},
               {"top", top},
               {"peak", *peak},
               {"where", where}});
  return made;
}

}  // namespace

Html draw(const BodyView& view) {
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
    data["fields"].push_back(describe_field(field, view, skin, centre, size));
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
      R"(<div class="body-view" data-scene="{}">{}{}</div><script>{}</script>)",
      escape(data.dump(-1, ' ', false, Json::error_handler_t::replace)), draw(view.surface).markup,
      skin.coarsened() ? fmt::format("<p>The view is coarsened to {} of the surface's {} nodes; "
                                     "the .vtu file has all.</p>",
                                     skin.nodes.size(), skin.shown.size())
                       : "",
      script)};
}

}  // namespace sheaf::report
