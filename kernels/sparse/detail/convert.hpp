#pragma once

// Builds one storage from any source of rows: a type with rows() and for_each_in_row(), such as
// CsrMatrix, BandMatrix or a generator.

#include <climits>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>

#include "sheaf/kernels/band_matrix.hpp"
#include "sheaf/kernels/csr_matrix.hpp"
#include "sheaf/kernels/detail/allocate.hpp"
#include "sheaf/kernels/detail/search.hpp"

namespace sheaf::detail {

/// Turns counts into offsets in place and returns their total. The last count is ignored.
/// Throws std::length_error if the total does not fit an int.
template <class Exec>
static int counts_to_offsets(const Exec& exec, const Vector<Exec, int>& counts) {
  const auto rows = static_cast<std::int64_t>(counts.size()) - 1;
  std::int64_t total = 0;
  Kokkos::parallel_scan(
      "sheaf::counts_to_offsets", Range<Exec>(exec, 0, rows + 1),
      KOKKOS_LAMBDA(std::int64_t i, std::int64_t& sum, bool last) {
        const int count = i < rows ? counts(i) : 0;
        if (last) counts(i) = static_cast<int>(sum);
        sum += count;
      },
      total);
  if (total > INT_MAX) {
    throw std::length_error("a sparse matrix with " + std::to_string(total) +
                            " entries is too large: CSR storage holds at most 2147483647");
  }
  return static_cast<int>(total);
}

template <class Exec, class Source>
static CsrMatrix<Exec> to_csr(const Exec& exec, const Source& source) {
  const Range<Exec> rows(exec, 0, source.rows());
  const auto offsets = allocate<int>(exec, "sheaf::CsrMatrix::row_offsets", source.rows() + 1);
  Kokkos::parallel_for(
      "sheaf::to_csr::count", rows, KOKKOS_LAMBDA(std::int64_t i) {
        int count = 0;
        source.for_each_in_row(i, [&](std::int64_t, double) { ++count; });
        offsets(i) = count;
      });
  const int entries = counts_to_offsets(exec, offsets);
  const auto columns = allocate<int>(exec, "sheaf::CsrMatrix::columns", entries);
  const auto values = allocate<double>(exec, "sheaf::CsrMatrix::values", entries);
  Kokkos::parallel_for(
      "sheaf::to_csr::fill", rows, KOKKOS_LAMBDA(std::int64_t i) {
        int k = offsets(i);
        source.for_each_in_row(i, [&](std::int64_t j, double value) {
          columns(k) = static_cast<int>(j);
          values(k++) = value;
        });
      });
  return {offsets, columns, values};
}

/// `upper` lists the source's occupied diagonals from 0 upwards.
template <class Exec, class Source>
static BandMatrix<Exec> to_band(const Exec& exec, const Source& source,
                                std::span<const std::int64_t> upper, BandLayout layout) {
  std::vector<std::int64_t> offsets;
  for (std::size_t d = upper.size() - 1; layout == BandLayout::full && d > 0; --d) {
    offsets.push_back(-upper[d]);
  }
  offsets.insert(offsets.end(), upper.begin(), upper.end());
  const BandMatrix<Exec> band(exec, source.rows(), offsets, layout);
  Kokkos::parallel_for(
      "sheaf::to_band", Range<Exec>(exec, 0, source.rows()), KOKKOS_LAMBDA(std::int64_t i) {
        int next = 0;  // in a dense band, each entry follows the last
        source.for_each_in_row(i, [&](std::int64_t j, double value) {
          if (j - i < band.offset(0)) return;
          const bool follows = next < band.diagonals() && band.offset(next) == j - i;
          const int d = follows ? next : band.find(j - i);
          if (d >= 0) band(i, d) = value;
          next = d + 1;
        });
      });
  return band;
}

/// The entries of a source below or above its diagonal.
template <class Source>
struct StrictTriangle {
  Source source;
  bool lower;

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t rows() const { return source.rows(); }

  template <class Visit>
  KOKKOS_FUNCTION void for_each_in_row(std::int64_t row, Visit&& visit) const {
    source.for_each_in_row(row, [&](std::int64_t column, double value) {
      if (lower ? column < row : column > row) visit(column, value);
    });
  }
};

/// The position of an entry of a CsrMatrix in its arrays, or -1.
template <class Exec>
KOKKOS_FUNCTION int find_entry(const CsrMatrix<Exec>& a, std::int64_t row, std::int64_t column) {
  return find_entry(a.row_offsets, a.columns, row, column);
}

template <class Exec>
KOKKOS_FUNCTION double diagonal_entry(const CsrMatrix<Exec>& a, std::int64_t row) {
  const int k = find_entry(a, row, row);
  return k < 0 ? 0 : a.values(k);
}

template <class Exec>
KOKKOS_FUNCTION double diagonal_entry(const BandMatrix<Exec>& a, std::int64_t row) {
  return a(row, a.layout() == BandLayout::half ? 0 : a.find(0));
}

template <class Exec, class Matrix>
static Vector<Exec> diagonal_of(const Exec& exec, const Matrix& a) {
  const auto diagonal = allocate<double>(exec, "sheaf::diagonal", a.rows());
  Kokkos::parallel_for(
      "sheaf::diagonal_of", Range<Exec>(exec, 0, a.rows()),
      KOKKOS_LAMBDA(std::int64_t i) { diagonal(i) = diagonal_entry(a, i); });
  return diagonal;
}

/// The same matrix in host memory: itself on the host, a copy elsewhere.
template <class Exec>
CsrMatrix<Host> on_host(const Exec& exec, const CsrMatrix<Exec>& a) {
  if constexpr (is_host<Exec>) {
    return a;
  } else {
    const auto fetch = [&](const auto& view) {
      using T = typename std::decay_t<decltype(view)>::non_const_value_type;
      const auto part = allocate<T>(Host{}, "sheaf::on_host", view.size());
      Kokkos::deep_copy(exec, part, view);
      return part;
    };
    const CsrMatrix<Host> copy{fetch(a.row_offsets), fetch(a.columns), fetch(a.values)};
    exec.fence();
    return copy;
  }
}

/// The reverse of on_host.
template <class Exec>
CsrMatrix<Exec> in_space(const Exec& exec, const CsrMatrix<Host>& a) {
  if constexpr (is_host<Exec>) {
    return a;
  } else {
    const auto send = [&](const auto& view) {
      return upload(exec, "sheaf::CsrMatrix", std::span(view.data(), view.size()));
    };
    return {send(a.row_offsets), send(a.columns), send(a.values)};
  }
}

}  // namespace sheaf::detail
