#pragma once

#include <array>
#include <string_view>
#include <vector>

namespace sheaf::formats::detail {

/// Reads a list such as "x >= 0, y <= 10, y >= 2x - 1" as a, b and c of each a x + b y <= c. Throws
/// std::invalid_argument.
std::vector<std::array<double, 3>> parse_inequalities(std::string_view text);

}  // namespace sheaf::formats::detail
