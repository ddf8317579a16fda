// The cases, and what each model expects of them.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <tuple>

#include "sheaf/solvers/scan/detail/study.hpp"

namespace sheaf::detail {
namespace {

using Part = ScanDataError::Part;

/// Returns the total. Rows of a census may be fractional, and lie outside the period.
double check_rows(const ScanData& data, const std::vector<ScanCount>& rows, Part part,
                  bool strata) {
  double total = 0;
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    const auto require = [&](bool holds, const char* cause) {
      if (!holds) throw ScanDataError(part, i, cause);
    };
    const ScanCount& row = rows[i];
    require(row.location >= 0 && row.location < std::ssize(data.locations),
            "the location is unknown");
    require(row.stratum == 0 || (strata && row.stratum > 0),
            "the model cannot adjust for this stratum");
    require(!(row.count < 0), "the count is negative");
    require(row.count < 1e30, "the count is not finite, or is beyond 1e30");
    if (part == Part::population) continue;
    require(row.count == std::floor(row.count), "the count is not a whole number");
    require(row.count == 0 ||
                (row.time >= data.boundaries.front() && row.time < data.boundaries.back()),
            "the date is outside the period");
    require((total += row.count) <= std::numeric_limits<int>::max(),
            "the counts add up to more than the limit of 2,147,483,647");
  }
  return total;
}

constexpr int most_sets = 100;
constexpr std::size_t most_categories = 1000;

/// A seasonal analysis lays the years on one another.
Timeline timeline_of(const ScanData& data, const ScanStudy& study) {
  if (study.intervals == 1) return {{data.boundaries.front(), data.boundaries.back()}, {0}};
  Timeline timeline{data.boundaries, {}};
  const bool seasonal = study.options.analysis == ScanAnalysis::seasonal;
  for (std::size_t k = 0; k + 1 < data.boundaries.size(); ++k) {
    int interval = static_cast<int>(k);
    if (seasonal && data.step.unit != ScanDuration::Unit::generic) {
      using namespace std::chrono;
      const year_month_day date = sys_days(days(data.boundaries[k]));
      const day own = date.month() == February ? std::min(date.day(), day(28)) : date.day();
      interval = static_cast<int>(
          data.step.unit == ScanDuration::Unit::month
              ? (date.month() - January).count()
              : sys_days(year(1970) / date.month() / own).time_since_epoch().count());
    }
    timeline.intervals.push_back(interval);
  }
  if (seasonal && study.options.satscan_quirks && study.options.model == ScanModel::poisson)
    timeline.intervals.back() = -1;
  return timeline;
}

/// Within each stratum, the site's cases times the interval's, over all of them.
void expect_by_margins(StudySet& set) {
  for (auto first = set.case_rows.begin(); first != set.case_rows.end();) {
    std::map<int, double> by_site;
    std::map<int, double> by_interval;
    double total = 0;
    for (const int stratum = first->stratum;
         first != set.case_rows.end() && first->stratum == stratum; ++first) {
      by_site[first->site] += first->count;
      by_interval[first->interval] += first->count;
      total += first->count;
    }
    const std::vector<std::pair<int, double>> sites(by_site.begin(), by_site.end());
    for (const auto& [interval, then] : by_interval) {
      for (const auto& [site, there] : sites) set.measure(interval, site) += there * then / total;
    }
  }
}

/// Fills in the measure and the further tables of a model with values.
void tabulate_values(const ScanStudy& study, StudySet& set) {
  const Likelihood likelihood = study.model().likelihood;
  double sum = 0;
  for (std::size_t r = 0; r < set.case_rows.size(); ++r)
    sum += set.case_rows[r].count * set.outcomes[r].value;
  const std::size_t tables = likelihood == Likelihood::exponential ? 1
                             : likelihood == Likelihood::normal    ? 2
                                                                   : study.categories.size();
  set.further.assign(tables, set.measure);
  set.has_category.resize(study.categories.size());
  for (std::size_t r = 0; r < set.case_rows.size(); ++r) {
    const auto [stratum, interval, site, count] = set.case_rows[r];
    double& value = set.outcomes[r].value;
    if (likelihood == Likelihood::exponential) {
      value *= set.total_cases / sum;  // so that a time is the cases expected in it
      set.measure(interval, site) += count * value;
      set.further[0](interval, site) += count;
      continue;
    }
    set.measure(interval, site) += count;
    if (likelihood == Likelihood::normal) {
      const double excess = value - sum / set.total_cases;
      set.further[0](interval, site) += count * value;
      set.further[1](interval, site) += count * excess * excess;
    } else {
      set.further[static_cast<std::size_t>(value)](interval, site) += count;
      set.has_category[static_cast<std::size_t>(value)] = true;
    }
  }
}

/// Builds one data set from data that hold no other.
class SetCounter {
 public:
  SetCounter(const ScanData& data, ScanStudy& study, const Timeline& timeline, StudySet& set)
      : data_(data), study_(study), timeline_(timeline), set_(set) {}

