#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "sheaf/solvers/scan/detail/distance.hpp"
#include "sheaf/solvers/scan/detail/study.hpp"

namespace sheaf::detail {
namespace {

using Part = ScanDataError::Part;

constexpr std::size_t most_places = std::size_t{1} << 24;

ScanPoint to_cartesian(ScanPoint point, bool geographic, Part part, std::size_t index) {
  const auto fail = [&](const char* cause) {
    throw ScanDataError(part, static_cast<std::int64_t>(index), cause);
  };
  if (!std::ranges::all_of(point, [](double value) { return std::abs(value) < 1e100; })) {
    fail("a coordinate is not finite, or is beyond 1e100");
  }
  if (!geographic) return point;
  if (std::abs(point[0]) > 90)
    fail("the latitude is not from -90 to 90; are the latitude and longitude swapped?");
  if (std::abs(point[1]) > 360) fail("the longitude is not from -360 to 360");
  if (point[1] > 180) point[1] -= 360;
  if (point[1] <= -180) point[1] += 360;
  const double latitude = point[0] * (std::numbers::pi / 180);
  const double longitude = point[1] * (std::numbers::pi / 180);
  const double ring = std::abs(point[0]) == 90 ? 0 : scan_earth_radius * std::cos(latitude);
  return {ring * std::cos(longitude), ring * std::sin(longitude),
          scan_earth_radius * std::sin(latitude)};
}

}  // namespace

void place_sites(const ScanData& data, ScanStudy& study) {
  const std::vector<ScanLocation>& locations = data.locations;
  if (locations.empty()) throw ScanDataError(Part::locations, -1, "there are no locations");
  if (locations.size() > most_places || data.centers.size() > most_places) {
    throw std::length_error("more than 16,777,216 locations or centres are beyond the limit");
  }
  std::vector<ScanPoint> points;
  points.reserve(locations.size());
  for (const ScanLocation& location : locations) {
    points.push_back(to_cartesian(location.point, data.geographic, Part::locations, points.size()));
  }
  std::vector<int> by_id(locations.size());
  std::iota(by_id.begin(), by_id.end(), 0);
  const auto id = [&](int location) -> const std::string& { return locations[location].id; };
  std::ranges::stable_sort(by_id, {}, id);
  if (const auto twice = std::ranges::adjacent_find(by_id, {}, id); twice != by_id.end()) {
    throw ScanDataError(Part::locations, twice[1], "this location's id is repeated");
  }

  std::vector<int> by_point = by_id;
  std::ranges::stable_sort(by_point, {},
                           [&](int location) -> const ScanPoint& { return points[location]; });
  study.site_of.resize(locations.size());
  for (const int location : by_point) {
    if (study.points.empty() || study.points.back() != points[location]) {
      study.points.push_back(points[location]);
      study.location_of.push_back(location);
    }
    study.site_of[location] = study.sites() - 1;
  }
  for (const int location : by_id) {
    const int site = study.site_of[location];
    if (study.location_of[site] != location) continue;
    study.draw_order.push_back(site);
    if (!data.centers.empty()) continue;
    study.centers.push_back(study.points[site]);
    study.center_of.push_back(location);
  }
  for (std::size_t c = 0; c < data.centers.size(); ++c) {
    study.centers.push_back(to_cartesian(data.centers[c], data.geographic, Part::centers, c));
    study.center_of.push_back(static_cast<int>(c));
  }
}

}  // namespace sheaf::detail
