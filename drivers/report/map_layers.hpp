#pragma once

// What the projections of a GlobeMap share.

#include <functional>

#include "report/axis.hpp"
#include "report/colour_scale.hpp"
#include "report/globe_map.hpp"

namespace sheaf::report::detail {

/// For text that must show on any colour.
inline constexpr std::string_view haloed =
    R"(fill="#fff" stroke="#1c2430" stroke-width="2" stroke-linejoin="round" paint-order="stroke")";

struct Projection {
  Point corner;  ///< The image's top left, in the figure's units.
  Point size;
  int width;  ///< In pixels.
  int height;
  std::vector<std::int64_t> cells;  ///< That each pixel shows, by rows; -1 for none.
  /// From a latitude and a longitude, to the figure's units.
  std::function<Point(double, double)> place;
  bool clips = true;  ///< It leaves out part of the sphere.
};

/// Throws std::invalid_argument if the values or a region do not fill the grid.
void check(const GlobeMap& map);

/// The colours, with the regions and contours.
std::string picture(const GlobeMap& map, const Projection& projection, const ColourScale& scale);
std::string samples_and_marks(const GlobeMap& map, const Projection& projection);
/// It starts at `bottom`, and moves that down.
std::string legend(const GlobeMap& map, int& bottom);

}  // namespace sheaf::report::detail
