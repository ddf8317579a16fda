#pragma once

// The projected problems, which every rank holds whole on the host.

#include <span>
#include <stdexcept>
#include <vector>

namespace sheaf::detail {

/// Ends a search for eigenvalues, on all ranks alike.
class EigenBreakdown : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Stored by columns.
struct SmallDense {
  int rows = 0;
  int columns = 0;
  std::vector<double> values;

  SmallDense() = default;
  SmallDense(int height, int width)
      : rows(height), columns(width), values(static_cast<std::size_t>(height) * width) {}

  double& operator()(int i, int j) { return values[i + static_cast<std::size_t>(j) * rows]; }
  double operator()(int i, int j) const { return values[i + static_cast<std::size_t>(j) * rows]; }

  [[nodiscard]] SmallDense part(int row, int column, int height, int width) const;
  [[nodiscard]] SmallDense select(std::span<const int> wanted_columns) const;
  [[nodiscard]] SmallDense transposed() const;
  void place(int row, int column, const SmallDense& block);
};

SmallDense operator*(const SmallDense& a, const SmallDense& b);
SmallDense diagonal_matrix(std::span<const double> values);

/// Replaces a tall matrix by orthonormal columns that span at least as much.
void make_orthonormal(SmallDense& a);

/// Replaces a matrix, of which the upper triangle is read, by its eigenvectors, and returns the
/// eigenvalues, least first.
std::vector<double> diagonalize(SmallDense& a);

/// The symmetric matrix `known`, followed by further columns and their mirror image.
SmallDense bordered(const SmallDense& known, const SmallDense& columns);

struct Whitening {
  SmallDense transform;
  bool accurate;  ///< Otherwise it magnifies rounding, and another pass must follow.
};

/// What makes some vectors orthonormal, from their Gram matrix, as in Stathopoulos and Wu (2002).
/// `removed` has the weights of the vectors that a second projection took from them. In the first
/// two passes nearly dependent directions are kept, for the next to clean. Throws EigenBreakdown.
Whitening whiten(SmallDense gram, const SmallDense& removed, int pass);

}  // namespace sheaf::detail
