// How much of a scan is done at once, and whether it fits.

#include <algorithm>
#include <cmath>
#include <numeric>

#include <omp.h>

#include "sheaf/solvers/scan/detail/clusters.hpp"

namespace sheaf::detail {
namespace {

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

}  // namespace

ScanSizes scan_sizes(Space space, const ScanStudy& study, double room) {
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

ScanPlan describe_plan(Space space, const ScanStudy& study, const ScanSizes& sizes) {
  const Communicator& comm = study.options.communicator;
  if (study.options.model == ScanModel::permutation && study.options.replicates > 0) {
    require_memory(Space::openmp, 8 * study.total_cases * omp_get_max_threads(),
                   "permuting the cases on each thread", comm);
  }
  const std::string what = "a scan of " + std::to_string(study.sites()) + " locations";
  const double candidates = sizeof(Candidate) * most_candidates(study) / comm.size();
  const double bytes = sizes.bytes + (space == Space::openmp ? candidates : 0);
  require_memory(space, bytes, what, comm);
  if (space != Space::openmp) require_memory(Space::openmp, candidates, what, comm);
  return {study.sites(), std::ssize(study.centers), std::llround(study.total_cases),
          std::ssize(study.windows), bytes};
}

}  // namespace sheaf::detail
