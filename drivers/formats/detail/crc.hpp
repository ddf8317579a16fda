#pragma once

#include <cstdint>
#include <string_view>

namespace sheaf::formats::detail {

/// The CRC-32 of zlib and gzip. `before` is that of the bytes that came earlier.
[[nodiscard]] std::uint32_t crc_of(std::string_view bytes, std::uint32_t before = 0);

}  // namespace sheaf::formats::detail
