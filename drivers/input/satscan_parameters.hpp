#pragma once

#include <filesystem>

#include "input/satscan_settings.hpp"

namespace sheaf::input {

/// A SaTScan parameter file as the input of `problem: scan`, with its lines as the places. Throws
/// Error, with a line for each setting that sheaf lacks and that could change the result.
Document load_satscan_parameters(const std::filesystem::path& file,
                                 const std::vector<SatscanSetting>& overrides = {});

}  // namespace sheaf::input
