#pragma once

#include "sheaf/kernels/sparse/detail/convert.hpp"

namespace sheaf::detail {

/// The value that mirrors entry k, which is in row i.
template <class Exec>
KOKKOS_FUNCTION double mirror_of(const CsrMatrix<Exec>& a, std::int64_t i, int k) {
  const int at = find_entry(a, a.columns(k), i);
  return at < 0 ? 0 : a.values(at);
}

/// The first entry of row i that is not finite, or differs from its mirror image by more than
/// rounding; otherwise -1.
template <class Exec>
KOKKOS_FUNCTION int first_unsymmetric(const CsrMatrix<Exec>& a, std::int64_t i) {
  for (int k = a.row_offsets(i); k < a.row_offsets(i + 1); ++k) {
    if (!Kokkos::isfinite(a.values(k))) return k;
    const double gap = Kokkos::abs(a.values(k) - mirror_of(a, i, k));
    if (gap <= 1e-12 * Kokkos::abs(a.values(k))) continue;
    // An entry that cancelled during assembly keeps the rounding error of its terms.
    const double scale = Kokkos::sqrt(Kokkos::abs(diagonal_entry(a, i))) *
                         Kokkos::sqrt(Kokkos::abs(diagonal_entry(a, a.columns(k))));
    if (gap > 1e-14 * scale) return k;
  }
  return -1;
}

template <class Exec>
struct IsUnsymmetricRow {
  CsrMatrix<Exec> a;
  bool mirrors = true;  ///< Otherwise it looks only for what is not finite.

  KOKKOS_FUNCTION bool operator()(std::int64_t i) const {
    if (mirrors) return first_unsymmetric(a, i) >= 0;
    bool finite = true;
    a.for_each_in_row(i, [&](std::int64_t, double v) { finite = finite && Kokkos::isfinite(v); });
    return !finite;
  }
};

}  // namespace sheaf::detail
