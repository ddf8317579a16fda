#pragma once

#include <vector>

#include "sheaf/kernels/ranks/detail/ghosts.hpp"
#include "sheaf/kernels/sparse/detail/block_product.hpp"
#include "sheaf/solvers/linear/detail/cycle_options.hpp"
#include "sheaf/solvers/linear/multigrid.hpp"

namespace sheaf::detail {

/// Every level is scaled so that its diagonal blocks are the identity. The smoother is then block
/// Jacobi without a diagonal to apply, and all entries are in the range of single precision.
template <class Exec>
struct Level {
  CompactMatrix<Exec> a;
  CompactMatrix<Exec> prolong;  ///< From the next level; empty on the last.
  CompactMatrix<Exec> restrict;
  double largest_eigenvalue = 0;
  Ghosts nodes;          ///< The columns of `a` and `restrict`.
  Ghosts coarse_nodes;   ///< The columns of `prolong`.
  bool gathers = false;  ///< It does no work: the next level is the whole of it, on every rank.

  [[nodiscard]] std::int64_t unknowns() const { return std::int64_t{a.graph.rows()} * a.height; }
};

template <class Exec>
struct Hierarchy {
  Vector<Exec> scaling;  ///< The blocks S that make S A S' the first level.
  std::vector<Level<Exec>> levels;
  Vector<Exec> coarse_inverse;  ///< Dense; empty if the last level is left to its smoother.
  CycleOptions options;
};

// In these, `a` is a rank's own rows, and its columns are the unknowns of `nodes`, ghosts too.

template <class Exec>
Hierarchy<Exec> build_hierarchy(const Exec& exec, const CsrMatrix<Exec>& a, const Ghosts& nodes,
                                const NearNullSpace<Exec>& near_null_space,
                                const CycleOptions& options = {}, Aggregates<Exec>* kept = nullptr);

template <class Exec>
Multigrid<Exec> make_multigrid(const Exec& exec, const CsrMatrix<Exec>& a, const Ghosts& nodes,
                               const NearNullSpace<Exec>& near_null_space,
                               const CycleOptions& options = {}, Aggregates<Exec>* kept = nullptr);

}  // namespace sheaf::detail
