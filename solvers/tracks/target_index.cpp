#include "sheaf/solvers/tracks/detail/target_index.hpp"

#include <algorithm>

#include "sheaf/kernels/host/detail/on_threads.hpp"
#include "sheaf/solvers/detail/memory.hpp"

namespace sheaf::detail {
namespace {

constexpr double most_parts = 5e8;

GeoBox bounds_of(const Capsule& capsule) {
  const GeoBox line = box_of(capsule.from, capsule.to);
  const double angle = std::min(capsule.radius / earth_radius, std::numbers::pi) * (1 + 1e-9);
  const double south = line.south - angle * degrees_per_radian;
  const double north = line.north + angle * degrees_per_radian;
  if (south <= -90 || north >= 90) return make_box(-180, 180, south, north);
  const double sine =
      std::sin(angle) / std::cos(std::max(line.north, -line.south) * radians_per_degree);
  const double half = std::asin(std::min(sine, 1.0)) * degrees_per_radian;
  return make_box(line.west - half, line.east + half, south, north);
}

/// Halves the leaves along their longer side. place(leaf) appends a leaf, or a subtree for it.
template <class Place>
void build(std::span<TargetNode> leaves, std::int32_t target, std::vector<TargetNode>& nodes,
           const Place& place) {
  if (leaves.size() == 1) return place(leaves[0]);
  const auto x = [](const TargetNode& leaf) { return leaf.box.west + leaf.box.east; };
  const auto y = [](const TargetNode& leaf) { return leaf.box.south + leaf.box.north; };
  GeoBox box = leaves[0].box;
  GeoBox middles{x(leaves[0]), x(leaves[0]), y(leaves[0]), y(leaves[0])};
  for (const TargetNode& leaf : leaves) {
    box.include(leaf.box);
    middles.include({x(leaf), x(leaf), y(leaf), y(leaf)});
  }
  const std::size_t half = leaves.size() / 2;
  const bool wide = middles.east - middles.west > middles.north - middles.south;
  std::ranges::nth_element(leaves, leaves.begin() + half, {},
                           [&](const TargetNode& leaf) { return wide ? x(leaf) : y(leaf); });
  const std::size_t own = nodes.size();
  nodes.push_back({box, 0, target, PartKind::none, 0});
  build(leaves.first(half), target, nodes, place);
  build(leaves.subspan(half), target, nodes, place);
  nodes[own].size = static_cast<std::int32_t>(nodes.size() - own);
}

/// `parts` are the leaves, with those of a target together.
void build_tree(std::vector<TargetNode> parts, std::size_t targets, TargetIndex& index) {
  std::vector<TargetNode> wholes;
  wholes.reserve(targets);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    if (wholes.empty() || wholes.back().target != parts[k].target)
      wholes.push_back({parts[k].box, 0, parts[k].target, {}, static_cast<std::int32_t>(k)});
    wholes.back().box.include(parts[k].box);
    ++wholes.back().size;
  }
  index.roots.resize(targets);
  if (targets == 0) return;
  std::vector<TargetNode>& nodes = index.nodes;
  nodes.reserve(2 * parts.size());
  build(wholes, -1, nodes, [&](const TargetNode& whole) {
    index.roots[whole.target] = static_cast<std::int32_t>(nodes.size());
    build(std::span(parts).subspan(whole.part, whole.size), whole.target, nodes,
          [&](const TargetNode& leaf) { nodes.push_back(leaf); });
  });
}

/// Calls piece(from, to) along a line, for pieces that are as good as great circles.
template <class Piece>
bool cut_line(const TrackShape::Line& line, const Piece& piece) {
  constexpr double metres_per_degree = earth_radius * radians_per_degree;
  const std::vector<int> turns = turns_of(line, false);
  for (std::size_t i = 1; i < line.size(); ++i) {
    const TrackPlace& start = line[i - 1];
    const double north = line[i].latitude - start.latitude;
    const double east = line[i].longitude - start.longitude + 360 * (turns[i] - turns[i - 1]);
    TrackPlace from = start;
    for (double along = 0; along < 1;) {
      // A step changes the distance from the Earth's axis by up to a quarter.
      const double width = 1.25 * std::cos(from.latitude * radians_per_degree) * east;
      const double metres = metres_per_degree * std::hypot(north, width);
      along += std::min(straight_length(from.latitude) / metres, 10 / std::abs(east));
      const TrackPlace to = along >= 1 ? line[i]
                                       : TrackPlace{start.latitude + along * north,
                                                    wrapped(start.longitude + along * east)};
      piece(from, to);
      from = to;
    }
  }
  return std::ranges::count(turns, 0) < std::ssize(turns);
}

/// About how many parts they make, without making them.
double count_parts(std::span<const TrackShape> shapes) {
  double parts = 0;
  for (const TrackShape& shape : shapes) {
    parts += static_cast<double>(shape.points.size() + shape.polygons.size());
    for (const TrackShape::Line& line : shape.lines) {
      const std::vector<int> turns = turns_of(line, false);
      for (std::size_t i = 1; i < line.size(); ++i) {
        const double east =
            line[i].longitude - line[i - 1].longitude + 360 * (turns[i] - turns[i - 1]);
        parts += 1 + 800 * (std::abs(line[i].latitude - line[i - 1].latitude) + std::abs(east));
      }
    }
  }
  return parts;
}

struct Slabbed {
  std::vector<PolygonArrays> polygons;
  bool short_way = false;
};

std::vector<Slabbed> slab_all(std::span<const TrackShape> shapes) {
  std::vector<Slabbed> all(shapes.size());
  for_each_on_threads(std::ssize(shapes), [&](std::int64_t k) {
    try {
      for (const TrackShape::Polygon& polygon : shapes[k].polygons)
        all[k].polygons.push_back(slab_polygon(polygon, all[k].short_way));
    } catch (const std::invalid_argument& error) {
      refuse_shape(shapes, k, error.what());
    }
  });
  return all;
}

void append(const PolygonArrays& one, PolygonArrays& all) {
  SlabbedPolygon& polygon = all.polygons.emplace_back(one.polygons[0]);
  const auto add = [](const auto& from, auto& to) {
    to.insert(to.end(), from.begin(), from.end());
    return std::ssize(to) - std::ssize(from);
  };
  polygon.first_slab = add(one.slab_starts, all.slab_starts);
  polygon.first_edge = add(one.edges, all.edges);
  polygon.first_vertex = add(one.vertices, all.vertices);
}

void require_room(double parts) {
  if (parts > most_parts) {
    throw std::length_error(
        "the targets have more than the limit of 500 million parts; a line has one for every 150 "
        "m");
  }
  constexpr double part_bytes = 2 * sizeof(Capsule) + 4 * sizeof(TargetNode) + 96;
  if (parts > 1e5) require_more_memory(Space::openmp, part_bytes * parts, "indexing the targets");
}

}  // namespace

