#pragma once

// The part of the device's seam that sources without Kokkos use too.

#ifdef __CUDACC__
#define SHEAF_PORTABLE_FUNCTION __host__ __device__ inline
#else
#define SHEAF_PORTABLE_FUNCTION inline
#endif

/// As SHEAF_LANES, for a file that does without Kokkos. Left alone, the host's loops stay scalar.
#ifdef __CUDA_ARCH__
#define SHEAF_SIMD_ON_HOST
#else
#define SHEAF_SIMD_ON_HOST _Pragma("omp simd")
#endif

namespace sheaf::detail {

/// A product that is rounded before any addition. On the host that takes -ffp-contract=off.
SHEAF_PORTABLE_FUNCTION double unfused_product(double a, double b) {
#ifdef __CUDA_ARCH__
  return __dmul_rn(a, b);
#else
  return a * b;
#endif
}

}  // namespace sheaf::detail
