#pragma once

// Making tracks of a table's columns.

#include "sheaf/formats/table.hpp"
#include "sheaf/formats/tracks.hpp"

namespace sheaf::formats::detail {

/// What tells a row's track from others: its texts with plain spaces, and zero bytes between them.
std::string track_key(std::span<const TableColumn> columns, std::int64_t row);
/// With slashes between the texts, so two keys may give one name.
std::string track_name(std::string key);

/// Sets `track` and `names`: a track for each combination of the texts, in order of appearance.
void number_tracks(std::span<const TableColumn> columns, TrackFile& into);

}  // namespace sheaf::formats::detail
