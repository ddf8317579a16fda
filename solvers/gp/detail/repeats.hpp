#pragma once

#include "sheaf/solvers/gp/detail/vecchia_engine.hpp"

namespace sheaf::detail {

/// Where rows agree in all that `kernel` reads, and have no noise of their own, this engine takes
/// their mean as one row, so that its neighbours are other places. That is exact, since the
/// differences from the mean are noise alone.
std::unique_ptr<VecchiaEngine> make_pooling_engine(Space space, const VecchiaData& data,
                                                   const FlatKernel& kernel);

}  // namespace sheaf::detail
