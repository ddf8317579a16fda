#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "report/report.hpp"

namespace sheaf::report {

/// A field on the sphere. Angles are degrees, and longitudes may count from -180 or from 0.
struct GlobeMap {
  struct Region {
    std::string name;
    std::vector<bool> cells;  ///< In the order of the values.
    bool dashed = false;
  };

  struct Contour {
    using Position = std::array<double, 2>;  ///< Longitude and latitude.

    std::string name;
    std::vector<std::array<Position, 2>> segments;  ///< Short ones.
  };

  struct Mark {
    double latitude = 0;
    double longitude = 0;
    std::string label;
  };

  int latitudes = 0;               ///< Row r is centred on 90 - (r + 0.5) * 180 / latitudes.
  int longitudes = 0;              ///< Column c is centred on c * 360 / longitudes.
  std::span<const double> values;  ///< By rows.
  std::vector<Region> regions;     ///< Outlined, and named in a legend.
  std::vector<Mark> marks;
  std::span<const double> dots_latitude;  ///< Where the samples are; thinned if there are many.
  std::span<const double> dots_longitude;
  std::vector<Contour> contours;  ///< Named in the legend too.
};

/// An equal-area map with a graticule and a scale. A pixel that covers several cells shows the
/// highest. Throws std::invalid_argument if the values or a region do not fill the grid.
Html draw(const GlobeMap& map);

}  // namespace sheaf::report
