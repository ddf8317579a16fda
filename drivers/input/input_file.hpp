#pragma once

#include "input/document.hpp"

namespace sheaf::input {

/// By its name: a SaTScan .prm file, a deck, or else YAML.
Document load_input_file(const std::filesystem::path& file);

}  // namespace sheaf::input
