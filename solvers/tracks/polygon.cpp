#include "sheaf/solvers/tracks/detail/polygon.hpp"

#include <algorithm>
#include <numeric>

#include "sheaf/solvers/detail/checks.hpp"

namespace sheaf::detail {
namespace {

/// Degrees, well above rounding, by which slabs overlap.
constexpr double margin = 1e-9;
/// Degrees by which rounding to six decimals can push a vertex over an edge.
constexpr double rounding = 2e-6;
/// Degrees by which an edge from -180 to 180 may miss a whole turn, as with 179.99999.
constexpr double cut_slack = 3e-5;

struct Ring {
  TrackShape::Line places;  ///< The first comes again at the end.
  std::vector<int> turns;
  double west = HUGE_VAL;
  double east = -HUGE_VAL;
  int pole = 0;  ///< 1 if it circles the north pole, and -1 the south.

  /// Computed one way, so that the copies of a vertex agree to the last bit.
  [[nodiscard]] PlanePoint at(std::size_t i, int shift = 0) const {
    return {places[i].longitude + 360 * (turns[i] + shift), places[i].latitude};
  }
};

/// The smaller side is that of the mean sine of the latitude.
int enclosed_pole(const Ring& ring) {
  double sum = 0;
  for (std::size_t i = 1; i < ring.places.size(); ++i) {
    const PlanePoint a = ring.at(i - 1);
    const PlanePoint b = ring.at(i);
    const double half = (b.y - a.y) * radians_per_degree / 2;
    sum += (b.x - a.x) * std::sin((a.y + b.y) * radians_per_degree / 2) *
           (half == 0 ? 1 : std::sin(half) / half);
  }
  return sum * ring.turns.back() >= 0 ? 1 : -1;
}

Ring make_ring(const TrackShape::Line& given) {
  Ring ring{given, {}};
  TrackShape::Line& places = ring.places;
  if (!places.empty()) places.push_back(places.front());
  places.erase(std::unique(places.begin(), places.end()), places.end());
  require(places.size() > 3, "has a ring with fewer than three corners");
  ring.turns = turns_of(places, true);
  // The short way from 180 to -180 has no length.
  std::size_t kept = 1;
  for (std::size_t i = 1; i < places.size(); ++i) {
    const bool same = ring.at(i).x == ring.at(kept - 1).x && ring.at(i).y == ring.at(kept - 1).y;
    if (same && i + 1 < places.size()) continue;
    kept -= same ? 1 : 0;
    places[kept] = places[i];
    ring.turns[kept++] = ring.turns[i];
  }
  places.resize(kept);
  ring.turns.resize(kept);
  require(kept > 2, "has a ring with fewer than three corners");
  for (std::size_t i = 0; i < kept; ++i) {
    ring.west = std::min(ring.west, ring.at(i).x);
    ring.east = std::max(ring.east, ring.at(i).x);
  }
  require(std::abs(ring.turns.back()) < 2,
          "has a ring that crosses itself, as it circles a pole twice");
  require(ring.east - ring.west <= 1080,
          "has a ring that spans more than the limit of three turns");
  if (ring.turns.back() != 0) ring.pole = enclosed_pole(ring);
  return ring;
}

/// 1 if c is to the left of the line from a to b, -1 to the right, and 0 on it. The products are
/// compared, since a fused difference of equal ones is not 0.
int side(const PlanePoint& a, const PlanePoint& b, const PlanePoint& c) {
  const double first = (b.x - a.x) * (c.y - a.y);
  const double second = (b.y - a.y) * (c.x - a.x);
  return static_cast<int>(first > second) - static_cast<int>(first < second);
}

/// The same for a path that bends at b.
int side(const PlanePoint& a, const PlanePoint& b, const PlanePoint& c, const PlanePoint& p) {
  const int bend = side(a, b, c);
  if (bend > 0) return std::min(side(a, b, p), side(b, c, p));
  return bend < 0 ? std::max(side(a, b, p), side(b, c, p)) : side(a, b, p) + side(b, c, p);
}

/// Whether the ring passes at the start of edge e from one side of edge f to the other. A ring that
/// only touches itself has a clear inside.
bool crosses_at_start(const PlanePoint* e, const PlanePoint* f) {
  const auto is_at = [&](const PlanePoint& p) { return p.x == e->x && p.y == e->y; };
  if (is_at(f[0])) return side(f[-1], f[0], f[1], e[-1]) * side(f[-1], f[0], f[1], e[1]) < 0;
  const bool between = (e->x - f[0].x) * (e->x - f[1].x) + (e->y - f[0].y) * (e->y - f[1].y) < 0;
  return between && side(f[0], f[1], e[0]) == 0 &&
         side(f[0], f[1], e[-1]) * side(f[0], f[1], e[1]) < 0;
}

/// The distance of p to the left of an edge, times the edge's length.
double left_of(const PlanePoint* edge, const PlanePoint& p) {
  return (edge[1].x - edge[0].x) * (p.y - edge[0].y) - (edge[1].y - edge[0].y) * (p.x - edge[0].x);
}

/// Whether edge e, which crosses f, ends just beyond it, where the ring turns back. A spike of no
/// width does that once its vertices are rounded.
bool grazes(const PlanePoint* e, const PlanePoint* f) {
  const double length = std::hypot(f[1].x - f[0].x, f[1].y - f[0].y);
  const auto off = [&](const PlanePoint& p) { return left_of(f, p) / length; };
  const auto turns_back = [&](const PlanePoint& end, const PlanePoint& next) {
    return std::abs(off(end)) <= rounding && off(next) * std::copysign(1, off(end)) <= rounding;
  };
  return turns_back(e[0], e[-1]) || turns_back(e[1], e[2]);
}

void refuse_crossing(const PlanePoint* e, const PlanePoint* f) {
  PlanePoint at{};
  if (side(e[0], e[1], f[0]) * side(e[0], e[1], f[1]) < 0 &&
      side(f[0], f[1], e[0]) * side(f[0], f[1], e[1]) < 0) {
    if (grazes(e, f) || grazes(f, e)) return;
    const double along = left_of(f, e[0]) / (left_of(f, e[0]) - left_of(f, e[1]));
    at = {std::lerp(e[0].x, e[1].x, along), std::lerp(e[0].y, e[1].y, along)};
  } else if (crosses_at_start(e, f)) {
    at = e[0];
  } else if (crosses_at_start(f, e)) {
    at = f[0];
  } else {
    return;
  }
  throw std::invalid_argument("has a ring that crosses itself at longitude " +
                              with_digits(wrapped(at.x), 9) + ", latitude " + with_digits(at.y, 9));
}

/// Sweeps each ring's edges in each slab from south to north.
void refuse_crossings(const PolygonArrays& made) {
  std::vector<std::pair<double, const PlanePoint*>> edges;
  for (const std::uint32_t edge : made.edges) {
    const PlanePoint* ends = &made.vertices[edge & SlabEdge::vertex];
    edges.emplace_back(std::min(ends[0].y, ends[1].y), ends);
    if ((edge & SlabEdge::ends_ring) == 0) continue;
    std::ranges::sort(edges);
    for (std::size_t i = 0; i < edges.size(); ++i) {
      const PlanePoint* e = edges[i].second;
      const double north = std::max(e[0].y, e[1].y);
      for (std::size_t j = i + 1; j < edges.size() && edges[j].first <= north; ++j) {
        const PlanePoint* f = edges[j].second;
        if (std::abs(f - e) > 1) refuse_crossing(e, f);
      }
    }
    edges.clear();
  }
}

/// Rings in the wrong order, or islands given as holes, would otherwise be lost without a word.
void refuse_stray_hole(const Ring& hole, const SlabbedPolygon& outer) {
  const auto in_box = [&](const TrackPlace& place) {
    const double past_west = place.longitude - outer.west;
    return place.latitude >= outer.south && place.latitude <= outer.north &&
           past_west - 360 * std::floor(past_west / 360) <= outer.east - outer.west;
  };
  require(std::ranges::any_of(hole.places, in_box),
          "has a hole outside its polygon; the outer ring comes first, and separate parts need a "
          "MultiPolygon");
}

struct RingEdge {
  std::uint32_t entry;
  std::uint32_t ring;
};

/// Adds every turn of the ring that reaches the polygon's longitudes. Each has one more vertex at
/// either end, so that every edge has one before and one after it.
void add_ring(const Ring& ring, std::uint32_t number, PolygonArrays& made,
              std::vector<RingEdge>& edges) {
  const SlabbedPolygon& polygon = made.polygons[0];
  const std::uint32_t flags =
      (number > 0 ? SlabEdge::of_hole : 0) | (ring.pole > 0 ? SlabEdge::ring_holds_north_pole : 0);
  const std::size_t last = ring.places.size() - 1;
  for (auto shift = static_cast<int>(std::ceil((polygon.west - margin - ring.east) / 360));
       ring.west + 360 * shift <= polygon.east + margin; ++shift) {
    require(made.vertices.size() + last + 3 < SlabEdge::vertex,
            "has more vertices than the limit of 100 million");
    made.vertices.push_back(ring.at(last - 1, shift - ring.turns.back()));
    made.vertices.push_back(ring.at(0, shift));
    for (std::size_t i = 1; i <= last; ++i) {
      const double from = made.vertices.back().x;
      const PlanePoint to = ring.at(i, shift);
      if (std::max(from, to.x) >= polygon.west - margin &&
          std::min(from, to.x) <= polygon.east + margin)
        edges.push_back({flags | static_cast<std::uint32_t>(made.vertices.size() - 1), number});
      made.vertices.push_back(to);
    }
    made.vertices.push_back(ring.at(1, shift + ring.turns.back()));
  }
}

void fill_slabs(const std::vector<RingEdge>& edges, PolygonArrays& made) {
  SlabbedPolygon& polygon = made.polygons[0];
  const auto slabs_of = [&](const RingEdge& edge) {
    const PlanePoint* ends = &made.vertices[edge.entry & SlabEdge::vertex];
    return std::pair{polygon.slab(std::min(ends[0].x, ends[1].x) - margin),
                     polygon.slab(std::max(ends[0].x, ends[1].x) + margin) + 1};
  };
  // Long edges are in many slabs, so those must be few.
  for (polygon.slabs = static_cast<std::int32_t>(edges.size() / 2 + 1);; polygon.slabs /= 2) {
    polygon.slabs_per_degree = polygon.slabs / (polygon.east - polygon.west);
    std::size_t entries = 0;
    for (const RingEdge& edge : edges) entries += slabs_of(edge).second - slabs_of(edge).first;
    if (entries <= 6 * edges.size()) break;
  }
  std::vector<std::uint32_t>& starts = made.slab_starts;
  starts.resize(polygon.slabs + 1);
  for (const RingEdge& edge : edges) {
    for (auto [slab, end] = slabs_of(edge); slab < end; ++slab) ++starts[slab];
  }
  std::inclusive_scan(starts.begin(), starts.end(), starts.begin());
  made.edges.resize(starts.back());
  std::vector<std::uint32_t> later_ring(polygon.slabs, UINT32_MAX);
  for (auto edge = edges.rbegin(); edge != edges.rend(); ++edge) {
    for (auto [slab, end] = slabs_of(*edge); slab < end; ++slab) {
      made.edges[--starts[slab]] =
          edge->entry | (later_ring[slab] != edge->ring ? SlabEdge::ends_ring : 0);
      later_ring[slab] = edge->ring;
    }
  }
}

}  // namespace

std::vector<int> turns_of(const TrackShape::Line& line, bool closed) {
  const std::size_t size = line.size();
  std::vector<int> turns(size);
  bool is_cut = true;
  for (std::size_t i = 1; i < size; ++i) {
    const TrackPlace& a = line[i - 1];
    const TrackPlace& b = line[i];
    const double jump = b.longitude - a.longitude;
    turns[i] = turns[i - 1];
    if (std::abs(jump) <= 180) continue;
    turns[i] -= static_cast<int>(std::lround(jump / 360));
    // A cut ring may run along a pole, or right round the Earth from one side of its cut.
    const bool along_pole = std::abs(a.latitude) == 90 && a.latitude == b.latitude;
    const auto in_line = [](const TrackPlace& p, const TrackPlace& q) {
      return std::abs(p.longitude - q.longitude) <= cut_slack;
    };
    const bool from_cut = closed ? in_line(line[i > 1 ? i - 2 : size - 2], a) ||
                                       in_line(line[i + 1 < size ? i + 1 : 1], b)
                                 : size == 2;
    is_cut = is_cut && (along_pole || (std::abs(std::abs(jump) - 360) <= cut_slack && from_cut));
  }
  if (is_cut) std::ranges::fill(turns, 0);
  return turns;
}

PolygonArrays slab_polygon(const TrackShape::Polygon& polygon, bool& short_way) {
  require(!polygon.empty(), "has a polygon without a ring");
  PolygonArrays made;
  std::vector<RingEdge> edges;
  for (std::uint32_t number = 0; number < polygon.size(); ++number) {
    const Ring ring = make_ring(polygon[number]);
    short_way = short_way || std::ranges::count(ring.turns, 0) < std::ssize(ring.turns);
    if (number == 0) {
      const auto [south, north] = std::ranges::minmax(ring.places, {}, &TrackPlace::latitude);
      const double west = ring.west - margin;
      made.polygons.push_back({west, std::min(ring.east + margin, west + 360),
                               ring.pole < 0 ? -90 : south.latitude,
                               ring.pole > 0 ? 90 : north.latitude});
    } else if (ring.pole != 0) {
      SlabbedPolygon& own = made.polygons[0];
      (ring.pole > 0 ? own.hole_at_north_pole : own.hole_at_south_pole) = true;
    }
    if (number > 0) refuse_stray_hole(ring, made.polygons[0]);
    add_ring(ring, number, made, edges);
  }
  fill_slabs(edges, made);
  refuse_crossings(made);
  return made;
}

}  // namespace sheaf::detail
