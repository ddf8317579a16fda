#pragma once

// The rows of a linear problem, dealt out among ranks in order.

#include <vector>

#include "sheaf/kernels/ranks/detail/ghosts.hpp"
#include "sheaf/solvers/linear/detail/sources.hpp"

namespace sheaf::detail {

/// The block of a source that joins the rows of a share to each other.
template <class Source>
struct OwnBlock {
  Source source;
  std::int64_t first;
  std::int64_t count;

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t rows() const { return count; }

  template <class Visit>
  KOKKOS_FUNCTION void for_each_in_row(std::int64_t row, Visit&& visit) const {
    source.for_each_in_row(first + row, [&](std::int64_t column, double value) {
      if (column >= first && column < first + count) visit(column - first, value);
    });
  }
};

/// A matrix of the same size whose other rows are empty. It shares a's entries.
CsrMatrix<Host> only_rows(const CsrMatrix<Host>& a, Share share);

/// If many entries join the rows of different ranks, or `forced`, puts the rows in breadth-first
/// order and moves them to their new ranks. `a` holds only this rank's rows. Returns where each
/// given row went; empty if none moved.
std::vector<int> regroup(const Communicator& comm, CsrMatrix<Host>& a, bool forced);

/// What a Coupling holds, on the host.
struct HostCoupling {
  Ghosts nodes;
  CsrArrays entries;
};

/// `block` consecutive rows are a node, which no share splits.
HostCoupling find_coupling(const Communicator& comm, const HostRows& rows, Share share, int block,
                           std::int64_t half_bandwidth);

}  // namespace sheaf::detail
