// The data and the model.

#include <numeric>
#include <unordered_map>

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

std::optional<int> position_of(const std::string& name, std::span<const std::string> names) {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) found = std::ranges::find(names, lowered(name), lowered);
  return found == names.end() ? std::nullopt : std::optional<int>(found - names.begin());
}

/// The inputs that a kernel may name.
struct Inputs {
  std::span<const std::string> written;  ///< As the user typed them.
  std::span<const std::string> names;    ///< As the table has them.
  bool has_place = false;                ///< As the first two.

  [[nodiscard]] bool is_place(const Value& name) const {
    return has_place && lowered(name.text()) == "place" && !position_of("place", written);
  }
  [[nodiscard]] std::optional<int> find(const Value& name) const {
    const auto exact = std::ranges::find(written, name.text());
    if (exact != written.end()) return exact - written.begin();
    const std::optional<int> found = position_of(name.text(), names);
    return found ? found : position_of(name.text(), written);
  }
  /// A place counts as its latitude.
  [[nodiscard]] int require(const Value& name) const {
    if (is_place(name)) return 0;
    if (const std::optional<int> found = find(name)) return *found;
    std::vector<std::string> listed(written.begin() + (has_place ? 1 : 0), written.end());
    if (has_place) listed[0] = "place";
    name.fail(fmt::format("{} is not one of data.inputs, which are {}", excerpt(name.text()),
                          fmt::join(listed, ", ")));
  }
};

GpKernel read_kernel(const Value& value, const Inputs& inputs) {
  GpKernel kernel;
  if (value.has("type")) {
    kernel.type = kernel_names().value(value["type"].text());
  } else {
    kernel.type = value.has("sum") ? GpKernel::Type::sum : GpKernel::Type::product;
    for (const Value& term : value[to_string(kernel.type)].items()) {
      kernel.terms.push_back(read_kernel(term, inputs));
    }
  }
  if (value.has("name")) kernel.name = value["name"].text();
  if (value.has("inputs")) {
    for (const Value& name : value["inputs"].one_or_more()) {
      kernel.inputs.push_back(inputs.require(name));
    }
  }
  if (value.has("variance")) kernel.variance = read_parameters(value["variance"])[0];
  if (value.has("length_scale")) kernel.length_scale = read_parameters(value["length_scale"]);
  if (value.has("period")) kernel.period = read_parameters(value["period"]);
  if (value.has("alpha")) kernel.alpha = read_parameters(value["alpha"])[0];
  if (value.has("nu")) kernel.nu = read_parameters(value["nu"])[0];
  kernel.ard = value.has("ard") && value["ard"].boolean();
  return kernel;
}

GpApproximation read_approximation(const Value& value) {
  if (value.type() != Type::section) return {approximation_names().value(value.text())};
  GpApproximation read{approximation_names().value(value["type"].text()),
                       static_cast<int>(value["neighbors"].integer()),
                       ordering_names().value(value["ordering"].text())};
  if (value.has("prediction_neighbors"))
    read.prediction_neighbors = static_cast<int>(value["prediction_neighbors"].integer());
  return read;
}

/// The place's two, then data.inputs.
std::vector<std::string> read_input_names(const Value& data) {
  std::vector<std::string> names;
  if (data.has("latitude") != data.has("longitude"))
    data.fail("a place needs both 'latitude' and 'longitude'");
  if (data.has("latitude")) names = {data["latitude"].text(), data["longitude"].text()};
  const Inputs place{names, names, !names.empty()};
  if (!data.has("inputs")) {
    if (names.empty())
      data.fail("the key 'inputs' is missing; give it, or a place's 'latitude' and 'longitude'");
    return names;
  }
  std::vector<std::string> all = names;
  for (const Value& name : data["inputs"].one_or_more()) {
    if (!place.is_place(name) && !place.find(name)) all.push_back(name.text());
  }
  return all;
}

/// Adds the columns that only the trend has.
std::vector<int> read_trend(const Value& linear, bool has_place, std::vector<std::string>& names) {
  std::vector<int> trend;
  for (const Value& name : linear.one_or_more()) {
    const Inputs inputs{names, names, has_place};
    const std::vector<int> own =
        inputs.is_place(name)
            ? std::vector{0, 1}
            : std::vector{inputs.find(name).value_or(static_cast<int>(names.size()))};
    if (own[0] == std::ssize(names)) names.push_back(name.text());
    for (const int input : own) {
      if (std::ranges::count(trend, input) > 0)
        name.fail(excerpt(name.text()) + " is listed twice");
      trend.push_back(input);
    }
  }
  return trend;
}

