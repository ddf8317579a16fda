#pragma once

// The stored form of a checkpoint: a signature, a version, a CRC-32, and then CBOR.

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace sheaf::run {

/// Named arrays, which come back bit for bit.
using CheckpointState = std::map<std::string, std::vector<double>>;

struct CheckpointFile {
  std::string run;       ///< Differs between runs that may not continue each other.
  std::string progress;  ///< In words, such as "300 of 999 replicates".
  CheckpointState state;
};

[[nodiscard]] std::string encode(const CheckpointFile& checkpoint);
/// Throws std::runtime_error with the cause.
[[nodiscard]] CheckpointFile decode_checkpoint(std::string_view bytes);

}  // namespace sheaf::run
