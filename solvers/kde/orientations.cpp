#include "sheaf/solvers/kde/orientations.hpp"

#include <cmath>

#include "sheaf/solvers/detail/checks.hpp"

namespace sheaf {
namespace {

double from_north(double degrees) { return degrees - 360 * std::floor(degrees / 360); }

/// From the trend of a line or a pole to the azimuth that is measured.
double turn_of(KdeOrientation kind) {
  return kind == KdeOrientation::trend_plunge ? 0 : kind == KdeOrientation::strike_dip ? 90 : 180;
}

}  // namespace

std::vector<std::vector<double>> to_directions(KdeOrientation kind,
                                               std::span<const double> azimuths,
                                               std::span<const double> angles) {
  detail::require(azimuths.size() == angles.size(), "give an angle for each azimuth");
  const bool line = kind == KdeOrientation::trend_plunge;
  std::vector<std::vector<double>> columns(2);
  for (std::int64_t row = 0; row < std::ssize(angles); ++row) {
    if (!(std::abs(azimuths[row]) <= 360)) {
      const char* name = line                                 ? "trend"
                         : kind == KdeOrientation::strike_dip ? "strike"
                                                              : "dip direction";
      throw KdeRowError(row, std::string("the ") + name + " " + detail::shortest(azimuths[row]) +
                                 " is not from -360 to 360");
    }
    if (!(angles[row] >= (line ? -90 : 0) && angles[row] <= 90)) {
      const bool swapped = angles[row] > 90 && angles[row] <= 360 && std::abs(azimuths[row]) <= 90;
      throw KdeRowError(row, (line ? "the plunge " : "the dip ") + detail::shortest(angles[row]) +
                                 (line ? " is not from -90 to 90" : " is not from 0 to 90") +
                                 (swapped ? "; are the two columns swapped?" : ""));
    }
    columns[0].push_back(line ? angles[row] : 90 - angles[row]);
    columns[1].push_back(from_north(azimuths[row] - turn_of(kind)));
  }
  return columns;
}

std::array<double, 2> to_orientation(KdeOrientation kind, double latitude, double longitude) {
  if (kind == KdeOrientation::trend_plunge) return {from_north(longitude), latitude};
  return {from_north(longitude + turn_of(kind) + (latitude < 0 ? 180 : 0)),
          90 - std::abs(latitude)};
}

}  // namespace sheaf
