#pragma once

#include <array>
#include <span>
#include <string>

#include "report/report.hpp"

namespace sheaf::report {

/// A field on an evenly spaced grid.
struct HeatMap {
  std::string x_label;
  std::string y_label;
  std::array<double, 2> x_range{};  ///< The centres of the first and last cell.
  std::array<double, 2> y_range{};
  int columns = 0;
  int rows = 0;
  std::span<const double> values;  ///< By rows, from the first y.
  std::span<const double> dots_x;  ///< Where the samples are; thinned if there are many.
  std::span<const double> dots_y;
  double squeeze = 1;  ///< How long a unit of x is, in units of y.
};

/// A colour picture with axes and a scale. Values that are not finite are grey.
/// Throws std::invalid_argument if the values do not fill the grid.
Html draw(const HeatMap& map);

}  // namespace sheaf::report
