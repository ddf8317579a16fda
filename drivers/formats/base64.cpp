#include "sheaf/formats/detail/base64.hpp"

#include <array>

namespace sheaf::formats::detail {
namespace {

constexpr std::string_view digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr std::uint8_t no_digit = 64;

constexpr std::array<std::uint8_t, 256> values = [] {
  std::array<std::uint8_t, 256> made{};
  made.fill(no_digit);
  for (std::uint8_t value = 0; value < no_digit; ++value)
    made[static_cast<unsigned char>(digits[value])] = value;
  return made;
}();

}  // namespace

std::string to_base64(std::span<const std::uint8_t> bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  char* out = text.data();
  for (std::size_t i = 0; i < bytes.size(); i += 3, out += 4) {
    unsigned group = 0;
    for (std::size_t k = i; k < i + 3; ++k)
      group = group << 8U | (k < bytes.size() ? bytes[k] : 0U);
    for (std::size_t k = 0; k < 4 && i + k <= bytes.size(); ++k)
      out[k] = digits[group >> (18 - 6 * k) & 63U];
  }
  return text;
}

std::optional<std::vector<std::uint8_t>> from_base64(std::string_view text) {
  if (text.size() % 4 != 0) return std::nullopt;
  std::vector<std::uint8_t> bytes(text.size() / 4 * 3);
  text.remove_suffix(text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0);
  std::uint8_t* out = bytes.data();
  unsigned seen = 0;
  for (std::size_t i = 0; i < text.size(); i += 4, out += 3) {
    unsigned group = 0;
    for (std::size_t k = i; k < i + 4; ++k) {
      const unsigned value = k < text.size() ? values[static_cast<unsigned char>(text[k])] : 0U;
      seen |= value;
      group = group << 6U | value;
    }
    for (std::size_t k = 0; k < 3; ++k) out[k] = static_cast<std::uint8_t>(group >> (16 - 8 * k));
  }
  if (seen >= no_digit) return std::nullopt;
  bytes.resize(text.size() * 3 / 4);
  return bytes;
}

}  // namespace sheaf::formats::detail
