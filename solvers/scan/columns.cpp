#include "sheaf/solvers/scan/columns.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "sheaf/kernels/sphere/detail/longitudes.hpp"
#include "sheaf/solvers/detail/checks.hpp"

namespace sheaf {

ScanData make_scan_data(const ScanColumns& columns) {
  using detail::require;
  const Array<const double>& coordinates = columns.coordinates;
  require(columns.geographic ? coordinates.columns() == 2
                             : coordinates.columns() >= 1 && coordinates.columns() <= 3,
          "a location has one to three coordinates, or a latitude and a longitude",
          static_cast<double>(coordinates.columns()));
  const std::int64_t rows = columns.location.empty() ? coordinates.rows() : columns.location.rows();
  const auto fetch = [&](const auto& array, const std::string& name) {
    if (!array.empty() && (array.rows() != rows || array.columns() != 1))
      throw std::invalid_argument(name + " must be one column of " + std::to_string(rows) +
                                  " rows");
    return to_vector(array);
  };
  const std::vector<int> location = fetch(columns.location, "location");
  const std::vector<std::int64_t> time = fetch(columns.time, "time");
  const std::vector<int> stratum = fetch(columns.stratum, "stratum");
  const std::vector<double> value = fetch(columns.value, "value");
  const std::vector<int> censored = fetch(columns.censored, "censored");
  const std::vector<int> data_set = fetch(columns.data_set, "data_set");
  require(!columns.boundaries.empty(), "the boundaries must not be empty");
  const auto counts = [&](const Array<const double>& array, const std::string& name) {
    std::vector<ScanCount> all;
    for (const double count : fetch(array, name)) {
      const std::size_t row = all.size();
      all.push_back({location.empty() ? static_cast<int>(row) : location[row], count,
                     time.empty() ? columns.boundaries.front() : time[row],
                     stratum.empty() ? 0 : stratum[row], false,
                     !censored.empty() && censored[row] != 0, data_set.empty() ? 0 : data_set[row],
                     value.empty() ? 0 : value[row]});
    }
    return all;
  };

  ScanData data;
  data.geographic = columns.geographic;
  data.boundaries = columns.boundaries;
  data.locations.resize(coordinates.rows());
  const std::vector<double> places = to_vector(coordinates);
  for (std::int64_t row = 0; row < coordinates.rows(); ++row) {
    data.locations[row].id = std::to_string(row + 1);
    for (std::int64_t d = 0; d < coordinates.columns(); ++d)
      data.locations[row].point[d] = places[d * coordinates.rows() + row];
  }
  data.cases = counts(columns.cases, "cases");
  data.controls = counts(columns.controls, "controls");
  data.population = counts(columns.population, "population");
  settle_censuses(data);
  return data;
}

std::vector<ScanPoint> make_scan_grid(const ScanData& data,
                                      const std::vector<std::int64_t>& counts) {
  detail::require(!data.locations.empty(), "a grid needs locations to span");
  detail::require(!counts.empty() && counts.size() <= 3 && std::ranges::min(counts) >= 1,
                  "a grid takes one to three counts, each at least 1");
  std::vector<ScanPoint> points(1);
  for (std::size_t d = 0; d < counts.size(); ++d) {
    const std::int64_t count = counts[d];
    if (count > 10'000'000 / std::ssize(points))
      throw std::length_error("this passes the limit of 10 million centres");
    std::vector<double> along;
    along.reserve(data.locations.size());
    for (const ScanLocation& location : data.locations) along.push_back(location.point[d]);
    const bool wraps = data.geographic && d == 1;
    const auto [low, high] = wraps ? detail::longitude_range(along)
                                   : std::array{std::ranges::min(along), std::ranges::max(along)};
    for (ScanPoint point : std::exchange(points, {})) {
      for (std::int64_t i = 0; i < count; ++i) {
        point[d] = std::lerp(
            low, high, count == 1 ? 0.5 : static_cast<double>(i) / static_cast<double>(count - 1));
        if (wraps) point[d] = std::remainder(point[d], 360);
        points.push_back(point);
      }
    }
  }
  return points;
}

std::vector<std::int64_t> settle_censuses(ScanData& data) {
  using Part = ScanDataError::Part;
  data.stepwise_population = true;
  std::vector<ScanCount>& people = data.population;
  std::map<std::array<int, 3>, std::map<std::int64_t, std::int64_t>> rows;  // by group and time
  std::set<std::int64_t> times;
  for (std::int64_t row = 0; row < std::ssize(people); ++row) {
    const ScanCount& count = people[row];
    if (!rows[{count.location, count.stratum, count.data_set}].emplace(count.time, row).second) {
      throw ScanDataError(Part::population, row,
                          "this repeats the location, date and covariates of an earlier row");
    }
    times.insert(count.time);
  }
  std::vector<ScanCount> census;
  std::vector<std::int64_t> kept;
  bool constant = true;
  for (const auto& [group, dated] : rows) {
    const std::int64_t row = dated.begin()->second;
    for (const auto& entry : dated)
      constant = constant && people[entry.second].count == people[row].count;
    census.push_back(
        {group[0], people[row].count, *times.begin(), group[1], false, false, group[2]});
    kept.push_back(row);
  }
  if (constant) {
    people = std::move(census);
    return kept;
  }
  const bool grouped = std::ranges::any_of(people, [](auto& row) { return row.stratum != 0; });
  for (const auto& [group, dated] : rows) {
    if (dated.size() == times.size()) continue;
    throw ScanDataError(
        Part::population, dated.begin()->second,
        "populations change over time, so each location needs a row for all " +
            std::to_string(times.size()) + " dates" +
            (grouped ? " with each value of the covariates, even one such as NA" : "") +
            ", but this one has " + std::to_string(dated.size()));
  }
  kept.resize(people.size());
  std::iota(kept.begin(), kept.end(), 0);
  return kept;
}

}  // namespace sheaf
