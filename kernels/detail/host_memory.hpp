#pragma once

#include <cstddef>

namespace sheaf::detail {

/// The bytes that this process may use: the least of the machine's memory, its control group's
/// limit and its address-space limit.
[[nodiscard]] double host_memory_limit();

/// Asks for huge pages behind a large, still untouched array: fewer faults and TLB misses.
void prefer_huge_pages(void* data, std::size_t bytes);

}  // namespace sheaf::detail
