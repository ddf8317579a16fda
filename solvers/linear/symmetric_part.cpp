#include "sheaf/solvers/linear/detail/symmetric_part.hpp"

namespace sheaf::detail {
namespace {

/// The mean of two matrices, as a source.
struct MeanRows {
  CsrMatrix<Host> a;
  CsrMatrix<Host> b;
  bool magnitudes;

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t rows() const { return a.rows(); }

  template <class Visit>
  KOKKOS_FUNCTION void for_each_in_row(std::int64_t i, Visit&& visit) const {
    const auto half = [&](double value) { return (magnitudes ? Kokkos::abs(value) : value) / 2; };
    int p = a.row_offsets(i);
    int q = b.row_offsets(i);
    while (p < a.row_offsets(i + 1) || q < b.row_offsets(i + 1)) {
      const int in_a = p < a.row_offsets(i + 1) ? a.columns(p) : INT_MAX;
      const int in_b = q < b.row_offsets(i + 1) ? b.columns(q) : INT_MAX;
      double mean = in_a <= in_b ? half(a.values(p++)) : 0;
      mean += in_b <= in_a ? half(b.values(q++)) : 0;
      if (mean != 0) visit(Kokkos::min(in_a, in_b), mean);
    }
  }
};

}  // namespace

CsrMatrix<Host> symmetric_part(const CsrMatrix<Host>& a, bool magnitudes) {
  const Host host;
  const auto offsets = zeros<int>(host, "sheaf::CsrMatrix::row_offsets", a.rows() + 1);
  for (std::size_t k = 0; k < a.columns.size(); ++k) ++offsets(a.columns(k));
  const int entries = counts_to_offsets(host, offsets);
  const auto columns = allocate<int>(host, "sheaf::CsrMatrix::columns", entries);
  const auto values = allocate<double>(host, "sheaf::CsrMatrix::values", entries);
  std::vector<int> next = download(host, offsets);
  for (int i = 0; i < a.rows(); ++i) {
    for (int k = a.row_offsets(i); k < a.row_offsets(i + 1); ++k) {
      const int place = next[a.columns(k)]++;
      columns(place) = i;
      values(place) = a.values(k);
    }
  }
  return to_csr(host, MeanRows{a, {offsets, columns, values}, magnitudes});
}

}  // namespace sheaf::detail
