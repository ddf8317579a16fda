#pragma once

#include <functional>
#include <memory>

#include "sheaf/solvers/array.hpp"
#include "sheaf/solvers/linear/linear.hpp"

namespace sheaf {

namespace detail {
class LinearEngine;
}

/// Sets y from x, each one column in the space's memory. It may leave work running on the device.
using LinearMap = std::function<void(Array<const double> x, Array<double> y)>;

/// The caller's own parts of CG, MINRES or GMRES. With one, the rows keep their order, and there is
/// one rank.
struct LinearCallbacks {
  LinearMap preconditioner;  ///< In place of the one that the options name.
  /// x is in the space's memory. GMRES has one only at the end of each cycle.
  std::function<void(Array<const double> x)> on_iteration;
  std::function<void(double relative_residual)> on_residual;  ///< As each iteration updates it.
};

/// A square matrix, analysed and factored or preconditioned once for many solves. Use it from one
/// thread at a time, and destroy it before Kokkos is finalised.
///
/// With ranks, each gives the whole of every array, makes the same calls, and gets the whole of x.
class LinearSolver {
 public:
  /// The arrays must outlive the solver, and not change but for set_values: where they lie as the
  /// solver would store them, it makes no copy. Throws as plan_linear does.
  LinearSolver(Space space, const SparseArrays& matrix, const LinearOptions& options = {},
               const LinearCallbacks& callbacks = {});
  /// CG, MINRES or GMRES without a stored matrix, and so without the guard, a backward error or
  /// set_values. The only preconditioner is that of the callbacks.
  LinearSolver(Space space, std::int64_t rows, LinearMap matrix, const SolverOptions& options = {},
               const LinearCallbacks& callbacks = {});
  LinearSolver(LinearSolver&& other) noexcept;
  LinearSolver& operator=(LinearSolver&& other) noexcept;
  ~LinearSolver();

  /// For one right-hand side.
  [[nodiscard]] const LinearPlan& plan() const;

  /// Why the factor or the preconditioner could not be made; empty if it was.
  [[nodiscard]] std::string setup_failure() const;

  /// Takes other values on the same pattern, in place of the last, and keeps the order and the
  /// storage. Throws as the constructor does.
  void set_values(Array<const double> values);

  /// Each column of b is a right-hand side. x holds the guess on entry and the solution on return,
  /// so the result's own `solution` is empty. A failure of the numerics is a result, even where the
  /// set-up found it. Throws std::invalid_argument for shapes that do not fit, or if b is x.
  [[nodiscard]] LinearResult solve(Array<const double> b, Array<double> x,
                                   const Monitor& monitor = {});

  /// z = M r with the preconditioner or the factor alone, for a method of your own. Throws
  /// std::invalid_argument as solve does, on several ranks, and after a setup_failure.
  void precondition(Array<const double> r, Array<double> z);

 private:
  std::unique_ptr<detail::LinearEngine> engine_;
};

}  // namespace sheaf
