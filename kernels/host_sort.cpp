#include "sheaf/kernels/detail/host_sort.hpp"

#include <parallel/algorithm>

namespace sheaf::detail {

void sort_on_host(std::span<std::uint64_t> keys) {
  __gnu_parallel::sort(keys.data(), keys.data() + keys.size(),
                       __gnu_parallel::multiway_mergesort_tag());
}

}  // namespace sheaf::detail
