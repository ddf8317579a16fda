#pragma once

#include "sheaf/solvers/space.hpp"

namespace sheaf::detail {

/// The most that the ranks together can do in a space.
struct Ceilings {
  double bytes_per_second = 0;  ///< Reading an array too large for the caches.
  double flops_per_second = 0;  ///< A dense product in double precision.
};

/// The best of a few passes, in about half a second. All ranks call it.
[[nodiscard]] Ceilings measure_ceilings(Space space, const Communicator& ranks);

}  // namespace sheaf::detail
