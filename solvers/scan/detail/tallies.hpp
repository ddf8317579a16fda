#pragma once

// What a result says of clusters and of locations.

#include "sheaf/solvers/scan/detail/clusters.hpp"

namespace sheaf::detail {

// These two are by data set.
std::vector<ScanTally> tally_window(const ScanStudy& study, const Candidate& candidate);
std::vector<ScanTally> tally_everything(const ScanStudy& study);

/// All but what depends on the replicates.
ScanCluster describe(const ScanStudy& study, const Candidate& candidate, bool with_series);

/// Fills in the locations and the totals, once the clusters are there.
void tally_locations(const ScanStudy& study, ScanResult& result);

}  // namespace sheaf::detail
