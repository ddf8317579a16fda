#pragma once

#include "sheaf/solvers/scan/scan.hpp"

namespace sheaf {

/// The points at which a x + b y <= c.
struct ScanHalfPlane {
  double a = 0;
  double b = 0;
  double c = 0;
};

/// What up to 100 half planes have in common. Throws std::invalid_argument unless that is bounded,
/// and has an area.
[[nodiscard]] ScanPolygon make_scan_polygon(const std::vector<ScanHalfPlane>& sides);

/// Whether a point is in one of these convex polygons, or on its edge.
[[nodiscard]] bool region_holds(const std::vector<ScanPolygon>& region, const ScanPoint& point);

}  // namespace sheaf
