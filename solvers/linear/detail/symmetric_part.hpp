#pragma once

#include "sheaf/kernels/sparse/detail/convert.hpp"

namespace sheaf::detail {

/// (A + A') / 2, or with `magnitudes` that of |A|.
CsrMatrix<Host> symmetric_part(const CsrMatrix<Host>& a, bool magnitudes);

template <class Exec>
CsrMatrix<Exec> symmetric_part(const Exec& exec, const CsrMatrix<Exec>& a, bool magnitudes) {
  return in_space(exec, symmetric_part(on_host(exec, a), magnitudes));
}

/// A symmetric matrix made positive definite, as a source: each diagonal entry is raised to
/// outweigh its row, and the rows of a negative diagonal change sign among themselves.
template <class Exec>
struct DominantRows {
  CsrMatrix<Exec> a;

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t rows() const { return a.rows(); }

  template <class Visit>
  KOKKOS_FUNCTION void for_each_in_row(std::int64_t i, Visit&& visit) const {
    double rest = 0;
    a.for_each_in_row(i, [&](std::int64_t j, double v) { rest += j == i ? 0 : Kokkos::abs(v); });
    const double own = diagonal_entry(a, i);
    const double raised = rest == 0 && own == 0 ? 1 : Kokkos::max(Kokkos::abs(own), 1.0001 * rest);
    bool visited = false;
    a.for_each_in_row(i, [&](std::int64_t j, double value) {
      if (j >= i && !visited) visit(i, raised);
      visited = j >= i;
      if (j != i) visit(j, own < 0 && diagonal_entry(a, j) < 0 ? -value : value);
    });
    if (!visited) visit(i, raised);
  }
};

}  // namespace sheaf::detail
