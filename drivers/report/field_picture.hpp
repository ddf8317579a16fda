#pragma once

#include <span>
#include <vector>

#include "report/report.hpp"

namespace sheaf::report {

/// A field on a surface of flat polygons.
struct Surface {
  struct Polygons {
    std::span<const int> nodes;  ///< `stride` for each polygon.
    int stride;
    std::vector<int> outline;  ///< Which of them go round it.
  };

  std::span<const double> points;  ///< x, y and z of each node.
  std::span<const double> values;
  std::vector<Polygons> polygons;
  bool solid = false;  ///< Seen from above a corner, rather than along z.
};

/// A colour picture with a scale, and the polygons' edges where they are large enough to see.
Html draw(const Surface& surface);

}  // namespace sheaf::report
