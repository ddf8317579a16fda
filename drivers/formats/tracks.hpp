#pragma once

// Timed positions from GPX, from a table's columns and from a saved store. docs/tracks.md has the
// rules. Readers throw InputError, and leave the range of coordinates to the caller.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "sheaf/formats/row_share.hpp"
#include "sheaf/formats/table.hpp"
#include "sheaf/formats/timestamp.hpp"

namespace sheaf::formats {

struct TrackFile {
  std::vector<double> latitude;
  std::vector<double> longitude;
  std::vector<std::int64_t> time;
  std::vector<std::int32_t> track;    ///< Positions in `names`.
  std::vector<std::uint32_t> number;  ///< Only a store has these.
  std::vector<std::string> names;     ///< Empty for a GPX track without one.
  std::vector<std::int64_t> lines;    ///< Only GPX has these.
  Checksum checksum;
  std::vector<std::int64_t> segments;  ///< GPX: the points in each.
  std::int64_t left_out = 0;           ///< The points of other shares.
};

enum class TrackFormat { table, gpx, store };

/// By the first bytes, or else by the name.
TrackFormat track_format(const std::filesystem::path& path);

TrackFile read_gpx(const std::filesystem::path& path, const FileProgress& progress = {});

TrackFile read_track_store(const std::filesystem::path& path, const FileProgress& progress = {},
                           const RowShare& share = {});

/// `block(first, count)` gives the five columns of those points.
void write_track_store(const std::filesystem::path& path, std::int64_t points,
                       std::span<const std::string> names,
                       const std::function<TrackFile(std::int64_t, std::int64_t)>& block,
                       const FileProgress& progress = {});

/// Calls `fail`, which must throw, with the first bad row and its cause.
std::vector<std::int64_t> read_times(
    const TableColumn& column, const TimeReader& reader,
    const std::function<void(std::int64_t, const std::string&)>& fail);

/// Sets `track` and `names`: a track for each combination of the texts, in order of appearance.
void number_tracks(std::span<const TableColumn> columns, TrackFile& into);

}  // namespace sheaf::formats
