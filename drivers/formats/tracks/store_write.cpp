// Saving a store whose points may lie on several ranks. track_store.cpp has the format.

#include <algorithm>

#include "sheaf/formats/tracks/detail/track_answer.hpp"
#include "sheaf/kernels/ranks/detail/collectives.hpp"

namespace sheaf::formats {

void save_track_store(const std::filesystem::path& path, const TrackStore& store,
                      std::span<const std::string> names, const Communicator& ranks,
                      const FileProgress& progress) {
  // The leading rank tells the others each block that it wants, and then none.
  const auto agree = [&](std::vector<std::int64_t> range) {
    sheaf::detail::broadcast(ranks, range);
    return range;
  };
  if (ranks.rank() > 0) {
    for (auto range = agree({}); !range.empty(); range = agree({}))
      static_cast<void>(store.points(range[0], range[1]));
    return;
  }
  std::vector<std::uint32_t> gaps = store.jumps().number;
  std::ranges::sort(gaps);
  const auto block = [&](std::int64_t first, std::int64_t count) {
    agree({first, count});
    TrackPoints part = store.points(first, count);
    for (std::uint32_t& number : part.number)
      number -= std::ranges::lower_bound(gaps, number) - gaps.begin();
    if (!std::ranges::all_of(part.track,
                             [&](auto track) { return detail::within(track, names.size()); }) ||
        std::ranges::max(part.number) >= store.size()) {
      agree({});
      throw std::invalid_argument(
          "a saved store needs a name for each track, and points numbered from 0 without gaps");
    }
    return TrackFile{std::move(part.latitude), std::move(part.longitude), std::move(part.time),
                     std::move(part.track), std::move(part.number)};
  };
  // What is refused on the way must not replace an earlier store.
  const std::filesystem::path partial = path.string() + ".partial";
  try {
    write_track_store(partial, store.size(), names, block, progress);
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove(partial, ignored);
    throw;
  }
  agree({});
  std::filesystem::rename(partial, path);
}

}  // namespace sheaf::formats
