#pragma once

// The caller's functions as parts of an iteration.

#include "sheaf/solvers/detail/arrays.hpp"
#include "sheaf/solvers/linear/detail/system_solver.hpp"
#include "sheaf/solvers/linear/linear_solver.hpp"

namespace sheaf::detail {

/// The map may use any stream, so the whole device is waited for on both sides.
inline void apply_by_columns(const LinearMap& map, Array<const double> x, Array<double> y) {
  Kokkos::fence();
  for (std::int64_t c = 0; c < x.columns(); ++c) map(x.column(c), y.column(c));
  Kokkos::fence();
}

template <class Exec>
class MappedPreconditioner final : public Preconditioner<Exec> {
 public:
  explicit MappedPreconditioner(LinearMap map) : map_(std::move(map)) {}

  void apply(const Exec& /*exec*/, const MultiVector<Exec, const double>& r,
             const MultiVector<Exec>& z) const override {
    apply_by_columns(map_, r, z);
  }

 private:
  LinearMap map_;
};

template <class Exec>
SystemHints<Exec> hints_from(const LinearCallbacks& callbacks) {
  SystemHints<Exec> hints;
  if (callbacks.preconditioner)
    hints.preconditioner = std::make_shared<MappedPreconditioner<Exec>>(callbacks.preconditioner);
  hints.on_iteration = callbacks.on_iteration;
  hints.on_residual = callbacks.on_residual;
  return hints;
}

}  // namespace sheaf::detail
