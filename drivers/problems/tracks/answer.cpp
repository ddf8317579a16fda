// What a query gets from the store: visits, trips, stops, encounters or summaries.

#include <unordered_map>

#include "problems/tracks/tracks.hpp"

namespace sheaf::drivers::tracks {
namespace {

/// Whether a visit lies within another of its track. They are in order of arrival.
bool any_within_another(std::span<const TrackVisit> visits) {
  std::unordered_map<std::int32_t, std::int64_t> departures;
  for (const TrackVisit& visit : visits) {
    std::int64_t& latest = departures.try_emplace(visit.track, INT64_MIN).first->second;
    if (visit.departure < latest) return true;
    latest = std::max(latest, visit.departure);
  }
  return false;
}

double moving_time(std::span<const TrackSummary> summaries) {
  double sum = 0;
  for (const TrackSummary& summary : summaries) sum += summary.moving_seconds;
  return sum;
}

Listing list_summaries(TrackStore& store, std::span<const std::string> track_names,
                       SummaryQuery query) {
  const std::vector<TrackSummary> found = store.summaries(query);
  Listing listing{"tracks", found.size(), formats::summaries_table(found, track_names)};
  query.max_gap = INT64_MAX;
  if (moving_time(store.summaries(query)) > 2 * moving_time(found)) {
    listing.notes.push_back({"moving_in_gaps",
                             "most of the movement is between points more than max_gap apart, and "
                             "is not in moving_time; raise it to count that"});
  }
  return listing;
}

}  // namespace

void fetch_answer(const TrackStore& store, const Query& query, bool with_hits,
                  formats::TrackAnswer& answer) {
  if (with_hits || !query.search.follows_tracks()) answer.hits = store.hits();
  if (!query.search.follows_tracks()) {
    answer.visits = find_visits(answer.hits, query.search.max_gap);
    return;
  }
  TrackVisits found = store.visits();
  answer.visits = std::move(found.visits);
  answer.closest = std::move(found.closest);
}

Listing list_trips(TrackStore& store, std::span<const std::string> track_names, const Query& query,
                   const formats::TrackAnswer& answer) {
  const std::vector<TrackTrip> trips = store.trips(answer.visits);
  Listing listing{"trips", trips.size(),
                  formats::trips_table(trips, track_names, query.target_names)};
  if (query.search.match == TrackMatch::nearest && any_within_another(answer.visits)) {
    listing.notes.push_back(
        {"trips_within_visits",
         "a track visits another target and is back within max_gap, which is "
         "one visit and no trip; set visit_ends to on_exit to list such trips"});
  }
  return listing;
}

std::optional<Listing> list_movement(TrackStore& store, std::span<const std::string> track_names,
                                     const Query& query) {
  if (query.stops) {
    const std::vector<TrackStop> stops = store.stops(*query.stops);
    return Listing{"stops", stops.size(), formats::stops_table(stops, track_names), true};
  }
  if (query.encounters) {
    const std::vector<TrackEncounter> found = store.encounters(*query.encounters);
    return Listing{"encounters", found.size(), formats::encounters_table(found, track_names), true};
  }
  if (query.summary) return list_summaries(store, track_names, *query.summary);
  return {};
}

}  // namespace sheaf::drivers::tracks
