#pragma once

// A store whose points lie on several ranks. The whole is in order of time and then of number.

#include <span>

#include "sheaf/solvers/tracks/tracks.hpp"

namespace sheaf::detail {

/// Calls visit(column) for each of the five.
template <class Points, class Visit>
void each_column(Points& points, const Visit& visit) {
  visit(points.latitude);
  visit(points.longitude);
  visit(points.time);
  visit(points.track);
  visit(points.number);
}

/// For each position in the whole, how many points of this rank's part come before it.
std::vector<std::int64_t> points_before(const Communicator& comm, const TrackPoints& part,
                                        std::span<const std::int64_t> positions);

}  // namespace sheaf::detail
