#pragma once

// Refusing bad arguments, in the same words for all solvers.

#include <array>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <string>

namespace sheaf::detail {

/// The fewest digits that give the value back.
inline std::string shortest(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

inline void require(bool holds, const char* rule) {
  if (!holds) throw std::invalid_argument(rule);
}

/// `value` is what breaks the rule.
inline void require(bool holds, const char* rule, double value) {
  if (!holds) throw std::invalid_argument(rule + (", not " + shortest(value)));
}

inline bool is_place(double latitude, double longitude) {
  return std::abs(latitude) <= 90 && std::abs(longitude) <= 360;
}

inline std::string why_no_place(double latitude, double longitude) {
  if (std::abs(latitude) <= 90)
    return "the longitude " + shortest(longitude) + " is not from -360 to 360";
  return "the latitude " + shortest(latitude) +
         " is not from -90 to 90; are the latitude and longitude swapped?";
}

}  // namespace sheaf::detail
