#pragma once

#include "sheaf/kernels/detail/parts.hpp"

namespace sheaf::detail {

/// Reads four arrays at once, since one stream does not keep a core's memory requests in flight.
struct ReadStreams {
  const double* data;
  std::int64_t length;
  double* sums;

  template <class Part>
  KOKKOS_FUNCTION void operator()(const Part& part) const {
    const double* a = data;
    const std::int64_t n = length;
    const SumPair sum = part.sum_rows(n, [=](std::int64_t i, double& s, double& t) {
      s += a[i] * a[i + n];
      t += a[i + 2 * n] * a[i + 3 * n];
    });
    if (part.leads()) sums[part.index] = sum.first + sum.second;
  }
};

}  // namespace sheaf::detail
