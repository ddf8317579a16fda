#include <fmt/format.h>

#include "problems/gp/gp.hpp"
#include "problems/table_section.hpp"

namespace sheaf::drivers::gp {
namespace {

using input::excerpt;
using input::lowered;
using input::Value;
using Type = input::Key::Type;

std::vector<GpParameter> read_parameters(const Value& value) {
  std::vector<GpParameter> all;
  for (const Value& item : value.one_or_more()) {
    if (item.is_number()) {
      all.push_back({item.real()});
      continue;
    }
    GpParameter shared{.fixed = item.has("fixed") && item["fixed"].boolean()};
    if (item.has("bounds")) {
      shared.bounds = {item["bounds"].items()[0].real(), item["bounds"].items()[1].real()};
    }
    if (!item.has("value")) {
      all.push_back(shared);
      continue;
    }
    for (const Value& number : item["value"].one_or_more()) {
      all.emplace_back(shared).value = number.real();
    }
  }
  return all;
}

/// `written` is data.inputs as the user typed it, and `names` as the table has it.
int find_input(const Value& name, const std::vector<std::string>& written,
               const std::vector<std::string>& names) {
  for (const auto* list : {&written, &names}) {
    const auto found = std::ranges::find(*list, name.text());
    if (found != list->end()) return static_cast<int>(found - list->begin());
  }
  const auto found = std::ranges::find(names, lowered(name.text()), lowered);
  if (found != names.end()) return static_cast<int>(found - names.begin());
  name.fail(fmt::format("{} is not one of data.inputs, which are {}", excerpt(name.text()),
                        fmt::join(written, ", ")));
}

GpKernel read_kernel(const Value& value, const std::vector<std::string>& written,
                     const std::vector<std::string>& names) {
  GpKernel kernel;
  if (value.has("type")) {
    kernel.type = kernel_names().value(value["type"].text());
  } else {
    kernel.type = value.has("sum") ? GpKernel::Type::sum : GpKernel::Type::product;
    for (const Value& term : value[to_string(kernel.type)].items()) {
      kernel.terms.push_back(read_kernel(term, written, names));
    }
  }
  if (value.has("name")) kernel.name = value["name"].text();
  if (value.has("inputs")) {
    for (const Value& name : value["inputs"].one_or_more()) {
      kernel.inputs.push_back(find_input(name, written, names));
    }
  }
  if (value.has("variance")) kernel.variance = read_parameters(value["variance"])[0];
  if (value.has("length_scale")) kernel.length_scale = read_parameters(value["length_scale"]);
  if (value.has("period")) kernel.period = read_parameters(value["period"]);
  if (value.has("alpha")) kernel.alpha = read_parameters(value["alpha"])[0];
  kernel.ard = value.has("ard") && value["ard"].boolean();
  return kernel;
}

formats::GpTable read_rows(run::Job& job, const Value& section, const formats::GpColumns& columns,
                           GpTransform transform = GpTransform::none) {
  return blaming(section, [&] {
    return formats::read_gp_table(table_source(job, section), columns, transform);
  });
}

Study load_model(run::Job& job, const Value& file) {
  const auto* given = file.object<formats::GpFile>();
  Study study{given != nullptr ? *given : formats::read_gp_file(file.path())};
  if (given == nullptr) job.record_checksum(file, study.checksum);
  try {
    static_cast<void>(plan_gp(job.space, study.data, study.model, {},
                              {GpFactorization::automatic, job.communicator}));
  } catch (const std::invalid_argument& error) {
    throw formats::InputError(file.path(), 0,
                              fmt::format("is not a valid saved model: {}", error.what()));
  }
  return study;
}

Study read_study(run::Job& job) {
  const Value& input = job.input;
  if (input.has("model")) {
    input.refuse({"data", "kernel", "noise_variance", "mean"},
                 "a saved model has its own; leave out this or 'model'");
    return load_model(job, input["model"]["file"]);
  }
  if (!input.has("data")) input.fail("give the key 'data', or 'model' for a saved model");
  const Value& data = input["data"];
  const formats::GpColumns columns{data["inputs"].texts(), data["target"].text(),
                                   data.has("noise_variance") ? data["noise_variance"].text() : ""};
  formats::GpTable rows =
      read_rows(job, data, columns, transform_names().value(data["target_transform"].text()));
  job.results["dropped_rows"] = rows.dropped_rows;
  Study study{std::move(rows.file)};
  GpModel& model = study.model;
  model.input_scaling = scaling_names().value(data["input_scaling"].text());
  model.target_scaling = scaling_names().value(data["target_scaling"].text());
  if (input.has("mean")) model.mean = mean_names().value(input["mean"].text());
  if (input.has("noise_variance"))
    model.noise_variance = read_parameters(input["noise_variance"])[0];
  if (input.has("kernel"))
    model.kernel = read_kernel(input["kernel"], columns.inputs, study.data.input_names);
  return study;
}

void require_one_each(const Value& value, const Study& study) {
  if (value.one_or_more().size() == study.data.inputs.size()) return;
  value.fail(fmt::format("expected one for each input ({}), but found {}",
                         fmt::join(study.data.input_names, ", "), value.one_or_more().size()));
}

Places read_grid(const Value& grid, const Study& study) {
  if (grid.type() == Type::list) require_one_each(grid, study);
  Places places;
  std::vector<std::array<double, 2>> ranges;
  for (const std::vector<double>& column : study.data.inputs) {
    const Value& axis = grid.type() == Type::list ? grid.items()[ranges.size()] : grid;
    const auto [low, high] = std::ranges::minmax(column);
    ranges.push_back(
        {axis.has("from") ? axis["from"].real() : low, axis.has("to") ? axis["to"].real() : high});
    places.grid.push_back(axis["count"].integer());
  }
  places.data.inputs = blaming(grid, [&] { return make_gp_grid(ranges, places.grid); });
  return places;
}

Places read_places(run::Job& job, const Value& section, const Study& study) {
  if (section.has("file") || section.has("values")) {
    formats::GpColumns wanted = formats::point_columns(study);
    if (section.has("inputs")) {
      require_one_each(section["inputs"], study);
      wanted.inputs = section["inputs"].texts();
    }
    if (section.has("noise_variance")) {
      wanted.noise_variance = section["noise_variance"].text();
      wanted.noise_optional = false;
    }
    formats::GpTable rows = read_rows(job, section, wanted);
    job.results["predictions"]["dropped_rows"] = rows.dropped_rows;
    return {std::move(rows.file.data)};
  }
  refuse_table_keys(section, {"inputs", "noise_variance"},
                    "this is for a table, not for points or a grid");
  if (section.has("grid")) return read_grid(section["grid"], study);
  Places places;
  places.data.inputs.resize(study.data.inputs.size());
  for (const Value& point : section["points"].items()) {
    require_one_each(point, study);
    for (std::size_t d = 0; d < places.data.inputs.size(); ++d) {
      places.data.inputs[d].push_back(point.one_or_more()[d].real());
    }
  }
  return places;
}

}  // namespace

std::string Study::modelled_name() const {
  return model.target_transform == GpTransform::log ? "ln(" + target_name + ")" : target_name;
}

GpOptions read_options(const run::Job& job) {
  return {factorization_names().value(job.input["solver"]["factorization"].text()),
          job.communicator};
}

Request read_request(run::Job& job) {
  job.results["rows"] = 0;  // to stand first
  Request request{read_study(job)};
  const Study& study = request.study;
  job.results["rows"] = study.data.target.size();
  if (job.input.has("test")) {
    formats::GpTable rows =
        read_rows(job, job.input["test"],
                  {study.input_columns, study.target_column, study.noise_column, true},
                  study.model.target_transform);
    job.results["test"] = {{"rows", rows.file.data.target.size()},
                           {"dropped_rows", rows.dropped_rows}};
    request.test = {std::move(rows.file.data)};
    if (!study.noise_column.empty() && request.test->data.noise_variance.empty()) {
      job.note(
          "the test rows have no column of noise variances, so their std uses the mean of the "
          "data's");
    }
  }
  if (job.input.has("predict")) {
    request.predict = read_places(job, job.input["predict"], study);
    job.results["predictions"]["points"] = request.predict->size();
  }
  return request;
}

}  // namespace sheaf::drivers::gp
