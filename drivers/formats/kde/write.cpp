#include <algorithm>

#include "sheaf/formats/kde_files.hpp"

namespace sheaf::formats {
namespace {

std::vector<GridField> fields_of(const KdeOptions& options, const KdeResult& result) {
  const std::int64_t places = options.points.empty()
                                  ? std::int64_t{options.grid.latitudes} * options.grid.longitudes
                                  : std::ssize(options.points[0]);
  const auto whole = [&](const auto& values) { return std::ssize(values) == places; };
  const auto is_place = [&](std::int64_t place) { return place >= 0 && place < places; };
  std::vector<GridField> fields{
      {"density", "probability density of directions", "sr-1", result.density},
      {"p_cell", "p-value of the density in this cell", "1", result.p_cell},
      {"p_global", "p-value of the density anywhere on the grid", "1", result.p_global},
      {"null_mean", "mean density of uniform replicates", "sr-1", result.null_mean},
      {"null_std", "standard deviation of the density of uniform replicates", "sr-1",
       result.null_std}};
  std::erase_if(fields, [](const GridField& field) { return field.values.empty(); });
  if (!whole(result.density) || !std::ranges::all_of(fields, whole, &GridField::values) ||
      options.points.size() == 1 || !std::ranges::all_of(options.points, whole) ||
      !std::ranges::all_of(result.modes, is_place))
    throw std::invalid_argument("the result is not that of these options' grid or points");
  return fields;
}

/// A row for each of `chosen`, or for every place if that is null.
void show_places(const KdeOptions& options, const KdeResult& result,
                 const std::vector<std::int64_t>* chosen, const TableSink& sink) {
  const bool on_grid = options.points.empty();
  const std::int64_t count = chosen == nullptr ? std::ssize(result.density) : std::ssize(*chosen);
  const std::vector<GridField> fields = fields_of(options, result);
  std::vector<std::vector<double>> own(4 + fields.size());
  for (int c = on_grid ? 0 : 2; c < 4; ++c) own[c].reserve(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t place = chosen == nullptr ? i : (*chosen)[i];
    const auto [row, column] = std::div(place, std::int64_t{options.grid.longitudes});
    const auto [latitude, longitude] = degrees_of(options, place);
    if (on_grid) {
      own[0].push_back(static_cast<double>(row));
      own[1].push_back(static_cast<double>(column));
    }
    own[2].push_back(latitude);
    own[3].push_back(longitude);
    for (std::size_t f = 0; f < fields.size() && chosen != nullptr; ++f)
      own[4 + f].push_back(fields[f].values[place]);
  }
  std::vector<OutputColumn> columns{{"latitude", own[2]}, {"longitude", own[3]}};
  if (on_grid) columns.insert(columns.begin(), {{"row", own[0]}, {"column", own[1]}});
  for (std::size_t f = 0; f < fields.size(); ++f) {
    columns.push_back({fields[f].name, chosen == nullptr ? fields[f].values : own[4 + f]});
  }
  sink(columns);
}

}  // namespace

void show_density_table(const KdeOptions& options, const KdeResult& result, const TableSink& sink) {
  show_places(options, result, nullptr, sink);
}

void show_modes_table(const KdeOptions& options, const KdeResult& result, const TableSink& sink) {
  show_places(options, result, &result.modes, sink);
}

void write_density_table(const std::filesystem::path& path, const KdeOptions& options,
                         const KdeResult& result, const FileProgress& progress) {
  show_density_table(options, result,
                     [&](const auto& columns) { write_table(path, columns, progress); });
}

void write_modes_table(const std::filesystem::path& path, const KdeOptions& options,
                       const KdeResult& result) {
  show_modes_table(options, result, [&](const auto& columns) { write_table(path, columns); });
}

void write_density_netcdf(const std::filesystem::path& path, const KdeData& data,
                          const KdeOptions& options, const KdeResult& result) {
  if (!options.points.empty()) throw std::invalid_argument("NetCDF takes a grid, not points");
  if (data.directions.empty()) throw std::invalid_argument("the data has no directions");
  const bool fisher = options.kernel.type == KdeKernel::Type::von_mises_fisher;
  GridFile file{.fields = fields_of(options, result)};
  for (int r = 0; r < options.grid.latitudes; ++r)
    file.latitudes.push_back(options.grid.latitude(r));
  for (int c = 0; c < options.grid.longitudes; ++c)
    file.longitudes.push_back(options.grid.longitude(c));
  file.attributes = {
      {"title", "Kernel density on the sphere"},
      {"history", "made by sheaf " SHEAF_VERSION},
      {"kernel", fisher ? "von_mises_fisher" : "epanechnikov"},
      {"normalization", options.normalization == KdeNormalization::grid ? "grid" : "analytic"},
      {"points", static_cast<double>(data.directions[0].size())},
      {"bandwidth", bandwidth_of(options.kernel)}};
  if (fisher) file.attributes.emplace_back("kappa", options.kernel.kappa);
  if (options.kernel.adaptive > 0)
    file.attributes.emplace_back("adaptive", options.kernel.adaptive);
  file.attributes.emplace_back("axial", data.axial ? "true" : "false");
  if (const auto& test = options.significance) {
    file.attributes.insert(file.attributes.end(),
                           {{"replicates", static_cast<double>(test->replicates)},
                            {"seed", std::to_string(test->seed)},
                            {"effective_size", static_cast<double>(result.null_size)}});
  }
  write_grid_netcdf(path, file);
}

}  // namespace sheaf::formats
