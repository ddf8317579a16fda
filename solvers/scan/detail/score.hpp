#pragma once

#include "sheaf/kernels/detail/lanes.hpp"
#include "sheaf/solvers/scan/detail/models.hpp"
#include "sheaf/solvers/scan/detail/scores.hpp"

namespace sheaf::detail {

/// The log likelihood ratio of a window, from its cases and its measure, and cheap bounds on it.
/// The binomial one is the Poisson form for the cases plus the same for the controls.
struct Score {
  double cases;
  double measure;
  Likelihood likelihood;
  WindowRules rules;

  /// 0 for a window that does not qualify.
  KOKKOS_FUNCTION double operator()(int inside, double size) const {
    const double expected = size * (cases / measure);
    if (!(size > 0) || !(size < measure)) return 0;
    if (!(inside > expected ? rules.admits_high(inside, expected, cases)
                            : rules.admits_low(inside, expected, cases)))
      return 0;
    return unrestricted(inside, size);
  }

  [[nodiscard]] KOKKOS_FUNCTION double unrestricted(double inside, double size) const {
    const double expected = size * (cases / measure);
    const double own = split_llr(inside, expected, cases);
    if (likelihood != Likelihood::binomial) return own;
    return own + split_llr(size - inside, size - expected, measure - cases);
  }
};

/// Whether any window in a stretch of growing ones may score above a threshold, without logarithms.
/// Each half of the score is at most d^2 / V, where d is the excess over what is expected and V is
/// twice the least variance between the two; for a deficit, also the variance that is expected.
/// The margins cover single precision, which doubles the SIMD lanes.
class ScoreBound {
 public:
  KOKKOS_FORCEINLINE_FUNCTION explicit ScoreBound(const Score& score)
      : rate_(static_cast<float>(score.cases / score.measure)),
        // Poisson is the limit of very many controls.
        people_(score.likelihood == Likelihood::binomial ? 1 : 1e5F),
        per_case_(static_cast<float>(up / score.cases)),
        per_control_(static_cast<float>(up / (people_ * score.measure - score.cases))) {}

  /// The measure of the stretch's first window, and of its last.
  KOKKOS_FORCEINLINE_FUNCTION void set(double first, double last) {
    const float from = static_cast<float>(first) * down;
    const float to = static_cast<float>(last) * up;
    least_expected_ = from * rate_;
    most_expected_ = to * rate_;
    least_people_ = from * people_;
    most_people_ = to * people_;
    least_controls_ = from * (people_ - rate_ * up);
    controls_outside_ = Kokkos::max(1 - to * (people_ - rate_ * down) * per_control_, 0.0F);
    cases_outside_ = Kokkos::max(1 - most_expected_ * per_case_, 0.0F);
  }

  /// `most` is the cases of the last window.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool high(float most, float threshold) const {
    const float of_cases = 2 * least_expected_ * larger(1 - most * per_case_, 0);
    const float of_controls =
        larger(2 * (least_people_ - most), least_controls_) * controls_outside_;
    return exceeds(most - least_expected_, of_cases, of_controls, threshold);
  }

  /// `least` is no more than the cases of the first window.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool low(float least, float threshold) const {
    const float of_cases = larger(2 * least, least_expected_) * cases_outside_;
    const float of_controls =
        2 * least_controls_ * larger(1 - (most_people_ - least) * per_control_, 0);
    return exceeds(most_expected_ - least, of_cases, of_controls, threshold);
  }

  /// What to pass as the threshold for a score.
  KOKKOS_FORCEINLINE_FUNCTION static float threshold_for(double score) {
    return static_cast<float>(score) * 0.9999F;
  }

 private:
  static constexpr float up = 1 + 5e-7F;
  static constexpr float down = 1 - 5e-7F;

  KOKKOS_FORCEINLINE_FUNCTION static float larger(float a, float b) { return a > b ? a : b; }

  KOKKOS_FORCEINLINE_FUNCTION static bool exceeds(float d, float a, float b, float threshold) {
    return static_cast<bool>(static_cast<int>(d > 0) &
                             static_cast<int>(d * d * (a + b) >= threshold * a * b));
  }

  float rate_;
  float people_;
  float per_case_;
  float per_control_;
  float least_expected_ = 0;
  float most_expected_ = 0;
  float least_people_ = 0;
  float most_people_ = 0;
  float least_controls_ = 0;
  float controls_outside_ = 0;
  float cases_outside_ = 0;
};

}  // namespace sheaf::detail
