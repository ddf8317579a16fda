#include "input/value.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/detail/near_miss.hpp"

namespace sheaf::input {
namespace {

using Kind = Document::Kind;
using Type = Key::Type;

Kind kind_of(Type type) {
  if (type == Type::section || type == Type::map) return Kind::map;
  return type == Type::list ? Kind::list : Kind::scalar;
}

std::string describe_found(const Document& document) {
  if (document.kind == Kind::scalar) return excerpt(document.text);
  if (document.kind == Kind::list) return fmt::format("a list of {}", document.children.size());
  return document.kind == Kind::map ? "keys" : "nothing";
}

bool in_range(double value, const Key& key) {
  return std::isfinite(value) && (key.above_low ? value > key.low : value >= key.low) &&
         value <= key.high;
}

/// For a number that is within the key's range, but too large to be held.
std::string limit_passed(std::string digits, const Key& key) {
  std::erase(digits, '_');
  const double value = formats::detail::to_real(digits).value_or(NAN);
  if (!(value >= key.low && value <= key.high) ||
      digits.find_first_of("0123456789") == std::string::npos)
    return "";
  if (key.type == Type::integer && std::abs(value) >= 9e18)
    return "; the limit for a whole number is about 9e18";
  return std::isinf(value) ? "; the limit for a number is about 1.8e308" : "";
}

/// Unlike 007 and 1_2, which as labels would not survive being read as numbers.
bool is_plain_number(std::string_view text) {
  const bool padded = text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9';
  const bool long_id =
      text.size() > 15 && text.find_first_not_of("-0123456789") == std::string_view::npos;
  return !padded && !long_id && formats::detail::to_real(text).has_value();
}

/// A default path starts from the folder of the section that lacks it.
void adopt(Document& document, const Document& parent) {
  document.base = parent.base;
  for (Document& child : document.children) adopt(child, parent);
}

}  // namespace

std::string excerpt(std::string_view text) { return formats::detail::excerpt(text); }
std::string lowered(std::string_view text) { return formats::detail::lowered(text); }

std::string suggest(const std::string& wrong, const std::vector<std::string>& names) {
  return formats::detail::did_you_mean(wrong, names);
}

Value::Value(const Document& document, const Key& key, std::string path, bool given)
    : type_(key.type),
      name_(document.name),
      path_(std::move(path)),
      where_(document.where),
      written_(document.text),
      base_(document.base),
      given_(given),
      object_(document.object) {
  const Key* chosen = &key;
  if (key.type == Type::either) {
    for (const Key& alternative : key.children) {
      if (kind_of(alternative.type) == document.kind) chosen = &alternative;
      if (chosen->type == Type::real && is_plain_number(document.text)) break;
    }
    type_ = chosen->type;
  }
  const auto refuse = [&](const std::string& hint) {
    fail("expected " + describe_type(key) + ", but found " + describe_found(document) + hint);
  };
  const bool hollow = document.kind == Kind::empty && kind_of(type_) != Kind::scalar;
  if (type_ == Type::either || (document.kind != kind_of(type_) && !hollow)) refuse("");

  if (type_ == Type::section) {
    read_section(document, *chosen);
  } else if (type_ == Type::list || type_ == Type::map) {
    if (!in_range(static_cast<double>(document.children.size()), *chosen)) refuse("");
    for (const Document& item : document.children) {
      const std::string step = type_ == Type::map ? item.name : std::to_string(children_.size());
      children_.emplace_back(item, chosen->children[0], child_path(step), given);
    }
  } else if (!read_scalar(document.text, *chosen)) {
    refuse(type_ == Type::choice ? suggest(document.text, chosen->choices)
                                 : limit_passed(document.text, *chosen));
  }
}

bool Value::read_scalar(const std::string& written, const Key& key) {
  const std::string lower = lowered(written);
  std::string digits = written;
  std::erase(digits, '_');
  if (type_ == Type::boolean) {
    scalar_ = lower == "true" || lower == "yes" || lower == "on";
    return boolean() || lower == "false" || lower == "no" || lower == "off";
  }
  if (type_ == Type::integer) {
    const auto number = formats::detail::to_integer(digits);
    scalar_ = number.value_or(0);
    return number && in_range(static_cast<double>(*number), key);
  }
  if (std::ranges::find(key.choices, lower) != key.choices.end()) {
    scalar_ = lower;
    return true;
  }
  if (type_ == Type::real || (type_ == Type::expression && formats::detail::to_real(digits))) {
    scalar_ = formats::detail::to_real(digits).value_or(NAN);
    return in_range(real(), key);
  }
  scalar_ = written;
  return type_ != Type::choice && !written.empty() && written.find('\0') == std::string::npos;
}

void Value::read_section(const Document& document, const Key& key) {
  std::vector<std::string> names;
  names.reserve(key.children.size());
  for (const Key& child : key.children) names.push_back(child.name);
  for (const Document& child : document.children) {
    if (std::ranges::find(names, child.name) != names.end()) continue;
    const bool glued = child.name.find_first_of(":=") != std::string::npos;
    const std::string hint =
        glued ? "; write 'key: value', with a space." : suggest(child.name, names);
    throw Error(child.where, fmt::format("unknown key {}{}{} Valid keys: {}", excerpt(child.name),
                                         path_.empty() ? "" : " in " + path_,
                                         hint.empty() ? "." : hint, fmt::join(names, ", ")));
  }

  for (const Key& child : key.children) {
    const Document* written = document.find(child.name);
    // `key:` with nothing after it takes an optional key away, which lets --set swap two.
    if (written != nullptr && (written->kind != Kind::empty || child.needed)) {
      if (child.type == Type::list && child.children[0].type == Type::enclosing) {
        Key unfolded = child;
        unfolded.children[0] = key;
        children_.emplace_back(*written, unfolded, child_path(child.name), given_).nests_ = true;
      } else {
        children_.emplace_back(*written, child, child_path(child.name), given_);
      }
    } else if (!child.fallback.empty()) {
      Document fallback = parse_document(child.fallback, where_);
      fallback.name = child.name;
      adopt(fallback, document);
      children_.emplace_back(fallback, child, child_path(child.name), false);
    } else if (child.needed) {
      fail(fmt::format("the key '{}' is missing; it takes {}", child.name, describe_type(child)));
    }
  }

  const auto present = std::ranges::count_if(key.exclusive, [&](const auto& n) { return has(n); });
  if (!key.exclusive.empty() && present != 1) {
    fail(fmt::format("give {} one of the keys {}", present == 0 ? "exactly" : "only",
                     fmt::join(key.exclusive, ", ")));
  }
}

const Value* Value::find(const std::string& key) const {
  const auto found = std::ranges::find(children_, key, &Value::name_);
  return found == children_.end() ? nullptr : &*found;
}

const Value& Value::operator[](const std::string& key) const {
  const Value* child = find(key);
  if (child == nullptr) throw std::logic_error("the input has no " + child_path(key));
  return *child;
}

bool Value::has_objects() const {
  return object_ || std::ranges::any_of(children_, &Value::has_objects);
}

std::span<const Value> Value::one_or_more() const {
  return type_ == Type::list ? std::span(children_) : std::span(this, 1);
}

std::vector<std::string> Value::texts() const {
  std::vector<std::string> all;
  for (const Value& item : one_or_more()) all.push_back(item.text());
  return all;
}

std::string Value::child_path(const std::string& key) const {
  const std::string shown = key.substr(0, 100);  // every value below it keeps a copy
  return path_.empty() ? shown : path_ + "." + shown;
}

std::string Value::where() const { return path_.empty() ? where_ : where_ + ": " + path_; }

void Value::refuse(std::initializer_list<const char*> keys, const std::string& cause) const {
  for (const char* key : keys) {
    if (has(key)) (*this)[key].fail(cause);
  }
}

nlohmann::ordered_json Value::json() const {
  using Json = nlohmann::ordered_json;
  if (kind_of(type_) == Kind::scalar) {
    return std::visit([](const auto& scalar) { return Json(scalar); }, scalar_);
  }
  Json result = type_ == Type::list ? Json::array() : Json::object();
  for (const Value& child : children_) {
    if (type_ == Type::list) {
      result.push_back(child.json());
    } else {  // names are already unique, and operator[] would search them all
      result.get_ref<Json::object_t&>().emplace_back(child.name_, child.json());
    }
  }
  return result;
}

}  // namespace sheaf::input
