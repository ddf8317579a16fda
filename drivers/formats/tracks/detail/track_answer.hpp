#pragma once

#include "sheaf/formats/track_files.hpp"

namespace sheaf::formats::detail {

inline bool within(std::int64_t index, std::size_t count) {
  return static_cast<std::size_t>(index) < count;
}

/// Throws std::invalid_argument unless its parts agree with each other and with these numbers of
/// names. Counts may stand alone, unless `with_hits`.
void require_whole(const TrackAnswer& answer, const TrackQuery& query, std::size_t tracks,
                   std::size_t targets, bool with_hits);

std::vector<std::int64_t> visits_per_target(const TrackAnswer& answer);

}  // namespace sheaf::formats::detail
