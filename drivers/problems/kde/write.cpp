// The summary's results and the data files.

#include "problems/kde/kde.hpp"

namespace sheaf::drivers::kde {
namespace {

constexpr std::size_t most_modes_listed = 20;

run::Json describe(const Estimate& estimate, std::int64_t place) {
  const KdeResult& result = estimate.result;
  run::Json json{{"density", result.density[place]}};
  if (estimate.on_grid()) {
    json["row"] = place / estimate.options.grid.longitudes;
    json["column"] = place % estimate.options.grid.longitudes;
  }
  const auto [latitude, longitude] = degrees_of(estimate.options, place);
  json.update({{"latitude", latitude}, {"longitude", longitude}});
  if (!result.p_cell.empty())
    json.update({{"p_cell", result.p_cell[place]}, {"p_global", result.p_global[place]}});
  return json;
}

}  // namespace

void record_results(run::Job& job, const Estimate& estimate) {
  const KdeResult& result = estimate.result;
  job.results["peak"] = result.modes.empty() ? run::Json() : describe(estimate, result.modes[0]);
  if (estimate.on_grid()) {
    job.results["grid_integral"] = result.grid_integral;
    job.results["mode_count"] = result.modes.size();
    run::Json& modes = job.results["modes"] = run::Json::array();
    for (std::size_t k = 0; k < std::min(result.modes.size(), most_modes_listed); ++k) {
      modes.push_back(describe(estimate, result.modes[k]));
    }
  }
}

void write_files(run::Job& job, run::Outputs& outputs, const Estimate& estimate) {
  const auto& [data, options, result, oriented] = estimate;
  formats::show_density_table(options, result,
                              outputs.table("density", job.file_progress("write")));
  if (!estimate.on_grid()) return;
  formats::show_modes_table(options, result, outputs.table("modes"));
  if (!outputs.has_folder()) return;
  if (formats::has_netcdf()) {
    formats::write_density_netcdf(outputs.stage("density.nc"), data, options, result);
  } else {
    job.note("this build has no NetCDF, so density.nc is not written");
  }
}

void write_comparison(run::Job& job, run::Outputs& outputs, const KdeOptions& options,
                      const KdeDifference& difference, std::optional<KdeOrientation> orientation) {
  const std::int64_t place = difference.greatest;
  const auto [latitude, longitude] = degrees_of(options, difference, place);
  job.results["comparison"] = {{"difference", difference.first[place] - difference.second[place]},
                               {"latitude", latitude},
                               {"longitude", longitude},
                               {"p_cell", difference.p_cell[place]},
                               {"p_global", difference.p_global[place]},
                               {"replicates", difference.null_maxima.size()}};
  for (int k = 0; orientation && k < 2; ++k) {
    job.results["comparison"][formats::angle_names(*orientation)[k]] =
        to_orientation(*orientation, latitude, longitude)[k];
  }
  formats::show_difference_table(options, difference,
                                 outputs.table("difference", job.file_progress("write")));
  outputs.table("null_maxima")({{"difference", difference.null_maxima}});
}

}  // namespace sheaf::drivers::kde
