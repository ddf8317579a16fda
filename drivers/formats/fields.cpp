#include "sheaf/formats/detail/fields.hpp"

#include <cmath>
#include <limits>
#include <locale>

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
    if (text.starts_with('-')) value = -value;
  }
  if (result.ec != std::errc{} || result.ptr != last) return std::nullopt;
  return value;
}

std::optional<std::int64_t> to_unusual_integer(std::string_view field) {
  const std::optional<double> value = to_real(field);
  if (!value || !(std::abs(*value) < 9e18) || *value != std::trunc(*value)) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

std::string with_plain_spaces(std::string_view name) {
  while (name.starts_with(no_break_space)) name.remove_prefix(no_break_space.size());
  while (name.ends_with(no_break_space)) name.remove_suffix(no_break_space.size());
  std::string plain;
  for (std::size_t at = 0; (at = name.find(no_break_space)) != std::string_view::npos;) {
    plain.append(name.substr(0, at)).push_back(' ');
    name.remove_prefix(at + no_break_space.size());
  }
  return plain += name;
}

bool is_utf8(std::string_view text) {
  // Whole columns come here, and the library takes a byte at a time.
  unsigned char bits = 0;
  for (const char c : text) bits |= static_cast<unsigned char>(c);
  if (bits < 128) return true;
  using Decoder = std::codecvt<char32_t, char8_t, std::mbstate_t>;
  const std::u8string bytes(text.begin(), text.end());
  std::mbstate_t state{};
  return std::use_facet<Decoder>(std::locale::classic())
             .length(state, bytes.data(), bytes.data() + bytes.size(), bytes.size()) ==
         std::ssize(bytes);
}

bool is_word_for_missing(std::string_view field) {
  return field.size() <= 4 &&
         among(lowered(field), {"na", "n/a", "nan", "-nan", "nat", "null", "#n/a", "#nv"});
}

std::string lowered(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

std::string excerpt(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return "UTF-16 text (save the file as UTF-8)";
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  // A cut within a character would leave a message that is not UTF-8.
  std::size_t longest = 60;
  while (longest > 57 && longest < text.size() && (text[longest] & 0xC0) == 0x80) --longest;
  std::string shown;
  for (const char c : text.substr(0, longest)) {
    const bool control = static_cast<unsigned char>(c) < ' ' || c == 127;
    if (control && !is_space(c)) shown += '^';  // as in ^Z
    shown += is_space(c) ? ' ' : control ? static_cast<char>(c ^ 64) : c;
  }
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
