#pragma once

#include <functional>

#include "sheaf/solvers/linear/detail/residuals.hpp"

namespace sheaf::detail {

/// How far a run must lower a residual.
template <class Exec>
struct KrylovRun {
  const Operator<Exec>& a;
  const double* weights;  ///< Of the rows in the residual's norm, or null.
  double start;           ///< That norm.
  double target;
  int most_steps;
  std::function<void(double norm)> after_step;
  std::function<void()> after_move;  ///< Of x.
};

/// One right-hand side at a time, with its scalars on the host.
template <class Exec>
class KrylovMethod {
 public:
  KrylovMethod(const Residuals<Exec>& space, std::int64_t ghosts, const Preconditioner<Exec>* m)
      : space_(space), rows_(space.norms.rows), stride_(rows_ + ghosts), m_(m) {}
  virtual ~KrylovMethod() = default;

  /// Adds to x an approximate solution for r, which it overwrites. Returns what broke down, if
  /// anything did.
  virtual SolveStatus improve(const KrylovRun<Exec>& run, double* r, double* x) = 0;

 protected:
  /// Each has room for the ghosts.
  [[nodiscard]] MultiVector<Exec> vectors(int count) const {
    return zeros<double>(space_.norms.exec, "sheaf::Krylov::vectors", stride_, count);
  }

  void multiply(const Operator<Exec>& a, double* x, double* y) const {
    a.apply(space_.norms.exec, MultiVector<Exec>(x, stride_, 1), MultiVector<Exec>(y, rows_, 1));
  }

  void precondition(const double* r, double* z) const {
    if (m_ == nullptr) return space_.for_rows(Combine{z, 1, r});
    m_->apply(space_.norms.exec, MultiVector<Exec, const double>(r, rows_, 1),
              MultiVector<Exec>(z, rows_, 1));
  }

  const Residuals<Exec>& space_;
  std::int64_t rows_;
  std::int64_t stride_;
  const Preconditioner<Exec>* m_;
};

}  // namespace sheaf::detail
