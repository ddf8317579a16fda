#include "report/chart.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

namespace sheaf::report {
namespace {

constexpr double width = 560;
constexpr double height = 400;
constexpr double left = 76;
constexpr double right = width - 22;
constexpr double top = 30;
constexpr double bottom = height - 46;
constexpr std::array colours{"#1f6fb2", "#c65a11", "#2e8b57", "#8e44ad", "#b03060", "#5a6472"};

struct Point {
  double x;
  double y;
};

/// A range widened to round ticks.
struct Axis {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  double step = 1;

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }

  void round(double least_step) {
    if (low > high) low = high = 0;
    if (high - low <= 1e-9 * std::abs(high)) high = low + std::max(1.0, std::abs(low));
    const double rough = std::max((high - low) / 7, least_step);
    const double unit = std::pow(10.0, std::floor(std::log10(rough)));
    step = unit * (rough <= unit ? 1 : rough <= 2 * unit ? 2 : rough <= 5 * unit ? 5 : 10);
    low = std::floor(low / step) * step;
    high = std::ceil(high / step) * step;
  }

  [[nodiscard]] int ticks() const { return static_cast<int>(std::lround((high - low) / step)); }
  [[nodiscard]] double tick(int i) const { return (std::round(low / step) + i) * step + 0.0; }
  [[nodiscard]] double place(double value, double from, double to) const {
    return from + (to - from) * (value - low) / (high - low);
  }
};

/// Keeps each bucket's lowest and highest point, so that spikes survive.
std::vector<Point> visible_points(const Series& series, bool log_y) {
  std::vector<Point> all;
  for (std::size_t i = 0; i < series.y.size(); ++i) {
    const double y = log_y ? std::log10(series.y[i]) : series.y[i];
    if (std::isfinite(y)) all.push_back({series.x[i], y});
  }
  const std::size_t bucket = all.size() / 500;
  if (bucket < 3) return all;
  std::vector<Point> kept{all.front()};
  for (std::size_t i = 0; i < all.size(); i += bucket) {
    const auto [low, high] =
        std::minmax_element(all.begin() + i, all.begin() + std::min(i + bucket, all.size()),
                            [](const Point& a, const Point& b) { return a.y < b.y; });
    kept.push_back(*std::min(low, high));
    kept.push_back(*std::max(low, high));
  }
  kept.push_back(all.back());
  return kept;
}

std::string label(double x, double y, std::string_view anchor, std::string_view text,
                  std::string_view more = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" {}>{}</text>)", x, y, anchor,
                     more, escape(text));
}

}  // namespace

Html draw(const Chart& chart) {
  Axis x;
  Axis y;
  bool whole_x = true;
  std::vector<std::vector<Point>> lines;
  for (const Series& series : chart.series) {
    for (const Point& point : lines.emplace_back(visible_points(series, chart.log_y))) {
      x.include(point.x);
      y.include(point.y);
      whole_x = whole_x && point.x == std::round(point.x);
    }
  }
  x.round(whole_x ? 1 : 0);
  y.round(chart.log_y ? 1 : 0);

  std::string svg = fmt::format(R"(<svg viewBox="0 0 {} {}" role="img">)", width, height);
  constexpr auto grid = R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="#e4e7eb"/>)";
  for (int i = 0; i <= x.ticks(); ++i) {
    const double at = x.place(x.tick(i), left, right);
    svg += fmt::format(grid, at, top, at, bottom);
    svg += label(at, bottom + 18, "middle", fmt::format("{:g}", x.tick(i)));
  }
  for (int i = 0; i <= y.ticks(); ++i) {
    const double at = y.place(y.tick(i), bottom, top);
    svg += fmt::format(grid, left, at, right, at);
    svg +=
        label(left - 6, at + 4, "end", fmt::format("{}{:g}", chart.log_y ? "1e" : "", y.tick(i)));
  }
  svg += label((left + right) / 2, height - 6, "middle", chart.x_label);
  svg +=
      label(-(top + bottom) / 2, 14, "middle", chart.y_label, R"svg(transform="rotate(-90)")svg");

  double legend = left;
  for (std::size_t s = 0; s < lines.size(); ++s) {
    const char* colour = colours[s % colours.size()];
    svg += fmt::format(
        R"(<polyline fill="none" stroke="{}" stroke-width="1.6" stroke-linejoin="round" {} points=")",
        colour, chart.series[s].dashed ? R"(stroke-dasharray="6 4")" : "");
    for (const Point& point : lines[s]) {
      svg += fmt::format("{:.1f},{:.1f} ", x.place(point.x, left, right),
                         y.place(point.y, bottom, top));
    }
    svg += "\"/>" +
           label(legend, 18, "start", chart.series[s].name, fmt::format("fill=\"{}\"", colour));
    legend += 20 + 7.5 * static_cast<double>(chart.series[s].name.size());
  }
  return {svg + "</svg>"};
}

}  // namespace sheaf::report
