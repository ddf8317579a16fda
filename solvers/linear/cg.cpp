#include "sheaf/solvers/linear/cg.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "sheaf/solvers/linear/detail/accuracy.hpp"
#include "sheaf/solvers/linear/detail/cg_solver.hpp"
#include "sheaf/solvers/linear/detail/cg_workspace.hpp"

namespace sheaf {
namespace detail {

/// Iterations. A solve of fewer may not have met the softest modes.
inline constexpr int short_solve = 100;

template <class Exec>
CgSolver<Exec>::CgSolver(const Exec& exec, std::shared_ptr<const Operator<Exec>> a,
                         std::shared_ptr<const Preconditioner<Exec>> m, const CgOptions& options,
                         bool factored)
    : a_(std::move(a)),
      m_(std::move(m)),
      stored_(dynamic_cast<const BuiltInOperator<Exec>*>(a_.get())),
      options_(options),
      factored_(factored) {
  if (!a_) throw std::invalid_argument("Cg: the operator is null");
  check_limits(options);
  if (stored_ == nullptr) return;
  const Vector<Exec> weights = stored_->diagonal(exec);
  diagonal_spread_ = invert_diagonal(norms(exec), weights);
  if (diagonal_spread_ * options.tolerance > guard_tolerance(options.tolerance))
    guard_weights_ = weights;
}

template <class Exec>
CgSolver<Exec>::~CgSolver() = default;

template <class Exec>
void CgSolver<Exec>::weigh_rows(const Vector<Exec, const double>& weights) {
  if (weights.size() != 0 && weights.size() != static_cast<std::size_t>(a_->rows())) {
    throw std::invalid_argument("Cg: " + std::to_string(weights.size()) + " weights for " +
                                std::to_string(a_->rows()) + " rows");
  }
  row_weights_ = weights;
}

template <class Exec>
void CgSolver<Exec>::start(const Exec& exec, const MultiVector<Exec, const double>& b,
                           const MultiVector<Exec>& x) {
  const auto rows = static_cast<std::size_t>(a_->rows());
  const int count = b.extent_int(1);
  if (b.extent(0) != rows || x.extent(0) != rows || x.extent_int(1) != count || count == 0) {
    const auto shape = [](const auto& v) {
      return std::to_string(v.extent(0)) + " x " + std::to_string(v.extent(1));
    };
    throw std::invalid_argument("Cg: the operator has " + std::to_string(rows) +
                                " rows, but b is " + shape(b) + " and x is " + shape(x));
  }
  if (!work_ || !work_->fits(exec, count)) {
    work_.reset();  // before the next is allocated
    work_ = std::make_unique<CgWorkspace<Exec>>(exec, *a_, m_.get(), count);
  }
  work_->attach(x, row_weights_.size() == 0 ? nullptr : row_weights_.data(), guard_weights_.data());
  measured_ = false;
  columns_.assign(count, Column{StoppingRule(options_)});

  for (int c = 0; c < count; ++c) {
    const double* bc = Columns<const double>(b)[c];
    const double largest = norms(exec).largest(Weighted{bc});
    const int exponent = largest > 0 ? std::clamp(std::ilogb(largest), -1000, 1000) : 0;
    CgScalars& scalars = work_->scalars(c) = {};
    scalars.scale = std::ldexp(1.0, -exponent);
    scalars.max_iterations = options_.max_iterations;
    if (largest == 0) fill(exec, Kokkos::subview(x, Kokkos::ALL, c), 0);
  }
  const std::vector<double> bb = work_->squared_norms(b);
  for (int c = 0; c < count; ++c) {
    columns_[c].plain.reference = std::sqrt(bb[c]);
    if (guard_weights_.size() == 0) continue;
    columns_[c].scaled.reference =
        norms(exec).euclidean(Weighted{work_->vectors().r[c], guard_weights_.data()});
  }
}

/// Looks at the true residuals, and returns whether any column goes on.
template <class Exec>
bool CgSolver<Exec>::judge(const Exec& exec, const MultiVector<Exec, const double>& b,
                           const ActingForces<Exec>& forces) {
  const auto scaled_norm = [&](const double* values) {
    return norms(exec).euclidean(Weighted{values, guard_weights_.data()});
  };
  const std::vector<double> rr = work_->true_residual(b);
  bool any = false;
  for (int c = 0; c < std::ssize(columns_); ++c) {
    Column& column = columns_[c];
    CgScalars& s = work_->scalars(c);
    column.plain.residual = column.plain.reference == 0 ? 0 : std::sqrt(rr[c]);
    ResidualNorm scaled = column.scaled;
    if (guard_weights_.size() != 0) scaled.residual = scaled_norm(work_->vectors().r[c]);
    if (forces && guard_weights_.size() != 0) {
      // Loads that are spread over a fine mesh are small beside b even where all is well.
      scaled.reference = std::min(scaled.reference, 10 * s.scale * scaled_norm(forces().data()));
    }
    column.run = column.rule.judge(column.plain, scaled, s.iterations, s.failure);
    s.active = column.run.wanted;
    s.guarding = column.run.guarding;
    s.target = column.run.target * column.run.target;
    any = any || s.active;
  }
  return any;
}

namespace {

/// At the rate of the last few; infinite if those did not lower the residual.
double iterations_left(const std::vector<double>& history, double target) {
  const std::size_t span = std::min<std::size_t>(16, history.size() - 1);
  const double fall = std::log(history[history.size() - 1 - span] / history.back());
  const double left = std::log(history.back() / target) / fall * static_cast<double>(span);
  return fall > 0 && left > 0 ? std::ceil(left) : HUGE_VAL;
}

}  // namespace

/// Iterates until no column is active.
template <class Exec>
void CgSolver<Exec>::run(std::vector<double>& history, const Monitor& monitor, const Watch& watch,
                         bool resumes) {
  if (!resumes || !work_->resume()) {
    work_->restart();
    for (Column& column : columns_) column.ritz.restart();
  }
  for (bool active = true; active;) {
    double target = HUGE_VAL;
    for (int c = 0; c < std::ssize(columns_); ++c) {
      if (work_->scalars(c).active)
        target = std::min(target, std::sqrt(work_->scalars(c).target) / columns_[c].run.reference);
    }
    work_->iterate(static_cast<int>(history.size() - 1), iterations_left(history, target),
                   watch && this->on_iteration);
    active = false;
    for (int c = 0; c < std::ssize(columns_); ++c) {
      Column& column = columns_[c];
      const CgScalars& s = work_->scalars(c);
      history.resize(std::max<std::size_t>(history.size(), s.iterations + std::size_t{1}));
      while (column.logged < s.iterations) {
        const CgIteration& step = s.history[++column.logged % cg_history_length];
        history[column.logged] =
            std::max(history[column.logged], std::sqrt(step.rr) / column.run.reference);
        column.ritz.add(step.alpha, step.rho);
      }
      active = active || s.active;
    }
    if (watch) watch();
    if (monitor) report(monitor, "solve", fraction_done(history, options_));
  }
}

template <class Exec>
void CgSolver<Exec>::summarize(CgResult& result) const {
  result.columns.clear();
  for (const Column& column : columns_) result.columns.push_back(column.rule.result);
  summarize_columns(result);
}

/// Runs on the rounded matrix, each ended by a true residual before the two can drift apart.
/// Returns whether any column goes on, which it then does in double precision.
template <class Exec>
bool CgSolver<Exec>::run_rounded(const Exec& exec, const MultiVector<Exec, const double>& b,
                                 const ActingForces<Exec>& forces, std::vector<double>& history,
                                 const Monitor& monitor, const Watch& watch) {
  // Where CG can keep its direction, a true residual costs little and is best taken early.
  const double drop = work_->can_resume() ? 1e-2 : 1e-5;
  work_->iterate_with(this->rounded.get());
  bool more = true;
  for (bool resumes = false; more;) {
    const std::vector<Column> before = columns_;
    for (int c = 0; c < std::ssize(columns_); ++c) {
      const CgRun& aim = columns_[c].run;
      const double enough = std::max(aim.target, 0.9 * options_.tolerance * aim.reference);
      work_->scalars(c).target = std::pow(std::max(enough, drop * aim.start), 2);
    }
    run(history, monitor, watch, resumes);
    work_->save_direction();
    bool helps = true;
    for (int c = 0; c < std::ssize(columns_); ++c) {
      if (std::exchange(work_->scalars(c).failure, SolveStatus::converged) !=
          SolveStatus::converged)
        helps = false;
    }
    more = judge(exec, b, forces);
    resumes = work_->can_resume();
    for (int c = 0; c < std::ssize(columns_); ++c) {
      const Column& column = columns_[c];
      if (!column.run.wanted) continue;
      if (column.run.guarding != before[c].run.guarding || !before[c].run.wanted) {
        resumes = false;
        continue;
      }
      const double updated = work_->scalars(c).history[column.logged % cg_history_length].rr;
      resumes = resumes && column.run.start < 1.5 * std::sqrt(updated);
      helps =
          helps && column.run.start < std::max(0.3 * before[c].run.start, 2 * std::sqrt(updated));
    }
    if (!helps) break;
  }
  work_->iterate_with(stored_);
  if (more) this->rounded.reset();
  return more;
}

template <class Exec>
CgResult CgSolver<Exec>::solve(const Exec& exec, const MultiVector<Exec, const double>& b,
                               const MultiVector<Exec>& x, const Monitor& monitor,
                               const ActingForces<Exec>& forces) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::Cg::solve");
  if (forces && guard_weights_.size() == 0) {
    const Vector<Exec> weights = stored_->diagonal(exec);
    if (invert_diagonal(norms(exec), weights) > 0) guard_weights_ = weights;
  }
  monitor_ = monitor;
  start(exec, b, x);
  CgResult result;
  bool more = judge(exec, b, forces);
  result.history = {0.0};
  for (const Column& column : columns_)
    result.history[0] = std::max(result.history[0], column.plain.relative());
  const Watch watch = [&] {
    if (this->on_iteration) this->on_iteration(x);
    if (this->on_history) this->on_history(result.history);
  };
  if (more && this->rounded) more = run_rounded(exec, b, forces, result.history, monitor, watch);
  for (; more; more = judge(exec, b, forces)) run(result.history, monitor, watch);
  summarize(result);
  if (result.status == SolveStatus::stagnated || options_.estimate_errors)
    estimate_errors(exec, b, result);
  return result;
}

template <class Exec>
void CgSolver<Exec>::estimate_errors(const Exec& exec, const MultiVector<Exec, const double>& b,
                                     CgResult& result) {
  if (measured_ || result.status > SolveStatus::stagnated) return;
  const Kokkos::Profiling::ScopedRegion region("sheaf::Cg::errors");
  find_magnitudes(exec);
  if (!factored_) seek_soft_modes(exec, b);
  measure_errors(exec, b);
  if (stored_ != nullptr && !factored_) mend_gross_errors(exec, b, result);
  measured_ = true;
  for (Column& column : columns_) forgive_rounding(column.rule.result, options_);
  summarize(result);
}

/// After a true residual, p holds x with its ghosts. This replaces A x in q by |A| |x|.
template <class Exec>
void CgSolver<Exec>::find_magnitudes(const Exec& exec) {
  if (stored_ != nullptr) stored_->apply_magnitudes(exec, work_->vectors().p, work_->vectors().q);
}

/// Of the preconditioned matrix, as far as any column has seen it.
template <class Exec>
double CgSolver<Exec>::smallest_ritz_value() const {
  double least = factored_ ? 1 : HUGE_VAL;
  for (const Column& column : columns_) {
    if (column.ritz.size() > 0) least = std::min(least, column.ritz.smallest());
  }
  return std::isinf(least) ? 1 : least;
}

/// Sets column c up for a run that lowers its residual by `drop`, and returns whether it will run.
template <class Exec>
bool CgSolver<Exec>::aim(int c, double drop, std::int64_t steps, bool moves_x) {
  Column& column = columns_[c];
  CgScalars& s = work_->scalars(c);
  s.active = column.plain.residual > 0 && steps > 0;
  s.guarding = false;
  s.moves_x = moves_x;
  s.failure = SolveStatus::converged;
  s.target = std::pow(drop * column.plain.residual, 2);
  s.iterations = column.logged = column.rule.result.iterations;
  s.max_iterations = static_cast<int>(std::min<std::int64_t>(s.iterations + steps, INT_MAX));
  column.run.reference = column.plain.reference;
  return s.active;
}

/// A solve can end before it meets the smallest eigenvalues. They are what is left in the residual,
/// so iterations on that find them. x stays as it is.
template <class Exec>
void CgSolver<Exec>::seek_soft_modes(const Exec& exec, const MultiVector<Exec, const double>& b) {
  bool any = false;
  for (int c = 0; c < std::ssize(columns_); ++c) {
    const RitzValues& ritz = columns_[c].ritz;
    const bool too_short = columns_[c].rule.result.iterations < short_solve &&
                           (ritz.size() == 0 || ritz.largest() > 1e3 * ritz.smallest());
    any |= aim(c, 1e-4, too_short ? 20 : 0, false);
  }
  if (!any) return;
  std::vector<double> unused{0.0};
  run(unused, {});
  (void)work_->true_residual(b);
  find_magnitudes(exec);
}

/// A part that only weak entries join to the rest, such as a body behind an insulator, can be
/// wholly wrong and hardly show in the residual. Where there are signs of one, this solves on
/// towards rounding, and keeps the result if it is grossly different.
template <class Exec>
void CgSolver<Exec>::mend_gross_errors(const Exec& exec, const MultiVector<Exec, const double>& b,
                                       CgResult& result) {
  const double gross = 1e5 * std::max(options_.tolerance, 1e-8);
  const auto doubtful = [&](const Column& column) {
    const ColumnResult& own = column.rule.result;
    return column.unsolved_share > gross ||
           (own.iterations < short_solve && (diagonal_spread_ > 1e6 || own.error_estimate > gross));
  };
  if (std::ranges::none_of(columns_, doubtful)) return;
  bool any = false;
  for (int c = 0; c < std::ssize(columns_); ++c) {
    const ColumnResult& own = columns_[c].rule.result;
    const std::int64_t steps = std::min<std::int64_t>(std::int64_t{4} * own.iterations + 200,
                                                      options_.max_iterations - own.iterations);
    any |= aim(c, 1e-8, own.status == SolveStatus::converged ? steps : 0, true);
  }
  if (!any) return;
  const CgVectors& v = work_->vectors();
  const auto column_of = [&](const Columns<double>& all, int c) {
    return Vector<Exec>(all[c], v.rows);
  };
  const auto before = allocate<double>(exec, "sheaf::Cg::before", v.rows, v.x.count);
  for (int c = 0; c < v.x.count; ++c)
    Kokkos::deep_copy(exec, column_of(before, c), column_of(v.x, c));
  (void)work_->true_residual(b);
  run(result.history, monitor_);

  std::size_t longest = 0;
  for (int c = 0; c < v.x.count; ++c) {
    const double* old = Columns<double>(before)[c];
    CgScalars& s = work_->scalars(c);
    if (!(norms(exec).largest(Difference{v.x[c], old}) >
          gross * norms(exec).largest(Weighted{old}))) {
      Kokkos::deep_copy(exec, column_of(v.x, c), column_of(before, c));
      s.iterations = columns_[c].logged = columns_[c].rule.result.iterations;
      s.failure = SolveStatus::converged;
    }
    s.max_iterations = options_.max_iterations;
    longest = std::max<std::size_t>(longest, s.iterations);
  }
  result.history.resize(longest + 1);
  while (judge(exec, b, {})) run(result.history, monitor_);
  find_magnitudes(exec);
  seek_soft_modes(exec, b);
  measure_errors(exec, b);
}

/// The error is A⁻¹ r, for which M r over the smallest Ritz value stands.
template <class Exec>
void CgSolver<Exec>::measure_errors(const Exec& exec, const MultiVector<Exec, const double>& b) {
  const double smallest = smallest_ritz_value();
  // An ic0 that drops nothing is as good as a factor too, and shows it by Ritz values of 1.
  const auto* built_in = dynamic_cast<const BuiltInPreconditioner<Exec>*>(m_.get());
  const bool inverts =
      factored_ || (built_in != nullptr && built_in->is_inverse()) || (m_ && smallest > 0.9);
  const Norms<Exec> norm = norms(exec);
  const Range<Exec> rows(exec, 0, a_->rows());
  const CgVectors& v = work_->vectors();
  const Vector<Exec> diagonal = stored_ != nullptr ? stored_->diagonal(exec) : Vector<Exec>();
  for (int c = 0; c < std::ssize(columns_); ++c) {
    if (c > 0) report(monitor_, "check", static_cast<double>(c) / b.extent_int(1));
    ColumnResult& result = columns_[c].rule.result;
    const SolvedColumn column{Columns<const double>(b)[c], v.x[c], v.r[c], v.q[c],
                              work_->scalars(c).scale};
    const double largest_x = norm.largest(Weighted{column.x});
    if (stored_ != nullptr) {
      result.backward_error = norm.largest(RowBackwardError{column, diagonal.data(), largest_x});
      columns_[c].unsolved_share = norm.largest(UnsolvedShare{column, diagonal.data()});
    }

    Kokkos::parallel_for("sheaf::Cg::uncertain_residual", rows, UncertainResidual{column, v.q[c]});
    const auto preconditioned = [&] {
      if (!m_) return norm.largest(Weighted{v.q[c]});
      m_->apply(exec, MultiVector<Exec>(v.q[c], v.rows, 1), MultiVector<Exec>(v.r[c], v.rows, 1));
      return norm.largest(Weighted{v.r[c]});
    };
    double error = preconditioned();
    if (inverts) {
      // The Ritz values then say nothing of A. As in Hager's (1984) condition estimate, the signs
      // of one solution are those that the inverse magnifies most.
      Kokkos::parallel_for("sheaf::Cg::signs", rows, CopySigns{v.r[c], v.q[c]});
      error = std::max(error, preconditioned());
    }
    result.error_estimate = error == 0 ? 0 : error / smallest / (largest_x * column.scale);
  }
}

template class CgSolver<Instance>;

}  // namespace detail

