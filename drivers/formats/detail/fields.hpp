#pragma once

// Splitting text at white space, and reading numbers as people and Fortran write them.

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sheaf::formats::detail {

inline bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

inline bool among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Removes and returns the first line, without its end.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// Removes and returns the first field; empty if there is none.
inline std::string_view take_field(std::string_view& text) {
  const auto begin = std::find_if_not(text.begin(), text.end(), is_space);
  const auto end = std::find_if(begin, text.end(), is_space);
  text = {end, text.end()};
  return {begin, end};
}

inline std::string_view without_bom(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

/// The spellings that from_chars refuses: a plus sign, a D exponent, a value that underflows.
std::optional<double> to_unusual_real(std::string_view field);

/// May be infinite or NaN.
inline std::optional<double> to_real(std::string_view field) {
  double value = 0;
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value);
  if (error == std::errc{} && end == field.data() + field.size()) return value;
  return to_unusual_real(field);
}

/// A whole number written as a real one, such as 3.0 or 1e6.
std::optional<std::int64_t> to_unusual_integer(std::string_view field);

inline std::optional<std::int64_t> to_integer(std::string_view field) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value);
  if (error == std::errc{} && end == field.data() + field.size()) return value;
  return to_unusual_integer(field);
}

inline constexpr std::string_view no_break_space = "\xC2\xA0";

/// A name as it looks: its no-break spaces become plain ones, or go if they are at an end.
std::string with_plain_spaces(std::string_view name);

bool is_utf8(std::string_view text);

/// NA and the like, in any letter case.
bool is_word_for_missing(std::string_view field);

std::string lowered(std::string_view text);

/// Text from a file, quoted, shortened and safe to print.
std::string excerpt(std::string_view text);

/// Text that stays text in HTML or XML.
std::string escape_markup(std::string_view text);

/// "'1,5' is not a number", with a hint where the cause is a common one.
std::string not_a_number(std::string_view field);

}  // namespace sheaf::formats::detail
