// The rows to test, and the points to predict at.

#include <cmath>

#include <fmt/format.h>

#include "input/table_values.hpp"
#include "problems/gp/gp.hpp"
#include "problems/table_section.hpp"

namespace sheaf::drivers::gp {
namespace {

using input::Value;
using Type = input::Key::Type;

Places places_of(const Study& study, formats::GpTable rows) {
  Places places{std::move(rows.file), std::move(rows.carried)};
  places.data.input_names = study.data.input_names;
  places.data.input_kinds = study.data.input_kinds;
  places.target_name = study.target_name;
  places.model.target_transform = study.model.target_transform;
  return places;
}

void require_one_each(const Value& value, const Study& study) {
  if (value.one_or_more().size() == study.data.inputs.size()) return;
  value.fail(fmt::format("expected one for each input ({}), but found {}",
                         fmt::join(study.data.input_names, ", "), value.one_or_more().size()));
}

/// Rows that are written out in the input, read as a table's would be.
formats::GpTable read_written(run::Job& job, const Value& place, std::span<const Value> rows,
                              formats::GpColumns columns) {
  const Value& predict = job.input["predict"];
  columns.noise_variance.clear();
  if (predict.has("date_order"))
    columns.date_order = date_order_names().value(predict["date_order"].text());
  const auto source = [&](const auto& requests, const formats::RowShare&) {
    return input::table_of_rows(place, rows, requests);
  };
  formats::GpTable read = blaming(place, [&] { return formats::read_gp_table(source, columns); });
  if (read.dropped_rows > 0) place.fail("a date or a label is missing");
  job.note_all(read.notes);
  return read;
}

/// One value of an input. A new label joins those of `grid`.
double read_end(run::Job& job, const Value& value, const Study& study, std::size_t input,
                formats::GpFile& grid) {
  const formats::GpColumns all = formats::point_columns(study);
  formats::GpColumns one{{all.inputs[input]}};
  if (!all.input_kinds.empty()) one.input_kinds = {all.input_kinds[input]};
  one.input_labels = {all.input_labels[input]};
  if (std::ranges::count(all.closed, static_cast<int>(input)) > 0) one.closed = {0};
  one.usual_date_order = all.usual_date_order;
  const formats::GpTable read = read_written(job, value, {&value, 1}, one);
  grid.input_labels[input] = read.file.input_labels[0];
  return read.file.data.inputs[0][0];
}

Range read_range(run::Job& job, const Value& axis, const Study& study, std::size_t input,
                 formats::GpFile& grid) {
  const GpInputKind kind = formats::kind_of(study.data, input);
  if (kind == GpInputKind::category) {
    if (!axis.has("from") || axis.has("to") || axis["count"].integer() != 1) {
      axis.fail(fmt::format("a grid takes one label of {}, as {{from: LABEL, count: 1}}",
                            study.data.input_names[input]));
    }
    const double code = read_end(job, axis["from"], study, input, grid);
    return {code, code};
  }
  Range range = formats::input_range(study.data.inputs[input], kind);
  if (axis.has("from")) range[0] = read_end(job, axis["from"], study, input, grid);
  if (axis.has("to")) range[1] = read_end(job, axis["to"], study, input, grid);
  if (kind != GpInputKind::longitude || (range[0] <= range[1] && range[1] - range[0] <= 360))
    return range;
  // Eastwards, and at most once round.
  const double span = range[1] - range[0] - 360 * std::floor((range[1] - range[0]) / 360);
  const double west = range[0] + span > 360 ? range[0] - 360 : range[0];
  if (range[0] > range[1] && span > 180) {
    job.note(
        fmt::format("the grid's longitudes run eastwards from {} to {}, over {} degrees; swap them "
                    "for the short way",
                    range[0], range[1], span));
  }
  return {west, west + span};
}

Places read_grid(run::Job& job, const Value& grid, const Study& study) {
  const std::vector<std::string>& names = study.data.input_names;
  if (study.trend_only > 0 && (grid.type() != Type::list || grid.items().size() != names.size())) {
    grid.fail(
        fmt::format("the mean needs {} at each point, which a grid does not have; predict at "
                    "the rows of a table that has it",
                    fmt::join(std::span(names).last(study.trend_only), ", ")));
  }
  if (grid.type() == Type::list) require_one_each(grid, study);
  Places places = places_of(study, {});
  places.input_labels.resize(names.size());
  std::vector<Range> ranges;
  for (std::size_t d = 0; d < names.size(); ++d) {
    const Value& axis = grid.type() == Type::list ? grid.items()[d] : grid;
    ranges.push_back(read_range(job, axis, study, d, places));
    places.grid.push_back(axis["count"].integer());
  }
  places.data.inputs = blaming(grid, [&] { return make_gp_grid(ranges, places.grid); });
  return places;
}

Places read_table(run::Job& job, const Value& section, const Study& study) {
  formats::GpColumns wanted = formats::point_columns(study);
  if (section.has("inputs")) {
    require_one_each(section["inputs"], study);
    wanted.inputs = section["inputs"].texts();
  }
  if (section.has("noise_variance")) {
    wanted.noise_variance = section["noise_variance"].text();
    wanted.noise_optional = false;
  }
  wanted.keep_rows =
      section.has("keep_rows") ? section["keep_rows"].boolean() : section.has("keep");
  formats::GpTable rows = read_rows(job, section, wanted);
  job.results["predictions"]["dropped_rows"] = rows.dropped_rows;
  if (wanted.keep_rows) job.results["predictions"]["empty_rows"] = rows.carried.set_aside.size();
  return places_of(study, std::move(rows));
}

}  // namespace

Places read_test(run::Job& job, const Study& study) {
  formats::GpColumns wanted = formats::point_columns(study);
  wanted.target = study.target_column;
  wanted.noise_variance = study.noise_column;
  formats::GpTable rows = read_rows(job, job.input["test"], wanted, study.model.target_transform);
  job.results["test"] = {{"rows", rows.file.data.target.size()},
                         {"dropped_rows", rows.dropped_rows}};
  if (!study.noise_column.empty() && rows.file.data.noise_variance.empty()) {
    job.note(
        "the test rows have no column of noise variances, so their std uses the mean of the "
        "data's");
  }
  return places_of(study, std::move(rows));
}

Places read_places(run::Job& job, const Study& study) {
  const Value& section = job.input["predict"];
  if (section.has("file") || section.has("values")) return read_table(job, section, study);
  refuse_table_keys(section, {"inputs", "noise_variance", "keep", "keep_rows"},
                    "this is for a table, not for points or a grid");
  if (section.has("grid")) return read_grid(job, section["grid"], study);
  const Value& points = section["points"];
  for (const Value& point : points.items()) require_one_each(point, study);
  return places_of(study, read_written(job, points, points.items(), formats::point_columns(study)));
}

}  // namespace sheaf::drivers::gp
