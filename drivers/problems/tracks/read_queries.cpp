#include <set>

#include <fmt/format.h>

#include "input/file_pattern.hpp"
#include "problems/table_section.hpp"
#include "problems/tracks/tracks.hpp"

namespace sheaf::drivers::tracks {
namespace {

using input::Value;

formats::TargetTable read_target_file(run::Job& job, const Value& targets,
                                      std::optional<double> radius) {
  const formats::ColumnNames names =
      column_names(targets, {"latitude", "longitude", "name", "radius"});
  if (names_no_file(targets))
    return formats::read_target_table(table_source(job, targets), names, radius);
  const Value& file = targets["file"];
  if (const auto* prepared = file.object<formats::TargetTable>()) return *prepared;
  const auto* text = file.object<formats::GeoJsonText>();
  if (text == nullptr) {
    const std::vector<Value> paths = input::matching_files(file);
    const auto shapes = std::ranges::count_if(
        paths, [](const Value& each) { return formats::is_geojson(each.path()); });
    if (shapes == 0) return formats::read_target_table(table_source(job, targets), names, radius);
    if (shapes < std::ssize(paths)) file.fail("give only GeoJSON, or only tables");
  }
  refuse_table_keys(targets, {"latitude", "longitude"}, "this is only for tables");
  if (text != nullptr) job.require_same_data(file, as_bytes(std::span(text->text)));
  formats::TargetTable read = text != nullptr
                                  ? formats::parse_geojson_targets(*text, names, radius)
                                  : formats::read_geojson_targets(job.files(file), names, radius);
  job.note_all(read.notes);
  return read;
}

void read_targets(run::Job& job, const Value& keys, Query& query) {
  const Value& targets = keys["targets"];
  const std::optional<double> radius =
      keys.has("radius") ? std::optional(keys["radius"].real()) : std::nullopt;
  if (targets.type() != input::Key::Type::list) {
    if (!targets.has("file") && !targets.has("values"))
      targets.fail("give a 'file', or a list such as [{latitude: 53.4, longitude: -2.98}]");
    formats::TargetTable read =
        blaming(targets, [&] { return read_target_file(job, targets, radius); });
    query.search.shapes = std::move(read.shapes);
    query.search.targets = std::move(read.targets);
    query.target_names = std::move(read.names);
    return;
  }
  for (const Value& item : targets.items()) {
    if (!item.has("radius") && !radius)
      item.fail("the target has no radius; give it one, or set the query's 'radius', in metres");
    query.search.targets.push_back({item["latitude"].real(), item["longitude"].real(),
                                    item.has("radius") ? item["radius"].real() : *radius});
    query.target_names.push_back(item.has("name") ? item["name"].text()
                                                  : std::to_string(query.search.targets.size()));
  }
  blaming(
      keys, [&] { check_track_query(query.search); },
      [&](const DataError& error) {
        if (!error.position().empty()) targets.items().at(error.position()[0]).fail(error.what());
      });
}

void read_period(const Value& period, const Value& data, TrackQuery& search) {
  const Value& zoned = period.has("time_zone") ? period : data;
  formats::TimeRules rules;
  if (zoned.has("time_zone")) rules.zone = zoned["time_zone"].text();
  if (data.has("time_unit") && data["time_unit"].text() == "s") rules.unit = 1000000000;
  const formats::TimeReader reader = blaming(zoned.has("time_zone") ? zoned["time_zone"] : period,
                                             [&] { return formats::TimeReader(rules); });
  const auto bound = [&](const char* key, bool last) -> std::optional<std::int64_t> {
    if (!period.has(key)) return {};
    return blaming(period[key], [&] { return reader.read_bound(period[key].text(), last); });
  };
  search.from = bound("from", false);
  search.to = bound("to", true);
  if (search.from && search.to && *search.to < *search.from)
    period.fail(fmt::format("'to' is before 'from': {} and {}", formats::format_time(*search.to),
                            formats::format_time(*search.from)));
}

std::int64_t duration(const Value& value) {
  return blaming(value, [&] { return formats::parse_duration(value.text()); });
}

void read_rules(const Value& keys, Query& query) {
  TrackQuery& search = query.search;
  if (keys.has("max_gap")) search.max_gap = duration(keys["max_gap"]);
  search.interpolate = keys["interpolate"].boolean();
  if (keys["match"].text() == "all") search.match = TrackMatch::all;
  if (keys["visit_ends"].text() == "on_exit") search.visit_ends = VisitEnds::on_exit;
  query.trips = keys["trips"].boolean();
}

void read_movement(const Value& keys, Query& query) {
  const TrackQuery& search = query.search;
  for (const auto& [key, is_set] : {std::pair{"radius", keys.has("radius")},
                                    {"interpolate", search.interpolate},
                                    {"match", search.match != TrackMatch::nearest},
                                    {"visit_ends", search.visit_ends != VisitEnds::on_gap},
                                    {"trips", query.trips}}) {
    if (is_set) keys[key].fail("this is only for a query with 'targets'");
  }
  const TrackPeriod period{search.from, search.to};
  if (keys.has("stops")) {
    query.stops = {keys["stops"]["diameter"].real(), duration(keys["stops"]["min_duration"]),
                   keys.has("max_gap") ? std::optional(search.max_gap) : std::nullopt, period};
  } else if (keys.has("encounters")) {
    query.encounters = {keys["encounters"]["distance"].real(),
                        duration(keys["encounters"]["within"]), search.max_gap, period};
  } else {
    query.summary = {keys["summary"]["moving_speed"].real(), search.max_gap, period};
  }
}

}  // namespace

std::vector<Query> read_queries(run::Job& job) {
  const Value& input = job.input;
  if (!input.has("queries") || input["queries"].items().empty()) {
    if (!input["output"]["store"].boolean())
      input.fail("give some 'queries', or set output.store to true");
    return {};
  }
  std::vector<Query> queries;
  std::set<std::string> taken;
  for (const Value& keys : input["queries"].items()) {
    Query& query = queries.emplace_back();
    query.name = keys.has("name") ? keys["name"].text() : fmt::format("query{}", queries.size());
    const std::string lower = input::lowered(query.name);
    if (lower.size() > 100 || lower[0] == '-' ||
        lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string::npos) {
      keys["name"].fail(
          "this names files, so it takes up to 100 of A-Z, a-z, 0-9, _ and -, with no - first, but "
          "is " +
          input::excerpt(query.name));
    }
    if (!taken.insert(lower).second) keys.fail("an earlier query is also named " + query.name);
    if (keys.has("period")) read_period(keys["period"], input["data"], query.search);
    read_rules(keys, query);
    run::Json& recorded = job.implied["queries"].emplace_back(keys.json());
    if (!keys.has("max_gap") && !keys.has("stops"))
      recorded["max_gap"] = fmt::format("{} minutes", default_max_gap / 60'000'000'000);
    if (keys.has("targets")) {
      read_targets(job, keys, query);
    } else {
      read_movement(keys, query);
    }
  }
  return queries;
}

void require_times(const run::Job& job, const TrackStore& store,
                   const std::vector<Query>& queries) {
  for (std::size_t k = 0; k < queries.size() && !store.times().range; ++k) {
    const Value& keys = job.input["queries"].items()[k];
    if (queries[k].search.from || queries[k].search.to) keys["period"].fail(no_times);
    keys.refuse({"stops", "encounters", "summary"}, no_times);
  }
}

}  // namespace sheaf::drivers::tracks
