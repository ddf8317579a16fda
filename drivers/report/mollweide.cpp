#include "report/mollweide.hpp"

#include <algorithm>
#include <numbers>
#include <utility>

namespace sheaf::report::detail {
namespace {

using std::numbers::pi;

/// The first and last whole number in [from, to); the nearest, if there is none.
std::pair<int, int> centres_in(double from, double to) {
  const auto first = static_cast<int>(std::ceil(from));
  const auto last = static_cast<int>(std::ceil(to)) - 1;
  const auto nearest = static_cast<int>(std::floor((from + to + 1) / 2));
  return first <= last ? std::pair(first, last) : std::pair(nearest, nearest);
}

/// The grid's row, with centres at whole numbers, at height y of the unit disc.
double row_at(double y, int rows) {
  const double angle = 2 * std::asin(y);
  const double latitude = std::asin(std::clamp((angle + std::sin(angle)) / pi, -1.0, 1.0));
  return (0.5 - latitude / pi) * rows - 0.5;
}

/// Lets each pixel's cell spread right and down over lower ones: one pixel is too small to see.
void widen_peaks(std::vector<std::int64_t>& cells, std::span<const double> values, int width) {
  for (const std::size_t step : {1, width}) {
    for (std::size_t i = cells.size() - 1; i >= step; --i) {
      const std::int64_t other = cells[i - step];
      if (cells[i] >= 0 && other >= 0 && values[other] > values[cells[i]]) cells[i] = other;
    }
  }
}

}  // namespace

Point mollweide(double latitude, double longitude) {
  const double target = pi * std::sin(latitude * pi / 180);
  double angle = 0;  // from here Newton's method cannot overshoot
  for (int i = 0; i < 30; ++i) {
    const double error = angle + std::sin(angle) - target;
    if (std::abs(error) < 1e-10) break;
    angle -= error / (1 + std::cos(angle));
  }
  return {std::remainder(longitude, 360) / 180 * std::cos(angle / 2), std::sin(angle / 2)};
}

std::vector<std::int64_t> cells_shown(const GlobeMap& map, int width, int height) {
  const int columns = map.longitudes;
  std::vector<std::int64_t> cells(static_cast<std::size_t>(width) * height, -1);
#pragma omp parallel for schedule(dynamic) if (map.values.size() > 1000000)
  for (int y = 0; y < height; ++y) {
    const auto level = [&](double part) { return 1 - 2 * (y + part) / height; };
    const auto [north, south] =
        centres_in(row_at(level(0), map.latitudes), row_at(level(1), map.latitudes));
    std::vector<double> highest(columns, -HUGE_VAL);
    std::vector<std::int64_t> start(columns, std::int64_t{north} * columns);
    for (std::int64_t row = north; row <= south; ++row) {
      const double* values = &map.values[row * columns];
#pragma omp simd
      for (int c = 0; c < columns; ++c) {
        const bool higher = values[c] > highest[c];
        start[c] = higher ? row * columns : start[c];
        highest[c] = higher ? values[c] : highest[c];
      }
    }

    const double span = width * std::sqrt(1 - level(0.5) * level(0.5));
    const auto column_at = [&](int x) {
      return std::clamp((x - width / 2.0) / span, -0.5, 0.5) * columns;
    };
    const auto wrapped = [&](int c) { return c < 0 ? c + columns : c < columns ? c : 0; };
    const auto margin = static_cast<int>((width - span) / 2);
    for (int x = margin; x < width - margin; ++x) {
      const auto [west, east] = centres_in(column_at(x), column_at(x + 1));
      int best = wrapped(west);
      for (int c = west + 1; c <= east; ++c) {
        if (highest[wrapped(c)] > highest[best]) best = wrapped(c);
      }
      cells[y * width + x] = start[best] + best;
    }
  }
  if (2 * columns > width || 2 * map.latitudes > height) widen_peaks(cells, map.values, width);
  return cells;
}

}  // namespace sheaf::report::detail
