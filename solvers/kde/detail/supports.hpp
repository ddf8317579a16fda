#pragma once

#include "sheaf/solvers/kde/detail/engine.hpp"

namespace sheaf::detail {

/// A box about some of the rows, and the least deviation of their kernels in degrees.
struct Support {
  KdeBounds box;  ///< `east` is above `west`.
  double deviation;
};

/// Boxes that hold all but 1e-8 of the density. Each is two of its deviations clear of the others.
/// `factors` scale the rows' widths.
std::vector<Support> supports_of(const KdeEngine& engine, const KdeKernel& kernel,
                                 std::span<const double> factors);

}  // namespace sheaf::detail
