#pragma once

#include <algorithm>

#include "sheaf/formats/track_files.hpp"
#include "sheaf/formats/tracks/detail/place_records.hpp"

namespace sheaf::formats::detail {

inline bool within(std::int64_t index, std::size_t count) {
  return static_cast<std::size_t>(index) < count;
}

/// A column of one value from each item.
template <class Items, class Get>
auto each(const Items& items, const Get& get) {
  std::vector<std::decay_t<std::invoke_result_t<Get, decltype(items[0])>>> values(items.size());
  std::ranges::transform(items, values.begin(), get);
  return values;
}

RecordLabel record_label(const std::string& text);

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
