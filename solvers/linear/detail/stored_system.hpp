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
  [[nodiscard]] const RankRows<Exec>& rows() const { return rows_; }
  /// This rank's rows of the options' modes.
  [[nodiscard]] NearNullSpace<Exec> near_null_space() const;

  /// On one rank: takes other rows in the layout's order, within its diagonals. Call set_up again.
  void replace(const CsrMatrix<Exec>& rows);

  /// Factors or preconditions. If the matrix does not allow it, each solve says so.
  void set_up(SystemHints<Exec> hints = {});
  [[nodiscard]] std::string setup_failure() const { return failure_; }

  /// After a set-up that succeeded. r and z are in the layout's order.
  void precondition(const MultiVector<Exec, const double>& r, const MultiVector<Exec>& z) const;

  /// Sets the outcome and the notes of `result`. b and x are in the layout's order.
  void solve(const MultiVector<Exec, const double>& b, const MultiVector<Exec>& x,
             const Monitor& monitor, LinearResult& result);

 private:
  /// Runs `work`, and keeps what it finds wrong with the matrix.
  void noting_failure(const std::function<void()>& work);

  Exec exec_;
  Layout layout_;
  SolverOptions options_;
  SmoothModes modes_;
  RankRows<Exec> rows_;
  std::shared_ptr<FillOrder> fill_order_ = std::make_shared<FillOrder>();
  std::optional<SystemSolver<Exec>> solver_;
  std::string failure_;  ///< Why there is no solver.
  SolveStatus status_ = SolveStatus::not_positive_definite;
};

/// The system of a sound symmetric matrix in its given order, on one rank, which so never leaves
/// the space. Otherwise null.
template <class Exec>
std::unique_ptr<StoredSystem<Exec>> store_in_place(const Exec& exec, const SparseArrays& matrix,
                                                   const LinearOptions& options);

/// As choose_layout, for the caller's arrays. The layout may point into `host`.
inline Layout choose_layout(Space space, const CsrMatrix<Host>& host,
                            const LinearOptions& options) {
  const CsrSpans spans{{host.row_offsets.data(), host.row_offsets.size()},
                       {host.columns.data(), host.columns.size()},
                       {host.values.data(), host.values.size()}};
  return choose_layout(space, LinearProblem{spans, KnownSolution{}, {}}, options);
}

}  // namespace sheaf::detail
