#pragma once

// What tells the scan's models apart. Each has a row here, its measure in counts.cpp, its draws in
// draws.cpp, and its score in scores.hpp.

#include <array>

#include "sheaf/solvers/scan/scan.hpp"

namespace sheaf::detail {

/// The form of a window's score. The tuned Score and ScoreBound have the first two.
enum class Likelihood { poisson, binomial, ordinal, multinomial, exponential, normal, area };

/// What the cases are held against.
enum class Baseline { population, controls, margins, values, region };

struct ModelRules {
  Likelihood likelihood;
  Baseline baseline;
  bool covariates;  ///< Whether it can adjust for them.
  const char* name;

  [[nodiscard]] bool has_categories() const {
    return likelihood == Likelihood::ordinal || likelihood == Likelihood::multinomial;
  }
};

inline const ModelRules& rules_of(ScanModel model) {
  static constexpr std::array<ModelRules, 8> in_order{
      {{Likelihood::poisson, Baseline::population, true, "Poisson"},
       {Likelihood::binomial, Baseline::controls, false, "Bernoulli"},
       {Likelihood::poisson, Baseline::margins, true, "permutation"},
       {Likelihood::ordinal, Baseline::values, false, "ordinal"},
       {Likelihood::multinomial, Baseline::values, false, "multinomial"},
       {Likelihood::exponential, Baseline::values, false, "exponential"},
       {Likelihood::normal, Baseline::values, false, "normal"},
       {Likelihood::area, Baseline::region, false, "continuous Poisson"}}};
  return in_order.at(static_cast<std::size_t>(model));
}

}  // namespace sheaf::detail
