// Values at the cells of a grid, or at points.

#include <algorithm>

#include "sheaf/formats/kde_files.hpp"

namespace sheaf::formats {
namespace {

constexpr auto other_places = "the result is not that of these options' grid or points";

std::int64_t places_of(const KdeOptions& options) {
  return options.points.empty() ? options.grid.cells() : std::ssize(options.points[0]);
}

/// The columns that say where each place is. Only a grid's cells have a row and a column.
class Whereabouts {
 public:
  Whereabouts(const KdeOptions& options, std::int64_t count)
      : width_(options.points.empty() ? options.grid.longitudes : 0) {
    for (int c = width_ > 0 ? 0 : 2; c < 4; ++c) values_[c].reserve(count);
  }

  void add(std::int64_t place, const std::array<double, 2>& degrees) {
    if (width_ > 0) {
      const auto [row, column] = std::div(place, width_);
      values_[0].push_back(static_cast<double>(row));
      values_[1].push_back(static_cast<double>(column));
    }
    values_[2].push_back(degrees[0]);
    values_[3].push_back(degrees[1]);
  }

  [[nodiscard]] std::vector<OutputColumn> columns() const {
    std::vector<OutputColumn> all{{"latitude", values_[2]}, {"longitude", values_[3]}};
    if (width_ > 0) all.insert(all.begin(), {{"row", values_[0]}, {"column", values_[1]}});
    return all;
  }

 private:
  std::int64_t width_;
  std::array<std::vector<double>, 4> values_;
};

std::vector<GridField> fields_of(const KdeOptions& options, const KdeResult& result) {
  const std::int64_t places = places_of(options);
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
    throw std::invalid_argument(other_places);
  return fields;
}

/// A row for each of `chosen`, or for every place if that is null.
void show_places(const KdeOptions& options, const KdeResult& result,
                 const std::vector<std::int64_t>* chosen, const TableSink& sink) {
  const std::int64_t count = chosen == nullptr ? std::ssize(result.density) : std::ssize(*chosen);
  const std::vector<GridField> fields = fields_of(options, result);
  Whereabouts where(options, count);
  std::vector<std::vector<double>> picked(fields.size());
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t place = chosen == nullptr ? i : (*chosen)[i];
    where.add(place, degrees_of(options, place));
    for (std::size_t f = 0; f < fields.size() && chosen != nullptr; ++f)
      picked[f].push_back(fields[f].values[place]);
  }
  std::vector<OutputColumn> columns = where.columns();
  for (std::size_t f = 0; f < fields.size(); ++f)
    columns.push_back({fields[f].name, chosen == nullptr ? fields[f].values : picked[f]});
  sink(columns);
}

}  // namespace

void show_density_table(const KdeOptions& options, const KdeResult& result, const TableSink& sink) {
  show_places(options, result, nullptr, sink);
}

void show_modes_table(const KdeOptions& options, const KdeResult& result, const TableSink& sink) {
  show_places(options, result, &result.modes, sink);
}

void show_difference_table(const KdeOptions& options, const KdeDifference& difference,
                           const TableSink& sink) {
  const std::int64_t places = places_of(options);
  for (const auto* values :
       {&difference.first, &difference.second, &difference.p_cell, &difference.p_global}) {
    if (std::ssize(*values) != places) throw std::invalid_argument(other_places);
  }
  Whereabouts where(options, places);
  std::vector<double> excess(places);
  for (std::int64_t place = 0; place < places; ++place) {
    where.add(place, degrees_of(options, difference, place));
    excess[place] = difference.first[place] - difference.second[place];
  }
  std::vector<OutputColumn> columns = where.columns();
  columns.insert(columns.end(), {{"difference", excess},
                                 {"first", difference.first},
                                 {"second", difference.second},
                                 {"p_cell", difference.p_cell},
                                 {"p_global", difference.p_global}});
  sink(columns);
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
