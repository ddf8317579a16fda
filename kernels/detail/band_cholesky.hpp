#pragma once

#include <cstdint>
#include <span>

namespace sheaf::detail {

// LAPACK's band Cholesky on the host. Column j of `band` holds A(j, j), A(j + 1, j), ... and is
// half_bandwidth + 1 long. Sizes past LAPACK's integers throw std::length_error.

/// Factors in place. Returns 0, or the row, from 1, whose pivot is not positive.
[[nodiscard]] std::int64_t factor_band(std::span<double> band, std::int64_t half_bandwidth);

/// Overwrites `b` with the solution.
void solve_factored_band(std::span<const double> band, std::int64_t half_bandwidth,
                         std::span<double> b);

}  // namespace sheaf::detail
