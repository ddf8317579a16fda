#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/solvers/linear/detail/built_in.hpp"

namespace sheaf {
namespace detail {

template <class Exec, class Matrix>
Vector<Exec> positive_diagonal(const Exec& exec, const Matrix& a) {
  const Vector<Exec> diagonal = diagonal_of(exec, a);
  const std::int64_t first = first_where(
      "sheaf::positive_diagonal", exec, a.rows(),
      KOKKOS_LAMBDA(std::int64_t i) { return !(diagonal(i) > 0); });
  if (first < a.rows()) throw NotPositiveDefinite("the diagonal entry", first);
  return diagonal;
}

template <class Exec>
class Jacobi final : public BuiltInPreconditioner<Exec> {
 public:
  explicit Jacobi(const Vector<Exec>& weights) : weights_(weights) {}

  [[nodiscard]] const double* weights() const override { return weights_.data(); }

  void apply(const Exec& exec, const MultiVector<Exec, const double>& r,
             const MultiVector<Exec>& z) const override {
    const Vector<Exec> w = weights_;
    Kokkos::parallel_for(
        "sheaf::Jacobi::apply", Range<Exec>(exec, 0, w.size()), KOKKOS_LAMBDA(std::int64_t i) {
          for (int c = 0; c < r.extent_int(1); ++c) z(i, c) = w(i) * r(i, c);
        });
  }

 private:
  Vector<Exec> weights_;
};

template <class Exec>
std::shared_ptr<Preconditioner<Exec>> make_general_jacobi(const Exec& exec,
                                                          const BuiltInOperator<Exec>& a,
                                                          bool definite) {
  const Vector<Exec> weights = a.diagonal(exec);
  const Vector<Exec> sums = row_sums_of(exec, a);
  Kokkos::parallel_for(
      "sheaf::Jacobi::invert", Range<Exec>(exec, 0, a.rows()), KOKKOS_LAMBDA(std::int64_t i) {
        const double size = Kokkos::abs(weights(i));
        weights(i) = 1 / (size <= 1e-8 * sums(i) ? sums(i) : definite ? size : weights(i));
      });
  exec.fence();
  return std::make_shared<Jacobi<Exec>>(weights);
}

template std::shared_ptr<Preconditioner<Instance>> make_general_jacobi(
    const Instance&, const BuiltInOperator<Instance>&, bool);

}  // namespace detail

template <class Exec, class Matrix>
std::shared_ptr<Preconditioner<Exec>> make_jacobi(const Exec& exec, const Matrix& a) {
  const Vector<Exec> weights = detail::positive_diagonal(exec, a);
  Kokkos::parallel_for(
      "sheaf::Jacobi::invert", detail::Range<Exec>(exec, 0, a.rows()),
      KOKKOS_LAMBDA(std::int64_t i) { weights(i) = 1 / weights(i); });
  return std::make_shared<detail::Jacobi<Exec>>(weights);
}

using detail::Instance;
template Vector<Instance> detail::positive_diagonal(const Instance&, const BandMatrix<Instance>&);
template Vector<Instance> detail::positive_diagonal(const Instance&, const CsrMatrix<Instance>&);
template std::shared_ptr<Preconditioner<Instance>> make_jacobi(const Instance&,
                                                               const BandMatrix<Instance>&);
template std::shared_ptr<Preconditioner<Instance>> make_jacobi(const Instance&,
                                                               const CsrMatrix<Instance>&);

}  // namespace sheaf
