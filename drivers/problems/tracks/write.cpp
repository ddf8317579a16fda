#include <fmt/format.h>

#include "problems/tracks/tracks.hpp"

namespace sheaf::drivers::tracks {

namespace {

constexpr std::size_t most_queries_shown = 20;

/// For the query that was last added to the results.
void add_row(run::Job& job, std::vector<std::string> row) {
  const std::size_t queries = job.results["queries"].size();
  report::Table& rows = job.tables["queries"];
  if (rows.empty())
    rows.push_back({"query", "points in period", "hits", "visits", "targets reached"});
  if (queries > most_queries_shown) {
    rows.resize(most_queries_shown + 1);
    row = {"", "", "", "",
           fmt::format("{} more queries are in summary.json", queries - most_queries_shown)};
  }
  if (row.size() > rows[0].size()) rows[0].emplace_back("found");
  rows.push_back(std::move(row));
  for (std::vector<std::string>& each : rows) each.resize(rows[0].size());
}

}  // namespace

void record_answer(run::Job& job, const Query& query, const formats::TrackAnswer& answer) {
  const TrackCounts& counts = answer.counts;
  job.results["queries"].push_back({{"name", query.name},
                                    {"points_in_period", counts.selected},
                                    {"hits", counts.hits},
                                    {"hits_per_target", counts.hits_per_target},
                                    {"distance_sum", counts.distance_sum},
                                    {"visits", answer.visits.size()}});
  const std::int64_t targets = std::ssize(counts.hits_per_target);
  std::vector<std::int64_t> signs = counts.hits_per_target;
  for (const TrackVisit& visit : answer.visits) ++signs[visit.target];
  add_row(job, {query.name, std::to_string(counts.selected), std::to_string(counts.hits),
                std::to_string(answer.visits.size()),
                fmt::format("{} of {}", targets - std::ranges::count(signs, 0), targets)});
}

void record_listing(run::Job& job, const Query& query, const Listing& listing) {
  job.results["queries"].push_back({{"name", query.name}, {listing.kind, listing.rows}});
  const std::string noun =
      listing.kind.substr(0, listing.kind.size() - (listing.rows == 1 ? 1 : 0));
  add_row(job, {query.name, "", "", "", "", fmt::format("{} {}", listing.rows, noun)});
}

void put_listing(run::Job& job, run::Outputs& outputs, const std::string& stem,
                 const Listing& listing) {
  if (outputs.kept != nullptr) outputs.kept->tables[stem] = listing.table;
  if (!outputs.has_folder()) return;
  const formats::FileProgress progress = job.file_progress("writing " + stem);
  formats::write_track_table(outputs.stage(stem + ".csv"), listing.table, progress);
  if (listing.has_places && job.input["output"]["geojson"].boolean())
    formats::write_track_table(outputs.stage(stem + ".geojson"), listing.table, progress);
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
