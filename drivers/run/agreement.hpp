#pragma once

// Ranks that were given different things would blend them, or wait for each other for ever. All
// ranks call these together, and on a difference all throw the same input::Error.

#include <filesystem>
#include <string>

#include "input/value.hpp"
#include "sheaf/formats/file.hpp"
#include "sheaf/kernels/communicator.hpp"

namespace sheaf::run {

/// `what` names the text in the message.
void require_same(const Communicator& ranks, const std::string& what, const std::string& text);

/// All but `execution` and the output folder. Of a path, only the number of files that it matches
/// counts, so that each rank may have its own copies.
void require_same_input(const Communicator& ranks, const input::Value& input);

void require_same_file(const Communicator& ranks, const std::filesystem::path& file,
                       const formats::Checksum& checksum);

}  // namespace sheaf::run
