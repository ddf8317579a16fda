#pragma once

// A scan's data from SaTScan's files or from a table, and its results. docs/scan.md has the rules.
// Link sheaf::io for this.

#include "sheaf/formats/joined_table.hpp"
#include "sheaf/formats/result_table.hpp"
#include "sheaf/formats/satscan_layout.hpp"
#include "sheaf/formats/times.hpp"
#include "sheaf/solvers/scan/period.hpp"
#include "sheaf/solvers/scan/scan.hpp"

namespace sheaf::formats {

/// As the YAML's `period` has it, such as {"2024-01", "2024-12", "1 month"}.
struct ScanPeriodText {
  std::string from;
  std::string to;
  std::string step;  ///< A spatial analysis needs none.
};

/// By a file's role: coordinates, cases, controls, population, centers, network, neighbors or
/// known_risks.
using SatscanLayouts = std::map<std::string, SatscanLayout>;

struct ScanReadOptions {
  ScanModel model = ScanModel::poisson;
  ScanAnalysis analysis = ScanAnalysis::spatial;
  bool geographic = false;
  std::optional<ScanPeriodText> period;
  DateOrder date_order = DateOrder::unknown;
  /// To adjust for: a table's columns, or any names for the further fields of SaTScan's files.
  std::vector<std::string> covariates;
  bool all_covariates = false;  ///< Instead: all those further fields.

  // Rows that would otherwise be refused are left out, with a note.
  bool skip_outside_period{};
  bool skip_unknown_locations{};  ///< Also points outside the region.

  // These three are in SaTScan's layout, with a table too. A network's distances on the Earth are
  // kilometres.
  std::optional<InputFile> network{};
  std::optional<InputFile> neighbors{};
  std::optional<InputFile> known_risks{};
  std::vector<ScanPolygon> region{};
  SatscanLayouts layouts{};
};

/// The files of a data set after the first.
struct SatscanSet {
  std::optional<InputFile> cases;
  std::optional<InputFile> controls;
  std::optional<InputFile> population;
  SatscanLayouts layouts;
};

/// Of the controls and the population, only the one that the model uses is read.
struct SatscanFiles {
  std::optional<InputFile> coordinates;
  std::optional<InputFile> cases;
  std::optional<InputFile> controls;
  std::optional<InputFile> population;
  std::optional<bool> dated;  ///< Whether a date follows each count; found from the files if unset.
  std::vector<SatscanSet> further_sets{};
};

/// The solver's data, and where it came from.
struct ScanInput {
  struct Origin {
    JoinedTable table;               ///< Without its columns.
    std::vector<std::int64_t> rows;  ///< Of the table, for each item.
  };

  ScanData data;
  ScanPeriod period;
  bool generic_times = false;  ///< Whole numbers, rather than days.
  int dimensions = 2;
  std::int64_t dropped_rows = 0;  ///< Of a table.
  Notes notes;
  std::map<std::string, Origin> origins;  ///< By a ScanDataError's subject.
  bool timed{};                           ///< It has a period.
  bool seasonal{};
  std::vector<std::string> set_names{};  ///< From a table's column of data sets.
  /// Those of SaTScan's files that are left out, since they have no cases: from 1, and rising.
  std::vector<int> empty_sets{};

  /// The number, from 1, that a data set of `data` had among the files.
  [[nodiscard]] int set_number(int set) const;
  /// Throws InputError with the file and line of what the solver refused, if it knows them.
  void locate(const DataError& error) const;
  /// For ScanOptions, from a length or a percentage. Throws std::invalid_argument.
  [[nodiscard]] int max_duration(std::string_view text) const;
  [[nodiscard]] int min_duration(std::string_view text) const;
  /// As 2024-01-31, or a whole number.
  [[nodiscard]] std::string format(std::int64_t time) const;
  /// A cluster's first time and its last. Seasons are days of 1970.
  [[nodiscard]] std::array<std::int64_t, 2> times_of(const ScanPlan& plan,
                                                     const ScanCluster& cluster) const;
  [[nodiscard]] const ScanPoint& center(const ScanCluster& cluster) const {
    return data.centers.empty() ? data.locations[cluster.center].point
                                : data.centers[cluster.center];
  }
  /// Longitude and latitude, or x and y.
  [[nodiscard]] std::array<double, 2> on_map(const ScanPoint& point) const {
    return {point[data.geographic ? 1 : 0], point[data.geographic ? 0 : 1]};
  }
  [[nodiscard]] std::optional<double> sphere_radius() const {
    return data.geographic ? std::optional(scan_earth_radius) : std::nullopt;
  }
  /// The peak of a scan on the host or, where the rows are many, that of reading and checking them.
  [[nodiscard]] double peak_bytes(const ScanPlan& plan) const;
};

// The readers throw InputError, and DataError for their options.

[[nodiscard]] ScanInput read_satscan_files(const SatscanFiles& files,
                                           const ScanReadOptions& options);
/// The roles are x, y and z or, if geographic, latitude and longitude; cases, population, controls,
/// id, date, value, censored and data_set.
[[nodiscard]] ScanInput read_scan_table(const TableSource& source, const ColumnNames& names,
                                        const ScanReadOptions& options);
/// Sets the centres from SaTScan's grid file.
void read_scan_centers(const InputFile& file, ScanInput& input);
/// The same with the options' layout, and their rule for points outside the region.
void read_scan_centers(const InputFile& file, const ScanReadOptions& options, ScanInput& input);
/// From a list such as "x >= 0, y >= x, y <= 10". Throws std::invalid_argument.
[[nodiscard]] ScanPolygon parse_scan_polygon(std::string_view inequalities);

// The writers throw std::invalid_argument for the result of another study.

/// A JSON array, as in the program's summary.
[[nodiscard]] std::string clusters_as_json(const ScanInput& input, const ScanResult& result);
void write_clusters_table(const std::filesystem::path& path, const ScanInput& input,
                          const ScanResult& result);
void write_clusters_geojson(const std::filesystem::path& path, const ScanInput& input,
                            const ScanResult& result);
void write_locations_table(const std::filesystem::path& path, const ScanInput& input,
                           const ScanResult& result);
/// The two tables, without a file.
void show_clusters_table(const ScanInput& input, const ScanResult& result, const TableSink& sink);
void show_locations_table(const ScanInput& input, const ScanResult& result, const TableSink& sink);

}  // namespace sheaf::formats
