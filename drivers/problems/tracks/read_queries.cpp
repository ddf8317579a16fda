#include <set>

#include <fmt/format.h>

#include "problems/table_section.hpp"
#include "problems/tracks/tracks.hpp"

namespace sheaf::drivers::tracks {
namespace {

using input::Value;

void read_targets(run::Job& job, const Value& keys, Query& query) {
  const Value& targets = keys["targets"];
  const std::optional<double> radius =
      keys.has("radius") ? std::optional(keys["radius"].real()) : std::nullopt;
  if (targets.type() != input::Key::Type::list) {
    if (!targets.has("file") && !targets.has("values"))
      targets.fail("give a 'file', or a list such as [{latitude: 53.4, longitude: -2.98}]");
    formats::TargetTable read = blaming(targets, [&] {
      return formats::read_target_table(
          table_source(job, targets),
          column_names(targets, {"latitude", "longitude", "name", "radius"}), radius);
    });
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
    query.max_gap =
        blaming(keys["max_gap"], [&] { return formats::parse_duration(keys["max_gap"].text()); });
    read_targets(job, keys, query);
  }
  return queries;
}

void require_times(const run::Job& job, const TrackStore& store,
                   const std::vector<Query>& queries) {
  for (std::size_t k = 0; k < queries.size() && !store.times().range; ++k) {
    if (!queries[k].search.from && !queries[k].search.to) continue;
    job.input["queries"].items()[k]["period"].fail(
        "no point has a time; in a table, data.time names their column");
  }
}

}  // namespace sheaf::drivers::tracks
