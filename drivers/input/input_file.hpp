#pragma once

#include <string_view>

#include "input/document.hpp"

namespace sheaf::input {

[[nodiscard]] bool is_satscan_name(std::string_view name);
/// Whether its ending is that of YAML, a deck or a SaTScan .prm file.
[[nodiscard]] bool is_input_name(std::string_view name);

/// By its name: a SaTScan .prm file, a deck, or else YAML.
Document load_input_file(const std::filesystem::path& file);

}  // namespace sheaf::input
