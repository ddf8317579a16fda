#include <algorithm>
#include <cmath>
#include <random>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/gp/detail/evaluations.hpp"
#include "sheaf/solvers/gp/detail/minimize.hpp"
#include "sheaf/solvers/gp/detail/state.hpp"

namespace sheaf::detail {
namespace {

class Trainer {
 public:
  Trainer(GpState& state, const GpTrainingOptions& options, const Monitor& monitor)
      : state_(state),
        options_(options),
        list_(state.parameters().list()),
        best_(state.parameters().values()),
        rows_(static_cast<double>(state.data().rows())),
        monitor_([this, &monitor](const Progress& /*step*/) {
          return !monitor || monitor({"train", progress()});
        }),
        evaluations_(state, options, monitor_) {
    for (std::size_t slot = 0; slot < list_.size(); ++slot) {
      if (list_[slot].fixed) continue;
      free_.push_back(slot);
      const double stiffness = stiffness_.emplace_back(state.parameters().stiffness(slot));
      problem_.lower.push_back(stiffness * std::log(list_[slot].bounds[0]));
      problem_.upper.push_back(stiffness * std::log(list_[slot].bounds[1]));
    }
    problem_.evaluate = [this](auto x, auto gradient) { return evaluate(x, gradient); };
    problem_.on_iteration = [this](double value) {
      result_.histories.back().push_back(-value * rows_);
      ++result_.iterations;
    };
  }

  GpTraining run() {
    if (free_.empty()) return {true, 0, 0, {}};
    try {
      choose_lengths();
      const std::vector<double> first = best_;
      std::mt19937_64 random(options_.seed);
      for (int start = 0; start <= options_.restarts; ++start) {
        descend(first, start == 0 ? nullptr : &random);
      }
    } catch (const Cancelled&) {
      state_.set_parameters(best_);
      throw;
    }
    if (best_ != state_.parameters().values()) state_.set_parameters(best_);
    if (best_likelihood_ == -HUGE_VAL) state_.fit(monitor_);  // throws the reason
    result_.evaluations = evaluations_.count();
    result_.resumed_evaluations = evaluations_.recalled();
    return result_;
  }

 private:
  /// Iterations are not known beforehand; a start typically takes a few dozen.
  [[nodiscard]] double progress() const {
    if (result_.histories.empty()) return 0;
    const auto done = static_cast<double>(result_.histories.back().size());
    const double share = std::max(done / options_.max_iterations, done / (done + 15));
    return (static_cast<double>(result_.histories.size()) - 1 + share) / (options_.restarts + 1);
  }

  const GpEvaluation& visit(const std::vector<double>& values, bool with_gradient) {
    const GpEvaluation& found = evaluations_.next(values, with_gradient);
    if (found.log_likelihood > best_likelihood_) {
      best_likelihood_ = found.log_likelihood;
      best_ = found.parameters;
    }
    return found;
  }

  [[nodiscard]] double bounded(std::size_t slot, double value) const {
    return std::clamp(value, list_[slot].bounds[0], list_[slot].bounds[1]);
  }

  /// From too long a length, a search settles on calling everything noise.
  void choose_lengths() {
    const std::vector<int>& guessed = state_.parameters().guessed_lengths();
    std::vector<double> values = best_;
    const double shortest = std::clamp(state_.parameters().spacing(), 1e-5, 0.3);
    for (double share = 1; share > shortest && !guessed.empty(); share /= 3) {
      visit(values, false);
      for (const int slot : guessed) values[slot] = bounded(slot, values[slot] / 3);
    }
  }

  void descend(const std::vector<double>& values, std::mt19937_64* random) {
    std::vector<double> x;
    for (const std::size_t slot : free_) {
      // The standard fixes the generator's bits, but not a distribution's use of them.
      const double shift = random == nullptr ? 0 : std::ldexp((*random)(), -63) - 1;
      x.push_back(stiffness_[x.size()] *
                  std::log(bounded(slot, values[slot] * std::pow(10.0, shift))));
    }
    result_.histories.emplace_back();
    minimize(problem_, x, options_.max_iterations, options_.tolerance, state_.ranks());
  }

  /// L-BFGS-B also stops where it merely stalls, so the gradient decides.
  [[nodiscard]] bool is_level(std::span<const double> x, std::span<const double> gradient) const {
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double step =
          std::clamp(x[i] - gradient[i], problem_.lower[i], problem_.upper[i]) - x[i];
      if (std::abs(step) > std::max(1e-3, 10 * std::sqrt(options_.tolerance))) return false;
    }
    return true;
  }

  /// The loss is per row, so that the first step, which is the gradient, is of a sensible size.
  double evaluate(std::span<const double> x, std::span<double> gradient) {
    std::vector<double> values = best_;
    for (std::size_t i = 0; i < x.size(); ++i)
      values[free_[i]] = bounded(free_[i], std::exp(x[i] / stiffness_[i]));
    const GpEvaluation& found = visit(values, true);
    const double likelihood = found.log_likelihood;
    std::vector<double>& history = result_.histories.back();
    if (history.empty()) history.push_back(likelihood);
    if (std::isfinite(likelihood)) {
      for (std::size_t i = 0; i < x.size(); ++i)
        gradient[i] = -found.log_gradient[free_[i]] / rows_ / stiffness_[i];
      if (std::ranges::all_of(gradient, [](double g) { return std::isfinite(g); })) {
        if (likelihood >= best_likelihood_ - 1e-9 * rows_)
          result_.converged = is_level(x, gradient);
        return -likelihood / rows_;
      }
    }
    // A level plateau above the start makes the line search step back.
    std::ranges::fill(gradient, 0);
    return std::isfinite(history[0]) ? 1 - history[0] / rows_ : 0;
  }

  GpState& state_;
  const GpTrainingOptions& options_;
  const std::vector<GpParameterValue>& list_;
  std::vector<double> best_;
  double best_likelihood_ = -HUGE_VAL;
  double rows_;
  Monitor monitor_;
  Evaluations evaluations_;
  std::vector<std::size_t> free_;
  std::vector<double> stiffness_;  ///< The search is over the logarithms times these.
  BoundedProblem problem_;
  GpTraining result_;
};

}  // namespace

GpTraining train(GpState& state, const GpTrainingOptions& options, const Monitor& monitor) {
  require(options.max_iterations > 0, "max_iterations must be positive", options.max_iterations);
  require(options.restarts >= 0, "restarts must be at least 0", options.restarts);
  require(options.tolerance >= 0, "the tolerance must be at least 0", options.tolerance);
  return Trainer(state, options, monitor).run();
}

}  // namespace sheaf::detail
