#pragma once

#include "sheaf/solvers/gp/detail/engine.hpp"

namespace sheaf::detail {

/// The bytes that the data and joint samples need: in the space's memory, or with several ranks in
/// the host memory of each. Throws std::length_error, with the most that fit, if they do not.
double require_gp_memory(Space space, const Communicator& ranks, const GpSizes& sizes,
                         const GpSampling& sampling);

/// The same for samples beside a matrix that is already allocated.
void require_sample_memory(Space space, const Communicator& ranks, std::int64_t rows,
                           const GpSampling& sampling);

}  // namespace sheaf::detail
