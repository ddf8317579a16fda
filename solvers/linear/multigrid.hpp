#pragma once

#include <memory>

#include "sheaf/solvers/linear/preconditioner.hpp"

namespace sheaf {

/// The vectors on which the matrix is small, which every level must be able to represent.
template <class Exec>
struct NearNullSpace {
  int block_size = 1;  ///< Consecutive unknowns that belong to one node: 1, 2 or 3.
  /// Empty for a constant, with blocks of 1. Otherwise one column for blocks of 1, or the three
  /// rigid-body modes of a plane for blocks of 2, or the six of space for blocks of 3.
  MultiVector<Exec, const double> modes;
};

template <class Exec>
struct Multigrid {
  std::shared_ptr<Preconditioner<Exec>> preconditioner;
  std::vector<MultigridLevel> levels;
};

/// One V-cycle of smoothed aggregation (Vanek, Mandel and Brezina, 1996) with Chebyshev smoothing.
/// Throws NotPositiveDefinite, or std::invalid_argument if the modes do not fit the matrix.
template <class Exec>
[[nodiscard]] Multigrid<Exec> make_multigrid(const Exec& exec, const CsrMatrix<Exec>& a,
                                             const NearNullSpace<Exec>& near_null_space = {});

}  // namespace sheaf
