#pragma once

// The convex polygons of the continuous Poisson model.

#include "sheaf/solvers/scan/detail/study.hpp"

namespace sheaf::detail {

/// Positive if its corners go anticlockwise.
double area_of(const ScanPolygon& polygon);
/// Of one that goes anticlockwise. Its edge counts, to within `margin`.
bool polygon_holds(const ScanPolygon& polygon, double x, double y, double margin = 0);
/// Checks the region, the cases and the centres, and fills in the region and its area.
void settle_region(const ScanData& data, ScanStudy& study);

}  // namespace sheaf::detail
