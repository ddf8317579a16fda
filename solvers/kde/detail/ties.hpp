#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>

namespace sheaf::detail {

/// Sorts indices by their positive values. Those within the share `tie` of a higher one go in their
/// own order, so that rounding decides nothing.
template <class ValueOf>
void sort_highest_first(std::span<std::int64_t> indices, double tie, const ValueOf& value_of) {
  std::ranges::sort(indices, std::greater(), value_of);
  for (auto first = indices.begin(); first != indices.end();) {
    const double threshold = value_of(*first) * (1 - tie);
    const auto end =
        std::find_if(first, indices.end(), [&](std::int64_t i) { return value_of(i) < threshold; });
    std::sort(std::exchange(first, end), end);
  }
}

}  // namespace sheaf::detail
