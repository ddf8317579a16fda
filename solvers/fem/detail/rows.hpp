#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace sheaf::detail {

/// Of an argument, which rises, and a value.
using Rows = std::vector<std::array<double, 2>>;

/// Linear between the rows, and constant beyond them. There must be one.
inline double value_in(const Rows& rows, double x) {
  const auto next = std::ranges::upper_bound(rows, x, {}, [](const auto& row) { return row[0]; });
  if (next == rows.begin() || next == rows.end())
    return (next == rows.end() ? rows.back() : rows[0])[1];
  const auto [from, value] = *(next - 1);
  return std::lerp(value, (*next)[1], (x - from) / ((*next)[0] - from));
}

}  // namespace sheaf::detail
