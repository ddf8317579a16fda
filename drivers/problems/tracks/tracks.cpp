#include "problems/tracks/tracks.hpp"

namespace sheaf::drivers {
namespace {

using namespace tracks;

constexpr std::size_t most_maps = 6;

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
  const std::vector<Query> queries = read_queries(job);
  Data data = read_data(job);
  require_times(job, queries);
  job.timings.read = watch.lap();
  TrackStore store = located(
      job, data, [&] { return TrackStore(job.space, std::move(data.points), job.communicator); });
  data.sources.clear();
  job.timings.setup = watch.lap();

  if (job.input["output"]["store"].boolean()) write_store(job, outputs, store, data.names);
  const Labels labels = job.leads() ? make_labels(data.names) : Labels();
  const Backdrop backdrop = sample_points(job, store);
  job.results["queries"] = run::Json::array();
  job.timings.write = watch.lap();
  for (std::size_t k = 0; k < queries.size(); ++k) {
    const Query& query = queries[k];
    job.file_progress("queries")(static_cast<double>(k) / static_cast<double>(queries.size()));
    Answer answer;
    blaming(job.input["queries"].items()[k], [&] {
      answer.counts = store.search(query.search);
      answer.hits = store.hits();
      answer.visits = find_visits(answer.hits, query.max_gap);
    });
    job.timings.solve += watch.lap();
    if (!job.leads()) continue;
    if (answer.counts.selected == 0) job.note(query.name + ": no point is in the period");
    record_answer(job, query, answer);
    write_answer(job, outputs, labels, query, answer);
    if (k < most_maps) draw_map(job, backdrop, query, answer.hits);
    job.timings.write += watch.lap();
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
