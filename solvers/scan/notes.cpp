#include "sheaf/solvers/scan/detail/notes.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/scan/detail/reach.hpp"

namespace sheaf::detail {
namespace {

std::string in_quotes(const std::string& id) { return "'" + shortened(id) + "'"; }

/// What is missing from a population counts as nobody, which can make a cluster by itself.
void note_population_gaps(const ScanData& data, Notes& notes) {
  const std::vector<ScanCount>& population = data.population;
  std::vector<std::size_t> order(population.size());
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](std::size_t i) {
    return std::tuple(population[i].location, population[i].time, population[i].stratum,
                      population[i].data_set);
  };
  std::ranges::stable_sort(order, {}, key);
  std::vector<bool> repeats(population.size());
  std::vector<std::size_t> dates(data.locations.size());
  std::vector<std::vector<int>> peopled(data.locations.size());  // each location's strata, rising
  std::set<std::int64_t> censuses;
  for (std::size_t k = 0; k < order.size(); ++k) {
    const ScanCount& row = population[order[k]];
    repeats[order[k]] = k > 0 && key(order[k - 1]) == key(order[k]);
    if (dates[row.location] == 0 || population[order[k - 1]].time != row.time)
      ++dates[row.location];
    censuses.insert(row.time);
    std::vector<int>& strata = peopled[row.location];
    const auto place = std::ranges::lower_bound(strata, row.stratum);
    if (row.count > 0 && (place == strata.end() || *place != row.stratum))
      strata.insert(place, row.stratum);
  }

  const auto note_first = [&](const std::vector<ScanCount>& among, const char* code,
                              const char* what, const auto& wrong) {
    std::vector<int> found;
    for (const ScanCount& row : among) {
      if (wrong(row)) found.push_back(row.location);
    }
    if (found.empty()) return;
    notes.push_back({code, std::to_string(found.size()) + " " + what + ", as at the location " +
                               in_quotes(data.locations[found[0]].id)});
  };
  note_first(
      data.population, "repeated_population",
      "rows of population repeat a location, date and group, and are added to it",
      [&](const ScanCount& row) { return static_cast<bool>(repeats[&row - population.data()]); });
  note_first(data.population, "missing_census",
             "locations lack a census that others have, and count as empty then",
             [&](const ScanCount& row) {
               return std::exchange(dates[row.location], censuses.size()) < censuses.size();
             });
  note_first(data.cases, "cases_without_population",
             "rows of cases are in a group that has no population at their location",
             [&](const ScanCount& row) {
               return row.count > 0 &&
                      !std::ranges::binary_search(peopled[row.location], row.stratum);
             });
}

/// Looks at each site alone, and at the windows about the best cluster's centre.
bool rounding_cut_a_window(const ScanStudy& study, const ScanResult& result) {
  const auto cut = [&](double size) {
    return size > study.max_size && size < study.max_size * (1 + 1e-11);
  };
  if (std::ranges::any_of(study.sizes, cut)) return true;
  if (result.clusters.empty() || result.clusters[0].everywhere) return false;
  const auto center = std::ranges::find(study.center_of, result.clusters[0].center);
  double size = 0;
  const int list = static_cast<int>(center - study.center_of.begin()) * study.shape_count();
  return std::ranges::any_of(
      places_in_reach(study, list, study.max_distance),
      [&](const SitePlace& place) { return cut(size += study.sizes[place.second]); });
}

bool has_risk_at_a_shared_site(const ScanData& data, const ScanStudy& study) {
  if (data.known_risks.empty()) return false;
  std::vector<int> sharing(study.sites());
  for (const int site : study.site_of) ++sharing[site];
  return std::ranges::any_of(data.known_risks, [&](const ScanKnownRisk& known) {
    return known.location >= 0 && sharing[study.site_of[known.location]] > 1;
  });
}

/// Those that change this study's method, and not only its ties.
void note_quirks(const ScanData& data, const ScanStudy& study, Notes& notes) {
  const ScanOptions& options = study.options;
  const auto note = [&](bool applies, const std::string& what) {
    if (applies && options.satscan_quirks)
      notes.push_back(
          {"satscan_quirk", "as in SaTScan, " + what + "; satscan_quirks: false avoids that"});
  };
  note(options.analysis == ScanAnalysis::seasonal && options.model == ScanModel::poisson,
       "the last step of the period is in no season");
  note(options.adjust.space == ScanSpatialAdjustment::stratified,
       "the replicates keep each location's cases only on average");
  note(options.adjust.day_of_week && options.model == ScanModel::poisson,
       "half of each weekday's expected cases go to the days beside it");
  note(options.analysis == ScanAnalysis::temporal ||
           (options.include_temporal && options.analysis == ScanAnalysis::retrospective),
       "a further purely temporal cluster is the latest window that qualifies, not the best");
  note(options.listing.gini && options.model == ScanModel::bernoulli,
       "the Gini coefficient holds the expected cases against the number of people");
  note(study.drops_known_risks,
       "of a location's known risks within one step, only the latest counts");
  note(has_risk_at_a_shared_site(data, study),
       "a location's known risk applies to all that are merged with it");
  note(!study.links.empty(),
       "a location's distance is that of the first path found, not the shortest");
}

/// These are not refused, since SaTScan's parameter files set them whatever the study.
void note_unused_options(const ScanStudy& study, Notes& notes) {
  const ScanOptions& options = study.options;
  const auto note = [&](bool applies, const char* text) {
    if (applies) notes.push_back({"unused_option", text});
  };
  const bool prospective = is_prospective(options.analysis);
  note((options.min_cases_high > 2 || options.min_cases_low > 0) &&
           (study.model().has_categories() || options.isotonic ||
            options.analysis == ScanAnalysis::trends),
       "window.min_cases is not used by a scan of categories or trends, or by an isotonic one");
  note(options.days_between_analyses &&
           (!prospective || study.step.unit == ScanDuration::Unit::generic),
       "significance.days_between_analyses is used only by a prospective analysis of dates");
  note(options.iterations && options.iterations->min_recurrence_interval && !prospective,
       "iterations.min_recurrence_interval is used only by a prospective analysis");
  note(options.stop_after && (!options.early_stop || options.gumbel_only),
       "significance.stop_after is not used, since there is no early stop");
}

void note_gini_limit(const ScanStudy& study, Notes& notes) {
  const ScanListing& listing = study.options.listing;
  const double largest = study.listing_limits.back().fraction;
  if (largest >=
      std::min(listing.max_population_fraction.value_or(1), study.options.max_population_fraction))
    return;
  notes.push_back({"gini_limit", "the largest fraction that is tried for Gini clusters is " +
                                     with_digits(largest, 6) +
                                     ", so no larger cluster is listed; add the limit of size to "
                                     "clusters.gini.fractions to lift that"});
}

}  // namespace

