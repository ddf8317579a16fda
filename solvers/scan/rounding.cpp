// SaTScan compares sums of expected cases without a tolerance, so their last bits decide whether a
// window at the limit of size is in, and which of two equal windows is reported. Both are common in
// sparse or even data. This file finds the expected cases once more, each operation in the order
// that gives those bits. They only break ties: results come from the study's own measure.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "sheaf/solvers/scan/detail/study.hpp"

namespace sheaf::detail {
namespace {

/// A corner of the populations' broken line, which has the value of a census.
struct Knot {
  double time;
  std::int64_t census;
};

/// From the last at or before `start` to the first at or after `end`.
std::vector<Knot> knots_over(const CensusTimes& times, double start, double end) {
  std::vector<Knot> knots;
  if (static_cast<double>(times.starts[0]) > start) knots.push_back({start, times.starts[0]});
  for (std::size_t c = 0; c < times.starts.size(); ++c) {
    for (std::int64_t time = times.starts[c]; time <= times.ends[c]; ++time) {
      if (static_cast<double>(time) <= start) knots.clear();
      knots.push_back({static_cast<double>(time), times.starts[c]});
      if (knots.back().time >= end) return knots;
    }
  }
  knots.push_back({end, times.starts.back()});
  return knots;
}

/// Each knot's weight in the mean population over the period.
std::vector<double> weights_of(std::span<const Knot> knots, double start, double end) {
  const std::size_t last = knots.size() - 1;
  const auto at = [&](std::size_t k) { return knots[k].time; };
  const double first_gap = at(1) - at(0);
  if (last == 1) {
    return {(2 * at(1) - start - end) / 2 / first_gap, (start + end - 2 * at(0)) / 2 / first_gap};
  }
  const double period = end - start;
  const double last_gap = at(last) - at(last - 1);
  const double head = at(1) - start;
  const double tail = end - at(last - 1);
  std::vector<double> weights{head / first_gap * head / 2 / period};
  for (std::size_t k = 1; k < last; ++k) {
    const double rise = k == 1 ? head * (1 + (start - at(0)) / first_gap) : at(k) - at(k - 1);
    const double fall =
        k + 1 == last ? tail * (1 + (at(last) - end) / last_gap) : at(k + 1) - at(k);
    weights.push_back((last == 2 ? rise / period + fall / period : (rise + fall) / period) / 2);
  }
  weights.push_back(tail / last_gap * tail / 2 / period);
  return weights;
}

/// Calls body(site, stratum, its people at each knot), for the sites by id, and for each one's
/// strata as they first appear.
template <class Body>
void each_population(const ScanData& data, const ScanStudy& study, std::span<const Knot> knots,
                     const Body& body) {
  std::vector<std::vector<const ScanCount*>> rows(study.sites());
  for (const ScanCount& row : data.population) rows[study.site_of[row.location]].push_back(&row);
  for (const int site : study.draw_order) {
    std::vector<int> strata;
    std::map<int, std::vector<float>> people;
    for (const ScanCount* row : rows[site]) {
      const auto [own, added] = people.try_emplace(row->stratum, knots.size());
      if (added) strata.push_back(row->stratum);
      for (const Knot& knot : std::ranges::equal_range(knots, row->time, {}, &Knot::census))
        own->second[&knot - knots.data()] += static_cast<float>(row->count);
    }
    for (const int stratum : strata) body(site, stratum, people[stratum]);
  }
}

/// The area under the broken line in each interval: the whole trapezia that reach into it, less
/// what they have outside. `line` is one site's cases per period at each knot.
void integrate(std::span<const Knot> knots, std::span<const double> line,
               std::span<const double> boundaries, int site, TimeTable<double>& expected) {
  const auto knot_before = [&](double time) -> std::size_t {
    return std::ranges::upper_bound(knots, time, {}, &Knot::time) - knots.begin() - 1;
  };
  const auto height = [&](double time) {
    const std::size_t k = knot_before(time);
    if (k + 1 == knots.size()) return line[k];
    const double later = (time - knots[k].time) / (knots[k + 1].time - knots[k].time);
    return later * line[k + 1] + (1 - later) * line[k];
  };
  const auto area = [](double a, double b, double width) { return (a + b) / 2 * width; };
  for (int interval = 0; interval + 1 < std::ssize(boundaries); ++interval) {
    const double from = boundaries[interval];
    const double to = boundaries[interval + 1];
    const std::size_t first = knot_before(from);
    std::size_t k = first;
    double sum = 0;
    for (; knots[k].time < to; ++k)
      sum += area(line[k], line[k + 1], knots[k + 1].time - knots[k].time);
    sum -= area(line[first], height(from), from - knots[first].time);
    sum -= area(line[k], height(to), knots[k].time - to);
    expected(interval, site) = sum / (boundaries.back() - boundaries.front());
  }
}

void round_poisson(const ScanData& data, const CensusTimes& times, const ScanStudy& study,
                   StudySet& set) {
  std::vector<double> boundaries(data.boundaries.begin(), data.boundaries.end());
  if (study.intervals == 1) boundaries = {boundaries.front(), boundaries.back()};
  const std::vector<Knot> knots = knots_over(times, boundaries.front(), boundaries.back());
  const std::vector<double> weights = weights_of(knots, boundaries.front(), boundaries.back());
  std::map<int, double> cases;
  std::map<int, double> mean_people;
  for (const ScanCount& row : data.cases) cases[row.stratum] += row.count;
  each_population(data, study, knots,
                  [&](int /*site*/, int stratum, std::span<const float> people) {
                    double& sum = mean_people[stratum];
                    sum = std::inner_product(weights.begin(), weights.end(), people.begin(), sum);
                  });

  TimeTable<double>& table = set.rounded_tails;
  std::vector<double> line(knots.size());
  int current = -1;
  const auto finish = [&] {
    if (current >= 0) integrate(knots, line, boundaries, current, table);
    std::ranges::fill(line, 0);
  };
  each_population(data, study, knots, [&](int site, int stratum, std::span<const float> people) {
    if (site != current) finish();
    current = site;
    const double rate = cases[stratum] > 0 ? cases[stratum] / mean_people[stratum] : 0;
    for (std::size_t k = 0; k < line.size(); ++k) line[k] += rate * people[k];
  });
  finish();
  for (int interval = 0; interval < study.intervals; ++interval) {
    for (const int site : study.draw_order) set.rounded_total += table(interval, site);
  }
  for (std::int64_t i = std::ssize(table.values) - table.locations; i-- > 0;)
    table.values[i] += table.values[i + table.locations];
}

/// SaTScan has no stepwise populations, nor times beyond a few million, where the differences of
/// areas above would lose more than last bits.
bool satscan_could_run(const ScanData& data, const CensusTimes& times) {
  const auto near = [](std::int64_t time) { return time > -4'000'000 && time < 4'000'000; };
  return !data.stepwise_population && std::ranges::all_of(times.starts, near) &&
         std::ranges::all_of(data.boundaries, near);
}

}  // namespace

void round_permutation(const ScanStudy& study, StudySet& set) {
  set.rounded_tails = {study.sites(), std::vector<double>(set.cases.values.size())};
  for (auto row = set.case_rows.begin(); row != set.case_rows.end();) {
    std::map<int, double> by_site;
    std::vector<double> from_then(study.intervals);
    for (const int stratum = row->stratum; row != set.case_rows.end() && row->stratum == stratum;
         ++row) {
      by_site[row->site] += row->count;
      from_then[row->interval] += row->count;
    }
    std::partial_sum(from_then.rbegin(), from_then.rend(), from_then.rbegin());
    const std::vector<std::pair<int, double>> sites(by_site.begin(), by_site.end());
    for (int interval = 0; interval < study.intervals; ++interval) {
      const double share = from_then[interval] / from_then[0];
      for (const auto& [site, there] : sites) set.rounded_tails(interval, site) += share * there;
    }
  }
  set.rounded_total = set.total_cases;
}

void settle_rounding(const ScanData& data, const ScanStudy& study, StudySet& set) {
  const CensusTimes times = census_times(data);
  if (!data.satscan_rounding || !satscan_could_run(data, times)) return;
  if (study.options.model == ScanModel::permutation) round_permutation(study, set);
  if (data.population.empty()) return;
  set.rounded_tails = {study.sites(), std::vector<double>(set.cases.values.size())};
  round_poisson(data, times, study, set);
}

double rounded_llr(const ScanStudy& study, std::span<const int> sites, TimeWindow window) {
  const auto term = [](double count, double expected) {
    return count > 0 && expected > 0 ? count * std::log(count / expected) : 0;
  };
  double high = 0;
  double low = 0;
  for (int k = 0; k < study.sets(); ++k) {
    const StudySet& set = study.set(k);
    const auto from = [&](int interval) {
      double sum = 0;
      if (interval == study.intervals) return sum;
      for (const int site : sites) sum += set.rounded_tails(interval, site);
      return sum;
    };
    double cases = 0;
    for (int interval = window.first; interval <= window.last; ++interval) {
      for (const int site : sites) cases += set.cases(interval, site);
    }
    const double expected = from(window.first) - from(window.last + 1);
    (cases > expected ? high : low) += term(cases, expected) +
                                       term(set.total_cases - cases, set.rounded_total - expected) -
                                       term(set.total_cases, set.rounded_total);
  }
  if (study.options.combination == ScanCombination::adjust) return std::abs(high - low);
  const ScanRates rates = study.options.rates;
  return std::max(rates != ScanRates::low ? high : 0, rates != ScanRates::high ? low : 0);
}

}  // namespace sheaf::detail
