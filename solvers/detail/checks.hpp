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

/// A number for a note.
inline std::string with_digits(double value, int digits) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value,
                                     std::chars_format::general, digits)
                           .ptr};
}

inline void require(bool holds, const char* rule) {
  if (!holds) throw std::invalid_argument(rule);
}

inline void require(bool holds, const std::string& rule) { require(holds, rule.c_str()); }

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
  const std::string fault = "the latitude " + shortest(latitude) + " is not from -90 to 90";
  if (latitude == 91 && longitude == 181)
    return fault +
           "; in AIS, 91 and 181 mean that the position is not available, so drop such rows";
  const bool swapped = latitude != 91 && is_place(longitude, latitude);
  return swapped ? fault + "; are the latitude and longitude swapped?" : fault;
}

}  // namespace sheaf::detail
