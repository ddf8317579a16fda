#pragma once

// A width for each sample, from a pilot density with one width (Abramson's estimator).

#include "sheaf/solvers/kde/detail/kernel_sums.hpp"

namespace sheaf::detail {

/// A team turns each set's pilot density into the logarithms of its factors.
template <class Exec>
struct LogFactors {
  SphereSets samples;
  double power;
  double own_height;  ///< Of a sample's own term, for a weight of 1.
  double* values;

  KOKKOS_FUNCTION void operator()(const Team<Exec>& team) const {
    const SpherePoint* points = samples.set(team.league_rank()).points;
    double* own = values + team.league_rank() * samples.padded;
    const auto all = Kokkos::TeamThreadRange(team, samples.padded);
    double mean = 0;
    Kokkos::parallel_reduce(
        all,
        [&](std::int64_t i, double& sum) {
          const double w = points[i].w;
          // The error of a series can exceed the term of a very light sample.
          own[i] = Kokkos::log(Kokkos::max(own[i], Kokkos::max(w * own_height, 1e-300)));
          sum += w * own[i];
        },
        mean);
    Kokkos::parallel_for(
        all, [&](std::int64_t i) { own[i] = points[i].w > 0 ? power * (mean - own[i]) : 0; });
  }
};

/// Gives each sample its Width, and leaves its factor in the place of that's logarithm.
struct SetWidths {
  bool fisher;
  double width;  ///< Kappa, or the bandwidth in radians.
  double height;
  double* factors;
  Width* widths;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    const double factor = Kokkos::exp(Kokkos::clamp(factors[i], -200.0, 200.0));
    if (fisher) {
      const double kappa = Kokkos::min(width / (factor * factor), 1e300);
      widths[i] = {kappa / 2, fisher_height(kappa) / height};
      factors[i] = factor;
    } else {
      constexpr double least = least_bandwidth * radians_per_degree;
      const double angle = Kokkos::clamp(width * factor, double{least}, double{std::numbers::pi});
      widths[i] = {1 / (angle * angle), epanechnikov_height(angle) / height};
      factors[i] = angle / width;
    }
  }
};

/// Copies the balls of a level, each wider by the greatest reach of a sample in it.
struct WidenBalls {
  SphereSets samples;
  const Width* widths;
  bool fisher;
  int level;
  SpherePoint* widened;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    const std::int64_t set = item >> (2 * level);
    const std::int64_t index = item - (set << (2 * level));
    const std::int64_t node = SphereSets::first_node(level) + index;
    const SphereSets plain = samples.set(set);
    SpherePoint* own = widened + set * SphereSets::first_node(samples.depth + 1);
    double reach = 0;
    if (level < samples.depth) {
      for (std::int64_t child = 4 * node + 1; child <= 4 * node + 4; ++child)
        reach = Kokkos::max(reach, own[child].w - plain.balls[child].w);
    } else {
      const std::int64_t end = Kokkos::min((index + 1) * SphereSets::leaf, samples.size);
      for (std::int64_t i = index * SphereSets::leaf; i < end; ++i) {
        // An angle is at least its chord, and no chord is above 2.
        const double rate = Kokkos::max(widths[set * samples.padded + i].rate, 0.1);
        if (plain.points[i].w > 0)
          reach = Kokkos::max(reach, Kokkos::sqrt((fisher ? VonMisesFisher::cutoff : 1.0) / rate));
      }
    }
    own[node] = plain.balls[node];
    own[node].w += reach;
  }
};

template <class Exec>
class AdaptiveWidths {
 public:
  /// For the first sets of `samples`, whatever points those hold when `find` is called.
  AdaptiveWidths(const Exec& exec, const KdeKernel& kernel, bool axial, const SphereSets& samples,
                 const ReplicateBatch& batch)
      : exec_(exec),
        kernel_(kernel),
        axial_(axial),
        samples_(samples),
        pilot_(exec, fixed(), axial, choose_pilot_summation(fixed(), samples.size, axial),
               samples.size, Targets::own(samples), batch),
        widths_(allocate<Width>(exec, "sheaf::Kde::widths", batch.most * samples.padded)),
        balls_(allocate<SpherePoint>(exec, "sheaf::Kde::reaches",
                                     batch.most * SphereSets::first_node(samples.depth + 1))) {}

  void find(std::int64_t sets, const Reporter& progress) const {
    const bool fisher = kernel_.type == KdeKernel::Type::von_mises_fisher;
    const double height = kernel_height(kernel_);
    pilot_.run({samples_}, sets, progress);
    Kokkos::parallel_for(
        "sheaf::Kde::factors", Teams<Exec>(exec_, sets, is_host<Exec> ? 1 : 256),
        LogFactors<Exec>{samples_, kernel_.adaptive, height / (axial_ ? 2 : 1), pilot_.values()});
    Kokkos::parallel_for(
        "sheaf::Kde::widths", Range<Exec>(exec_, 0, sets * samples_.padded),
        SetWidths{fisher, fisher ? kernel_.kappa : kernel_.bandwidth * radians_per_degree, height,
                  pilot_.values(), widths_.data()});
    for (int level = samples_.depth; level >= 0; --level) {
      Kokkos::parallel_for("sheaf::Kde::reaches", Range<Exec>(exec_, 0, sets << (2 * level)),
                           WidenBalls{samples_, widths_.data(), fisher, level, balls_.data()});
    }
  }

  [[nodiscard]] const KdeKernel& kernel() const { return kernel_; }
  /// In the order of the index.
  [[nodiscard]] const double* factors() const { return pilot_.values(); }
  [[nodiscard]] Samples samples() const {
    Samples with_widths{samples_, false, widths_.data()};
    with_widths.tree.balls = balls_.data();
    return with_widths;
  }

 private:
  [[nodiscard]] KdeKernel fixed() const { return {kernel_.type, kernel_.bandwidth, kernel_.kappa}; }

  Exec exec_;
  KdeKernel kernel_;
  bool axial_;
  SphereSets samples_;
  KernelSums<Exec> pilot_;
  Vector<Exec, Width> widths_;
  Vector<Exec, SpherePoint> balls_;
};

}  // namespace sheaf::detail
