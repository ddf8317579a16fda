#pragma once

#include <vector>

#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/solvers/linear/detail/sources.hpp"

namespace sheaf::detail {

/// A problem's order and storage, decided on the host.
struct Layout {
  LinearPlan plan;
  HostRows rows;                      ///< In the order that is solved.
  Share share;                        ///< This rank's rows, in that order.
  std::vector<std::int64_t> offsets;  ///< The occupied diagonals of their block, from 0 upwards.
  std::vector<int> position;          ///< Where each given row went; empty if none moved.
};

/// The caller's row for each of this rank's; empty if none moved.
std::vector<int> given_rows(const Layout& layout);

/// With row and column i moved to position[i].
CsrMatrix<Host> permuted(const CsrMatrix<Host>& a, std::span<const int> position);

/// Throws as plan_linear does.
Layout choose_layout(Space space, const LinearProblem& problem, const LinearOptions& options);

/// For one rank and one right-hand side, without the rows. A structure for CSR needs no offsets.
Layout layout_as_given(Space space, std::int64_t rows, bool symmetric, Structure structure,
                       const LinearOptions& options);

[[nodiscard]] bool takes_unsymmetric(const LinearOptions& options);

}  // namespace sheaf::detail
