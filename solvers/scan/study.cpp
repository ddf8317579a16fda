#include "sheaf/solvers/scan/detail/study.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/scan/detail/draws.hpp"

namespace sheaf::detail {
namespace {

constexpr int most_intervals = 100000;
constexpr double most_windows = 1e8;

int count_intervals(const ScanData& data, ScanAnalysis analysis) {
  if (analysis == ScanAnalysis::spatial) return 1;
  if (data.boundaries.size() > most_intervals + 1) {
    throw std::length_error("the period has more than the limit of 100,000 intervals");
  }
  const int intervals = static_cast<int>(data.boundaries.size()) - 1;
  require(intervals > 1, "a space-time analysis needs at least two intervals");
  if (analysis != ScanAnalysis::seasonal) return intervals;
  const ScanPeriod period(data.boundaries.front(), data.boundaries.back() - 1, data.step);
  require(period.boundaries() == data.boundaries, "the intervals must each be one step long");
  return static_cast<int>(seasons_of(period).boundaries().size()) - 1;
}

void list_windows(ScanStudy& study) {
  const ScanOptions& options = study.options;
  const int intervals = study.intervals;
  if (options.analysis == ScanAnalysis::spatial || options.analysis == ScanAnalysis::trends) {
    study.windows = {{0, intervals - 1}};
    return;
  }
  const int longest = options.max_duration.value_or(intervals / 2);
  require(options.min_duration >= 1 && options.min_duration <= longest,
          "the least duration must be at least one interval, and no more than the greatest",
          options.min_duration);
  require(longest <= intervals, "the greatest duration must be within the intervals of the period",
          longest);
  const bool alive = is_prospective(options.analysis);
  if (!alive &&
      static_cast<double>(longest - options.min_duration + 1) * intervals > most_windows) {
    throw std::length_error(
        "the intervals times the durations are more than the limit of 100 million");
  }
  study.first_reached = alive && !options.include_spatial ? intervals - longest : 0;
  for (int length = options.min_duration; length <= longest; ++length) {
    const int end = intervals + (options.analysis == ScanAnalysis::seasonal ? length - 1 : 0);
    for (int last = alive ? intervals - 1 : length - 1; last < end; ++last) {
      study.windows.push_back({last - length + 1, last});
    }
  }
  if (options.include_spatial) study.windows.push_back({0, intervals - 1});
}

/// The most that a window may hold at this fraction.
ListingLimit limit_at(const ScanStudy& study, double fraction, double total, double distance) {
  if (is_purely_temporal(study.options.analysis)) return {fraction, 1e300, HUGE_VAL};
  if (study.model().baseline == Baseline::region)
    return {fraction, 1e300,
            std::min(distance, std::sqrt(study.area / std::numbers::pi) * fraction)};
  // Equality is allowed. SaTScan's rounding decides it if that is known, as for whole numbers.
  const bool whole =
      study.model().baseline == Baseline::controls || study.model().baseline == Baseline::values;
  const bool exact = !study.rounded_tails.values.empty() || (whole && study.satscan_rounding);
  return {fraction, fraction * total * (exact ? 1 : 1 + 1e-11), distance};
}

/// Whether release 0.1.0 may have found other maxima.
bool replicates_have_changed(const ScanData& data, const ScanStudy& study) {
  return data.satscan_rounding || study.intervals > 1 ||
         std::ranges::any_of(data.population, &ScanCount::whole_day);
}

double bytes_of(const ScanData& data) {
  return static_cast<double>(
      sizeof(ScanLocation) * data.locations.size() + sizeof(ScanPoint) * data.centers.size() +
      sizeof(ScanCount) * (data.cases.size() + data.controls.size() + data.population.size()));
}

}  // namespace

void settle_sizes(ScanStudy& study) {
  const ScanOptions& options = study.options;
  const bool timed = study.model().likelihood == Likelihood::exponential;
  study.sizes.assign(study.sites(), 0);
  double total = 0;
  for (int k = 0; k < study.sets(); ++k) {
    const StudySet& set = study.set(k);
    const bool rounded = !set.rounded_tails.values.empty();
    if (!timed) total += rounded ? set.rounded_total : set.total_measure;
    for (int site = 0; site < study.sites() && !timed; ++site)
      study.sizes[site] += rounded ? set.rounded_tails(0, site) : set.shares[site];
    for (std::size_t row = 0; row < set.case_rows.size() && timed; ++row) {
      study.sizes[set.case_rows[row].site] += set.case_rows[row].count;
      total += set.case_rows[row].count;
    }
  }
  const ListingLimit widest =
      limit_at(study, options.max_population_fraction, total, study.max_distance);
  study.max_size = widest.size;
  study.max_distance = widest.distance;

  const ScanListing& listing = options.listing;
  const double most = std::min(listing.max_population_fraction.value_or(1), widest.fraction);
  std::vector<double> fractions = listing.gini ? listing.gini->fractions : std::vector{most};
  std::erase_if(fractions, [&](double fraction) { return fraction > most; });
  require(!fractions.empty(), "every fraction for Gini clusters is above the limit of size");
  std::ranges::sort(fractions);
  const double distance = std::min(
      study.max_distance, listing.max_radius.value_or(HUGE_VAL) / (study.geographic ? 1000 : 1));
  study.listing_limits.clear();
  for (const double fraction : fractions)
    study.listing_limits.push_back(limit_at(study, fraction, total, distance));
}

bool ScanStudy::has_plain_counts() const {
  const bool counts =
      model().likelihood == Likelihood::poisson || model().likelihood == Likelihood::binomial;
  return counts && sets() == 1 && !stratified_in_time() && !options.isotonic &&
         !options.include_temporal &&
         (options.analysis == ScanAnalysis::spatial || is_space_time(options.analysis));
}

ScanStudy::ScanStudy(const ScanData& data, const ScanOptions& given)
    : options(given),
      geographic(data.geographic),
      satscan_rounding(data.satscan_rounding),
      has_coordinates(data.has_coordinates),
      step(data.step),
      max_distance(given.max_radius.value_or(HUGE_VAL) / (data.geographic ? 1000 : 1)) {
  check_options(data, options);
  intervals = count_intervals(data, options.analysis);
  first_weekday = static_cast<int>((data.boundaries.front() % 7 + 11) % 7);  // 0 is a Thursday
  list_windows(*this);
  place_sites(data, *this);
  count_cases(data, *this);
  settle_sizes(*this);
  if (!follows_paths())
    strips = SiteStrips(points, centers,
                        max_distance * std::ranges::max(shapes, {}, &WindowShape::ratio).ratio);
  data_bytes = bytes_of(data);
  if (options.model == ScanModel::poisson && options.replicates > 0)
    log_factorials = tabulate_log_factorials(total_cases);
  const ScanState& resume = options.resume;
  require(resume.maxima.size() == resume.centers.size() &&
              std::ssize(resume.maxima) <= options.replicates &&
              std::ranges::all_of(resume.centers,
                                  [&](std::int64_t passed) {
                                    return passed >= 0 && passed <= std::ssize(centers);
                                  }),
          "the state to resume from is not of this scan");
  redraws = !resume.maxima.empty() && resume.rules != scan_rules &&
            (resume.rules != 0 || replicates_have_changed(data, *this));
  if (redraws) options.resume = {};
  options.resume.rules = scan_rules;
}

}  // namespace sheaf::detail
