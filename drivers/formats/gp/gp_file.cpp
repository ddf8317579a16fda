#include "sheaf/formats/gp_file.hpp"

#include <climits>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/detail/file_reader.hpp"
#include "sheaf/formats/detail/file_writer.hpp"
#include "sheaf/formats/detail/packed_numbers.hpp"
#include "sheaf/formats/gp/detail/gp_inputs.hpp"
#include "sheaf/solvers/gp/detail/kernel_names.hpp"

namespace sheaf::formats {
namespace {

using Json = nlohmann::ordered_json;

constexpr auto format_name = "sheaf-gp-model";
constexpr int latest_version = 2;
constexpr int deepest = 100;
constexpr std::int64_t largest = std::int64_t{1} << 30;
constexpr std::size_t most_rows_listed = 1000;
constexpr auto packing = "shuffle-zlib-base64";

// In the order of each enumeration.
constexpr std::array mean_names{"zero", "constant", "linear"};
constexpr std::array scaling_names{"none", "center", "standardize"};
constexpr std::array transform_names{"none", "log"};
constexpr std::array kind_names{"number", "latitude", "longitude", "category", "date"};
constexpr std::array order_names{"unknown", "day_first", "month_first", "year_first"};
constexpr std::array approximation_names{"none", "vecchia"};
constexpr std::array ordering_names{"maxmin", "given"};

/// Whether a text of this size may stand for so many numbers. Real data stay far below the limit.
bool expands_modestly(std::int64_t numbers, std::size_t text_bytes) {
  return numbers <= std::max<std::int64_t>(1 << 22, 32 * static_cast<std::int64_t>(text_bytes));
}

bool has_matern(const GpKernel& kernel) {
  return kernel.type == GpKernel::Type::matern || std::ranges::any_of(kernel.terms, has_matern);
}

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
  Json json{{"type", to_string(kernel.type)}, {"name", kernel.name}, {"inputs", kernel.inputs}};
  if (kernel.variance) json["variance"] = store(*kernel.variance);
  for (const GpParameter& length : kernel.length_scale)
    json["length_scale"].push_back(store(length));
  for (const GpParameter& period : kernel.period) json["period"].push_back(store(period));
  if (kernel.alpha) json["alpha"] = store(*kernel.alpha);
  if (kernel.nu) json["nu"] = store(*kernel.nu);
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
  GpKernel kernel{
      .type = load_choice<GpKernel::Type>(json.at("type"), sheaf::detail::gp_kernel_names),
      .name = json.at("name"),
      .inputs = json.at("inputs")};
  const auto each = [&](const char* key) { return json.value(key, Json::array()); };
  if (json.contains("variance")) kernel.variance = load_parameter(json["variance"]);
  for (const Json& length : each("length_scale"))
    kernel.length_scale.push_back(load_parameter(length));
  for (const Json& period : each("period")) kernel.period.push_back(load_parameter(period));
  if (json.contains("alpha")) kernel.alpha = load_parameter(json["alpha"]);
  if (json.contains("nu")) kernel.nu = load_parameter(json["nu"]);
  for (const Json& term : each("terms")) kernel.terms.push_back(load_kernel(term));
  return kernel;
}

int load_count(const Json& json) {
  if (!json.is_number_unsigned() || json.get<std::uint64_t>() > INT_MAX)
    throw std::invalid_argument(detail::excerpt(json.dump()) + " is not a count");
  return json.get<int>();
}

/// Reads the columns of one file, which share its limits.
class ColumnLoader {
 public:
  explicit ColumnLoader(std::size_t text_bytes) : text_bytes_(text_bytes) {}

  std::vector<double> operator()(const Json& column) {
    const Json& values = column.at("values");
    if (!values.is_object()) return values.get<std::vector<double>>();
    if (values.at("packing") != packing) throw std::invalid_argument("the packing is unknown");
    const int count = load_count(values.at("count"));
    numbers_ += count;
    if (numbers_ > most_gp_file_numbers)
      throw std::invalid_argument("it has more than the limit of 100 million numbers");
    if (!expands_modestly(numbers_, text_bytes_))
      throw std::invalid_argument("its numbers expand beyond the limit of 256 times its size");
    std::vector<std::string_view> chunks;
    for (const Json& chunk : values.at("chunks"))
      chunks.emplace_back(chunk.get_ref<const std::string&>());
    return detail::unpack_numbers(chunks, count);
  }

