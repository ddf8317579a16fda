#pragma once

#include "sheaf/solvers/linear/detail/accuracy.hpp"
#include "sheaf/solvers/linear/detail/built_in.hpp"

namespace sheaf::detail {

/// Some columns of a MultiVector.
template <class View>
View columns_of(const View& all, int first, int count = 1) {
  return View(all.data() + first * all.extent(0), all.extent(0), count);
}

/// y = a u + b v, where v may be null and y may be either.
struct Combine {
  double* y;
  double a;
  const double* u;
  double b = 0;
  const double* v = nullptr;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    y[i] = a * u[i] + (v == nullptr ? 0 : b * v[i]);
  }
};

/// True residuals, and what they say of a solution, for any matrix.
template <class Exec>
class Residuals {
 public:
  Residuals(const Exec& exec, std::shared_ptr<const Operator<Exec>> a)
      : norms{exec, a->communicator(), a->rows()},
        a_(std::move(a)),
        stored_(dynamic_cast<const BuiltInOperator<Exec>*>(a_.get())) {
    if (stored_ != nullptr) row_sums = row_sums_of(exec, *stored_);
  }

  template <class Kernel>
  void for_rows(const Kernel& kernel) const {
    Kokkos::parallel_for("sheaf::linear::vectors", Range<Exec>(norms.exec, 0, norms.rows), kernel);
  }

  void update(const MultiVector<Exec, const double>& b, const MultiVector<Exec>& x) {
    const int count = b.extent_int(1);
    if (r.extent_int(1) != count) {
      wide_ = allocate<double>(norms.exec, "sheaf::linear::x", a_->rows() + a_->ghosts(), count);
      r = allocate<double>(norms.exec, "sheaf::linear::r", a_->rows(), count);
      magnitudes = allocate<double>(norms.exec, "sheaf::linear::product", a_->rows(), count);
    }
    b_ = b;
    x_ = x;
    for (int c = 0; c < count; ++c) for_rows(Combine{Columns<double>(wide_)[c], 1, x_[c]});
    a_->apply(norms.exec, wide_, magnitudes);
    for (int c = 0; c < count; ++c)
      for_rows(Combine{Columns<double>(r)[c], 1, b_[c], -1, Columns<double>(magnitudes)[c]});
  }

  /// After an update. `column` and `backward_error` need it.
  void find_magnitudes() {
    if (stored_ != nullptr) stored_->apply_magnitudes(norms.exec, wide_, magnitudes);
  }

  [[nodiscard]] SolvedColumn column(int c) const {
    return {b_[c], x_[c], Columns<double>(r)[c], Columns<double>(magnitudes)[c], 1};
  }

  [[nodiscard]] double largest_x(int c) const { return norms.largest(Weighted{x_[c]}); }

  /// The diagonal may be zero here, so a row's sum stands for it.
  [[nodiscard]] double backward_error(int c) const {
    if (stored_ == nullptr) return NAN;
    return norms.largest(RowBackwardError{column(c), row_sums.data(), largest_x(c)});
  }

  Norms<Exec> norms;
  Vector<Exec> row_sums;  ///< Empty if the entries are unknown.
  MultiVector<Exec> r;
  MultiVector<Exec> magnitudes;

 private:
  std::shared_ptr<const Operator<Exec>> a_;
  const BuiltInOperator<Exec>* stored_;
  MultiVector<Exec> wide_;
  Columns<const double> b_;
  Columns<double> x_;
};

}  // namespace sheaf::detail
