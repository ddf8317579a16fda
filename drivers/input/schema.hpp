#pragma once

#include <span>
#include <string>

#include "input/key.hpp"

namespace sheaf::input {

/// A JSON Schema, of draft 7, for inputs with the keys of any of `roots`. An input's `problem`
/// names its root. One root may lack that key. It is a study's, for the files that lack it; its
/// maps hold settings of another input, so their values are not checked.
std::string json_schema(std::span<const Key> roots);

}  // namespace sheaf::input
