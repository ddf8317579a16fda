// The refined modes, the regions and the widths of a density.

#include <fmt/format.h>

#include "problems/kde/kde.hpp"

namespace sheaf::drivers::kde {
namespace {

constexpr std::size_t most_modes_listed = 1000;
constexpr std::size_t most_modes_shown = 10;

void record_modes(run::Job& job, const std::vector<formats::OutputColumn>& columns) {
  run::Json& listed = job.results["refined_modes"] = run::Json::array();
  report::Table rows{{"refined mode"}};
  for (std::size_t k = 0; k < std::min(columns[0].numbers.size(), most_modes_listed); ++k) {
    run::Json& mode = listed.emplace_back();
    if (k < most_modes_shown) rows.push_back({std::to_string(k)});
    for (const formats::OutputColumn& column : std::span(columns).subspan(1)) {
      const double value = column.numbers[k];
      mode[column.name] =
          column.name == "points" ? run::Json(std::llround(value)) : run::Json(value);
      if (k == 0) rows[0].push_back(column.name);
      if (k < most_modes_shown) rows.back().push_back(fmt::format("{:.6g}", value));
    }
  }
  if (rows.size() > 1) job.tables["refined_modes"] = std::move(rows);
}

}  // namespace

std::optional<KdeModeSearch> mode_search(const input::Value& input) {
  const std::string word = input.has("refine_modes") ? input["refine_modes"].text() : "";
  if (word == "off") return {};
  return word == "exact"  ? KdeModeSearch::exact
         : word == "auto" ? KdeModeSearch::automatic
                          : KdeModeSearch::if_quick;
}

std::vector<double> region_masses(const input::Value& input) {
  std::vector<double> masses;
  if (!input.has("regions")) return masses;
  for (const input::Value& mass : input["regions"].one_or_more()) {
    if (mass.real() >= 1) mass.fail("a region's mass is a share below 1, such as 0.95");
    masses.push_back(mass.real());
  }
  return masses;
}

Features find_features(run::Job& job, const SphericalKde& kde, const KdeKernel& kernel) {
  return blaming(job.input, [&] {
    Features found;
    KdeRegions regions = kde.regions(kernel, region_masses(job.input), job.monitor());
    job.note_all(regions.notes);
    job.failure = regions.failure;
    if (!job.failure.empty()) return found;
    found.regions = std::move(regions.regions);
    if (const auto search = mode_search(job.input))
      found.modes = kde.modes(kernel, *search, job.monitor());
    job.note_all(found.modes.notes);
    if (kernel.adaptive > 0) found.width_factors = kde.width_factors(kernel, job.monitor());
    return found;
  });
}

void write_features(run::Job& job, run::Outputs& outputs, const formats::KdeInput& data,
                    const Features& features) {
  if (const KdeModes& found = features.modes; !found.labels.empty()) {
    job.results["refined_mode_count"] = found.modes.size();
    if (found.bin_width > 0) job.results["mode_bin_width"] = found.bin_width;
    formats::show_refined_modes_table(found, data.orientation, [&](const auto& columns) {
      record_modes(job, columns);
      outputs.table("refined_modes")(columns);
    });
    const std::vector<double> labels(found.labels.begin(), found.labels.end());
    formats::show_rows_table(data, {"mode", labels},
                             outputs.table("labels", job.file_progress("write")));
  }
  if (const std::vector<double>& factors = features.width_factors; !factors.empty()) {
    const auto [least, greatest] = std::ranges::minmax(factors);
    job.results["width_factors"] = {{"least", least}, {"greatest", greatest}};
    formats::show_rows_table(data, {"factor", factors},
                             outputs.table("widths", job.file_progress("write")));
  }
  if (features.regions.empty()) return;
  for (const KdeRegion& region : features.regions) {
    job.results["regions"].push_back(
        {{"mass", region.mass}, {"level", region.level}, {"area", region.area}});
  }
  if (outputs.has_folder())
    outputs.write("regions.geojson", formats::regions_geojson(features.regions));
}

}  // namespace sheaf::drivers::kde
