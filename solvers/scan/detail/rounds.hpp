#pragma once

#include "sheaf/solvers/scan/detail/clusters.hpp"

namespace sheaf::detail {

inline constexpr int fewest_replicates = 99;

struct ScanFindings {
  /// Of this rank's centres, under each limit of the listing.
  std::vector<std::vector<Candidate>> candidates;
  double best = 0;             ///< The data's highest score.
  std::vector<double> maxima;  ///< Of the replicates that count.
  bool stopped_early = false;
};

/// Scans the data and the replicates. The ranks share the data's centres, and the replicates.
ScanFindings scan_in_rounds(ScanEngine& engine, const ScanStudy& study, const ScanSizes& sizes,
                            const Monitor& monitor);

}  // namespace sheaf::detail
