#pragma once

// Small steps on the vectors and matrices of a subdomain.

#include "sheaf/kernels/csr_matrix.hpp"
#include "sheaf/kernels/detail/allocate.hpp"
#include "sheaf/kernels/ranks/detail/ghosts.hpp"

namespace sheaf::detail {

/// y -= weight * A x.
template <class Exec>
void subtract_product(const Exec& exec, const CsrMatrix<Exec>& a, const Vector<Exec>& x,
                      double weight, const Vector<Exec>& y);

/// z = a x + b y. They may be the same.
template <class Exec>
void blend(const Exec& exec, double a, const Vector<Exec>& x, double b, const Vector<Exec>& y,
           const Vector<Exec>& z);

/// Over the own nodes of all ranks.
template <class Exec>
double inner_product(const Exec& exec, const Vector<Exec>& a, const Vector<Exec>& b,
                     const Ghosts& nodes);

/// On this rank alone.
template <class Exec>
Kokkos::MinMaxScalar<double> extremes(const Exec& exec, const Vector<Exec>& u);

/// The greatest length of a node's components, on any rank.
template <class Exec>
double longest(const Exec& exec, const Vector<Exec>& u, int components, const Ghosts& nodes);

/// Sets some entries of v; to zero if there are no values.
template <class Exec>
void set_at(const Exec& exec, const Vector<Exec, int>& places, const Vector<Exec>& values,
            const Vector<Exec>& v);

/// With a displacement of n components.
template <class Exec>
Vector<Exec> moved_points(const Exec& exec, const Vector<Exec, const double>& points,
                          const Vector<Exec>& u, int n);

/// alpha A + beta B, without the zeros of either.
template <class Exec>
CsrMatrix<Exec> add_matrices(const Exec& exec, double alpha, const CsrMatrix<Exec>& a, double beta,
                             const CsrMatrix<Exec>& b);

struct MatrixEntry {
  int row;
  int column;
  double value;
};

/// Repeated entries add up.
template <class Exec>
CsrMatrix<Exec> matrix_of(const Exec& exec, std::int64_t rows, std::vector<MatrixEntry> entries);

/// u = T v, where T is the I + W of Constraints. Without followers, each step returns what it is
/// given.
template <class Exec>
class Reduction {
 public:
  Reduction() = default;
  Reduction(const Exec& exec, std::int64_t rows, std::vector<MatrixEntry> weights);

  [[nodiscard]] bool empty() const { return t_.rows() == 0; }

  /// T' A T.
  [[nodiscard]] CsrMatrix<Exec> matrix(const CsrMatrix<Exec>& a) const;
  /// Replaces f by T' f.
  void reduce(const Vector<Exec>& f) const;
  /// T v, which lasts until the next call.
  [[nodiscard]] Vector<Exec> expand(const Vector<Exec>& v) const;

 private:
  Exec exec_;
  CsrMatrix<Exec> t_;
  CsrMatrix<Exec> transposed_;
  Vector<Exec> forces_;
  Vector<Exec> expanded_;
};

}  // namespace sheaf::detail