std::string shortened(const std::string& id) {
  std::size_t end = std::min<std::size_t>(id.size(), 60);
  while (end > 0 && (static_cast<unsigned char>(id[end]) & 0xC0U) == 0x80) --end;
  std::string shown = id.substr(0, end);
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 127; }, '?');
  return end < id.size() ? shown + "..." : shown;
}

Notes notes_on_data(const ScanData& data, const ScanStudy& study) {
  Notes notes;
  if (!data.population.empty()) note_population_gaps(data, notes);
  if (const std::int64_t merged = std::ssize(data.locations) - study.sites();
      merged > 0 && !is_purely_temporal(study.options.analysis)) {
    notes.push_back(
        {"merged_locations",
         std::to_string(merged) + " of the " + std::to_string(data.locations.size()) +
             " locations repeat another's coordinates; each is merged into the first by id"});
  }
  note_quirks(data, study, notes);
  note_unused_options(study, notes);
  note_gini_limit(study, notes);
  const auto largest = std::ranges::max_element(study.sizes);
  if (*largest > study.max_size * (1 + 1e-11)) {
    const int location = study.location_of[largest - study.sizes.begin()];
    notes.push_back({"oversized_location",
                     "the location " + in_quotes(data.locations[location].id) +
                         " alone passes window.max_population_fraction, so it is in no window"});
  }
  return notes;
}

Notes notes_on_result(const ScanStudy& study, const ScanResult& result) {
  Notes notes;
  if (study.redraws) {
    notes.push_back({"replicates_redrawn",
                     "the saved replicates were drawn by another release's rules, so they "
                     "were all drawn again"});
  }
  if (study.options.satscan_version < std::array{10, 2} && study.windows.size() > 1) {
    notes.push_back(
        {"earlier_rules",
         "satscan_version, or a parameter file's Version, selects the rules from before SaTScan "
         "10.2; a later SaTScan may list other clusters or p-values for the same file"});
  }
  if (study.satscan_rounding && rounding_cut_a_window(study, result)) {
    notes.push_back({"window_at_limit",
                     "a window that holds exactly max_population_fraction is left out, as "
                     "SaTScan's rounding has it; a table of the same data would include it"});
  }
  if (result.stopped_early) {
    const std::optional<int> after = study.options.stop_after;
    const double level = after ? *after / (study.options.replicates + 1.0) : 0.05;
    notes.push_back({"stopped_early",
                     "stopped after " + std::to_string(result.null_maxima.size()) + " of " +
                         std::to_string(study.options.replicates) +
                         " replicates, since no cluster can reach p = " + with_digits(level, 2) +
                         "; significance.early_stop: false runs them all"});
  }
  if (result.clusters.empty()) {
    notes.push_back({"no_cluster", "no window qualifies as a cluster"});
  } else if (!result.clusters[0].p_value) {
    notes.push_back({"no_p_values", "p-values need at least 99 replicates"});
  }
  return notes;
}

}  // namespace sheaf::detail
