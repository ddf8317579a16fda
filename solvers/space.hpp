#pragma once

#include <string>
#include <vector>

#include "sheaf/kernels/communicator.hpp"

namespace sheaf {

/// An execution space named at run time. The functions that take one, and the structs that they
/// exchange, need no Kokkos headers. The caller still initialises Kokkos first.
enum class Space { openmp, cuda };

[[nodiscard]] inline std::string to_string(Space space) {
  return space == Space::cuda ? "cuda" : "openmp";
}

/// The spaces of this build, the fastest last. May be called before Kokkos is initialised.
[[nodiscard]] std::vector<Space> built_spaces();

/// The device's name, or the number of threads.
[[nodiscard]] std::string device_name(Space space);

/// The bytes of memory that a run in this space may use.
[[nodiscard]] double available_bytes(Space space);

namespace detail {

/// Throws std::length_error, saying that `what` needs more than there is, unless `bytes` fit.
void require_memory(Space space, double bytes, const std::string& what);

/// The same for each of several ranks. Those of one machine share its memory.
void require_memory(Space space, double bytes, const std::string& what, const Communicator& ranks);

/// A size in binary units, such as "1.5 GiB".
[[nodiscard]] std::string format_bytes(double bytes);

}  // namespace detail
}  // namespace sheaf
