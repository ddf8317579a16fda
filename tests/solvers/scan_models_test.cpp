// Every model, window and analysis against a search of all windows with textbook likelihoods.

#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "sheaf/solvers/scan/detail/engine.hpp"
#include "sheaf/solvers/scan/region.hpp"
#include "support/files.hpp"
#include "support/scan_studies.hpp"
#include "support/spaces.hpp"

namespace sheaf::test {
namespace {

using detail::ScanStudy;
using testing::HasSubstr;
using Numbers = std::vector<double>;

SHEAF_SUITE_ON_EACH_SPACE(ScanModels);

double sum_of(const Numbers& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

/// The best likelihood of categories in which the share inside keeps its order: of all the ways to
/// pool neighbours, the best that does.
double ordered_llr(const Numbers& inside, const Numbers& all, int sign) {
  const double share = sum_of(inside) / sum_of(all);
  double best = 0;
  for (unsigned cuts = 0; cuts < 1U << (all.size() - 1); ++cuts) {
    double llr = 0;
    double c = 0;
    double n = 0;
    double before = -2;
    bool ordered = true;
    for (std::size_t k = 0; k < all.size(); ++k) {
      c += inside[k];
      n += all[k];
      if ((k + 1 < all.size() && (cuts >> k & 1U) == 0) || n == 0) continue;
      ordered = ordered && sign * c / n >= before;
      before = sign * c / n;
      llr += x_log(c, n * share) + x_log(n - c, n * (1 - share));
      c = n = 0;
    }
    if (ordered) best = std::max(best, llr);
  }
  return best;
}

/// Of the cases and the sum of their intervals, at the best intercept.
double trend_likelihood(double cases, double times, const Numbers& expected, double slope) {
  double total = 0;
  for (std::size_t t = 0; t < expected.size(); ++t) total += expected[t] * std::exp(slope * t);
  return slope * times - cases * std::log(total);
}

double best_slope(double cases, double times, const Numbers& expected) {
  double low = -40;
  double high = 40;
  for (int k = 0; k < 50; ++k) {
    const double middle = (low + high) / 2;
    double moment = 0;
    for (std::size_t t = 0; t < expected.size(); ++t)
      moment += expected[t] * std::exp(middle * t) * (cases * t - times);
    (moment > 0 ? high : low) = middle;
  }
  return low;
}

class BruteForce {
 public:
  BruteForce(const ScanStudy& study, int replicate)
      : study_(study), options_(study.options), cells_(study, replicate) {}

  [[nodiscard]] double maximum() const {
    double most = 0;
    const auto try_all = [&](const std::vector<int>& sites, double penalty, bool whole_too) {
      for (const detail::TimeWindow& window : study_.windows) {
        if (whole_too || window.last - window.first + 1 < study_.intervals)
          most = std::max(most, penalty * score(sites, window));
      }
    };
    for (std::size_t center = 0; center < study_.centers.size(); ++center) {
      for (const detail::WindowShape& shape : study_.shapes) {
        const std::vector<int> list = neighbours(study_.centers[center], shape);
        const double penalty = std::pow(4 * shape.ratio / std::pow(shape.ratio + 1, 2),
                                        options_.non_compactness_penalty);
        if (options_.isotonic) most = std::max(most, isotonic(list));
        for (auto end = list.begin(); end != list.end() && !options_.isotonic;)
          try_all({list.begin(), ++end}, penalty, true);
      }
    }
    if (options_.include_temporal) try_all(study_.draw_order, 1, false);
    return most;
  }

 private:
  struct Verdict {
    double high = 0;
    double low = 0;
    double cases = 0;
    double expected = 0;
    double total = 0;
  };

  [[nodiscard]] std::vector<int> neighbours(const ScanPoint& center,
                                            const detail::WindowShape& shape) const {
    std::vector<std::pair<double, int>> order;
    for (int site = 0; site < study_.sites(); ++site) {
      const double x = study_.points[site][0] - center[0];
      const double y = study_.points[site][1] - center[1];
      const double angle = std::atan2(y, x) - shape.angle;
      order.emplace_back(
          std::hypot(x, y) * std::hypot(std::cos(angle) / shape.ratio, std::sin(angle)), site);
    }
    std::ranges::sort(order);
    std::vector<int> list;
    double size = 0;
    for (const auto& [distance, site] : order) {
      size += study_.sizes[site];
      if (size > study_.max_size || distance > study_.max_distance) break;
      list.push_back(site);
    }
    return list;
  }

  /// Over a window's cells.
  template <class Value>
  static double add_up(const ScanStudy& study, const std::vector<int>& sites,
                       detail::TimeWindow window, const Value& value) {
    double sum = 0;
    for (int t = window.first; t <= window.last; ++t) {
      for (const int site : sites) sum += value(t % study.intervals, site);
    }
    return sum;
  }

  [[nodiscard]] Verdict judge(int k, const std::vector<int>& sites,
                              detail::TimeWindow window) const {
    const detail::StudySet& set = study_.set(k);
    const auto inside = [&](const auto& table) { return add_up(study_, sites, window, table); };
    const auto drawn = [&](int channel) {
      return inside([&](int t, int s) { return cells_.at(k, t, s, channel); });
    };
    const auto overall = [&](const auto& table) {
      return add_up(
          study_, study_.draw_order,
          study_.stratified_in_time() ? window : detail::TimeWindow{0, study_.intervals - 1},
          table);
    };
    const double total = overall(set.cases);
    const double whole = overall(set.measure);
    const double size = options_.model == ScanModel::exponential ? drawn(1) : inside(set.measure);
    if (size < 1e-12 || size > whole - 1e-9) return {};
    if (study_.model().has_categories()) {
      Numbers own;
      Numbers all;
      double free = 0;
      for (const auto& category : set.further) {
        own.push_back(drawn(static_cast<int>(own.size())));
        all.push_back(overall(category));
        free += x_log(own.back(), size) + x_log(all.back() - own.back(), whole - size) -
                x_log(all.back(), whole);
      }
      if (options_.model == ScanModel::multinomial) return {free, free, size};
      return {ordered_llr(own, all, 1), ordered_llr(own, all, -1), size};
    }
    const double c = drawn(0);
    if (options_.model == ScanModel::normal) {
      const double mean = overall(set.further[0]) / whole;
      const double squares = overall(set.further[1]);
      const double between =
          size * std::pow(c / size - mean, 2) +
          (whole - size) * std::pow((mean * whole - c) / (whole - size) - mean, 2);
      const double llr = whole / 2 * std::log(squares / (squares - between));
      return {c > size * mean ? llr : 0, c < size * mean ? llr : 0, size};
    }
    double llr = x_log(c, size) + x_log(total - c, whole - size) - x_log(total, whole);
    if (options_.model == ScanModel::bernoulli) {
      llr += x_log(size - c, size) + x_log(whole - size - total + c, whole - size) -
             x_log(whole - total, whole);
    }
    const double expected = size * total / whole;
    return {c > expected + 1e-9 ? llr : 0, c < expected - 1e-9 ? llr : 0, c, expected, total};
  }

  [[nodiscard]] double trends(const std::vector<int>& sites) const {
    std::array<Numbers, 3> expected;  // inside, outside and in all
    std::array<double, 3> cases{};
    std::array<double, 3> times{};
    expected.fill(Numbers(study_.intervals));
    for (int site = 0; site < study_.sites(); ++site) {
      for (const int part : {std::ranges::count(sites, site) == 1 ? 0 : 1, 2}) {
        cases.at(part) += cells_.at(0, 0, site, 0);
        times.at(part) += cells_.at(0, 0, site, 1);
        for (int t = 0; t < study_.intervals; ++t) expected.at(part)[t] += study_.measure(t, site);
      }
    }
    if (cases[0] < 2 || cases[1] < 2) return 0;
    std::array<double, 3> slopes{};
    for (const int p : {0, 1, 2})
      slopes.at(p) = best_slope(cases.at(p), times.at(p), expected.at(p));
    if (options_.rates == (slopes[0] > slopes[2] ? ScanRates::low : ScanRates::high)) return 0;
    double llr = 0;
    for (const int p : {0, 1}) {
      llr += trend_likelihood(cases.at(p), times.at(p), expected.at(p), slopes.at(p)) -
             trend_likelihood(cases.at(p), times.at(p), expected.at(p), slopes[2]);
    }
    return llr;
  }

  /// Pools any two rings that are out of order, until none are.
  [[nodiscard]] double isotonic(const std::vector<int>& list) const {
    double most = 0;
    for (const int sign : {1, -1}) {
      if (options_.rates == (sign > 0 ? ScanRates::low : ScanRates::high)) continue;
      std::vector<std::array<double, 2>> rings;
      std::array rest{study_.total_cases, study_.total_measure};
      for (const int site : list) {
        rings.push_back({cells_.at(0, 0, site, 0), study_.measure(0, site)});
        for (const int d : {0, 1}) rest.at(d) -= rings.back().at(d);
      }
      rings.push_back(rest);
      const auto out_of_order = [&](const auto& a, const auto& b) {
        return a[1] == 0 || (sign > 0 && a[0] < 2) || sign * (a[0] * b[1] - b[0] * a[1]) <= 0;
      };
      for (auto at = rings.begin();
           (at = std::ranges::adjacent_find(rings, out_of_order)) != rings.end();) {
        *at = {at[0][0] + at[1][0], at[0][1] + at[1][1]};
        rings.erase(at + 1);
      }
      const auto likelihood = [&](double c, double n) {
        return x_log(c, n) + (options_.model == ScanModel::bernoulli ? x_log(n - c, n) : 0);
      };
      double llr = -likelihood(study_.total_cases, study_.total_measure);
      for (const auto& [c, n] : rings) llr += likelihood(c, n);
      most = std::max(most, llr);
    }
    return most;
  }

  [[nodiscard]] double score(const std::vector<int>& sites, detail::TimeWindow window) const {
    if (options_.analysis == ScanAnalysis::trends) return trends(sites);
    const bool adjusts =
        options_.combination == ScanCombination::adjust && !study_.model().has_categories();
    std::array<Verdict, 2> sides;  // each has its sum in `high`
    for (int k = 0; k < study_.sets(); ++k) {
      const Verdict own = judge(k, sites, window);
      for (const int side : {0, 1}) {
        const double llr =
            side == 0 ? own.high - (adjusts ? own.low : 0) : own.low - (adjusts ? own.high : 0);
        if (llr == 0) continue;
        const Verdict sum = sides.at(side);
        sides.at(side) = {sum.high + llr, 0, sum.cases + own.cases, sum.expected + own.expected,
                          sum.total + own.total};
      }
    }
    const bool high = options_.rates == ScanRates::high ||
                      (options_.rates == ScanRates::both && sides[0].high >= sides[1].high);
    const auto [llr, unused, c, e, total] = sides.at(high ? 0 : 1);
    if (study_.model().has_categories()) return llr;
    if (c < (high || options_.model == ScanModel::normal ? 2 : 0)) return 0;
    const bool ratio =
        options_.model == ScanModel::permutation || options_.model == ScanModel::exponential;
    const double risk = c / e * (ratio ? 1 : (total - e) / (total - c));
    if (high ? risk < options_.min_risk_high.value_or(-1)
             : options_.max_risk_low && risk > *options_.max_risk_low)
      return 0;
    return llr;
  }

  const ScanStudy& study_;
  const ScanOptions& options_;
  Cells cells_;
};

/// Options are drawn until they go together.
std::pair<ScanData, ScanOptions> random_study(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](int count) { return static_cast<int>(random() % count); };
  const auto model = static_cast<ScanModel>(seed % 10 < 7 ? seed % 10 : 0);
  ScanData data;
  data.boundaries = {0, 1, 2, 3, 4, 5};
  const int sets = seed % 3 == 0 ? 2 : 1;
  for (int i = 0; i < 9 + static_cast<int>(seed % 11); ++i) {
    data.locations.push_back({std::to_string(i), {below(100000) * 1e-4, below(100000) * 1e-4}});
    for (int set = 0; set < sets; ++set) {
      if (model == ScanModel::poisson)
        data.population.push_back({.location = i, .count = 1.0 + below(9), .data_set = set});
      for (int k = below(7) + (i == 0 ? 1 : 0); k > 0; --k) {
        data.cases.push_back(
            {.location = i,
             .count = 1.0 + below(2),
             .time = below(5),
             .censored = model == ScanModel::exponential && i > 1 && below(4) == 0,
             .data_set = set,
             .value = model < ScanModel::exponential ? 1.0 + below(4) : 0.1 + below(1000) * 0.013});
        if (model == ScanModel::bernoulli)
          data.controls.push_back(
              {.location = i, .count = 1.0 + below(5), .time = below(5), .data_set = set});
      }
    }
  }
  for (;;) {
    ScanOptions options{model, static_cast<ScanAnalysis>(below(2) == 0 ? below(3) : below(7)),
                        static_cast<ScanRates>(below(3))};
    options.replicates = 17 + below(20);
    options.early_stop = false;
    options.seed = seed;
    options.combination = static_cast<ScanCombination>(sets > 1 ? below(2) : 0);
    if (below(4) == 0) options.ellipses = {{2, 3}, {3.5, 2}};
    if (below(5) == 0) options.max_radius = 3;
    if (below(5) == 0) options.min_risk_high = 1.71;
    if (below(5) == 0) options.max_risk_low = 0.43;
    if (below(3) == 0) options.adjust.trend = static_cast<ScanTrendAdjustment>(1 + below(4));
    if (below(6) == 0) options.adjust.space = static_cast<ScanSpatialAdjustment>(1 + below(2));
    options.adjust.trend_percent = 12;
    options.isotonic = below(2) == 0;
    options.include_temporal = below(4) == 0;
    options.include_spatial = below(4) == 0;
    if (thrown_by([&] { return ScanStudy(data, options); }) == thrown_by([] { return 0; }))
      return {data, options};
  }
}

TEST_P(ScanModels, MatchBruteForceOnTheDataAndTheReplicates) {
  std::set<std::string> seen;
  for (unsigned seed = 0; seed < 240; ++seed) {
    SCOPED_TRACE(seed);
    const auto [data, options] = random_study(seed);
    const ScanStudy study(data, options);
    // In pieces, so that lists and replicates come in several batches.
    const ScanResult result = detail::solve_scan_in(
        GetParam(), study, detail::scan_sizes(GetParam(), study, seed % 2 == 0 ? 1 : 4e-6), {});
    EXPECT_NEAR(result.clusters.empty() ? 0 : result.clusters[0].test_statistic,
                BruteForce(study, -1).maximum(), 1e-7);
    for (const int r : {0, options.replicates - 1})
      EXPECT_NEAR(result.null_maxima.at(r), BruteForce(study, r).maximum(), 1e-7) << r;
    seen.insert("analysis " + std::to_string(static_cast<int>(options.analysis)));
    if (options.isotonic) seen.insert("isotonic");
    if (study.stratified_in_time()) seen.insert("stratified");
    if (options.include_temporal) seen.insert("temporal too");
  }
  EXPECT_EQ(seen.size(), 10U);
}

TEST_P(ScanModels, ContinuousPoissonMatchesBruteForce) {
  std::mt19937 random(4);
  ScanData data;
  data.region = {make_scan_polygon({{-1, 0, 0}, {0, -1, 0}, {1, 1, 4}}), {{4, 0}, {0, 4}, {4, 4}}};
  for (int i = 0; i < 61; ++i) {
    const double scale = i < 12 ? 1e-5 : 4e-5;
    data.locations.push_back(
        {std::to_string(i), {scale * (random() % 100000), scale * (random() % 100000)}});
  }
  for (const bool grid : {false, true}) {
    if (grid) data.centers = {{0.5, 0.5}, {2, 3}, {3.5, 1}};
    ScanOptions options{
        .model = ScanModel::continuous_poisson, .rates = ScanRates::both, .replicates = 19};
    const ScanStudy study(data, options);
    const auto maximum = [&](int replicate) {
      const Cells cells(study, replicate);
      const auto point = [&](int i) {
        return ScanPoint{cells.at(0, 0, i, 0), cells.at(0, 0, i, 1)};
      };
      double most = 0;
      for (int c = 0; c < (grid ? 3 : 61); ++c) {
        const ScanPoint center = grid ? data.centers[c] : point(c);
        Numbers areas;
        for (int i = 0; i < 61; ++i)
          areas.push_back(
              std::numbers::pi *
              std::pow(std::hypot(point(i)[0] - center[0], point(i)[1] - center[1]), 2));
        std::ranges::sort(areas);
        for (int k = 1; areas[k - 1] <= 16 * 0.25; ++k) {
          const double expected = 61 * areas[k - 1] / 16;
          if (expected > 0 && (k > 1 || expected > 1))
            most = std::max(most, x_log(k, expected) + x_log(61 - k, 61 - expected));
        }
      }
      return most;
    };
    const ScanResult result = solve_scan(GetParam(), data, options);
    EXPECT_NEAR(result.clusters.at(0).llr, maximum(-1), 1e-9);
    EXPECT_NEAR(result.clusters[0].expected,
                61 * std::numbers::pi * std::pow(result.clusters[0].radius, 2) / 16, 1e-9);
    for (int r = 0; r < 19; r += 6) EXPECT_NEAR(result.null_maxima.at(r), maximum(r), 1e-9);
  }
  data.region[1] = {{3, 0}, {0, 4}, {4, 4}};
  EXPECT_THAT(
      thrown_by([&] { return plan_scan(GetParam(), data, {ScanModel::continuous_poisson}); }),
      HasSubstr("overlaps"));
  EXPECT_THAT(thrown_by([] { return make_scan_polygon({{-1, 0, 0}, {0, -1, 0}, {0, 1, 4}}); }),
              HasSubstr("do not close"));
}

}  // namespace
}  // namespace sheaf::test
