#pragma once

// A study as the sums that its score takes. Each data set has channels that vary between
// replicates, and fixed ones.

#include "sheaf/solvers/scan/detail/scores.hpp"
#include "sheaf/solvers/scan/detail/study.hpp"

namespace sheaf::detail {

/// Calls body(score) with the study's own.
template <class Body>
auto with_score(const ScanStudy& study, const Body& body) {
  const Likelihood likelihood = study.model().likelihood;
  const bool quirks = study.options.satscan_quirks;
  if (study.options.analysis == ScanAnalysis::trends)
    return body(TrendScore{quirks, study.intervals});
  if (study.model().has_categories())
    return body(CategoryScore{likelihood == Likelihood::ordinal,
                              static_cast<int>(study.categories.size())});
  if (likelihood == Likelihood::exponential) return body(ExponentialScore{});
  if (likelihood == Likelihood::normal) return body(NormalScore{quirks});
  return body(CountScore{likelihood == Likelihood::binomial});
}

WindowRules window_rules(const ScanStudy& study);
/// Of each shape.
std::vector<double> penalties_of(const ScanStudy& study);

/// A table's row r holds the sums from interval first_reached + r to the end, by site, set and
/// channel. Trends have one row. The continuous model's varying channels are x and y.
struct Channels {
  explicit Channels(const ScanStudy& study);

  int rows;
  int varying;  ///< Of each set.
  int fixed;
  int parts;                ///< Of WindowSums::parts, for each set.
  std::int64_t row_size;    ///< Of the varying channels.
  std::int64_t table_size;  ///< Of a replicate, whose WindowSums::overall follow the rows.
};

/// Adds a cell's channels to these.
void add_varying(const ScanStudy& study, int set, int interval, int site, double* sums);
void add_fixed(const ScanStudy& study, int set, int interval, int site, double* sums);

/// The data's own table, as that of a replicate.
std::vector<double> varying_table(const ScanStudy& study);
std::vector<double> fixed_table(const ScanStudy& study);
/// WindowSums::parts, by set.
std::vector<double> set_parts(const ScanStudy& study);
/// By set; and before that by window, if the replicates are stratified in time.
std::vector<SetTotals> set_totals(const ScanStudy& study, std::span<const TimeWindow> windows);

/// Makes a table of its cells, whose values are `stride` apart. `parts` is from set_parts.
void finish_table(const ScanStudy& study, std::span<const double> parts, double* table, int stride);

/// Without those that only add intervals in which no replicate has anything.
std::vector<TimeWindow> distinct_windows(const ScanStudy& study);

}  // namespace sheaf::detail
