#pragma once

#include <map>

#include "sheaf/kernels/sparse/detail/graph.hpp"

namespace sheaf::detail {

/// Of each level. Once they are found, they serve every later matrix on the same nodes.
template <class Exec>
using Aggregates = std::map<std::size_t, Graph<Exec>>;

/// What a caller's knowledge of its matrix may change in multigrid.
struct CycleOptions {
  /// The share of its diagonal that is added to the last level, since aggregates may share a mode.
  double coarse_shift = 1e-12;
};

}  // namespace sheaf::detail
