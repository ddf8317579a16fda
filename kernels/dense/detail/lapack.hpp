#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace sheaf::detail {

// The calls to BLAS and LAPACK on the host.

/// A dense matrix stored by columns, and whether to read it transposed.
struct HostMatrix {
  double* data;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t stride;
  bool transposed;
};

// As in Blas; `depth` is the length of each inner product.
void host_gemm(double alpha, const HostMatrix& a, const HostMatrix& b, double beta,
               const HostMatrix& c, std::int64_t depth);
void host_syrk(double alpha, const HostMatrix& a, const HostMatrix& c, std::int64_t depth);
void host_trsm(const HostMatrix& l, const HostMatrix& b);
[[nodiscard]] bool host_potrf(const HostMatrix& a);

/// Replaces a symmetric matrix by its eigenvectors, and returns the eigenvalues, least first.
[[nodiscard]] std::vector<double> diagonalize(const HostMatrix& a);

/// Replaces a tall matrix by the Q of A = Q R, and returns the square R by columns.
[[nodiscard]] std::vector<double> orthonormalize(const HostMatrix& a);

// Band Cholesky. Column j of `band` holds A(j, j), A(j + 1, j), ... and is
// half_bandwidth + 1 long.

/// Up to this half bandwidth, sheaf's own kernel is faster.
inline constexpr std::int64_t widest_own_band = 128;

/// Throws std::length_error if the band is too large for LAPACK's integers.
void check_band_size(std::int64_t rows, std::int64_t half_bandwidth);

/// Factors in place. Returns 0, or the row, from 1, whose pivot is not positive.
[[nodiscard]] std::int64_t factor_band(std::span<double> band, std::int64_t half_bandwidth);

/// Replaces a symmetric matrix by its inverse. Returns false if it is not positive definite.
[[nodiscard]] bool invert_positive_definite(std::span<double> matrix, int size);

/// NaN if an entry is not finite.
[[nodiscard]] double largest_tridiagonal_eigenvalue(std::vector<double> diagonal,
                                                    std::vector<double> beside);

}  // namespace sheaf::detail
