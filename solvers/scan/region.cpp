#include "sheaf/solvers/scan/region.hpp"

#include <algorithm>
#include <cmath>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/scan/detail/region.hpp"

namespace sheaf {
namespace detail {
namespace {

using Part = ScanDataError::Part;

/// How far the point is to the left of edge k.
double left_of(const ScanPolygon& polygon, std::size_t k, double x, double y) {
  const auto [x0, y0] = polygon[k];
  const auto [x1, y1] = polygon[(k + 1) % polygon.size()];
  const double length = std::sqrt((x1 - x0) * (x1 - x0) + (y1 - y0) * (y1 - y0));
  return ((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)) / length;
}

/// What rounding may move a corner by.
double margin_of(const ScanPolygon& polygon) {
  double most = 0;
  for (const auto& [x, y] : polygon) most = std::max({most, std::abs(x), std::abs(y)});
  return 1e-12 * most;
}

/// Anticlockwise, and with no corner repeated.
ScanPolygon tidied(ScanPolygon polygon) {
  polygon.erase(std::ranges::unique(polygon).begin(), polygon.end());
  if (polygon.size() > 1 && polygon.front() == polygon.back()) polygon.pop_back();
  if (area_of(polygon) < 0) std::ranges::reverse(polygon);
  return polygon;
}

/// Whether an edge of the first has all of the second on its outside.
bool parts(const ScanPolygon& first, const ScanPolygon& second) {
  const double margin = margin_of(first);
  for (std::size_t k = 0; k < first.size(); ++k) {
    if (std::ranges::all_of(second, [&](const auto& corner) {
          return left_of(first, k, corner[0], corner[1]) <= margin;
        }))
      return true;
  }
  return false;
}

}  // namespace

double area_of(const ScanPolygon& polygon) {
  double twice = 0;
  for (std::size_t k = 2; k < polygon.size(); ++k) {
    const auto [x, y] = polygon[0];
    twice += (polygon[k - 1][0] - x) * (polygon[k][1] - y) -
             (polygon[k - 1][1] - y) * (polygon[k][0] - x);
  }
  return twice / 2;
}

bool polygon_holds(const ScanPolygon& polygon, double x, double y, double margin) {
  for (std::size_t k = 0; k < polygon.size(); ++k) {
    if (left_of(polygon, k, x, y) < -margin) return false;
  }
  return true;
}

void settle_region(const ScanData& data, ScanStudy& study) {
  for (const ScanPolygon& given : data.region) {
    const auto require = [&](bool holds, const char* cause) {
      if (!holds) throw ScanDataError(Part::region, std::ssize(study.region), cause);
    };
    require(given.size() <= 1000 && study.region.size() < 1000,
            "this passes the limit of 1,000 polygons, of 1,000 corners");
    const ScanPolygon polygon = tidied(given);
    const double margin = margin_of(polygon);
    require(margin < 1e88 && area_of(polygon) > 0, "the polygon must be finite, and have an area");
    require(std::ranges::all_of(polygon,
                                [&](const auto& corner) {
                                  return polygon_holds(polygon, corner[0], corner[1], margin);
                                }),
            "the polygon is not convex; give its convex parts");
    const auto extent = [&](int d) {
      const auto [low, high] =
          std::ranges::minmax(polygon, {}, [&](const auto& c) { return c[d]; });
      return high[d] - low[d];
    };
    require(area_of(polygon) > 1e-4 * extent(0) * extent(1),
            "the polygon is below the limit of 1e-4 of its bounding box");
    for (const ScanPolygon& earlier : study.region)
      require(parts(earlier, polygon) || parts(polygon, earlier),
              "this overlaps an earlier polygon");
    study.area += area_of(polygon);
    study.region.push_back(polygon);
  }
  for (int i = 0; i < std::ssize(data.locations); ++i) {
    if (study.location_of[study.site_of[i]] != i)
      throw ScanDataError(Part::locations, i, "two cases at one point cannot arise in this model");
    if (!region_holds(study.region, data.locations[i].point))
      throw ScanDataError(Part::locations, i, "this is outside the region");
  }
  for (int c = 0; c < std::ssize(data.centers); ++c) {
    if (!region_holds(study.region, data.centers[c]))
      throw ScanDataError(Part::centers, c, "this centre is outside the region");
  }
}

}  // namespace detail

bool region_holds(const std::vector<ScanPolygon>& region, const ScanPoint& point) {
  return std::ranges::any_of(region, [&](const ScanPolygon& polygon) {
    return detail::polygon_holds(detail::tidied(polygon), point[0], point[1],
                                 detail::margin_of(polygon));
  });
}

ScanPolygon make_scan_polygon(const std::vector<ScanHalfPlane>& sides) {
  detail::require(sides.size() >= 3 && sides.size() <= 100, "a polygon has 3 to 100 sides");
  const auto allows = [&](double x, double y, double offset) {
    return std::ranges::all_of(sides, [&](const ScanHalfPlane& s) {
      const double size = std::abs(s.a * x) + std::abs(s.b * y) + std::abs(offset * s.c);
      return s.a * x + s.b * y - offset * s.c <= 1e-12 * size;
    });
  };
  ScanPolygon corners;
  for (const ScanHalfPlane& s : sides) {
    // An unbounded polygon runs on for ever along one of its sides.
    detail::require(!allows(s.b, -s.a, 0) && !allows(-s.b, s.a, 0),
                    "these sides do not close a polygon");
    for (const ScanHalfPlane& t : std::span(sides.data(), &s)) {
      const double cross = s.a * t.b - s.b * t.a;
      const double x = (s.c * t.b - s.b * t.c) / cross;
      const double y = (s.a * t.c - s.c * t.a) / cross;
      if (std::abs(x) < 1e100 && std::abs(y) < 1e100 && allows(x, y, 1)) corners.push_back({x, y});
    }
  }
  std::array<double, 2> middle{};
  for (const auto& corner : corners) {
    for (const int d : {0, 1}) middle[d] += corner[d] / static_cast<double>(corners.size());
  }
  std::ranges::sort(corners, {},
                    [&](const auto& c) { return std::atan2(c[1] - middle[1], c[0] - middle[0]); });
  // Three sides may meet at one corner.
  const auto same = [margin = 100 * detail::margin_of(corners)](const auto& a, const auto& b) {
    return std::hypot(a[0] - b[0], a[1] - b[1]) <= margin;
  };
  corners.erase(std::ranges::unique(corners, same).begin(), corners.end());
  if (corners.size() > 1 && same(corners.front(), corners.back())) corners.pop_back();
  detail::require(detail::area_of(corners) > 0, "these sides have no area in common");
  return corners;
}

}  // namespace sheaf
