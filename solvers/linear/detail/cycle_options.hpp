#pragma once

namespace sheaf::detail {

/// What a caller's knowledge of its matrix may change in multigrid.
struct CycleOptions {
  /// The share of its diagonal that is added to the last level, since aggregates may share a mode.
  double coarse_shift = 1e-12;
};

}  // namespace sheaf::detail
