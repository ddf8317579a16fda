#include "sheaf/solvers/eigen/detail/pencil.hpp"

#include "sheaf/kernels/detail/random.hpp"
#include "sheaf/solvers/detail/arrays.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/linear/detail/norms.hpp"

namespace sheaf::detail {

struct RandomEntry {
  DenseBlock x;
  std::int64_t first_row;
  std::uint64_t seed;
  double low;

  KOKKOS_FUNCTION void operator()(std::int64_t i, std::int64_t j) const {
    x(i, j) = low + (1 - low) * keyed_uniform(seed, j, first_row + i);
  }
};

/// A row's scale, or with `inverts` its reciprocal; 0 for an empty row.
struct RowScale {
  const double* sums;
  const double* masses;
  bool inverts;

  KOKKOS_FUNCTION double operator()(std::int64_t i) const {
    const double scale = masses == nullptr ? sums[i] : sums[i] / masses[i];
    return inverts && scale > 0 ? 1 / scale : scale;
  }
};

struct IsNoMass {
  const double* diagonal;

  KOKKOS_FUNCTION bool operator()(std::int64_t i) const { return !(diagonal[i] > 0); }
};

/// For each pair, the squares of A x - lambda M x, of M x, and of x times the rows' sums. The first
/// and last are multiplied by `scale_for`, since a square that vanished would pass any tolerance.
struct PairNorms {
  std::int64_t rows;
  int count;
  Columns<const double> x;
  Columns<const double> ax;
  Columns<const double> mx;
  const double* values;
  const double* row_sums;
  const double* mass_sums;  ///< May be null.
  double least_scale;
  PartialSums sums;

  [[nodiscard]] KOKKOS_FUNCTION double scale_for(double value) const {
    return 1 / Kokkos::max(Kokkos::abs(value), least_scale);
  }

