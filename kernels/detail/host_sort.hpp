#pragma once

#include <cstdint>
#include <span>

namespace sheaf::detail {

/// Sorts on all threads; Kokkos::sort takes one on the host.
void sort_on_host(std::span<std::uint64_t> keys);

}  // namespace sheaf::detail
