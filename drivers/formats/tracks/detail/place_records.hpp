#pragma once

// Records with a place, as CSV or as GeoJSON points. Each row is made as it is written.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "sheaf/formats/file.hpp"

namespace sheaf::formats::detail {

struct RecordTime {
  std::int64_t nanoseconds;  ///< May be no_time.
};

struct RecordLabel {
  std::string text;
  std::string json;  ///< The same as a JSON string, with its quotes.
};

using RecordValue = std::variant<std::int64_t, double, RecordTime, const RecordLabel*>;

struct PlaceRecords {
  std::vector<std::string> columns;  ///< Plain words, among them latitude and longitude.
  std::int64_t rows = 0;
  /// Sets a value for each column. Threads call it at once.
  std::function<void(std::int64_t, std::vector<RecordValue>&)> fill;
};

/// As GeoJSON if the path ends in .geojson, and otherwise as CSV.
void write_records(const std::filesystem::path& path, const PlaceRecords& records,
                   const FileProgress& progress);

}  // namespace sheaf::formats::detail