 private:
  std::size_t text_bytes_;
  std::int64_t numbers_ = 0;
};

void load_version_2(const Json& json, GpFile& file) {
  for (const Json& input : json.at("trend")) file.model.trend.push_back(load_count(input));
  const Json& stored = json.at("approximation");
  file.model.approximation = {
      load_choice<GpApproximation::Type>(stored.at("type"), approximation_names),
      load_count(stored.at("neighbors")),
      load_choice<GpApproximation::Ordering>(stored.at("ordering"), ordering_names),
      load_count(stored.at("prediction_neighbors"))};
  file.date_order = load_choice<DateOrder>(json.at("date_order"), order_names);
  for (const Json& input : json.at("inputs")) {
    const std::vector<double>& codes = file.data.inputs.at(file.input_labels.size());
    file.data.input_kinds.push_back(load_choice<GpInputKind>(input.at("kind"), kind_names));
    const auto& labels =
        file.input_labels.emplace_back(input.value("labels", std::vector<std::string>()));
    const auto has_label = [&](double code) {
      return code >= 0 && code < static_cast<double>(labels.size()) && code == std::floor(code);
    };
    if (!labels.empty() && !std::ranges::all_of(codes, has_label))
      throw std::invalid_argument("a category has a code without a label");
  }
}

GpFile load_file(const Json& json, std::size_t text_bytes) {
  GpFile file;
  file.model = {load_kernel(json.at("kernel")),
                std::nullopt,
                load_choice<GpMean>(json.at("mean"), mean_names),
                load_choice<GpScaling>(json.at("input_scaling"), scaling_names),
                load_choice<GpScaling>(json.at("target_scaling"), scaling_names),
                load_choice<GpTransform>(json.at("target_transform"), transform_names)};
  if (json.contains("noise_variance"))
    file.model.noise_variance = load_parameter(json["noise_variance"]);
  ColumnLoader load_column(text_bytes);
  for (const Json& input : json.at("inputs")) {
    file.data.input_names.push_back(input.at("name"));
    file.input_columns.push_back(input.at("column"));
    file.data.inputs.push_back(load_column(input));
  }
  json.at("target").at("name").get_to(file.target_name);
  json.at("target").at("column").get_to(file.target_column);
  file.data.target = load_column(json.at("target"));
  if (json.contains("noise")) {
    json["noise"].at("column").get_to(file.noise_column);
    file.data.noise_variance = load_column(json["noise"]);
  }
  if (json.at("format_version") == 2) load_version_2(json, file);
  return file;
}

void store_version_2(const GpFile& file, Json& json) {
  const GpApproximation& approximation = file.model.approximation;
  json["trend"] = file.model.trend;
  json["approximation"] = {{"type", name_of(approximation.type, approximation_names)},
                           {"neighbors", approximation.neighbors},
                           {"ordering", name_of(approximation.ordering, ordering_names)},
                           {"prediction_neighbors", approximation.prediction_neighbors}};
  json["date_order"] = name_of(file.date_order, order_names);
}

std::string text_of(const GpFile& file, bool deflate) {
  const GpModel& model = file.model;
  const GpData& data = file.data;
  const int version = gp_file_version(file);
  Json json{{"format", format_name},
            {"format_version", version},
            {"kernel", store(model.kernel)},
            {"mean", name_of(model.mean, mean_names)},
            {"input_scaling", name_of(model.input_scaling, scaling_names)},
            {"target_scaling", name_of(model.target_scaling, scaling_names)},
            {"target_transform", name_of(model.target_transform, transform_names)}};
  if (model.noise_variance) json["noise_variance"] = store(*model.noise_variance);
  if (version > 1) store_version_2(file, json);
  // An ordered object copies its members when it grows, so the large ones come after all keys.
  json["inputs"] = Json::array();
  json["target"] = {{"name", file.target_name},
                    {"column", file.target_column.empty() ? file.target_name : file.target_column}};
  if (!data.noise_variance.empty())
    json["noise"] = {{"column", file.noise_column.empty() ? "noise_variance" : file.noise_column}};
  const auto add_values = [&](Json& column, const std::vector<double>& values) {
    if (version == 1 || values.size() <= most_rows_listed) {
      column["values"] = values;
      return;
    }
    column["values"] = {{"packing", packing}, {"count", values.size()}};
    Json& chunks = column["values"]["chunks"];
    for (std::string& chunk : detail::pack_numbers(values, deflate))
      chunks.push_back(std::move(chunk));
  };
  for (std::size_t d = 0; d < data.inputs.size(); ++d) {
    const std::string name = detail::input_name(data, d);
    json["inputs"].push_back(
        {{"name", name}, {"column", d < file.input_columns.size() ? file.input_columns[d] : name}});
    Json& input = json["inputs"].back();
    if (version > 1) input["kind"] = name_of(kind_of(data, d), kind_names);
    if (version > 1 && d < file.input_labels.size() && !file.input_labels[d].empty())
      input["labels"] = file.input_labels[d];
    add_values(input, data.inputs[d]);
  }
  add_values(json["target"], data.target);
  if (!data.noise_variance.empty()) add_values(json["noise"], data.noise_variance);
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::int64_t numbers_in(const GpData& data) {
  std::int64_t count = std::ssize(data.target) + std::ssize(data.noise_variance);
  for (const std::vector<double>& column : data.inputs) count += std::ssize(column);
  return count;
}

int gp_file_version(const GpFile& file) {
  const GpModel& model = file.model;
  const std::vector<GpInputKind>& kinds = file.data.input_kinds;
  const bool plain = std::ranges::count(kinds, GpInputKind::number) == std::ssize(kinds) &&
                     model.approximation.type == GpApproximation::Type::none &&
                     model.trend.empty() && !has_matern(model.kernel);
  return plain ? 1 : latest_version;
}

std::string gp_file_text(const GpFile& file) {
  const std::int64_t numbers = numbers_in(file.data);
  if (gp_file_version(file) > 1 && numbers > most_gp_file_numbers)
    throw std::length_error("a saved model holds at most 100 million numbers");
  std::string text = text_of(file, true);
  // Data that are nearly all alike would be refused as a bomb.
  if (!expands_modestly(numbers, text.size())) text = text_of(file, false);
  return text;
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
    if (json.at("format_version") != 1 && json.at("format_version") != latest_version) {
      throw refusal(fmt::format("has format version {}, but this sheaf reads versions 1 to {}",
                                detail::excerpt(json["format_version"].dump()), latest_version));
    }
    return load_file(json, text.size());
  } catch (const Json::exception& error) {
    throw refusal(fmt::format("is not a whole saved model: {:.200}", error.what()));
  } catch (const std::invalid_argument& error) {
    throw refusal(fmt::format("is not a valid saved model: {}", error.what()));
  }
}

}  // namespace sheaf::formats
