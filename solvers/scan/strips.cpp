#include "sheaf/solvers/scan/detail/strips.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sheaf::detail {

SiteStrips::SiteStrips(const std::vector<ScanPoint>& points, const std::vector<ScanPoint>& centers,
                       double reach) {
  if (!std::isfinite(reach)) return;
  std::array<double, 3> lows{};
  std::array<double, 3> extents{};
  double farthest = 0;
  for (int d = 0; d < 3; ++d) {
    const auto [low, high] =
        std::ranges::minmax(points, {}, [&](const ScanPoint& p) { return p[d]; });
    lows[d] = low[d];
    extents[d] = high[d] - low[d];
    farthest = std::max({farthest, std::abs(low[d]), std::abs(high[d])});
  }
  std::array axes{0, 1, 2};
  std::ranges::stable_sort(axes, std::greater(), [&](int d) { return extents[d]; });
  along_ = axes[0];
  across_ = axes[1];
  origin_ = lows[across_];
  // The margins cover an ellipse's factors in single precision.
  reach_ = reach * (1 + 1e-5) + 1e-12 * farthest + 1e-150;
  width_ = std::max(reach_, extents[across_] / static_cast<double>(points.size()));
  starts_.resize(static_cast<std::size_t>(extents[across_] / width_) + 2);

  for (const ScanPoint& point : points) ++starts_[strip_of(point) + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<std::int64_t> next = starts_;
  entries_.resize(points.size());
  for (int site = 0; site < std::ssize(points); ++site)
    entries_[next[strip_of(points[site])]++] = {points[site][along_], site};
  for (std::size_t s = 0; s + 1 < starts_.size(); ++s)
    std::ranges::sort(entries_.begin() + starts_[s], entries_.begin() + starts_[s + 1], {},
                      &Entry::along);

  for (const ScanPoint& center : centers) {
    std::int64_t near = 0;
    for (const auto& [begin, end] : ranges_near(center)) near += end - begin;
    most_near_ = std::max(most_near_, near);
  }
  if (8 * most_near_ > std::ssize(points)) *this = {};
}

std::int64_t SiteStrips::strip_of(const ScanPoint& point) const {
  const auto last = static_cast<double>(starts_.size() - 2);
  return static_cast<std::int64_t>(std::clamp((point[across_] - origin_) / width_, 0.0, last));
}

std::array<std::array<std::int64_t, 2>, 3> SiteStrips::ranges_near(const ScanPoint& center) const {
  std::array<std::array<std::int64_t, 2>, 3> ranges{};
  const std::int64_t middle = strip_of(center);
  for (int k = 0; k < 3; ++k) {
    const std::int64_t strip = middle - 1 + k;
    if (strip < 0 || strip + 1 >= std::ssize(starts_)) continue;
    const auto end = entries_.begin() + starts_[strip + 1];
    const auto first = std::ranges::lower_bound(entries_.begin() + starts_[strip], end,
                                                center[along_] - reach_, {}, &Entry::along);
    const auto last =
        std::ranges::upper_bound(first, end, center[along_] + reach_, {}, &Entry::along);
    ranges[k] = {first - entries_.begin(), last - entries_.begin()};
  }
  return ranges;
}

}  // namespace sheaf::detail
