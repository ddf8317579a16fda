#include <fmt/format.h>

#include "problems/scan/scan.hpp"
#include "report/chart.hpp"
#include "report/point_map.hpp"

namespace sheaf::drivers::scan {

void draw_map(run::Job& job, const Study& study, const ScanResult& result) {
  report::PointMap map{study.sphere_radius()};
  // Over the whole period, the permutation model expects just what each location has.
  const bool by_risk = job.input["model"].text() != "permutation";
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

  for (const ScanCluster& cluster : result.clusters) {
    const bool significant = cluster.p_value.value_or(1) <= 0.05;
    if (map.circles.size() >= (significant ? 50 : 5)) break;
    const auto [x, y] = study.on_map(study.center(cluster));
    map.circles.push_back(
        {x, y, cluster.radius, std::to_string(map.circles.size() + 1), !significant});
  }
  job.report.add_figure("Map", report::draw(map),
                        fmt::format("Colour is each location's {}, up to {:.3g}. Circles are the "
                                    "best clusters: solid if p ≤ 0.05, and dashed otherwise.",
                                    by_risk ? "relative risk" : "number of cases", cap));
}

void draw_null(run::Job& job, const ScanResult& result) {
  if (result.null_maxima.empty() || result.clusters.empty()) return;
  const double best = result.clusters[0].llr;
  const report::Chart chart = report::null_distribution("highest log likelihood ratio",
                                                        result.null_maxima, "cluster 1", best);
  job.report.add_figure(
      "The best cluster by chance", report::draw(chart),
      fmt::format("Cluster 1 has {:.6f}. Every cluster is judged against these maxima.", best));
}

}  // namespace sheaf::drivers::scan
