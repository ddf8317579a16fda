#include "sheaf/solvers/eigen/detail/small_dense.hpp"

#include <algorithm>
#include <cmath>

#include "sheaf/kernels/dense/detail/lapack.hpp"

namespace sheaf::detail {
namespace {

HostMatrix raw(const SmallDense& a) {
  return {const_cast<double*>(a.values.data()), a.rows, a.columns, a.rows, false};
}

}  // namespace

SmallDense SmallDense::part(int row, int column, int height, int width) const {
  SmallDense block(height, width);
  for (int j = 0; j < width; ++j) {
    for (int i = 0; i < height; ++i) block(i, j) = (*this)(row + i, column + j);
  }
  return block;
}

SmallDense SmallDense::select(std::span<const int> wanted_columns) const {
  SmallDense chosen(rows, static_cast<int>(wanted_columns.size()));
  for (int j = 0; j < chosen.columns; ++j) chosen.place(0, j, part(0, wanted_columns[j], rows, 1));
  return chosen;
}

SmallDense SmallDense::transposed() const {
  SmallDense flipped(columns, rows);
  for (int j = 0; j < columns; ++j) {
    for (int i = 0; i < rows; ++i) flipped(j, i) = (*this)(i, j);
  }
  return flipped;
}

void SmallDense::place(int row, int column, const SmallDense& block) {
  for (int j = 0; j < block.columns; ++j) {
    for (int i = 0; i < block.rows; ++i) (*this)(row + i, column + j) = block(i, j);
  }
}

SmallDense operator*(const SmallDense& a, const SmallDense& b) {
  SmallDense c(a.rows, b.columns);
  if (!c.values.empty() && a.columns > 0) host_gemm(1, raw(a), raw(b), 0, raw(c), a.columns);
  return c;
}

SmallDense diagonal_matrix(std::span<const double> values) {
  const auto size = static_cast<int>(values.size());
  SmallDense d(size, size);
  for (int i = 0; i < size; ++i) d(i, i) = values[i];
  return d;
}

void make_orthonormal(SmallDense& a) { (void)orthonormalize(raw(a)); }

std::vector<double> diagonalize(SmallDense& a) {
  if (!std::ranges::all_of(a.values, [](double value) { return std::isfinite(value); }))
    throw EigenBreakdown("a number overflowed; rescale the matrices");
  a = a.transposed();
  return a.rows == 0 ? std::vector<double>() : diagonalize(raw(a));
}

SmallDense bordered(const SmallDense& known, const SmallDense& columns) {
  SmallDense all(columns.rows, columns.rows);
  all.place(0, 0, known);
  all.place(known.rows, 0, columns.transposed());
  all.place(0, known.rows, columns);
  return all;
}

Whitening whiten(SmallDense gram, const SmallDense& removed, int pass) {
  const int size = gram.rows;
  std::vector<int> alive;
  std::vector<double> scales;
  double cancelled = 0;
  bool negative = false;
  for (int j = 0; j < size; ++j) {
    double lost = 0;
    for (int i = 0; i < removed.rows; ++i) lost += removed(i, j) * removed(i, j);
    negative = negative || gram(j, j) < 0;
    // What cancels twice lies among the others.
    if (gram(j, j) <= 1e-10 * lost) continue;
    alive.push_back(j);
    scales.push_back(1 / std::sqrt(gram(j, j)));
    cancelled = std::max(cancelled, lost / gram(j, j));
  }
  SmallDense unit(size, static_cast<int>(alive.size()));
  for (int j = 0; j < unit.columns; ++j) unit(alive[j], j) = scales[j];
  gram = unit.transposed() * (gram * unit);
  const std::vector<double> values = diagonalize(gram);
  if (negative || (!values.empty() && values[0] < -1e-6))
    throw EigenBreakdown("the mass matrix is not positive definite");

  std::vector<int> kept;
  double least = 1;
  for (int j = 0; j < gram.columns; ++j) {
    if (pass > 1 && values[j] < 1e-8) continue;
    kept.push_back(j);
    const double value = std::max(values[j], 1e-15);
    least = std::min(least, value);
    for (int i = 0; i < gram.rows; ++i) gram(i, j) /= std::sqrt(value);
  }
  return {unit * gram.select(kept), least > std::max(cancelled, 1e-3)};
}

}  // namespace sheaf::detail
