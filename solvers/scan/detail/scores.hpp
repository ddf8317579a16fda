#pragma once

// Each model's score of a window, from sums over its cells. The same code runs in kernels and on
// the host. A data set has `varying` sums, which differ between replicates, and `fixed` ones.
//
// sides() gives the log likelihood ratio. add_bound() adds a cheap bound on it for replicates side
// by side: mostly Pearson's chi-square, which no Kullback-Leibler divergence exceeds.

#include <cmath>

#include "sheaf/kernels/detail/unfused.hpp"
#include "sheaf/solvers/scan/detail/trend.hpp"

namespace sheaf::detail {

/// Of one data set, which the replicates keep.
struct SetTotals {
  double cases;
  double measure;  ///< Normal: the sum of the values.
  double squares;  ///< Normal: about their mean.
};

/// One data set's sums in one window of one replicate.
struct WindowSums {
  const double* varying;
  int stride;
  const double* fixed;
  SetTotals totals;
  const double* parts;    ///< The set's cases in each category, or its measure in each interval.
  const double* overall;  ///< Trends: the replicate's sum of intervals, and its slope.

  SHEAF_PORTABLE_FUNCTION double operator[](int k) const { return varying[k * stride]; }
};

/// The LLR if the window is high, and if it is low. Only a window of categories can be both.
struct Sides {
  double high;
  double low;
  double cases;
  double expected;
};

/// The Poisson form: `count` of `total` are inside, where `expected` should be.
SHEAF_PORTABLE_FUNCTION double split_llr(double count, double expected, double total) {
  const double rest = total - count;
  return (count > 0 ? count * log(count / expected) : 0) +
         (rest > 0 ? rest * log1p((expected - count) / (total - expected)) : 0);
}

SHEAF_PORTABLE_FUNCTION Sides one_side(bool high, double llr, double cases, double expected) {
  return {high ? llr : 0, high ? 0 : llr, cases, expected};
}

/// Whether a part is more than none of the whole, and less than all of it.
SHEAF_PORTABLE_FUNCTION bool is_part(double part, double whole) {
  return part > 0 && part < whole * (1 - 1e-14);
}

/// Cases against a measure that is fixed: expected cases or, with `binomial`, people.
struct CountScore {
  bool binomial;
  int varying = 1;
  int fixed = 1;

  [[nodiscard]] SHEAF_PORTABLE_FUNCTION Sides sides(const WindowSums& w) const {
    const double size = w.fixed[0];
    const double expected = size * (w.totals.cases / w.totals.measure);
    if (!is_part(size, w.totals.measure)) return {0, 0, w[0], 0};
    double llr = split_llr(w[0], expected, w.totals.cases);
    if (binomial) llr += split_llr(size - w[0], size - expected, w.totals.measure - w.totals.cases);
    return one_side(w[0] > expected, w[0] == expected ? 0 : llr, w[0], expected);
  }

  template <int Lanes>
  SHEAF_PORTABLE_FUNCTION void add_bound(const WindowSums& w, double* bound) const {
    const double share = w.fixed[0] / w.totals.measure;
    const double controls = binomial ? w.totals.measure - w.totals.cases : 1e300;
    if (!(share > 0 && share < 1 && w.totals.cases > 0 && controls > 0)) return;
    const double expected = share * w.totals.cases;
    const double weight = (1 + w.totals.cases / controls) / (expected * (1 - share));
    SHEAF_SIMD_ON_HOST
    for (int l = 0; l < Lanes; ++l)
      bound[l] += (w.varying[l] - expected) * (w.varying[l] - expected) * weight;
  }
};

/// Events against the time at risk (Huang, Kulldorff and Gregorio, 2007), both of which vary.
struct ExponentialScore {
  int varying = 2;
  int fixed = 0;

  [[nodiscard]] SHEAF_PORTABLE_FUNCTION Sides sides(const WindowSums& w) const {
    if (!is_part(w[1], w.totals.measure)) return {0, 0, w[0], 0};
    return one_side(w[0] > w[1], split_llr(w[0], w[1], w.totals.cases), w[0], w[1]);
  }

  template <int Lanes>
  SHEAF_PORTABLE_FUNCTION void add_bound(const WindowSums& w, double* bound) const {
    SHEAF_SIMD_ON_HOST
    for (int l = 0; l < Lanes; ++l) {
      const double time = w.varying[Lanes + l];
      const double excess = w.varying[l] - time;
      bound[l] +=
          excess * excess * w.totals.cases / (fabs(time * (w.totals.cases - time)) + 1e-100);
    }
  }
};

/// Two means with one variance (Kulldorff, Huang and Konty, 2009).
struct NormalScore {
  bool skips_zero;  ///< SaTScan passes over a window whose values add up to 0.
  int varying = 1;
  int fixed = 1;

