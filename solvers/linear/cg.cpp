#include "sheaf/solvers/linear/cg.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/linear/detail/cg_workspace.hpp"

namespace sheaf {
namespace detail {

/// What the host knows of one right-hand side between runs of the recurrence.
struct CgColumn {
  double bb = 0;
  double best = HUGE_VAL;  ///< The least true residual so far.
  int stalls = 0;
  int logged = 0;  ///< Iterations already in the history.
  ColumnResult result;

  /// Takes the true r·r, and either sets the outcome or sets `s` up to go on.
  void judge(double rr, double tolerance, CgScalars& s) {
    const double residual = bb == 0 ? 0 : std::sqrt(rr / bb);
    stalls = residual < 0.5 * best ? 0 : stalls + 1;
    best = std::min(best, residual);
    result = {SolveStatus::converged, s.iterations, residual};
    s.active = false;
    if (residual <= tolerance) return;
    if (s.failure != SolveStatus::converged) {
      result.status = s.failure;
    } else if (!std::isfinite(residual)) {
      result.status = SolveStatus::overflow;
    } else if (s.iterations >= s.max_iterations) {
      result.status = SolveStatus::iteration_limit;
    } else if (stalls >= 3) {
      result.status = SolveStatus::stagnated;
    } else {
      // After a near miss, aim lower. Past a drop of epsilon the updated residual means nothing.
      const double aim = std::max(s.iterations == 0 ? tolerance : 0.5 * tolerance,
                                  std::numeric_limits<double>::epsilon() * residual);
      s.target = aim * aim * bb;
      s.active = true;
    }
  }

  void log(const CgScalars& s, std::vector<double>& history) {
    history.resize(std::max<std::size_t>(history.size(), s.iterations + std::size_t{1}));
    while (logged < s.iterations) {
      ++logged;
      const double residual = std::sqrt(s.history[logged % cg_history_length] / bb);
      history[logged] = std::max(history[logged], residual);
    }
  }
};

/// The residual falls about geometrically, unless the iteration limit comes first.
inline double fraction_done(const std::vector<double>& history, const CgOptions& options) {
  const double goal = std::max(options.tolerance, 1e-16) / history.front();
  const double by_residual = std::log(history.back() / history.front()) / std::log(goal);
  const double by_count = static_cast<double>(history.size() - 1) / options.max_iterations;
  return std::min(std::max(by_count, by_residual), 1.0);
}

}  // namespace detail

template <class Exec>
Cg<Exec>::Cg(const Exec& /*exec*/, std::shared_ptr<const Operator<Exec>> a,
             std::shared_ptr<const Preconditioner<Exec>> m, CgOptions options)
    : a_(std::move(a)), m_(std::move(m)), options_(options) {
  if (!a_) throw std::invalid_argument("Cg: the operator is null");
  if (!(options.tolerance >= 0) || options.max_iterations < 0) {
    throw std::invalid_argument("Cg: tolerance and max_iterations must not be negative, but are " +
                                detail::shortest(options.tolerance) + " and " +
                                std::to_string(options.max_iterations));
  }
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
  const Kokkos::Profiling::ScopedRegion region("sheaf::Cg::solve");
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
    work_ = std::make_unique<detail::CgWorkspace<Exec>>(exec, *a_, m_.get(), count);
  }
  detail::CgWorkspace<Exec>& work = *work_;
  work.attach(x, row_weights_.size() == 0 ? nullptr : row_weights_.data());

  const std::vector<double> largest = work.largest(b);
  for (int c = 0; c < count; ++c) {
    const int exponent = largest[c] > 0 ? std::clamp(std::ilogb(largest[c]), -1000, 1000) : 0;
    detail::CgScalars& scalars = work.scalars(c) = {};
    scalars.scale = std::ldexp(1.0, -exponent);
    scalars.max_iterations = options_.max_iterations;
    if (largest[c] == 0) detail::fill(exec, Kokkos::subview(x, Kokkos::ALL, c), 0);
  }
  std::vector<detail::CgColumn> columns(count);
  const std::vector<double> bb = work.squared_norms(b);
  for (int c = 0; c < count; ++c) columns[c].bb = bb[c];

  const auto any_active = [&] {
    for (int c = 0; c < count; ++c) {
      if (work.scalars(c).active) return true;
    }
    return false;
  };
  CgResult result;
  for (bool first = true;; first = false) {
    const std::vector<double> rr = work.true_residual(b);
    for (int c = 0; c < count; ++c) columns[c].judge(rr[c], options_.tolerance, work.scalars(c));
    if (first) {
      result.history = {0.0};
      for (const auto& column : columns) {
        result.history[0] = std::max(result.history[0], column.result.relative_residual);
      }
    }
    if (!any_active()) break;
    work.restart();
    while (any_active()) {
      work.iterate(static_cast<int>(result.history.size() - 1));
      for (int c = 0; c < count; ++c) columns[c].log(work.scalars(c), result.history);
      if (monitor)
        detail::report(monitor, "solve", detail::fraction_done(result.history, options_));
    }
  }

  result.status = SolveStatus::converged;
  for (const auto& column : columns) {
    const ColumnResult& own = result.columns.emplace_back(column.result);
    result.status = std::max(result.status, own.status);
    result.iterations = std::max(result.iterations, own.iterations);
    if (std::isnan(own.relative_residual) || own.relative_residual > result.relative_residual) {
      result.relative_residual = own.relative_residual;
    }
  }
  result.converged = result.status == SolveStatus::converged;
  return result;
}

template <class Exec>
CgResult Cg<Exec>::solve(const Exec& exec, const Vector<Exec, const double>& b,
                         const Vector<Exec>& x, const Monitor& monitor) {
  return solve(exec, MultiVector<Exec, const double>(b.data(), b.size(), 1),
               MultiVector<Exec>(x.data(), x.size(), 1), monitor);
}

template <class Exec>
void Cg<Exec>::weigh_rows(const Vector<Exec, const double>& weights) {
  if (weights.size() != 0 && weights.size() != static_cast<std::size_t>(a_->rows())) {
    throw std::invalid_argument("Cg: " + std::to_string(weights.size()) + " weights for " +
                                std::to_string(a_->rows()) + " rows");
  }
  row_weights_ = weights;
}

template class Cg<detail::Instance>;

}  // namespace sheaf
