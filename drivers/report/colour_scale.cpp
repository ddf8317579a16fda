#include "report/colour_scale.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace sheaf::report::detail {

namespace {

constexpr double middle = (Frame::top + Frame::bottom) / 2;
constexpr int least_bar = 120;

}  // namespace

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
  empty_ = low_ > high_;
  if (empty_) low_ = high_ = 0;
  if (high_ - low_ <= 1e-9 * std::abs(high_)) low_ = high_;  // do not paint rounding errors
}

double ColourScale::share(double value) const {
  return low_ == high_ ? 0.5 : (value / 2 - low_ / 2) / (high_ / 2 - low_ / 2);  // cannot overflow
}

Colour ColourScale::colour(double value) const {
  return std::isfinite(value) ? colour_of(share(value)) : Colour{200, 204, 210};
}

std::string ColourScale::bar(int x, int y, int height) const {
  if (low_ == high_) {
    return fmt::format(
        R"(<rect x="{}" y="{}" width="12" height="12" fill="{}"/>{})", x, y, hex(colour(low_)),
        label(x + 18, y + 6, "start", fmt::format("{:.6g}", low_), R"(dy="0.35em")"));
  }
  std::string svg = R"(<linearGradient id="scale" x1="0" y1="1" x2="0" y2="0">)";
  for (int i = 0; i <= 4; ++i) {
    svg += fmt::format(R"(<stop offset="{}" stop-color="{}"/>)", i / 4.0, hex(colour_of(i / 4.0)));
  }
  svg += fmt::format(
      R"svg(</linearGradient><rect x="{}" y="{}" width="12" height="{}" fill="url(#scale)"/>)svg",
      x, y, height);
  const auto add_tick = [&](double value, int digits) {
    const std::string text = fmt::format("{:.{}g}", value + 0.0, digits);
    const double at = y + height * (1 - share(value));
    svg +=
        fmt::format(R"(<path d="M{} {:.1f}h4" stroke="#5a6472" stroke-width="0.7"/>)", x + 12, at);
    svg += label(x + 20, at, "start", text,
                 text.size() > 10 ? R"(dy="0.35em" textLength="78" lengthAdjust="spacingAndGlyphs")"
                                  : R"(dy="0.35em")");
  };
  Axis axis;
  axis.include(low_);
  axis.include(high_);
  axis.fit((axis.high - axis.low) * 20 / height);
  for (double tick = std::ceil(axis.low / axis.step - 1e-6); tick <= axis.high / axis.step + 1e-6;
       ++tick) {
    if (share(tick * axis.step) < 1.01)
      add_tick(tick * axis.step, std::max(6, static_cast<int>(std::log10(std::abs(tick) + 1)) + 3));
  }
  return svg;
}

int ColourScale::foot(const Frame& frame) {
  return static_cast<int>(std::max(frame.bottom_right().y, middle + least_bar / 2.0)) + 46;
}

Html ColourScale::beside(const Frame& frame, const std::string& map, int below) const {
  const int top = static_cast<int>(std::min(frame.top_left().y, middle - least_bar / 2.0));
  const int left = static_cast<int>(frame.bottom_right().x) + 14;
  return {fmt::format(R"(<svg viewBox="0 {} 570 {}" role="img">{}{}</svg>)", top - 16,
                      foot(frame) + below - top + 16, map,
                      empty_ ? "" : bar(left, top, foot(frame) - 46 - top))};
}

}  // namespace sheaf::report::detail
