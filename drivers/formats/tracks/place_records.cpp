#include "sheaf/formats/tracks/detail/place_records.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "sheaf/formats/detail/file_writer.hpp"
#include "sheaf/formats/geojson/detail/geojson.hpp"
#include "sheaf/formats/table/detail/csv_text.hpp"
#include "sheaf/formats/time/detail/timestamp.hpp"

namespace sheaf::formats::detail {
namespace {

using namespace std::string_view_literals;

void put(const RecordValue& value, bool json, fmt::memory_buffer& out) {
  std::array<char, 40> text;
  char* end = text.data();
  if (const auto* whole = std::get_if<std::int64_t>(&value)) {
    end = std::to_chars(end, end + text.size(), *whole).ptr;
  } else if (const auto* real = std::get_if<double>(&value)) {
    end = std::to_chars(end, end + text.size(), *real).ptr;
  } else if (const auto* label = std::get_if<const RecordLabel*>(&value)) {
    json ? out.append((*label)->json) : put_csv_text((*label)->text, out);
  } else if (const std::int64_t time = std::get<RecordTime>(value).nanoseconds; time != no_time) {
    if (json) *end++ = '"';
    end = put_time(time, end);
    if (json) *end++ = '"';
  } else if (json) {
    out.append("null"sv);
  }
  out.append(text.data(), end);
}

template <class PutRow>
void write_rows(const std::filesystem::path& path, const PlaceRecords& records,
                std::string_view head, std::string_view foot, const FileProgress& progress,
                const PutRow& put_row) {
  FileWriter file(path);
  file.write(head);
  const auto put_rows = [&](std::int64_t begin, std::int64_t end, fmt::memory_buffer& out) {
    std::vector<RecordValue> values(records.columns.size());
    for (std::int64_t row = begin; row < end; ++row) {
      records.fill(row, values);
      put_row(row, values, out);
    }
  };
  file.write_items(records.rows, put_rows, progress);
  file.write(foot);
  file.close();
}

void write_as_csv(const std::filesystem::path& path, const PlaceRecords& records,
                  const FileProgress& progress) {
  write_rows(path, records, fmt::format("{}\n", fmt::join(records.columns, ",")), "", progress,
             [](std::int64_t, const std::vector<RecordValue>& values, fmt::memory_buffer& out) {
               for (const RecordValue& value : values) {
                 put(value, false, out);
                 out.push_back(&value == &values.back() ? '\n' : ',');
               }
             });
}

void write_as_geojson(const std::filesystem::path& path, const PlaceRecords& records,
                      const FileProgress& progress) {
  const std::vector<std::string>& names = records.columns;
  const std::size_t north = std::ranges::find(names, "latitude") - names.begin();
  const std::size_t east = std::ranges::find(names, "longitude") - names.begin();
  if (std::max(north, east) == names.size()) throw std::invalid_argument("records need a place");
  std::vector<std::pair<std::size_t, std::string>> keys;
  for (std::size_t c = 0; c < names.size(); ++c) {
    if (c != north && c != east)
      keys.emplace_back(c, (keys.empty() ? "\"" : ",\"") + names[c] + "\":");
  }
  write_rows(
      path, records, geojson_head, geojson_foot, progress,
      [&](std::int64_t row, const std::vector<RecordValue>& values, fmt::memory_buffer& out) {
        out.append(row == 0 ? "\n"sv : ",\n"sv);
        out.append(R"({"type":"Feature","geometry":{"type":"Point","coordinates":[)"sv);
        put(std::remainder(std::get<double>(values[east]), 360), true, out);
        out.push_back(',');
        put(values[north], true, out);
        out.append(R"(]},"properties":{)"sv);
        for (const auto& [c, key] : keys) {
          out.append(key);
          put(values[c], true, out);
        }
        out.append("}}"sv);
      });
}

}  // namespace

void write_records(const std::filesystem::path& path, const PlaceRecords& records,
                   const FileProgress& progress) {
  if (path.extension() == ".geojson") return write_as_geojson(path, records, progress);
  write_as_csv(path, records, progress);
}

}  // namespace sheaf::formats::detail
