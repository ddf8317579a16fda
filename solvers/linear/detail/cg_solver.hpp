#pragma once

#include <memory>
#include <vector>

#include "sheaf/solvers/linear/detail/built_in.hpp"
#include "sheaf/solvers/linear/detail/iteration.hpp"
#include "sheaf/solvers/linear/detail/norms.hpp"
#include "sheaf/solvers/linear/detail/ritz_values.hpp"
#include "sheaf/solvers/linear/detail/stopping_rule.hpp"

namespace sheaf::detail {

template <class Exec>
class CgWorkspace;

/// The body of Cg, with what only sheaf's own solvers can tell it.
template <class Exec>
class CgSolver final : public Iteration<Exec> {
 public:
  /// `factored` says that m applies a Cholesky factor.
  CgSolver(const Exec& exec, std::shared_ptr<const Operator<Exec>> a,
           std::shared_ptr<const Preconditioner<Exec>> m, const CgOptions& options,
           bool factored = false);
  ~CgSolver() override;

  [[nodiscard]] CgResult solve(const Exec& exec, const MultiVector<Exec, const double>& b,
                               const MultiVector<Exec>& x, const Monitor& monitor,
                               const ActingForces<Exec>& forces) override;
  void estimate_errors(const Exec& exec, const MultiVector<Exec, const double>& b,
                       CgResult& result) override;

  void weigh_rows(const Vector<Exec, const double>& weights);

 private:
  struct Column {
    StoppingRule rule;
    RitzValues ritz;
    CgRun run;
    ResidualNorm plain;
    ResidualNorm scaled;
    double unsolved_share = 0;  ///< Of the worst row.
    int logged = 0;             ///< Iterations already in the history.
  };

  [[nodiscard]] Norms<Exec> norms(const Exec& exec) const {
    return {exec, a_->communicator(), a_->rows()};
  }

  void start(const Exec& exec, const MultiVector<Exec, const double>& b,
             const MultiVector<Exec>& x);
  bool judge(const Exec& exec, const MultiVector<Exec, const double>& b,
             const ActingForces<Exec>& forces);
  using Watch = std::function<void()>;
  void run(std::vector<double>& history, const Monitor& monitor, const Watch& watch = {},
           bool resumes = false);
  bool run_rounded(const Exec& exec, const MultiVector<Exec, const double>& b,
                   const ActingForces<Exec>& forces, std::vector<double>& history,
                   const Monitor& monitor, const Watch& watch);
  void summarize(CgResult& result) const;
  void measure_errors(const Exec& exec, const MultiVector<Exec, const double>& b);
  void find_magnitudes(const Exec& exec);
  bool aim(int c, double drop, std::int64_t steps, bool moves_x);
  void seek_soft_modes(const Exec& exec, const MultiVector<Exec, const double>& b);
  void mend_gross_errors(const Exec& exec, const MultiVector<Exec, const double>& b,
                         CgResult& result);
  [[nodiscard]] double smallest_ritz_value() const;

  std::shared_ptr<const Operator<Exec>> a_;
  std::shared_ptr<const Preconditioner<Exec>> m_;
  const BuiltInOperator<Exec>* stored_;  ///< Null for an operator whose entries are unknown.
  CgOptions options_;
  bool factored_;
  double diagonal_spread_ = 1;  ///< Its greatest entry over its least.
  bool measured_ = false;
  Monitor monitor_;  ///< Of the last solve, for the work on its errors.
  Vector<Exec, const double> row_weights_;
  Vector<Exec, const double> guard_weights_;  ///< Empty while the tolerance implies the guard.
  std::vector<Column> columns_;
  std::unique_ptr<CgWorkspace<Exec>> work_;
};

}  // namespace sheaf::detail
