// model.json, whose layout docs/gp.md describes.

#include <fmt/format.h>

#include "problems/gp/gp.hpp"
#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/detail/file_reader.hpp"

namespace sheaf::drivers::gp {
namespace {

using run::Json;

constexpr auto format_name = "sheaf-gp-model";
constexpr int format_version = 1;
constexpr int deepest = 100;
constexpr std::int64_t largest = std::int64_t{1} << 30;

Json store(const GpParameter& parameter) {
  Json json{{"value", parameter.value.value()}, {"fixed", parameter.fixed}};
  if (parameter.bounds) json["bounds"] = *parameter.bounds;
  return json;
}

Json store(const GpKernel& kernel) {
  Json json{{"type", to_string(kernel.type)}, {"name", kernel.name}, {"inputs", kernel.inputs}};
  if (kernel.variance) json["variance"] = store(*kernel.variance);
  for (const GpParameter& length : kernel.length_scale)
    json["length_scale"].push_back(store(length));
  for (const GpParameter& period : kernel.period) json["period"].push_back(store(period));
  if (kernel.alpha) json["alpha"] = store(*kernel.alpha);
  for (const GpKernel& term : kernel.terms) json["terms"].push_back(store(term));
  return json;
}

template <class Enum>
Enum load_choice(const Json& json, const input::Names<Enum>& names) {
  const auto name = json.get<std::string>();
  if (std::ranges::count(names.all(), name) == 0) {
    throw std::invalid_argument(formats::detail::excerpt(name) + " is unknown");
  }
  return names.value(name);
}

GpParameter load_parameter(const Json& json) {
  GpParameter parameter{json.at("value").get<double>(), json.at("fixed").get<bool>()};
  if (json.contains("bounds")) parameter.bounds = json["bounds"].get<std::array<double, 2>>();
  return parameter;
}

GpKernel load_kernel(const Json& json) {
  const Json& type = json.at("type");
  GpKernel kernel{.type = type == "sum"       ? GpKernel::Type::sum
                          : type == "product" ? GpKernel::Type::product
                                              : load_choice(type, kernel_names()),
                  .name = json.at("name"),
                  .inputs = json.at("inputs")};
  const auto each = [&](const char* key) { return json.value(key, Json::array()); };
  if (json.contains("variance")) kernel.variance = load_parameter(json["variance"]);
  for (const Json& length : each("length_scale"))
    kernel.length_scale.push_back(load_parameter(length));
  for (const Json& period : each("period")) kernel.period.push_back(load_parameter(period));
  if (json.contains("alpha")) kernel.alpha = load_parameter(json["alpha"]);
  for (const Json& term : each("terms")) kernel.terms.push_back(load_kernel(term));
  return kernel;
}

Study load_study(const Json& json) {
  Study study;
  study.model = {load_kernel(json.at("kernel")),
                 std::nullopt,
                 load_choice(json.at("mean"), mean_names()),
                 load_choice(json.at("input_scaling"), scaling_names()),
                 load_choice(json.at("target_scaling"), scaling_names()),
                 load_choice(json.at("target_transform"), transform_names())};
  if (json.contains("noise_variance"))
    study.model.noise_variance = load_parameter(json["noise_variance"]);
  for (const Json& input : json.at("inputs")) {
    study.data.input_names.push_back(input.at("name"));
    study.input_columns.push_back(input.at("column"));
    study.data.inputs.push_back(input.at("values"));
  }
  json.at("target").at("name").get_to(study.target_name);
  json.at("target").at("column").get_to(study.target_column);
  json.at("target").at("values").get_to(study.data.target);
  if (json.contains("noise")) {
    json["noise"].at("column").get_to(study.noise_column);
    json["noise"].at("values").get_to(study.data.noise_variance);
  }
  return study;
}

}  // namespace

std::string model_text(const Study& study) {
  const GpModel& model = study.model;
  Json json{{"format", format_name},
            {"format_version", format_version},
            {"kernel", store(model.kernel)},
            {"mean", mean_names().name(model.mean)},
            {"input_scaling", scaling_names().name(model.input_scaling)},
            {"target_scaling", scaling_names().name(model.target_scaling)},
            {"target_transform", transform_names().name(model.target_transform)}};
  if (model.noise_variance) json["noise_variance"] = store(*model.noise_variance);
  for (std::size_t d = 0; d < study.data.inputs.size(); ++d) {
    json["inputs"].push_back({{"name", study.data.input_names[d]},
                              {"column", study.input_columns[d]},
                              {"values", study.data.inputs[d]}});
  }
  json["target"] = {
      {"name", study.target_name}, {"column", study.target_column}, {"values", study.data.target}};
  if (!study.noise_column.empty()) {
    json["noise"] = {{"column", study.noise_column}, {"values", study.data.noise_variance}};
  }
  return run::to_line(json) + "\n";
}

Study load_model(run::Job& job, const input::Value& file) {
  const auto refusal = [&](const std::string& cause) {
    return formats::InputError(file.path(), 0, cause);
  };
  formats::detail::FileReader reader(file.path());
  const std::optional<std::string> text = reader.read_all(largest);
  if (!text) throw refusal("is larger than the limit of 1 GiB for a model");
  job.record_checksum(file, reader.checksum());
  try {
    const Json json = Json::parse(*text, [&](int depth, Json::parse_event_t, const Json&) {
      if (depth > deepest) throw refusal("is nested beyond the limit of 100 levels");
      return true;
    });
    if (!json.contains("format") || json["format"] != format_name) {
      throw refusal("is not a saved model; a gp run writes one as model.json");
    }
    if (json.at("format_version") != format_version) {
      throw refusal(fmt::format("has format version {}, but this sheaf reads version {}",
                                formats::detail::excerpt(json["format_version"].dump()),
                                format_version));
    }
    Study study = load_study(json);
    static_cast<void>(plan_gp(job.space, study.data, study.model, {},
                              {GpFactorization::automatic, job.communicator}));
    return study;
  } catch (const Json::exception& error) {
    throw refusal(fmt::format("is not a whole saved model: {:.200}", error.what()));
  } catch (const std::invalid_argument& error) {
    throw refusal(fmt::format("is not a valid saved model: {}", error.what()));
  }
}

}  // namespace sheaf::drivers::gp
