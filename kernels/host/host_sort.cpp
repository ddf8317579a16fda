#include "sheaf/kernels/host/detail/host_sort.hpp"

#include <bit>
#include <memory>
#include <numeric>
#include <utility>

#include <omp.h>

// It derives from std::binary_function, and Clang blames that on the caller.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <parallel/algorithm>
#pragma GCC diagnostic pop

#include "sheaf/kernels/host/detail/first_touch.hpp"

namespace sheaf::detail {
namespace {

/// Maps values to small whole numbers in the same order. Times are mostly whole seconds in
/// nanoseconds, with the least integer for none, so that one stands apart as 0.
struct Steps {
  std::int64_t least = INT64_MAX;
  std::uint64_t step = 0;
  int bits = 0;

  explicit Steps(std::span<const std::int64_t> values) {
    std::int64_t greatest = INT64_MIN;
    std::int64_t low = INT64_MAX;
#pragma omp parallel for reduction(min : low) reduction(max : greatest)
    for (const std::int64_t value : values) {
      low = std::min(low, value == INT64_MIN ? INT64_MAX : value);
      greatest = std::max(greatest, value);
    }
    least = low;
#pragma omp parallel
    {
      std::uint64_t own = 0;
#pragma omp for nowait
      for (const std::int64_t value : values) {
        if (own != 1 && value != INT64_MIN && (own == 0 || above(value) % own != 0))
          own = std::gcd(own, above(value));
      }
#pragma omp critical
      step = std::gcd(step, own);
    }
    step = std::max<std::uint64_t>(step, 1);
    bits = static_cast<int>(std::bit_width(of(greatest)));
  }

  [[nodiscard]] std::uint64_t above(std::int64_t value) const {
    return static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(least);
  }
  [[nodiscard]] std::uint64_t of(std::int64_t value) const {
    return value == INT64_MIN ? 0 : above(value) / step + 1;
  }
};

/// A radix sort of words that hold a value's steps above its position.
std::vector<std::uint32_t> radix_argsort(std::span<const std::int64_t> values, const Steps& steps,
                                         int index_bits) {
  const std::int64_t size = std::ssize(values);
  const int passes = std::max((steps.bits + 10) / 11, 1);
  const int digit_bits = (steps.bits + passes - 1) / passes;
  const std::uint64_t mask = (std::uint64_t{1} << digit_bits) - 1;
  const auto make_words = [&] {
    auto words = std::make_unique_for_overwrite<std::uint64_t[]>(size);
    prefer_huge_pages(words.get(), sizeof(std::uint64_t) * size);
    return words;
  };
  auto from = make_words();
  auto to = make_words();
#pragma omp parallel for
  for (std::int64_t i = 0; i < size; ++i) from[i] = steps.of(values[i]) << index_bits | i;
  const std::int64_t parts = omp_get_max_threads();
  for (int pass = 0; pass < passes; ++pass) {
    const int shift = index_bits + pass * digit_bits;
    std::vector<std::uint32_t> next(parts << digit_bits);
    const auto each_word = [&](const auto& visit) {
#pragma omp parallel for
      for (std::int64_t p = 0; p < parts; ++p) {
        std::uint32_t* own = &next[p << digit_bits];
        for (std::int64_t i = size * p / parts, end = size * (p + 1) / parts; i < end; ++i)
          visit(from[i], own[from[i] >> shift & mask]);
      }
    };
    each_word([](std::uint64_t, std::uint32_t& count) { ++count; });
    std::uint32_t before = 0;
    for (std::uint64_t digit = 0; digit <= mask; ++digit) {
      for (std::int64_t p = 0; p < parts; ++p)
        before += std::exchange(next[(p << digit_bits) + digit], before);
    }
    each_word([&](std::uint64_t word, std::uint32_t& at) { to[at++] = word; });
    from.swap(to);
  }
  to.reset();
  std::vector<std::uint32_t> order;
  resize_on_threads(order, size);
#pragma omp parallel for
  for (std::int64_t i = 0; i < size; ++i)
    order[i] = static_cast<std::uint32_t>(from[i] & ((std::uint64_t{1} << index_bits) - 1));
  return order;
}

}  // namespace

void sort_on_host(std::span<std::uint64_t> keys) {
  __gnu_parallel::sort(keys.data(), keys.data() + keys.size(),
                       __gnu_parallel::multiway_mergesort_tag());
}

std::vector<std::uint32_t> argsort(std::span<const std::int64_t> values) {
  if (values.size() > 20000) {
    const Steps steps(values);
    const auto index_bits = static_cast<int>(std::bit_width(values.size() - 1));
    if (steps.bits + index_bits <= 64) return radix_argsort(values, steps, index_bits);
  }
  std::vector<std::pair<std::int64_t, std::uint32_t>> pairs(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) pairs[i] = {values[i], i};
  __gnu_parallel::sort(pairs.begin(), pairs.end(), __gnu_parallel::multiway_mergesort_tag());
  std::vector<std::uint32_t> order(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) order[i] = pairs[i].second;
  return order;
}

}  // namespace sheaf::detail
