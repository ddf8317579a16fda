#include <algorithm>
#include <numeric>
#include <random>

#include "../support/spaces.hpp"
#include "sheaf/kernels/points/detail/neighbours.hpp"

namespace sheaf::detail {
namespace {

using Exec = Instance;
using Key = std::uint64_t;

struct Cloud {
  std::vector<double> points;
  std::vector<double> caps;

  [[nodiscard]] int size() const { return static_cast<int>(points.size() / caps.size()); }
  [[nodiscard]] double square(const double* from, int j) const {
    double sum = 0;
    for (std::size_t d = 0; d < caps.size(); ++d) {
      const double gap = std::min(std::abs(from[d] - points[j * caps.size() + d]), caps[d]);
      sum = std::fma(gap, gap, sum);
    }
    return sum;
  }
  [[nodiscard]] const double* at(int i) const { return &points[i * caps.size()]; }
};

/// Scattered, in clusters of every size, or on a lattice with ties, repeats and a capped dimension.
std::vector<Cloud> clouds() {
  std::mt19937 random(1);
  std::normal_distribution normal;
  std::vector<Cloud> all;
  for (const int size : {1, 2, 16, 17, 33, 257, 700}) {
    for (int kind = 0; kind < 3; ++kind) {
      Cloud cloud{{}, std::vector<double>(1 + all.size() % 4, 1e100)};
      if (kind == 2) cloud.caps[0] = 1;
      for (std::size_t i = 0; i < size * cloud.caps.size(); ++i) {
        const double x = normal(random);
        cloud.points.push_back(kind == 0 ? x : kind == 1 ? std::exp(6 * x) : std::round(2 * x));
      }
      all.push_back(cloud);
    }
  }
  return all;
}

std::vector<Key> greedy_keys(const Cloud& cloud) {
  std::vector<Key> keys(cloud.size());
  std::vector<int> waiting(cloud.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  for (const int i : waiting) keys[i] = MaxMinKey::first(i);
  while (!waiting.empty()) {
    const int next = *std::max_element(waiting.begin(), waiting.end(),
                                       [&](int a, int b) { return keys[a] < keys[b]; });
    std::erase(waiting, next);
    for (const int i : waiting) {
      const Key step = MaxMinKey::step_of(cloud.square(cloud.at(next), i));
      keys[i] = std::min(keys[i], MaxMinKey::with_step(keys[i], step));
    }
  }
  return keys;
}

/// The nearest rows with keys above `later`, in rising order of their numbers.
std::vector<int> nearest(const Cloud& cloud, const std::vector<Key>& keys, const double* from,
                         Key later, std::size_t count) {
  std::vector<std::tuple<double, Key, int>> all;
  for (int j = 0; j < cloud.size(); ++j) {
    if (keys[j] > later) all.emplace_back(cloud.square(from, j), ~keys[j], j);
  }
  std::sort(all.begin(), all.end());
  std::vector<int> rows;
  for (std::size_t k = 0; k < std::min(count, all.size()); ++k) rows.push_back(std::get<2>(all[k]));
  std::sort(rows.begin(), rows.end());
  return rows;
}

std::vector<int> rows_in(const int* list, int length, const std::vector<int>& rows) {
  std::vector<int> found;
  for (int k = 0; k < length; ++k) {
    if (list[k] >= 0) found.push_back(rows[list[k]]);
  }
  std::sort(found.begin(), found.end());
  return found;
}

std::vector<Key> by_row(const PointTree<Exec>& tree, const Ranking<Exec>& order) {
  const std::vector<int> rows = download(Exec{}, tree.rows());
  const std::vector<Key> keys = download(Exec{}, order.keys);
  std::vector<Key> found(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) found[rows[i]] = keys[i];
  return found;
}

SHEAF_SPACE_TEST(Neighbours, TheMaxMinOrderIsTheGreedyOne) {
  for (const Cloud& cloud : clouds()) {
    const PointTree<Exec> tree(Exec{}, cloud.points, cloud.caps);
    ASSERT_EQ(by_row(tree, max_min_order(tree)), greedy_keys(cloud)) << cloud.size();
  }
}

SHEAF_SPACE_TEST(Neighbours, EarlierOnesAreThoseOfAFullSearch) {
  int turn = 0;
  for (const Cloud& cloud : clouds()) {
    const PointTree<Exec> tree(Exec{}, cloud.points, cloud.caps);
    const std::vector<int> rows = download(Exec{}, tree.rows());
    const int length = std::array{1, 30, 2, 100, 7}[turn % 5];
    const Ranking<Exec> order = ++turn % 2 == 0 ? given_order(tree) : max_min_order(tree);
    const std::vector<Key> keys = by_row(tree, order);
    EXPECT_TRUE(turn % 2 != 0 || std::is_sorted(keys.rbegin(), keys.rend()));
    const int first = cloud.size() / 3;
    const auto lists = allocate<int>(Exec{}, "lists", (cloud.size() - first) * length);
    find_earlier(tree, order, first, {lists.data(), cloud.size() - first, length, length});
    const std::vector<int> found = download(Exec{}, lists);
    for (int i = first; i < cloud.size(); ++i) {
      ASSERT_EQ(rows_in(&found[(i - first) * length], length, rows),
                nearest(cloud, keys, cloud.at(rows[i]), keys[rows[i]], length));
    }
  }
}

SHEAF_SPACE_TEST(Neighbours, ThoseAroundAPointStartWithTheNearestAndDoNotRepeat) {
  for (const Cloud& cloud : clouds()) {
    const PointTree<Exec> tree(Exec{}, cloud.points, cloud.caps);
    const std::vector<int> rows = download(Exec{}, tree.rows());
    const Ranking<Exec> order = max_min_order(tree);
    const std::vector<double> from(cloud.caps.size(), 0.5);
    const int length = 120;
    const auto list = allocate<int>(Exec{}, "list", length);
    find_around(tree, order, upload(Exec{}, "from", from).data(), 9,
                {list.data(), 1, length, length});
    const std::vector<int> found = download(Exec{}, list);
    EXPECT_EQ(rows_in(found.data(), 9, rows),
              nearest(cloud, by_row(tree, order), from.data(), 0, 9));
    const std::vector<int> all = rows_in(found.data(), length, rows);
    EXPECT_EQ(std::ssize(all), std::min(length, cloud.size()));
    EXPECT_EQ(std::adjacent_find(all.begin(), all.end()), all.end());
  }
}

}  // namespace
}  // namespace sheaf::detail
