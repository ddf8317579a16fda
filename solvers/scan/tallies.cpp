#include "sheaf/solvers/scan/detail/tallies.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "sheaf/solvers/scan/detail/channels.hpp"
#include "sheaf/solvers/scan/detail/distance.hpp"

namespace sheaf::detail {
namespace {

double relative_risk(double observed, double expected, double total, double total_expected) {
  return expected > 0 ? observed / expected / ((total - observed) / (total_expected - expected))
                      : NAN;
}

/// From a chord in kilometres, if the study is on the Earth.
double along_surface(const ScanStudy& study, double distance) {
  if (!study.geographic) return distance;
  return 2000 * scan_earth_kilometres *
         std::asin(std::min(distance / 2 / scan_earth_kilometres, 1.0));
}

/// The greatest distance between two sites. No pair is farther apart than the sum of their
/// distances from the middle, so those far from it are tried first.
double span_of(const ScanStudy& study, const std::vector<int>& sites) {
  ScanPoint middle{};
  for (const int site : sites) {
    for (int d = 0; d < 3; ++d)
      middle[d] += study.points[site][d] / static_cast<double>(sites.size());
  }
  std::vector<SitePlace> outward;
  outward.reserve(sites.size());
  for (const int site : sites)
    outward.emplace_back(scan_distance(study.points[site], middle), site);
  std::ranges::sort(outward, std::greater());
  double span = 0;
  for (std::size_t a = 0; a < outward.size(); ++a) {
    for (std::size_t b = a + 1; b < outward.size() && outward[a].first + outward[b].first > span;
         ++b)
      span = std::max(
          span, scan_distance(study.points[outward[a].second], study.points[outward[b].second]));
  }
  return along_surface(study, span);
}

/// Tallies any sites in one time window.
class Tallier {
 public:
  Tallier(const ScanStudy& study, TimeWindow window)
      : study_(study),
        window_(window),
        channels_(study),
        parts_(set_parts(study)),
        totals_(set_totals(study, std::span(&window, 1))),
        rates_(study.sets()) {
    for (int k = 0; k < study.sets(); ++k) {
      rates_[k].assign(study.intervals, study.rate(k));
      if (!study.stratified_in_time() || study.options.model != ScanModel::bernoulli) continue;
      std::vector<TimeWindow> each;
      each.reserve(study.intervals);
      for (int interval = 0; interval < study.intervals; ++interval)
        each.push_back({interval, interval});
      const std::vector<SetTotals> own = set_totals(study, each);
      for (int interval = 0; interval < study.intervals; ++interval) {
        const SetTotals& then = own[interval * study.sets() + k];
        rates_[k][interval] = then.measure > 0 ? then.cases / then.measure : 0;
      }
    }
    if (study.options.analysis != ScanAnalysis::trends) return;
    for (int interval = 0; interval < study.intervals; ++interval) {
      for (int site = 0; site < study.sites(); ++site)
        overall_[0] += 1.0 * interval * study.cases(interval, site);
    }
    overall_[1] = TrendScore::best_slope(
        {study.total_cases, overall_[0], parts_.data(), nullptr, study.intervals}, 0);
  }

  /// For all data sets, which it tells whether they count.
  [[nodiscard]] std::vector<ScanTally> tally_all(std::span<const int> sites) const {
    const WindowRules rules = window_rules(study_);
    std::vector<Sums> sums;
    std::vector<Sides> sides;
    WindowRules::Side above;
    WindowRules::Side below;
    for (int k = 0; k < study_.sets(); ++k) {
      const WindowSums own = view(sums.emplace_back(add_up(k, sites)), k);
      sides.push_back(with_score(study_, [&](const auto& score) { return score.sides(own); }));
      rules.add(sides.back(), own.totals.cases, above, below);
    }
    const bool high = rules.is_high(above, below);
    std::vector<ScanTally> tallies;
    for (int k = 0; k < study_.sets(); ++k) {
      tallies.push_back(finish(sums[k], k, high ? 1 : -1));
      tallies[k].counts =
          study_.sets() == 1 || rules.adjusts || (high ? sides[k].high : sides[k].low) > 1e-12;
    }
    return tallies;
  }

