#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "sheaf/kernels/sphere/detail/angles.hpp"
#include "sheaf/solvers/kde/detail/engine.hpp"

namespace sheaf {
namespace {

using detail::KdeEngine;
using Optimum = KdeCrossValidation::Optimum;
using Type = KdeKernel::Type;

constexpr double radians = detail::radians_per_degree;

class Scorer {
 public:
  Scorer(const KdeEngine& engine, const Monitor& monitor)
      : engine_(engine), monitor_(monitor), rows_(engine.neighbours()) {
    if (std::ranges::count_if(rows_.weight, [](double w) { return w > 0; }) < 2) {
      throw std::invalid_argument("cross-validation needs two directions with weight");
    }
    for (std::size_t i = 0; i < rows_.weight.size(); ++i) {
      const double weight = rows_.weight[i];
      // One less a weight of nearly 1 would cancel.
      const auto at = rows_.weight.begin() + static_cast<std::int64_t>(i);
      const double rest = weight <= 0.5 ? 1 - weight
                                        : std::reduce(rows_.weight.begin(), at) +
                                              std::reduce(at + 1, rows_.weight.end());
      others_ -= weight * std::log(rest);
      mean_nearest_ += weight * rows_.nearest[i];
    }
  }

  /// Of the bandwidths step, 2 step, and so on, in degrees.
  [[nodiscard]] std::vector<double> epanechnikov(double step, int steps) const {
    std::vector<double> scores = engine_.epanechnikov_scores(step * radians, steps, monitor_);
    for (int k = 0; k < steps; ++k) {
      scores[k] += others_ + std::log(detail::kernel_height({Type::epanechnikov, step * (k + 1)}));
    }
    return scores;
  }

  struct Point {
    double kappa;
    double score;
    double slope;
  };

  [[nodiscard]] Point fisher(double kappa) const {
    const auto sums = engine_.fisher_sums(kappa, rows_.nearest, monitor_);
    long double score = others_ - kappa * mean_nearest_ / 2 +
                        std::log(detail::kernel_height({Type::von_mises_fisher, 0, kappa}));
    long double slope = kappa < 1e-4 ? 1 - kappa / 3 : 1 / kappa - 2 / std::expm1(2 * kappa);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      if (rows_.weight[i] == 0) continue;
      score += rows_.weight[i] * std::log(sums[i][0]);
      slope -= rows_.weight[i] * sums[i][1] / sums[i][0] / 2;
    }
    return {kappa, static_cast<double>(score), static_cast<double>(slope)};
  }

  [[nodiscard]] KdeCrossValidation search(Type type) const {
    KdeCrossValidation result;
    result.kernel.type = type;
    result.largest_gap =
        2 * std::asin(std::min(std::sqrt(std::ranges::max(rows_.nearest)) / 2, 1.0)) / radians;
    // If every direction has a copy, the score rises for ever as the kernel narrows.
    if (result.largest_gap < detail::least_bandwidth) {
      result.optimum = Optimum::narrowest;
      result.score = HUGE_VAL;
      return result;
    }
    const bool angles = type == Type::epanechnikov;
    for (const auto& [tried, score] : angles ? try_bandwidths() : try_kappas()) {
      result.tried.push_back(tried);
      result.scores.push_back(score);
    }
    const auto best = std::ranges::max_element(result.scores);
    const double widest = angles ? 180 : 0;
    const double chosen = *best > -HUGE_VAL ? result.tried[best - result.scores.begin()] : widest;
    (angles ? result.kernel.bandwidth : result.kernel.kappa) = chosen;
    result.score = *best;
    result.optimum = chosen == widest ? Optimum::widest : Optimum::finite;
    return result;
  }

 private:
  using Scores = std::map<double, double>;

  /// The score has a kink at every pair, so whole degrees are tried; then tenths if the best is
  /// below five, and so on.
  [[nodiscard]] Scores try_bandwidths() const {
    Scores all;
    for (int parts = 1; parts <= 1000000; parts *= 10) {
      const std::vector<double> scores =
          epanechnikov(1.0 / parts, parts == 1 ? KdeEngine::most_steps : 49);
      for (int k = 0; k < std::ssize(scores); ++k) all[(k + 1.0) / parts] = scores[k];
      const auto best = std::ranges::max_element(all, {}, &Scores::value_type::second);
      if (best->second == -HUGE_VAL || best->first >= 5.0 / parts) break;
    }
    return all;
  }

  /// Steps up to where the slope must be negative, and refines each maximum that it passes.
  [[nodiscard]] Scores try_kappas() const {
    Point last = fisher(0);
    Scores all{{0, last.score}};
    if (engine_.axial) last.slope = 0;  // by symmetry
    for (int step = 0; last.kappa * mean_nearest_ < 2; ++step) {
      const Point next = fisher(0.05 * std::pow(3.0, step));
      const Point top = last.slope > 0 && next.slope <= 0 ? root_between(last, next) : next;
      all.insert({{next.kappa, next.score}, {top.kappa, top.score}});
      last = next;
    }
    return all;
  }

  /// The Illinois method, on the slope: the score itself is too flat to give more than 7 digits.
  [[nodiscard]] Point root_between(Point kept, Point latest) const {
    for (int i = 0; i < 60 && std::abs(latest.slope) * latest.kappa > 1e-14; ++i) {
      const double step = latest.slope * (kept.kappa - latest.kappa) / (latest.slope - kept.slope);
      if (std::abs(step) <= 1e-13 * latest.kappa) break;
      const Point next = fisher(latest.kappa + step);
      if ((next.slope > 0) == (latest.slope > 0)) {
        kept.slope /= 2;
      } else {
        kept = latest;
      }
      latest = next;
    }
    return latest;
  }

  const KdeEngine& engine_;
  const Monitor& monitor_;
  KdeEngine::Neighbours rows_;
  double others_ = 0;  ///< Makes up for each row's own weight, which its estimate lacks.
  double mean_nearest_ = 0;
};

}  // namespace

double SphericalKde::score(const KdeKernel& kernel, const Monitor& monitor) const {
  detail::check_kernel(kernel);
  if (kernel.adaptive > 0)
    throw std::invalid_argument("only a kernel of one width has a score, not an adaptive one");
  const Scorer scorer(*engine_, monitor);
  return kernel.type == Type::epanechnikov ? scorer.epanechnikov(kernel.bandwidth, 1)[0]
                                           : scorer.fisher(kernel.kappa).score;
}

KdeCrossValidation SphericalKde::cross_validate(Type type, const Monitor& monitor) const {
  return Scorer(*engine_, monitor).search(type);
}

}  // namespace sheaf
