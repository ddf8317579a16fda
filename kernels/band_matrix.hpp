#pragma once

#include <cstdint>
#include <span>

#include "sheaf/kernels/views.hpp"

namespace sheaf {

enum class BandLayout {
  half,  ///< The main diagonal and those above it; the matrix is symmetric.
  full,  ///< The diagonals on both sides.
};

/// A square matrix stored by diagonals, of which only those that hold entries take memory.
/// Copies share their storage.
template <class Exec>
class BandMatrix {
 public:
  BandMatrix() = default;

  /// A matrix of zeros. `offsets` lists the diagonals (column - row) in ascending order and holds
  /// 0; the half layout has none below it. Throws std::invalid_argument otherwise.
  BandMatrix(const Exec& exec, std::int64_t rows, std::span<const std::int64_t> offsets,
             BandLayout layout);

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t rows() const { return rows_; }
  [[nodiscard]] KOKKOS_FUNCTION int diagonals() const { return offsets_.extent_int(0); }
  [[nodiscard]] KOKKOS_FUNCTION BandLayout layout() const { return layout_; }
  [[nodiscard]] KOKKOS_FUNCTION std::int64_t half_bandwidth() const { return half_bandwidth_; }
  [[nodiscard]] KOKKOS_FUNCTION std::int64_t offset(int diagonal) const {
    return offsets_(diagonal);
  }

  /// The entry (row, row + offset(diagonal)), which must lie inside the matrix.
  KOKKOS_FUNCTION double& operator()(std::int64_t row, int diagonal) const {
    return values_(diagonal * stride_ + row);
  }

  /// The index of the diagonal with this offset, or -1 if it is not stored.
  [[nodiscard]] KOKKOS_FUNCTION int find(std::int64_t wanted) const {
    int low = 0;
    for (int count = diagonals(); count > 1; count -= count / 2) {
      if (offsets_(low + count / 2) <= wanted) low += count / 2;
    }
    return offsets_(low) == wanted ? low : -1;
  }

  /// Calls visit(column, value) for the nonzero entries of a row, by ascending column.
  template <class Visit>
  KOKKOS_FUNCTION void for_each_in_row(std::int64_t row, Visit&& visit) const {
    for (int d = layout_ == BandLayout::half ? diagonals() - 1 : 0; d > 0; --d) {
      const std::int64_t column = row - offset(d);
      if (column >= 0 && (*this)(column, d) != 0) visit(column, (*this)(column, d));
    }
    for (int d = 0; d < diagonals(); ++d) {
      const std::int64_t column = row + offset(d);
      if (column >= 0 && column < rows_ && (*this)(row, d) != 0) visit(column, (*this)(row, d));
    }
  }

 private:
  std::int64_t rows_ = 0;
  std::int64_t stride_ = 0;
  std::int64_t half_bandwidth_ = 0;
  BandLayout layout_ = BandLayout::half;
  Vector<Exec, std::int64_t> offsets_;
  Vector<Exec> values_;
};

}  // namespace sheaf
