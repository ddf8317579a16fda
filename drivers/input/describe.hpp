#pragma once

#include <string>

#include "input/key.hpp"

namespace sheaf::input {

/// A runnable input with every key explained, and the optional ones commented out.
std::string starter_input(const Key& root);

/// A Markdown table of every key.
std::string key_reference(const Key& root);

}  // namespace sheaf::input
