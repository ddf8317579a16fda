#include "input/describe.hpp"

#include <sstream>

#include <fmt/format.h>

namespace sheaf::input {
namespace {

using Type = Key::Type;

/// The section whose keys stand under this one, if any.
const Key* nested_section(const Key& key) {
  if (key.type == Type::section) return &key;
  for (const Key& child : key.children) {
    if (const Key* found = nested_section(child)) return found;
  }
  return nullptr;
}

void append_starter(std::string& out, const Key& key, std::size_t indent, bool parent_active) {
  const bool active = parent_active && (key.needed || key.in_starter || !key.fallback.empty());
  const std::string lead = std::string(indent, ' ') + (active ? "" : "# ");
  const bool plain_section = key.type == Type::section;
  const std::string value = plain_section ? "" : key.sample.empty() ? key.fallback : key.sample;
  const bool block = value.find('\n') != std::string::npos;
  const std::string line = lead + key.name + ":" + (value.empty() || block ? "" : " " + value);
  out += fmt::format("{:<34} # {}", line, key.help);
  if (key.choices.size() > 1) out += fmt::format(" ({})", fmt::join(key.choices, " | "));
  out += '\n';
  std::istringstream lines(block ? value : "");
  for (std::string item; std::getline(lines, item);) out += fmt::format("{}  {}\n", lead, item);
  if (const Key* nested = nested_section(key)) {
    const bool item = key.type == Type::list;
    if (item) out += std::string(indent + 2, ' ') + "# -\n";
    for (const Key& child : nested->children)
      append_starter(out, child, indent + (item ? 4 : 2), active && plain_section);
  }
}

void append_rows(std::string& out, const Key& parent, const std::string& prefix) {
  for (const Key& key : parent.children) {
    const bool keyed = key.type == Type::list && key.children[0].type == Type::section;
    std::string type = key.type == Type::section ? "keys"
                       : keyed                   ? "a list of keys"
                                                 : describe_type(key);
    if (keyed && !key.children[0].exclusive.empty())
      type += fmt::format(", each with one of {}", fmt::join(key.children[0].exclusive, ", "));
    if (!key.exclusive.empty())
      type += fmt::format(", with one of {}", fmt::join(key.exclusive, ", "));
    const bool shown = !key.fallback.empty() && key.type != Type::section;
    out += fmt::format("| `{}{}` | {} | {} | {} |\n", prefix, key.name, type,
                       key.needed ? "required"
                       : shown    ? "`" + key.fallback + "`"
                                  : "",
                       key.help);
    if (const Key* nested = nested_section(key)) {
      append_rows(out, *nested, prefix + key.name + (key.type == Type::list ? ".N." : "."));
    }
  }
}

}  // namespace

std::string starter_input(const Key& root) {
  std::string out = fmt::format("# {}\n# Paths are relative to this file.\n", root.help);
  for (const Key& key : root.children) {
    if (!key.children.empty()) out += '\n';
    append_starter(out, key, 0, true);
  }
  return out;
}

std::string key_reference(const Key& root) {
  std::string out =
      fmt::format("## {}\n\n{}\n\n| key | takes | default | meaning |\n|---|---|---|---|\n",
                  root.name, root.help);
  append_rows(out, root, "");
  return out;
}

}  // namespace sheaf::input
