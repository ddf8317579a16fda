#pragma once

#include "sheaf/kernels/band_matrix.hpp"
#include "sheaf/kernels/detail/allocate.hpp"

namespace sheaf::detail {

/// A half band rounded to single precision. It has what the products ask of a BandMatrix.
/// Diagonals of zeros follow the last, up to a multiple of 4.
template <class Exec>
class SingleBand {
 public:
  /// Leaves out the diagonals below the main one.
  SingleBand(const Exec& exec, const BandMatrix<Exec>& a);

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t rows() const { return rows_; }
  [[nodiscard]] KOKKOS_FUNCTION int diagonals() const { return offsets_.extent_int(0); }
  [[nodiscard]] KOKKOS_FUNCTION std::int64_t half_bandwidth() const { return half_bandwidth_; }
  [[nodiscard]] KOKKOS_FUNCTION std::int64_t offset(int diagonal) const {
    return offsets_(diagonal);
  }
  KOKKOS_FUNCTION float& operator()(std::int64_t row, int diagonal) const {
    return values_(diagonal * stride_ + row);
  }

 private:
  std::int64_t rows_;
  std::int64_t stride_;
  std::int64_t half_bandwidth_;
  Vector<Exec, std::int64_t> offsets_;
  Vector<Exec, float> values_;
};

}  // namespace sheaf::detail