std::string label_of(std::span<const TrackShape> shapes, std::int64_t row) {
  std::string name = shapes[row].name;
  if (name.empty()) return std::to_string(row + 1);
  std::ranges::replace_if(name, [](unsigned char c) { return c < ' ' || c == 127; }, '?');
  if (name.size() <= 60) return "'" + name + "'";
  std::size_t end = 60;
  while (end > 0 && (name[end] & 0xC0) == 0x80) --end;  // not within a character
  return "'" + name.substr(0, end) + "...'";
}

void refuse_shape(std::span<const TrackShape> shapes, std::int64_t row, const std::string& rest) {
  throw TrackRowError(row, "the target " + label_of(shapes, row) + " " + rest);
}

TargetIndex index_targets(std::span<const TrackTarget> targets) {
  require_room(static_cast<double>(targets.size()));
  TargetIndex index;
  std::vector<TargetNode> parts;
  parts.reserve(targets.size());
  index.capsules.reserve(targets.size());
  for (std::int32_t k = 0; k < std::ssize(targets); ++k) {
    const TrackPlace place{targets[k].latitude, targets[k].longitude};
    index.capsules.push_back({place, place, targets[k].radius});
    parts.push_back({bounds_of(index.capsules.back()), 1, k, PartKind::point, k});
  }
  build_tree(std::move(parts), targets.size(), index);
  return index;
}

TargetIndex index_shapes(std::span<const TrackShape> shapes, std::vector<std::int64_t>& short_way) {
  require_room(count_parts(shapes));
  std::vector<Slabbed> slabbed = slab_all(shapes);
  TargetIndex index;
  std::vector<TargetNode> parts;
  for (std::int32_t k = 0; k < std::ssize(shapes); ++k) {
    const auto add_capsule = [&](const TrackPlace& from, const TrackPlace& to) {
      const Capsule capsule{from, to, shapes[k].radius};
      parts.push_back({bounds_of(capsule), 1, k, from == to ? PartKind::point : PartKind::line,
                       static_cast<std::int32_t>(index.capsules.size())});
      index.capsules.push_back(capsule);
    };
    bool jumps = slabbed[k].short_way;
    for (const TrackPlace& point : shapes[k].points) add_capsule(point, point);
    for (const TrackShape::Line& line : shapes[k].lines)
      jumps = cut_line(line, add_capsule) || jumps;
    for (const PolygonArrays& one : slabbed[k].polygons) {
      const SlabbedPolygon& polygon = one.polygons[0];
      parts.push_back({make_box(polygon.west, polygon.east, polygon.south, polygon.north), 1, k,
                       PartKind::polygon,
                       static_cast<std::int32_t>(index.polygons.polygons.size())});
      append(one, index.polygons);
    }
    slabbed[k] = {};
    if (jumps) short_way.push_back(k);
  }
  build_tree(std::move(parts), shapes.size(), index);
  return index;
}

}  // namespace sheaf::detail
