#include "sheaf/solvers/scan/detail/channels.hpp"

#include <algorithm>
#include <numeric>

namespace sheaf::detail {
namespace {

bool of_trends(const ScanStudy& study) { return study.options.analysis == ScanAnalysis::trends; }

/// The cells of the intervals that windows reach, `width` values to each set.
template <class Add>
std::vector<double> lay_out(const ScanStudy& study, int width, std::int64_t size, const Add& add) {
  std::vector<double> table(size);
  for (int interval = study.first_reached; interval < study.intervals; ++interval) {
    const std::int64_t row = of_trends(study) ? 0 : interval - study.first_reached;
    double* cell = table.data() + row * study.sites() * study.sets() * width;
    for (int site = 0; site < study.sites(); ++site) {
      for (int set = 0; set < study.sets(); ++set, cell += width)
        add(study, set, interval, site, cell);
    }
  }
  return table;
}

double sum_of(const TimeTable<double>& table) {
  return std::accumulate(table.values.begin(), table.values.end(), 0.0);
}

}  // namespace

WindowRules window_rules(const ScanStudy& study) {
  const ScanOptions& options = study.options;
  const bool unordered = options.model == ScanModel::multinomial;
  WindowRules rules{
      options.rates != ScanRates::low || unordered,
      options.rates != ScanRates::high,
      options.combination == ScanCombination::adjust && study.sets() > 1 &&
          !study.model().has_categories(),
      options.model == ScanModel::permutation || options.model == ScanModel::exponential,
      options.min_cases_high,
      options.min_cases_low,
      options.min_risk_high.value_or(0),
      options.max_risk_low.value_or(-1)};
  if (study.model().has_categories() || of_trends(study)) rules.fewest_high = rules.fewest_low = 0;
  if (options.model != ScanModel::normal) return rules;
  if (rules.low) rules.fewest_low = std::max(rules.fewest_low, 2);
  if (options.satscan_quirks) std::swap(rules.fewest_high, rules.fewest_low);
  return rules;
}

std::vector<double> penalties_of(const ScanStudy& study) {
  std::vector<double> penalties(study.shapes.size());
  std::ranges::transform(study.shapes, penalties.begin(), &WindowShape::penalty);
  return penalties;
}

Channels::Channels(const ScanStudy& study)
    : rows(of_trends(study) ? 1 : study.intervals - study.first_reached),
      varying(study.model().baseline == Baseline::region
                  ? 2
                  : with_score(study, [](const auto& score) { return score.varying; })),
      fixed(with_score(study, [](const auto& score) { return score.fixed; })),
      parts(of_trends(study) ? study.intervals : static_cast<int>(study.categories.size())),
      row_size(std::int64_t{study.sites()} * study.sets() * varying),
      table_size(rows * row_size + 2) {}

void add_varying(const ScanStudy& study, int set, int interval, int site, double* sums) {
  const StudySet& own = study.set(set);
  const Likelihood likelihood = study.model().likelihood;
  if (likelihood == Likelihood::area) {
    std::copy_n(study.points[study.draw_order[site]].begin(), 2, sums);  // as the centres are
  } else if (likelihood == Likelihood::normal) {
    sums[0] += own.further[0](interval, site);
  } else if (study.model().has_categories()) {
    for (std::size_t k = 0; k < own.further.size(); ++k) sums[k] += own.further[k](interval, site);
  } else {
    sums[0] += own.cases(interval, site);
    if (likelihood == Likelihood::exponential) sums[1] += own.measure(interval, site);
    if (of_trends(study)) sums[1] += 1.0 * interval * own.cases(interval, site);
  }
}

void add_fixed(const ScanStudy& study, int set, int interval, int site, double* sums) {
  if (study.model().likelihood != Likelihood::exponential)
    sums[of_trends(study) ? interval : 0] += study.set(set).measure(interval, site);
}

std::vector<double> varying_table(const ScanStudy& study) {
  const Channels channels(study);
  std::vector<double> table = lay_out(study, channels.varying, channels.table_size, add_varying);
  finish_table(study, set_parts(study), table.data(), 1);
  return table;
}

std::vector<double> fixed_table(const ScanStudy& study) {
  const Channels channels(study);
  const std::int64_t row = std::int64_t{study.sites()} * study.sets() * channels.fixed;
  std::vector<double> table = lay_out(study, channels.fixed, channels.rows * row, add_fixed);
  for (std::int64_t i = std::ssize(table) - row; i-- > 0;) table[i] += table[i + row];
  return table;
}

std::vector<double> set_parts(const ScanStudy& study) {
  std::vector<double> parts;
  for (int set = 0; set < study.sets() && study.model().has_categories(); ++set) {
    for (const TimeTable<double>& category : study.set(set).further)
      parts.push_back(sum_of(category));
  }
  for (int interval = 0; interval < study.intervals && of_trends(study); ++interval) {
    const auto row = study.measure.values.begin() + std::int64_t{interval} * study.sites();
    parts.push_back(std::accumulate(row, row + study.sites(), 0.0));
  }
  return parts;
}

std::vector<SetTotals> set_totals(const ScanStudy& study, std::span<const TimeWindow> windows) {
  const bool stratified = study.stratified_in_time();
  std::vector<SetTotals> totals((stratified ? windows.size() : 1) * study.sets());
  for (int k = 0; k < study.sets(); ++k) {
    const StudySet& set = study.set(k);
    if (!stratified) {
      totals[k] = study.options.model == ScanModel::normal
                      ? SetTotals{set.total_cases, sum_of(set.further[0]), sum_of(set.further[1])}
                      : SetTotals{set.total_cases, set.total_measure, 0};
      continue;
    }
    std::vector<SetTotals> before(study.intervals + 1);
    for (int interval = 0; interval < study.intervals; ++interval) {
      SetTotals& sum = before[interval + 1] = before[interval];
      for (int site = 0; site < study.sites(); ++site) {
        sum.cases += set.cases(interval, site);
        sum.measure += set.measure(interval, site);
      }
    }
    for (std::size_t w = 0; w < windows.size(); ++w) {
      const SetTotals& start = before[windows[w].first];
      const SetTotals& end = before[windows[w].last + 1];
      totals[w * study.sets() + k] = {end.cases - start.cases, end.measure - start.measure, 0};
    }
  }
  return totals;
}

void finish_table(const ScanStudy& study, std::span<const double> parts, double* table,
                  int stride) {
  const Channels channels(study);
  const std::int64_t cells = channels.rows * channels.row_size;
  for (std::int64_t i = cells - channels.row_size; i-- > 0;)
    table[i * stride] += table[(i + channels.row_size) * stride];
  if (!of_trends(study)) return;
  double times = 0;
  for (std::int64_t i = 1; i < cells; i += 2) times += table[i * stride];
  table[cells * stride] = times;
  table[(cells + 1) * stride] =
      TrendScore::best_slope({study.total_cases, times, parts.data(), nullptr, study.intervals}, 0);
}

std::vector<TimeWindow> distinct_windows(const ScanStudy& study) {
  if (study.model().baseline != Baseline::values || study.windows.size() == 1) return study.windows;
  std::vector<bool> used(study.intervals);
  for (int k = 0; k < study.sets(); ++k) {
    for (const StudySet::Case& row : study.set(k).case_rows) used[row.interval] = true;
  }
  const bool alive = is_prospective(study.options.analysis);
  std::vector<TimeWindow> windows;
  std::ranges::copy_if(study.windows, std::back_inserter(windows), [&](const TimeWindow& w) {
    const int length = w.last - w.first + 1;
    return length == study.options.min_duration || length == study.intervals ||
           (used[w.first] && (alive || used[w.last % study.intervals]));
  });
  return windows;
}

}  // namespace sheaf::detail