  void count() {
    const Baseline baseline = study_.model().baseline;
    set_.total_cases = check_rows(data_, data_.cases, Part::cases, study_.model().covariates);
    const double controls = check_rows(data_, data_.controls, Part::controls, false);
    check_rows(data_, data_.population, Part::population, true);
    if (set_.total_cases == 0) throw ScanDataError(Part::cases, -1, "there are no cases");
    if (baseline == Baseline::controls && controls == 0)
      throw ScanDataError(Part::controls, -1, "there are no controls");
    set_.total_measure = set_.total_cases + controls;
    set_.cases = {study_.sites(),
                  std::vector<int>(std::int64_t{study_.intervals} * study_.sites())};
    if (baseline == Baseline::population) count_against_population();
    if (baseline == Baseline::controls) count_against_controls();
    if (baseline == Baseline::margins) list_for_permutation();
    if (baseline == Baseline::values) list_values();
    add_up_shares(set_);
  }

 private:
  /// Calls body(row, interval, site) for those that are not empty.
  template <class Body>
  void each_row(const std::vector<ScanCount>& rows, const Body& body) const {
    const std::vector<std::int64_t>& starts = timeline_.boundaries;
    for (const ScanCount& row : rows) {
      if (row.count == 0) continue;  // check_rows has seen that the others are within the period
      const int interval =
          timeline_.intervals[std::ranges::upper_bound(starts, row.time) - starts.begin() - 1];
      if (interval >= 0) body(row, interval, study_.site_of[row.location]);
    }
  }

  [[noreturn]] void fail(const ScanCount& row, const char* cause) const {
    throw ScanDataError(Part::cases, &row - data_.cases.data(), cause);
  }

  [[nodiscard]] int weekday(int interval) const {
    return study_.options.adjust.day_of_week ? (study_.first_weekday + interval) % 7 : 0;
  }

  void add_cases() {
    each_row(data_.cases, [&](const ScanCount& row, int interval, int site) {
      set_.cases(interval, site) += static_cast<int>(row.count);
    });
  }

  void count_against_population() {
    add_cases();
    study_.drops_known_risks = expect_by_population(data_, study_, timeline_, set_);
    each_row(data_.cases, [&](const ScanCount& row, int interval, int site) {
      if (set_.measure(interval, site) > 0) return;
      fail(row, data_.known_risks.empty()
                    ? "there are cases but no population at this location"
                    : "there are cases but no population, or a known risk of 0, at this location");
    });
    if (!adjust_expectations(study_, set_) && data_.known_risks.empty() &&
        study_.options.analysis != ScanAnalysis::seasonal)
      settle_rounding(data_, study_, set_);
  }

  void count_against_controls() {
    add_cases();
    set_.measure = {study_.sites(), std::vector<double>(set_.cases.values.size())};
    for (const std::vector<ScanCount>* rows : {&data_.cases, &data_.controls}) {
      each_row(*rows, [&](const ScanCount& row, int interval, int site) {
        set_.measure(interval, site) += row.count;
      });
    }
  }

