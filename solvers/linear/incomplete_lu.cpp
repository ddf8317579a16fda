// ILU(0) as A ~ L D U, with L and U unit triangular on the pattern of A.

#include "sheaf/solvers/linear/detail/symmetric_part.hpp"
#include "sheaf/solvers/linear/detail/triangular_factors.hpp"

namespace sheaf::detail {

/// Works in place, on copies of A's two triangles and its diagonal.
template <class Exec>
struct EliminateRow {
  CsrMatrix<Exec> lower;
  CsrMatrix<Exec> upper;
  Vector<Exec> l;
  Vector<Exec> u;
  Vector<Exec> pivots;

  /// Takes `weight` times row k of U from row i of a triangle. The shorter of the two rows drives
  /// the search, since either may be as long as the matrix.
  KOKKOS_FUNCTION void subtract(double weight, int k, std::int64_t i, const CsrMatrix<Exec>& from,
                                const Vector<Exec>& values) const {
    const int begin = from.row_offsets(i);
    const int end = from.row_offsets(i + 1);
    if (end - begin < upper.row_offsets(k + 1) - upper.row_offsets(k)) {
      for (int ij = begin; ij < end; ++ij) {
        if (const int kj = find_entry(upper, k, from.columns(ij)); kj >= 0)
          values(ij) -= weight * u(kj);
      }
      return;
    }
    for (int kj = upper.row_offsets(k); kj < upper.row_offsets(k + 1); ++kj) {
      if (const int ij = find_entry(from, i, upper.columns(kj)); ij >= 0)
        values(ij) -= weight * u(kj);
    }
  }

  template <class Lanes>
  KOKKOS_FUNCTION void operator()(std::int64_t i, const Lanes& lanes) const {
    lanes.once([&] {
      double largest = Kokkos::abs(pivots(i));
      const auto measure = [&](std::int64_t, double v) {
        largest = Kokkos::max(largest, Kokkos::abs(v));
      };
      lower.for_each_in_row(i, measure);
      upper.for_each_in_row(i, measure);
      for (int ik = lower.row_offsets(i); ik < lower.row_offsets(i + 1); ++ik) {
        const int k = lower.columns(ik);
        const double weight = l(ik);
        subtract(weight, k, i, lower, l);
        subtract(weight, k, i, upper, u);
        if (const int ki = find_entry(upper, k, i); ki >= 0) pivots(i) -= weight * u(ki);
        l(ik) = weight / pivots(k);
      }
      if (!(Kokkos::abs(pivots(i)) > 1e-8 * largest)) pivots(i) = largest > 0 ? largest : 1;
      for (int ij = upper.row_offsets(i); ij < upper.row_offsets(i + 1); ++ij) u(ij) /= pivots(i);
    });
  }
};

template <class Exec>
std::shared_ptr<Preconditioner<Exec>> make_incomplete_lu(const Exec& exec, const CsrMatrix<Exec>& a,
                                                         bool definite) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::IncompleteLu::setup");
  const auto triangle = [&](const CsrMatrix<Exec>& whole, bool lower) {
    return to_csr(exec, StrictTriangle<CsrMatrix<Exec>>{whole, lower});
  };
  const auto copy = [&](const Vector<Exec, const double>& values) {
    auto copied = allocate<double>(exec, "sheaf::IncompleteLu::values", values.size());
    Kokkos::deep_copy(exec, copied, values);
    return copied;
  };
  const auto factors = std::make_shared<TriangularFactors<Exec>>(
      exec, triangle(symmetric_part(exec, a, true), true));
  const CsrMatrix<Exec> lower = triangle(a, true);
  const CsrMatrix<Exec> upper = triangle(a, false);
  const Vector<Exec> pivots = factors->pivots = diagonal_of(exec, a);
  const EliminateRow<Exec> rows{lower, upper, copy(lower.values), copy(upper.values), pivots};
  factors->schedule.sweep("sheaf::IncompleteLu::factor", exec, false, rows);
  factors->lower = {lower.row_offsets, lower.columns, rows.l};
  factors->upper = {upper.row_offsets, upper.columns, rows.u};
  Kokkos::parallel_for(
      "sheaf::IncompleteLu::magnitudes", Range<Exec>(exec, 0, definite ? a.rows() : 0),
      KOKKOS_LAMBDA(std::int64_t i) { pivots(i) = Kokkos::abs(pivots(i)); });
  exec.fence();
  return factors;
}

template std::shared_ptr<Preconditioner<Instance>> make_incomplete_lu(const Instance&,
                                                                      const CsrMatrix<Instance>&,
                                                                      bool);

}  // namespace sheaf::detail
