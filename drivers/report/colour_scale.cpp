#include "report/colour_scale.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace sheaf::report::detail {

Colour colour_of(double share, double light) {
  static constexpr double stops[][3] = {
      {48, 28, 110}, {44, 92, 170}, {30, 156, 150}, {124, 200, 84}, {250, 228, 60}};
  const double place = 4 * (share > 0 ? std::min(share, 1.0) : 0);
  const int low = std::min(static_cast<int>(place), 3);
  const auto channel = [&](int c) {
    return static_cast<std::uint8_t>(
        light * (stops[low][c] + (stops[low + 1][c] - stops[low][c]) * (place - low)));
  };
  return {channel(0), channel(1), channel(2)};
}

ColourScale::ColourScale(std::span<const double> values) : low_(HUGE_VAL), high_(-HUGE_VAL) {
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    low_ = std::min(low_, value);
    high_ = std::max(high_, value);
  }
  if (low_ > high_) low_ = high_ = 0;
  if (high_ - low_ <= 1e-9 * std::abs(high_)) low_ = high_;  // do not paint rounding errors
}

double ColourScale::share(double value) const {
  return low_ == high_ ? 0.5 : (value / 2 - low_ / 2) / (high_ / 2 - low_ / 2);  // cannot overflow
}

Colour ColourScale::colour(double value) const {
  return std::isfinite(value) ? colour_of(share(value)) : Colour{200, 204, 210};
}

std::string ColourScale::bar(int x, int y, int height) const {
  int digits = 4;
  if (low_ < high_) {
    digits =
        static_cast<int>(std::max(4.0, 3 + std::log10(std::max(-low_, high_) / (high_ - low_))));
  }
  std::string svg = R"(<linearGradient id="scale" x1="0" y1="1" x2="0" y2="0">)";
  std::string labels;
  for (int i = 0; i <= 4; ++i) {
    const Colour c = colour_of(i / 4.0);
    svg += fmt::format(R"(<stop offset="{}" stop-color="#{:02x}{:02x}{:02x}"/>)", i / 4.0, c.red,
                       c.green, c.blue);
    const std::string text = fmt::format("{:.{}g}", std::lerp(low_, high_, i / 4.0), digits);
    labels += fmt::format(
        R"(<text x="{}" y="{}"{}>{}</text>)", x + 20, y + 4 + height * (4 - i) / 4,
        text.size() > 10 ? R"( textLength="78" lengthAdjust="spacingAndGlyphs")" : "", text);
  }
  return fmt::format(
      R"svg({}</linearGradient><rect x="{}" y="{}" width="14" height="{}" fill="url(#scale)"/>{})svg",
      svg, x, y, height, labels);
}

}  // namespace sheaf::report::detail
