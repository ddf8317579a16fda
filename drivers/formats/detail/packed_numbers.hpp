#pragma once

// Long columns of doubles as short texts, for JSON. A chunk holds 131,072 of them, and the last one
// the rest: all their first bytes, then all their second bytes and so on, little-endian, as a zlib
// stream in base64. Threads share the chunks.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sheaf::formats::detail {

/// Without `deflate`, the streams hold the bytes as they are.
std::vector<std::string> pack_numbers(std::span<const double> numbers, bool deflate = true);

/// Throws std::invalid_argument unless the chunks hold just so many.
std::vector<double> unpack_numbers(std::span<const std::string_view> chunks, std::size_t count);

}  // namespace sheaf::formats::detail
