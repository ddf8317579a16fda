#include <algorithm>

#include "sheaf/solvers/linear/detail/ordering.hpp"

namespace sheaf::detail {

std::int64_t typical_front(std::span<const int> offsets, std::span<const int> columns, int block) {
  const auto nodes = static_cast<int>((offsets.size() - 1) / block);
  const auto neighbours = [&](int node) {
    std::span<const int> longest;  // a fixed unknown has none
    for (int row = node * block; row < (node + 1) * block; ++row) {
      if (offsets[row + 1] - offsets[row] > std::ssize(longest))
        longest = columns.subspan(offsets[row], offsets[row + 1] - offsets[row]);
    }
    return longest;
  };
  std::vector<char> seen(offsets.size());
  std::vector<int> queue;
  queue.reserve(nodes);
  const auto meet = [&](int row) {
    if (seen[row] != 0) return;
    std::fill_n(seen.begin() + row - row % block, block, 1);
    queue.push_back(row / block);
  };
  double squares = 0;
  for (int seed = 0, next = 0; seed < nodes; ++seed) {
    meet(seed * block);
    while (next < std::ssize(queue)) {
      const auto end = static_cast<int>(queue.size());
      squares += static_cast<double>(end - next) * (end - next);
      for (; next < end; ++next) std::ranges::for_each(neighbours(queue[next]), meet);
    }
  }
  return static_cast<std::int64_t>(block * squares / std::max(nodes, 1));
}

}  // namespace sheaf::detail
