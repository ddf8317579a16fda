#include "sheaf/formats/gp_file.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/detail/file_reader.hpp"
#include "sheaf/formats/detail/file_writer.hpp"

namespace sheaf::formats {
namespace {

using Json = nlohmann::ordered_json;

constexpr auto format_name = "sheaf-gp-model";
constexpr int format_version = 1;
constexpr int deepest = 100;
constexpr std::int64_t largest = std::int64_t{1} << 30;

// In the order of each enumeration.
constexpr std::array kernel_names{"sum",      "product",  "squared_exponential", "matern12",
                                  "matern32", "matern52", "rational_quadratic",  "periodic",
                                  "linear",   "constant"};
constexpr std::array mean_names{"zero", "constant", "linear"};
constexpr std::array scaling_names{"none", "center", "standardize"};
constexpr std::array transform_names{"none", "log"};

template <class Enum>
const char* name_of(Enum value, std::span<const char* const> names) {
  return names[static_cast<std::size_t>(value)];
}

Json store(const GpParameter& parameter) {
  if (!parameter.value)
    throw std::invalid_argument("a parameter has no value; save GaussianProcess::model()");
  Json json{{"value", *parameter.value}, {"fixed", parameter.fixed}};
  if (parameter.bounds) json["bounds"] = *parameter.bounds;
  return json;
}

Json store(const GpKernel& kernel) {
  Json json{{"type", name_of(kernel.type, kernel_names)},
            {"name", kernel.name},
            {"inputs", kernel.inputs}};
  if (kernel.variance) json["variance"] = store(*kernel.variance);
  for (const GpParameter& length : kernel.length_scale)
    json["length_scale"].push_back(store(length));
  for (const GpParameter& period : kernel.period) json["period"].push_back(store(period));
  if (kernel.alpha) json["alpha"] = store(*kernel.alpha);
  for (const GpKernel& term : kernel.terms) json["terms"].push_back(store(term));
  return json;
}

template <class Enum>
Enum load_choice(const Json& json, std::span<const char* const> names) {
  const auto name = json.get<std::string>();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw std::invalid_argument(detail::excerpt(name) + " is unknown");
  return static_cast<Enum>(found - names.begin());
}

GpParameter load_parameter(const Json& json) {
  GpParameter parameter{json.at("value").get<double>(), json.at("fixed").get<bool>()};
  if (json.contains("bounds")) parameter.bounds = json["bounds"].get<std::array<double, 2>>();
  return parameter;
}

GpKernel load_kernel(const Json& json) {
  GpKernel kernel{.type = load_choice<GpKernel::Type>(json.at("type"), kernel_names),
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

GpFile load_file(const Json& json) {
  GpFile file;
  file.model = {load_kernel(json.at("kernel")),
                std::nullopt,
                load_choice<GpMean>(json.at("mean"), mean_names),
                load_choice<GpScaling>(json.at("input_scaling"), scaling_names),
                load_choice<GpScaling>(json.at("target_scaling"), scaling_names),
                load_choice<GpTransform>(json.at("target_transform"), transform_names)};
  if (json.contains("noise_variance"))
    file.model.noise_variance = load_parameter(json["noise_variance"]);
  for (const Json& input : json.at("inputs")) {
    file.data.input_names.push_back(input.at("name"));
    file.input_columns.push_back(input.at("column"));
    file.data.inputs.push_back(input.at("values"));
  }
  json.at("target").at("name").get_to(file.target_name);
  json.at("target").at("column").get_to(file.target_column);
  json.at("target").at("values").get_to(file.data.target);
  if (json.contains("noise")) {
    json["noise"].at("column").get_to(file.noise_column);
    json["noise"].at("values").get_to(file.data.noise_variance);
  }
  return file;
}

}  // namespace

std::string gp_file_text(const GpFile& file) {
  const GpModel& model = file.model;
  Json json{{"format", format_name},
            {"format_version", format_version},
            {"kernel", store(model.kernel)},
            {"mean", name_of(model.mean, mean_names)},
            {"input_scaling", name_of(model.input_scaling, scaling_names)},
            {"target_scaling", name_of(model.target_scaling, scaling_names)},
            {"target_transform", name_of(model.target_transform, transform_names)}};
  if (model.noise_variance) json["noise_variance"] = store(*model.noise_variance);
  const GpData& data = file.data;
  for (std::size_t d = 0; d < data.inputs.size(); ++d) {
    const std::string name =
        d < data.input_names.size() ? data.input_names[d] : std::to_string(d + 1);
    json["inputs"].push_back(
        {{"name", name},
         {"column", d < file.input_columns.size() ? file.input_columns[d] : name},
         {"values", data.inputs[d]}});
  }
  json["target"] = {{"name", file.target_name},
                    {"column", file.target_column.empty() ? file.target_name : file.target_column},
                    {"values", data.target}};
  if (!data.noise_variance.empty()) {
    json["noise"] = {{"column", file.noise_column.empty() ? "noise_variance" : file.noise_column},
                     {"values", data.noise_variance}};
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

void write_gp_file(const std::filesystem::path& path, const GpFile& file) {
  const std::string text = gp_file_text(file);
  detail::FileWriter writer(path);
  writer.write(text);
  writer.close();
}

GpFile read_gp_file(const std::filesystem::path& path) {
  detail::FileReader reader(path);
  const std::optional<std::string> text = reader.read_all(largest);
  if (!text) throw InputError(path, 0, "is larger than the limit of 1 GiB for a model");
  GpFile file = parse_gp_file(*text, path);
  file.checksum = reader.checksum();
  return file;
}

GpFile parse_gp_file(std::string_view text, const std::string& name) {
  const auto refusal = [&](const std::string& cause) { return InputError(name, 0, cause); };
  try {
    const Json json = Json::parse(text, [&](int depth, Json::parse_event_t, const Json&) {
      if (depth > deepest) throw refusal("is nested beyond the limit of 100 levels");
      return true;
    });
    if (!json.contains("format") || json["format"] != format_name) {
      throw refusal("is not a saved model; a gp run writes one as model.json");
    }
    if (json.at("format_version") != format_version) {
      throw refusal(fmt::format("has format version {}, but this sheaf reads version {}",
                                detail::excerpt(json["format_version"].dump()), format_version));
    }
    return load_file(json);
  } catch (const Json::exception& error) {
    throw refusal(fmt::format("is not a whole saved model: {:.200}", error.what()));
  } catch (const std::invalid_argument& error) {
    throw refusal(fmt::format("is not a valid saved model: {}", error.what()));
  }
}

}  // namespace sheaf::formats
