#pragma once

// The steps of a fit of the mean, once its basis is factored as Q R.

#include <cstddef>
#include <span>
#include <vector>

#include "sheaf/solvers/detail/dot.hpp"

namespace sheaf::detail {

/// Takes from `rest` its part along each of the orthonormal columns `q`, and returns those parts.
inline std::vector<double> project_out(std::span<const double> q, std::span<double> rest) {
  std::vector<double> parts;
  for (; !q.empty(); q = q.subspan(rest.size())) {
    const double part = parts.emplace_back(dot(rest, q));
    for (std::size_t i = 0; i < rest.size(); ++i) rest[i] -= part * q[i];
  }
  return parts;
}

/// Solves R x = b in place, or R' x = b, for an upper triangle that is stored by columns.
inline void solve_upper(std::span<const double> r, std::span<double> b, bool transposed) {
  const std::size_t m = b.size();
  for (std::size_t step = 0; step < m; ++step) {
    const std::size_t k = transposed ? step : m - 1 - step;
    if (transposed) {
      for (std::size_t j = 0; j < k; ++j) b[k] -= r[k * m + j] * b[j];
    } else {
      for (std::size_t j = k + 1; j < m; ++j) b[k] -= r[j * m + k] * b[j];
    }
    b[k] /= r[k * m + k];
  }
}

}  // namespace sheaf::detail
