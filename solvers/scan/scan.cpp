#include "sheaf/solvers/scan/scan.hpp"

#include <cmath>

#include "sheaf/solvers/scan/detail/listing.hpp"
#include "sheaf/solvers/scan/detail/notes.hpp"
#include "sheaf/solvers/scan/detail/tallies.hpp"

namespace sheaf {
namespace {

using detail::ScanSizes;
using detail::ScanStudy;

/// Fills in the clusters and the replicates' maxima.
ScanResult scan_once(Space space, const ScanStudy& study, const ScanSizes& sizes,
                     const Monitor& monitor) {
  ScanResult result{describe_plan(space, study, sizes)};
  detail::ScanFindings found =
      scan_in_rounds(*make_scan_engine(space, study, sizes), study, sizes, monitor);
  list_clusters(study, std::move(found), monitor, result);
  return result;
}

bool is_worth_removing(const ScanCluster& cluster, const ScanOptions& options) {
  const ScanIterations& limits = *options.iterations;
  if (!cluster.p_value) return options.replicates == 0;
  if (limits.min_recurrence_interval && cluster.recurrence_interval)
    return std::round(*cluster.recurrence_interval) >= *limits.min_recurrence_interval;
  return *cluster.p_value <= limits.max_p_value;
}

/// Checkpoints hold only the first scan.
void iterate(Space space, ScanStudy study, const Monitor& monitor, ScanResult& result) {
  study.options.save = nullptr;
  study.options.resume = {};
  while (std::ssize(result.clusters) < study.options.iterations->most &&
         is_worth_removing(result.clusters.back(), study.options) &&
         remove_cluster(result.clusters.back(), study)) {
    ScanResult next = scan_once(space, study, scan_sizes(space, study), monitor);
    if (next.clusters.empty()) break;
    result.clusters.push_back(std::move(next.clusters[0]));
    result.later_null_maxima.push_back(std::move(next.null_maxima));
  }
}

}  // namespace

ScanResult detail::solve_scan_in(Space space, const ScanStudy& study, const ScanSizes& sizes,
                                 const Monitor& monitor) {
  ScanResult result = scan_once(space, study, sizes, monitor);
  tally_locations(study, result);
  result.notes = notes_on_result(study, result);
  if (study.options.iterations && !result.clusters.empty()) iterate(space, study, monitor, result);
  return result;
}

struct Scan::State {
  Space space;
  ScanStudy study;
  detail::ScanSizes sizes;
  ScanPlan plan;

  State(Space where, const ScanData& data, const ScanOptions& options)
      : space(where),
        study(data, options),
        sizes(detail::scan_sizes(space, study)),
        plan(detail::describe_plan(space, study, sizes)) {
    plan.notes = detail::notes_on_data(data, study);
  }
};

Scan::Scan(Space space, const ScanData& data, const ScanOptions& options)
    : state_(std::make_shared<const State>(space, data, options)) {}

const ScanPlan& Scan::plan() const { return state_->plan; }

ScanResult Scan::run(const Monitor& monitor) const {
  ScanResult result = detail::solve_scan_in(state_->space, state_->study, state_->sizes, monitor);
  result.plan = plan();
  result.notes.insert(result.notes.begin(), plan().notes.begin(), plan().notes.end());
  return result;
}

ScanPlan plan_scan(Space space, const ScanData& data, const ScanOptions& options) {
  return Scan(space, data, options).plan();
}

ScanResult solve_scan(Space space, const ScanData& data, const ScanOptions& options,
                      const Monitor& monitor) {
  return Scan(space, data, options).run(monitor);
}

}  // namespace sheaf
