#pragma once

#include <benchmark/benchmark.h>

namespace sheaf::benchmarks {

inline constexpr int cg_iterations = 192;

/// Bands 101 wide, and bands a tenth as wide as the matrix.
inline void band_sizes(benchmark::internal::Benchmark* family) {
  family->ArgNames({"rows", "half"});
  for (const int rows : {128, 512, 1024, 2048, 3712, 100000, 1000000}) family->Args({rows, 50});
  for (const int rows : {128, 1024, 3712, 20000}) family->Args({rows, rows / 20});
}

}  // namespace sheaf::benchmarks
