#include <fmt/format.h>

#include "problems/scan/scan.hpp"
#include "problems/table_section.hpp"
#include "sheaf/solvers/scan/columns.hpp"

namespace sheaf::drivers::scan {
namespace {

using formats::DateOrder;
using input::Value;

/// `placeless` is for an analysis that can do without coordinates.
bool is_geographic(const Value& data, bool placeless) {
  bool geographic = data.has("latitude") || data.has("longitude");
  if (data.has("coordinate_system")) {
    geographic = data["coordinate_system"].text() == "geographic";
  } else if (!geographic && !data.has("x") && (!placeless || data.has("coordinates"))) {
    data.fail(
        "the key 'coordinate_system' is missing; it takes cartesian, or geographic for latitude "
        "and longitude");
  }
  if (geographic) data.refuse({"x", "y", "z"}, "geographic data takes latitude and longitude");
  if (!geographic) data.refuse({"latitude", "longitude"}, "cartesian data takes x, y and z");
  return geographic;
}

char one_character(const Value& value) {
  const std::string& text = value.text();
  if (text == "tab" || text == "space") return text == "tab" ? '\t' : ' ';
  if (text.size() != 1)
    value.fail("expected one character, tab or space, but found " + input::excerpt(text));
  return text[0];
}

formats::SatscanLayouts read_layouts(const Value& files) {
  formats::SatscanLayouts layouts;
  if (!files.has("layouts")) return layouts;
  for (const Value& given : files["layouts"].items()) {
    const std::string& role = given.name();
    if (!files.has(role) || files[role].type() == input::Key::Type::section ||
        files[role].type() == input::Key::Type::list ||
        !std::set<std::string>{"coordinates", "cases", "controls", "population", "centers",
                               "network", "neighbors", "known_risks"}
             .contains(role))
      given.fail("no key beside 'layouts' names such a file");
    formats::SatscanLayout& layout = layouts[role];
    layout.dbase = given.has("format") && given["format"].text() == "dbase";
    if (given.has("separator")) layout.separator = one_character(given["separator"]);
    if (given.has("quote")) layout.quote = one_character(given["quote"]);
    if (given.has("skip")) layout.skip = given["skip"].integer();
    if (given.has("header") && given["header"].boolean()) ++layout.skip;
    if (given.has("fields")) layout.fields = given["fields"].texts();
  }
  return layouts;
}

ScanPolygon read_polygon(const Value& given) {
  if (given.type() != input::Key::Type::list)
    return blaming(given, [&] { return formats::parse_scan_polygon(given.text()); });
  ScanPolygon polygon;
  for (const Value& corner : given.items())
    polygon.push_back({corner.items()[0].real(), corner.items()[1].real()});
  return polygon;
}

std::optional<formats::InputFile> file_at(run::Job& job, const Value& section, const char* key) {
  return section.has(key) ? std::optional(job.file(section[key])) : std::nullopt;
}

formats::ScanReadOptions how_to_read(run::Job& job) {
  const Value& input = job.input;
  const Value& data = input["data"];
  formats::ScanReadOptions options{model_names().value(input["model"].text()),
                                   analysis_names().value(input["analysis"].text())};
  options.geographic = is_geographic(
      data, is_purely_temporal(options.analysis) || data.has("network") || data.has("neighbors"));
  read_if_given(data, "skip_outside_period", options.skip_outside_period);
  read_if_given(data, "skip_unknown_locations", options.skip_unknown_locations);
  options.network = file_at(job, data, "network");
  options.neighbors = file_at(job, data, "neighbors");
  options.known_risks = file_at(job, data, "known_risks");
  options.layouts = read_layouts(data);
  if (data.has("region"))
    std::ranges::transform(data["region"].items(), std::back_inserter(options.region),
                           read_polygon);
  if (input.has("period")) {
    const Value& period = input["period"];
    options.period = {period["from"].text(), period["to"].text(),
                      period.has("step") ? period["step"].text() : ""};
  }
  if (data.has("date_order")) {
    const std::string& order = data["date_order"].text();
    options.date_order = order == "day_first"     ? DateOrder::day_first
                         : order == "month_first" ? DateOrder::month_first
                                                  : DateOrder::year_first;
  }
  if (data.has("covariates")) {
    options.all_covariates = data["covariates"].type() != input::Key::Type::list;
    if (!options.all_covariates) options.covariates = data["covariates"].texts();
  }
  return options;
}

void refuse_keys_of_other_models(const Value& data, ScanModel model) {
  using enum ScanModel;
  if (model != exponential)
    data.refuse({"censored"}, "only the exponential model has censored cases");
  if (model != ordinal && model != multinomial && model != exponential && model != normal)
    data.refuse({"value"},
                "only the ordinal, multinomial, exponential and normal models have values");
  if (model == continuous_poisson) {
    data.refuse({"cases", "date", "data_set", "further_sets"},
                "the continuous Poisson model takes each point as one case, of one data set, "
                "without a date");
  }
}

bool is_table(const Value& data) { return data.has("file") || data.has("values"); }

Study read_counts(run::Job& job, const Value& data, const formats::ScanReadOptions& options) {
  if (data.has("file") + data.has("values") + data.has("coordinates") != 1 &&
      (is_table(data) ||
       !(options.network || options.neighbors || is_purely_temporal(options.analysis))))
    data.fail(fmt::format("give {} one of the keys file, values, coordinates",
                          is_table(data) ? "only" : "exactly"));
  if (is_table(data)) {
    data.refuse({"dated"}, "this is for SaTScan's files; a table takes 'date'");
    data.refuse({"further_sets"}, "this is for SaTScan's files; a table takes 'data_set'");
    return formats::read_scan_table(
        table_source(job, data),
        column_names(data, {"x", "y", "z", "latitude", "longitude", "cases", "population",
                            "controls", "id", "date", "value", "censored", "data_set"}),
        options);
  }
  refuse_table_keys(
      data, {"id", "x", "y", "z", "latitude", "longitude", "date", "value", "censored", "data_set"},
      "this is for a table, not for SaTScan's files");
  const auto file = [&](const char* key) { return file_at(job, data, key); };
  formats::SatscanFiles files{file("coordinates"), file("cases"), file("controls"),
                              file("population")};
  if (data.has("dated")) files.dated = data["dated"].boolean();
  for (std::size_t k = 0; data.has("further_sets") && k < data["further_sets"].items().size();
       ++k) {
    const Value& set = data["further_sets"].items()[k];
    files.further_sets.push_back({file_at(job, set, "cases"), file_at(job, set, "controls"),
                                  file_at(job, set, "population"), read_layouts(set)});
  }
  return formats::read_satscan_files(files, options);
}

void read_grid(const Value& grid, Study& study) {
  if (std::ssize(grid.items()) != study.dimensions)
    grid.fail(fmt::format("expected {} numbers, one for each coordinate", study.dimensions));
  std::vector<std::int64_t> counts;
  for (const Value& count : grid.items()) counts.push_back(count.integer());
  study.data.centers = blaming(grid, [&] { return make_scan_grid(study.data, counts); });
}

}  // namespace

Study read_study(run::Job& job) {
  const Value& data = job.input["data"];
  const formats::ScanReadOptions options = how_to_read(job);
  for (const auto& [key, model] :
       {std::pair{"population", ScanModel::poisson}, {"controls", ScanModel::bernoulli}}) {
    if (data.has(key) && options.model != model)
      job.note(fmt::format("data.{} is not used by the {} model", key, job.input["model"].text()));
  }
  refuse_keys_of_other_models(data, options.model);
  Study study = blaming(job.input, [&] { return read_counts(job, data, options); });
  job.note_all(study.notes);
  if (is_table(data)) job.results["dropped_rows"] = study.dropped_rows;
  if (!data.has("centers")) return study;
  if (data["centers"].has("grid")) {
    read_grid(data["centers"]["grid"], study);
  } else {
    formats::read_scan_centers(job.file(data["centers"]), options, study);
  }
  return study;
}

}  // namespace sheaf::drivers::scan
