// What the Poisson model's expected cases are adjusted for, and an iterative scan's removals.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sheaf/solvers/scan/detail/study.hpp"
#include "sheaf/solvers/scan/detail/trend.hpp"

namespace sheaf::detail {
namespace {

/// Calls body(interval, site).
template <class Body>
void each_cell(const ScanStudy& study, const Body& body) {
  for (int interval = 0; interval < study.intervals; ++interval) {
    for (int site = 0; site < study.sites(); ++site) body(interval, site);
  }
}

/// Makes each group(interval, site) expect the cases that it has.
template <class Group>
void standardise(const ScanStudy& study, StudySet& set, int groups, const Group& group) {
  std::vector<double> observed(groups);
  std::vector<double> expected(groups);
  each_cell(study, [&](int interval, int site) {
    observed[group(interval, site)] += set.cases(interval, site);
    expected[group(interval, site)] += set.measure(interval, site);
  });
  each_cell(study, [&](int interval, int site) {
    const int g = group(interval, site);
    if (expected[g] > 0) set.measure(interval, site) *= observed[g] / expected[g];
  });
}

void keep_the_total(const ScanStudy& study, StudySet& set) {
  standardise(study, set, 1, [](int /*interval*/, int /*site*/) { return 0; });
}

double fitted_slope(const ScanStudy& study, const StudySet& set) {
  std::vector<double> expected(study.intervals);
  double times = 0;
  each_cell(study, [&](int interval, int site) {
    expected[interval] += set.measure(interval, site);
    times += 1.0 * interval * set.cases(interval, site);
  });
  const TrendSeries series{set.total_cases, times, expected.data(), nullptr, study.intervals};
  if (!series.has_slope()) {
    throw ScanDataError(
        ScanDataError::Part::cases, -1,
        "a trend needs two cases, and not all in the first or in the last interval");
  }
  return series.slope(0);
}

void apply_slope(const ScanStudy& study, StudySet& set, double slope) {
  if (std::abs(slope) * study.intervals > 500)
    throw DataError("adjust.trend", "the trend is too steep for the length of the period");
  each_cell(study, [&](int interval, int site) {
    set.measure(interval, site) *= std::exp(slope * interval);
  });
  keep_the_total(study, set);
}

/// SaTScan adjusts for the weekday as for a covariate with a census on each day, and so gives a
/// quarter of each day's expected cases to the day before, and a quarter to the day after.
void smear_weekdays(const ScanStudy& study, StudySet& set) {
  const int last = study.intervals - 1;
  std::array<double, 7> observed{};
  std::array<double, 7> expected{};
  each_cell(study, [&](int interval, int site) {
    double& measure = set.measure(interval, site);
    measure = static_cast<float>(measure);
    observed.at(interval % 7) += set.cases(interval, site);
    expected.at(interval % 7) += measure * (interval == 0 || interval == last ? 0.75 : 1);
  });
  const TimeTable<double> before = set.measure;
  const auto own = [&](int interval, int site) {
    if (interval < 0 || interval > last || observed.at(interval % 7) == 0) return 0.0;
    return before(interval, site) * observed.at(interval % 7) / expected.at(interval % 7);
  };
  each_cell(study, [&](int interval, int site) {
    set.measure(interval, site) =
        (own(interval - 1, site) + 2 * own(interval, site) + own(interval + 1, site)) / 4;
  });
}

}  // namespace

double intervals_in_a_year(ScanDuration step) {
  using Unit = ScanDuration::Unit;
  return (step.unit == Unit::day     ? 365.25
          : step.unit == Unit::month ? 12
                                     : 1) /
         static_cast<double>(step.count);
}

bool adjust_expectations(const ScanStudy& study, StudySet& set) {
  const ScanAdjustments& adjust = study.options.adjust;
  const auto by_site = [&] {
    if (adjust.space == ScanSpatialAdjustment::none) return;
    standardise(study, set, study.sites(), [](int /*interval*/, int site) { return site; });
  };
  if (study.options.analysis == ScanAnalysis::trends) fitted_slope(study, set);  // or it throws
  if (adjust.trend == ScanTrendAdjustment::log_linear)
    apply_slope(study, set, fitted_slope(study, set));
  if (adjust.trend == ScanTrendAdjustment::given)
    apply_slope(study, set,
                std::log1p(adjust.trend_percent / 100) / intervals_in_a_year(study.step));
  // The margin that the replicates keep is fitted last.
  if (study.stratified_in_time()) by_site();
  if (study.stratified_in_time() || adjust.trend == ScanTrendAdjustment::nonparametric)
    standardise(study, set, study.intervals, [](int interval, int /*site*/) { return interval; });
  if (!study.stratified_in_time()) by_site();
  if (adjust.day_of_week && study.options.satscan_quirks) {
    smear_weekdays(study, set);
  } else if (adjust.day_of_week) {
    standardise(study, set, 7, [](int interval, int /*site*/) { return interval % 7; });
  }
  return adjust.trend != ScanTrendAdjustment::none || adjust.space != ScanSpatialAdjustment::none ||
         adjust.day_of_week;
}

bool remove_cluster(const ScanCluster& cluster, ScanStudy& study) {
  const Baseline baseline = study.model().baseline;
  std::vector<bool> member(study.sites(), cluster.everywhere);
  study.removed.resize(study.sites());
  for (const int location : cluster.members)
    member[study.site_of[location]] = study.removed[study.site_of[location]] = true;
  // The permutation model loses the sites altogether, since their totals are its baseline.
  const auto inside = [&](int interval, int site) {
    const bool after = interval >= cluster.first_interval;
    const bool before = interval <= cluster.last_interval;
    const bool wraps = cluster.last_interval < cluster.first_interval;
    return member[site] &&
           (baseline == Baseline::margins || (wraps ? after || before : after && before));
  };
  bool enough = false;
  for (int k = 0; k < study.sets(); ++k) {
    StudySet& set = study.set(k);
    const bool rounded = !set.rounded_tails.values.empty();
    set.rounded_tails = {};
    if (baseline == Baseline::margins || baseline == Baseline::values) {
      std::size_t kept = 0;
      for (std::size_t r = 0; r < set.case_rows.size(); ++r) {
        if (inside(set.case_rows[r].interval, set.case_rows[r].site)) continue;
        if (!set.outcomes.empty()) set.outcomes[kept] = set.outcomes[r];
        set.case_rows[kept++] = set.case_rows[r];
      }
      set.case_rows.resize(kept);
      set.outcomes.resize(std::min(set.outcomes.size(), kept));
      if (baseline == Baseline::values &&
          !std::ranges::count(set.outcomes, false, &StudySet::Outcome::censored))
        return false;
      tabulate_rows(study, set);
      if (rounded) round_permutation(study, set);
    } else {
      each_cell(study, [&](int interval, int site) {
        if (inside(interval, site)) set.measure(interval, site) = set.cases(interval, site) = 0;
      });
      set.total_cases = std::accumulate(set.cases.values.begin(), set.cases.values.end(), 0.0);
      if (baseline == Baseline::population) keep_the_total(study, set);
      set.total_measure =
          baseline == Baseline::population
              ? set.total_cases
              : std::accumulate(set.measure.values.begin(), set.measure.values.end(), 0.0);
    }
    add_up_shares(set);
    enough = enough || set.total_cases >= (study.model().has_categories() ? 4 : 2);
  }
  settle_sizes(study);
  return enough && (is_purely_temporal(study.options.analysis) ||
                    std::ranges::count(study.removed, false) >= 2);
}

}  // namespace sheaf::detail
