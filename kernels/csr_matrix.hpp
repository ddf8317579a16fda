#pragma once

#include <cstdint>

#include "sheaf/kernels/views.hpp"

namespace sheaf {

/// A sparse matrix in compressed rows, with both triangles stored. Copies share their storage.
template <class Exec>
struct CsrMatrix {
  Vector<Exec, const int> row_offsets;  ///< Where each row starts, and one past the last.
  Vector<Exec, const int> columns;      ///< From 0, ascending within a row.
  Vector<Exec, const double> values;

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t rows() const {
    return row_offsets.extent(0) == 0 ? 0 : static_cast<std::int64_t>(row_offsets.extent(0)) - 1;
  }

  /// Calls visit(column, value) for the nonzero entries of a row, by ascending column.
  template <class Visit>
  KOKKOS_FUNCTION void for_each_in_row(std::int64_t row, Visit&& visit) const {
    for (int k = row_offsets(row); k < row_offsets(row + 1); ++k) {
      if (values(k) != 0) visit(std::int64_t{columns(k)}, values(k));
    }
  }
};

}  // namespace sheaf
