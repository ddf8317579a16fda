#include <array>
#include <bit>

#include "sheaf/formats/detail/crc.hpp"
#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/detail/file_reader.hpp"
#include "sheaf/formats/detail/file_writer.hpp"
#include "sheaf/formats/tracks/detail/track_columns.hpp"

namespace sheaf::formats {
namespace {

static_assert(std::endian::native == std::endian::little, "the columns are copied as they are");

constexpr std::array<char, 8> magic{'\x89', 'S', 'H', 'E', 'A', 'F', 'T', '\n'};
constexpr std::int64_t block_points = 1 << 20;
constexpr std::uint64_t point_bytes = 32;

struct Header {
  std::array<char, 8> start = magic;
  std::uint32_t version = 1;
  std::uint32_t tracks = 0;
  std::uint64_t points = 0;
  std::uint64_t name_bytes = 0;
};
static_assert(sizeof(Header) == 32);

template <class Visit>
void each_column(TrackFile& file, const Visit& visit) {
  visit(file.latitude);
  visit(file.longitude);
  visit(file.time);
  visit(file.track);
  visit(file.number);
}

}  // namespace

TrackFormat track_format(const std::filesystem::path& path) {
  std::array<char, 256> start{};
  std::error_code unknown;  // a pipe can be read only once
  const std::size_t size =
      std::filesystem::is_regular_file(path, unknown) ? detail::FileReader(path).read(start) : 0;
  std::string_view text = detail::without_bom({start.data(), size});
  if (text.starts_with(std::string_view(magic.data(), magic.size()))) return TrackFormat::store;
  const std::string_view first = detail::take_field(text);
  const std::string name = detail::lowered(path.filename().string());
  if (first.starts_with("<?xml") || first.starts_with("<gpx") || name.ends_with(".gpx") ||
      name.ends_with(".gpx.gz"))
    return TrackFormat::gpx;
  return name.ends_with(".store") ? TrackFormat::store : TrackFormat::table;
}

TrackFile read_track_store(const std::filesystem::path& path, const FileProgress& progress,
                           const RowShare& share) {
  detail::FileReader reader(path);
  const auto require = [&](bool holds, const std::string& cause) {
    if (!holds) throw InputError(path, 0, cause);
  };
  const auto read = [&](auto* into, std::size_t count) {
    const std::size_t bytes = count * sizeof(*into);
    require(reader.read({reinterpret_cast<char*>(into), bytes}) == bytes,
            "the track store is cut short");
  };
  Header header;
  read(&header, 1);
  require(header.start == magic, "this is not a track store");
  require(header.version == 1, fmt::format("the track store has format version {}, but this sheaf "
                                           "reads only version 1",
                                           header.version));
  std::error_code unknown;
  const std::uint64_t size = std::filesystem::file_size(path, unknown);
  require(!unknown && header.points <= size / point_bytes && header.name_bytes <= size &&
              size == sizeof(Header) + 4 * std::uint64_t{header.tracks} + header.name_bytes +
                          point_bytes * header.points + 4,
          "the track store's counts do not fit its size; it is cut short, damaged or compressed");

  const std::string damaged = "the track store is damaged: ";
  TrackFile file;
  std::vector<std::uint32_t> lengths(header.tracks);
  read(lengths.data(), lengths.size());
  std::uint64_t name_bytes = 0;
  for (const std::uint32_t length : lengths) name_bytes += length;
  require(name_bytes == header.name_bytes, damaged + "the lengths of its names do not add up");
  for (const std::uint32_t length : lengths)
    read(file.names.emplace_back(length, ' ').data(), length);

  const auto points = static_cast<std::int64_t>(header.points);
  // A share passes through little room. The whole file is read in any case, for its checksum.
  const std::int64_t piece = share.parts == 1 ? block_points : block_points / 16;
  each_column(file, [&](auto& column) {
    column.reserve(std::min(points, points / share.parts + piece + 1));
  });
  bool in_range = true;
  for (std::int64_t first = 0; first < points; first += block_points) {
    if (progress) progress(reader.fraction());
    const std::int64_t end = std::min(first + block_points, points);
    const std::size_t kept = file.time.size();
    each_column(file, [&](auto& column) {
      for (std::int64_t at = first; at < end; at += piece) {
        const std::size_t from = column.size();
        column.resize(from + std::min(piece, end - at));
        read(&column[from], column.size() - from);
        share.after(at).thin(column, from);
      }
    });
    std::uint32_t track = 0;
    std::uint32_t number = 0;
    for (std::size_t i = kept; i < file.time.size(); ++i) {
      track = std::max(track, static_cast<std::uint32_t>(file.track[i]));
      number = std::max(number, file.number[i]);
    }
    in_range = in_range && track < header.tracks && number < header.points;
  }
  file.left_out = points - std::ssize(file.time);
  const std::uint32_t found = reader.checksum().crc32;
  std::uint32_t stated = 0;
  read(&stated, 1);
  require(found == stated, damaged + "its checksum is wrong");
  require(in_range, damaged + "a point's track or number is out of range");
  file.checksum = {reader.checksum().bytes, found};  // with its own CRC, every file has the same
  return file;
}

void write_track_store(const std::filesystem::path& path, std::int64_t points,
                       std::span<const std::string> names,
                       const std::function<TrackFile(std::int64_t, std::int64_t)>& block,
                       const FileProgress& progress) {
  detail::FileWriter file(path);
  std::uint32_t crc = 0;
  const auto write = [&](const auto* from, std::size_t count) {
    const std::string_view bytes(reinterpret_cast<const char*>(from), count * sizeof(*from));
    if (bytes.empty()) return;
    crc = detail::crc_of(bytes, crc);
    file.write(bytes);
  };
  Header header{.tracks = static_cast<std::uint32_t>(names.size()),
                .points = static_cast<std::uint64_t>(points)};
  std::vector<std::uint32_t> lengths;
  for (const std::string& name : names) header.name_bytes += lengths.emplace_back(name.size());
  write(&header, 1);
  write(lengths.data(), lengths.size());
  for (const std::string& name : names) write(name.data(), name.size());
  for (std::int64_t first = 0; first < points; first += block_points) {
    if (progress) progress(static_cast<double>(first) / static_cast<double>(points));
    const std::int64_t count = std::min(block_points, points - first);
    TrackFile part = block(first, count);
    each_column(part, [&](const auto& column) {
      if (std::ssize(column) != count) throw std::invalid_argument("a block has the wrong length");
      write(column.data(), column.size());
    });
  }
  const std::uint32_t total = crc;
  write(&total, 1);
  file.close();
}

}  // namespace sheaf::formats
