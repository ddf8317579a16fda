#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "sheaf/kernels/dense/detail/dense_block.hpp"
#include "sheaf/solvers/scan/detail/distance.hpp"
#include "sheaf/solvers/scan/detail/engine.hpp"

namespace sheaf::detail {

/// From one list's centre.
struct DistancesFrom {
  const double* x;
  std::int64_t stride;  ///< To y, and on to z.
  double center[3];

  KOKKOS_FORCEINLINE_FUNCTION double operator()(std::int64_t site) const {
    return scan_distance(x[site] - center[0], x[site + stride] - center[1],
                         x[site + 2 * stride] - center[2]);
  }
};

struct SiteDistances {
  DenseBlock points;   ///< Three columns for each shape.
  DenseBlock centers;  ///< A row for each list.
  double most;
  std::int64_t first;  ///< The list that is counted as 0.

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION DistancesFrom from(std::int64_t list) const {
    const auto row = static_cast<int>(first + list);
    const int shape = row % (static_cast<int>(points.columns) / 3);
    return {
        &points(0, 3 * shape), points.stride, {centers(row, 0), centers(row, 1), centers(row, 2)}};
  }

  KOKKOS_FORCEINLINE_FUNCTION double operator()(std::int64_t list, std::int64_t site) const {
    return from(list)(site);
  }
};

/// One thread's sort of the sites about a centre: into buckets of equal area, and then, as far as
/// the window can reach, within each.
template <class Exec>  // so that only the host compiles it
class BucketSort {
 public:
  explicit BucketSort(std::int64_t sites)
      : distance_(sites), bucket_(sites), ends_(sites + 2), sorted_(sites) {}

  void operator()(const SiteDistances& distances, std::int64_t center, const double* shares,
                  double limit, std::span<int> list) {
    const auto sites = static_cast<int>(sorted_.size());
    double* distance = distance_.data();
    const DistancesFrom own = distances.from(center);
    const double most = distances.most;
#pragma omp simd
    for (int site = 0; site < sites; ++site) distance[site] = own(site);
    double farthest = 1e-300;
    int count = 0;
    for (int site = 0; site < sites; ++site) {
      sorted_[count] = site;
      count += distance[site] <= most ? 1 : 0;
      farthest = std::max(farthest, distance[site]);
    }
    const double shrink = 1 / std::max(std::min(farthest, most), 1e-300);
    std::fill_n(ends_.begin(), count + 2, 0);
    for (int i = 0; i < count; ++i) {
      const double share = distance_[sorted_[i]] * shrink;
      bucket_[i] = {sorted_[i], static_cast<int>(share * share * (count - 1))};
      ++ends_[bucket_[i].second + 1];
    }
    std::partial_sum(ends_.begin(), ends_.begin() + count + 1, ends_.begin());
    for (int i = 0; i < count; ++i) sorted_[ends_[bucket_[i].second]++] = bucket_[i].first;

    // A little past the limit, since the shares are not yet added in their order.
    int length = 0;
    for (double total = 0; length < count && total <= limit * (1 + 1e-9); ++length)
      total += shares[sorted_[length]];
    const int buckets = static_cast<int>(
        std::lower_bound(ends_.begin(), ends_.begin() + count, length) - ends_.begin());
    length = count == 0 ? 0 : ends_[buckets];
    settle(buckets, length);
    length = std::min<int>(length, list.size());
    std::copy_n(sorted_.begin(), length, list.begin());
    std::fill(list.begin() + length,
              list.begin() + std::min<std::size_t>(length + neighbour_block, list.size()), sites);
  }

 private:
  /// Buckets keep the sites' own order, which stable sorts leave to break ties.
  void settle(int last_bucket, int length) {
    for (int b = 0, begin = 0; b <= last_bucket && length > 0; begin = ends_[b++]) {
      if (ends_[b] - begin <= 24) continue;
      std::sort(sorted_.begin() + begin, sorted_.begin() + ends_[b], [&](int x, int y) {
        return std::pair(distance_[x], x) < std::pair(distance_[y], y);
      });
    }
    for (int i = 1; i < length; ++i) {
      const int site = sorted_[i];
      int j = i;
      for (; j > 0 && distance_[sorted_[j - 1]] > distance_[site]; --j) sorted_[j] = sorted_[j - 1];
      sorted_[j] = site;
    }
  }

  std::vector<double> distance_;
  std::vector<std::pair<int, int>> bucket_;  ///< A site and its bucket.
  std::vector<int> ends_;
  std::vector<int> sorted_;
};

}  // namespace sheaf::detail
