// Expected cases from censuses: each stratum's overall rate times its local person-time.

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "sheaf/solvers/scan/detail/study.hpp"

namespace sheaf::detail {
namespace {

/// The time in each interval that one person of a census stands for.
struct Exposure {
  std::vector<std::pair<int, double>> parts;
  double total = 0;
};

/// A population is linear from the end of one census to the next, or stepwise, and constant outside
/// them.
std::vector<Exposure> exposures(std::span<const std::int64_t> censuses,
                                std::span<const std::int64_t> ends,
                                std::span<const std::int64_t> boundaries, bool stepwise) {
  std::vector<Exposure> all(censuses.size());
  const auto add = [&](std::size_t census, int interval, double time) {
    all[census].parts.emplace_back(interval, time);
    all[census].total += time;
  };
  for (int interval = 0; interval + 1 < std::ssize(boundaries); ++interval) {
    for (std::int64_t from = boundaries[interval]; from < boundaries[interval + 1];) {
      const std::size_t next = std::ranges::upper_bound(censuses, from) - censuses.begin();
      std::int64_t to = boundaries[interval + 1];
      if (next < censuses.size()) to = std::min(to, censuses[next]);
      const bool held = next > 0 && from < ends[next - 1];
      if (held) to = std::min(to, ends[next - 1]);
      const auto time = static_cast<double>(to - from);
      if (stepwise || held || next == 0 || next == censuses.size()) {
        add(next == 0 ? 0 : next - 1, interval, time);
      } else {
        const double later = (static_cast<double>(from - ends[next - 1]) + time / 2) /
                             static_cast<double>(censuses[next] - ends[next - 1]);
        add(next - 1, interval, time * (1 - later));
        add(next, interval, time * later);
      }
      from = to;
    }
  }
  return all;
}

/// What expected cases are found for. The sites come first. Then comes each location that has a
/// known risk and shares its site, since that risk is not the others'.
struct Places {
  Places(const ScanData& data, const ScanStudy& study)
      : of_location(study.site_of), sites(study.sites()) {
    std::iota(sites.begin(), sites.end(), 0);
    if (data.known_risks.empty() || study.options.satscan_quirks) return;
    std::vector<int> sharing(study.sites());
    for (const int site : study.site_of) ++sharing[site];
    for (const ScanKnownRisk& known : data.known_risks) {
      if (known.location < 0) continue;
      int& place = of_location[known.location];
      if (place >= study.sites() || sharing[place] == 1) continue;
      if (data.population.empty()) {
        throw ScanDataError(ScanDataError::Part::known_risks, &known - data.known_risks.data(),
                            "the risk of one location among several needs their populations");
      }
      sites.push_back(std::exchange(place, count()));
    }
  }

  [[nodiscard]] int count() const { return static_cast<int>(sites.size()); }

  std::vector<int> of_location;
  std::vector<int> sites;  ///< Of each place.
};

struct Group {
  int place;
  int census;
  int stratum;
  float people;  ///< SaTScan's precision, which shows in the results above 2^24.

