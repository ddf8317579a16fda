// Runs of MINRES or GMRES between true residuals, judged as CG's are.

#include <utility>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/linear/detail/cg_solver.hpp"
#include "sheaf/solvers/linear/detail/gmres.hpp"
#include "sheaf/solvers/linear/detail/minres.hpp"

namespace sheaf::detail {
namespace {

template <class Exec>
class KrylovSolver final : public Iteration<Exec> {
 public:
  KrylovSolver(const Exec& exec, const SolverOptions& options,
               std::shared_ptr<const Operator<Exec>> a,
               std::shared_ptr<const Preconditioner<Exec>> m)
      : options_(limits_of(options)), a_(std::move(a)), m_(std::move(m)), residuals_(exec, a_) {
    check_limits(options_);
    if (options.method == Method::minres) {
      method_ = std::make_unique<Minres<Exec>>(residuals_, a_->ghosts(), m_.get());
    } else {
      require(options.restart > 0, "the restart must be positive", options.restart);
      const std::int64_t rows = reduced(a_->communicator(), Reduce::sum, a_->rows());
      method_ = std::make_unique<Gmres<Exec>>(
          residuals_, a_->ghosts(), m_.get(),
          static_cast<int>(std::min<std::int64_t>(options.restart, rows)));
    }
    if (residuals_.row_sums.size() == 0) return;
    guard_weights_ = allocate<double>(exec, "sheaf::Krylov::guard", a_->rows());
    Kokkos::deep_copy(exec, guard_weights_, residuals_.row_sums);
    if (invert_diagonal(residuals_.norms, guard_weights_) == 0) guard_weights_ = {};
  }

  CgResult solve(const Exec& exec, const MultiVector<Exec, const double>& b,
                 const MultiVector<Exec>& x, const Monitor& monitor,
                 const ActingForces<Exec>& forces) override {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Krylov::solve");
    x_ = x;
    monitor_ = monitor;
    measured_ = false;
    CgResult result;
    for (int c = 0; c < b.extent_int(1); ++c) {
      std::vector<double> history;
      result.columns.push_back(solve_column(columns_of(b, c), columns_of(x, c), forces, history));
      result.history.resize(std::max(result.history.size(), history.size()));
      for (std::size_t k = 0; k < history.size(); ++k)
        result.history[k] = std::max(result.history[k], history[k]);
    }
    summarize_columns(result);
    if (result.status == SolveStatus::stagnated) estimate_errors(exec, b, result);
    return result;
  }

  /// The error is A⁻¹ r, so a rough solve for the residual shows it.
  void estimate_errors(const Exec& exec, const MultiVector<Exec, const double>& b,
                       CgResult& result) override {
    if (std::exchange(measured_, true) || result.status > SolveStatus::stagnated) return;
    const Norms<Exec>& norms = residuals_.norms;
    for (int c = 0; c < b.extent_int(1); ++c) {
      ColumnResult& own = result.columns[c];
      residuals_.update(columns_of(b, c), columns_of(x_, c));
      residuals_.find_magnitudes();
      own.backward_error = residuals_.backward_error(0);
      double* r = residuals_.magnitudes.data();
      residuals_.for_rows(UncertainResidual{residuals_.column(0), r});
      const double start = norms.euclidean(Weighted{r, guard_weights_.data()});
      own.error_estimate = 0;
      if (start == 0) continue;
      double left = start;
      const auto note = [&](double norm) {
        left = norm;
        report(monitor_, "check", static_cast<double>(c) / b.extent_int(1));
      };
      fill(exec, residuals_.r, 0);
      (void)method_->improve(
          {*a_, guard_weights_.data(), start, 0.01 * start, 20 + own.iterations / 3, note, [] {}},
          r, residuals_.r.data());
      // What is left of the residual lies in the softest modes, which magnify it most.
      own.error_estimate = norms.largest(Weighted{residuals_.r.data()}) *
                           (1 + 1000 * left / start) / residuals_.largest_x(0);
      // Where a singular system has no solution, x grows until any residual looks like rounding.
      if (left < 0.5 * start && own.relative_residual < 1e-3) forgive_rounding(own, options_);
    }
    summarize_columns(result);
  }

 private:
  ColumnResult solve_column(const MultiVector<Exec, const double>& b, const MultiVector<Exec>& x,
                            const ActingForces<Exec>& forces, std::vector<double>& history) {
    const Norms<Exec>& norms = residuals_.norms;
    const double* guard = guard_weights_.data();
    const auto scaled_norm = [&](const double* values) {
      return guard == nullptr ? 0 : norms.euclidean(Weighted{values, guard});
    };
    const double reference = norms.euclidean(Weighted{b.data()});
    const double scaled_reference = scaled_norm(b.data());
    if (reference == 0) fill(norms.exec, x, 0);
    StoppingRule rule(options_);
    SolveStatus breakdown = SolveStatus::converged;
    for (CgRun run;;) {
      residuals_.update(b, x);
      double* r = residuals_.r.data();
      const ResidualNorm plain{norms.euclidean(Weighted{r}), reference};
      ResidualNorm scaled{scaled_norm(r), scaled_reference};
      if (forces) scaled.reference = std::min(scaled.reference, 10 * scaled_norm(forces().data()));
      if (history.empty()) history = {plain.relative()};
      const auto done = static_cast<int>(history.size() - 1);
      const CgRun last = std::exchange(run, rule.judge(plain, scaled, done, breakdown));
      if (!run.wanted) return rule.result;
      if (last.wanted && last.guarding == run.guarding && run.start > 0.3 * last.start)
        this->rounded.reset();

      const auto after_step = [&](double norm) {
        history.push_back(norm / run.reference);
        if (this->on_history) this->on_history(history);
        if (monitor_) report(monitor_, "solve", fraction_done(history, options_));
      };
      const auto after_move = [&] {
        if (this->on_iteration) this->on_iteration(x);
      };
      const bool rounds = this->rounded != nullptr;
      breakdown = method_->improve({rounds ? *this->rounded : *a_, run.guarding ? guard : nullptr,
                                    run.start, std::max(run.target, rounds ? 1e-5 * run.start : 0),
                                    options_.max_iterations - done, after_step, after_move},
                                   r, x.data());
      if (rounds && std::exchange(breakdown, SolveStatus::converged) != SolveStatus::converged)
        this->rounded.reset();
    }
  }

  CgOptions options_;
  std::shared_ptr<const Operator<Exec>> a_;
  std::shared_ptr<const Preconditioner<Exec>> m_;
  Residuals<Exec> residuals_;
  std::unique_ptr<KrylovMethod<Exec>> method_;
  Vector<Exec> guard_weights_;
  MultiVector<Exec> x_;
  Monitor monitor_;
  bool measured_ = false;
};

}  // namespace

template <class Exec>
std::unique_ptr<Iteration<Exec>> make_iteration(const Exec& exec, const SolverOptions& options,
                                                std::shared_ptr<const Operator<Exec>> a,
                                                std::shared_ptr<const Preconditioner<Exec>> m) {
  if (options.method == Method::minres || options.method == Method::gmres)
    return std::make_unique<KrylovSolver<Exec>>(exec, options, std::move(a), std::move(m));
  return std::make_unique<CgSolver<Exec>>(exec, std::move(a), std::move(m), limits_of(options),
                                          options.method == Method::cholesky);
}

template std::unique_ptr<Iteration<Instance>> make_iteration(
    const Instance&, const SolverOptions&, std::shared_ptr<const Operator<Instance>>,
    std::shared_ptr<const Preconditioner<Instance>>);

}  // namespace sheaf::detail
