// The results of queries as CSV and GeoJSON files.

#include <algorithm>

#include <nlohmann/json.hpp>

#include "sheaf/formats/tracks/detail/place_records.hpp"
#include "sheaf/formats/tracks/detail/track_answer.hpp"

namespace sheaf::formats {
namespace {

std::vector<detail::RecordLabel> record_labels(std::span<const std::string> names) {
  using nlohmann::json;
  std::vector<detail::RecordLabel> labels;
  labels.reserve(names.size());
  for (const std::string& name : names)
    labels.push_back({name, json(name).dump(-1, ' ', false, json::error_handler_t::replace)});
  return labels;
}

}  // namespace

struct TrackWriter::Labels : std::vector<detail::RecordLabel> {};

TrackWriter::TrackWriter(std::span<const std::string> track_names)
    : tracks_(std::make_shared<const Labels>(Labels{record_labels(track_names)})) {}

void TrackWriter::write(std::span<const TrackOutput> outputs, const TrackQuery& query,
                        std::span<const std::string> target_names,
                        const TrackAnswer& answer) const {
  using detail::RecordTime;
  using Row = std::vector<detail::RecordValue>;
  const Labels& tracks = *tracks_;
  const Labels targets{record_labels(target_names)};
  const TrackHits& hits = answer.hits;
  const TrackPoints& points = hits.points;
  const bool with_hits = std::ranges::any_of(
      outputs, [&](const TrackOutput& output) { return detail::needs_hits(output.rows, answer); });
  detail::require_whole(answer, query, tracks.size(), targets.size(), with_hits);
  const std::vector<std::int64_t> visits = detail::visits_per_target(answer);

  const detail::PlaceRecords of_hits{
      {"point", "track", "time", "latitude", "longitude", "target", "distance"},
      std::ssize(hits.target),
      [&](std::int64_t i, Row& row) {
        row = {std::int64_t{points.number[i]} + 1,
               &tracks[points.track[i]],
               RecordTime{points.time[i]},
               points.latitude[i],
               points.longitude[i],
               &targets[hits.target[i]],
               hits.distance[i]};
      }};
  const detail::PlaceRecords of_counts{
      {"target", "latitude", "longitude", "radius", "hits", "visits"},
      std::ssize(targets),
      [&](std::int64_t i, Row& row) {
        const TrackTarget& target = query.places()[i];
        row = {&targets[i],
               target.latitude,
               target.longitude,
               target.radius,
               answer.counts.hits_per_target[i],
               visits[i]};
      }};
  const detail::PlaceRecords of_visits{
      {"track", "target", "arrival", "departure", "points", "closest_distance", "closest_time",
       "latitude", "longitude"},
      std::ssize(answer.visits),
      [&](std::int64_t i, Row& row) {
        const TrackVisit& visit = answer.visits[i];
        const TrackApproach at = detail::closest_of(answer, i);
        row = {&tracks[visit.track],
               &targets[visit.target],
               RecordTime{visit.arrival},
               RecordTime{visit.departure},
               visit.points,
               at.distance,
               RecordTime{at.time},
               at.latitude,
               at.longitude};
      }};
  for (const auto& [rows, path, progress] : outputs) {
    const detail::PlaceRecords& records = rows == TrackOutput::Rows::hits     ? of_hits
                                          : rows == TrackOutput::Rows::counts ? of_counts
                                                                              : of_visits;
    detail::write_records(path, records, progress);
  }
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
    } else if (const auto* times = std::get_if<ResultColumn::Times>(&column.values)) {
      add(times->nanoseconds, [](std::int64_t time) { return detail::RecordTime{time}; });
    } else if (const auto* named = std::get_if<ResultColumn::Labels>(&column.values)) {
      detail::require_names(named->positions, named->names.size());
      const auto& own = names[cells.size()] = record_labels(named->names);
      add(named->positions, [first = own.data()](std::int32_t k) { return first + k; });
    } else {
      throw std::invalid_argument("the texts of a table of tracks must be labels");
    }
  }
  records.fill = [&](std::int64_t row, std::vector<RecordValue>& values) {
    for (std::size_t c = 0; c < cells.size(); ++c) values[c] = cells[c](row);
  };
  detail::write_records(path, records, progress);
}

}  // namespace sheaf::formats
