// The cases, and what each model expects of them.

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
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

int interval_of(std::span<const std::int64_t> boundaries, std::int64_t time) {
  if (boundaries.size() == 2) return 0;  // check_rows has seen that it is within the period
  return static_cast<int>(std::ranges::upper_bound(boundaries, time) - boundaries.begin()) - 1;
}

/// Within each stratum, the site's cases times the interval's, over all of them.
void expect_by_margins(ScanStudy& study) {
  for (auto first = study.case_rows.begin(); first != study.case_rows.end();) {
    std::map<int, double> by_site;
    std::map<int, double> by_interval;
    double total = 0;
    for (const int stratum = first->stratum;
         first != study.case_rows.end() && first->stratum == stratum; ++first) {
      by_site[first->site] += first->count;
      by_interval[first->interval] += first->count;
      total += first->count;
    }
    const std::vector<std::pair<int, double>> sites(by_site.begin(), by_site.end());
    for (const auto& [interval, then] : by_interval) {
      for (const auto& [site, there] : sites) study.measure(interval, site) += there * then / total;
    }
  }
}

void order_for_permutation(ScanStudy& study) {
  std::vector<int> rank(study.sites());
  for (int r = 0; r < study.sites(); ++r) rank[study.draw_order[r]] = r;
  // Before version 10, the intervals that no window reaches were one.
  const int earliest = study.options.satscan_version[0] < 10 ? study.first_reached - 1 : 0;
  std::ranges::sort(study.case_rows, {}, [&](const ScanStudy::Case& row) {
    return std::tuple(row.stratum, -std::max(row.interval, earliest), rank[row.site]);
  });
}

}  // namespace

void count_cases(const ScanData& data, ScanStudy& study) {
  const Baseline baseline = study.model().baseline;
  study.total_cases = check_rows(data, data.cases, Part::cases, study.model().covariates);
  const double controls = check_rows(data, data.controls, Part::controls, false);
  check_rows(data, data.population, Part::population, true);
  if (study.total_cases == 0) throw ScanDataError(Part::cases, -1, "there are no cases");
  if (baseline == Baseline::controls && controls == 0)
    throw ScanDataError(Part::controls, -1, "there are no controls");
  study.total_measure = study.total_cases + controls;

  const std::vector<std::int64_t> boundaries =
      study.intervals > 1 ? data.boundaries
                          : std::vector{data.boundaries.front(), data.boundaries.back()};
  const std::int64_t cells = std::int64_t{study.intervals} * study.sites();
  require_memory(Space::openmp, (data.satscan_rounding ? 40 : 32) * static_cast<double>(cells),
                 "the table of locations and intervals");
  study.cases = {study.sites(), std::vector<int>(cells)};
  study.measure = {study.sites(),
                   std::vector<double>(baseline == Baseline::population ? 0 : cells)};
  const auto each_row = [&](const std::vector<ScanCount>& rows, const auto& body) {
    for (const ScanCount& row : rows) {
      if (row.count > 0) body(row, interval_of(boundaries, row.time), study.site_of[row.location]);
    }
  };
  each_row(data.cases, [&](const ScanCount& row, int interval, int site) {
    const auto count = static_cast<int>(row.count);
    study.cases(interval, site) += count;
    if (baseline == Baseline::margins)
      study.case_rows.push_back({row.stratum, interval, site, count});
  });

  if (baseline == Baseline::controls) {
    for (const std::vector<ScanCount>* rows : {&data.cases, &data.controls}) {
      each_row(*rows, [&](const ScanCount& row, int interval, int site) {
        study.measure(interval, site) += row.count;
      });
    }
  } else if (baseline == Baseline::margins) {
    order_for_permutation(study);
    expect_by_margins(study);
  } else {
    study.measure = poisson_expectations(data, study, boundaries);
    each_row(data.cases, [&](const ScanCount& row, int interval, int site) {
      if (study.measure(interval, site) > 0) return;
      throw ScanDataError(Part::cases, &row - data.cases.data(),
                          "there are cases but no population at this location");
    });
  }
  study.shares.resize(study.sites());
  for (int interval = 0; interval < study.intervals; ++interval) {
    for (int site = 0; site < study.sites(); ++site)
      study.shares[site] += study.measure(interval, site);
  }
}

}  // namespace sheaf::detail
