// IC(0) as A ~ L D L', with L unit lower triangular on the pattern of A.

#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/solvers/linear/detail/triangular_factors.hpp"

namespace sheaf {
namespace detail {

template <class Exec>
struct FactorRow {
  CsrMatrix<Exec> a;  ///< Below the diagonal.
  Vector<Exec, const double> diagonal;
  double shift;
  Vector<Exec> l;
  Vector<Exec> pivots;

  // L(i,j) = (A(i,j) - sum over k < j of L(i,k) D(k) L(j,k)) / D(j)
  template <class Lanes>
  KOKKOS_FUNCTION void operator()(std::int64_t i, const Lanes& lanes) const {
    lanes.once([&] {
      const int begin = a.row_offsets(i);
      double pivot = (1 + shift) * diagonal(i);
      for (int ij = begin; ij < a.row_offsets(i + 1); ++ij) {
        const int j = a.columns(ij);
        double value = a.values(ij);
        // Row j drives the search: row i may be as long as the matrix, as in an arrowhead.
        int ik = begin;
        for (int jk = a.row_offsets(j); jk < a.row_offsets(j + 1) && ik < ij; ++jk) {
          const int k = a.columns(jk);
          for (int count = a.columns(ik) < k ? ij - ik : 0; count > 0;) {
            const int step = count / 2;
            const bool before = a.columns(ik + step) < k;
            ik += before ? step + 1 : 0;
            count = before ? count - step - 1 : step;
          }
          if (ik < ij && a.columns(ik) == k) value -= l(ik++) * pivots(k) * l(jk);
        }
        l(ij) = value / pivots(j);
        pivot -= l(ij) * value;
      }
      pivots(i) = pivot;
    });
  }
};

/// Replaces A's entries by L's, and returns the shift that it took.
template <class Exec>
double factor_shifted(const Exec& exec, const Vector<Exec>& diagonal,
                      TriangularFactors<Exec>& factors) {
  const CsrMatrix<Exec> lower = factors.lower;
  const CsrMatrix<Exec> upper = factors.upper;
  const Vector<Exec> pivots = factors.pivots;
  const auto l = allocate<double>(exec, "sheaf::IncompleteCholesky::l", lower.values.size());
  const std::int64_t rows = lower.rows();
  double shift = 0;
  for (double thousandths = 1;; thousandths *= 10) {
    factors.schedule.sweep("sheaf::IncompleteCholesky::factor", exec, false,
                           FactorRow<Exec>{lower, diagonal, shift, l, pivots});
    const std::int64_t failed = first_where(
        "sheaf::IncompleteCholesky::check", exec, rows,
        KOKKOS_LAMBDA(std::int64_t i) { return !(pivots(i) > 1e-14 * diagonal(i)); });
    if (failed >= rows) break;
    // Past this shift, any positive definite matrix is diagonally dominant once scaled.
    if (shift > static_cast<double>(rows)) throw NotPositiveDefinite("the shifted pivot", failed);
    shift = thousandths / 1000;
  }

  const auto u = allocate<double>(exec, "sheaf::IncompleteCholesky::u", upper.values.size());
  Kokkos::parallel_for(
      "sheaf::IncompleteCholesky::transpose", Range<Exec>(exec, 0, rows),
      KOKKOS_LAMBDA(std::int64_t i) {
        for (int k = upper.row_offsets(i); k < upper.row_offsets(i + 1); ++k) {
          const int mirror = find_entry(lower, upper.columns(k), i);
          u(k) = mirror < 0 ? 0 : l(mirror);
        }
      });
  factors.lower.values = l;
  factors.upper.values = u;
  return shift;
}

}  // namespace detail

template <class Exec, class Matrix>
IncompleteCholesky<Exec> make_incomplete_cholesky(const Exec& exec, const Matrix& a) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::IncompleteCholesky::setup");
  const Vector<Exec> diagonal = detail::positive_diagonal(exec, a);
  const CsrMatrix<Exec> lower = detail::to_csr(exec, detail::StrictTriangle<Matrix>{a, true});
  auto factors = std::make_shared<detail::TriangularFactors<Exec>>(exec, lower);
  factors->lower = lower;
  factors->upper = detail::to_csr(exec, detail::StrictTriangle<Matrix>{a, false});
  const double shift = detail::factor_shifted(exec, diagonal, *factors);
  return {factors, shift};
}

using detail::Instance;
template IncompleteCholesky<Instance> make_incomplete_cholesky(const Instance&,
                                                               const BandMatrix<Instance>&);
template IncompleteCholesky<Instance> make_incomplete_cholesky(const Instance&,
                                                               const CsrMatrix<Instance>&);

}  // namespace sheaf
