#pragma once

#include <vector>

#include "input/value.hpp"

namespace sheaf::input {

/// A path or a list of paths, with each pattern of *, ? and [] replaced by its matches in byte
/// order. Throws Error if a pattern matches nothing, or a file comes twice.
std::vector<Value> matching_files(const Value& files);

}  // namespace sheaf::input
