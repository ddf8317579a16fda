#pragma once

#include "sheaf/solvers/gp/detail/engine.hpp"

namespace sheaf::detail {

/// An engine whose matrix is shared out among several ranks' host memory. Every rank has all the
/// points and thin matrices, and makes the same calls. `points` and `noise` must outlive it.
std::unique_ptr<GpEngine> make_gp_rank_engine(Space space, const Communicator& ranks,
                                              const GpPoints& points, std::span<const double> noise,
                                              int slots);

/// The host memory that it takes on the fullest rank, samples aside.
double gp_rank_engine_bytes(const GpSizes& sizes, int ranks);

}  // namespace sheaf::detail
