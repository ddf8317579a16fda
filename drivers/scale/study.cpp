#include "scale/study.hpp"

#include <fmt/format.h>

#include "sheaf/formats/detail/fields.hpp"

namespace sheaf::scale {
namespace {

using formats::detail::excerpt;
using input::Document;
using Kind = Document::Kind;

constexpr std::size_t most_points = 1000;

/// A child whose name may hold dots.
Document& child(Document& parent, const std::string& name, const std::string& where) {
  if (parent.kind == Kind::empty) parent.kind = Kind::map;
  if (parent.kind != Kind::map) throw input::Error(parent.where, parent.name + ": expected keys");
  if (const Document* found = parent.find(name))
    return parent.children[found - parent.children.data()];
  return parent.children.emplace_back(Document{.name = name, .where = where});
}

/// Removes the first name from a dotted key, and returns it.
std::string take_name(std::string& key) {
  std::string name = key.substr(0, key.find('.'));
  key.erase(0, name.size() + 1);
  return name;
}

/// A flag names a key of the study, or else one of the input.
void apply_flag(Document& root, const std::string& flag) {
  auto [key, value] = input::parse_setting(flag);
  const std::string where = value.where;
  std::string rest = key;
  const std::string first = take_name(rest);
  const std::vector<input::Key> keys = study_keys().children;
  const bool own = std::ranges::find(keys, first, &input::Key::name) != keys.end() &&
                   (first != "output" || rest == "directory");
  if (own && (rest.empty() || (first != "set" && first != "sweep")))
    return input::set_in_document(root, key, value);

  Document* parent = &child(root, own ? first : "set", where);
  if (own && parent->kind == Kind::list) {
    const auto index = formats::detail::to_integer(take_name(rest));
    if (!index || *index < 0 || *index >= std::ssize(parent->children))
      throw input::Error(where, "the study has several sweeps; name one, as in sweep.0.KEY");
    parent = &parent->children[*index];
  }
  if (own && rest.starts_with("together.")) parent = &child(*parent, take_name(rest), where);
  value.name = own ? rest : key;
  // It goes last, so that nothing in the file overrides it.
  if (first != "sweep")
    std::erase_if(parent->children, [&](auto& c) { return c.name == value.name; });
  child(*parent, value.name, where) = value;
}

std::span<Document> sweeps_of(Document& root) {
  Document& sweep = child(root, "sweep", root.where);
  return sweep.kind == Kind::list ? std::span(sweep.children) : std::span(&sweep, 1);
}

/// The values under `set` and `sweep` have the input's types, so the input's keys check them.
input::Value validate(Document root) {
  const Document any{.kind = Kind::scalar, .text = "any"};
  if (root.find("set") != nullptr && root.find("set")->kind == Kind::map) {
    for (Document& value : child(root, "set", {}).children) value = any;
  }
  for (Document& sweep : root.find("sweep") != nullptr ? sweeps_of(root) : std::span<Document>()) {
    for (Document& values : sweep.children) values.kind = Kind::list, values.children = {any};
  }
  return {root, study_keys()};
}

/// Keys that move in step.
struct Dimension {
  std::vector<Document> lists;

