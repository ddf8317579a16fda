#include "sheaf/formats/detail/crc.hpp"

#include <libdeflate.h>

namespace sheaf::formats::detail {

std::uint32_t crc_of(std::string_view bytes, std::uint32_t before) {
  // zlib's own is several times slower. Given a null pointer, either would start anew.
  return bytes.empty() ? before : libdeflate_crc32(before, bytes.data(), bytes.size());
}

}  // namespace sheaf::formats::detail
