#include "input/schema.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "input/value.hpp"

// Value reads scalars by their declared type, and an editor by how they look. So beside each plain
// form stands a pattern for the other spellings that Value takes: 1_000, "2", yes, AMG.

namespace sheaf::input {
namespace {

using Json = nlohmann::ordered_json;
using Type = Key::Type;

constexpr const char* number_pattern =
    R"(^[-+]?([0-9][0-9_]*\.?|\.[0-9])[0-9_]*([eEdD][-+]?[0-9]+)?$)";

Json text_matching(const std::string& pattern) {
  return {{"type", "string"}, {"pattern", pattern}};
}

Json in_any_case(const std::vector<std::string>& words) {
  std::vector<std::string> patterns;
  for (const std::string& word : words) {
    std::string& pattern = patterns.emplace_back();
    for (const char c : word) {
      const bool letter = c >= 'a' && c <= 'z';
      pattern += fmt::format("[{}{}]", c, std::string(letter ? 1 : 0, c - 'a' + 'A'));
    }
  }
  return text_matching(fmt::format("^({})$", fmt::join(patterns, "|")));
}

Json bounded(Json schema, const Key& key, const char* least, const char* most) {
  const auto number = [](double x) {
    return x == std::trunc(x) && std::abs(x) < 1e15 ? Json(static_cast<std::int64_t>(x)) : Json(x);
  };
  if (std::isfinite(key.low)) schema[least] = number(key.low);
  if (std::isfinite(key.high)) schema[most] = number(key.high);
  return schema;
}

Json number_in_range(const char* type, const Key& key) {
  return bounded({{"type", type}}, key, key.above_low ? "exclusiveMinimum" : "minimum", "maximum");
}

/// Whether nothing may stand for `key` where it cannot be left out.
bool may_be_hollow(const Key& key) {
  if (key.type == Type::list || key.type == Type::map) return key.low <= 0;
  return key.type == Type::section && key.exclusive.empty() &&
         std::ranges::none_of(key.children, &Key::needed);
}

class Writer {
 public:
  /// The sections that hold lists of themselves.
  Json definitions = Json::object();
  bool free_maps = false;  ///< Maps may hold anything.

  Json section(const Key& key, const std::string& path) {
    const Json reference{{"$ref", "#/definitions/" + path}};
    Json schema{{"type", "object"}, {"additionalProperties", false}};
    bool recursive = false;
    for (const Key& child : key.children) {
      schema["properties"][child.name] =
          described(child, path + "." + child.name, reference, !child.needed);
      if (child.needed) schema["required"].push_back(child.name);
      recursive |= child.type == Type::list && child.children[0].type == Type::enclosing;
    }
    for (const std::string& name : key.exclusive) {
      Json& given = schema["oneOf"].emplace_back();
      given["required"].push_back(name);
      given["properties"][name]["not"]["type"] = "null";
    }
    if (recursive) definitions[path] = schema;
    return recursive ? reference : schema;
  }

 private:
  Json described(const Key& key, const std::string& path, const Json& enclosing, bool optional) {
    Json schema = Json::object();
    if (!key.help.empty()) schema["description"] = key.help;
    if (!key.fallback.empty() && key.type != Type::section)
      schema["default"] = Value(parse_document(key.fallback, path), key).json();
    Json forms = Json::array();
    add_forms(forms, key, path, enclosing);
    if (optional || may_be_hollow(key)) forms.push_back({{"type", "null"}});
    schema["anyOf"] = forms;
    return schema;
  }

  void add_forms(Json& forms, const Key& key, const std::string& path, const Json& enclosing) {
    const auto item = [&] { return described(key.children[0], path + ".N", enclosing, false); };
    switch (key.type) {
      case Type::boolean:
        forms.push_back({{"type", "boolean"}});
        forms.push_back(in_any_case({"true", "false", "yes", "no", "on", "off"}));
        break;
      case Type::integer:
      case Type::real:
        forms.push_back(number_in_range(key.type == Type::real ? "number" : "integer", key));
        forms.push_back(text_matching(number_pattern));
        break;
      case Type::expression:
        forms.push_back(number_in_range("number", key));
        forms.push_back({{"type", "string"}, {"minLength", 1}});
        break;
      case Type::text:
      case Type::path:
        forms.push_back({{"type", Json::array({"string", "number", "boolean"})}, {"minLength", 1}});
        break;
      case Type::choice:
        break;
      case Type::section:
        forms.push_back(section(key, path));
        break;
      case Type::list:
        forms.push_back(
            bounded({{"type", "array"}, {"items", item()}}, key, "minItems", "maxItems"));
        break;
      case Type::map:
        forms.push_back(bounded({{"type", "object"}}, key, "minProperties", "maxProperties"));
        if (!free_maps) forms.back()["additionalProperties"] = item();
        break;
      case Type::either:
        for (const Key& alternative : key.children) add_forms(forms, alternative, path, enclosing);
        break;
      case Type::enclosing:
        forms.push_back(enclosing);
        break;
    }
    if (!key.choices.empty()) {
      forms.push_back({{"enum", key.choices}});
      forms.push_back(in_any_case(key.choices));
    }
  }
};

}  // namespace

std::string json_schema(std::span<const Key> roots) {
  Json schema{{"$schema", "http://json-schema.org/draft-07/schema#"},
              {"title", "An input of sheaf"},
              {"type", "object"}};
  const Json has_problem{{"required", Json::array({"problem"})}};
  Json without_problem = has_problem;
  Json problems = Json::array();
  Json cases = Json::array();
  std::vector<std::string> names;
  Writer writer;
  for (const Key& root : roots) {
    const bool study = std::ranges::count(root.children, "problem", &Key::name) == 0;
    writer.free_maps = study;
    const Json keys = writer.section(root, root.name);
    if (study) {
      without_problem = keys;
      continue;
    }
    names.push_back(root.name);
    problems.push_back({{"const", root.name}, {"description", root.help}});
    Json condition = has_problem;
    condition["properties"]["problem"] = in_any_case({root.name});
    cases.push_back({{"if", condition}, {"then", keys}});
  }
  problems.push_back(in_any_case(names));
  cases.push_back({{"if", {{"not", has_problem}}}, {"then", without_problem}});
  schema["properties"]["problem"] = {{"description", "The kind of problem"}, {"anyOf", problems}};
  schema["allOf"] = cases;
  schema["definitions"] = writer.definitions;
  return schema.dump(1) + "\n";
}

}  // namespace sheaf::input
