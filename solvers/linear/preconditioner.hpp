#pragma once

#include <memory>

#include "sheaf/kernels/band_matrix.hpp"
#include "sheaf/kernels/csr_matrix.hpp"
#include "sheaf/kernels/views.hpp"
#include "sheaf/solvers/linear/options.hpp"

namespace sheaf {

/// A symmetric positive definite approximation of the inverse of an operator.
template <class Exec>
class Preconditioner {
 public:
  virtual ~Preconditioner() = default;

  /// z = M r, in exec's order. z holds nothing useful on entry.
  virtual void apply(const Exec& exec, const MultiVector<Exec, const double>& r,
                     const MultiVector<Exec>& z) const = 0;
};

// Matrix is BandMatrix<Exec> or CsrMatrix<Exec>. These throw NotPositiveDefinite if a diagonal
// entry is not positive.

/// Division by the diagonal.
template <class Exec, class Matrix>
[[nodiscard]] std::shared_ptr<Preconditioner<Exec>> make_jacobi(const Exec& exec, const Matrix& a);

template <class Exec>
struct IncompleteCholesky {
  std::shared_ptr<Preconditioner<Exec>> preconditioner;
  double shift = 0;  ///< A + shift * diag(A) was factored.
};

/// Cholesky on the pattern of A's nonzero entries, with the first shift among 0, 0.001, 0.01, ...
/// that keeps every pivot positive (Manteuffel, 1980).
template <class Exec, class Matrix>
[[nodiscard]] IncompleteCholesky<Exec> make_incomplete_cholesky(const Exec& exec, const Matrix& a);

}  // namespace sheaf