  [[nodiscard]] SHEAF_PORTABLE_FUNCTION Sides sides(const WindowSums& w) const {
    const double count = w.fixed[0];
    const double all = w.totals.cases;
    if (!is_part(count, all) || !(w.totals.squares > 0) || (skips_zero && w[0] == 0))
      return {0, 0, count, 0};
    const double excess = w[0] - count * (w.totals.measure / all);
    const double explained = excess * excess * all / (count * (all - count) * w.totals.squares);
    // A perfect split would score without end.
    return one_side(excess > 0, -all / 2 * log1p(-fmin(explained, 1 - 1e-12)), count, count);
  }

  template <int Lanes>
  SHEAF_PORTABLE_FUNCTION void add_bound(const WindowSums& w, double* bound) const {
    const double count = w.fixed[0];
    const double all = w.totals.cases;
    if (!is_part(count, all) || !(w.totals.squares > 0)) return;
    const double expected = count * (w.totals.measure / all);
    const double weight = all / (count * (all - count) * w.totals.squares);
    SHEAF_SIMD_ON_HOST
    for (int l = 0; l < Lanes; ++l) {
      const double explained = (w.varying[l] - expected) * (w.varying[l] - expected) * weight;
      bound[l] += all / 2 * explained / (fabs(1 - explained) + 1e-14);
    }
  }
};

/// Categories without an order (Jung, Kulldorff and Richard, 2010), or with one (Jung, Kulldorff
/// and Klassen, 2007).
struct CategoryScore {
  bool ordered;
  int varying;
  int fixed = 1;

  /// The end of the group of categories that starts at `first`, if the share inside is to rise from
  /// group to group, or with a sign of -1 to fall. This is isotonic regression.
  [[nodiscard]] SHEAF_PORTABLE_FUNCTION int group_end(const WindowSums& w, int first,
                                                      double sign) const {
    int end = first + 1;
    double inside = w[first];
    double all = w.parts[first];
    double group_inside = inside;
    double group_all = all;
    for (int k = first + 1; k < varying && ordered; ++k) {
      inside += w[k];
      all += w.parts[k];
      if (sign * (inside * group_all - group_inside * all) > 0) continue;
      end = k + 1;
      group_inside = inside;
      group_all = all;
    }
    return end;
  }

  [[nodiscard]] SHEAF_PORTABLE_FUNCTION double llr(const WindowSums& w, double sign) const {
    double sum = 0;
    for (int k = 0; k < varying;) {
      double inside = 0;
      double all = 0;
      for (const int end = group_end(w, k, sign); k < end; ++k) {
        inside += w[k];
        all += w.parts[k];
      }
      sum += split_llr(inside, all * w.fixed[0] / w.totals.cases, all);
    }
    return sum;
  }

  [[nodiscard]] SHEAF_PORTABLE_FUNCTION Sides sides(const WindowSums& w) const {
    if (!is_part(w.fixed[0], w.totals.cases)) return {0, 0, w.fixed[0], 0};
    const double high = llr(w, 1);
    return {high, ordered ? llr(w, -1) : high, w.fixed[0], w.fixed[0]};
  }

  template <int Lanes>
  SHEAF_PORTABLE_FUNCTION void add_bound(const WindowSums& w, double* bound) const {
    const double share = w.fixed[0] / w.totals.cases;
    for (int k = 0; k < varying && share > 0 && share < 1; ++k) {
      const double expected = share * w.parts[k];
      const double weight = expected > 0 ? 1 / (expected * (1 - share)) : 0;
      const double* counts = w.varying + k * Lanes;
      SHEAF_SIMD_ON_HOST
      for (int l = 0; l < Lanes; ++l)
        bound[l] += (counts[l] - expected) * (counts[l] - expected) * weight;
    }
  }
};

/// A trend inside and another outside, against one for both (Moraga and Kulldorff, 2016). The cases
/// and the sum of their intervals vary, and the measure of each interval is fixed.
struct TrendScore {
  bool satscan_limits;  ///< Where a slope is infinite, SaTScan adds the spatial LLR instead.
  int fixed;
  int varying = 2;

  [[nodiscard]] SHEAF_PORTABLE_FUNCTION Sides sides(const WindowSums& w) const {
    const TrendSeries inside{w[0], w[1], w.fixed, nullptr, fixed};
    const TrendSeries outside{w.totals.cases - w[0], w.overall[0] - w[1], w.parts, w.fixed, fixed};
    if (inside.cases < 2 || outside.cases < 2) return {0, 0, w[0], 0};
    const double common = w.overall[1];
    const double own = best_slope(inside, common);
    if (fabs(own - common) <= 1e-9) return {0, 0, w[0], 0};
    const double llr = gain(inside, own, w) + gain(outside, best_slope(outside, common), w);
    return one_side(own > common, llr, w[0], w[0]);
  }

  template <int Lanes>
  SHEAF_PORTABLE_FUNCTION void add_bound(const WindowSums& /*w*/, double* bound) const {
    for (int l = 0; l < Lanes; ++l) bound[l] = 1e300;
  }

