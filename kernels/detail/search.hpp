#pragma once

#include <cstdint>

#include <Kokkos_Macros.hpp>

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

}  // namespace sheaf::detail
