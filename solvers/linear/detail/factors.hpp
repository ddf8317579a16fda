#pragma once

// Exact inverses, as preconditioners. Their z may be r.

#include "sheaf/kernels/band/detail/band_factor.hpp"
#include "sheaf/solvers/linear/detail/sparse_factor.hpp"
#include "sheaf/solvers/linear/detail/system_facts.hpp"
#include "sheaf/solvers/linear/preconditioner.hpp"

namespace sheaf::detail {

/// Of the rank's own block. `position` is where each row goes in the factor, or is empty. Throws
/// NotPositiveDefinite or std::length_error, and sets `entries`.
template <class Exec>
std::shared_ptr<Preconditioner<Exec>> make_band_cholesky(const Exec& exec,
                                                         const RankRows<Exec>& rows,
                                                         const std::vector<int>& position,
                                                         double& entries);

#ifdef SHEAF_ENABLE_CUDA
// A device leaves a wide band to the host's.
extern template std::shared_ptr<Preconditioner<Host>> make_band_cholesky(const Host&,
                                                                         const RankRows<Host>&,
                                                                         const std::vector<int>&,
                                                                         double&);
#endif

/// Of a factor that is made, and outlives it.
template <class Exec>
std::shared_ptr<Preconditioner<Exec>> make_sparse_inverse(SparseFactor& factor, bool transposed);

}  // namespace sheaf::detail
