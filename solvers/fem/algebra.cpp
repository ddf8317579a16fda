#include "sheaf/solvers/fem/detail/algebra.hpp"

#include <numeric>

#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/kernels/sparse/detail/graph.hpp"

namespace sheaf::detail {

template <class Exec>
struct SumOfRows {
  double alpha;
  CsrMatrix<Exec> a;
  double beta;
  CsrMatrix<Exec> b;

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t rows() const { return a.rows(); }

  template <class Visit>
  KOKKOS_FUNCTION void for_each_in_row(std::int64_t i, Visit&& visit) const {
    for (int k = a.row_offsets(i), l = b.row_offsets(i);;) {
      const int of_a = k < a.row_offsets(i + 1) ? a.columns(k) : INT_MAX;
      const int of_b = l < b.row_offsets(i + 1) ? b.columns(l) : INT_MAX;
      if (of_a == INT_MAX && of_b == INT_MAX) return;
      const double sum =
          (of_a <= of_b ? alpha * a.values(k++) : 0) + (of_b <= of_a ? beta * b.values(l++) : 0);
      if (sum != 0) visit(Kokkos::min(of_a, of_b), sum);
    }
  }
};

template <class Exec>
void subtract_product(const Exec& exec, const CsrMatrix<Exec>& a, const Vector<Exec>& x,
                      double weight, const Vector<Exec>& y) {
  Kokkos::parallel_for(
      "sheaf::Fem::subtract_product", Range<Exec>(exec, 0, a.rows()),
      KOKKOS_LAMBDA(std::int64_t i) {
        double sum = 0;
        a.for_each_in_row(i, [&](std::int64_t j, double value) { sum += value * x(j); });
        y(i) -= weight * sum;
      });
}

template <class Exec>
void blend(const Exec& exec, double a, const Vector<Exec>& x, double b, const Vector<Exec>& y,
           const Vector<Exec>& z) {
  Kokkos::parallel_for(
      "sheaf::Fem::blend", Range<Exec>(exec, 0, z.size()),
      KOKKOS_LAMBDA(std::int64_t i) { z(i) = a * x(i) + b * y(i); });
}

template <class Exec>
double inner_product(const Exec& exec, const Vector<Exec>& a, const Vector<Exec>& b,
                     const Ghosts& nodes) {
  double result = 0;
  Kokkos::parallel_reduce(
      "sheaf::Fem::dot",
      Range<Exec>(exec, 0, a.size() / (nodes.own() + nodes.count()) * nodes.own()),
      KOKKOS_LAMBDA(std::int64_t i, double& sum) { sum += a(i) * b(i); }, result);
  return reduced(nodes.communicator(), Reduce::sum, result);
}

template <class Exec>
Kokkos::MinMaxScalar<double> extremes(const Exec& exec, const Vector<Exec>& u) {
  Kokkos::MinMaxScalar<double> result;
  Kokkos::parallel_reduce(
      "sheaf::Fem::extremes", Range<Exec>(exec, 0, u.size()),
      KOKKOS_LAMBDA(std::int64_t i, Kokkos::MinMaxScalar<double>& range) {
        range.min_val = Kokkos::min(range.min_val, u(i));
        range.max_val = Kokkos::max(range.max_val, u(i));
      },
      Kokkos::MinMax<double>(result));
  return result;
}

template <class Exec>
double longest(const Exec& exec, const Vector<Exec>& u, int components, const Ghosts& nodes) {
  double most = 0;
  Kokkos::parallel_reduce(
      "sheaf::Fem::longest", Range<Exec>(exec, 0, nodes.own()),
      KOKKOS_LAMBDA(std::int64_t i, double& square) {
        double sum = 0;
        for (int c = 0; c < components; ++c) sum += u(i * components + c) * u(i * components + c);
        square = Kokkos::max(square, sum);
      },
      Kokkos::Max<double>(most));
  return std::sqrt(reduced(nodes.communicator(), Reduce::max, most));
}

template <class Exec>
void set_at(const Exec& exec, const Vector<Exec, int>& places, const Vector<Exec>& values,
            const Vector<Exec>& v) {
  Kokkos::parallel_for(
      "sheaf::Fem::set_at", Range<Exec>(exec, 0, places.size()),
      KOKKOS_LAMBDA(std::int64_t k) { v(places(k)) = values.size() == 0 ? 0 : values(k); });
}

template <class Exec>
Vector<Exec> moved_points(const Exec& exec, const Vector<Exec, const double>& points,
                          const Vector<Exec>& u, int n) {
  const auto moved = allocate<double>(exec, "sheaf::Fem::moved_points", points.size());
  Kokkos::parallel_for(
      "sheaf::Fem::moved_points", Range<Exec>(exec, 0, points.size()),
      KOKKOS_LAMBDA(std::int64_t k) {
        moved(k) = points(k) + (k % 3 < n ? u(k / 3 * n + k % 3) : 0);
      });
  return moved;
}

template <class Exec>
CsrMatrix<Exec> add_matrices(const Exec& exec, double alpha, const CsrMatrix<Exec>& a, double beta,
                             const CsrMatrix<Exec>& b) {
  CsrMatrix<Exec> sum = to_csr(exec, SumOfRows<Exec>{alpha, a, beta, b});
  exec.fence();
  return sum;
}

template <class Exec>
CsrMatrix<Exec> matrix_of(const Exec& exec, std::int64_t rows, std::vector<MatrixEntry> entries) {
  const auto place = [](const MatrixEntry& entry) { return std::pair(entry.row, entry.column); };
  std::stable_sort(entries.begin(), entries.end(),
                   [&](const auto& a, const auto& b) { return place(a) < place(b); });
  std::vector<int> offsets(rows + 1);
  std::vector<int> columns;
  std::vector<double> values;
  for (std::size_t k = 0; k < entries.size(); ++k) {
    if (k == 0 || place(entries[k]) != place(entries[k - 1])) {
      ++offsets[entries[k].row + 1];
      columns.push_back(entries[k].column);
      values.push_back(0);
    }
    values.back() += entries[k].value;
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return {upload(exec, "sheaf::CsrMatrix::row_offsets", offsets),
          upload(exec, "sheaf::CsrMatrix::columns", columns),
          upload(exec, "sheaf::CsrMatrix::values", values)};
}

template <class Exec>
Reduction<Exec>::Reduction(const Exec& exec, std::int64_t rows, std::vector<MatrixEntry> weights)
    : exec_(exec),
      forces_(allocate<double>(exec, "sheaf::Fem::forces", rows)),
      expanded_(allocate<double>(exec, "sheaf::Fem::u", rows)) {
  const auto with_identity = [&] {
    std::vector<MatrixEntry> entries = weights;
    for (int i = 0; i < rows; ++i) entries.push_back({i, i, 1});
    return matrix_of(exec, rows, std::move(entries));
  };
  t_ = with_identity();
  for (MatrixEntry& entry : weights) std::swap(entry.row, entry.column);
  transposed_ = with_identity();
}

template <class Exec>
CsrMatrix<Exec> Reduction<Exec>::matrix(const CsrMatrix<Exec>& a) const {
  if (empty()) return a;
  const auto weighted = [](const CsrMatrix<Exec>& m) {
    return WeightedGraph<Exec>{{m.row_offsets, m.columns, static_cast<int>(m.rows())},
                               Vector<Exec>(const_cast<double*>(m.values.data()), m.values.size())};
  };
  const auto [graph, values] =
      multiply(exec_, weighted(transposed_), multiply(exec_, weighted(a), weighted(t_)));
  return {graph.offsets, graph.columns, values};
}

template <class Exec>
void Reduction<Exec>::reduce(const Vector<Exec>& f) const {
  if (empty()) return;
  Kokkos::deep_copy(exec_, forces_, f);
  fill(exec_, f, 0);
  subtract_product(exec_, transposed_, forces_, -1, f);
}

template <class Exec>
Vector<Exec> Reduction<Exec>::expand(const Vector<Exec>& v) const {
  if (empty()) return v;
  fill(exec_, expanded_, 0);
  subtract_product(exec_, t_, v, -1, expanded_);
  return expanded_;
}

template void subtract_product(const Instance&, const CsrMatrix<Instance>&, const Vector<Instance>&,
                               double, const Vector<Instance>&);
template void blend(const Instance&, double, const Vector<Instance>&, double,
                    const Vector<Instance>&, const Vector<Instance>&);
template double inner_product(const Instance&, const Vector<Instance>&, const Vector<Instance>&,
                              const Ghosts&);
template CsrMatrix<Instance> add_matrices(const Instance&, double, const CsrMatrix<Instance>&,
                                          double, const CsrMatrix<Instance>&);
template CsrMatrix<Instance> matrix_of(const Instance&, std::int64_t, std::vector<MatrixEntry>);
template Kokkos::MinMaxScalar<double> extremes(const Instance&, const Vector<Instance>&);
template double longest(const Instance&, const Vector<Instance>&, int, const Ghosts&);
template void set_at(const Instance&, const Vector<Instance, int>&, const Vector<Instance>&,
                     const Vector<Instance>&);
template Vector<Instance> moved_points(const Instance&, const Vector<Instance, const double>&,
                                       const Vector<Instance>&, int);
template class Reduction<Instance>;

}  // namespace sheaf::detail
