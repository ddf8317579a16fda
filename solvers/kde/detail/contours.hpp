#pragma once

#include "sheaf/solvers/kde/kde.hpp"

namespace sheaf::detail {

/// Values at the nodes of a rectangle in the plane. x and y rise.
struct NodeField {
  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> values;  ///< For each y, for each x.
};

/// Where the field reaches `level`, by marching squares. The rectangle's edge closes the rings.
std::vector<KdeRegion::Polygon> polygons_above(const NodeField& field, double level);

}  // namespace sheaf::detail
