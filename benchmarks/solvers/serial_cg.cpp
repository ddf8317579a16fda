// The baseline: textbook CG on one thread, with the half band stored row by row.

#include <algorithm>
#include <numeric>
#include <vector>

#include "band_sizes.hpp"
#include "sheaf/solvers/linear/linear.hpp"
#include "timing.hpp"

namespace sheaf::benchmarks {
namespace {

using Values = std::vector<double>;

double dot(const Values& x, const Values& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

void multiply(const Values& band, std::int64_t half, const Values& x, Values& y) {
  const auto rows = std::ssize(x);
  std::fill(y.begin(), y.end(), 0.0);
  for (std::int64_t i = 0; i < rows; ++i) {
    const double* row = &band[i * (half + 1)];
    y[i] += row[0] * x[i];
    for (std::int64_t k = 1; k <= std::min(half, rows - 1 - i); ++k) {
      y[i] += row[k] * x[i + k];
      y[i + k] += row[k] * x[i];
    }
  }
}

void serial_cg(benchmark::State& state) {
  const std::int64_t rows = state.range(0);
  const std::int64_t half = state.range(1);
  const CsrArrays a = to_csr_arrays(RandomBand{rows, half});
  Values band(rows * (half + 1), 0.0);
  for (std::int64_t i = 0; i < rows; ++i) {
    for (int k = a.row_offsets[i]; k < a.row_offsets[i + 1]; ++k) {
      if (a.columns[k] >= i) band[i * (half + 1) + a.columns[k] - i] = a.values[k];
    }
  }
  measure(state, [&] {
    constexpr int iterations = 20;
    Values x(rows, 0.0);
    Values r(a.values.begin(), a.values.begin() + rows);
    Values p = r;
    Values q(rows);
    double rho = dot(r, r);
    for (int iteration = 0; iteration < iterations; ++iteration) {
      multiply(band, half, p, q);
      const double alpha = rho / dot(p, q);
      for (std::int64_t i = 0; i < rows; ++i) x[i] += alpha * p[i];
      for (std::int64_t i = 0; i < rows; ++i) r[i] -= alpha * q[i];
      const double next = dot(r, r);
      const double beta = next / rho;
      for (std::int64_t i = 0; i < rows; ++i) p[i] = r[i] + beta * p[i];
      rho = next;
    }
    benchmark::DoNotOptimize(x.data());
    return iterations;
  });
}

const auto* const registered = add("cg/serial/half_band", serial_cg)->Apply(band_sizes);

}  // namespace
}  // namespace sheaf::benchmarks
