#pragma once

// What bounds the host's memory, and how much of it this process has taken.

#include <cstddef>
#include <string>
#include <vector>

namespace sheaf::detail {

struct MemoryLimit {
  std::string name;
  double bytes = 0;
  double held = 0;      ///< All that the process has now, by this limit's way of counting.
  double overhead = 0;  ///< The part of that which is not data: libraries, stacks, BLAS buffers.
  bool shared = false;  ///< By the processes of a machine.
};

/// The machine's memory, then the control group's limit, `ulimit -v` and `ulimit -d`, where set.
[[nodiscard]] std::vector<MemoryLimit> memory_limits();

[[nodiscard]] double resident_bytes();
/// Unlike getrusage, it leaves out the process that started this one.
[[nodiscard]] double peak_resident_bytes();

/// Whether the system would map this much more now. Safe in a signal handler.
[[nodiscard]] bool can_map(std::size_t bytes);

/// A size in binary units, such as "1.5 GiB". solvers/space.hpp offers it to the drivers.
[[nodiscard]] std::string format_bytes(double bytes);

/// Such as "the limit of 1.0 GiB (ulimit -v)".
[[nodiscard]] std::string describe(const MemoryLimit& limit);
/// The one with the least left.
[[nodiscard]] MemoryLimit nearest_memory_limit();

}  // namespace sheaf::detail
