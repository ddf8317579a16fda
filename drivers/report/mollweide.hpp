#pragma once

// Mollweide's equal-area projection, centred on longitude 0.

#include <cstdint>
#include <vector>

#include "report/axis.hpp"
#include "report/globe_map.hpp"

namespace sheaf::report::detail {

/// Degrees to the unit disc, with y pointing north. A map is twice as wide as it is high.
Point mollweide(double latitude, double longitude);

/// The cell that each pixel of a map shows, by rows from the top; -1 off the globe. Of several
/// cells it is the highest, so that a narrow peak survives.
std::vector<std::int64_t> cells_shown(const GlobeMap& map, int width, int height);

}  // namespace sheaf::report::detail