  [[nodiscard]] std::vector<int> ranks_by_id() const {
    std::vector<int> rank(study_.sites());
    for (int r = 0; r < study_.sites(); ++r) rank[study_.draw_order[r]] = r;
    return rank;
  }

  void list_for_permutation() {
    // The weekday is one more covariate. Strata are drawn as they first appear in a data set.
    const bool renumber = study_.options.adjust.day_of_week || study_.sets() > 1;
    std::map<std::array<int, 2>, int> strata;
    each_row(data_.cases, [&](const ScanCount& row, int interval, int site) {
      const auto next = static_cast<int>(strata.size());
      const int stratum =
          renumber ? strata.try_emplace({row.stratum, weekday(interval)}, next).first->second
                   : row.stratum;
      set_.case_rows.push_back({stratum, interval, site, static_cast<int>(row.count)});
    });
    const std::vector<int> rank = ranks_by_id();
    // Before version 10, the intervals that no window reaches were one.
    const int earliest = study_.options.satscan_version[0] < 10 ? study_.first_reached - 1 : 0;
    std::ranges::sort(set_.case_rows, {}, [&](const StudySet::Case& row) {
      return std::tuple(row.stratum, -std::max(row.interval, earliest), rank[row.site]);
    });
    tabulate_rows(study_, set_);
    settle_rounding(data_, study_, set_);
  }

  void list_values() {
    const bool timed = study_.model().likelihood == Likelihood::exponential;
    const bool by_category = study_.model().has_categories();
    std::vector<std::pair<StudySet::Case, StudySet::Outcome>> rows;
    each_row(data_.cases, [&](const ScanCount& row, int interval, int site) {
      if (timed && !(row.value > 0)) fail(row, "a survival time must be above 0");
      if (row.censored && !timed) fail(row, "only the exponential model has censored cases");
      const auto category = static_cast<double>(
          std::ranges::lower_bound(study_.categories, row.value) - study_.categories.begin());
      rows.push_back({{weekday(interval), interval, site, static_cast<int>(row.count)},
                      {by_category ? category : row.value, row.censored}});
    });
    const std::vector<int> rank = ranks_by_id();
    std::ranges::stable_sort(rows, {}, [&](const auto& row) {
      const auto& [place, outcome] = row;
      return by_category
                 ? std::tuple(place.stratum, outcome.value, place.interval, rank[place.site])
                 : std::tuple(place.stratum, 0.0, 0, 0);
    });
    for (const auto& [place, outcome] : rows) {
      set_.case_rows.push_back(place);
      set_.outcomes.push_back(outcome);
    }
    if (!timed && std::ranges::all_of(set_.outcomes, [&](const StudySet::Outcome& outcome) {
          return outcome.value == set_.outcomes[0].value;
        }))
      throw ScanDataError(Part::cases, -1, "all the cases have the same value");
    tabulate_rows(study_, set_);
    if (set_.total_cases == 0) throw ScanDataError(Part::cases, -1, "all the cases are censored");
  }

