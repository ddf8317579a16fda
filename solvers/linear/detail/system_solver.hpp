#pragma once

#include <memory>
#include <variant>

#include "sheaf/solvers/linear/detail/coupling.hpp"
#include "sheaf/solvers/linear/detail/iteration.hpp"
#include "sheaf/solvers/linear/multigrid.hpp"

namespace sheaf::detail {

template <class Exec>
using AnyMatrix = std::variant<BandMatrix<Exec>, CsrMatrix<Exec>>;

/// What a caller may know about its matrix.
template <class Exec>
struct SystemHints {
  NearNullSpace<Exec> near_null_space;
  std::vector<int> factor_order;  ///< Where each row goes in a Cholesky factor; may be empty.
  std::shared_ptr<Preconditioner<Exec>> preconditioner;  ///< For CG, in place of the options'.
  std::function<void(const MultiVector<Exec>& x)> on_iteration;  ///< As in Iteration.
};

/// The method and preconditioner that SolverOptions name, set up once for many solves. On several
/// ranks, both Cholesky factorisations are of each rank's own block.
template <class Exec>
class SystemSolver {
 public:
  /// Throws NotPositiveDefinite, or std::length_error if a Cholesky factor cannot fit.
  SystemSolver(const Exec& exec, const AnyMatrix<Exec>& matrix, const Coupling<Exec>& coupling,
               const SolverOptions& options, const SystemHints<Exec>& hints = {});

  [[nodiscard]] CgResult solve(const Exec& exec, const MultiVector<Exec, const double>& b,
                               const MultiVector<Exec>& x, const Monitor& monitor,
                               const ActingForces<Exec>& forces = {});

  /// Adds the errors to the result of the last solve, whose b and x must be as it left them.
  void estimate_errors(const Exec& exec, const MultiVector<Exec, const double>& b,
                       CgResult& result) {
    iteration_->estimate_errors(exec, b, result);
  }

  /// Only with Method::cholesky.
  void apply_factor(const Exec& exec, const MultiVector<Exec, const double>& b,
                    const MultiVector<Exec>& x) const {
    exact_->apply(exec, b, x);
  }

  /// Null if there is neither a preconditioner nor a factor.
  [[nodiscard]] const Preconditioner<Exec>* preconditioner() const { return m_.get(); }
  [[nodiscard]] const PreconditionerFacts& facts() const { return facts_; }

 private:
  std::shared_ptr<Preconditioner<Exec>> m_;
  std::shared_ptr<Preconditioner<Exec>> exact_;
  PreconditionerFacts facts_;
  std::unique_ptr<Iteration<Exec>> iteration_;
};

}  // namespace sheaf::detail
