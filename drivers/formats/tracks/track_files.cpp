#include <unordered_map>

#include <fmt/format.h>

#include "sheaf/formats/tracks/detail/track_input.hpp"
#include "sheaf/kernels/ranks/detail/collectives.hpp"

namespace sheaf::formats {
namespace {

template <class T>
void append(std::vector<T>& all, std::vector<T>& more) {
  if (all.empty()) return all.swap(more);
  all.insert(all.end(), more.begin(), more.end());
}

}  // namespace

TrackInput read_track_files(std::span<const InputFile> files, const Communicator& ranks) {
  TrackInput data{.share = {ranks.rank(), ranks.size()}};
  std::unordered_map<std::string, std::int32_t> known;
  const bool gpx = !files.empty() && track_format(files[0].path) == TrackFormat::gpx;
  RowShare share = data.share;
  for (const InputFile& file : files) {
    TrackFile part = gpx ? read_gpx(file.path, file.progress)
                         : read_track_store(file.path, file.progress, share);
    const std::int64_t count = std::ssize(part.time) + part.left_out;
    if (gpx) {
      detail::keep_share(share, part);
      share.thin(part.lines);
      part.lines.shrink_to_fit();
    }
    file.on_read(part.checksum);
    data.segments.insert(data.segments.end(), part.segments.begin(), part.segments.end());
    if (const std::int64_t wild = part.times_out_of_range; wild > 0) {
      data.notes.push_back(
          {"times_out_of_range",
           fmt::format("{}: {} not in the years 1678 to 2261, and taken as no time; the first is "
                       "on line {}",
                       file.name, wild == 1 ? "1 time is" : fmt::format("{} times are", wild),
                       part.first_out_of_range_line)});
    }
    if (count == 0)
      data.notes.push_back(
          {"empty_file", file.name + " has no track points; waypoints and routes do not count"});

    const auto earlier = static_cast<std::int32_t>(data.names.size());
    std::vector<std::int32_t> numbers;
    for (std::string& name : part.names) {
      const auto place = [&] { return fmt::format("{} #{}", file.name, numbers.size() + 1); };
      if (gpx && name.empty()) name = place();
      if (gpx && known.contains(name)) name += " (" + place() + ")";
      const std::int32_t first = known.try_emplace(name, data.names.size()).first->second;
      const bool same = !gpx && first < earlier;
      numbers.push_back(same ? first : static_cast<std::int32_t>(data.names.size()));
      if (!same) data.names.push_back(name);
    }
    TrackPoints& all = data.points;
    if (earlier > 0) {
      for (std::int32_t& track : part.track) track = numbers[track];
      for (std::uint32_t& number : part.number) number += share.before;
    }
    share = share.after(count);
    data.sources.push_back({file.path, std::ssize(part.time), std::move(part.lines)});
    append(all.latitude, part.latitude);
    append(all.longitude, part.longitude);
    append(all.time, part.time);
    append(all.track, part.track);
    append(all.number, part.number);
  }
  if (gpx && share.before == 0) {
    throw InputError(files[0].path, 0,
                     fmt::format("there are no track points{}; waypoints and routes do not count",
                                 files.size() > 1 ? " here or in the other files" : ""));
  }
  detail::finish(ranks, data);
  return data;
}

std::int64_t count_stored_points(std::span<const InputFile> files) {
  constexpr int bytes_per_point = 32;
  std::uintmax_t bytes = 0;
  for (const InputFile& file : files) {
    std::error_code unknown;
    bytes += std::filesystem::file_size(file.path, unknown);
    if (unknown || track_format(file.path) != TrackFormat::store) return 0;
  }
  return static_cast<std::int64_t>(bytes / bytes_per_point);
}

void detail::finish(const Communicator& ranks, TrackInput& data) {
  const std::int64_t own = std::ssize(data.points.time);
  if (sheaf::detail::reduced(ranks, sheaf::detail::Reduce::sum, own) == 0)
    throw std::invalid_argument("there are no track points");
  std::vector<std::uint32_t>& numbers = data.points.number;
  if (ranks.size() == 1 || !numbers.empty()) return;
  numbers.resize(own);
  for (std::int64_t i = 0; i < own; ++i)
    numbers[i] = static_cast<std::uint32_t>(i * ranks.size() + ranks.rank());
}

void TrackInput::locate(const DataError& error) const {
  if (error.position().empty()) return;
  std::int64_t row = error.position()[0];
  for (const auto& [file, count, lines] : sources) {
    if (row < count) throw InputError(file, lines.empty() ? 0 : lines[row], error.what());
    row -= count;
  }
  throw InputError(
      place, 0,
      fmt::format("row {}: {}", row_number(skipped, row * share.parts + share.part), error.what()));
}

}  // namespace sheaf::formats
