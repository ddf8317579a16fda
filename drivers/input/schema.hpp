#pragma once

#include <span>
#include <string>

#include "input/key.hpp"

namespace sheaf::input {

/// A JSON Schema, of draft 7, for inputs with the keys of any of `roots`. An input's `problem`
/// names its root. One root may lack that key, and is then for the inputs that lack it.
std::string json_schema(std::span<const Key> roots);

}  // namespace sheaf::input
