#pragma once

// Launching the sums of a kernel over sets of samples, in each of the ways.

#include <algorithm>
#include <functional>

#include "sheaf/kernels/detail/spare_room.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/kde/detail/pair_sums.hpp"
#include "sheaf/solvers/kde/detail/series_kernels.hpp"

namespace sheaf::detail {

/// Is told what share of some work is done.
using Reporter = std::function<void(double)>;

/// The pairs of a launch that is short enough to report progress after.
template <class Exec>
double pairs_in_launch(const Exec& exec) {
  return is_host<Exec> ? 1e8 * exec.concurrency() : 1e11;
}

/// Runs a kernel whose items take `Lanes` of `places` places each.
template <int Lanes, class Exec, class Kernel>
void launch_places(const Exec& exec, const std::string& label, std::int64_t places,
                   double pairs_each, const Kernel& kernel, const Reporter& progress) {
  const double affordable = pairs_in_launch(exec) / (pairs_each + 1);
  const auto at_once = 32 * std::max<std::int64_t>(std::llround(affordable / 32),
                                                   exec.concurrency() / (is_host<Exec> ? 1 : 32));
  for (std::int64_t first = 0; first < places; first += at_once) {
    if (first > 0) exec.fence();
    progress(static_cast<double>(first) / static_cast<double>(places));
    DynamicRange<Exec> policy(exec, first / Lanes, std::min(first + at_once, places) / Lanes);
    Kokkos::parallel_for(label, policy.set_chunk_size(pairs_each > 1e4 ? 1 : 8), kernel);
  }
}

/// About how many samples lie within a chord of one place.
inline double pairs_within(double chord, std::int64_t samples, bool axial) {
  return (axial ? 2 : 1) * static_cast<double>(samples) * std::min(chord * chord / 4, 1.0);
}

/// The chord beyond which the kernel is 0.
inline double reach_of(const KdeKernel& kernel) {
  return kernel.type == KdeKernel::Type::von_mises_fisher
             ? VonMisesFisher(kernel.kappa).reach
             : 2 * std::sin(kernel.bandwidth * radians_per_degree / 2);
}

/// The level of the samples' tree whose nodes are searched apart. It sets the order of the sums.
template <class Exec>
int level_for(const Exec& exec, const SphereSets& samples, std::int64_t places) {
  int level = 0;
  // Items should fill the space, and many times over if they are long, since most end at once.
  const auto too_few = [&] {
    const int height = samples.depth - level;
    const std::int64_t threads = exec.concurrency() * (is_host<Exec> ? 32 : 1);
    return height > 3 && places < threads * (height > 5 ? 64 : 1);
  };
  for (; too_few(); places *= 4) ++level;
  return level;
}

/// The sets that are summed together: as many as on one rank, which decides the order of the sums,
/// and at most on this one.
struct ReplicateBatch {
  std::int64_t usual = 1;
  std::int64_t most = 1;
};

/// The analytic densities of sets of `size` samples.
template <class Exec>
class KernelSums {
 public:
  /// The tree needs sorted samples and targets, and all pairs only one set.
  KernelSums(const Exec& exec, const KdeKernel& kernel, bool axial, Summation summation,
             std::int64_t size, const Targets& targets, const ReplicateBatch& batch)
      : exec_(exec),
        kernel_(kernel),
        axial_(axial),
        summation_(summation),
        targets_(targets),
        batch_(batch) {
    if (summation == Summation::series) {
      layout_.emplace(space_of<Exec>, kernel.kappa, size, batch.usual, batch.most,
                      targets.grid.rows);
      tables_ = series_tables(*layout_, kernel.kappa, axial);
    }
    // In one piece, since an allocation costs a device as much as a small sum.
    room_ = spare_room<double>(exec, "sheaf::Kde::densities",
                               series_start() + (layout_ ? layout_->doubles() : 0));
    if (!layout_) return;
    Kokkos::deep_copy(exec, Vector<Exec>(values() + series_start(), tables_.size()),
                      as_view(std::span(tables_)));
  }

  /// For each set, the targets' `padded` entries.
  [[nodiscard]] double* values() const { return room_.data(); }

