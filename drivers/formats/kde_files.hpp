#pragma once

// Directions from tables and from maps, and their densities. Link sheaf::io for this.

#include "sheaf/formats/joined_table.hpp"
#include "sheaf/formats/netcdf.hpp"
#include "sheaf/formats/result_table.hpp"
#include "sheaf/solvers/kde/comparison.hpp"
#include "sheaf/solvers/kde/orientations.hpp"

namespace sheaf::formats {

/// Directions that have passed check_kde_data.
struct KdeInput {
  std::vector<std::vector<double>> columns;
  std::vector<double> weights;
  std::int64_t dropped_rows = 0;
  Notes notes;

  // Of the components of maps.
  std::vector<double> times;  ///< From 1.
  std::vector<double> explained_variance;
  std::int64_t dropped_cells = 0;
  double reading_bytes = 0;  ///< What finding them held for a time.

  std::optional<KdeOrientation>
      orientation;                        ///< What the directions were given as, if not as such.
  std::vector<std::int64_t> row_numbers;  ///< In the table, from 1; empty if none is left out.

  [[nodiscard]] KdeDirections directions() const { return {columns.begin(), columns.end()}; }
  [[nodiscard]] std::int64_t rows() const { return columns.empty() ? 0 : std::ssize(columns[0]); }
  [[nodiscard]] double bytes() const;
};

// The readers throw InputError, or std::invalid_argument for a fault that is in no one line.

/// The roles are latitude and longitude or, if one of them is named: x, y and z; trend and plunge;
/// strike and dip; or dip_direction and dip. There is also weight, if it is named.
[[nodiscard]] KdeInput read_direction_table(const TableSource& source,
                                            const ColumnNames& names = {});

struct MapOptions {
  SeriesOptions series;
  FileOrder order = FileOrder::by_time;
  std::array<int, 3> components{1, 2, 3};  ///< Those that are x, y and z.
  Communicator communicator;               ///< The ranks that each hold the maps.
};

/// The principal components of a time series of maps in NetCDF.
[[nodiscard]] KdeInput read_map_components(std::span<const InputFile> files,
                                           const MapOptions& options = {},
                                           const Monitor& monitor = {});

/// The same for maps in memory. Of the options, it takes the components.
[[nodiscard]] KdeInput map_components(GriddedSeries maps, const MapOptions& options = {},
                                      const Monitor& monitor = {});

// The writers take the options that gave the result, and throw std::invalid_argument if the
// sizes differ.

/// CSV with a row for each cell or point.
void write_density_table(const std::filesystem::path& path, const KdeOptions& options,
                         const KdeResult& result, const FileProgress& progress = {});
/// The same for the modes alone.
void write_modes_table(const std::filesystem::path& path, const KdeOptions& options,
                       const KdeResult& result);
/// The same two, without a file.
void show_density_table(const KdeOptions& options, const KdeResult& result, const TableSink& sink);
void show_modes_table(const KdeOptions& options, const KdeResult& result, const TableSink& sink);
/// Only for a grid.
void write_density_netcdf(const std::filesystem::path& path, const KdeData& data,
                          const KdeOptions& options, const KdeResult& result);

/// With the angles of the orientation too, if there is one.
void show_refined_modes_table(const KdeModes& modes, std::optional<KdeOrientation> orientation,
                              const TableSink& sink);
/// Each row's number and angles, with one of `values`.
void show_rows_table(const KdeInput& data, const OutputColumn& values, const TableSink& sink);
void show_difference_table(const KdeOptions& options, const KdeDifference& difference,
                           const TableSink& sink);
/// A MultiPolygon for each, with its mass, level and area.
[[nodiscard]] std::string regions_geojson(std::span<const KdeRegion> regions);

/// The roles of its azimuth and its angle.
[[nodiscard]] std::array<std::string, 2> angle_names(KdeOrientation kind);

}  // namespace sheaf::formats
