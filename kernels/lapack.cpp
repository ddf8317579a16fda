#include "sheaf/kernels/detail/lapack.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <string>

#include <lapacke.h>
#include <omp.h>

namespace sheaf::detail {
namespace {

lapack_int narrow(std::size_t size) {
  if (size > static_cast<std::size_t>(std::numeric_limits<lapack_int>::max())) {
    throw std::length_error("a band of " + std::to_string(size) +
                            " entries is too large for LAPACK's integers; use conjugate gradients");
  }
  return static_cast<lapack_int>(size);
}

}  // namespace

void check_band_size(std::int64_t rows, std::int64_t half_bandwidth) {
  narrow(rows * (half_bandwidth + 1));
}

std::int64_t factor_band(std::span<double> band, std::int64_t half_bandwidth) {
  const lapack_int width = narrow(half_bandwidth + 1);
  const lapack_int rows = narrow(band.size()) / width;
  // On a narrow band each BLAS call is shorter than the time that it takes to wake the threads.
  const int threads = omp_get_max_threads();
  omp_set_num_threads(std::clamp(static_cast<int>(width / 128), 1, threads));
  const lapack_int info =
      LAPACKE_dpbtrf_work(LAPACK_COL_MAJOR, 'L', rows, width - 1, band.data(), width);
  omp_set_num_threads(threads);
  return info;
}

void solve_factored_band(std::span<const double> band, std::int64_t half_bandwidth,
                         std::span<double> b) {
  const lapack_int width = narrow(half_bandwidth + 1);
  const lapack_int rows = narrow(band.size()) / width;
  LAPACKE_dpbtrs_work(LAPACK_COL_MAJOR, 'L', rows, width - 1, 1, band.data(), width, b.data(),
                      rows);
}

bool invert_positive_definite(std::span<double> matrix, int size) {
  if (LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', size, matrix.data(), size) != 0 ||
      LAPACKE_dpotri(LAPACK_COL_MAJOR, 'L', size, matrix.data(), size) != 0) {
    return false;
  }
  for (int j = 0; j < size; ++j) {
    for (int i = 0; i < j; ++i) matrix[j * size + i] = matrix[i * size + j];
  }
  return true;
}

double largest_tridiagonal_eigenvalue(std::vector<double> diagonal, std::vector<double> beside) {
  const lapack_int info = LAPACKE_dsterf(narrow(diagonal.size()), diagonal.data(), beside.data());
  return info == 0 ? diagonal.back() : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace sheaf::detail
