// The results of queries as tables in memory.

#include <algorithm>
#include <numeric>

#include "sheaf/formats/tracks/detail/track_answer.hpp"

namespace sheaf::formats {
namespace {

using Labels = ResultColumn::Labels;
using Times = ResultColumn::Times;

/// A column of one value from each item.
template <class Items, class Get>
auto each(const Items& items, const Get& get) {
  std::vector<std::decay_t<std::invoke_result_t<Get, decltype(items[0])>>> values(items.size());
  std::ranges::transform(items, values.begin(), get);
  return values;
}

Labels labels(std::vector<std::int32_t> positions, std::span<const std::string> names) {
  detail::require_names(positions, names.size());
  return {std::move(positions), {names.begin(), names.end()}};
}

template <class Item>
std::vector<double> durations(const std::vector<Item>& items, std::int64_t Item::* start,
                              std::int64_t Item::* end) {
  return each(items, [&](const Item& item) { return seconds_between(item.*start, item.*end); });
}

void add_closest(const std::vector<TrackApproach>& closest, ResultTable& table) {
  table.push_back({"closest_distance", each(closest, &TrackApproach::distance)});
  table.push_back({"closest_time", Times{each(closest, &TrackApproach::time)}});
  table.push_back({"latitude", each(closest, &TrackApproach::latitude)});
  table.push_back({"longitude", each(closest, &TrackApproach::longitude)});
}

ResultTable hits_table(const TrackHits& hits, std::span<const std::string> track_names,
                       std::span<const std::string> target_names) {
  ResultTable table = points_table(hits.points, track_names);
  table.push_back({"target", labels(hits.target, target_names)});
  table.push_back({"distance", hits.distance});
  return table;
}

ResultTable counts_table(const TrackQuery& query, const TrackAnswer& answer,
                         std::span<const std::string> target_names) {
  std::vector<std::int32_t> targets(target_names.size());
  std::iota(targets.begin(), targets.end(), 0);
  return {{"target", labels(std::move(targets), target_names)},
          {"latitude", each(query.places(), &TrackTarget::latitude)},
          {"longitude", each(query.places(), &TrackTarget::longitude)},
          {"radius", each(query.places(), &TrackTarget::radius)},
          {"hits", answer.counts.hits_per_target},
          {"visits", detail::visits_per_target(answer)}};
}

ResultTable visits_table(const TrackAnswer& answer, std::span<const std::string> track_names,
                         std::span<const std::string> target_names) {
  const std::vector<TrackVisit>& visits = answer.visits;
  ResultTable table{{"track", labels(each(visits, &TrackVisit::track), track_names)},
                    {"target", labels(each(visits, &TrackVisit::target), target_names)},
                    {"arrival", Times{each(visits, &TrackVisit::arrival)}},
                    {"departure", Times{each(visits, &TrackVisit::departure)}},
                    {"points", each(visits, &TrackVisit::points)}};
  std::vector<TrackApproach> closest(visits.size());
  for (std::size_t k = 0; k < visits.size(); ++k) closest[k] = detail::closest_of(answer, k);
  add_closest(closest, table);
  return table;
}

}  // namespace

ResultTable track_table(TrackOutput::Rows rows, const TrackQuery& query,
                        std::span<const std::string> track_names,
                        std::span<const std::string> target_names, const TrackAnswer& answer) {
  using Rows = TrackOutput::Rows;
  detail::require_whole(answer, query, track_names.size(), target_names.size(),
                        detail::needs_hits(rows, answer));
  if (rows == Rows::counts) return counts_table(query, answer, target_names);
  return rows == Rows::hits ? hits_table(answer.hits, track_names, target_names)
                            : visits_table(answer, track_names, target_names);
}

ResultTable stops_table(const std::vector<TrackStop>& stops,
                        std::span<const std::string> track_names) {
  return {{"track", labels(each(stops, &TrackStop::track), track_names)},
          {"arrival", Times{each(stops, &TrackStop::arrival)}},
          {"departure", Times{each(stops, &TrackStop::departure)}},
          {"duration", durations(stops, &TrackStop::arrival, &TrackStop::departure)},
          {"points", each(stops, &TrackStop::points)},
          {"latitude", each(stops, &TrackStop::latitude)},
          {"longitude", each(stops, &TrackStop::longitude)}};
}

ResultTable encounters_table(const std::vector<TrackEncounter>& encounters,
                             std::span<const std::string> track_names) {
  ResultTable table{
      {"track", labels(each(encounters, &TrackEncounter::track), track_names)},
      {"other_track", labels(each(encounters, &TrackEncounter::other), track_names)},
      {"start", Times{each(encounters, &TrackEncounter::start)}},
      {"end", Times{each(encounters, &TrackEncounter::end)}},
      {"duration", durations(encounters, &TrackEncounter::start, &TrackEncounter::end)},
      {"contacts", each(encounters, &TrackEncounter::contacts)}};
  add_closest(each(encounters, &TrackEncounter::closest), table);
  return table;
}

ResultTable summaries_table(const std::vector<TrackSummary>& summaries,
                            std::span<const std::string> track_names) {
  return {{"track", labels(each(summaries, &TrackSummary::track), track_names)},
          {"points", each(summaries, &TrackSummary::points)},
          {"start", Times{each(summaries, &TrackSummary::start)}},
          {"end", Times{each(summaries, &TrackSummary::end)}},
          {"distance", each(summaries, &TrackSummary::distance)},
          {"duration", durations(summaries, &TrackSummary::start, &TrackSummary::end)},
          {"moving_time", each(summaries, &TrackSummary::moving_seconds)}};
}

ResultTable trips_table(const std::vector<TrackTrip>& trips,
                        std::span<const std::string> track_names,
                        std::span<const std::string> target_names) {
  return {{"track", labels(each(trips, &TrackTrip::track), track_names)},
          {"origin", labels(each(trips, &TrackTrip::origin), target_names)},
          {"destination", labels(each(trips, &TrackTrip::destination), target_names)},
          {"departure", Times{each(trips, &TrackTrip::departure)}},
          {"arrival", Times{each(trips, &TrackTrip::arrival)}},
          {"duration", durations(trips, &TrackTrip::departure, &TrackTrip::arrival)},
          {"distance", each(trips, &TrackTrip::distance)}};
}

ResultTable points_table(const TrackPoints& points, std::span<const std::string> track_names) {
  ResultTable table(5);
  table[0] = {"point", each(points.number, [](std::uint32_t n) { return std::int64_t{n} + 1; })};
  table[1] = {"track", labels(points.track, track_names)};
  table[2] = {"time", Times{points.time}};
  table[3] = {"latitude", points.latitude};
  table[4] = {"longitude", points.longitude};
  return table;
}

}  // namespace sheaf::formats