  /// One of 40 is as good as infinite.
  SHEAF_PORTABLE_FUNCTION static double best_slope(const TrendSeries& series, double start) {
    if (series.has_slope()) return series.slope(start);
    return series.times > 0 ? 40 : -40;
  }

  [[nodiscard]] SHEAF_PORTABLE_FUNCTION double gain(const TrendSeries& series, double slope,
                                                    const WindowSums& w) const {
    if (satscan_limits && !series.has_slope())
      return split_llr(series.cases, exp(series.moments(0).log_total), w.totals.cases);
    return series.log_likelihood(slope) - series.log_likelihood(w.overall[1]);
  }
};

/// Which windows qualify, and how data sets make one score (Kulldorff et al., 2007).
struct WindowRules {
  bool high;
  bool low;
  bool adjusts;
  bool risk_is_ratio;  ///< Of observed to expected, rather than of inside to outside.
  int fewest_high;
  int fewest_low;
  double least_risk;  ///< 0 for no limit.
  double most_risk;   ///< Negative for no limit.

  /// The sums over the data sets that depart in one direction.
  struct Side {
    double llr = 0;
    double cases = 0;
    double expected = 0;
    double total = 0;

    SHEAF_PORTABLE_FUNCTION void add(double own, const Sides& sides, double set_total) {
      if (own == 0) return;
      llr += own;
      cases += sides.cases;
      expected += sides.expected;
      total += set_total;
    }
  };

  SHEAF_PORTABLE_FUNCTION void add(const Sides& sides, double total, Side& above,
                                   Side& below) const {
    above.add(adjusts ? sides.high - sides.low : sides.high, sides, total);
    below.add(adjusts ? sides.low - sides.high : sides.low, sides, total);
  }

  [[nodiscard]] SHEAF_PORTABLE_FUNCTION double risk(double cases, double expected,
                                                    double total) const {
    if (risk_is_ratio) return cases / expected;
    return cases < total ? cases / expected / ((total - cases) / (total - expected)) : 1e300;
  }

  [[nodiscard]] SHEAF_PORTABLE_FUNCTION bool admits_high(double cases, double expected,
                                                         double total) const {
    return high && cases >= fewest_high &&
           (least_risk == 0 || risk(cases, expected, total) >= least_risk);
  }

  [[nodiscard]] SHEAF_PORTABLE_FUNCTION bool admits_low(double cases, double expected,
                                                        double total) const {
    return low && cases >= fewest_low &&
           (most_risk < 0 || risk(cases, expected, total) <= most_risk);
  }

  /// 0 for a window that does not qualify.
  [[nodiscard]] SHEAF_PORTABLE_FUNCTION double of_high(const Side& s) const {
    return s.llr > 0 && admits_high(s.cases, s.expected, s.total) ? s.llr : 0;
  }
  [[nodiscard]] SHEAF_PORTABLE_FUNCTION double of_low(const Side& s) const {
    return s.llr > 0 && admits_low(s.cases, s.expected, s.total) ? s.llr : 0;
  }

  /// If both rates are sought, the stronger side speaks for the window.
  [[nodiscard]] SHEAF_PORTABLE_FUNCTION bool is_high(const Side& above, const Side& below) const {
    return !low || (high && above.llr >= below.llr);
  }

  /// Of a window that has one data set's counts.
  [[nodiscard]] SHEAF_PORTABLE_FUNCTION double of_one(const Sides& sides, double total) const {
    return of_high({sides.high, sides.cases, sides.expected, total}) +
           of_low({sides.low, sides.cases, sides.expected, total});
  }
};

/// The rings of an isotonic scan (Kulldorff, 1999), on a stack. A ring joins the one within it
/// unless the rate falls between them, or with a sign of -1 rises.
struct Rings {
  double* stack;  ///< Each one's cases, its measure, and the sites up to its end.
  double sign;
  int count = 0;

  SHEAF_PORTABLE_FUNCTION void add(double cases, double measure, double sites) {
    for (; count > 0; --count) {
      const double* inner = stack + 3 * (count - 1);
      const bool enough = inner[1] > 0 && (sign < 0 || inner[0] >= 2);
      if (enough && sign * (inner[0] * measure - cases * inner[1]) > 0) break;
      cases += inner[0];
      measure += inner[1];
    }
    double* ring = stack + 3 * count++;
    ring[0] = cases;
    ring[1] = measure;
    ring[2] = sites;
  }

  /// Once they hold everything.
  [[nodiscard]] SHEAF_PORTABLE_FUNCTION double llr(const SetTotals& totals, bool binomial) const {
    double sum = 0;
    for (int k = 0; k < count && count > 1; ++k) {
      const double cases = stack[3 * k];
      const double measure = stack[3 * k + 1];
      const double expected = measure * (totals.cases / totals.measure);
      if (cases > 0) sum += cases * log(cases / expected);
      if (binomial && cases < measure)
        sum += (measure - cases) * log((measure - cases) / (measure - expected));
    }
    return sum;
  }
};

}  // namespace sheaf::detail
