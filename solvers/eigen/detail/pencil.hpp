#pragma once

// A and M, and the work on tall blocks of vectors that all the methods share. A block has a rank's
// own rows, without gaps.

#include "sheaf/kernels/dense/detail/blas.hpp"
#include "sheaf/solvers/eigen/detail/small_dense.hpp"
#include "sheaf/solvers/eigen/eigen_solver.hpp"
#include "sheaf/solvers/linear/detail/built_in.hpp"
#include "sheaf/solvers/linear/detail/system_solver.hpp"

namespace sheaf::detail {

template <class Exec>
DenseBlock block_of(const MultiVector<Exec>& all, int first, int count) {
  return as_block(all).part(0, first, static_cast<std::int64_t>(all.extent(0)), count);
}

template <class Exec>
MultiVector<Exec> view_of(const DenseBlock& block) {
  return MultiVector<Exec>(block.data, block.rows, block.columns);
}

/// Vectors, and their products with M, which are the same View if there is none.
template <class Exec>
struct Basis {
  MultiVector<Exec> v;
  MultiVector<Exec> mv;
};

struct RitzPair {
  double value = 0;
  double residual = 0;  ///< As in EigenResult.
  double rounding = 0;  ///< The residual that rounding alone may leave.

  [[nodiscard]] bool meets(double tolerance) const {
    const bool zero = std::abs(value) <= rounding;
    return residual <= tolerance * std::abs(value) + (zero ? 100 : 1) * rounding;
  }
};

template <class Exec>
struct EigenPairs {
  std::vector<RitzPair> pairs;
  MultiVector<Exec> vectors;  ///< In its first columns.
  int iterations = 0;
  bool confirmed = false;
};

template <class Exec>
struct PencilParts {
  RankRows<Exec> a;
  std::optional<RankRows<Exec>> m;
  NearNullSpace<Exec> near_null_space;
  /// Given if M is the stiffness, as in buckling: about the largest size of an eigenvalue.
  std::optional<double> radius;
  bool forgiving = false;  ///< The tolerance is not the user's, so rounding may excuse a miss.
};

template <class Exec>
class Pencil {
 public:
  Pencil(const Exec& exec, PencilParts<Exec> given);

  [[nodiscard]] const Exec& exec() const { return exec_; }
  [[nodiscard]] const RankRows<Exec>& stiffness() const {
    return parts.radius ? *parts.m : parts.a;
  }
  [[nodiscard]] bool has_mass() const { return parts.m.has_value(); }
  [[nodiscard]] std::int64_t rows() const { return a_.product->rows(); }

  [[nodiscard]] MultiVector<Exec> vectors(int count) const;
  [[nodiscard]] Basis<Exec> basis(int count) const;

  /// The same `seed` gives the same entries on any ranks. They lie in (low, 1].
  void randomize(const DenseBlock& x, std::uint64_t seed, double low = -1) const;
  void copy(const DenseBlock& from, const DenseBlock& to) const;
  void multiply_by_a(const DenseBlock& x, const DenseBlock& y) { multiply(a_, x, y); }
  void multiply_by_m(const DenseBlock& x, const DenseBlock& y) { multiply(m_, x, y); }

  /// a'b.
  [[nodiscard]] SmallDense gram(const DenseBlock& a, const DenseBlock& b);
  /// y = alpha x weights + beta y.
  void combine(double alpha, const DenseBlock& x, const SmallDense& weights, double beta,
               const DenseBlock& y);
  /// Replaces columns from `first` on by their combinations.
  void transform(const MultiVector<Exec>& x, int first, const SmallDense& weights);
  void transform(const Basis<Exec>& basis, int first, const SmallDense& weights);

  /// Makes `count` vectors from `first` on M-orthonormal, among themselves and to those before, and
  /// sets their products. Returns how many are left.
  [[nodiscard]] int orthonormalize(const Basis<Exec>& basis, int first, int count);
  /// The same for `given` vectors, which random ones then make up to `count`.
  void complete(const Basis<Exec>& basis, int first, int given, int count, std::uint64_t seed);

  /// Of the first vectors, whose products with A are `ax`.
  [[nodiscard]] std::vector<RitzPair> measure(const Basis<Exec>& basis, const MultiVector<Exec>& ax,
                                              std::span<const double> values);
  /// Turns the first orthonormal vectors into Ritz vectors, least first.
  [[nodiscard]] std::vector<RitzPair> rayleigh_ritz(const Basis<Exec>& basis, int count);

  /// Of sign A - shift M.
  [[nodiscard]] Triplets shifted_entries(double sign, double shift) const;

  PencilParts<Exec> parts;
  SystemTraits traits;  ///< Of the stiffness.
  /// The range of a row's sum of |A| over its diagonal entry of M, without the empty rows.
  double least_scale = 1;
  double greatest_scale = 1;
  std::shared_ptr<FillOrder> fill_order = std::make_shared<FillOrder>();

 private:
  struct Matrix {
    std::shared_ptr<Operator<Exec>> product;
    Vector<Exec> row_sums;
    MultiVector<Exec> wide;  ///< For vectors with their ghosts.
  };

  void multiply(Matrix& matrix, const DenseBlock& x, const DenseBlock& y) const;
  DenseBlock scratch(int height, int columns);

  Exec exec_;
  Blas<Exec> blas_;
  Matrix a_;
  Matrix m_;
  Vector<Exec> small_;
  MultiVector<Exec> spare_;
};

}  // namespace sheaf::detail