  template <class Part>
  KOKKOS_FUNCTION void operator()(const Part& part) const {
    for (int c = 0; c < count; ++c) {
      const double* a = ax[c];
      const double* m = mx[c];
      const double* own = x[c];
      const double* size = row_sums;
      const double* mass = mass_sums;
      const double value = values[c];
      const double scale = scale_for(value);
      const SumPair first = part.sum_rows(rows, [=](std::int64_t i, double& rr, double& mm) {
        const double term = scale * (a[i] - value * m[i]);
        rr += term * term;
        mm += m[i] * m[i];
      });
      const SumPair second = part.sum_rows(rows, [=](std::int64_t i, double& sum, double&) {
        const double term = scale * own[i] * (size[i] + (mass ? Kokkos::abs(value) * mass[i] : 0));
        sum += term * term;
      });
      if (!part.leads()) continue;
      sums(part.index, 3 * c) = first.first;
      sums(part.index, 3 * c + 1) = first.second;
      sums(part.index, 3 * c + 2) = second.first;
    }
  }
};

namespace {

template <class Exec>
const BuiltInOperator<Exec>& built_in(const Operator<Exec>& a) {
  return static_cast<const BuiltInOperator<Exec>&>(a);
}

}  // namespace

template <class Exec>
Pencil<Exec>::Pencil(const Exec& exec, PencilParts<Exec> given)
    : parts(std::move(given)), traits(traits_of(exec, stiffness())), exec_(exec), blas_(exec) {
  a_.product = make_operator(exec, parts.a);
  a_.row_sums = row_sums_of(exec, built_in(*a_.product));
  Vector<Exec> masses;
  if (has_mass()) {
    m_.product = make_operator(exec, *parts.m);
    m_.row_sums = row_sums_of(exec, built_in(*m_.product));
    masses = built_in(*m_.product).diagonal(exec);
    const std::int64_t own =
        first_where("sheaf::check_matrix", exec, rows(), IsNoMass{masses.data()});
    const std::int64_t row =
        reduced(traits.comm, Reduce::min, own < rows() ? parts.a.first() + own : INT64_MAX);
    if (row < INT64_MAX) {
      throw DataError("mass", "the mass must be positive definite, but its diagonal entry in row " +
                                  std::to_string(row + 1) + " is not positive");
    }
  }
  const Norms<Exec> norms{exec, traits.comm, rows()};
  if (const double most = norms.largest(RowScale{a_.row_sums.data(), masses.data(), false});
      most > 0) {
    greatest_scale = most;
    least_scale = 1 / norms.largest(RowScale{a_.row_sums.data(), masses.data(), true});
  }
}

template <class Exec>
MultiVector<Exec> Pencil<Exec>::vectors(int count) const {
  return allocate<double>(exec_, "sheaf::Eigen::vectors", rows(), count);
}

template <class Exec>
Basis<Exec> Pencil<Exec>::basis(int count) const {
  const MultiVector<Exec> v = vectors(count);
  return {v, has_mass() ? vectors(count) : v};
}

template <class Exec>
void Pencil<Exec>::randomize(const DenseBlock& x, std::uint64_t seed, double low) const {
  for_entries("sheaf::Eigen::randomize", exec_, x.rows, x.columns,
              RandomEntry{x, parts.a.first(), seed, low});
}

template <class Exec>
void Pencil<Exec>::copy(const DenseBlock& from, const DenseBlock& to) const {
  Kokkos::deep_copy(exec_, view_of<Exec>(to), view_of<Exec>(from));
}

template <class Exec>
void Pencil<Exec>::multiply(Matrix& matrix, const DenseBlock& x, const DenseBlock& y) const {
  const Operator<Exec>& a = *matrix.product;
  if (x.columns == 0) return;
  if (a.ghosts() == 0) return a.apply(exec_, view_of<Exec>(x), view_of<Exec>(y));
  if (matrix.wide.extent_int(1) < x.columns)
    matrix.wide = allocate<double>(exec_, "sheaf::Eigen::x", rows() + a.ghosts(), x.columns);
  const DenseBlock wide = block_of<Exec>(matrix.wide, 0, static_cast<int>(x.columns));
  for (int c = 0; c < x.columns; ++c) copy(x.part(0, c, rows(), 1), wide.part(0, c, rows(), 1));
  a.apply(exec_, view_of<Exec>(wide), view_of<Exec>(y));
}

template <class Exec>
DenseBlock Pencil<Exec>::scratch(int height, int columns) {
  const std::size_t size = static_cast<std::size_t>(height) * columns;
  if (small_.size() < size) small_ = allocate<double>(exec_, "sheaf::Eigen::small", 2 * size);
  return {small_.data(), height, columns, height};
}

template <class Exec>
SmallDense Pencil<Exec>::gram(const DenseBlock& a, const DenseBlock& b) {
  SmallDense g(static_cast<int>(a.columns), static_cast<int>(b.columns));
  if (g.values.empty()) return g;
  const DenseBlock product = scratch(g.rows, g.columns);
  blas_.gemm(1, a, Form::transposed, b, Form::plain, 0, product);
  g.values = download(exec_, view_of<Exec>(product));
  reduce_all(traits.comm, Reduce::sum, g.values);
  return g;
}

template <class Exec>
void Pencil<Exec>::combine(double alpha, const DenseBlock& x, const SmallDense& weights,
                           double beta, const DenseBlock& y) {
  if (weights.values.empty()) return;
  const DenseBlock sent = scratch(weights.rows, weights.columns);
  Kokkos::deep_copy(exec_, Vector<Exec>(sent.data, weights.values.size()),
                    as_view(std::span(weights.values)));
  exec_.fence();
  blas_.gemm(alpha, x, Form::plain, sent, Form::plain, beta, y);
}

template <class Exec>
void Pencil<Exec>::transform(const MultiVector<Exec>& x, int first, const SmallDense& weights) {
  if (weights.columns == 0) return;
  if (spare_.extent_int(1) < weights.columns) {
    spare_ = {};
    spare_ = vectors(weights.columns);
  }
  const DenseBlock result = block_of<Exec>(spare_, 0, weights.columns);
  combine(1, block_of<Exec>(x, first, weights.rows), weights, 0, result);
  copy(result, block_of<Exec>(x, first, weights.columns));
}

template <class Exec>
void Pencil<Exec>::transform(const Basis<Exec>& basis, int first, const SmallDense& weights) {
  transform(basis.v, first, weights);
  if (has_mass()) transform(basis.mv, first, weights);
}

template <class Exec>
int Pencil<Exec>::orthonormalize(const Basis<Exec>& basis, int first, int count) {
  for (int pass = 0; pass < 5 && count > 0; ++pass) {
    const DenseBlock w = block_of<Exec>(basis.v, first, count);
    const DenseBlock mw = block_of<Exec>(basis.mv, first, count);
    // Once would let the earlier vectors' small errors grow from each block to the next.
    SmallDense removed;
    for (int twice = 0; twice < 2; ++twice) {
      removed = gram(block_of<Exec>(basis.mv, 0, first), w);
      combine(-1, block_of<Exec>(basis.v, 0, first), removed, 1, w);
    }
    if (has_mass()) multiply(m_, w, mw);
    const Whitening whitening = whiten(gram(w, mw), removed, pass);
    count = whitening.transform.columns;
    const bool enough = whitening.accurate || pass == 4;
    enough ? transform(basis, first, whitening.transform)
           : transform(basis.v, first, whitening.transform);
    if (enough) break;
  }
  return count;
}

template <class Exec>
void Pencil<Exec>::complete(const Basis<Exec>& basis, int first, int given, int count,
                            std::uint64_t seed) {
  const int kept = orthonormalize(basis, first, given);
  randomize(block_of<Exec>(basis.v, first + kept, count - kept), seed);
  if (kept + orthonormalize(basis, first + kept, count - kept) < count)
    throw EigenBreakdown("the mass matrix is singular to rounding");
}

template <class Exec>
std::vector<RitzPair> Pencil<Exec>::measure(const Basis<Exec>& basis, const MultiVector<Exec>& ax,
                                            std::span<const double> values) {
  const auto count = static_cast<int>(values.size());
  const int teams = count_parts(exec_, rows(), 4 * count);
  const DenseBlock room = scratch(count, 3 * teams + 1);
  double* shares = room.data + count;
  Kokkos::deep_copy(exec_, Vector<Exec>(room.data, count), as_view(values));
  const PairNorms norms{rows(),
                        count,
                        basis.v,
                        ax,
                        basis.mv,
                        room.data,
                        a_.row_sums.data(),
                        m_.row_sums.data(),
                        std::max(least_scale, 1e-140 * greatest_scale),  // or squares overflow
                        {shares, teams, teams}};
  launch_parts("sheaf::Eigen::residuals", exec_, teams, norms);
  const std::vector<double> each = download(exec_, Vector<Exec>(shares, 3 * count * teams));
  std::vector<double> sums(3 * values.size());
  for (std::size_t k = 0; k < each.size(); ++k) sums[k / teams] += each[k];
  reduce_all(traits.comm, Reduce::sum, sums);
  std::vector<RitzPair> pairs;
  for (std::size_t c = 0; c < values.size(); ++c) {
    const double scale = norms.scale_for(values[c]);
    pairs.push_back({values[c], std::sqrt(sums[3 * c] / sums[3 * c + 1]) / scale,
                     1e-14 * std::sqrt(sums[3 * c + 2] / sums[3 * c + 1]) / scale});
    if (!std::isfinite(pairs[c].residual + pairs[c].rounding))
      throw EigenBreakdown("a number overflowed; rescale the matrices");
  }
  return pairs;
}

template <class Exec>
std::vector<RitzPair> Pencil<Exec>::rayleigh_ritz(const Basis<Exec>& basis, int count) {
  const DenseBlock x = block_of<Exec>(basis.v, 0, count);
  const MultiVector<Exec> ax = vectors(count);
  multiply_by_a(x, as_block(ax));
  SmallDense rotation = gram(x, as_block(ax));
  std::vector<double> values = diagonalize(rotation);
  transform(basis, 0, rotation);
  // LAPACK's error is a share of the largest value. The quotients themselves are as good as each.
  multiply_by_a(x, as_block(ax));
  const SmallDense quotients = gram(x, as_block(ax));
  for (int c = 0; c < count; ++c) values[c] = quotients(c, c);
  return measure(basis, ax, values);
}

template <class Exec>
Triplets Pencil<Exec>::shifted_entries(double sign, double shift) const {
  Triplets all = entries_of(exec_, parts.a, true);
  for (double& value : all.values) value *= sign;
  Triplets mass = has_mass() ? entries_of(exec_, *parts.m, true) : Triplets();
  for (int i = 1; !has_mass() && i <= rows(); ++i) {
    mass.columns.push_back(mass.rows.emplace_back(parts.a.first() + i));
    mass.values.push_back(1);
  }
  all.rows.insert(all.rows.end(), mass.rows.begin(), mass.rows.end());
  all.columns.insert(all.columns.end(), mass.columns.begin(), mass.columns.end());
  for (const double value : mass.values) all.values.push_back(-shift * value);
  return all;
}

template class Pencil<Instance>;

}  // namespace sheaf::detail
