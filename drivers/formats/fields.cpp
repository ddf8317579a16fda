#include "sheaf/formats/detail/fields.hpp"

#include <cmath>
#include <limits>

namespace sheaf::formats::detail {

std::optional<double> to_unusual_real(std::string_view field) {
  if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
  std::string text(field);
  std::replace_if(text.begin(), text.end(), [](char c) { return c == 'D' || c == 'd'; }, 'e');
  const char* last = text.data() + text.size();
  double value = 0;
  auto result = std::from_chars(text.data(), last, value);
  if (result.ec == std::errc::result_out_of_range) {
    long double wide = 0;
    result = std::from_chars(text.data(), last, wide);
    value = std::abs(wide) < 1 ? 0 : std::numeric_limits<double>::infinity();
  }
  if (result.ec != std::errc{} || result.ptr != last) return std::nullopt;
  return value;
}

std::optional<std::int64_t> to_unusual_integer(std::string_view field) {
  const std::optional<double> value = to_real(field);
  if (!value || !(std::abs(*value) < 9e18) || *value != std::trunc(*value)) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

std::string lowered(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 60;
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  std::string shown(text.substr(0, longest));
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char c) { return c < ' ' || c == 127; }, ' ');
  return "'" + shown + (text.size() > longest ? "...'" : "'");
}

std::string escape_markup(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (c == '&' || c == '<' || c == '>' || c == '"' || c == '\'') {
      out += "&#" + std::to_string(c) + ";";
    } else {
      out += c;
    }
  }
  return out;
}

std::string not_a_number(std::string_view field) {
  const bool comma = field.find_first_of(",;") != std::string_view::npos;
  return excerpt(field) + " is not a number" +
         (comma ? "; use a decimal point, and no commas or semicolons" : "");
}

}  // namespace sheaf::formats::detail
