#pragma once

// The kernels behind the guard, the backward error and the error estimate.

#include "sheaf/solvers/linear/detail/norms.hpp"

namespace sheaf::detail {

/// Turns a diagonal into the least entry over each, and returns the greatest over the least.
/// Returns 0, and changes nothing, if an entry is not positive.
template <class Exec>
static double invert_diagonal(const Norms<Exec>& norms, const Vector<Exec>& diagonal) {
  const Range<Exec> rows(norms.exec, 0, norms.rows);
  double least = 0;
  Kokkos::parallel_reduce(
      "sheaf::Cg::least_diagonal", rows,
      KOKKOS_LAMBDA(std::int64_t i, double& low) { low = Kokkos::min(low, diagonal(i)); },
      Kokkos::Min<double>(least));
  least = reduced(norms.comm, Reduce::min, least);
  if (!(least > 0)) return 0;
  const double greatest = norms.largest(Weighted{diagonal.data()});
  Kokkos::parallel_for(
      "sheaf::Cg::guard_weights", rows,
      KOKKOS_LAMBDA(std::int64_t i) { diagonal(i) = least / diagonal(i); });
  return greatest / least;
}

/// One column after a solve. `r` is its residual times `scale`.
struct SolvedColumn {
  const double* b;
  const double* x;
  const double* r;
  const double* magnitudes;  ///< |A| |x|, or A x where the entries of A are unknown.
  double scale;

  /// What the sums of row i add up before they cancel.
  [[nodiscard]] KOKKOS_FUNCTION double gross(std::int64_t i) const {
    return (Kokkos::abs(magnitudes[i]) + Kokkos::abs(b[i])) * scale;
  }
};

/// Oettli and Prager's ratio for a row. Where x dies away, that would compare rounding with
/// rounding, so b may also change by a share of the diagonal times the largest entry of x.
struct RowBackwardError {
  SolvedColumn column;
  const double* diagonal;
  double largest_x;

  KOKKOS_FUNCTION double operator()(std::int64_t i) const {
    if (column.r[i] == 0) return 0;
    return column.r[i] / (column.gross(i) + largest_x * column.scale * Kokkos::abs(diagonal[i]));
  }
};

/// The same ratio without that allowance. It is near 1 in rows that the solve has not reached.
struct UnsolvedShare {
  SolvedColumn column;
  const double* diagonal;

  KOKKOS_FUNCTION double operator()(std::int64_t i) const {
    // A row that only says x = 0, as for a roller, has the ratio 1 however small x is.
    const bool alone =
        column.b[i] == 0 && column.magnitudes[i] == Kokkos::abs(diagonal[i] * column.x[i]);
    return column.r[i] == 0 || alone ? 0 : column.r[i] / column.gross(i);
  }
};

/// The residual, with what rounding may hide of it. The signs of x make it add up along the soft
/// modes. It is uneven, as rounding is: a multiple of |A| |x| could miss those modes altogether.
/// The result may replace the magnitudes.
struct UncertainResidual {
  SolvedColumn column;
  double* result;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;
    const std::uint64_t mixed = (i + 1) * golden;
    const double scatter = static_cast<double>(((mixed ^ mixed >> 32) * golden) >> 40) * 0x1p-24;
    const double roundoff = 0x1p-53 * (0.5 + scatter);
    result[i] = column.r[i] + Kokkos::copysign(roundoff * column.gross(i), column.x[i]);
  }
};

struct CopySigns {
  const double* from;
  double* to;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    to[i] = Kokkos::copysign(to[i], from[i]);
  }
};

}  // namespace sheaf::detail
