#pragma once

#include <optional>
#include <string>

#include "sheaf/solvers/linear/detail/built_in.hpp"
#include "sheaf/solvers/linear/detail/layout.hpp"
#include "sheaf/solvers/linear/detail/system_solver.hpp"

namespace sheaf::detail {

/// A rank's rows of a matrix in the order and storage of a Layout, with the method that solves it.
template <class Exec>
class StoredSystem {
 public:
  /// Releases the layout's rows. `resident`, if not null, has the same ones in Exec's memory.
  StoredSystem(const Exec& exec, Layout layout, const LinearOptions& options,
               const CsrMatrix<Exec>* resident = nullptr);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] std::shared_ptr<Operator<Exec>> as_operator() const;

  /// On one rank: takes other rows in the layout's order, within its diagonals. Call set_up again.
  void replace(const CsrMatrix<Exec>& rows);

  /// Factors or preconditions. If the matrix is not positive definite, each solve says so.
  void set_up(const SystemHints<Exec>& hints = {});
  [[nodiscard]] std::string setup_failure() const { return solver_ ? "" : indefinite_; }

  /// After a set-up that succeeded. r and z are in the layout's order.
  void precondition(const MultiVector<Exec, const double>& r, const MultiVector<Exec>& z) const;

  /// Sets the outcome and the notes of `result`. b and x are in the layout's order.
  void solve(const MultiVector<Exec, const double>& b, const MultiVector<Exec>& x,
             const Monitor& monitor, LinearResult& result);

 private:
  Exec exec_;
  Layout layout_;
  SolverOptions options_;
  AnyMatrix<Exec> matrix_;
  Coupling<Exec> coupling_;
  std::optional<SystemSolver<Exec>> solver_;
  std::string indefinite_;  ///< Why there is no solver.
};

}  // namespace sheaf::detail
