#pragma once

#include <map>

#include "problems/scan/period.hpp"
#include "problems/table_section.hpp"
#include "run/job.hpp"
#include "sheaf/solvers/scan/scan.hpp"

namespace sheaf::drivers {

run::Problem scan_problem();

namespace scan {

std::vector<input::Key> keys();
const input::Names<ScanModel>& model_names();
const input::Names<ScanAnalysis>& analysis_names();
const input::Names<ScanRates>& rates_names();

/// The solver's data, and where it came from.
struct Study {
  struct Origin {
    LoadedTable table;               ///< Without its columns.
    std::vector<std::int64_t> rows;  ///< Of the table, for each item.
  };

  ScanData data;
  Period period;
  int dimensions = 2;
  std::map<ScanDataError::Part, Origin> origins;

  [[nodiscard]] std::optional<double> sphere_radius() const {
    return data.geographic ? std::optional(scan_earth_radius) : std::nullopt;
  }
  [[nodiscard]] const ScanPoint& center(const ScanCluster& cluster) const {
    return data.centers.empty() ? data.locations[cluster.center].point
                                : data.centers[cluster.center];
  }
  /// Longitude and latitude, or x and y.
  [[nodiscard]] std::array<double, 2> on_map(const ScanPoint& point) const {
    return {point[data.geographic ? 1 : 0], point[data.geographic ? 0 : 1]};
  }
};

Study read_study(run::Job& job);

void record_results(run::Job& job, const Study& study, const ScanResult& result);
/// Follows record_results.
void write_files(run::Job& job, run::Outputs& outputs, const Study& study,
                 const ScanResult& result);
void draw_map(run::Job& job, const Study& study, const ScanResult& result);
void draw_null(run::Job& job, const ScanResult& result);

}  // namespace scan
}  // namespace sheaf::drivers
