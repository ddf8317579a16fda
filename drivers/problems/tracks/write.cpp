#include <fmt/format.h>

#include "problems/tracks/tracks.hpp"

namespace sheaf::drivers::tracks {

constexpr std::size_t most_queries_shown = 20;

void record_answer(run::Job& job, const Query& query, const formats::TrackAnswer& answer) {
  const TrackCounts& counts = answer.counts;
  run::Json& all = job.results["queries"];
  all.push_back({{"name", query.name},
                 {"points_in_period", counts.selected},
                 {"hits", counts.hits},
                 {"hits_per_target", counts.hits_per_target},
                 {"distance_sum", counts.distance_sum},
                 {"visits", answer.visits.size()}});
  report::Table& rows = job.tables["queries"];
  if (rows.empty())
    rows.push_back({"query", "points in period", "hits", "visits", "targets reached"});
  if (all.size() > most_queries_shown) {
    rows.resize(most_queries_shown + 1);
    rows.push_back(
        {"", "", "", "",
         fmt::format("{} more queries are in summary.json", all.size() - most_queries_shown)});
    return;
  }
  const std::int64_t targets = std::ssize(counts.hits_per_target);
  rows.push_back(
      {query.name, std::to_string(counts.selected), std::to_string(counts.hits),
       std::to_string(answer.visits.size()),
       fmt::format("{} of {}", targets - std::ranges::count(counts.hits_per_target, 0), targets)});
}

void write_answer(run::Job& job, run::Outputs& outputs, const formats::TrackWriter& writer,
                  const Query& query, const formats::TrackAnswer& answer) {
  using Rows = formats::TrackOutput::Rows;
  const input::Value& wanted = job.input["output"];
  std::vector<formats::TrackOutput> files;
  const auto add = [&](Rows rows, const std::string& kind) {
    const std::string stem = query.name + "." + kind;
    const formats::FileProgress progress = job.file_progress("writing " + stem);
    files.push_back({rows, outputs.stage(stem + ".csv"), progress});
    if (wanted["geojson"].boolean())
      files.push_back({rows, outputs.stage(stem + ".geojson"), progress});
  };
  if (wanted["hits"].boolean()) add(Rows::hits, "hits");
  add(Rows::counts, "counts");
  add(Rows::visits, "visits");
  writer.write(files, query.search, query.target_names, answer);
}

void keep_answer(const run::Job& job, run::Kept& kept, std::span<const std::string> track_names,
                 const Query& query, const formats::TrackAnswer& answer) {
  using Rows = formats::TrackOutput::Rows;
  const auto keep = [&](Rows rows, const std::string& kind) {
    kept.tables[query.name + "." + kind] =
        formats::track_table(rows, query.search, track_names, query.target_names, answer);
  };
  if (job.input["output"]["hits"].boolean()) keep(Rows::hits, "hits");
  keep(Rows::counts, "counts");
  keep(Rows::visits, "visits");
}

}  // namespace sheaf::drivers::tracks
