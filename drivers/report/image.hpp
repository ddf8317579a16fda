#pragma once

#include <cstdint>
#include <vector>

#include "report/report.hpp"

namespace sheaf::report {

struct Colour {
  std::uint8_t red = 255;
  std::uint8_t green = 255;
  std::uint8_t blue = 255;
};

struct Image {
  int width = 0;
  int height = 0;
  std::vector<Colour> pixels;  ///< By rows, from the top.
};

/// As #rrggbb.
std::string hex(Colour colour);

/// The image as a PNG in a data: URI.
std::string data_uri(const Image& image);

/// A framed figure whose pixels stay sharp when it is enlarged.
Html draw(const Image& image);

}  // namespace sheaf::report
