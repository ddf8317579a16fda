#pragma once

// What CG knows about sheaf's own operators and preconditioners. After their first application
// they only launch kernels, so an iteration made of them can be recorded and replayed.

#include "sheaf/kernels/detail/parts.hpp"
#include "sheaf/solvers/linear/operator.hpp"
#include "sheaf/solvers/linear/preconditioner.hpp"

namespace sheaf::detail {

template <class Exec>
class BuiltInOperator : public Operator<Exec> {
 public:
  /// y = A x, and the dot product of each column of x with that of y.
  virtual void apply_and_dot(const Exec& exec, const MultiVector<Exec>& x,
                             const MultiVector<Exec>& y, PartialSums& dots) const = 0;

  /// y = |A| |x|, entry by entry. The ghosts of x must be current.
  virtual void apply_magnitudes(const Exec& exec, Columns<double> x, Columns<double> y) const = 0;

  [[nodiscard]] virtual Vector<Exec> diagonal(const Exec& exec) const = 0;

  /// The same products, with the rank's own block rounded to single precision. It must not outlive
  /// this operator.
  [[nodiscard]] virtual std::unique_ptr<BuiltInOperator> rounded(const Exec& exec,
                                                                 bool symmetric) const = 0;
};

template <class Exec>
class BuiltInPreconditioner : public Preconditioner<Exec> {
 public:
  /// Not null if M is diagonal; CG then applies it inside its own kernels.
  [[nodiscard]] virtual const double* weights() const { return nullptr; }

  /// Whether M is the inverse of A, but for rounding or a shift of that order.
  [[nodiscard]] virtual bool is_inverse() const { return false; }
};

/// The diagonal of a BandMatrix or CsrMatrix. Throws NotPositiveDefinite unless it is positive.
template <class Exec, class Matrix>
Vector<Exec> positive_diagonal(const Exec& exec, const Matrix& a);

/// |A| times a vector of ones.
template <class Exec>
Vector<Exec> row_sums_of(const Exec& exec, const BuiltInOperator<Exec>& a);

// For any matrix. With `definite` they are positive definite, as MINRES needs.

/// Where the diagonal is next to zero, the row's sum stands for it.
template <class Exec>
std::shared_ptr<Preconditioner<Exec>> make_general_jacobi(const Exec& exec,
                                                          const BuiltInOperator<Exec>& a,
                                                          bool definite);

/// LU on the pattern of A's nonzero entries.
template <class Exec>
std::shared_ptr<Preconditioner<Exec>> make_incomplete_lu(const Exec& exec, const CsrMatrix<Exec>& a,
                                                         bool definite);

}  // namespace sheaf::detail
