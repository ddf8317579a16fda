#pragma once

#include <Kokkos_Core.hpp>

namespace sheaf {

/// A one-dimensional array in the memory of execution space Exec.
template <class Exec, class T = double>
using Vector = Kokkos::View<T*, Kokkos::LayoutLeft, typename Exec::memory_space>;

/// Vectors side by side: (row, column), each column contiguous.
template <class Exec, class T = double>
using MultiVector = Kokkos::View<T**, Kokkos::LayoutLeft, typename Exec::memory_space>;

}  // namespace sheaf