  /// The samples have widths if the kernel is adaptive.
  void run(const Samples& samples, std::int64_t sets, const Reporter& progress) const {
    const bool fisher = kernel_.type == KdeKernel::Type::von_mises_fisher;
    const double angle = kernel_.bandwidth * radians_per_degree;
    if (layout_) {
      by_series(samples, sets, progress);
    } else if (samples.widths != nullptr && fisher) {
      by_tree(VaryingFisher{}, samples, sets, progress);
    } else if (samples.widths != nullptr) {
      by_tree(VaryingEpanechnikov{}, samples, sets, progress);
    } else if (fisher) {
      by_pairs(VonMisesFisher(kernel_.kappa), samples, sets, progress);
    } else if (angle <= NarrowEpanechnikov<true>::widest) {
      by_pairs(NarrowEpanechnikov<true>(angle), samples, sets, progress);
    } else if (angle <= NarrowEpanechnikov<false>::widest) {
      by_pairs(NarrowEpanechnikov<false>(angle), samples, sets, progress);
    } else {
      by_pairs(WideEpanechnikov(angle), samples, sets, progress);
    }
  }

 private:
  static constexpr int lanes = PacketOn<Exec>::lanes;

  [[nodiscard]] std::int64_t series_start() const { return batch_.most * targets_.padded; }
  [[nodiscard]] double scale() const { return kernel_height(kernel_) / (axial_ ? 2 : 1); }

  template <class Profile>
  void by_pairs(const Profile& profile, const Samples& samples, std::int64_t sets,
                const Reporter& progress) const {
    if (summation_ == Summation::tree) return by_tree(profile, samples, sets, progress);
    progress(0);
    fill(exec_, room_, 0);
    const AllPairsKernel<Profile> all{profile,
                                      samples.tree.points,
                                      static_cast<int>(samples.tree.size),
                                      targets_,
                                      axial_,
                                      scale(),
                                      values()};
    Kokkos::parallel_for("sheaf::Kde::all_pairs", Range<Exec>(exec_, 0, all.items()), all);
  }

  template <class Profile>
  void by_tree(const Profile& profile, const Samples& samples, std::int64_t sets,
               const Reporter& progress) const {
    const int level = level_for(exec_, samples.tree, batch_.usual * targets_.padded);
    if (level > 0) fill(exec_, room_, 0);
    launch_places<lanes>(
        exec_, "sheaf::Kde::sum", (sets * targets_.padded) << (2 * level),
        std::ldexp(pairs_within(reach_of(kernel_), samples.tree.size, axial_), -2 * level),
        SumKernel<Exec, Profile>{profile, samples, targets_, axial_, level, scale(), values()},
        progress);
  }

  void by_series(const Samples& samples, std::int64_t sets, const Reporter& progress) const {
    const SeriesLayout& layout = *layout_;
    const Series series(layout, values() + series_start());
    const double per_sample = static_cast<double>(layout.terms()) / 8;  // as so many pairs
    const std::int64_t runs = sets * layout.runs;
    Analyze<Exec> analyze{series, samples, layout.run, layout.runs, 0};
    const std::int64_t at_once = std::clamp<std::int64_t>(
        std::llround(pairs_in_launch(exec_) / per_sample / static_cast<double>(layout.run)), 1,
        (1 << 30) / analyze.teams_in_run());
    for (; analyze.first_run < runs; analyze.first_run += at_once) {
      if (analyze.first_run > 0) exec_.fence();
      progress(static_cast<double>(analyze.first_run) / static_cast<double>(runs));
      const auto teams =
          static_cast<int>(std::min(at_once, runs - analyze.first_run) * analyze.teams_in_run());
      Kokkos::parallel_for("sheaf::Kde::analyze",
                           Kokkos::TeamPolicy<Exec, LightWeight, Kokkos::Schedule<Kokkos::Dynamic>>(
                               exec_, teams, Analyze<Exec>::team_size),
                           analyze);
    }
    Kokkos::parallel_for("sheaf::Kde::coefficients", Range<Exec>(exec_, 0, sets * layout.terms()),
                         TotalRuns{series, layout.runs});
    if (layout.rings > 0) {
      Kokkos::parallel_for("sheaf::Kde::rings",
                           Range<Exec>(exec_, 0, sets * layout.rings * layout.orders),
                           SumOnRings{series, targets_.grid});
    }
    launch_places<lanes>(exec_, "sheaf::Kde::synthesize", sets * targets_.padded,
                         layout.rings > 0 ? layout.orders / 4.0 : per_sample,
                         Synthesize<Exec>{series, targets_, values()},
                         [&](double) { progress(1); });
  }

  Exec exec_;
  KdeKernel kernel_;
  bool axial_;
  Summation summation_;
  Targets targets_;
  ReplicateBatch batch_;
  std::optional<SeriesLayout> layout_;
  std::vector<double> tables_;  ///< Kept, since nothing waits for their copy.
  Vector<Exec> room_;
};

}  // namespace sheaf::detail
