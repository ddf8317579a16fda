#pragma once

// The counts between which a window of a given measure cannot beat any replicate's maximum.
//
// The score is convex in the count and the measure together. So the greatest count that stays below
// a bar rises with the measure, and its excess over what is expected is concave; the least count
// mirrors that. A table of both at measures a sixteenth of an octave apart therefore bounds them in
// between.

#include "sheaf/solvers/scan/detail/score.hpp"

namespace sheaf::detail {

struct LimitNode {
  double most;
  double least;
  double excess;
  double deficit;
};

struct CountLimits {
  static constexpr int count = 24 * 16 + 2;
  static constexpr int shift = 48;  ///< Leaves a double's exponent, and four bits more.

  LimitNode* nodes;
  std::int64_t first_key;
  double rate;

  /// The last node lies just beyond the whole measure.
  static CountLimits of(LimitNode* nodes, const Score& score) {
    return {nodes, key(score.measure) + 2 - count, score.cases / score.measure};
  }

  KOKKOS_FORCEINLINE_FUNCTION static std::int64_t key(double measure) {
    return Kokkos::bit_cast<std::int64_t>(measure) >> shift;
  }

  /// A window of high rates needs more cases than this.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION int most(double measure) const {
    const std::int64_t at = key(measure) - first_key;
    if (at < 0 || at + 1 >= count) return 0;
    const LimitNode* node = nodes + at;
    const double excess = node[0].excess < node[1].excess ? node[0].excess : node[1].excess;
    const double sloped = measure * rate + excess;
    return static_cast<int>(sloped > node[0].most ? sloped : node[0].most);
  }

  /// One of low rates needs fewer than this.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION int least(double measure) const {
    const std::int64_t at = key(measure) - first_key;
    if (at + 1 >= count) return Kokkos::Experimental::finite_max_v<int>;
    if (at < 0) return static_cast<int>(Kokkos::ceil(nodes[0].least));
    const LimitNode* node = nodes + at;
    const double deficit = node[0].deficit < node[1].deficit ? node[0].deficit : node[1].deficit;
    const double sloped = measure * rate - deficit;
    return static_cast<int>(Kokkos::ceil(sloped < node[1].least ? sloped : node[1].least));
  }
};

/// Fills one node, for the lowest of the maxima.
struct MakeLimits {
  CountLimits limits;
  Score score;
  const double* maxima;
  int replicates;

  KOKKOS_FUNCTION void operator()(std::int64_t node) const {
    double bar = maxima[0];
    for (int r = 1; r < replicates; ++r) bar = maxima[r] < bar ? maxima[r] : bar;
    bar = bar * (1 - 1e-4) - 1e-4;  // for rounding
    const double measure = Kokkos::min(
        Kokkos::bit_cast<double>((limits.first_key + node) << CountLimits::shift), score.measure);
    const double expected = measure * limits.rate;
    const bool binomial = score.likelihood == Likelihood::binomial;
    const double most = binomial ? Kokkos::min(measure, score.cases) : score.cases;
    const double least = binomial ? Kokkos::max(score.cases - (score.measure - measure), 0.0) : 0;
    const bool open = bar > 0 && measure < score.measure;
    const double high = open && score.rules.high ? reach(expected, most, measure, bar) : expected;
    const double low = open && score.rules.low ? reach(expected, least, measure, bar) : expected;
    limits.nodes[node] = {high, low, high - expected, expected - low};
  }

 private:
  /// A count on the way to `end` that does not score above the bar, and is near one that does.
  [[nodiscard]] KOKKOS_FUNCTION double reach(double expected, double end, double measure,
                                             double bar) const {
    // Bernstein's inequality says that the bar is reached within this.
    const double within = Kokkos::sqrt(2 * expected * bar) + bar;
    double far =
        end > expected ? Kokkos::min(end, expected + within) : Kokkos::max(end, expected - within);
    if (score.unrestricted(far, measure) <= bar) return far;
    double near = expected;
    for (int halving = 0; halving < 8; ++halving) {
      const double middle = (near + far) / 2;
      if (score.unrestricted(middle, measure) <= bar) {
        near = middle;
      } else {
        far = middle;
      }
    }
    return near;
  }
};

}  // namespace sheaf::detail
