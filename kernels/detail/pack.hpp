#pragma once

// A few doubles that are worked on as one: a SIMD register on the host.

#include "sheaf/kernels/detail/lanes.hpp"

/// For a function whose many small lambdas GCC would otherwise leave as calls.
#ifdef __CUDA_ARCH__
#define SHEAF_FLAT_FUNCTION KOKKOS_FORCEINLINE_FUNCTION
#else
#define SHEAF_FLAT_FUNCTION __attribute__((flatten)) KOKKOS_FUNCTION
#endif

namespace sheaf::detail {

template <int Width>
struct alignas(8 * Width) Pack {
  double lane[Width];

  template <class Value>
  KOKKOS_FORCEINLINE_FUNCTION static Pack of(const Value& value) {
    Pack made;
    for_lanes<Width>([&](int w) { made.lane[w] = value(w); });
    return made;
  }
  KOKKOS_FORCEINLINE_FUNCTION static Pack all(double value) {
    return of([&](int) { return value; });
  }
  KOKKOS_FORCEINLINE_FUNCTION static Pack from(const double* values) {
    return of([&](int w) { return values[w]; });
  }
  KOKKOS_FORCEINLINE_FUNCTION void store(double* values) const {
    for_lanes<Width>([&](int w) { values[w] = lane[w]; });
  }
  KOKKOS_FORCEINLINE_FUNCTION Pack operator*(const Pack& b) const {
    return of([&](int w) { return lane[w] * b.lane[w]; });
  }
  KOKKOS_FORCEINLINE_FUNCTION Pack operator+(const Pack& b) const {
    return of([&](int w) { return lane[w] + b.lane[w]; });
  }
  KOKKOS_FORCEINLINE_FUNCTION Pack operator-(const Pack& b) const {
    return of([&](int w) { return lane[w] - b.lane[w]; });
  }
};

#ifndef __CUDA_ARCH__
/// GCC would keep an array in memory, copy it by halves, and then stall on loading it whole.
template <>
struct Pack<4> {
  using Lanes = double __attribute__((vector_size(32)));
  Lanes lane;

  template <class Value>
  KOKKOS_FORCEINLINE_FUNCTION static Pack of(const Value& value) {
    return {Lanes{value(0), value(1), value(2), value(3)}};
  }
  KOKKOS_FORCEINLINE_FUNCTION static Pack all(double value) {
    return {Lanes{value, value, value, value}};
  }
  KOKKOS_FORCEINLINE_FUNCTION static Pack from(const double* values) {
    Lanes loaded;
    __builtin_memcpy(&loaded, values, sizeof loaded);
    return {loaded};
  }
  KOKKOS_FORCEINLINE_FUNCTION void store(double* values) const {
    const Lanes copy = lane;
    __builtin_memcpy(values, &copy, sizeof copy);
  }
  KOKKOS_FORCEINLINE_FUNCTION Pack operator*(const Pack& b) const { return {lane * b.lane}; }
  KOKKOS_FORCEINLINE_FUNCTION Pack operator+(const Pack& b) const { return {lane + b.lane}; }
  KOKKOS_FORCEINLINE_FUNCTION Pack operator-(const Pack& b) const { return {lane - b.lane}; }
};
#endif

template <int Width>
KOKKOS_FORCEINLINE_FUNCTION void operator+=(Pack<Width>& a, const Pack<Width>& b) {
  a = a + b;
}

template <int Width>
KOKKOS_FORCEINLINE_FUNCTION void operator-=(Pack<Width>& a, const Pack<Width>& b) {
  a = a - b;
}

}  // namespace sheaf::detail
