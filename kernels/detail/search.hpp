#pragma once

#include <cstdint>
#include <string>

#include "sheaf/kernels/detail/space.hpp"

namespace sheaf::detail {

/// The last place in the non-empty sorted range [begin, end) whose value is at most `wanted`, or
/// `begin` if there is none.
template <class T>
KOKKOS_FUNCTION int last_at_most(const T* sorted, int begin, int end, std::int64_t wanted) {
  for (int count = end - begin; count > 1; count -= count / 2) {
    begin += sorted[begin + count / 2] <= wanted ? count / 2 : 0;
  }
  return begin;
}

/// The position of an entry of a matrix in compressed, sorted rows, or -1.
template <class Indices>
KOKKOS_FUNCTION int find_entry(const Indices& offsets, const Indices& columns, std::int64_t row,
                               std::int64_t column) {
  if (offsets(row) == offsets(row + 1)) return -1;
  const int k = last_at_most(columns.data(), offsets(row), offsets(row + 1), column);
  return columns(k) == column ? k : -1;
}

template <class Test>
struct FirstWhere {
  Test holds;

  KOKKOS_FUNCTION void operator()(std::int64_t i, std::int64_t& least) const {
    if (i < least && holds(i)) least = i;
  }
};

/// The first index below `count` for which the test holds, or `count`. Fences exec.
template <class Exec, class Test>
std::int64_t first_where(const std::string& label, const Exec& exec, std::int64_t count,
                         const Test& holds) {
  std::int64_t first = 0;
  Kokkos::parallel_reduce(label, Range<Exec>(exec, 0, count), FirstWhere<Test>{holds},
                          Kokkos::Min<std::int64_t>(first));
  return first < count ? first : count;
}

}  // namespace sheaf::detail