  const ScanData& data_;
  ScanStudy& study_;
  const Timeline& timeline_;
  StudySet& set_;
};

constexpr std::array counted_parts{std::pair{Part::cases, &ScanData::cases},
                                   std::pair{Part::controls, &ScanData::controls},
                                   std::pair{Part::population, &ScanData::population}};

int count_sets(const ScanData& data) {
  int sets = 1;
  for (const auto& [part, rows] : counted_parts) {
    for (const ScanCount& row : data.*rows) {
      if (row.data_set < 0 || row.data_set >= most_sets) {
        throw ScanDataError(part, &row - (data.*rows).data(),
                            "this is beyond the limit of 100 data sets");
      }
      sets = std::max(sets, row.data_set + 1);
    }
  }
  return sets;
}

/// Returns the categories, if the model has them.
std::vector<double> check_values(const ScanData& data, const ModelRules& model) {
  std::set<double> values;
  for (const ScanCount& row : data.cases) {
    const auto require = [&](bool holds, const char* cause) {
      if (!holds) throw ScanDataError(Part::cases, &row - data.cases.data(), cause);
    };
    require(std::abs(row.value) < 1e100, "the value is not finite, or is beyond 1e100");
    if (model.has_categories() && row.count > 0) values.insert(row.value);
    require(values.size() <= most_categories, "this passes the limit of 1,000 categories");
  }
  return {values.begin(), values.end()};
}

void count_one_of_several(const ScanData& data, ScanStudy& study, const Timeline& timeline, int k) {
  ScanData own = data;
  for (const auto& [part, rows] : counted_parts)
    std::erase_if(own.*rows, [&](const ScanCount& row) { return row.data_set != k; });
  try {
    SetCounter(own, study, timeline, study.set(k)).count();
  } catch (const ScanDataError& error) {
    const auto* const counted =
        std::ranges::find(counted_parts, error.part(), [](const auto& pair) { return pair.first; });
    if (counted == counted_parts.end()) throw;
    std::int64_t index = -1;
    for (std::int64_t left = error.index(); left >= 0;)
      left -= (data.*counted->second)[++index].data_set == k ? 1 : 0;
    throw ScanDataError(error.part(), index,
                        "in data set " + std::to_string(k + 1) + ", " + error.what());
  }
}

}  // namespace

void add_up_shares(StudySet& set) {
  const std::int64_t sites = set.measure.locations;
  set.shares.assign(sites, 0);
  for (std::int64_t row = 0; row < std::ssize(set.measure.values); row += sites) {
    for (std::int64_t site = 0; site < sites; ++site)
      set.shares[site] += set.measure.values[row + site];
  }
}

void tabulate_rows(const ScanStudy& study, StudySet& set) {
  std::ranges::fill(set.cases.values, 0);
  set.measure = {study.sites(), std::vector<double>(set.cases.values.size())};
  set.total_cases = 0;
  for (std::size_t r = 0; r < set.case_rows.size(); ++r) {
    if (!set.outcomes.empty() && set.outcomes[r].censored) continue;
    const StudySet::Case& row = set.case_rows[r];
    set.cases(row.interval, row.site) += row.count;
    set.total_cases += row.count;
  }
  set.total_measure = set.total_cases;
  if (study.model().baseline == Baseline::margins) {
    expect_by_margins(set);
  } else {
    tabulate_values(study, set);
  }
}

void count_cases(const ScanData& data, ScanStudy& study) {
  if (study.model().baseline == Baseline::region) {
    study.cases = {study.sites(), std::vector(study.sites(), 1)};
    study.measure = {study.sites(), std::vector(study.sites(), 1.0)};
    study.total_cases = study.total_measure = study.sites();
    add_up_shares(study);
    return;
  }
  study.further_sets.resize(count_sets(data) - 1);
  if (study.sets() > 1 &&
      (study.options.isotonic || study.options.analysis == ScanAnalysis::trends))
    throw DataError("data", "an isotonic scan, or one of trends, takes one data set");
  if (study.sets() > 1 && study.options.listing.gini &&
      study.options.combination != ScanCombination::adjust)
    throw DataError("clusters.gini", "several data sets have Gini clusters only if they adjust");
  double cell_bytes = data.satscan_rounding ? 40 : 32;
  if (study.model().baseline == Baseline::values) {
    study.categories = check_values(data, study.model());
    cell_bytes += 8.0 * static_cast<double>(study.categories.size() + 2);
  }
  require_memory(Space::openmp, cell_bytes * study.intervals * study.sites() * study.sets(),
                 "the table of locations and intervals");
  const Timeline timeline = timeline_of(data, study);
  if (study.sets() == 1) return SetCounter(data, study, timeline, study).count();
  bool rounded = true;
  for (int k = 0; k < study.sets(); ++k) {
    count_one_of_several(data, study, timeline, k);
    rounded = rounded && !study.set(k).rounded_tails.values.empty();
  }
  // A tie is broken on the rounded sums of all the sets, or of none.
  for (int k = 0; k < study.sets() && !rounded; ++k) study.set(k).rounded_tails = {};
}

}  // namespace sheaf::detail
