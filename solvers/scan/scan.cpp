#include "sheaf/solvers/scan/scan.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include <omp.h>

#include "sheaf/solvers/detail/replicates.hpp"
#include "sheaf/solvers/scan/detail/rounds.hpp"

namespace sheaf {
namespace {

using detail::fewest_replicates;
using detail::llr_tie;
using detail::ScanSizes;
using detail::ScanStudy;

std::int64_t round_up(std::int64_t count, std::int64_t unit) {
  return (count + unit - 1) / unit * unit;
}

/// No window holds more sites than the smallest that fit its share.
std::int64_t most_neighbours(const ScanStudy& study) {
  std::vector<double> shares = study.shares;
  std::ranges::sort(shares);
  std::partial_sum(shares.begin(), shares.end(), shares.begin());
  const double limit = study.options.max_population_fraction * study.total_measure * (1 + 1e-9);
  return std::ranges::upper_bound(shares, limit) - shares.begin();
}

ScanPlan describe_plan(Space space, const ScanStudy& study, const ScanSizes& sizes) {
  const Communicator& comm = study.options.communicator;
  if (study.options.model == ScanModel::permutation && study.options.replicates > 0) {
    require_memory(Space::openmp, 8 * study.total_cases * omp_get_max_threads(),
                   "permuting the cases on each thread", comm);
  }
  const std::string what = "a scan of " + std::to_string(study.sites()) + " locations";
  const double candidates =
      sizeof(detail::Candidate) * detail::most_candidates(study) / comm.size();
  const double bytes = sizes.bytes + (space == Space::openmp ? candidates : 0);
  require_memory(space, bytes, what, comm);
  if (space != Space::openmp) require_memory(Space::openmp, candidates, what, comm);
  return {study.sites(), std::ssize(study.centers), std::llround(study.total_cases),
          std::ssize(study.windows), bytes};
}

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

ScanSizes detail::scan_sizes(Space space, const ScanStudy& study, double room) {
  const bool host = space == Space::openmp;
  const auto fitting = [&](double mebibytes, double each, std::int64_t most) {
    return std::clamp<std::int64_t>(std::llround(std::floor(room * mebibytes * 0x1p20 / each)), 1,
                                    most);
  };
  const auto windows = static_cast<double>(study.windows.size());
  const double sites = study.sites() + 1;
  const double cells = sites * (study.intervals - study.first_reached);
  const int group = replicate_group(space);
  ScanSizes sizes{round_up(most_neighbours(study) + 1, neighbour_block)};
  const double per_center =
      4.0 * static_cast<double>(sizes.list_stride) + 2 * sizeof(BestCircle) * windows;
  // Ranks on the host share its memory and the sort, so each takes a part of one rank's room. Under
  // a limit on the radius, most of the room for lists is never touched.
  const int ranks = study.options.communicator.size();
  const int sharing = host ? std::min(ranks, 16) : 1;
  const std::int64_t centers = std::ssize(study.centers);
  const double list_room = host ? 256 : 2048;
  sizes.centers =
      fitting(list_room / (study.options.max_radius ? 1 : sharing), per_center, centers);
  // With all the lists at hand, small batches cost nothing, and an early stop wastes little.
  std::int64_t most_groups = 1024;
  if (study.options.early_stop && fitting(list_room, per_center, centers) == centers)
    most_groups = std::max((sizes.centers == centers ? 256 / ranks : 1024) / group, 1);
  const std::int64_t groups =
      round_up(study.options.replicates, std::int64_t{group} * ranks) / group / ranks;
  if (groups > 0) {
    sizes.replicates = group * fitting(1024.0 / sharing, 4 * (cells + sites) * group,
                                       std::min(groups, most_groups));
  }
  const double per_layer =
      sites * (4.0 * static_cast<double>(std::max<std::int64_t>(sizes.replicates, 1)) + 8);
  sizes.layers = fitting(host ? 16 : 256, per_layer, std::ssize(study.windows));
  const double sorting = host ? 0
                              : 16 * std::min(sites * static_cast<double>(sizes.centers),
                                              std::max<double>(most_sort_keys, sites));
  sizes.bytes = per_center * static_cast<double>(sizes.centers) +
                per_layer * static_cast<double>(sizes.layers) +
                cells * (12 + 4.0 * static_cast<double>(sizes.replicates)) + sorting + 8 * windows +
                32 * sites + 24.0 * static_cast<double>(study.centers.size());
  return sizes;
}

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
  return describe_plan(space, study, detail::scan_sizes(space, study));
}

ScanResult solve_scan(Space space, const ScanData& data, const ScanOptions& options,
                      const Monitor& monitor) {
  const ScanStudy study(data, options);
  return detail::solve_scan_in(space, study, detail::scan_sizes(space, study), monitor);
}

}  // namespace sheaf