std::vector<GpInputKind> read_kinds(const Value& data, const std::vector<std::string>& names) {
  std::vector<GpInputKind> kinds(names.size());
  if (data.has("latitude")) {
    kinds[0] = GpInputKind::latitude;
    kinds[1] = GpInputKind::longitude;
  }
  for (const auto& [key, kind] :
       {std::pair{"dates", GpInputKind::date}, {"categories", GpInputKind::category}}) {
    if (!data.has(key)) continue;
    for (const Value& name : data[key].one_or_more()) {
      const std::optional<int> input = position_of(name.text(), names);
      if (!input) {
        name.fail(fmt::format("{} is in neither data.inputs nor mean.linear; list it there too",
                              excerpt(name.text())));
      }
      if (kinds[*input] != GpInputKind::number && kinds[*input] != kind)
        name.fail(excerpt(name.text()) + " can be only one of a place, a date and a category");
      kinds[*input] = kind;
    }
  }
  return kinds;
}

/// The tables' readers know nothing of our keys, so their refusal of a text gets that hint here.
template <class Error>
void hint_at_kinds(const Error& error, const formats::GpColumns& columns) {
  const std::string message = error.what();
  const std::string lower = lowered(message);
  const auto has = [&](const std::string& part) { return lower.find(part) != std::string::npos; };
  if (!has(" is not a number") && !has("it holds times")) return;
  for (std::size_t d = 0; d < columns.inputs.size(); ++d) {
    const std::string name = lowered(columns.inputs[d]);
    const bool named = has("(" + excerpt(name) + "): ") || has("column " + excerpt(name)) ||
                       has("column " + name + " (") || has("column " + name + ":") ||
                       has(".values." + name + ".");
    if (!named || columns.input_kinds[d] != GpInputKind::number) continue;
    const std::size_t colon = message.find(": ");
    const std::size_t advice = std::min(message.find(". If it stands"), message.size());
    const std::string cause = fmt::format(
        "{}. If the column holds dates or labels, list it under 'dates' or 'categories'{}",
        message.substr(colon + 2, advice - colon - 2), message.substr(advice));
    if constexpr (std::is_same_v<Error, input::Error>) {
      throw Error(message.substr(0, colon), cause);
    } else {
      throw Error(message.substr(0, colon), 0, cause);
    }
  }
}

formats::GpTable read_data(run::Job& job, const formats::GpColumns& columns) {
  const Value& data = job.input["data"];
  try {
    return read_rows(job, data, columns, transform_names().value(data["target_transform"].text()));
  } catch (const formats::InputError& error) {
    hint_at_kinds(error, columns);
    throw;
  } catch (const input::Error& error) {
    hint_at_kinds(error, columns);
    throw;
  }
}

void read_study(run::Job& job, Request& request) {
  const Value& input = job.input;
  if (!input.has("data")) input.fail("give the key 'data', or 'model' for a saved model");
  const Value& data = input["data"];
  formats::GpColumns columns{read_input_names(data), data["target"].text(),
                             data.has("noise_variance") ? data["noise_variance"].text() : ""};
  const std::size_t own = columns.inputs.size();
  const bool has_place = data.has("latitude");
  const bool has_trend = input.has("mean") && input["mean"].type() == Type::section;
  const std::vector<int> trend =
      has_trend ? read_trend(input["mean"]["linear"], has_place, columns.inputs)
                : std::vector<int>();
  columns.input_kinds = read_kinds(data, columns.inputs);
  if (request.folds && input["cross_validation"].has("group"))
    columns.group = input["cross_validation"]["group"].text();
  formats::GpTable rows = read_data(job, columns);
  job.results["dropped_rows"] = rows.dropped_rows;
  if (request.folds) request.folds->groups = std::move(rows.groups);

  Study& study = request.study = {std::move(rows.file), columns.inputs.size() - own};
  GpModel& model = study.model;
  model.input_scaling = scaling_names().value(data["input_scaling"].text());
  model.target_scaling = scaling_names().value(data["target_scaling"].text());
  if (input.has("mean"))
    model.mean = has_trend ? GpMean::linear : mean_names().value(input["mean"].text());
  model.trend = trend;
  if (input.has("noise_variance"))
    model.noise_variance = read_parameters(input["noise_variance"])[0];
  if (input.has("kernel")) {
    model.kernel =
        read_kernel(input["kernel"], {std::span(columns.inputs).first(own),
                                      std::span(study.data.input_names).first(own), has_place});
  }
  if (study.trend_only > 0 && model.kernel.inputs.empty()) {
    model.kernel.inputs.resize(own);
    std::iota(model.kernel.inputs.begin(), model.kernel.inputs.end(), 0);
    if (has_place) std::erase(model.kernel.inputs, 1);
  }
}

