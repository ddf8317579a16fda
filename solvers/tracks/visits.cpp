#include <unordered_map>

#include "sheaf/solvers/detail/memory.hpp"
#include "sheaf/solvers/tracks/detail/geo_box.hpp"
#include "sheaf/solvers/tracks/tracks.hpp"

namespace sheaf {

std::vector<TrackVisit> find_visits(const TrackHits& hits, std::int64_t max_gap) {
  const TrackPoints& points = hits.points;
  const std::size_t count = hits.target.size();
  if (max_gap < 0 || points.time.size() != count || points.track.size() != count ||
      hits.distance.size() != count) {
    throw std::invalid_argument("visits need whole hits, and a gap that is not negative");
  }
  std::vector<TrackVisit> visits;
  std::unordered_map<std::uint64_t, std::size_t> latest;
  for (std::int64_t i = 0; i < std::ssize(hits.target); ++i) {
    const std::int64_t time = points.time[i];
    if (time == TrackPoints::no_time) continue;
    const std::uint64_t pair = std::uint64_t{static_cast<std::uint32_t>(points.track[i])} << 32U |
                               static_cast<std::uint32_t>(hits.target[i]);
    const auto [entry, fresh] = latest.try_emplace(pair);
    if (fresh || detail::time_between(visits[entry->second].departure, time) >
                     static_cast<std::uint64_t>(max_gap)) {
      if (visits.size() == visits.capacity()) {
        detail::require_more_memory(Space::openmp, 2.0 * sizeof(TrackVisit) * visits.size(),
                                    "listing over " + std::to_string(visits.size()) + " visits");
      }
      entry->second = visits.size();
      visits.push_back({points.track[i], hits.target[i], time, time, 0, i});
    }
    TrackVisit& visit = visits[entry->second];
    visit.departure = time;
    ++visit.points;
    if (hits.distance[i] < hits.distance[visit.closest]) visit.closest = i;
  }
  return visits;
}

}  // namespace sheaf
