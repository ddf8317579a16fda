#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <tuple>
#include <utility>

#include "sheaf/kernels/sphere/detail/angles.hpp"
#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/scan/detail/distance.hpp"
#include "sheaf/solvers/scan/detail/notes.hpp"
#include "sheaf/solvers/scan/detail/region.hpp"
#include "sheaf/solvers/scan/detail/study.hpp"

namespace sheaf::detail {
namespace {

using Part = ScanDataError::Part;

constexpr std::size_t most_places = std::size_t{1} << 24;

ScanPoint to_cartesian(ScanPoint point, const ScanData& data, Part part, std::size_t index) {
  const auto fail = [&](const std::string& cause) {
    throw ScanDataError(part, static_cast<std::int64_t>(index), cause);
  };
  if (!data.has_coordinates) return {};
  if (!std::ranges::all_of(point, [](double value) { return std::abs(value) < 1e100; })) {
    fail("a coordinate is not finite, or is beyond 1e100");
  }
  if (!data.geographic) return point;
  if (!is_place(point[0], point[1])) fail(why_no_place(point[0], point[1]));
  if (point[1] > 180) point[1] -= 360;
  if (point[1] <= -180) point[1] += 360;
  if (data.satscan_rounding && std::abs(point[0]) < 90) {
    const double north = point[0] * std::numbers::pi / 180;
    const double east = point[1] * std::numbers::pi / 180;
    return {scan_earth_kilometres * std::cos(east) * std::cos(north),
            scan_earth_kilometres * std::sin(east) * std::cos(north),
            scan_earth_kilometres * std::sin(north)};
  }
  const double latitude = point[0] * radians_per_degree;
  const double longitude = point[1] * radians_per_degree;
  const double ring = std::abs(point[0]) == 90 ? 0 : scan_earth_kilometres * std::cos(latitude);
  return {ring * std::cos(longitude), ring * std::sin(longitude),
          scan_earth_kilometres * std::sin(latitude)};
}

/// Shrinks the plane along the major axis, so that the ellipse becomes a circle.
ScanPoint in_shape(const ScanPoint& point, const WindowShape& shape, bool satscan_rounding) {
  const auto [x, y, z] = point;
  if (!satscan_rounding) {
    const double cosine = std::cos(shape.angle);
    const double sine = std::sin(shape.angle);
    return {(x * cosine + y * sine) / shape.ratio, y * cosine - x * sine};
  }
  // Towards its foot on the minor axis. SaTScan has the factors in single precision.
  const auto angle = static_cast<float>(shape.angle);
  const float kept = 1 / static_cast<float>(shape.ratio);
  if (angle == 0) return {x * kept, y};
  const float slope = -std::cos(angle) / std::sin(angle);
  const double foot = (x + slope * y) / (1 + slope * slope);
  return {x * kept + foot * (1 - kept), y * kept + slope * foot * (1 - kept)};
}

void add_ellipses(ScanStudy& study) {
  for (const auto& [ratio, angles] : study.options.ellipses) {
    const double penalty =
        std::pow(4 * ratio / ((ratio + 1) * (ratio + 1)), study.options.non_compactness_penalty);
    for (int k = 0; k < angles; ++k)
      study.shapes.push_back({ratio, std::numbers::pi * k / angles, penalty});
  }
  if (study.shapes.size() == 1) return;
  if (study.shapes.size() * study.centers.size() > std::numeric_limits<int>::max())
    throw std::length_error("the centres times the shapes are beyond the limit of 2,147,483,647");
  require_memory(Space::openmp, 48.0 * study.shape_count() * study.sites(), "the ellipses");
  for (const WindowShape& shape : std::span(study.shapes).subspan(1)) {
    for (const ScanPoint& point : study.points)
      study.shaped_points.push_back(in_shape(point, shape, study.satscan_rounding));
  }
}

void link_sites(const ScanData& data, ScanStudy& study) {
  study.links.resize(study.sites());
  for (const ScanLink& link : data.network) {
    const auto require = [&](bool holds, const char* cause) {
      if (!holds) throw ScanDataError(Part::network, &link - data.network.data(), cause);
    };
    require(std::min(link.from, link.to) >= 0 && std::max(link.from, link.to) < study.sites(),
            "the location is unknown");
    require(link.from != link.to, "this joins a location to itself");
    require(link.length || data.has_coordinates, "without coordinates, a link needs its length");
    require(!link.length || (*link.length > 0 && *link.length < 1e100),
            "the length must be above 0, and below 1e100");
    const int from = study.site_of[link.from];
    const int to = study.site_of[link.to];
    const double length = link.length ? *link.length / (data.geographic ? 1000 : 1)
                                      : scan_distance(study.points[from], study.points[to]);
    const auto earlier = std::ranges::find(study.links[from], to, &SitePlace::second);
    if (earlier != study.links[from].end()) {
      require(earlier->first == length, "these locations are already joined, at another length");
      continue;
    }
    study.links[from].emplace_back(length, to);
    study.links[to].emplace_back(length, from);
  }
}

void take_neighbours(const ScanData& data, ScanStudy& study) {
  std::vector<std::int64_t> last_list(study.sites(), -1);
  for (std::int64_t list = 0; list < std::ssize(data.neighbors); ++list) {
    const auto require = [&](bool holds, const char* cause) {
      if (!holds) throw ScanDataError(Part::neighbors, list, cause);
    };
    require(!data.neighbors[list].empty(), "the list is empty");
    std::vector<int>& sites = study.neighbours.emplace_back();
    for (const int location : data.neighbors[list]) {
      require(location >= 0 && location < study.sites(), "a location is unknown");
      require(std::exchange(last_list[location], list) != list, "a location is listed twice");
      sites.push_back(study.site_of[location]);
    }
    study.centers.push_back(study.points[sites[0]]);
    study.center_of.push_back(data.neighbors[list][0]);
  }
}

}  // namespace

ScanPoint ScanStudy::center_of_list(int list) const {
  const ScanPoint& center = centers[list / shape_count()];
  const int shape = list % shape_count();
  return shape == 0 ? center : in_shape(center, shapes[shape], satscan_rounding);
}

void place_sites(const ScanData& data, ScanStudy& study) {
  const std::vector<ScanLocation>& locations = data.locations;
  if (locations.empty()) throw ScanDataError(Part::locations, -1, "there are no locations");
  if (locations.size() > most_places || data.centers.size() > most_places) {
    throw std::length_error("more than 16,777,216 locations or centres are beyond the limit");
  }
  std::vector<ScanPoint> points;
  points.reserve(locations.size());
  for (const ScanLocation& location : locations) {
    points.push_back(to_cartesian(location.point, data, Part::locations, points.size()));
  }
  std::vector<int> by_id(locations.size());
  std::iota(by_id.begin(), by_id.end(), 0);
  const auto id = [&](int location) -> const std::string& { return locations[location].id; };
  const bool as_one = is_purely_temporal(study.options.analysis);
  const bool by_paths = !data.network.empty() || !data.neighbors.empty();
  if (as_one) std::ranges::fill(points, ScanPoint{});
  std::vector<int> by_point = by_id;
  // Side by side, since on a GPU these would be a fifth of a scan.
#pragma omp parallel sections if (by_id.size() > 4096)
  {
#pragma omp section
    std::ranges::stable_sort(by_id, {}, id);
#pragma omp section
    if (!by_paths)
      std::ranges::sort(by_point, {}, [&](int k) { return std::tie(points[k], id(k)); });
  }
  if (by_paths) by_point = by_id;
  if (const auto twice = std::ranges::adjacent_find(by_id, {}, id); twice != by_id.end()) {
    throw ScanDataError(Part::locations, twice[1],
                        "this location's id is repeated: " + shortened(id(twice[1])));
  }

  study.site_of.resize(locations.size());
  for (const int location : by_point) {
    if (study.points.empty() || by_paths || study.points.back() != points[location]) {
      study.points.push_back(points[location]);
      study.location_of.push_back(location);
    }
    study.site_of[location] = study.sites() - 1;
  }
  // The squares of such distances would underflow, and all places would tie.
  const auto by_the_first = [&](const ScanPoint& point) {
    return scan_distance(point, study.points[0]) < 1e-100;
  };
  if (study.sites() > 1 && !by_paths && std::ranges::all_of(study.points, by_the_first)) {
    throw ScanDataError(Part::locations, -1,
                        "the locations all lie within the limit of 1e-100; use a smaller unit");
  }
  for (const int location : by_id) {
    const int site = study.site_of[location];
    if (study.location_of[site] != location) continue;
    study.draw_order.push_back(site);
    if (!data.centers.empty() || !data.neighbors.empty()) continue;
    study.centers.push_back(study.points[site]);
    study.center_of.push_back(location);
  }
  for (std::size_t c = 0; c < data.centers.size(); ++c) {
    study.centers.push_back(to_cartesian(data.centers[c], data, Part::centers, c));
    study.center_of.push_back(static_cast<int>(c));
  }
  study.own_centers = data.centers.empty();
  if (!data.network.empty()) link_sites(data, study);
  take_neighbours(data, study);
  add_ellipses(study);
  if (study.model().baseline == Baseline::region) settle_region(data, study);
}

}  // namespace sheaf::detail
