#pragma once

#include <memory>
#include <optional>

#include "sheaf/solvers/linear/detail/cycle_options.hpp"
#include "sheaf/solvers/linear/detail/iteration.hpp"
#include "sheaf/solvers/linear/detail/method_choice.hpp"
#include "sheaf/solvers/linear/detail/sparse_factor.hpp"
#include "sheaf/solvers/linear/detail/system_facts.hpp"
#include "sheaf/solvers/linear/multigrid.hpp"

namespace sheaf::detail {

struct EmptyRow : SingularMatrix {
  explicit EmptyRow(std::int64_t index)
      : SingularMatrix("row " + std::to_string(index + 1) + " has no nonzero entry"), row(index) {}
  std::int64_t row;
};

/// What a caller may know about its matrix.
template <class Exec>
struct SystemHints {
  NearNullSpace<Exec> near_null_space;
  std::vector<int> factor_order;  ///< Where each row goes in a band factor; may be empty.
  std::shared_ptr<FillOrder>
      fill_order;  ///< Kept for the next matrix of this pattern; may be null.
  std::shared_ptr<Aggregates<Exec>> aggregates;  ///< Likewise.
  bool definite = false;                         ///< These two are as in SystemTraits.
  double solves = 1;
  std::shared_ptr<Preconditioner<Exec>> preconditioner;          ///< In place of the options'.
  std::function<void(const MultiVector<Exec>& x)> on_iteration;  ///< As in Iteration.
  std::function<void(double relative_residual)> on_residual;

  /// Hands the callbacks to an iteration.
  void watch(Iteration<Exec>& iteration) const {
    iteration.on_iteration = on_iteration;
    if (!on_residual) return;
    iteration.on_history = [tell = on_residual](const std::vector<double>& history) {
      tell(history.back());
    };
  }
};

/// The method and preconditioner that SolverOptions name, set up once for many solves. On several
/// ranks, the band and the incomplete factors are of each rank's own block.
template <class Exec>
class SystemSolver {
 public:
  /// Throws NotPositiveDefinite or SingularMatrix, or std::length_error if a factor cannot fit.
  SystemSolver(const Exec& exec, RankRows<Exec> rows, const SolverOptions& options,
               SystemHints<Exec> hints = {});
  SystemSolver(const SystemSolver&) = delete;
  SystemSolver& operator=(const SystemSolver&) = delete;

  /// Without `estimates`, the errors are found only if it stagnates. Where the method changes over,
  /// this throws as the constructor does, and so does every later solve.
  [[nodiscard]] CgResult solve(const MultiVector<Exec, const double>& b, const MultiVector<Exec>& x,
                               const Monitor& monitor, bool estimates = true,
                               const ActingForces<Exec>& forces = {});

  /// Null if there is neither a preconditioner nor a factor.
  [[nodiscard]] const Preconditioner<Exec>* preconditioner() const { return m_.get(); }
  /// The same, for a solver that does not outlive this one.
  [[nodiscard]] std::shared_ptr<Preconditioner<Exec>> shared_preconditioner() const { return m_; }
  [[nodiscard]] const PreconditionerFacts& facts() const { return facts_; }
  [[nodiscard]] const MethodFacts& ran() const { return ran_; }

 private:
  void set_up(const Choice& choice);
  void set_up_or_change(Choice choice);
  void factor();
  void precondition_definite();
  void precondition_general();
  void refuse_empty_rows() const;
  [[nodiscard]] const BuiltInOperator<Exec>& stored() const {
    return static_cast<const BuiltInOperator<Exec>&>(*a_);
  }

  Exec exec_;
  RankRows<Exec> rows_;
  SolverOptions options_;
  SystemHints<Exec> hints_;
  std::shared_ptr<Operator<Exec>> a_;
  std::optional<SparseFactor> sparse_;
  std::optional<MethodChoice> choice_;
  std::shared_ptr<Preconditioner<Exec>> m_;
  std::unique_ptr<Iteration<Exec>> iteration_;
  PreconditionerFacts facts_;
  MethodFacts ran_;
  std::exception_ptr fault_;
};

}  // namespace sheaf::detail
