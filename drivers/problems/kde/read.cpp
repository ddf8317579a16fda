#include "problems/kde/kde.hpp"
#include "problems/table_section.hpp"

namespace sheaf::drivers::kde {
namespace {

using formats::KdeInput;
using input::Value;

/// Only the keys of one way to give a direction may be present.
void require_one_way(const Value& section) {
  const std::vector<std::vector<std::string>> ways{
      {"latitude", "longitude"}, {"trend", "plunge"}, {"strike", "dip_direction", "dip"}, {"xyz"}};
  std::string earlier;
  for (const std::vector<std::string>& way : ways) {
    const auto key = std::ranges::find_if(way, [&](const auto& name) { return section.has(name); });
    if (key == way.end()) continue;
    if (!earlier.empty())
      section[earlier].fail("give " + earlier + " or " + *key + ", but not both");
    earlier = *key;
  }
  if (section.has("strike"))
    section.refuse({"dip_direction"}, "give strike or dip_direction, but not both");
}

KdeInput read_table(run::Job& job, const Value& section, const std::string& dropped_key) {
  formats::ColumnNames names = column_names(section, {"latitude", "longitude", "trend", "plunge",
                                                      "strike", "dip_direction", "dip", "weight"});
  if (section.has("xyz")) {
    const std::vector<std::string> xyz = section["xyz"].texts();
    names.insert({{"x", xyz[0]}, {"y", xyz[1]}, {"z", xyz[2]}});
  }
  require_one_way(section);
  KdeInput read = blaming(
      section, [&] { return formats::read_direction_table(table_source(job, section), names); });
  job.results[dropped_key] = read.dropped_rows;
  return read;
}

KdeInput read_maps(run::Job& job, const Value& data, const std::vector<formats::InputFile>& files) {
  refuse_table_keys(data,
                    {"latitude", "longitude", "xyz", "trend", "plunge", "strike", "dip_direction",
                     "dip", "weight", "values"},
                    "this is for tables, not for NetCDF");
  formats::MapOptions options{.communicator = job.communicator};
  if (data.has("variable")) options.series.variable = data["variable"].text();
  if (data.has("level")) options.series.level = data["level"].real();
  const auto* maps = data["file"].object<formats::GriddedSeries>();
  if (maps != nullptr) {
    data.refuse({"variable", "level"},
                "this is for a NetCDF file; select it in the maps themselves");
    job.require_same_data(data["file"], as_bytes(std::span(maps->values)));
  }
  // A list states an order, and a pattern does not.
  if (files.size() == data["file"].one_or_more().size())
    options.order = formats::FileOrder::as_given;
  for (std::size_t k = 0; k < options.components.size() && data.has("components"); ++k)
    options.components[k] = static_cast<int>(data["components"].items()[k].integer());
  KdeInput read = blaming(
      data["file"],
      [&] {
        return maps != nullptr ? formats::map_components(*maps, options, job.monitor())
                               : formats::read_map_components(files, options, job.monitor());
      },
      [&](const DataError& error) {
        if (data.has(error.subject())) data[error.subject()].fail(error.what());
      });
  job.note_all(read.notes);
  job.results.update({{"explained_variance", read.explained_variance},
                      {"dropped_rows", read.dropped_rows},
                      {"dropped_cells", read.dropped_cells}});
  return read;
}

}  // namespace

KdeInput read_data(run::Job& job) {
  const Value& data = job.input["data"];
  job.results["points"] = 0;  // to stand first
  const auto files = data.has("file") && !data.has_objects() ? job.files(data["file"])
                                                             : std::vector<formats::InputFile>();
  const bool gridded = files.empty() ? data.has_objects() && !names_no_file(data)
                                     : data.has("variable") || formats::is_netcdf(files[0].path);
  if (!gridded)
    data.refuse({"variable", "level", "components"}, "this is for a NetCDF file, not for a table");
  KdeInput read = gridded ? read_maps(job, data, files) : read_table(job, data, "dropped_rows");
  job.results["points"] = read.rows();
  job.implied["data"]["axial"] = is_axial(job.input, read);
  if (read.orientation.value_or(KdeOrientation::trend_plunge) != KdeOrientation::trend_plunge &&
      !is_axial(job.input, read)) {
    job.note("axial is false, so steep planes that dip opposite ways count as far apart",
             "planes_not_axial");
  }
  return read;
}

bool is_axial(const Value& input, const KdeInput& data) {
  return input["data"].given("axial") ? input["data"]["axial"].boolean()
                                      : data.orientation.has_value();
}

KdeInput read_compared(run::Job& job, const KdeInput& data) {
  if (!job.input.has("compare")) return {};
  KdeInput read = read_table(job, job.input["compare"], "dropped_compared_rows");
  if (read.orientation.has_value() != data.orientation.has_value())
    job.input["compare"].fail("give both samples as lines or planes, or neither");
  job.results["compared_points"] = read.rows();
  return read;
}

KdeInput read_points(run::Job& job) {
  if (!job.input.has("evaluate")) return {};
  if (job.input.given("grid")) job.input["grid"].fail("give 'grid' or 'evaluate', but not both");
  if (job.input["normalization"].text() == "grid")
    job.input["normalization"].fail("this needs a grid, not the places of 'evaluate'");
  return read_table(job, job.input["evaluate"], "dropped_places");
}

}  // namespace sheaf::drivers::kde
