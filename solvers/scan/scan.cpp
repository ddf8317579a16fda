#include "sheaf/solvers/scan/scan.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "sheaf/solvers/detail/replicates.hpp"
#include "sheaf/solvers/scan/detail/rounds.hpp"

namespace sheaf {
namespace {

using detail::fewest_replicates;
using detail::llr_tie;
using detail::ScanStudy;

/// From the first two moments of the maxima (Abrams, Kleinman and Kulldorff, 2010).
double gumbel_p_value(const std::vector<double>& maxima, double llr) {
  const auto count = static_cast<double>(maxima.size());
  const double mean = std::accumulate(maxima.begin(), maxima.end(), 0.0) / count;
  double squares = 0;
  for (const double value : maxima) squares += (value - mean) * (value - mean);
  const double scale = std::sqrt(6 * squares / count) / std::numbers::pi;
  return std::max(-std::expm1(-std::exp((mean - llr) / scale - std::numbers::egamma)), 1e-17);
}

void add_p_values(const ScanOptions& options, ScanResult& result) {
  const std::vector<double>& maxima = result.null_maxima;
  if (options.replicates < fewest_replicates) return;
  const auto count = static_cast<double>(maxima.size());
  const bool varied = std::ranges::min(maxima) + llr_tie < std::ranges::max(maxima);
  for (ScanCluster& cluster : result.clusters) {
    const bool strictly = result.stopped_early && &cluster == result.clusters.data();
    const double bar = cluster.llr + (strictly ? llr_tie : -llr_tie);
    const auto reached = static_cast<double>(
        std::ranges::count_if(maxima, [&](double value) { return value > bar; }));
    cluster.gumbel = options.gumbel && options.rates == ScanRates::high && !result.stopped_early &&
                     reached < 9 && varied;
    cluster.p_value = cluster.gumbel         ? gumbel_p_value(maxima, cluster.llr)
                      : result.stopped_early ? reached / count
                                             : (1 + reached) / (1 + count);
  }
}

std::vector<ScanLocationRisk> location_risks(const ScanStudy& study) {
  std::vector<std::int64_t> observed(study.sites());
  for (int interval = 0; interval < study.intervals; ++interval) {
    for (int site = 0; site < study.sites(); ++site) observed[site] += study.cases(interval, site);
  }
  std::vector<ScanLocationRisk> risks;
  risks.reserve(study.site_of.size());
  for (const int site : study.site_of) {
    const double expected = study.shares[site] * study.rate();
    risks.push_back(
        {study.location_of[site], observed[site], expected,
         detail::relative_risk(static_cast<double>(observed[site]), expected, study.total_cases)});
  }
  return risks;
}

}  // namespace

ScanResult detail::solve_scan_in(Space space, const ScanStudy& study, const ScanSizes& sizes,
                                 const Monitor& monitor) {
  const ScanOptions& options = study.options;
  ScanResult result{describe_plan(space, study, sizes), {}, location_risks(study)};
  ScanFindings found =
      scan_in_rounds(*make_scan_engine(space, study, sizes), study, sizes, monitor);
  result.null_maxima = std::move(found.maxima);
  result.stopped_early = found.stopped_early;

  const std::vector<double>& maxima = result.null_maxima;
  const double floor = std::max(0.001, maxima.empty() ? 0 : std::ranges::min(maxima) + llr_tie);
  // Only those that may be listed travel. The margin keeps sets of equals whole.
  const double least = std::min(floor, found.best) - 3 * llr_tie;
  std::erase_if(found.candidates, [&](const Candidate& c) { return c.circle.llr < least; });
  std::vector<Candidate> all = gathered(options.communicator, std::move(found.candidates));
  cancel_together(options.communicator, [&] {
    result.clusters = choose_clusters(study, std::move(all), floor, monitor);
  });
  add_p_values(options, result);
  return result;
}

ScanPlan plan_scan(Space space, const ScanData& data, const ScanOptions& options) {
  const ScanStudy study(data, options);
  return detail::describe_plan(space, study, detail::scan_sizes(space, study));
}

ScanResult solve_scan(Space space, const ScanData& data, const ScanOptions& options,
                      const Monitor& monitor) {
  const ScanStudy study(data, options);
  return detail::solve_scan_in(space, study, detail::scan_sizes(space, study), monitor);
}

}  // namespace sheaf
