#pragma once

// The one declaration of each YAML key. Validation, `sheaf init` and the key reference read it.

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

namespace sheaf::input {

struct Key {
  enum class Type {
    boolean,
    integer,
    real,
    expression,
    text,
    path,
    choice,
    section,
    list,
    map,
    either,
    enclosing
  };

  Type type;
  std::string name;
  std::string help;
  std::vector<Key> children;  ///< A section's keys, a list's or map's item, or the alternatives.
  std::vector<std::string> choices;
  std::vector<std::string> exclusive;  ///< Of these keys of a section, exactly one is given.
  std::string fallback;                ///< The default, as YAML.
  std::string sample;                  ///< YAML that `sheaf init` shows.
  bool needed = false;
  bool in_starter = false;  ///< `sheaf init` leaves it uncommented.
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
  bool above_low = false;

  Key required() && { return with(&Key::needed, true); }
  Key defaults_to(std::string yaml) && { return with(&Key::fallback, std::move(yaml)); }
  Key example(std::string yaml) && { return with(&Key::sample, std::move(yaml)); }
  Key starter(std::string yaml = {}) && {
    return with(&Key::in_starter, true).example(std::move(yaml));
  }
  Key one_of(std::vector<std::string> names) && { return with(&Key::exclusive, std::move(names)); }
  /// Words that a number may be replaced by.
  Key or_words(std::vector<std::string> words) && { return with(&Key::choices, std::move(words)); }
  Key at_least(double least) && { return with(&Key::low, least); }
  Key above(double bound) && { return with(&Key::above_low, true).at_least(bound); }
  Key at_most(double most) && { return with(&Key::high, most); }

 private:
  template <class T>
  Key with(T Key::* member, T value) {
    this->*member = std::move(value);
    return std::move(*this);
  }
};

/// The names of an enumeration's values, for declaring, reading and printing a choice.
template <class Enum>
struct Names {
  std::vector<std::pair<std::string, Enum>> entries;

  [[nodiscard]] std::vector<std::string> all() const {
    std::vector<std::string> names;
    names.reserve(entries.size());
    for (const auto& entry : entries) names.push_back(entry.first);
    return names;
  }
  /// `name` has passed validation.
  [[nodiscard]] Enum value(const std::string& name) const {
    return std::ranges::find(entries, name, &std::pair<std::string, Enum>::first)->second;
  }
  [[nodiscard]] const std::string& name(Enum value) const {
    return std::ranges::find(entries, value, &std::pair<std::string, Enum>::second)->first;
  }
};

Key boolean(std::string name, std::string help);
Key integer(std::string name, std::string help);
Key real(std::string name, std::string help);
/// A number, to which the bounds apply, or the text of an Expression.
Key expression(std::string name, std::string help);
Key text(std::string name, std::string help);
Key path(std::string name, std::string help);
Key choice(std::string name, std::string help, std::vector<std::string> choices);
Key section(std::string name, std::string help, std::vector<Key> keys);
/// at_least and at_most bound a list's length.
Key list(std::string name, std::string help, Key item);
/// A list whose items take the keys of the section that holds it, to any depth.
Key nested(std::string name, std::string help);
/// Names of the user's choosing, each with an item.
Key map(std::string name, std::string help, Key item);
/// At most one scalar, one list and one section; the shape of the YAML picks among them. A real
/// may also be followed by a text, which takes what is not plainly a number.
Key either(std::string name, std::string help, std::vector<Key> alternatives);

/// What a key takes, in words: "a whole number from 1 to 8".
std::string describe_type(const Key& key);

}  // namespace sheaf::input
