#pragma once

// Memory that an engine keeps between queries, since a query is shorter than a few allocations.

#include "sheaf/kernels/detail/allocate.hpp"

namespace sheaf::detail {

/// The start of a buffer that only grows.
template <class Exec, class T>
Vector<Exec, T> room(const Exec& exec, Vector<Exec, T>& buffer, std::int64_t size,
                     const char* label) {
  if (std::ssize(buffer) < size) {
    buffer = {};
    buffer = allocate<T>(exec, label, size);
  }
  return Vector<Exec, T>(buffer.data(), size);
}

/// Brings results to the host through pinned memory, which a device fills several times faster.
template <class Exec>
class Landing {
 public:
  /// Pinning more would take longer than it saves.
  static constexpr std::size_t most_bytes = std::size_t{64} << 20;

  /// Starts the copy. Its result can be read after a fence, and until the next call.
  template <class T>
  T* fetch(const Exec& exec, T* from, std::size_t count) {
    if constexpr (is_host<Exec>) {
      return from;
    } else {
      const std::size_t bytes = count * sizeof(T);
      char* to = nullptr;
      large_ = std::vector<char>();
      if (bytes > most_bytes) {
        resize_on_threads(large_, bytes);
        to = large_.data();
      } else {
        if (pinned_.size() < bytes) {
          pinned_ =
              Pinned(Kokkos::view_alloc(Kokkos::WithoutInitializing, "sheaf::Tracks::landing"),
                     bytes + bytes / 4);
        }
        to = pinned_.data();
      }
      Kokkos::deep_copy(exec, as_view(std::span(to, bytes)),
                        Vector<Exec, const char>(reinterpret_cast<const char*>(from), bytes));
      return reinterpret_cast<T*>(to);
    }
  }

 private:
  using Pinned = Kokkos::View<char*, Kokkos::LayoutLeft, Kokkos::SharedHostPinnedSpace>;

  Pinned pinned_;
  std::vector<char> large_;
};

/// For parallel_scan: replaces each count by the sum of those before it.
struct SumBefore {
  using value_type = std::uint32_t;

  const std::uint32_t* counts;
  std::uint32_t* before;  ///< May be the same.

  KOKKOS_FUNCTION void operator()(std::int64_t i, std::uint32_t& sum, bool final) const {
    const std::uint32_t count = counts[i];
    if (final) before[i] = sum;
    sum += count;
  }
};

/// Kokkos's scans take no hints.
template <class Exec>
using ScanRange = Kokkos::RangePolicy<Exec, Kokkos::IndexType<std::int64_t>>;

}  // namespace sheaf::detail
