#pragma once

// Symmetric tensors, as matrices and as the six numbers xx, yy, zz, xy, yz, xz.

#include "sheaf/solvers/fem/detail/cell_strains.hpp"

namespace sheaf::detail {

using Tensor = Small<3, 3>;

KOKKOS_INLINE_FUNCTION int row_of(int k) { return k < 3 ? k : k == 4 ? 1 : 0; }
KOKKOS_INLINE_FUNCTION int column_of(int k) { return k < 3 ? k : k == 3 ? 1 : 2; }

/// `shear` multiplies the last three.
KOKKOS_INLINE_FUNCTION Tensor as_tensor(const Six& v, double shear) {
  Tensor t;
  for (int k = 0; k < 6; ++k)
    t(row_of(k), column_of(k)) = t(column_of(k), row_of(k)) = v.data[k] * (k < 3 ? 1 : shear);
  return t;
}

KOKKOS_INLINE_FUNCTION Six as_six(const Tensor& t, double shear) {
  Six v;
  for (int k = 0; k < 6; ++k) v.data[k] = t(row_of(k), column_of(k)) * (k < 3 ? 1 : shear);
  return v;
}

template <int Height, int Width>
KOKKOS_FUNCTION Small<Height, Width> added(Small<Height, Width> a, const Small<Height, Width>& b,
                                           double times = 1) {
  for (int e = 0; e < Height * Width; ++e) a.data[e] += times * b.data[e];
  return a;
}

KOKKOS_INLINE_FUNCTION double trace_of(const Six& v) { return v.data[0] + v.data[1] + v.data[2]; }

/// The trace of a b.
KOKKOS_INLINE_FUNCTION double trace_of(const Tensor& a, const Tensor& b) {
  double sum = 0;
  for (int e = 0; e < 9; ++e) sum += a.data[e] * b(e % 3, e / 3);
  return sum;
}

}  // namespace sheaf::detail
