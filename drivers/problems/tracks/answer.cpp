// What a query gets from the store: visits, trips, stops, encounters or summaries.

#include "problems/tracks/tracks.hpp"

namespace sheaf::drivers::tracks {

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
  return {"trips", trips.size(), formats::trips_table(trips, track_names, query.target_names)};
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
  if (query.summary) {
    const std::vector<TrackSummary> found = store.summaries(*query.summary);
    return Listing{"tracks", found.size(), formats::summaries_table(found, track_names), false};
  }
  return {};
}

}  // namespace sheaf::drivers::tracks
