#pragma once

// When a factorisation counts as a success, and what is added to a diagonal until it is one.

#include <functional>
#include <span>

namespace sheaf::detail {

/// Factors a matrix with this much added to its diagonal, and returns whether that succeeded.
using JitterAttempt = std::function<bool(double jitter)>;

// These try no jitter, then more and more, and return the first that succeeds. They throw
// GpNumericsError if none does.

/// The first attempt fills `variances` with the matrix's diagonal.
double least_data_jitter(std::span<const double> variances, const JitterAttempt& attempt);
double least_sample_jitter(std::span<const double> prior, const JitterAttempt& attempt);

/// A pivot no larger than the rounding error of its variance would give results that mean nothing.
[[nodiscard]] bool pivots_stand(std::span<const double> roots, std::span<const double> variances,
                                bool if_positive = false);

/// Of L L', from the diagonal of L.
[[nodiscard]] double log_determinant_of(std::span<const double> roots);

}  // namespace sheaf::detail
