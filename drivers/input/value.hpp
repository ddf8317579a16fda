#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "input/document.hpp"
#include "input/key.hpp"

namespace sheaf::input {

/// A validated input, with its defaults filled in. Asking for a key that is absent, or for another
/// type than was declared, is a programming error and throws.
class Value {
 public:
  /// Throws Error, naming the place and the cause.
  Value(const Document& document, const Key& key, std::string path = {}, bool given = true);

  [[nodiscard]] bool has(const std::string& key) const { return find(key) != nullptr; }
  /// Whether the user wrote the key, rather than left it at its default.
  [[nodiscard]] bool given(const std::string& key) const { return has(key) && find(key)->given_; }
  const Value& operator[](const std::string& key) const;
  [[nodiscard]] const std::vector<Value>& items() const { return children_; }

  /// A list's items, or else this value alone.
  [[nodiscard]] std::span<const Value> one_or_more() const;

  /// The text of each of those.
  [[nodiscard]] std::vector<std::string> texts() const;

  [[nodiscard]] Key::Type type() const { return type_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Whether it is a list whose items take the keys of the section that holds it.
  [[nodiscard]] bool nests() const { return nests_; }
  [[nodiscard]] bool is_number() const { return std::holds_alternative<double>(scalar_); }
  [[nodiscard]] bool boolean() const { return std::get<bool>(scalar_); }
  [[nodiscard]] std::int64_t integer() const { return std::get<std::int64_t>(scalar_); }
  [[nodiscard]] double real() const { return std::get<double>(scalar_); }
  [[nodiscard]] const std::string& text() const { return std::get<std::string>(scalar_); }
  /// A number or text as it was typed, since the label 1.10 is not 1.1.
  [[nodiscard]] const std::string& written() const { return written_; }
  [[nodiscard]] std::filesystem::path path() const { return base_ / text(); }

  /// What a caller gave here in memory, or null. run/objects.hpp lists the types.
  template <class T>
  [[nodiscard]] const T* object() const {
    return std::any_cast<T>(object_.get());
  }
  /// Here or anywhere below.
  [[nodiscard]] bool has_objects() const;

  /// "file:line: key.path", for messages.
  [[nodiscard]] std::string where() const;
  [[noreturn]] void fail(const std::string& cause) const { throw Error(where(), cause); }

  /// Fails at the first of these keys that is present.
  void refuse(std::initializer_list<const char*> keys, const std::string& cause) const;

  [[nodiscard]] nlohmann::ordered_json json() const;

 private:
  [[nodiscard]] const Value* find(const std::string& key) const;
  [[nodiscard]] bool read_scalar(const std::string& written, const Key& key);
  void read_section(const Document& document, const Key& key);
  [[nodiscard]] std::string child_path(const std::string& key) const;

  Key::Type type_;
  std::string name_;
  std::string path_;
  std::string where_;
  std::string written_;
  std::filesystem::path base_;
  bool given_;
  bool nests_ = false;
  std::variant<std::string, bool, std::int64_t, double> scalar_;
  std::vector<Value> children_;
  std::shared_ptr<const std::any> object_;
};

/// The user's text, quoted, shortened and safe to print.
std::string excerpt(std::string_view text);
std::string lowered(std::string_view text);

/// "; did you mean 'x'?", if the wrong name is a near miss for one of them; otherwise nothing.
std::string suggest(const std::string& wrong, const std::vector<std::string>& names);

}  // namespace sheaf::input
