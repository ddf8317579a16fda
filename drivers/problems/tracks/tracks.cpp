#include "problems/tracks/tracks.hpp"

#include <set>

#include <fmt/format.h>

#include "problems/table_section.hpp"
#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/detail/timestamp.hpp"

namespace sheaf::drivers {
namespace {

using input::Value;
using namespace tracks;

constexpr std::size_t most_maps = 6;

void read_targets(run::Job& job, const Value& keys, Query& query) {
  const Value& targets = keys["targets"];
  const bool listed = targets.type() == input::Key::Type::list;
  LoadedTable table;
  const auto fail = [&](std::int64_t row, const std::string& cause) {
    listed ? targets.items()[row].fail(cause) : table.fail(row, cause);
  };
  const auto add = [&](double latitude, double longitude, std::string_view name, double radius) {
    const std::int64_t row = std::ssize(query.target_names);
    if (std::isnan(radius) && !keys.has("radius"))
      fail(row, "the target has no radius; give it one, or set the query's 'radius', in metres");
    query.search.targets.push_back(
        {latitude, longitude, std::isnan(radius) ? keys["radius"].real() : radius});
    query.target_names.push_back(name.empty() ? std::to_string(row + 1) : std::string(name));
  };
  if (listed) {
    for (const Value& item : targets.items()) {
      add(item["latitude"].real(), item["longitude"].real(),
          item.has("name") ? item["name"].text() : "",
          item.has("radius") ? item["radius"].real() : NAN);
    }
  } else {
    if (!targets.has("file") && !targets.has("values"))
      targets.fail("give a 'file', or a list such as [{latitude: 53.4, longitude: -2.98}]");
    using Kind = formats::ColumnRequest::Kind;
    table =
        load_table(job, targets,
                   {{column_name(targets, "latitude")},
                    {column_name(targets, "longitude")},
                    {column_name(targets, "name"), Kind::text, !targets.has("name"), true},
                    {column_name(targets, "radius"), Kind::number, !targets.has("radius"), true}});
    const std::vector<formats::TableColumn>& c = table.columns;
    for (std::int64_t row = 0; row < table.rows; ++row) {
      add(c[0].numbers[row], c[1].numbers[row], c[2].found ? c[2].text(row) : "",
          c[3].found ? c[3].numbers[row] : NAN);
    }
  }
  blaming(keys, [&] {
    try {
      check_track_query(query.search);
    } catch (const TrackRowError& error) {
      fail(error.row(), error.what());
    }
  });
}

void read_period(const Value& period, const Value& data, TrackQuery& search) {
  const Value& zoned = period.has("time_zone") ? period : data;
  const formats::detail::TimeReader reader =
      zoned.has("time_zone")
          ? blaming(zoned["time_zone"],
                    [&] { return formats::detail::TimeReader({zoned["time_zone"].text()}); })
          : formats::detail::TimeReader(formats::detail::TimeRules{});
  const auto bound = [&](const char* key, bool last) -> std::optional<std::int64_t> {
    if (!period.has(key)) return {};
    return blaming(period[key], [&] { return reader.read_bound(period[key].text(), last); });
  };
  search.from = bound("from", false);
  search.to = bound("to", true);
  if (search.from && search.to && *search.to < *search.from) period.fail("'to' is before 'from'");
}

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
    const std::string lower = formats::detail::lowered(query.name);
    if (lower.size() > 100 || lower[0] == '-' ||
        lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string::npos) {
      keys["name"].fail(
          "this names files, so it takes up to 100 of A-Z, a-z, 0-9, _ and -, with no - first");
    }
    if (!taken.insert(lower).second) keys.fail("an earlier query is also named " + query.name);
    if (keys.has("period")) read_period(keys["period"], input["data"], query.search);
    query.max_gap = blaming(
        keys["max_gap"], [&] { return formats::detail::parse_duration(keys["max_gap"].text()); });
    read_targets(job, keys, query);
  }
  return queries;
}

void require_times(const run::Job& job, const std::vector<Query>& queries) {
  for (std::size_t k = 0; k < queries.size() && !job.results.contains("first_time"); ++k) {
    if (!queries[k].search.from && !queries[k].search.to) continue;
    job.input["queries"].items()[k]["period"].fail(
        "no point has a time; in a table, data.time names their column");
  }
}

/// Gives what the solver refuses its place in the user's files.
template <class Work>
auto located(const run::Job& job, const Data& data, const Work& work) {
  return blaming(job.input["data"], [&] {
    try {
      return work();
    } catch (const TrackRowError& error) {
      fail_at(job, data, error);
    }
  });
}

void check(run::Job& job) {
  const std::vector<Query> queries = read_queries(job);
  const Data data = read_data(job);
  require_times(job, queries);
  job.results["queries"] = queries.size();
  job.results["memory_bytes"] = located(job, data, [&] {
    check_track_points(data.points);
    return static_cast<std::int64_t>(
        plan_tracks(job.space, job.results["points"].get<std::int64_t>(), job.communicator));
  });
}

void solve(run::Job& job, run::Outputs& outputs) {
  run::Stopwatch watch;
  const auto lap = [&] { return std::exchange(watch, {}).seconds(); };
  const std::vector<Query> queries = read_queries(job);
  Data data = read_data(job);
  require_times(job, queries);
  job.timings.read = lap();
  TrackStore store = located(
      job, data, [&] { return TrackStore(job.space, std::move(data.points), job.communicator); });
  data.sources.clear();
  job.timings.setup = lap();

  if (job.input["output"]["store"].boolean()) write_store(job, outputs, store, data.names);
  const Labels labels = job.leads() ? make_labels(data.names) : Labels();
  const Backdrop backdrop = sample_points(job, store);
  job.results["queries"] = run::Json::array();
  job.timings.write = lap();
  for (std::size_t k = 0; k < queries.size(); ++k) {
    const Query& query = queries[k];
    job.file_progress("queries")(static_cast<double>(k) / static_cast<double>(queries.size()));
    Answer answer;
    blaming(job.input["queries"].items()[k], [&] {
      answer.counts = store.search(query.search);
      answer.hits = store.hits();
      answer.visits = find_visits(answer.hits, query.max_gap);
    });
    job.timings.solve += lap();
    if (!job.leads()) continue;
    if (answer.counts.selected == 0) job.note(query.name + ": no point is in the period");
    record_answer(job, query, answer);
    write_answer(job, outputs, labels, query, answer);
    if (k < most_maps) draw_map(job, backdrop, query, answer.hits);
    job.timings.write += lap();
  }
  if (queries.empty() && job.leads()) draw_map(job, backdrop, {"the points"}, {});
}

}  // namespace

run::Problem tracks_problem() {
  return {"tracks", "Which timed positions lay near which places, and for how long.",
          keys(),   output_keys(),
          check,    solve};
}

}  // namespace sheaf::drivers
