#include <numeric>

#include <fmt/format.h>

#include "problems/scan/scan.hpp"
#include "report/chart.hpp"
#include "report/point_map.hpp"
#include "report/words.hpp"

namespace sheaf::drivers::scan {

void draw_map(run::Job& job, const Study& study, const ScanResult& result) {
  if (!study.data.has_coordinates || is_purely_temporal(result.plan.analysis)) return;
  report::PointMap map{study.sphere_radius()};
  // Over the whole period, the permutation model expects just what each location has.
  const bool by_risk =
      result.plan.model != ScanModel::permutation && !std::isnan(result.locations[0].expected);
  std::vector<double> finite;
  for (std::size_t i = 0; i < result.locations.size(); ++i) {
    const auto [x, y] = study.on_map(study.data.locations[i].point);
    map.x.push_back(x);
    map.y.push_back(y);
    const ScanLocationRisk& risk = result.locations[i];
    map.values.push_back(by_risk ? risk.relative_risk : static_cast<double>(risk.observed));
    if (std::isfinite(map.values.back())) finite.push_back(map.values.back());
  }
  // A few small places with extreme rates would leave one colour for all the others.
  std::ranges::sort(finite);
  double cap = finite.empty() ? 0 : finite[finite.size() * 98 / 100];
  if (cap == 0) cap = std::max(1.0, finite.empty() ? 0 : finite.back());
  for (double& value : map.values) value = std::min(value, cap);

  const bool by_paths = !study.data.network.empty() || !study.data.neighbors.empty();
  for (std::size_t k = 0; k < result.clusters.size(); ++k) {
    const ScanCluster& cluster = result.clusters[k];
    if (cluster.everywhere) continue;
    const bool significant = cluster.p_value.value_or(1) <= 0.05;
    if (map.circles.size() >= (significant ? 50 : 5)) break;
    const auto [x, y] = study.on_map(study.center(cluster));
    map.circles.push_back({x, y, by_paths ? 0 : cluster.radius, std::to_string(k + 1), !significant,
                           cluster.shape, cluster.angle});
  }
  job.report.add_figure(
      "Map of the clusters", report::draw(map),
      fmt::format("Colour is each location's {} over the whole period; the top of the scale means "
                  "{} or more. {} the best clusters: solid if p ≤ 0.05, and dashed otherwise, "
                  "down to the fifth.",
                  by_risk ? "relative risk" : "number of cases", report::number(cap, 3),
                  by_paths                 ? "Rings mark the centres of"
                  : result.plan.shapes > 1 ? "Ellipses are"
                                           : "Circles are"));
}

void draw_series(run::Job& job, const Study& study, const ScanResult& result) {
  constexpr std::size_t most_series = 3;
  for (std::size_t k = 0; k < result.clusters.size(); ++k) {
    const ScanCluster& cluster = result.clusters[k];
    if (cluster.observed_series.empty() || std::isnan(cluster.expected)) continue;
    std::vector<double> steps(cluster.observed_series.size());
    std::iota(steps.begin(), steps.end(), 1.0);
    report::Series within{.name = "in the cluster", .points = true};
    const int count = result.plan.intervals;
    for (int t = 0; t <= (cluster.last_interval - cluster.first_interval + count) % count; ++t) {
      within.x.push_back(steps[(cluster.first_interval + t) % count]);
      within.y.push_back(cluster.observed_series[(cluster.first_interval + t) % count]);
    }
    const report::Chart chart{
        .x_label = study.seasonal ? "step of the year"
                                  : "step, from " + study.format(study.data.boundaries[0]),
        .y_label = "cases",
        .series = {{"observed", steps, cluster.observed_series},
                   {"expected", steps, cluster.expected_series, true},
                   within},
        .from_zero = true};
    job.report.add_figure(fmt::format("Cluster {} over time", k + 1), report::draw(chart),
                          "The cases of its locations in each step of the period.",
                          k < most_series ? report::Place::body : report::Place::folded);
  }
}

void draw_null(run::Job& job, const ScanResult& result) {
  if (result.null_maxima.empty() || result.clusters.empty()) return;
  const double best = result.clusters[0].test_statistic;
  const report::Chart chart = report::null_distribution("highest log likelihood ratio",
                                                        result.null_maxima, "cluster 1", best);
  job.report.add_figure(
      "The best cluster by chance", report::draw(chart),
      fmt::format("Cluster 1 has {}. Every cluster is judged against these maxima.",
                  report::decimals(best, 2)));
}

}  // namespace sheaf::drivers::scan
