#pragma once

#include "sheaf/solvers/scan/detail/rounds.hpp"

namespace sheaf::detail {

/// Fills in the maxima, and the clusters with their p-values. All ranks call it together.
void list_clusters(const ScanStudy& study, ScanFindings found, const Monitor& monitor,
                   ScanResult& result);

}  // namespace sheaf::detail