  [[nodiscard]] std::tuple<int, int, int> key() const { return {place, census, stratum}; }
};

std::vector<Group> add_up(const ScanData& data, const Places& places,
                          std::span<const std::int64_t> censuses) {
  std::vector<Group> rows;
  rows.reserve(data.population.size());
  for (const ScanCount& row : data.population) {
    rows.push_back(
        {places.of_location[row.location],
         static_cast<int>(std::ranges::lower_bound(censuses, row.time) - censuses.begin()),
         row.stratum, static_cast<float>(row.count)});
  }
  std::ranges::stable_sort(rows, {}, &Group::key);
  std::vector<Group> groups;
  for (const Group& row : rows) {
    if (!groups.empty() && groups.back().key() == row.key()) {
      groups.back().people += row.people;
    } else {
      groups.push_back(row);
    }
  }
  return groups;
}

/// Each place's expected cases between these boundaries. Adds to each site's mean population.
TimeTable<double> expectations(const ScanData& data, const Places& places,
                               std::span<const std::int64_t> boundaries,
                               std::vector<double>& people) {
  if (data.population.empty())
    throw ScanDataError(ScanDataError::Part::population, -1, "there is no population");
  const double most = std::ranges::max(data.population, {}, &ScanCount::count).count;
  if (most > 0 && most < 1e-30) {  // single precision would lose their digits
    throw ScanDataError(ScanDataError::Part::population, -1,
                        "the populations are all below the limit of 1e-30; use a smaller unit");
  }
  const auto [censuses, ends] = census_times(data);
  const std::vector<Exposure> exposure =
      exposures(censuses, ends, boundaries, data.stepwise_population);
  const std::vector<Group> groups = add_up(data, places, censuses);

  std::map<int, double> person_time;
  std::map<int, double> rates;
  for (const Group& group : groups)
    person_time[group.stratum] += group.people * exposure[group.census].total;
  for (const ScanCount& row : data.cases) {
    if (row.count > 0 && !(person_time[row.stratum] > 0)) {
      throw ScanDataError(ScanDataError::Part::cases, &row - data.cases.data(),
                          "there are cases but no population anywhere with these covariates");
    }
    rates[row.stratum] += row.count;
  }
  for (auto& [stratum, rate] : rates) rate = rate > 0 ? rate / person_time[stratum] : 0;

  TimeTable<double> expected{places.count(),
                             std::vector<double>((boundaries.size() - 1) * places.count())};
  const auto period = static_cast<double>(boundaries.back() - boundaries.front());
  for (auto group = groups.begin(); group != groups.end();) {
    const Group first = *group;
    double per_time = 0;
    for (; group != groups.end() && group->place == first.place && group->census == first.census;
         ++group) {
      per_time += rates[group->stratum] * group->people;
      people[places.sites[first.place]] += group->people * exposure[first.census].total / period;
    }
    for (const auto& [interval, time] : exposure[first.census].parts)
      expected(interval, first.place) += per_time * time;
  }
  return expected;
}

/// The timeline's boundaries, and those of the known risks.
std::vector<std::int64_t> cut_at_risks(const ScanData& data, const Timeline& timeline) {
  std::vector<std::int64_t> cuts = timeline.boundaries;
  const std::int64_t start = cuts.front();
  const std::int64_t end = cuts.back();
  for (const ScanKnownRisk& known : data.known_risks) {
    const auto require = [&](bool holds, const char* cause) {
      if (!holds)
        throw ScanDataError(ScanDataError::Part::known_risks, &known - data.known_risks.data(),
                            cause);
    };
    require(known.location >= -1 && known.location < std::ssize(data.locations),
            "the location is unknown");
    require(known.risk >= 0 && known.risk < 1e30, "the risk must be from 0 to 1e30");
    require(known.first <= known.last, "this ends before it starts");
    require(known.first < end && known.last >= start, "these dates are outside the period");
    cuts.push_back(std::max(known.first, start));
    cuts.push_back(std::min(known.last, end - 1) + 1);
  }
  std::ranges::sort(cuts);
  cuts.erase(std::ranges::unique(cuts).begin(), cuts.end());
  return cuts;
}

/// Each place's product of risks in each span. `starts` marks the spans in which one starts or has
/// just ended.
struct RiskTable {
  TimeTable<double> risks;
  TimeTable<char> covered;
  TimeTable<char> starts;
};

RiskTable tabulate_risks(const ScanData& data, const Places& places,
                         std::span<const std::int64_t> cuts) {
  const std::size_t cells = cuts.size() * places.count();
  RiskTable table{{places.count(), std::vector(cells, 1.0)},
                  {places.count(), std::vector<char>(cells)},
                  {places.count(), std::vector<char>(cells)}};
  for (const ScanKnownRisk& known : data.known_risks) {
    const int first = known.location < 0 ? 0 : places.of_location[known.location];
    const std::int64_t begin = std::ranges::lower_bound(cuts, known.first) - cuts.begin();
    const std::int64_t end =
        std::min(std::ranges::upper_bound(cuts, known.last) - cuts.begin(), std::ssize(cuts) - 1);
    for (int place = first; place < (known.location < 0 ? places.count() : first + 1); ++place) {
      table.starts(begin, place) = table.starts(end, place) = 1;
      for (std::int64_t span = begin; span < end; ++span) {
        table.risks(span, place) *= known.risk;
        table.covered(span, place) = 1;
      }
    }
  }
  return table;
}

/// Within each of the timeline's spans, SaTScan keeps only the latest stretch of one risk. Returns
/// whether that changed any.
bool keep_latest_risks(const Timeline& timeline, std::span<const std::int64_t> cuts,
                       RiskTable& table) {
  bool changed = false;
  for (std::int64_t place = 0; place < table.risks.locations; ++place) {
    bool passed = false;
    for (std::int64_t span = std::ssize(cuts) - 1; span-- > 0;) {
      if (passed) changed = std::exchange(table.risks(span, place), 1) != 1 || changed;
      passed = passed || (table.covered(span, place) != 0 && table.starts(span, place) != 0);
      if (std::ranges::binary_search(timeline.boundaries, cuts[span])) passed = false;
    }
  }
  return changed;
}

/// Returns whether any were left out.
bool apply_known_risks(const ScanData& data, const ScanStudy& study, const Places& places,
                       const Timeline& timeline, std::span<const std::int64_t> cuts,
                       TimeTable<double>& expected) {
  RiskTable table = tabulate_risks(data, places, cuts);
  const bool dropped = study.options.satscan_quirks && keep_latest_risks(timeline, cuts, table);
  const double before = std::accumulate(expected.values.begin(), expected.values.end(), 0.0);
  for (std::size_t i = 0; i < expected.values.size(); ++i)
    expected.values[i] *= table.risks.values[i];
  const double after = std::accumulate(expected.values.begin(), expected.values.end(), 0.0);
  if (!(after > 0 && after < 1e300)) {
    throw ScanDataError(ScanDataError::Part::known_risks, -1,
                        "these risks leave no expected cases, or too many");
  }
  for (double& value : expected.values) value *= before / after;
  return dropped;
}

}  // namespace

CensusTimes census_times(const ScanData& data) {
  std::map<std::int64_t, bool> whole_days;
  for (const ScanCount& row : data.population) whole_days[row.time] |= row.whole_day;
  CensusTimes times;
  for (const auto& [time, whole_day] : whole_days) {
    times.starts.push_back(time);
    times.ends.push_back(whole_day ? time + 1 : time);
  }
  return times;
}

bool expect_by_population(const ScanData& data, const ScanStudy& study, const Timeline& timeline,
                          StudySet& set) {
  const std::vector<std::int64_t> cuts = cut_at_risks(data, timeline);
  const Places places(data, study);
  TimeTable<double> spans{1, {}};
  if (data.population.empty() && is_purely_temporal(study.options.analysis)) {
    const double rate = set.total_cases / static_cast<double>(cuts.back() - cuts.front());
    for (std::size_t k = 1; k < cuts.size(); ++k)
      spans.values.push_back(rate * static_cast<double>(cuts[k] - cuts[k - 1]));
  } else {
    if (!data.known_risks.empty()) {
      require_memory(Space::openmp, 18.0 * places.count() * static_cast<double>(cuts.size()),
                     "the table of locations and known risks");
    }
    set.people.assign(study.sites(), 0);
    spans = expectations(data, places, cuts, set.people);
  }
  const bool dropped =
      !data.known_risks.empty() && apply_known_risks(data, study, places, timeline, cuts, spans);
  if (cuts.size() == timeline.boundaries.size() && places.count() == study.sites() &&
      study.options.analysis != ScanAnalysis::seasonal) {
    set.measure = std::move(spans);
    return dropped;
  }
  set.measure = {study.sites(), std::vector<double>(set.cases.values.size())};
  for (std::size_t span = 0, k = 0; span + 1 < cuts.size(); ++span) {
    if (cuts[span] == timeline.boundaries[k + 1]) ++k;
    for (int place = 0; place < places.count() && timeline.intervals[k] >= 0; ++place) {
      set.measure(timeline.intervals[k], places.sites[place]) +=
          spans(static_cast<std::int64_t>(span), place);
    }
  }
  return dropped;
}

}  // namespace sheaf::detail
