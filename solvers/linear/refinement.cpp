// Iterative refinement, and the error of an answer that a factor gave.

#include <utility>

#include "sheaf/solvers/linear/detail/iteration.hpp"
#include "sheaf/solvers/linear/detail/residuals.hpp"
#include "sheaf/solvers/linear/detail/stopping_rule.hpp"

namespace sheaf::detail {

/// Leaves the sign of each entry of the largest size, and zero elsewhere.
struct KeepPeaks {
  double* values;
  double peak;

  KOKKOS_FUNCTION double operator()(std::int64_t i) const {
    values[i] = Kokkos::abs(values[i]) == peak ? Kokkos::copysign(1.0, values[i]) : 0;
    return Kokkos::abs(values[i]);
  }
};

struct SizeOfProduct {
  const double* a;
  const double* b;

  KOKKOS_FUNCTION double operator()(std::int64_t i) const { return Kokkos::abs(a[i] * b[i]); }
};

namespace {

constexpr int columns_at_once = 32;
constexpr int most_steps = 10;
/// Rounding alone leaves a backward error of about this in rows of a few hundred entries.
constexpr double rounding_level = 2e-15;

template <class Exec>
class Refinement final : public Iteration<Exec> {
 public:
  using Inverse = std::shared_ptr<const Preconditioner<Exec>>;

  Refinement(const Exec& exec, const CgOptions& options, std::shared_ptr<const Operator<Exec>> a,
             Inverse inverse, Inverse transposed)
      : options_(options),
        residuals_(exec, std::move(a)),
        inverse_(std::move(inverse)),
        transposed_(std::move(transposed)) {
    check_limits(options);
  }

  CgResult solve(const Exec& exec, const MultiVector<Exec, const double>& b,
                 const MultiVector<Exec>& x, const Monitor& monitor,
                 const ActingForces<Exec>& /*forces*/) override {
    x_ = x;
    monitor_ = monitor;
    measured_ = false;
    CgResult result;
    result.columns.resize(b.extent(1));
    for_each_group(b, result, "substitute", [&](const auto& some_b, const auto& some_x, auto own) {
      refine(exec, some_b, some_x, own);
    });
    summarize_columns(result);
    result.history = {result.relative_residual};
    if (!result.converged) estimate_errors(exec, b, result);
    return result;
  }

  void estimate_errors(const Exec& exec, const MultiVector<Exec, const double>& b,
                       CgResult& result) override {
    if (std::exchange(measured_, true) || result.status == SolveStatus::overflow) return;
    for_each_group(b, result, "check", [&](const auto& some_b, const auto& some_x, auto own) {
      if (b.extent_int(1) > columns_at_once) {
        residuals_.update(some_b, some_x);
        residuals_.find_magnitudes();
      }
      estimate(exec, own);
    });
    summarize_columns(result);
  }

 private:
  template <class Work>
  void for_each_group(const MultiVector<Exec, const double>& b, CgResult& result, const char* phase,
                      const Work& work) {
    const int all = b.extent_int(1);
    for (int first = 0; first < all; first += columns_at_once) {
      if (first > 0) report(monitor_, phase, static_cast<double>(first) / all);
      const int count = std::min(columns_at_once, all - first);
      work(columns_of(b, first, count), columns_of(x_, first, count),
           std::span(result.columns).subspan(first, count));
    }
  }

