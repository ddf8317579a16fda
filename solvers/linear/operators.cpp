#include "sheaf/kernels/detail/band_product.hpp"
#include "sheaf/kernels/detail/csr_product.hpp"
#include "sheaf/solvers/linear/detail/built_in.hpp"

namespace sheaf {
namespace detail {

template <class Exec>
class BandOperator final : public BuiltInOperator<Exec> {
 public:
  explicit BandOperator(const BandMatrix<Exec>& a) : a_(a) {}

  [[nodiscard]] std::int64_t rows() const override { return a_.rows(); }

  void apply(const Exec& exec, const MultiVector<Exec>& x,
             const MultiVector<Exec>& y) const override {
    PartialSums unwanted;
    band_product(exec, a_, x, y, unwanted);
  }

  void apply_and_dot(const Exec& exec, const MultiVector<Exec>& x, const MultiVector<Exec>& y,
                     PartialSums& dots) const override {
    band_product(exec, a_, x, y, dots);
  }

 private:
  BandMatrix<Exec> a_;
};

template <class Exec>
class CsrOperator final : public BuiltInOperator<Exec> {
 public:
  explicit CsrOperator(const CsrMatrix<Exec>& a) : rows_(a.rows()), product_(a) {}

  [[nodiscard]] std::int64_t rows() const override { return rows_; }

  void apply(const Exec& exec, const MultiVector<Exec>& x,
             const MultiVector<Exec>& y) const override {
    product_.apply(exec, x, y);
  }

  void apply_and_dot(const Exec& exec, const MultiVector<Exec>& x, const MultiVector<Exec>& y,
                     PartialSums& dots) const override {
    product_.apply(exec, x, y);
    partial_dot(exec, rows_, x, y, dots);
  }

 private:
  std::int64_t rows_;
  CsrProduct<Exec> product_;
};

}  // namespace detail

template <class Exec>
std::shared_ptr<Operator<Exec>> make_operator(const BandMatrix<Exec>& a) {
  return std::make_shared<detail::BandOperator<Exec>>(a);
}

template <class Exec>
std::shared_ptr<Operator<Exec>> make_operator(const CsrMatrix<Exec>& a) {
  return std::make_shared<detail::CsrOperator<Exec>>(a);
}

using detail::Instance;
template std::shared_ptr<Operator<Instance>> make_operator(const BandMatrix<Instance>&);
template std::shared_ptr<Operator<Instance>> make_operator(const CsrMatrix<Instance>&);

}  // namespace sheaf
