// An answer's checks, and its tables in memory.

#include "sheaf/formats/tracks/detail/track_answer.hpp"

#include <algorithm>
#include <numeric>

namespace sheaf::formats {
namespace {

using detail::each;
using detail::within;
using Labels = ResultColumn::Labels;
using Times = ResultColumn::Times;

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

ResultTable of_hits(const TrackHits& hits, const Labels& tracks, Labels targets) {
  targets.positions = hits.target;
  ResultTable table = points_table(hits.points, tracks.names);
  table.push_back({"target", std::move(targets)});
  table.push_back({"distance", hits.distance});
  return table;
}

ResultTable of_counts(const TrackQuery& query, const TrackAnswer& answer, Labels targets) {
  targets.positions.resize(targets.names.size());
  std::iota(targets.positions.begin(), targets.positions.end(), 0);
  return {{"target", targets},
          {"latitude", each(query.places(), &TrackTarget::latitude)},
          {"longitude", each(query.places(), &TrackTarget::longitude)},
          {"radius", each(query.places(), &TrackTarget::radius)},
          {"hits", answer.counts.hits_per_target},
          {"visits", detail::visits_per_target(answer)}};
}

ResultTable of_visits(const TrackAnswer& answer, Labels tracks, Labels targets) {
  const std::vector<TrackVisit>& visits = answer.visits;
  std::vector<TrackApproach> closest(visits.size());
  for (std::size_t k = 0; k < visits.size(); ++k) closest[k] = detail::closest_of(answer, k);
  tracks.positions = each(visits, &TrackVisit::track);
  targets.positions = each(visits, &TrackVisit::target);
  return {{"track", tracks},
          {"target", targets},
          {"arrival", Times{each(visits, &TrackVisit::arrival)}},
          {"departure", Times{each(visits, &TrackVisit::departure)}},
          {"points", each(visits, &TrackVisit::points)},
          {"closest_distance", each(closest, &TrackApproach::distance)},
          {"closest_time", Times{each(closest, &TrackApproach::time)}},
          {"latitude", each(closest, &TrackApproach::latitude)},
          {"longitude", each(closest, &TrackApproach::longitude)}};
}

}  // namespace

void detail::require_whole(const TrackAnswer& answer, const TrackQuery& query, std::size_t tracks,
                           std::size_t targets, bool with_hits) {
  const auto named = [&](std::int32_t track) { return within(track, tracks); };
  if (targets != query.places().size() || !std::ranges::all_of(answer.hits.points.track, named) ||
      !std::ranges::all_of(answer.visits, named, &TrackVisit::track))
    throw std::invalid_argument("give a name for each target, and for each track");
  if (!is_whole(answer, targets, with_hits))
    throw std::invalid_argument("the counts, hits and visits are not all those of this query");
}

std::vector<std::int64_t> detail::visits_per_target(const TrackAnswer& answer) {
  std::vector<std::int64_t> visits(answer.counts.hits_per_target.size());
  for (const TrackVisit& visit : answer.visits) ++visits[visit.target];
  return visits;
}

ResultTable track_table(TrackOutput::Rows rows, const TrackQuery& query,
                        std::span<const std::string> track_names,
                        std::span<const std::string> target_names, const TrackAnswer& answer) {
  using Rows = TrackOutput::Rows;
  detail::require_whole(answer, query, track_names.size(), target_names.size(),
                        detail::needs_hits(rows, answer));
  const Labels targets{{}, {target_names.begin(), target_names.end()}};
  if (rows == Rows::counts) return of_counts(query, answer, targets);
  const Labels tracks{{}, {track_names.begin(), track_names.end()}};
  return rows == Rows::hits ? of_hits(answer.hits, tracks, targets)
                            : of_visits(answer, tracks, targets);
}

}  // namespace sheaf::formats