  [[nodiscard]] ScanTally tally(int set, int site) const {
    Sums sums = add_up(set, std::span(&site, 1));
    // SaTScan takes the window's rate for a location, and each interval's for a cluster.
    if (study_.options.satscan_quirks && study_.stratified_in_time() && totals_[set].measure > 0)
      sums.expected = sums.measure * totals_[set].cases / totals_[set].measure;
    return finish(sums, set, 0);
  }

  /// Adds the sites' cases, and those expected, in each interval of the period.
  void add_series(std::span<const int> sites, ScanCluster& cluster) const {
    cluster.observed_series.resize(study_.intervals);
    cluster.expected_series.resize(study_.intervals);
    for (int k = 0; k < study_.sets(); ++k) {
      for (int interval = 0; interval < study_.intervals; ++interval) {
        for (const int site : sites) {
          cluster.observed_series[interval] += study_.set(k).cases(interval, site);
          cluster.expected_series[interval] +=
              study_.set(k).measure(interval, site) * rates_[k][interval];
        }
      }
    }
  }

 private:
  struct Sums {
    std::vector<double> varying;
    std::vector<double> fixed;
    double cases = 0;
    double measure = 0;
    double expected = 0;
    double people = 0;
    double squares = 0;
  };

  [[nodiscard]] Sums add_up(int k, std::span<const int> sites) const {
    const StudySet& set = study_.set(k);
    const ScanModel model = study_.options.model;
    Sums sums{std::vector<double>(channels_.varying), std::vector<double>(channels_.fixed)};
    for (const int site : sites) {
      for (int time = window_.first; time <= window_.last; ++time) {
        const int interval = time < study_.intervals ? time : time - study_.intervals;
        add_varying(study_, k, interval, site, sums.varying.data());
        add_fixed(study_, k, interval, site, sums.fixed.data());
        sums.cases += set.cases(interval, site);
        sums.measure += set.measure(interval, site);
        sums.expected += set.measure(interval, site) * rates_[k][interval];
        if (model == ScanModel::exponential) sums.people += set.further[0](interval, site);
        if (model == ScanModel::normal) sums.squares += set.further[1](interval, site);
      }
      if (!set.people.empty() && (study_.removed.empty() || !study_.removed[site]))
        sums.people += set.people[site];
    }
    if (!study_.stratified_in_time()) sums.expected = sums.measure * study_.rate(k);
    return sums;
  }

  [[nodiscard]] WindowSums view(const Sums& sums, int k) const {
    return {sums.varying.data(),
            1,
            sums.fixed.data(),
            totals_[k],
            parts_.data() + std::int64_t{k} * channels_.parts,
            overall_.data()};
  }

  /// Categories are pooled to rise with a sign of 1, to fall with -1, and not at all with 0.
  [[nodiscard]] ScanTally finish(const Sums& sums, int k, double sign) const {
    const ScanModel model = study_.options.model;
    const SetTotals& totals = totals_[k];
    ScanTally tally{std::llround(sums.cases)};
    if (model == ScanModel::normal) return add_means(sums, totals, tally), tally;
    if (study_.model().has_categories()) return add_categories(view(sums, k), sign, tally), tally;
    tally.expected = sums.expected;
    tally.relative_risk =
        study_.stratified_in_time()
            ? relative_risk(sums.cases, sums.measure, totals.cases, totals.measure)
            : relative_risk(sums.cases, sums.expected, totals.cases, totals.cases);
    if (model == ScanModel::bernoulli) tally.population = sums.measure;
    if (model == ScanModel::exponential || !study_.set(k).people.empty())
      tally.population = sums.people;
    if (study_.options.analysis != ScanAnalysis::trends) return tally;
    const double* inside = sums.fixed.data();
    tally.trend_inside = trend_of({sums.cases, sums.varying[1], inside, nullptr, study_.intervals});
    tally.trend_outside = trend_of({totals.cases - sums.cases, overall_[0] - sums.varying[1],
                                    parts_.data(), inside, study_.intervals});
    return tally;
  }

  static void add_means(const Sums& sums, const SetTotals& totals, ScanTally& tally) {
    if (sums.cases == 0) return;
    const double outside = totals.cases - sums.cases;
    const double excess = sums.varying[0] - sums.cases * totals.measure / totals.cases;
    tally.mean_inside = sums.varying[0] / sums.cases;
    if (outside > 0) tally.mean_outside = (totals.measure - sums.varying[0]) / outside;
    const double own = excess * excess / sums.cases;
    const double between = own + (outside > 0 ? excess * excess / outside : 0);
    tally.variance = std::max(totals.squares - between, 0.0) / (totals.cases - 1);
    const double within = sums.squares - own;
    tally.variance_inside =
        sums.cases > 1 && within > 1e-12 * sums.squares ? within / (sums.cases - 1) : 0;
  }

