#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/solvers/scan/detail/draws.hpp"
#include "sheaf/solvers/scan/detail/study.hpp"

namespace sheaf::detail {

/// Scores that differ by less than this are equal. It is SaTScan's 1e-9 until rounding nears that,
/// which grows with the score and with the counts that it is made of.
inline constexpr double least_llr_tie = 1e-9;
inline constexpr double llr_rounding = 4e-15;

/// The score plus its llr_tie.
SHEAF_PORTABLE_FUNCTION double above_ties(double llr, double total_measure) {
  const double rounding = llr_rounding * (llr + total_measure);
  return llr + (rounding > least_llr_tie ? rounding : double{least_llr_tie});
}

inline double llr_tie(const ScanStudy& study, double llr) {
  return std::max(least_llr_tie, llr_rounding * (llr + study.total_measure));
}

/// The best circle of one list in one time window, before any penalty. It has no sites if none
/// qualifies.
struct BestCircle {
  double llr;
  int sites;
  int last_site;
  int first_site;
};

/// How much is done at once, so that memory is bounded whatever the numbers of centres and sites.
struct ScanSizes {
  std::int64_t list_stride;  ///< Room for one list.
  std::int64_t centers;
  std::int64_t replicates;  ///< On each rank.
  std::int64_t layers;      ///< Time windows.
  double bytes;
  double untouched;  ///< Of those, the room that is likely to stay empty.
};

/// The work of a scan that runs over centres and their neighbours.
class ScanEngine {
 public:
  virtual ~ScanEngine() = default;

  /// Finds the neighbours of the centres from `first`, unless it holds them already. All ranks call
  /// it together.
  virtual void list_neighbours(std::int64_t first) = 0;

  /// For some of those centres, with the data's cases: each list's best circle in each time window.
  [[nodiscard]] virtual std::vector<BestCircle> scan_data(
      Share centers, const ListingLimit& limit, const std::function<void(double)>& progress) = 0;
  /// The same for all sites as one, if the study includes purely temporal clusters.
  [[nodiscard]] virtual std::vector<BestCircle> scan_everywhere() { return {}; }

  /// Replaces the replicates by `count` from `first`, with maxima of 0.
  virtual void draw(int first, int count, const Monitor& monitor) = 0;
  /// Raises their maxima by the windows about those centres.
  virtual void scan_replicates(const std::function<void(double)>& progress) = 0;
  [[nodiscard]] virtual std::vector<double> maxima() const = 0;
};

/// `room` scales the memory that it may take for lists, replicates and layers.
ScanSizes scan_sizes(Space space, const ScanStudy& study, double room = 1);
/// Throws std::length_error if the scan does not fit.
ScanPlan describe_plan(Space space, const ScanStudy& study, const ScanSizes& sizes);
/// The replicates that lie side by side in a space.
constexpr int replicate_group(Space space) { return space == Space::openmp ? 64 : 256; }
/// Neighbours are scanned in blocks of this many, and lists are padded to whole blocks.
inline constexpr int neighbour_block = 16;
/// The keys that a device sorts at once.
inline constexpr std::int64_t most_sort_keys = std::int64_t{1} << 27;

std::unique_ptr<ScanEngine> make_scan_engine(Space space, const ScanStudy& study,
                                             const ScanSizes& sizes);
template <class Exec>
std::unique_ptr<ScanEngine> make_scan_engine_on(const Exec& exec, const ScanStudy& study,
                                                const ScanSizes& sizes);
/// For a study without plain counts.
template <class Exec>
std::unique_ptr<ScanEngine> make_sum_engine_on(const Exec& exec, const ScanStudy& study,
                                               const ScanSizes& sizes);
/// The doubles that one of its workers needs for `lanes` replicates, and how many workers it has.
std::int64_t worker_room(const ScanStudy& study, const ScanSizes& sizes, int lanes);
std::int64_t count_workers(Space space, std::int64_t room);

ScanResult solve_scan_in(Space space, const ScanStudy& study, const ScanSizes& sizes,
                         const Monitor& monitor);

}  // namespace sheaf::detail
