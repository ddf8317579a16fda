#include "sheaf/solvers/gp/detail/places.hpp"

#include <algorithm>
#include <cmath>
#include <regex>

#include "sheaf/kernels/sphere/detail/angles.hpp"
#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/tracks/tracks.hpp"

namespace sheaf::detail {
namespace {

/// From -180 up to but without 180, exactly.
double wrapped(double longitude) {
  const double within = std::remainder(longitude, 360.0);
  return within == 180 ? -180 : within;
}

/// The first input that has a word of these in its name, and no value beyond the limit.
int input_like(const GpData& data, const std::string& words, double limit) {
  const std::regex word("(^|[^a-z]|decimal)(" + words + ")($|[^a-z])", std::regex::icase);
  for (int d = 0; d < std::ssize(data.input_names); ++d) {
    if (std::regex_search(data.input_names[d].substr(0, 100), word) &&
        std::ranges::all_of(data.inputs[d], [&](double x) { return std::abs(x) <= limit; })) {
      return d;
    }
  }
  return -1;
}

}  // namespace

void PlaceColumns::add_coordinates(GpPoints& points) const {
  const std::size_t count = points[0].size();
  for (std::size_t i = 0; i < count; ++i) {
    if (is_place(points[latitude][i], points[longitude][i])) continue;
    throw std::invalid_argument("in row " + std::to_string(i + 1) + ", " +
                                why_no_place(points[latitude][i], points[longitude][i]));
  }
  const std::size_t x = points.size();
  points.resize(x + 3, std::vector<double>(count));
#pragma omp parallel for if (count > 4096)
  for (std::size_t i = 0; i < count; ++i) {
    const double north = points[latitude][i];
    const double east = std::abs(north) == 90 ? middle : wrapped(points[longitude][i]);
    const double ring = earth_radius * std::sin((90 - std::abs(north)) * radians_per_degree);
    points[x][i] = ring * std::cos(east * radians_per_degree);
    points[x + 1][i] = ring * std::sin(east * radians_per_degree);
    points[x + 2][i] = earth_radius * std::sin(north * radians_per_degree);
    points[longitude][i] = east - 360 * std::round((east - middle) / 360);
  }
}

std::optional<PlaceColumns> find_place(const GpData& data) {
  const std::vector<GpInputKind>& kinds = data.input_kinds;
  const auto latitudes = std::ranges::count(kinds, GpInputKind::latitude);
  require(latitudes <= 1 && std::ranges::count(kinds, GpInputKind::longitude) == latitudes,
          "a place is one latitude and one longitude");
  if (latitudes == 0) return std::nullopt;
  const auto column = [&](GpInputKind kind) {
    return static_cast<int>(std::ranges::find(kinds, kind) - kinds.begin());
  };
  PlaceColumns place{column(GpInputKind::latitude), column(GpInputKind::longitude)};
  double cosines = 0;
  double sines = 0;
  for (const double longitude : data.inputs[place.longitude]) {
    cosines += std::cos(wrapped(longitude) * radians_per_degree);
    sines += std::sin(wrapped(longitude) * radians_per_degree);
  }
  place.middle = std::round(std::atan2(sines, cosines) * degrees_per_radian);
  return place;
}

void note_undeclared_place(const GpData& data, Notes& notes) {
  const int latitude = input_like(data, "lat|latitude", 90);
  const int longitude = latitude < 0 ? -1 : input_like(data, "lon|long|lng|longitude", 360);
  if (longitude < 0 || longitude == latitude) return;
  notes.push_back(
      {"undeclared_place", "the inputs " + data.input_names[latitude] + " and " +
                               data.input_names[longitude] +
                               " look like a place, but are taken as plain numbers; name them as "
                               "data.latitude and data.longitude for distances on the Earth"});
}

}  // namespace sheaf::detail
