// Directions from a time series of maps: their leading principal components.

#include <cmath>
#include <set>

#include <fmt/format.h>

#include "input/file_pattern.hpp"
#include "problems/kde/kde.hpp"
#include "problems/table_section.hpp"
#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/netcdf.hpp"
#include "sheaf/solvers/kde/components.hpp"

namespace sheaf::drivers::kde {
namespace {

using formats::detail::excerpt;
using input::Value;

/// The files' maps, one after another.
formats::GriddedSeries read_series(run::Job& job, const Value& data) {
  formats::SeriesOptions options;
  if (data.has("variable")) options.variable = data["variable"].text();
  if (data.has("level")) options.level = data["level"].real();
  formats::GriddedSeries all;
  std::set<std::pair<std::int64_t, std::uint32_t>> seen;
  const std::vector<Value> files = input::matching_files(data["file"]);
  for (const Value& file : files) {
    // Joining files may hold the maps twice.
    options.memory_limit = available_bytes(Space::openmp) / (files.size() > 1 ? 2 : 1) -
                           sizeof(double) * static_cast<double>(all.values.size());
    formats::GriddedSeries series =
        formats::read_gridded_series(file.path(), options, job.file_progress("read"));
    job.record_checksum(file, series.checksum);
    const auto refuse = [&](const std::string& cause) {
      throw formats::InputError(file.path(), 0, cause);
    };
    if (!seen.emplace(series.checksum.bytes, series.checksum.crc32).second)
      refuse("it is the same as an earlier file");
    if (all.latitudes.empty()) {
      all = std::move(series);
      continue;
    }
    if (series.description != all.description) {
      refuse(fmt::format("it holds {}, but the first file holds {}", excerpt(series.description),
                         excerpt(all.description)));
    }
    if (series.latitudes != all.latitudes || series.longitudes != all.longitudes) {
      refuse(fmt::format("its {} are not those of the first file, in the same order",
                         series.latitudes != all.latitudes ? "latitudes" : "longitudes"));
    }
    if (all.period && series.period && all.time_scale != series.time_scale) {
      job.note(file.text() +
               " has other units of time than the file before, so their order is not checked");
    } else if (all.period && series.period && series.period->first <= all.period->second) {
      refuse("its times do not follow those of " + (&file - 1)->text() +
             "; list the files in time order, without overlap");
    }
    all.period = series.period;
    all.time_scale = series.time_scale;
    all.times += series.times;
    all.values.insert(all.values.end(), series.values.begin(), series.values.end());
  }
  // A last column that closes the circle repeats the first, and must not count twice.
  if (const std::size_t width = all.longitudes.size();
      std::abs(std::abs(all.longitudes.back() - all.longitudes[0]) - 360) < 1e-4) {
    for (std::size_t line = 1; line < all.values.size() / width; ++line) {
      std::copy_n(&all.values[line * width], width - 1, &all.values[line * (width - 1)]);
    }
    all.values.resize(all.values.size() / width * (width - 1));
    all.longitudes.pop_back();
  }
  return all;
}

}  // namespace

Directions read_components(run::Job& job, const Value& data) {
  refuse_table_keys(data, {"latitude", "longitude", "xyz", "weight", "values"},
                    "this is for tables, not for NetCDF");
  std::vector<int> wanted{1, 2, 3};
  for (std::size_t k = 0; k < wanted.size() && data.has("components"); ++k) {
    wanted[k] = static_cast<int>(data["components"].items()[k].integer());
    if (std::count(wanted.data(), &wanted[k], wanted[k]) > 0)
      data["components"].fail(fmt::format("the three must differ, but {} comes twice", wanted[k]));
  }
  formats::GriddedSeries series = read_series(job, data);
  Directions read;
  try {
    const PrincipalComponents found = principal_components(
        std::move(series.values), series.latitudes, std::ssize(series.longitudes),
        std::ranges::max(wanted), job.monitor());
    for (const int component : wanted) {
      read.columns.push_back(found.series[component - 1]);
      job.results["explained_variance"].push_back(found.explained_variance[component - 1]);
    }
    for (const std::int64_t time : found.times) read.times.push_back(static_cast<double>(time + 1));
    job.results["dropped_rows"] = series.times - read.rows();
    job.results["dropped_cells"] = found.dropped_cells;
    if (found.dropped_cells > 0 || read.rows() < series.times) {
      job.note(
          fmt::format("left out {} maps that are wholly missing, and {} cells that are missing at "
                      "some other time",
                      series.times - read.rows(), found.dropped_cells));
    }
    check_kde_data({read.spans()});
  } catch (const KdeRowError& error) {
    data["file"].fail(
        fmt::format("the components at time {}: {}", read.times[error.row()], error.what()));
  } catch (const std::invalid_argument& error) {
    data["file"].fail(error.what());
  }
  return read;
}

}  // namespace sheaf::drivers::kde