  [[nodiscard]] std::size_t length() const { return lists[0].children.size(); }
};

Document as_list(const Document& values) {
  if (values.kind == Kind::empty || (values.kind == Kind::list && values.children.empty()))
    throw input::Error(values.where, values.name + ": expected a value, or a list of them");
  if (values.kind == Kind::list) return values;
  if (values.kind == Kind::map) {
    throw input::Error(values.where, values.name +
                                         ": expected a list of values; write a key with dots, as "
                                         "in execution.threads: [1, 2]");
  }
  return {.kind = Kind::list, .name = values.name, .where = values.where, .children = {values}};
}

std::vector<Dimension> dimensions_of(const Document& sweep) {
  if (sweep.children.empty()) throw input::Error(sweep.where, "a sweep needs a key and its values");
  std::vector<Dimension> dimensions;
  for (const Document& entry : sweep.children) {
    std::vector<Document>& lists = dimensions.emplace_back().lists;
    if (entry.name != "together") {
      lists.push_back(as_list(entry));
      continue;
    }
    if (entry.kind != Kind::map || entry.children.empty())
      throw input::Error(entry.where, "together: expected keys, each with a list of values");
    for (const Document& values : entry.children) {
      if (sweep.find(values.name) != nullptr)
        throw input::Error(values.where, excerpt(values.name) + " is swept twice");
      lists.push_back(as_list(values));
      if (lists.back().children.size() == lists[0].children.size()) continue;
      throw input::Error(
          values.where,
          fmt::format("{} has {} values and {} has {}, but they move together", values.name,
                      lists.back().children.size(), lists[0].name, lists[0].children.size()));
    }
  }
  return dimensions;
}

void add_points(const Document& sweep, const std::vector<Dimension>& dimensions, Study& study) {
  std::vector<Settings> points(1);
  for (const Dimension& dimension : dimensions) {
    if (study.points.size() + points.size() * dimension.length() > most_points)
      throw input::Error(sweep.where, "the study passes the limit of 1000 points");
    std::vector<Settings> longer;
    for (const Settings& point : points) {
      for (std::size_t i = 0; i < dimension.length(); ++i) {
        longer.push_back(point);
        for (const Document& list : dimension.lists)
          longer.back().emplace_back(list.name, list.children[i]);
      }
    }
    points = std::move(longer);
  }
  study.points.insert(study.points.end(), points.begin(), points.end());
}

/// The key of the size, and the others of the input that move with it.
std::vector<std::string> find_size_keys(const Study& study, const std::vector<Dimension>& all) {
  const input::Value& scaling = study.keys["scaling"];
  const bool named = study.keys.has("size");
  const auto places_work = [](const Document& list) { return is_execution(list.name); };
  for (const Dimension& dimension : all) {
    const auto is_size = [&](const Document& list) {
      if (places_work(list)) return false;
      if (named) return list.name == study.keys["size"].text();
      return dimension.length() > 1 &&
             (dimension.lists.size() > 1 || !std::isnan(magnitude(list.children[0])));
    };
    if (std::ranges::none_of(dimension.lists, is_size)) continue;
    if (scaling.text() == "weak" && std::ranges::none_of(dimension.lists, places_work)) continue;
    std::vector<std::string> keys;
    for (const Document& list : dimension.lists) {
      if (named && is_size(list)) {
        keys.insert(keys.begin(), list.name);
      } else if (!places_work(list)) {
        keys.push_back(list.name);
      }
    }
    return keys;
  }
  if (scaling.text() == "weak")
    scaling.fail("weak scaling needs a size that moves with threads or ranks, under 'together'");
  if (named) study.keys["size"].fail("no sweep has this key of the input");
  scaling.fail("size scaling needs a swept key with numbers for values, or one that 'size' names");
}

}  // namespace

Study load_study(const std::string& file, const std::vector<std::string>& flags,
                 const std::optional<std::string>& output) {
  Document root = input::load_document(file);
  if (root.kind != Kind::map || root.find("problem") != nullptr) {
    throw input::Error(root.where,
                       "expected a study, with 'input' and 'sweep'; `sheaf init scale` prints one");
  }
  for (const std::string& flag : flags) apply_flag(root, flag);
  if (output) {
    input::set_in_document(root, "output.directory",
                           {.kind = Kind::scalar, .text = *output, .where = "--output"});
  }
  Study study{file, validate(root)};
  if (const Document* fixed = root.find("set")) {
    for (const Document& value : fixed->children) study.fixed.emplace_back(value.name, value);
  }
  std::vector<Dimension> all;
  for (const Document& sweep : sweeps_of(root)) {
    const std::vector<Dimension> dimensions = dimensions_of(sweep);
    add_points(sweep, dimensions, study);
    all.insert(all.end(), dimensions.begin(), dimensions.end());
  }
  for (const auto& [key, value] : study.fixed) {
    const auto sweeps_it = [&, &name = key](const Settings& point) {
      return std::ranges::find(point, name, &Setting::first) != point.end();
    };
    if (std::ranges::all_of(study.points, sweeps_it))
      throw input::Error(value.where, excerpt(key) + " would have no effect: every sweep sets it");
  }
  if (study.keys["scaling"].text() == "strong") {
    study.keys.refuse({"size"}, "this is for 'scaling: weak' or 'scaling: size'");
  } else {
    study.size_keys = find_size_keys(study, all);
  }
  return study;
}

std::string flow_text(const Document& value) {
  if (value.kind == Kind::scalar) return value.text;
  if (value.kind == Kind::empty) return "null";
  std::vector<std::string> items;
  items.reserve(value.children.size());
  for (const Document& item : value.children)
    items.push_back((value.kind == Kind::map ? item.name + ": " : "") + flow_text(item));
  const std::string inside = fmt::format("{}", fmt::join(items, ", "));
  return value.kind == Kind::map ? "{" + inside + "}" : "[" + inside + "]";
}

double magnitude(const Document& value) {
  if (value.children.empty()) {
    std::string digits = value.text;
    std::erase(digits, '_');
    return formats::detail::to_real(digits).value_or(NAN);
  }
  double product = 1;
  for (const Document& item : value.children) product *= magnitude(item);
  return product;
}

}  // namespace sheaf::scale
