// Stops, encounters, summaries, trips and points as tables, and such tables as files.

#include <nlohmann/json.hpp>

#include "sheaf/formats/tracks/detail/place_records.hpp"
#include "sheaf/formats/tracks/detail/track_answer.hpp"

namespace sheaf::formats {
namespace {

using detail::each;
using Labels = ResultColumn::Labels;
using Times = ResultColumn::Times;

Labels labels(std::vector<std::int32_t> positions, std::span<const std::string> names) {
  if (!std::ranges::all_of(positions, [&](auto k) { return detail::within(k, names.size()); }))
    throw std::invalid_argument("give a name for each target, and for each track");
  return {std::move(positions), {names.begin(), names.end()}};
}

template <class Item>
std::vector<double> durations(const std::vector<Item>& items, std::int64_t Item::* start,
                              std::int64_t Item::* end) {
  return each(items, [&](const Item& item) { return seconds_between(item.*start, item.*end); });
}

}  // namespace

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
  const std::vector<TrackApproach> closest = each(encounters, &TrackEncounter::closest);
  return {{"track", labels(each(encounters, &TrackEncounter::track), track_names)},
          {"other_track", labels(each(encounters, &TrackEncounter::other), track_names)},
          {"start", Times{each(encounters, &TrackEncounter::start)}},
          {"end", Times{each(encounters, &TrackEncounter::end)}},
          {"duration", durations(encounters, &TrackEncounter::start, &TrackEncounter::end)},
          {"contacts", each(encounters, &TrackEncounter::contacts)},
          {"closest_distance", each(closest, &TrackApproach::distance)},
          {"closest_time", Times{each(closest, &TrackApproach::time)}},
          {"latitude", each(closest, &TrackApproach::latitude)},
          {"longitude", each(closest, &TrackApproach::longitude)}};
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

detail::RecordLabel detail::record_label(const std::string& text) {
  using nlohmann::json;
  return {text, json(text).dump(-1, ' ', false, json::error_handler_t::replace)};
}

void write_track_table(const std::filesystem::path& path, const ResultTable& table,
                       const FileProgress& progress) {
  using detail::RecordValue;
  detail::PlaceRecords records;
  std::vector<std::function<RecordValue(std::int64_t)>> cells;
  std::vector<std::vector<detail::RecordLabel>> names(table.size());
  const auto add = [&](const auto& values, const auto& convert) {
    if (!cells.empty() && std::ssize(values) != records.rows)
      throw std::invalid_argument("the columns of a table must be equally long");
    records.rows = std::ssize(values);
    cells.emplace_back([&values, convert](std::int64_t row) { return convert(values[row]); });
  };
  const auto plain = [](auto value) { return value; };
  for (const ResultColumn& column : table) {
    records.columns.push_back(column.name);
    if (const auto* reals = std::get_if<std::vector<double>>(&column.values)) {
      add(*reals, plain);
    } else if (const auto* wholes = std::get_if<std::vector<std::int64_t>>(&column.values)) {
      add(*wholes, plain);
    } else if (const auto* times = std::get_if<Times>(&column.values)) {
      add(times->nanoseconds, [](std::int64_t time) { return detail::RecordTime{time}; });
    } else if (const auto* named = std::get_if<Labels>(&column.values)) {
      std::vector<detail::RecordLabel>& own = names[cells.size()];
      own = each(labels(named->positions, named->names).names, detail::record_label);
      add(named->positions, [first = own.data()](std::int32_t k) { return first + k; });
    } else {
      throw std::invalid_argument("the texts of a table of tracks must be labels");
    }
  }
  records.fill = [&](std::int64_t row, std::vector<RecordValue>& values) {
    for (std::size_t c = 0; c < cells.size(); ++c) values[c] = cells[c](row);
  };
  if (path.extension() == ".geojson") return detail::write_records_geojson(path, records, progress);
  detail::write_records_csv(path, records, progress);
}

}  // namespace sheaf::formats
