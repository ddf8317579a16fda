#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sheaf/formats/kde_files.hpp"
#include "sheaf/formats/table/detail/column_roles.hpp"
#include "sheaf/solvers/kde/components.hpp"

namespace sheaf::formats {
namespace {

/// The files' maps, one after another. Sets the notes and the bytes of `read`.
GriddedSeries read_series(std::span<const InputFile> files, const MapOptions& options,
                          const Monitor& monitor, KdeInput& read) {
  SeriesOptions series = options.series;
  series.memory_limit = std::min(series.memory_limit, available_bytes(Space::openmp));
  std::vector<std::filesystem::path> paths(files.size());
  std::ranges::transform(files, paths.begin(), &InputFile::path);
  const auto progress = [&](double share) { sheaf::detail::report(monitor, "read", share); };
  const auto plan = [&](const GriddedSeries& header) {
    const std::int64_t cells = std::ssize(header.latitudes) * std::ssize(header.longitudes);
    read.reading_bytes = plan_principal_components(
        header.times, cells, std::ranges::max(options.components), options.communicator);
  };
  JoinedSeries joined = join_gridded_series(paths, series, options.order, progress, plan);
  GriddedSeries all = std::move(joined.series);
  const auto& used = joined.files;
  for (const auto& file : used) files[file.index].on_read(file.checksum);
  if (used.size() < files.size()) {
    read.notes.push_back(
        {"other_level", fmt::format("left out {} of the {} files, which hold another level than {}",
                                    files.size() - used.size(), files.size(), *series.level)});
  }
  if (used.size() > 1 && !all.period) {
    read.notes.push_back(
        {"unchecked_order",
         fmt::format("the files have no times, or none that compare, so their order is not "
                     "checked: they are taken {}",
                     options.order == FileOrder::as_given ? "as listed" : "by name")});
  }
  return all;
}

void check_components(const MapOptions& options) {
  for (const int component : options.components) {
    if (component < 1) throw DataError("components", "the components count from 1");
    if (std::ranges::count(options.components, component) > 1)
      throw DataError("components",
                      fmt::format("the three must differ, but {} comes twice", component));
  }
}

void add_components(GriddedSeries series, const MapOptions& options, const Monitor& monitor,
                    KdeInput& read) {
  // A last column that closes the circle repeats the first, and must not count twice.
  if (const std::size_t width = series.longitudes.size();
      std::abs(std::abs(series.longitudes.back() - series.longitudes[0]) - 360) < 1e-4) {
    for (std::size_t line = 1; line < series.values.size() / width; ++line) {
      std::copy_n(&series.values[line * width], width - 1, &series.values[line * (width - 1)]);
    }
    series.values.resize(series.values.size() / width * (width - 1));
    series.longitudes.pop_back();
  }
  const PrincipalComponents found = principal_components(
      std::move(series.values), series.latitudes, std::ssize(series.longitudes),
      std::ranges::max(options.components), monitor);
  for (const int component : options.components) {
    read.columns.push_back(found.series[component - 1]);
    read.explained_variance.push_back(found.explained_variance[component - 1]);
  }
  for (const std::int64_t time : found.times) read.times.push_back(static_cast<double>(time + 1));
  read.dropped_rows = series.times - read.rows();
  read.dropped_cells = found.dropped_cells;
  if (read.dropped_cells > 0 || read.dropped_rows > 0) {
    read.notes.push_back(
        {"missing_maps",
         fmt::format("left out {} maps that are wholly missing, and {} cells that are missing at "
                     "some other time",
                     read.dropped_rows, read.dropped_cells)});
  }
  try {
    check_kde_data({read.directions()});
  } catch (const KdeRowError& error) {
    throw std::invalid_argument(
        fmt::format("the components at time {}: {}", read.times[error.row()], error.what()));
  }
}

std::optional<KdeOrientation> orientation_in(const ColumnNames& names) {
  if (names.contains("trend") || names.contains("plunge")) return KdeOrientation::trend_plunge;
  if (names.contains("dip_direction")) return KdeOrientation::dip_direction_dip;
  if (names.contains("strike") || names.contains("dip")) return KdeOrientation::strike_dip;
  return {};
}

}  // namespace

double KdeInput::bytes() const {
  std::size_t count = weights.size() + times.size() + row_numbers.size();
  for (const std::vector<double>& column : columns) count += column.size();
  return sizeof(double) * static_cast<double>(count);
}

KdeInput read_direction_table(const TableSource& source, const ColumnNames& names) {
  const auto column = [&](const char* role) { return detail::column_for(names, role); };
  std::vector<ColumnRequest> requests;
  KdeInput read;
  read.orientation = orientation_in(names);
  if (read.orientation) {
    const auto [azimuth, angle] = angle_names(*read.orientation);
    detail::require_roles(names, {azimuth, angle, "weight"});
    requests = {column(azimuth.c_str()), column(angle.c_str())};
  } else if (names.contains("x") || names.contains("y") || names.contains("z")) {
    detail::require_roles(names, {"x", "y", "z", "weight"});
    requests = {column("x"), column("y"), column("z")};
  } else {
    detail::require_roles(names, {"latitude", "longitude", "weight"});
    requests = {column("latitude"), column("longitude")};
  }
  const std::size_t coordinates = requests.size();
  if (names.contains("weight")) requests.push_back(column("weight"));
  JoinedTable table = detail::load_table(source, requests, read.notes);
  read.dropped_rows = table.dropped;
  const auto starts_late = [](const JoinedTable::Source& file) { return file.first_row > 1; };
  if (table.dropped > 0 || !table.skipped.empty() ||
      std::ranges::any_of(table.sources, starts_late))
    read.row_numbers = table.row_numbers();
  for (std::size_t c = 0; c < coordinates; ++c)
    read.columns.push_back(std::move(table.columns[c].numbers));
  if (names.contains("weight")) read.weights = std::move(table.columns.back().numbers);
  try {
    if (read.orientation)
      read.columns = to_directions(*read.orientation, read.columns[0], read.columns[1]);
    check_kde_data({read.directions(), read.weights});
  } catch (const KdeRowError& error) {
    table.fail(error.row(), error.what());
  }
  return read;
}

KdeInput read_map_components(std::span<const InputFile> files, const MapOptions& options,
                             const Monitor& monitor) {
  check_components(options);
  KdeInput read;
  add_components(read_series(files, options, monitor, read), options, monitor, read);
  return read;
}

KdeInput map_components(GriddedSeries maps, const MapOptions& options, const Monitor& monitor) {
  check_components(options);
  const std::int64_t cells = std::ssize(maps.latitudes) * std::ssize(maps.longitudes);
  if (cells == 0 || maps.times < 1 || std::ssize(maps.values) != maps.times * cells)
    throw std::invalid_argument("the maps need a value for each time, latitude and longitude");
  if (!std::ranges::all_of(maps.latitudes, [](double degrees) { return std::abs(degrees) <= 90; }))
    throw std::invalid_argument("the maps' latitudes must be degrees from -90 to 90");
  KdeInput read;
  read.reading_bytes = plan_principal_components(
      maps.times, cells, std::ranges::max(options.components), options.communicator);
  add_components(std::move(maps), options, monitor, read);
  return read;
}

}  // namespace sheaf::formats
