#include "sheaf/formats/tracks/detail/track_answer.hpp"

#include <algorithm>

namespace sheaf::formats {
namespace {

using detail::within;

constexpr auto lacks_name = "give a name for each target, and for each track";

bool is_whole(const TrackAnswer& answer, std::size_t targets, bool with_hits) {
  const TrackHits& hits = answer.hits;
  const TrackPoints& points = hits.points;
  const std::size_t count = hits.target.size();
  for (const std::size_t size :
       {hits.distance.size(), points.latitude.size(), points.longitude.size(), points.time.size(),
        points.track.size(), points.number.size()}) {
    if (size != count) return false;
  }
  std::vector<std::int64_t> counted(targets);
  for (const std::int32_t target : hits.target) {
    if (!within(target, targets)) return false;
    ++counted[target];
  }
  const std::vector<std::int64_t>& stated = answer.counts.hits_per_target;
  if (with_hits || count > 0 ? counted != stated : stated.size() != targets) return false;
  if (answer.closest && answer.closest->size() != answer.visits.size()) return false;
  return std::ranges::all_of(answer.visits, [&](const TrackVisit& visit) {
    if (answer.closest) return within(visit.target, targets);
    return within(visit.closest, count) && visit.target == hits.target[visit.closest] &&
           visit.track == points.track[visit.closest];
  });
}

}  // namespace

void detail::require_names(std::span<const std::int32_t> positions, std::size_t names) {
  if (!std::ranges::all_of(positions, [&](std::int32_t k) { return within(k, names); }))
    throw std::invalid_argument(lacks_name);
}

void detail::require_whole(const TrackAnswer& answer, const TrackQuery& query, std::size_t tracks,
                           std::size_t targets, bool with_hits) {
  require_names(answer.hits.points.track, tracks);
  const auto named = [&](std::int32_t track) { return within(track, tracks); };
  if (targets != query.places().size() ||
      !std::ranges::all_of(answer.visits, named, &TrackVisit::track))
    throw std::invalid_argument(lacks_name);
  if (!is_whole(answer, targets, with_hits))
    throw std::invalid_argument("the counts, hits and visits are not all those of this query");
}

std::vector<std::int64_t> detail::visits_per_target(const TrackAnswer& answer) {
  std::vector<std::int64_t> visits(answer.counts.hits_per_target.size());
  for (const TrackVisit& visit : answer.visits) ++visits[visit.target];
  return visits;
}

}  // namespace sheaf::formats
