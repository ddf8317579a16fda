#pragma once

// What the tables in memory and the files of an answer share.

#include "sheaf/formats/track_files.hpp"

namespace sheaf::formats::detail {

inline bool within(std::int64_t index, std::size_t count) {
  return static_cast<std::size_t>(index) < count;
}

/// Throws std::invalid_argument unless all are positions among so many names.
void require_names(std::span<const std::int32_t> positions, std::size_t names);

inline bool needs_hits(TrackOutput::Rows rows, const TrackAnswer& answer) {
  return rows == TrackOutput::Rows::hits || (rows == TrackOutput::Rows::visits && !answer.closest);
}

inline TrackApproach closest_of(const TrackAnswer& answer, std::size_t visit) {
  if (answer.closest) return (*answer.closest)[visit];
  const std::int64_t at = answer.visits[visit].closest;
  const TrackPoints& points = answer.hits.points;
  return {answer.hits.distance[at], points.time[at], points.latitude[at], points.longitude[at]};
}

/// Throws std::invalid_argument unless its parts agree with each other and with these numbers of
/// names. Counts may stand alone, unless `with_hits`.
void require_whole(const TrackAnswer& answer, const TrackQuery& query, std::size_t tracks,
                   std::size_t targets, bool with_hits);

std::vector<std::int64_t> visits_per_target(const TrackAnswer& answer);

}  // namespace sheaf::formats::detail
