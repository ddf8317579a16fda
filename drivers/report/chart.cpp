#include "report/chart.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "report/axis.hpp"

namespace sheaf::report {
namespace {

using detail::Frame;
using detail::Point;

constexpr std::array colours{"#1f6fb2", "#c65a11", "#2e8b57", "#8e44ad", "#b03060", "#5a6472"};

/// Keeps each bucket's lowest and highest point, so that spikes survive.
std::vector<Point> thinned_line(std::vector<Point> all) {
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

std::vector<Point> visible_points(const Series& series, bool log_y) {
  std::vector<double> y(series.y.begin(),
                        series.y.begin() + std::min(series.x.size(), series.y.size()));
  if (log_y) std::ranges::transform(y, y.begin(), [](double value) { return std::log10(value); });
  if (series.points) return detail::thinned(series.x, y, 3000);
  return thinned_line(detail::thinned(series.x, y, y.size()));
}

/// Out along the upper edge and back along the lower, which on a log axis may be at -infinity.
std::vector<Point> band_outline(const Series& series, bool log_y) {
  std::vector<Point> outline;
  for (const double side : {1, -1}) {
    std::vector<Point> edge;
    for (std::size_t i = 0; i < std::min({series.x.size(), series.y.size(), series.spread.size()});
         ++i) {
      const double y = series.y[i] + side * series.spread[i];
      if (!std::isfinite(series.x[i]) || !std::isfinite(y)) continue;
      edge.push_back({series.x[i], log_y ? std::log10(std::max(y, 0.0)) : y});
    }
    std::ranges::sort(edge, {}, [&](const Point& point) { return side * point.x; });
    edge = thinned_line(std::move(edge));
    outline.insert(outline.end(), edge.begin(), edge.end());
  }
  return outline;
}

std::string coordinates(const std::vector<Point>& places) {
  std::string text;
  for (const Point& place : places) text += fmt::format("{:.1f},{:.1f} ", place.x, place.y);
  return text;
}

}  // namespace

Series histogram(std::string name, std::span<const double> values) {
  constexpr int bins = 40;
  Series series{std::move(name)};
  detail::Axis range;
  for (const double value : values) range.include(value);
  if (range.low > range.high) return series;
  range.fit(0);
  std::array<double, bins> counts{};
  for (const double value : values) {
    if (std::isfinite(value))
      ++counts[std::min(static_cast<int>(range.place(value, 0, bins)), bins - 1)];
  }
  for (int edge = 0; edge <= bins; ++edge) {
    series.x.insert(series.x.end(), 2, std::lerp(range.low, range.high, 1.0 * edge / bins));
    series.y.push_back(edge > 0 ? counts[edge - 1] : 0);
    series.y.push_back(edge < bins ? counts[edge] : 0);
  }
  return series;
}

Html draw(const Chart& chart) {
  Frame frame{530, {}, {.logarithmic = chart.log_y}};
  bool whole_x = true;
  std::vector<std::array<std::vector<Point>, 2>> shapes;
  for (const Series& series : chart.series) {
    shapes.push_back({visible_points(series, chart.log_y), band_outline(series, chart.log_y)});
    for (const std::vector<Point>& shape : shapes.back()) {
      for (const Point& point : shape) {
        frame.x.include(point.x);
        frame.y.include(point.y);
        whole_x = whole_x && point.x == std::round(point.x);
      }
    }
  }
  frame.x.round(whole_x ? 1 : 0);
  frame.y.round(chart.log_y ? 1 : 0);

  std::string bands;
  std::string marks;
  double legend = Frame::left;
  for (std::size_t s = 0; s < shapes.size(); ++s) {
    for (std::vector<Point>& shape : shapes[s]) {
      for (Point& point : shape) point = frame.place(point);
    }
    const auto& [line, band] = shapes[s];
    const Series& series = chart.series[s];
    const char* colour = colours[s % colours.size()];
    if (!band.empty()) {
      bands += fmt::format(R"(<polygon fill="{}" fill-opacity="0.2" points="{}"/>)", colour,
                           coordinates(band));
    }
    if (series.points) {
      marks += detail::dots(line, colour);
    } else {
      marks += fmt::format(
          R"(<polyline fill="none" stroke="{}" stroke-width="1.6" stroke-linejoin="round" {} points="{}"/>)",
          colour, series.dashed ? R"(stroke-dasharray="6 4")" : "", coordinates(line));
    }
    marks += detail::label(legend, 18, "start", series.name, fmt::format("fill=\"{}\"", colour));
    legend += 20 + 7.5 * static_cast<double>(series.name.size());
  }
  return {fmt::format(R"(<svg viewBox="0 0 560 400" role="img">{}{}{}</svg>)", bands,
                      frame.axes(chart.x_label, chart.y_label), marks)};
}

}  // namespace sheaf::report
