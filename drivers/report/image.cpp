#include "report/image.hpp"

#include <span>
#include <stdexcept>

#include <fmt/format.h>
#include <png.h>

#include "sheaf/formats/detail/base64.hpp"

namespace sheaf::report {

std::string hex(Colour colour) {
  return fmt::format("#{:02x}{:02x}{:02x}", colour.red, colour.green, colour.blue);
}

std::string data_uri(const Image& image) {
  static_assert(sizeof(Colour) == 3);
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(image.width),
                .height = static_cast<png_uint_32>(image.height),
                .format = PNG_FORMAT_RGB,
                .flags = PNG_IMAGE_FLAG_FAST};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::vector<std::uint8_t> bytes(size);
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, image.pixels.data(), 0, nullptr) ==
      0) {
    throw std::runtime_error(fmt::format("cannot encode a picture: {}", png.message));
  }
  return "data:image/png;base64," + formats::detail::to_base64(std::span(bytes).first(size));
}

Html draw(const Image& image) {
  const double height = 400.0 * image.height / image.width;
  return {fmt::format(R"(<svg viewBox="-1 -1 402 {0}" role="img" style="max-height:460px">)"
                      R"(<image width="400" height="{1}" )"
                      R"(style="image-rendering:pixelated" href="{2}"/>)"
                      R"(<rect width="400" height="{1}" fill="none" stroke="#9aa3ae"/></svg>)",
                      height + 2, height, data_uri(image))};
}

}  // namespace sheaf::report
