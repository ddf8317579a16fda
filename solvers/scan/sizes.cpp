// How much of a scan is done at once, and whether it fits.

#include <algorithm>
#include <cmath>
#include <numeric>

#include <omp.h>

#include "sheaf/solvers/scan/detail/channels.hpp"
#include "sheaf/solvers/scan/detail/clusters.hpp"
#include "sheaf/solvers/scan/detail/reach.hpp"

namespace sheaf::detail {
namespace {

std::int64_t round_up(std::int64_t count, std::int64_t unit) {
  return (count + unit - 1) / unit * unit;
}

/// No window holds more sites than the smallest that fit its share.
std::int64_t most_neighbours(const ScanStudy& study) {
  if (study.model().baseline == Baseline::region) return 0;
  std::vector<double> shares = study.sizes;
  std::ranges::sort(shares);
  std::partial_sum(shares.begin(), shares.end(), shares.begin());
  const double limit = study.max_size * (1 + 1e-9);
  const std::int64_t most = std::ranges::upper_bound(shares, limit) - shares.begin();
  if (!study.neighbours.empty())
    return std::min(most,
                    std::ssize(std::ranges::max(study.neighbours, {}, &std::vector<int>::size)));
  return study.strips.empty() ? most : std::min(most, study.strips.most_near());
}

/// The room for replicates that are not asked for, and for wide counts where bytes should serve.
double untouched_bytes(const ScanStudy& study, const ScanSizes& sizes, double cells) {
  const std::int64_t drawn = round_up(study.options.replicates, replicate_run);
  const auto spare = static_cast<double>(std::max<std::int64_t>(sizes.replicates - drawn, 0));
  const bool sparse = std::ranges::max(study.shares) * study.rate() < 3;
  const auto counts = static_cast<double>(sizes.layers * sizes.replicates) * study.sites();
  return 4 * cells * spare + (sparse ? 3 * counts : 0);
}

template <class... T>
double bytes_of(const std::vector<T>&... all) {
  return static_cast<double>(((sizeof(T) * all.size()) + ...));
}

/// What the host holds already.
double study_bytes(const ScanStudy& study) {
  double bytes = study.data_bytes + study.strips.bytes() +
                 bytes_of(study.points, study.location_of, study.site_of, study.draw_order,
                          study.centers, study.center_of, study.windows, study.sizes,
                          study.shaped_points, study.log_factorials);
  for (int k = 0; k < study.sets(); ++k) {
    const StudySet& set = study.set(k);
    bytes += bytes_of(set.case_rows, set.outcomes, set.cases.values, set.shares, set.people,
                      set.rounded_tails.values) +
             bytes_of(set.measure.values) * static_cast<double>(1 + set.further.size());
  }
  return study.options.iterations ? 2 * bytes : bytes;
}

/// What the host adds in any space: the candidates, the results, and each thread's draws.
double host_bytes(const ScanStudy& study) {
  const ScanOptions& options = study.options;
  const int threads =
      std::min(omp_get_max_threads(), (options.replicates + replicate_run - 1) / replicate_run);
  const double keys = study.case_rows.empty() ? 0 : 8 * study.total_cases * threads;
  const double each = sizeof(ScanLocationRisk) +
                      (options.listing.by_location ? sizeof(ScanTally) * (study.sets() + 1.0) : 0);
  // A replicate's maximum and its progress, and three copies of both on their way to a checkpoint.
  const double maxima = (options.save ? 64.0 : 16.0) * options.replicates;
  return keys + maxima + sizeof(Candidate) * most_candidates(study) / options.communicator.size() +
         each * static_cast<double>(study.site_of.size());
}

}  // namespace

std::int64_t worker_room(const ScanStudy& study, const ScanSizes& sizes, int lanes) {
  const Channels channels(study);
  std::int64_t room = study.sets() * (std::int64_t{channels.varying} * lanes + channels.fixed);
  if (study.options.isotonic) room = 3 * (sizes.list_stride + 1);
  if (study.model().baseline == Baseline::region) room = study.sites() + 1;
  return lanes > 1 ? round_up(room, 16) : room;  // threads share no line of the cache
}

std::int64_t count_workers(Space space, std::int64_t room) {
  if (space == Space::openmp) return std::int64_t{4} * omp_get_max_threads();
  return std::clamp<std::int64_t>((std::int64_t{1} << 26) / room / 256 * 256, 256, 1 << 18);
}

ScanSizes scan_sizes(Space space, const ScanStudy& study, double room) {
  const bool host = space == Space::openmp;
  const auto fitting = [&](double mebibytes, double each, std::int64_t most) {
    return std::clamp<std::int64_t>(std::llround(std::floor(room * mebibytes * 0x1p20 / each)), 1,
                                    most);
  };
  const auto windows = static_cast<double>(study.windows.size());
  const double sites = study.sites() + 1;
  const bool tuned = study.has_plain_counts();
  const Channels channels(study);
  // In units of four bytes, for each replicate.
  const double cells = tuned ? sites * channels.rows : 2 * static_cast<double>(channels.table_size);
  const int group = tuned ? replicate_group(space) : replicate_run;
  ScanSizes sizes{round_up(most_neighbours(study) + 1, neighbour_block)};
  const double per_center = study.shape_count() * (4.0 * static_cast<double>(sizes.list_stride) +
                                                   2 * sizeof(BestCircle) * windows);
  // Ranks on the host share its memory and the sort, so each takes a part of one rank's room.
  // Under a limit on the radius, most of the room for lists holds nothing.
  const int ranks = study.options.communicator.size();
  const int sharing = host ? std::min(ranks, 16) : 1;
  const std::int64_t centers = std::ssize(study.centers);
  const double list_room = host ? 256 : 2048;
  sizes.centers =
      fitting(list_room / (study.options.max_radius ? 1 : sharing), per_center, centers);
  // With all the lists at hand, small batches cost nothing, and an early stop wastes little.
  std::int64_t most_groups = tuned ? 1024 : 4096;
  if (study.options.early_stop && fitting(list_room, per_center, centers) == centers)
    most_groups = std::max((sizes.centers == centers ? 256 / ranks : 1024) / group, 1);
  const std::int64_t groups =
      round_up(study.options.replicates, std::int64_t{group} * ranks) / group / ranks;
  if (groups > 0) {
    sizes.replicates = group * fitting(1024.0 / sharing, 4 * (cells + sites) * group,
                                       std::min(groups, most_groups));
  }
  const double per_layer =
      !tuned ? sizeof(SetTotals) * (study.stratified_in_time() ? 2.0 * study.sets() : 1)
             : sites * (4.0 * static_cast<double>(std::max<std::int64_t>(sizes.replicates, 1)) + 8);
  sizes.layers = tuned ? fitting(host ? 16 : 256, per_layer, std::ssize(study.windows))
                       : std::ssize(study.windows);
  const double sorting =
      lists_are_local(study) ? 0
      : host                 ? 24 * sites * (omp_get_max_threads() + 1)
             : 16 * std::min(sites * static_cast<double>(sizes.centers) * study.shape_count(),
                             std::max<double>(most_sort_keys, sites));
  sizes.bytes = per_center * static_cast<double>(sizes.centers) +
                per_layer * static_cast<double>(sizes.layers) +
                cells * (12 + 4.0 * static_cast<double>(sizes.replicates)) + sorting + 8 * windows +
                8 * sites + 24 * (sites + static_cast<double>(centers)) * study.shape_count();
  if (!tuned) {
    const std::int64_t each = worker_room(study, sizes, host ? replicate_run : 1);
    sizes.bytes += 8 * static_cast<double>(each * count_workers(space, each)) +
                   8 * sites * channels.rows * channels.fixed;
  }
  sizes.untouched = host && tuned ? untouched_bytes(study, sizes, cells) : 0;
  return sizes;
}

ScanPlan describe_plan(Space space, const ScanStudy& study, const ScanSizes& sizes) {
  const Communicator& comm = study.options.communicator;
  const std::string what = "a scan of " + std::to_string(study.sites()) + " locations";
  double bytes = sizes.bytes;
  if (space == Space::openmp) {
    bytes += host_bytes(study) + study_bytes(study);
  } else {
    require_memory(Space::openmp, host_bytes(study) + study_bytes(study), what, comm);
  }
  require_memory(space, bytes, what, comm);
  bytes -= sizes.untouched;
  double cases = 0;
  for (int k = 0; k < study.sets(); ++k) cases += study.set(k).total_cases;
  return {study.sites(),
          std::ssize(study.centers),
          std::llround(cases),
          std::ssize(study.windows),
          bytes,
          study.intervals,
          {},
          study.options.model,
          study.options.analysis,
          study.shape_count()};
}

}  // namespace sheaf::detail
