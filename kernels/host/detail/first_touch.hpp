#pragma once

#include <algorithm>
#include <vector>

#include "sheaf/kernels/host/detail/huge_pages.hpp"

namespace sheaf::detail {

/// Grows a vector of plain values. All threads fault in its new pages, which takes far longer than
/// the zeroing that one of them then does.
template <class T>
void resize_on_threads(std::vector<T>& values, std::size_t size) {
  constexpr std::size_t page = 4096;
  if (size > values.capacity()) reserve_large(values, std::max(size, 2 * values.size()));
  auto* const bytes = reinterpret_cast<volatile char*>(values.data());
  const std::size_t first = values.size() * sizeof(T);
  const std::size_t last = size * sizeof(T);
  if (last > first + 1024 * page) {
#ifdef _OPENMP
#pragma omp parallel for
#endif
    for (std::size_t at = first; at < last; at += page) bytes[at] = 0;
  }
  values.resize(size);
}

}  // namespace sheaf::detail
