#pragma once

// Polygons in longitude and latitude. Each is cut into slabs of longitude that list their edges,
// so that a ray to the north pole meets only a few.

#include <vector>

#include "sheaf/solvers/tracks/detail/geo_box.hpp"

namespace sheaf::detail {

/// Longitude, continued past 180 where its ring goes on, and latitude.
struct alignas(16) PlanePoint {
  double x;
  double y;
};

struct SlabbedPolygon {
  double west;  ///< At most a turn apart.
  double east;
  double south;
  double north;
  double slabs_per_degree;
  std::int32_t slabs;
  bool hole_at_north_pole;
  bool hole_at_south_pole;
  /// Where its own part of each array starts.
  std::int64_t first_slab;
  std::int64_t first_edge;
  std::int64_t first_vertex;

  [[nodiscard]] SHEAF_PORTABLE_FUNCTION int slab(double x) const {
    return static_cast<int>(lesser(greater((x - west) * slabs_per_degree, 0.0), slabs - 1.0));
  }
};

/// An entry of a slab: the edge from a vertex to the next, and flags. A ring's are together.
struct SlabEdge {
  static constexpr std::uint32_t ends_ring = 1U << 31U;
  static constexpr std::uint32_t ring_holds_north_pole = 1U << 30U;
  static constexpr std::uint32_t of_hole = 1U << 29U;
  static constexpr std::uint32_t vertex = of_hole - 1;
};

struct Polygons {
  /// A place this many degrees from an edge, about distance_tie, is on it.
  static constexpr double tie = 1e-13;

  const SlabbedPolygon* polygons;
  const std::uint32_t* slab_starts;
  const std::uint32_t* edges;
  const PlanePoint* vertices;

  [[nodiscard]] SHEAF_PORTABLE_FUNCTION bool holds(int which, const TrackPlace& place) const {
    const SlabbedPolygon& polygon = polygons[which];
    const double y = place.latitude;
    if (y < polygon.south - tie || y > polygon.north + tie) return false;
    if (std::fabs(y) == 90)
      return !(y > 0 ? polygon.hole_at_north_pole : polygon.hole_at_south_pole);
    const double x =
        place.longitude - 360 * std::floor((place.longitude - polygon.west) * (1 / 360.0));
    if (x > polygon.east + 1e-10) return false;
    const std::uint32_t* start = slab_starts + polygon.first_slab + polygon.slab(x);
    bool in_outline = false;
    bool odd = false;
    bool on_ring = false;
    for (std::uint32_t k = start[0]; k < start[1]; ++k) {
      const std::uint32_t edge = edges[polygon.first_edge + k];
      const PlanePoint* ends = vertices + polygon.first_vertex + (edge & SlabEdge::vertex);
      const PlanePoint a = ends[0];
      const PlanePoint b = ends[1];
      const bool straddles = (a.x <= x) != (b.x <= x);
      if (y < lesser(a.y, b.y) - tie) {
        odd = odd != straddles;
      } else if (y <= greater(a.y, b.y) + tie) {
        const double left = (b.x - a.x) * (y - a.y) - (b.y - a.y) * (x - a.x);
        odd = odd != (straddles && (left < 0) == (a.x < b.x));
        on_ring =
            on_ring || (x >= lesser(a.x, b.x) - tie && x <= greater(a.x, b.x) + tie &&
                        std::fabs(left) <= tie * (std::fabs(b.x - a.x) + std::fabs(b.y - a.y)));
      }
      if ((edge & SlabEdge::ends_ring) == 0) continue;
      const bool inside = odd != ((edge & SlabEdge::ring_holds_north_pole) != 0);
      if ((edge & SlabEdge::of_hole) == 0) {
        in_outline = inside || on_ring;
      } else if (inside && !on_ring) {
        return false;
      }
      odd = on_ring = false;
    }
    return in_outline;
  }

  /// Whether test(a, b) holds for an edge that may lie between these longitudes, in their turn.
  template <class Test>
  SHEAF_PORTABLE_FUNCTION bool any_edge(int which, double west, double east,
                                        const Test& test) const {
    const SlabbedPolygon& polygon = polygons[which];
    const std::uint32_t* starts = slab_starts + polygon.first_slab;
    for (int turn = static_cast<int>(std::ceil((polygon.west - east) * (1 / 360.0)));
         west + 360 * turn <= polygon.east; ++turn) {
      const double shift = 360.0 * turn;
      const std::uint32_t end = starts[polygon.slab(east + shift) + 1];
      for (std::uint32_t k = starts[polygon.slab(west + shift)]; k < end; ++k) {
        const PlanePoint* ends =
            vertices + polygon.first_vertex + (edges[polygon.first_edge + k] & SlabEdge::vertex);
        if (test(PlanePoint{ends[0].x - shift, ends[0].y},
                 PlanePoint{ends[1].x - shift, ends[1].y}))
          return true;
      }
    }
    return false;
  }

  [[nodiscard]] SHEAF_PORTABLE_FUNCTION bool has_edge_in(int which, const GeoBox& box) const {
    const double west = box.west;
    const double east = box.east;
    const double south = box.south;
    const double north = box.north;
    return any_edge(which, west, east, [=](PlanePoint a, PlanePoint b) {
      if (greater(a.y, b.y) < south || lesser(a.y, b.y) > north || greater(a.x, b.x) < west ||
          lesser(a.x, b.x) > east)
        return false;
      const double dx = b.x - a.x;
      const double dy = b.y - a.y;
      return std::fabs(dx * (south + north - 2 * a.y) - dy * (west + east - 2 * a.x)) <=
             std::fabs(dx) * (north - south) + std::fabs(dy) * (east - west);
    });
  }

  /// Calls found(fraction) where the line from `start` by `step` meets an edge, perhaps twice.
  template <class Found>
  SHEAF_PORTABLE_FUNCTION void crossings(int which, PlanePoint start, PlanePoint step,
                                         const Found& found) const {
    const double south = start.y + lesser(step.y, 0.0) - tie;
    const double north = start.y + greater(step.y, 0.0) + tie;
    any_edge(which, start.x + lesser(step.x, 0.0), start.x + greater(step.x, 0.0),
             [&](PlanePoint a, PlanePoint b) {
               if (greater(a.y, b.y) < south || lesser(a.y, b.y) > north) return false;
               const double across = step.x * (b.y - a.y) - step.y * (b.x - a.x);
               if (across == 0) return false;
               const double dx = a.x - start.x;
               const double dy = a.y - start.y;
               const double along_edge = (dx * step.y - dy * step.x) / across;
               if (along_edge >= -1e-6 && along_edge <= 1 + 1e-6)
                 found((dx * (b.y - a.y) - dy * (b.x - a.x)) / across);
               return false;
             });
  }
};

/// The arrays that a Polygons reads.
struct PolygonArrays {
  std::vector<SlabbedPolygon> polygons;
  std::vector<std::uint32_t> slab_starts;
  std::vector<std::uint32_t> edges;
  std::vector<PlanePoint> vertices;
};

/// Of one polygon, whose places are valid. Sets `short_way` if an edge was taken across longitude
/// 180. Throws std::invalid_argument, with the rest of a sentence about the polygon.
PolygonArrays slab_polygon(const TrackShape::Polygon& polygon, bool& short_way);

/// The whole turns to add to each longitude of a line or a closed ring, so that it has no jump of
/// over 180 degrees; all 0 for one that is already cut at longitude 180.
std::vector<int> turns_of(const TrackShape::Line& line, bool closed);

}  // namespace sheaf::detail
