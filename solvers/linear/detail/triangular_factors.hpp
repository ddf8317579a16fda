#pragma once

#include "sheaf/kernels/sparse/detail/level_schedule.hpp"
#include "sheaf/solvers/linear/detail/built_in.hpp"

namespace sheaf::detail {

/// One row of a unit triangular solve: z(i) = r(i) [/ pivot] - sum of T(i,k) z(k).
struct SolveRow {
  const int* offsets;
  const int* columns;
  const double* values;
  const double* pivots;  ///< Null in the forward solve.
  Columns<const double> r;
  Columns<double> z;

  template <class Lanes>
  KOKKOS_FUNCTION void operator()(std::int64_t i, const Lanes& lanes) const {
    for (int c = 0; c < z.count; ++c) {
      double* out = z[c];
      const double own = pivots == nullptr ? r[c][i] : r[c][i] / pivots[i];
      const double sum =
          lanes.sum(offsets[i], offsets[i + 1], [&](int k) { return values[k] * out[columns[k]]; });
      lanes.once([&] { out[i] = own - sum; });
    }
  }
};

/// The inverse of L D U, where L and U have a unit diagonal that is not stored.
template <class Exec>
struct TriangularFactors final : BuiltInPreconditioner<Exec> {
  /// `dependence` has an entry below the diagonal for each of L and of the transpose of U.
  TriangularFactors(const Exec& exec, const CsrMatrix<Exec>& dependence)
      : pivots(allocate<double>(exec, "sheaf::IncompleteFactors::pivots", dependence.rows())),
        schedule(exec, dependence) {}

  void apply(const Exec& exec, const MultiVector<Exec, const double>& r,
             const MultiVector<Exec>& z) const override {
    static const std::string label = "sheaf::IncompleteFactors::solve";
    const auto rows_of = [&](const CsrMatrix<Exec>& t, const double* divisors,
                             Columns<const double> from) {
      return SolveRow{t.row_offsets.data(), t.columns.data(), t.values.data(), divisors, from, z};
    };
    schedule.sweep(label, exec, false, rows_of(lower, nullptr, r));
    schedule.sweep(label, exec, true, rows_of(upper, pivots.data(), z));
  }

  CsrMatrix<Exec> lower;
  CsrMatrix<Exec> upper;
  Vector<Exec> pivots;
  LevelSchedule<Exec> schedule;
};

}  // namespace sheaf::detail
