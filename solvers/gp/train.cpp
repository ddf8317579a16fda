#include <algorithm>
#include <cmath>
#include <random>

#include "sheaf/kernels/ranks/detail/collectives.hpp"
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
        white_noise_(white_noise_likelihood(state.data(), state.basis())),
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
    problem_.information = [this] { return information_; };
    problem_.adapt = [this](auto x) { return adapt(values_at(x)); };
  }

  GpTraining run() {
    if (free_.empty()) return {true, 0, 0, {}};
    try {
      choose_length(best_, state_.parameters().guessed_lengths());
      const std::vector<double> first = best_;
      std::mt19937_64 random(options_.seed);
      for (int start = 0; start <= options_.restarts; ++start) {
        descend(first, start == 0 ? nullptr : &random);
      }
      try_within_clusters(first);
      try_other_starts(first);
    } catch (const Cancelled&) {
      move_to(best_);
      throw;
    }
    move_to(best_);
    if (best_likelihood_ == -HUGE_VAL)
      state_.posterior().fit(monitor_, false);  // throws the reason
    result_.evaluations = evaluations_.count();
    result_.resumed_evaluations = evaluations_.recalled();
    note_outcome();
    return result_;
  }

 private:
  /// Iterations are not known beforehand; a start typically takes a few dozen.
  [[nodiscard]] double progress() const {
    if (result_.histories.empty()) return 0;
    const auto done = static_cast<double>(result_.histories.back().size());
    const double share = std::max(done / options_.max_iterations, done / (done + 15));
    const double starts = options_.restarts + 1 + result_.extra_starts;
    return (static_cast<double>(result_.histories.size()) - 1 + share) / starts;
  }

  const GpEvaluation& visit(const std::vector<double>& values, bool with_gradient) {
    const GpEvaluation& found = evaluations_.next(values, with_gradient);
    if (found.log_likelihood > best_likelihood_) {
      best_likelihood_ = found.log_likelihood;
      best_ = found.parameters;
    }
    return found;
  }

  /// Returns whether that changed the approximation.
  bool move_to(const std::vector<double>& values) {
    if (values != state_.parameters().values()) state_.set_parameters(values);
    return state_.posterior().adapt();
  }

  /// Likelihoods under the old neighbours no longer compare.
  bool adapt(const std::vector<double>& values) {
    if (!move_to(values)) return false;
    best_likelihood_ = -HUGE_VAL;
    return true;
  }

  [[nodiscard]] std::vector<double> values_at(std::span<const double> x) const {
    std::vector<double> values = best_;
    for (std::size_t i = 0; i < x.size(); ++i)
      values[free_[i]] = bounded(free_[i], std::exp(x[i] / stiffness_[i]));
    return values;
  }

  [[nodiscard]] double bounded(std::size_t slot, double value) const {
    return std::clamp(value, list_[slot].bounds[0], list_[slot].bounds[1]);
  }

  /// From too long a length, a search settles on calling everything noise. Returns the most likely
  /// of `values` with those lengths shortened.
  std::vector<double> choose_length(std::vector<double> values, const std::vector<int>& slots) {
    GpEvaluation chosen{values, -HUGE_VAL, {}};
    const double shortest = std::clamp(state_.parameters().spacing(), 1e-5, 0.3);
    for (double share = 1; share > shortest && !slots.empty(); share /= 3) {
      const GpEvaluation& found = visit(values, false);
      if (found.log_likelihood > chosen.log_likelihood) chosen = found;
      for (const int slot : slots) values[slot] = bounded(slot, values[slot] / 3);
    }
    return chosen.parameters;
  }

  /// A gain of 2 is what two idle parameters would give by chance.
  [[nodiscard]] bool like_white_noise() const { return best_likelihood_ < white_noise_ + 2; }

  /// The likelihood is level there, so a search that strays in never comes back.
  [[nodiscard]] bool collapsed() const {
    return like_white_noise() ||
           std::ranges::any_of(state_.parameters().free_lengths(), [&](const auto& length) {
             return best_[length.slot] < length.unresolved;
           });
  }

  /// "lower", "upper", or empty.
  [[nodiscard]] std::string bound_met(std::size_t slot) const {
    if (best_[slot] <= list_[slot].bounds[0] * (1 + 1e-6)) return "lower";
    return best_[slot] >= list_[slot].bounds[1] * (1 - 1e-6) ? "upper" : "";
  }

  /// What makes the best fit doubtful, or nothing. A bound is no cause once other starts have
  /// `confirmed` it. The first rank decides.
  [[nodiscard]] std::string doubt(bool confirmed) const {
    const auto on_bound = std::ranges::find_if(free_, [&](std::size_t slot) {
      // Scoring takes noise that the data do not need all the way down.
      if (state_.approximate() && static_cast<int>(slot) == state_.parameters().kernel().slots &&
          bound_met(slot) == "lower") {
        return false;
      }
      return !bound_met(slot).empty() && list_[slot].bounds[0] < list_[slot].bounds[1];
    });
    std::string cause;
    if (collapsed()) {
      cause = like_white_noise() ? "was no better than white noise"
                                 : "had a length far below the rows' spacing";
    } else if (!confirmed && on_bound != free_.end()) {
      cause = "left " + list_[*on_bound].name + " on a bound";
    }
    broadcast(state_.ranks(), cause);
    return cause;
  }

  /// Where an input comes in clusters, its spread says nothing of the length within them.
  void try_within_clusters(const std::vector<double>& first) {
    const std::vector<int>& guessed = state_.parameters().guessed_lengths();
    std::vector<double> start = state_.parameters().fresh_start(first, 0.1);
    bool clustered = false;
    for (const auto& length : state_.parameters().free_lengths()) {
      if (length.local == 0 || std::ranges::count(guessed, length.slot) == 0) continue;
      start[length.slot] = bounded(length.slot, length.local);
      clustered = true;
    }
    if (!clustered || cut_short_) return;
    start = choose_length(start, guessed);
    ++result_.extra_starts;
    descend(start, nullptr);
  }

  /// Takes all anew from the data, with more noise than a first start usually has: too little makes
  /// the first steps so long that they overshoot.
  void try_other_starts(const std::vector<double>& first) {
    const std::string cause = doubt(options_.restarts > 0);
    if (cause.empty() || cut_short_) return;
    const double doubted = best_likelihood_;
    const int earlier_starts = result_.extra_starts;
    std::vector<int> lengths;
    for (const auto& length : state_.parameters().free_lengths()) lengths.push_back(length.slot);
    std::vector<double> last;
    for (const double noise_share : {0.3, 0.03, 1.0}) {
      const std::vector<double> fresh = state_.parameters().fresh_start(first, noise_share);
      if (fresh == last) break;  // the noise is not free
      last = fresh;
      const double before = best_likelihood_;
      const std::vector<double> start = choose_length(fresh, lengths);
      ++result_.extra_starts;
      descend(start, nullptr);
      const bool same = std::abs(result_.histories.back().back() - before) < 1e-3 * rows_;
      if (same && doubt(true).empty()) break;
    }
    const int count = result_.extra_starts - earlier_starts;
    result_.notes.push_back(
        {"extra_starts",
         "the fit " + cause + ", so training tried " + std::to_string(count) +
             (count == 1 ? " more start" : " more starts") +
             (best_likelihood_ > doubted + 0.01
                  ? ", which raised the log likelihood from " + with_digits(doubted, 6) + " to " +
                        with_digits(best_likelihood_, 6)
                  : ", and found none better")});
  }

  void note_outcome() {
    Notes& notes = result_.notes;
    if (!result_.converged && cut_short_) {
      notes.push_back(
          {"max_iterations", "training reached train.max_iterations before it converged"});
    } else if (!result_.converged) {
      notes.push_back(
          {"stalled",
           "training stalled before it converged; try other starting values, more noise "
           "or train.restarts"});
    }
    if (like_white_noise() && !cut_short_) {
      notes.push_back(
          {"white_noise",
           "the fit is hardly more likely than white noise about the mean, so the kernel "
           "has found no pattern in the data"});
    }
    for (const std::size_t slot : free_) {
      const std::string side = bound_met(slot);
      if (side.empty()) continue;
      notes.push_back({"on_bound", list_[slot].name + " ended at its " + side + " bound, " +
                                       with_digits(best_[slot], 6)});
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
    const double before = best_likelihood_;
    bool better = false;
    if (state_.approximate()) {
      better = score_from(x);
    } else {
      minimize(problem_, x, options_.max_iterations, options_.tolerance, state_.ranks());
      better = best_likelihood_ > before;
    }
    if (better) cut_short_ = std::ssize(result_.histories.back()) > options_.max_iterations;
  }

  /// Each start is judged where it ends, with neighbours of its own. Returns whether it is the
  /// best.
  bool score_from(const std::vector<double>& x) {
    const std::vector<double> earlier = best_;
    const double likelihood = result_.histories.size() == 1 ? -HUGE_VAL : best_likelihood_;
    const bool converged = result_.converged;
    move_to(values_at(x));
    best_likelihood_ = -HUGE_VAL;
    minimize_by_scoring(problem_, x, options_.max_iterations, options_.tolerance, state_.ranks());
    if (best_likelihood_ > likelihood) return true;
    best_ = earlier;
    best_likelihood_ = likelihood;
    result_.converged = converged;
    return false;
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
    const GpEvaluation& found = visit(values_at(x), true);
    information_.clear();
    const double likelihood = found.log_likelihood;
    std::vector<double>& history = result_.histories.back();
    if (history.empty()) history.push_back(likelihood);
    if (std::isfinite(likelihood)) {
      for (std::size_t i = 0; i < x.size(); ++i)
        gradient[i] = -found.log_gradient[free_[i]] / rows_ / stiffness_[i];
      if (std::ranges::all_of(gradient, [](double g) { return std::isfinite(g); })) {
        if (likelihood >= best_likelihood_ - 1e-9 * rows_)
          result_.converged = is_level(x, gradient);
        keep_information(found.information);
        return -likelihood / rows_;
      }
    }
    // A level plateau above the start makes the line search step back.
    std::ranges::fill(gradient, 0);
    return std::isfinite(history[0]) ? 1 - history[0] / rows_ : 0;
  }

  void keep_information(const std::vector<double>& all) {
    for (std::size_t i = 0; i < free_.size() && !all.empty(); ++i) {
      for (std::size_t j = 0; j < free_.size(); ++j) {
        information_.push_back(all[free_[i] * list_.size() + free_[j]] / rows_ / stiffness_[i] /
                               stiffness_[j]);
      }
    }
  }

  GpState& state_;
  const GpTrainingOptions& options_;
  const std::vector<GpParameterValue>& list_;
  std::vector<double> best_;
  double best_likelihood_ = -HUGE_VAL;
  double rows_;
  double white_noise_;
  bool cut_short_ = false;  ///< The best start ran out of iterations.
  Monitor monitor_;
  Evaluations evaluations_;
  std::vector<std::size_t> free_;
  std::vector<double> stiffness_;    ///< The search is over the logarithms times these.
  std::vector<double> information_;  ///< Of the last evaluation, in the search's units.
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
