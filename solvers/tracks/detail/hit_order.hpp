#pragma once

// Putting hits in the store's order without a sort: each sets a bit, and goes after as many others
// as there are bits before its own.

#include "sheaf/kernels/detail/space.hpp"
#include "sheaf/solvers/tracks/detail/engine.hpp"

namespace sheaf::detail {

struct MarkHits {
  const TrackHit* hits;
  std::uint32_t first;
  std::uint32_t* marks;

  KOKKOS_FUNCTION void operator()(std::int64_t k) const {
    const std::uint32_t bit = hits[k].position - first;
    Kokkos::atomic_or(marks + bit / 32, 1U << (bit % 32));
  }
};

struct CountMarks {
  using value_type = std::uint32_t;

  const std::uint32_t* marks;
  std::uint32_t* before;

  KOKKOS_FUNCTION void operator()(std::int64_t word, std::uint32_t& count, bool final) const {
    if (final) before[word] = count;
    count += Kokkos::Experimental::popcount_builtin(marks[word]);
  }
};

struct HitColumns {
  static constexpr int words = 4;  ///< Of 8 bytes, for a hit.

  double* latitude;
  double* longitude;
  double* distance;
  std::uint32_t* position;
  std::int32_t* target;

  /// One after another in a buffer.
  static HitColumns in(double* buffer, std::int64_t count) {
    auto* const position = reinterpret_cast<std::uint32_t*>(buffer + 3 * count);
    return {buffer, buffer + count, buffer + 2 * count, position,
            reinterpret_cast<std::int32_t*>(position + count)};
  }
};

struct PlaceHits {
  const TrackHit* hits;
  std::uint32_t first;
  const std::uint32_t* marks;
  const std::uint32_t* before;
  const double* latitude;
  const double* longitude;
  HitColumns into;

  KOKKOS_FUNCTION void operator()(std::int64_t k) const {
    const TrackHit hit = hits[k];
    const std::uint32_t bit = hit.position - first;
    const std::uint32_t at = before[bit / 32] + Kokkos::Experimental::popcount_builtin(
                                                    marks[bit / 32] & ((1U << (bit % 32)) - 1));
    into.latitude[at] = latitude[hit.position];
    into.longitude[at] = longitude[hit.position];
    into.distance[at] = hit.distance;
    into.position[at] = hit.position;
    into.target[at] = hit.target;
  }
};

}  // namespace sheaf::detail
