#pragma once

// How a point reaches its process. Flags would lose where each value was written, which messages
// name and relative paths start from.

#include <filesystem>

#include "run/request.hpp"

namespace sheaf::scale {

void write_request(const std::filesystem::path& file, const run::Request& request);
run::Request read_request(const std::filesystem::path& file);

}  // namespace sheaf::scale