/// A saved model has no columns but its inputs.
std::vector<std::int64_t> groups_in(const Study& study, const Value& name) {
  const std::optional<int> input = position_of(name.text(), study.input_columns);
  if (!input) {
    name.fail(fmt::format("a saved model can be grouped only by one of its inputs: {}",
                          fmt::join(study.input_columns, ", ")));
  }
  std::unordered_map<double, std::int64_t> firsts;
  std::vector<std::int64_t> groups;
  for (const double value : study.data.inputs[*input])
    groups.push_back(firsts.try_emplace(value, std::ssize(groups)).first->second);
  return groups;
}

void load_study(run::Job& job, Request& request) {
  const Value& input = job.input;
  input.refuse({"data", "kernel", "noise_variance", "mean"},
               "a saved model has its own; leave out this or 'model'");
  const Value& file = input["model"]["file"];
  const auto* given = file.object<formats::GpFile>();
  Study& study = request.study = {given != nullptr ? *given : formats::read_gp_file(file.path())};
  if (given == nullptr) job.record_checksum(file, study.checksum);
  const GpData& data = study.data;
  const auto fits = [&](const auto& column) { return column.size() == data.target.size(); };
  if (data.target.empty() || data.inputs.empty() || !std::ranges::all_of(data.inputs, fits)) {
    throw formats::InputError(file.path(), 0,
                              "is not a valid saved model: it needs inputs as long as its target");
  }
  const GpModel& model = study.model;
  for (auto d = static_cast<int>(data.inputs.size()) - 1; d > 0; --d, ++study.trend_only) {
    if (model.kernel.inputs.empty() || std::ranges::count(model.kernel.inputs, d) > 0 ||
        std::ranges::count(model.trend, d) == 0 ||
        formats::kind_of(data, d) == GpInputKind::longitude)
      break;
  }
  if (request.folds && input["cross_validation"].has("group"))
    request.folds->groups = groups_in(study, input["cross_validation"]["group"]);
}

}  // namespace

std::string Study::modelled_name() const {
  return model.target_transform == GpTransform::log ? "ln(" + target_name + ")" : target_name;
}

GpOptions read_options(const run::Job& job) {
  return {factorization_names().value(job.input["solver"]["factorization"].text()),
          job.communicator};
}

formats::GpTable read_rows(run::Job& job, const Value& section, formats::GpColumns columns,
                           GpTransform transform) {
  if (section.has("date_order"))
    columns.date_order = date_order_names().value(section["date_order"].text());
  if (section.has("keep")) columns.keep = section["keep"].texts();
  formats::GpTable rows = blaming(section, [&] {
    return formats::read_gp_table(table_source(job, section), columns, transform);
  });
  for (const Note& note : rows.notes) job.note(section.name() + ": " + note.text, note.code);
  return rows;
}

void validating(const run::Job& job, const std::function<void()>& work) {
  const Value& input = job.input;
  blaming(input, [&] {
    try {
      work();
    } catch (const std::invalid_argument& error) {
      const auto* placed = dynamic_cast<const DataError*>(&error);
      if (!input.has("model") || (placed != nullptr && input.has(placed->subject()))) throw;
      throw formats::InputError(input["model"]["file"].path(), 0,
                                fmt::format("is not a valid saved model: {}", error.what()));
    }
  });
}

Request read_request(run::Job& job) {
  const Value& input = job.input;
  job.results["rows"] = 0;  // to stand first
  Request request;
  if (input.has("cross_validation")) {
    const Value& folds = input["cross_validation"];
    request.folds = {static_cast<int>(folds["folds"].integer()),
                     static_cast<std::uint64_t>(folds["seed"].integer())};
  }
  input.has("model") ? load_study(job, request) : read_study(job, request);
  Study& study = request.study;
  if (input.has("approximation"))
    study.model.approximation = read_approximation(input["approximation"]);
  job.results["rows"] = study.data.target.size();
  if (request.folds) {
    const std::vector<std::int64_t>& groups = request.folds->groups;
    const auto is_other = [&](std::int64_t group) { return group != groups[0]; };
    if (groups.empty() ? study.data.target.size() < 2 : std::ranges::none_of(groups, is_other))
      input["cross_validation"].fail("this needs at least two rows, in different groups");
  }
  if (input.has("test")) request.test = read_test(job, study);
  if (input.has("predict")) {
    request.predict = read_places(job, study);
    job.results["predictions"]["points"] = request.predict->size();
  }
  return request;
}

}  // namespace sheaf::drivers::gp
