#pragma once

// A study as its file describes it.

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "input/value.hpp"

namespace sheaf::scale {

/// A dotted key of the input, and its value.
using Setting = std::pair<std::string, input::Document>;
using Settings = std::vector<Setting>;

struct Study {
  std::string file;
  input::Value keys;  ///< Without the values of `set` and `sweep`.
  Settings fixed;
  std::vector<Settings> points;
  std::vector<std::string> size_keys;  ///< None in strong scaling.
};

input::Key study_keys();

/// `flags` are the arguments of --set. Throws input::Error.
Study load_study(const std::string& file, const std::vector<std::string>& flags,
                 const std::optional<std::string>& output);

/// A value on one line, for people to read.
std::string flow_text(const input::Document& value);

/// A number, or the product of those in a list or map. NaN if the value holds a word.
double magnitude(const input::Document& value);

inline bool is_execution(const std::string& key) { return key.starts_with("execution."); }

}  // namespace sheaf::scale