  void refine(const Exec& exec, const MultiVector<Exec, const double>& b,
              const MultiVector<Exec>& x, std::span<ColumnResult> results) {
    const Norms<Exec>& norms = residuals_.norms;
    inverse_->apply(exec, b, x);
    std::vector<int> going;
    for (int step = 0; step == 0 || !going.empty(); ++step) {
      if (step > 0) inverse_->apply(exec, residuals_.r, residuals_.magnitudes);
      for (const int c : going) {
        double* own = Columns<double>(x)[c];
        residuals_.for_rows(Combine{own, 1, own, 1, residuals_.column(c).magnitudes});
        results[c].iterations = step;
      }
      going.clear();
      residuals_.update(b, x);
      residuals_.find_magnitudes();
      for (int c = 0; c < std::ssize(results); ++c) {
        ColumnResult& own = results[c];
        if (own.iterations < step) continue;
        const SolvedColumn column = residuals_.column(c);
        const double before = std::exchange(own.backward_error, residuals_.backward_error(c));
        own.relative_residual =
            ResidualNorm{norms.euclidean(Weighted{column.r}), norms.euclidean(Weighted{column.b})}
                .relative();
        const bool met = own.relative_residual <= options_.tolerance;
        own.status = !std::isfinite(own.relative_residual) ? SolveStatus::overflow
                     : met && own.backward_error <= guard_tolerance(options_.tolerance)
                         ? SolveStatus::converged
                         : SolveStatus::stagnated;
        const bool good = own.backward_error <= rounding_level && (met || !is_strict(options_));
        const bool gains = step == 0 || own.backward_error < 0.5 * before;
        if (!good && gains && own.status != SolveStatus::overflow &&
            step < std::min(most_steps, options_.max_iterations)) {
          going.push_back(c);
        }
      }
    }
  }

  /// The error is at most |A⁻¹| w, where w is the residual with what rounding may hide of it. As in
  /// Hager's (1984) estimate, one solve shows which row of that is largest, and a second gives it.
  void estimate(const Exec& exec, std::span<ColumnResult> results) {
    const Norms<Exec>& norms = residuals_.norms;
    const MultiVector<Exec>& w = residuals_.magnitudes;
    const MultiVector<Exec>& z = residuals_.r;
    std::vector<double> sizes;
    for (int c = 0; c < std::ssize(results); ++c) {
      SolvedColumn column = residuals_.column(c);
      // x = 0 solves b = 0 whatever the matrix, so a vector of ones tests it instead.
      if (sizes.emplace_back(residuals_.largest_x(c)) == 0)
        column.magnitudes = residuals_.row_sums.data();
      residuals_.for_rows(UncertainResidual{column, Columns<double>(w)[c]});
    }
    inverse_->apply(exec, w, z);
    std::vector<double> peaks;
    for (int c = 0; c < std::ssize(results); ++c) {
      results[c].error_estimate = norms.largest(Weighted{Columns<double>(z)[c]});
      peaks.push_back(norms.total(KeepPeaks{Columns<double>(z)[c], results[c].error_estimate}));
    }
    transposed_->apply(exec, z, z);
    for (int c = 0; c < std::ssize(results); ++c) {
      ColumnResult& own = results[c];
      const double row = norms.total(SizeOfProduct{Columns<double>(z)[c], Columns<double>(w)[c]});
      const double error =
          std::max(own.error_estimate, row / peaks[c]) / (sizes[c] == 0 ? 1 : sizes[c]);
      own.error_estimate = sizes[c] == 0 && error < 0.5 ? 0 : error;
      forgive_rounding(own, options_);
      if (!(error < 0.5)) own.status = SolveStatus::singular;
    }
  }

  CgOptions options_;
  Residuals<Exec> residuals_;
  Inverse inverse_;
  Inverse transposed_;
  MultiVector<Exec> x_;
  Monitor monitor_;
  bool measured_ = false;
};

}  // namespace

template <class Exec>
std::unique_ptr<Iteration<Exec>> make_refinement(
    const Exec& exec, const SolverOptions& options, std::shared_ptr<const Operator<Exec>> a,
    std::shared_ptr<const Preconditioner<Exec>> inverse,
    std::shared_ptr<const Preconditioner<Exec>> transposed_inverse) {
  return std::make_unique<Refinement<Exec>>(exec, limits_of(options), std::move(a),
                                            std::move(inverse), std::move(transposed_inverse));
}

template std::unique_ptr<Iteration<Instance>> make_refinement(
    const Instance&, const SolverOptions&, std::shared_ptr<const Operator<Instance>>,
    std::shared_ptr<const Preconditioner<Instance>>,
    std::shared_ptr<const Preconditioner<Instance>>);

}  // namespace sheaf::detail