  void add_categories(const WindowSums& sums, double sign, ScanTally& tally) const {
    const CategoryScore score{study_.options.model == ScanModel::ordinal && sign != 0,
                              channels_.varying};
    const double share = sums.fixed[0] / sums.totals.cases;
    for (int first = 0, group = 0; first < score.varying; ++group) {
      const int end = score.group_end(sums, first, sign);
      const double inside = std::accumulate(sums.varying + first, sums.varying + end, 0.0);
      const double all = std::accumulate(sums.parts + first, sums.parts + end, 0.0);
      for (; first < end; ++first) {
        tally.categories.push_back({study_.categories[first], std::llround(sums[first]),
                                    share * sums.parts[first], group, inside / (share * all),
                                    relative_risk(inside, share * all, all, all)});
      }
    }
  }

  [[nodiscard]] ScanTrend trend_of(const TrendSeries& series) const {
    if (series.cases < 2) return {};
    if (!series.has_slope()) return {series.times > 0 ? HUGE_VAL : -HUGE_VAL};
    const double slope = series.slope(0);
    return {100 * std::expm1(slope * intervals_in_a_year(study_.step)),
            std::log(series.cases) - series.moments(slope).log_total, slope};
  }

  const ScanStudy& study_;
  TimeWindow window_;
  Channels channels_;
  std::vector<double> parts_;
  std::vector<SetTotals> totals_;
  std::vector<std::vector<double>> rates_;  ///< By set and interval: cases for a unit of measure.
  std::array<double, 2> overall_{};
};

/// The continuous model expects by the area, and not by the sites.
void expect_by_area(const ScanStudy& study, double radius, ScanTally& tally) {
  if (study.region.empty()) return;
  tally.expected = std::numbers::pi * radius * radius * study.total_cases / study.area;
  tally.relative_risk = relative_risk(static_cast<double>(tally.observed), tally.expected,
                                      study.total_cases, study.total_cases);
}

void add_steps(const ScanStudy& study, const std::vector<SitePlace>& places, ScanCluster& cluster) {
  std::vector<double> stack(3 * places.size());
  const auto observed = static_cast<double>(cluster.observed);
  Rings rings{stack.data(), observed > cluster.expected ? 1.0 : -1.0};
  std::vector<int> listed{0};  // of the sites so far, which an iterative scan may have removed
  for (const auto& [distance, site] : places) {
    rings.add(study.cases(0, site), study.measure(0, site), static_cast<double>(listed.size()));
    listed.push_back(listed.back() + (study.removed.empty() || !study.removed[site] ? 1 : 0));
  }
  const double outside = (study.total_cases - observed) / (study.total_cases - cluster.expected);
  for (std::int64_t k = 0; k < rings.count; ++k) {
    const auto sites = static_cast<int>(stack[3 * k + 2]);
    const double expected = stack[3 * k + 1] * study.rate();
    cluster.steps.push_back({listed[sites], along_surface(study, places[sites - 1].first),
                             std::llround(stack[3 * k]), expected,
                             stack[3 * k] / expected / outside});
  }
}

void place_cluster(const ScanStudy& study, const Candidate& candidate,
                   const std::vector<SitePlace>& places, ScanCluster& cluster) {
  const WindowShape& shape = study.shapes[candidate.list % study.shape_count()];
  cluster.center = study.center_of[candidate.list / study.shape_count()];
  cluster.llr /= shape.penalty;
  cluster.shape = shape.ratio;
  cluster.angle = 180 * (shape.angle / std::numbers::pi);
  if (cluster.angle > 90) cluster.angle -= 180;
  const double distance = places.back().first;
  cluster.radius = study.follows_paths() ? distance * (study.geographic ? 1000 : 1)
                                         : along_surface(study, distance);
  std::vector<int> listed = sites_of(places);
  // Those that an earlier iteration emptied are passed over.
  const bool emptied = study.windows.size() == 1 || study.options.model == ScanModel::permutation;
  if (!study.removed.empty() && emptied)
    std::erase_if(listed, [&](int site) { return study.removed[site]; });
  for (const int site : listed) cluster.members.push_back(study.location_of[site]);
  if (study.has_coordinates) cluster.span = span_of(study, listed);
}

}  // namespace

std::vector<ScanTally> tally_window(const ScanStudy& study, const Candidate& candidate) {
  const std::vector<SitePlace> places = members_of(study, candidate);
  std::vector<ScanTally> tallies = Tallier(study, candidate.window).tally_all(sites_of(places));
  expect_by_area(study, places.back().first, tallies[0]);
  return tallies;
}

std::vector<ScanTally> tally_everything(const ScanStudy& study) {
  std::vector<ScanTally> tallies =
      Tallier(study, {0, study.intervals - 1}).tally_all(study.draw_order);
  for (int k = 0; k < study.sets(); ++k) {
    tallies[k].counts = true;
    tallies[k].observed = std::llround(study.set(k).total_cases);
  }
  return tallies;
}

ScanCluster describe(const ScanStudy& study, const Candidate& candidate, bool with_series) {
  const std::vector<SitePlace> places = members_of(study, candidate);
  const Tallier tallier(study, candidate.window);
  ScanCluster cluster;
  cluster.llr = cluster.test_statistic = candidate.llr;
  cluster.first_interval = candidate.window.first;
  cluster.last_interval = candidate.window.last % study.intervals;
  cluster.everywhere = candidate.list < 0;
  if (!cluster.everywhere) place_cluster(study, candidate, places, cluster);
  cluster.tallies = tallier.tally_all(sites_of(places));
  expect_by_area(study, places.back().first, cluster.tallies[0]);
  double total = 0;
  for (int k = 0; k < study.sets(); ++k) {
    if (!cluster.tallies[k].counts) continue;
    cluster.observed += cluster.tallies[k].observed;
    cluster.expected += cluster.tallies[k].expected;
    total += study.set(k).total_cases;
  }
  cluster.relative_risk = study.sets() == 1 ? cluster.tallies[0].relative_risk
                                            : relative_risk(static_cast<double>(cluster.observed),
                                                            cluster.expected, total, total);
  if (study.options.isotonic) add_steps(study, places, cluster);
  if (with_series && study.intervals > 1) tallier.add_series(sites_of(places), cluster);
  for (std::size_t m = 0; m < cluster.members.size() && study.options.listing.by_location; ++m) {
    cluster.member_tallies.push_back(tallier.tally(0, study.site_of[cluster.members[m]]));
    expect_by_area(study, places.back().first, cluster.member_tallies.back());
  }
  return cluster;
}

void tally_locations(const ScanStudy& study, ScanResult& result) {
  result.totals = tally_everything(study);
  std::vector<std::int64_t> observed(study.sites());
  std::vector<double> expected(study.sites());
  double total = 0;
  for (int k = 0; k < study.sets(); ++k) {
    const StudySet& set = study.set(k);
    total += set.total_cases;
    for (int site = 0; site < study.sites(); ++site)
      expected[site] += set.shares[site] * study.rate(k);
    for (int interval = 0; interval < study.intervals; ++interval) {
      for (int site = 0; site < study.sites(); ++site) observed[site] += set.cases(interval, site);
    }
  }
  // Where each case is held against the others, a location expects no number of them.
  if (std::isnan(result.totals[0].expected) || !study.region.empty())
    std::ranges::fill(expected, NAN);
  result.locations.reserve(study.site_of.size());
  for (const int site : study.site_of) {
    result.locations.push_back(
        {study.location_of[site], observed[site], expected[site],
         relative_risk(static_cast<double>(observed[site]), expected[site], total, total)});
  }
  if (!study.options.listing.by_location) return;
  TimeWindow window{0, study.intervals - 1};
  if (study.options.model == ScanModel::permutation && !result.clusters.empty())
    window = {result.clusters[0].first_interval, result.clusters[0].last_interval};
  const Tallier tallier(study, window);
  for (int k = 0; k < study.sets(); ++k) {
    std::vector<ScanTally>& own = result.location_tallies.emplace_back();
    own.reserve(study.site_of.size());
    for (const int site : study.site_of) {
      own.push_back(tallier.tally(k, site));
      // As in ScanResult::locations, even if the replicates are stratified.
      if (study.options.model == ScanModel::bernoulli)
        own.back().expected = study.set(k).shares[site] * study.rate(k);
    }
  }
}

}  // namespace sheaf::detail
