#pragma once

#include "sheaf/kernels/detail/parts.hpp"

namespace sheaf::detail {

/// Copies row i to row places[i] or, with `gathers`, the other way round.
struct MoveRows {
  Columns<const double> from;
  Columns<double> to;
  const int* places;  ///< Null if no row moves.
  bool gathers;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    const std::int64_t place = places == nullptr ? i : places[i];
    for (int c = 0; c < to.count; ++c) to[c][gathers ? i : place] = from[c][gathers ? place : i];
  }
};

}  // namespace sheaf::detail
