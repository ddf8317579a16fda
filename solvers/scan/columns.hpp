#pragma once

#include "sheaf/solvers/array.hpp"
#include "sheaf/solvers/scan/scan.hpp"

namespace sheaf {

/// A table of counts, as the program reads one. Arrays that a study does not need stay empty.
struct ScanColumns {
  /// A row for each location: one to three coordinates, or its latitude and longitude.
  Array<const double> coordinates;
  bool geographic = false;

  // These have a row for each count. Without `location`, that is one for each location.
  Array<const double> cases;
  Array<const double> population;  ///< At risk of the row's cases.
  Array<const double> controls;
  Array<const int> location;  ///< A row of the coordinates.
  Array<const std::int64_t> time;
  Array<const int> stratum;

  std::vector<std::int64_t> boundaries{0, 1};  ///< As in ScanData.

  // These too have a row for each count.
  Array<const double> value{};
  Array<const int> censored{};  ///< 1 or 0.
  Array<const int> data_set{};
};

/// The locations' ids are their rows, from 1. Throws std::invalid_argument, and as settle_censuses
/// does.
[[nodiscard]] ScanData make_scan_data(const ScanColumns& columns);

/// For ScanData::centers: `counts` points along each coordinate, over the locations' bounding box.
/// Throws std::invalid_argument, and std::length_error past 10 million.
[[nodiscard]] std::vector<ScanPoint> make_scan_grid(const ScanData& data,
                                                    const std::vector<std::int64_t>& counts);

/// For a population that came from the rows of the cases, which often leave out the dates without
/// any. One that never changes becomes one census, and another must have every date: otherwise this
/// throws ScanDataError. Returns the position that each row of the population had before.
std::vector<std::int64_t> settle_censuses(ScanData& data);

}  // namespace sheaf
