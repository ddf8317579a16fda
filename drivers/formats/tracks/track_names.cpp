#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "sheaf/formats/tracks/detail/track_columns.hpp"
#include "sheaf/formats/tracks/detail/track_input.hpp"
#include "sheaf/kernels/ranks/detail/collectives.hpp"

namespace sheaf::formats::detail {

void unite_tracks(const Communicator& comm, std::span<const TableColumn> columns,
                  TrackInput& data) {
  if (comm.size() == 1) return;
  // Each track's first row in the whole, and its key.
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> lengths;
  std::vector<char> texts;
  std::vector<std::int32_t>& track = data.points.track;
  for (std::int64_t row = 0; row < std::ssize(track); ++row) {
    if (track[row] < std::ssize(rows)) continue;
    const std::string key = track_key(columns, row);
    rows.push_back(row * comm.size() + comm.rank());
    lengths.push_back(std::ssize(key));
    texts.insert(texts.end(), key.begin(), key.end());
  }
  const std::int64_t own = sheaf::detail::starts_of(comm, std::ssize(rows))[comm.rank()];
  rows = sheaf::detail::gathered(comm, std::move(rows));
  lengths = sheaf::detail::gathered(comm, std::move(lengths));
  texts = sheaf::detail::gathered(comm, std::move(texts));
  std::vector<std::int64_t> starts(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), std::int64_t{0});
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t k) { return rows[k]; });

  std::unordered_map<std::string_view, std::int32_t> known;
  std::vector<std::int32_t> numbers(rows.size());
  data.names.clear();
  for (const std::size_t k : order) {
    const std::string_view key(texts.data() + starts[k], lengths[k]);
    const auto [entry, added] = known.try_emplace(key, static_cast<std::int32_t>(known.size()));
    if (added) data.names.push_back(track_name(std::string(key)));
    numbers[k] = entry->second;
  }
  for (std::int32_t& number : track) number = numbers[own + number];
}

}  // namespace sheaf::formats::detail
