#pragma once

// Maps of a part of the sphere. Their cells tile that part, from its north and west.

#include "report/globe_map.hpp"

namespace sheaf::report {

/// `east` is above `west`, by at most 360.
struct MapBox {
  double south;
  double north;
  double west;
  double east;
};

/// With straight meridians and parallels, and true shapes at the middle latitude.
Html draw_box(const GlobeMap& map, const MapBox& box);

/// What a stereonet shows. The cells tile that hemisphere from trend 0, or else the whole globe.
enum class Hemisphere { lower, upper, lower_of_globe };

/// Schmidt's equal-area net. Latitude is plunge, which is positive in the lower hemisphere, and
/// longitude is trend.
Html draw_stereonet(const GlobeMap& map, Hemisphere hemisphere);

}  // namespace sheaf::report
