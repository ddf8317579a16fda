#include "sheaf/kernels/dense/detail/lapack.hpp"

#include <algorithm>
#include <limits>
#include <new>
#include <stdexcept>
#include <string>

#include <cblas.h>
#include <lapacke.h>
#include <omp.h>

#include "sheaf/kernels/dense/detail/blas_buffers.hpp"

namespace sheaf::detail {
namespace {

lapack_int narrow(std::size_t size) {
  if (size > static_cast<std::size_t>(std::numeric_limits<lapack_int>::max())) {
    throw std::length_error("a band of " + std::to_string(size) +
                            " entries is too large for LAPACK's integers, whose limit is " +
                            std::to_string(std::numeric_limits<lapack_int>::max()) +
                            "; use another method");
  }
  return static_cast<lapack_int>(size);
}

/// LAPACKE allocates the workspace of some routines.
lapack_int allocated(lapack_int info) {
  if (info == LAPACK_WORK_MEMORY_ERROR) throw std::bad_alloc();
  return info;
}

CBLAS_TRANSPOSE form(const HostMatrix& a) { return a.transposed ? CblasTrans : CblasNoTrans; }

}  // namespace

// A dense matrix that fits in memory has far fewer than 2^31 rows, so its sizes need no check.

void host_gemm(double alpha, const HostMatrix& a, const HostMatrix& b, double beta,
               const HostMatrix& c, std::int64_t depth) {
  reserve_blas_buffers();
  cblas_dgemm(CblasColMajor, form(a), form(b), c.rows, c.columns, depth, alpha, a.data, a.stride,
              b.data, b.stride, beta, c.data, c.stride);
}

void host_syrk(double alpha, const HostMatrix& a, const HostMatrix& c, std::int64_t depth) {
  reserve_blas_buffers();
  cblas_dsyrk(CblasColMajor, CblasLower, form(a), c.rows, depth, alpha, a.data, a.stride, 1, c.data,
              c.stride);
}

void host_trsm(const HostMatrix& l, const HostMatrix& b) {
  reserve_blas_buffers();
  if (b.columns == 1) {
    return cblas_dtrsv(CblasColMajor, CblasLower, form(l), CblasNonUnit, b.rows, l.data, l.stride,
                       b.data, 1);
  }
  cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, form(l), CblasNonUnit, b.rows, b.columns, 1,
              l.data, l.stride, b.data, b.stride);
}

bool host_potrf(const HostMatrix& a) {
  reserve_blas_buffers();
  return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', a.rows, a.data, a.stride) == 0;
}

std::vector<double> diagonalize(const HostMatrix& a) {
  reserve_blas_buffers();
  std::vector<double> values(a.rows);
  if (allocated(LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', a.rows, a.data, a.stride,
                               values.data())) != 0) {
    throw std::runtime_error("LAPACK found no eigenvalues");
  }
  return values;
}

std::vector<double> orthonormalize(const HostMatrix& a) {
  reserve_blas_buffers();
  std::vector<double> reflectors(a.columns);
  std::vector<double> r(a.columns * a.columns);
  if (a.columns == 0) return r;
  allocated(
      LAPACKE_dgeqrf(LAPACK_COL_MAJOR, a.rows, a.columns, a.data, a.stride, reflectors.data()));
  for (std::int64_t j = 0; j < a.columns; ++j) {
    std::copy_n(a.data + j * a.stride, j + 1, r.begin() + j * a.columns);
  }
  allocated(LAPACKE_dorgqr(LAPACK_COL_MAJOR, a.rows, a.columns, a.columns, a.data, a.stride,
                           reflectors.data()));
  return r;
}

void check_band_size(std::int64_t rows, std::int64_t half_bandwidth) {
  narrow(rows * (half_bandwidth + 1));
}

std::int64_t factor_band(std::span<double> band, std::int64_t half_bandwidth) {
  reserve_blas_buffers();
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

bool invert_positive_definite(std::span<double> matrix, int size) {
  reserve_blas_buffers();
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
