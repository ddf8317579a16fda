#pragma once

#include "sheaf/solvers/scan/detail/clusters.hpp"

namespace sheaf::detail {

inline constexpr int fewest_replicates = 99;

struct ScanFindings {
  std::vector<Candidate> candidates;  ///< Of this rank's centres.
  double best = 0;                    ///< The data's highest score.
  std::vector<double> maxima;         ///< Of the replicates that count.
  bool stopped_early = false;
};

/// Scans the data and the replicates. The ranks share the data's centres, and the replicates.
ScanFindings scan_in_rounds(ScanEngine& engine, const ScanStudy& study, const ScanSizes& sizes,
                            const Monitor& monitor);

}  // namespace sheaf::detail
