#include "sheaf/solvers/scan/detail/reach.hpp"

#include <algorithm>
#include <queue>
#include <unordered_map>

#include "sheaf/solvers/scan/detail/distance.hpp"

namespace sheaf::detail {
namespace {

/// Dijkstra's search. SaTScan keeps the length of the first path that it finds to a site.
std::vector<SitePlace> walk_network(const ScanStudy& study, int from, double distance) {
  std::vector<SitePlace> reached;
  std::unordered_map<int, double> shortest{{from, 0}};
  std::priority_queue<SitePlace, std::vector<SitePlace>, std::greater<>> ahead;
  ahead.emplace(0, from);
  for (double size = 0; !ahead.empty() && size <= study.max_size;) {
    const auto [length, site] = ahead.top();
    ahead.pop();
    if (length > distance) break;
    if (length > shortest[site]) continue;
    reached.emplace_back(length, site);
    size += study.sizes[site];
    for (const auto& [further, next] : study.links[site]) {
      const auto [known, added] = shortest.try_emplace(next, length + further);
      if (!added && (study.options.satscan_quirks || known->second <= length + further)) continue;
      ahead.emplace(known->second = length + further, next);
    }
  }
  return reached;
}

/// Calls body(place) for those up to `edge`, in no order.
template <class Body>
void each_within(const ScanStudy& study, int list, SitePlace edge, const Body& body) {
  const int shape = list % study.shape_count();
  const ScanPoint& center = study.centers[list / study.shape_count()];
  const ScanPoint shaped = study.center_of_list(list);
  const auto visit = [&](int site) {
    const SitePlace place{scan_distance(study.point_in(shape, site), shaped), site};
    if (place <= edge) body(place);
  };
  if (!study.strips.empty() && edge.first <= study.max_distance * (1 + 2e-6))
    return study.strips.each_near(center, visit);
  // Sites are in order of x, so only a slice of them can be inside.
  const auto x = [](const ScanPoint& point) { return point[0]; };
  const double reach =
      edge.first * study.shapes[shape].ratio * (1 + 1e-5) + 1e-12 * std::abs(center[0]) + 1e-150;
  for (auto at = std::ranges::lower_bound(study.points, center[0] - reach, {}, x);
       at != study.points.end() && x(*at) <= center[0] + reach; ++at)
    visit(static_cast<int>(at - study.points.begin()));
}

}  // namespace

SitePlace place_of(const ScanStudy& study, int list, int site) {
  return {
      scan_distance(study.point_in(list % study.shape_count(), site), study.center_of_list(list)),
      site};
}

std::vector<SitePlace> places_within(const ScanStudy& study, int list, SitePlace edge) {
  std::vector<SitePlace> places;
  places.reserve(64);
  each_within(study, list, edge, [&](const SitePlace& place) { places.push_back(place); });
  std::ranges::sort(places);
  return places;
}

std::vector<SitePlace> places_in_reach(const ScanStudy& study, int list, double distance) {
  if (!study.follows_paths()) return places_within(study, list, {distance, study.sites()});
  if (!study.links.empty()) return walk_network(study, study.draw_order[list], distance);
  std::vector<SitePlace> places;
  for (const int site : study.neighbours[list]) places.emplace_back(0, site);
  return places;
}

std::vector<SitePlace> places_of_window(const ScanStudy& study, int list, int count, int last) {
  if (!study.follows_paths()) return places_within(study, list, place_of(study, list, last));
  std::vector<SitePlace> places = places_in_reach(study, list, study.max_distance);
  places.resize(count);
  return places;
}

void fill_lists(const ScanStudy& study, std::int64_t first, std::int64_t stride,
                std::span<int> sites) {
#pragma omp parallel for schedule(dynamic, 16)
  for (std::int64_t k = 0; k < std::ssize(sites) / stride; ++k) {
    const std::vector<SitePlace> places =
        places_in_reach(study, static_cast<int>(first + k), study.max_distance);
    for (std::int64_t rank = 0; rank < stride; ++rank)
      sites[k * stride + rank] = rank < std::ssize(places) ? places[rank].second : study.sites();
  }
}

std::vector<int> count_within(const ScanStudy& study, std::int64_t first, std::int64_t count,
                              double distance) {
  std::vector<int> counts(count);
#pragma omp parallel for schedule(dynamic, 16)
  for (std::int64_t k = 0; k < count; ++k) {
    const auto list = static_cast<int>(first + k);
    if (study.follows_paths()) {
      counts[k] = static_cast<int>(places_in_reach(study, list, distance).size());
    } else {
      each_within(study, list, {distance, study.sites()}, [&](const SitePlace&) { ++counts[k]; });
    }
  }
  return counts;
}

}  // namespace sheaf::detail
