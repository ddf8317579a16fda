#include <fmt/format.h>

#include "problems/scan/scan.hpp"

namespace sheaf::drivers::scan {
namespace {

using run::Json;

constexpr std::size_t most_clusters_shown = 20;
constexpr std::size_t most_members_shown = 5;

/// Short, and without control characters.
std::string printable(const Json& value) {
  const std::string quoted =
      input::excerpt(value.is_string() ? value.get<std::string>() : value.dump());
  return quoted.substr(1, quoted.size() - 2);
}

std::string list_members(const Json& members) {
  std::string list;
  for (std::size_t m = 0; m < std::min(members.size(), most_members_shown); ++m)
    list += (m == 0 ? "" : ", ") + printable(members[m]);
  if (members.size() > most_members_shown)
    list += fmt::format(" and {} more", members.size() - most_members_shown);
  return list;
}

report::Table tabulate(const ScanData& data, const std::vector<ScanCluster>& clusters,
                       const Json& described) {
  const bool temporal = data.boundaries.size() > 2;
  report::Table rows{
      {"cluster", "center", "radius", "observed", "expected", "RR", "LLR", "p", "members"}};
  if (temporal) rows[0].insert(rows[0].begin() + 3, {"start", "end"});
  for (std::size_t k = 0; k < std::min(clusters.size(), most_clusters_shown); ++k) {
    const ScanCluster& cluster = clusters[k];
    const Json& words = described[k];
    rows.push_back({std::to_string(k + 1), printable(words["center"]),
                    data.geographic ? fmt::format("{:.2f} km", cluster.radius / 1000)
                                    : fmt::format("{:.5g}", cluster.radius),
                    std::to_string(cluster.observed), fmt::format("{:.2f}", cluster.expected),
                    fmt::format("{:.2f}", cluster.relative_risk),
                    fmt::format("{:.6f}", cluster.llr),
                    cluster.p_value ? fmt::format("{:.3g}", *cluster.p_value) : "-",
                    list_members(words["members"])});
    if (temporal)
      rows.back().insert(rows.back().begin() + 3,
                         {printable(words["start"]), printable(words["end"])});
  }
  if (clusters.size() > most_clusters_shown) {
    rows.emplace_back(rows[0].size()).back() =
        fmt::format("{} more clusters are in clusters.csv", clusters.size() - most_clusters_shown);
  }
  return rows;
}

}  // namespace

void write_results(run::Job& job, run::Outputs& outputs, const Study& study,
                   const ScanResult& result) {
  job.results["replicates"] = result.null_maxima.size();
  job.results["stopped_early"] = result.stopped_early;
  job.results["clusters"] = Json::parse(formats::clusters_as_json(study, result));
  job.tables["clusters"] = tabulate(study.data, result.clusters, job.results["clusters"]);
  formats::show_clusters_table(study, result, outputs.table("clusters"));
  formats::show_locations_table(study, result, outputs.table("locations"));
  outputs.table("null_maxima")({{"llr", result.null_maxima}});
  if (outputs.has_folder())
    formats::write_clusters_geojson(outputs.stage("clusters.geojson"), study, result);
}

}  // namespace sheaf::drivers::scan