template <class Exec>
Cg<Exec>::Cg(const Exec& exec, std::shared_ptr<const Operator<Exec>> a,
             std::shared_ptr<const Preconditioner<Exec>> m, CgOptions options)
    : solver_(std::make_unique<detail::CgSolver<Exec>>(exec, std::move(a), std::move(m), options)) {
}

template <class Exec>
Cg<Exec>::Cg(Cg&&) noexcept = default;
template <class Exec>
Cg<Exec>& Cg<Exec>::operator=(Cg&&) noexcept = default;
template <class Exec>
Cg<Exec>::~Cg() = default;

template <class Exec>
CgResult Cg<Exec>::solve(const Exec& exec, const MultiVector<Exec, const double>& b,
                         const MultiVector<Exec>& x, const Monitor& monitor) {
  return solver_->solve(exec, b, x, monitor, {});
}

template <class Exec>
CgResult Cg<Exec>::solve(const Exec& exec, const Vector<Exec, const double>& b,
                         const Vector<Exec>& x, const Monitor& monitor) {
  return solve(exec, MultiVector<Exec, const double>(b.data(), b.size(), 1),
               MultiVector<Exec>(x.data(), x.size(), 1), monitor);
}

template <class Exec>
void Cg<Exec>::weigh_rows(const Vector<Exec, const double>& weights) {
  solver_->weigh_rows(weights);
}

template class Cg<detail::Instance>;

}  // namespace sheaf
