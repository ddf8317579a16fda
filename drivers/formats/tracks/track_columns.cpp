#include "sheaf/formats/tracks/detail/track_columns.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <unordered_map>
#include <utility>

#include <omp.h>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/kernels/host/detail/huge_pages.hpp"

namespace sheaf::formats::detail {
namespace {

/// Numbers texts in order of appearance.
struct Numbering {
  std::unordered_map<std::string, std::int32_t> numbers;
  std::vector<const std::string*> texts;

  std::int32_t operator()(const std::string& text) {
    const auto [at, added] = numbers.try_emplace(text, static_cast<std::int32_t>(texts.size()));
    if (added) texts.push_back(&at->first);
    return at->second;
  }
};

/// Numbers the rows' texts in order of appearance, without copying any.
class DistinctRows {
 public:
  explicit DistinctRows(std::span<const TableColumn> columns) : columns_(columns) {}

  void number(std::int64_t first, std::int64_t end, std::int32_t* numbers) {
    const char* const characters = columns_[0].characters.data();
    const std::int64_t* const ends = columns_[0].ends.data();
    const std::int64_t last_start = columns_.size() > 1 ? -1 : columns_[0].ends.back() - 16;
    std::int64_t start = first == 0 ? 0 : ends[first - 1];
    for (std::int64_t row = first; row < end; start = ends[row++]) {
      const std::int64_t size = ends[row] - start;
      numbers[row] = size < 16 && start <= last_start
                         ? find(
                               spell(characters + start, size), row, [](auto) { return true; })
                         : find_by_hash(row);
    }
  }

  /// Where each number first appears. Rarely, two have the same texts.
  std::vector<std::int64_t> first_rows;

 private:
  /// A short text and its length, or else a hash and all ones.
  using Key = std::array<std::uint64_t, 2>;
  struct Slot {
    Key key{};
    std::int32_t number = -1;
  };

  /// Loads 16 bytes, however short the text is.
  static Key spell(const char* text, std::int64_t size) {
    static constexpr auto masks = [] {
      std::array<unsigned char, 32> bytes{};
      std::fill_n(bytes.begin(), 16, 255);
      return bytes;
    }();
    const auto word = [](const void* bytes) {
      std::uint64_t value = 0;
      std::memcpy(&value, bytes, sizeof value);
      return value;
    };
    static_assert(std::endian::native == std::endian::little);
    return {word(text) & word(&masks[16 - size]),
            (word(text + 8) & word(&masks[24 - size])) | static_cast<std::uint64_t>(size) << 56U};
  }

  [[gnu::noinline]] std::int32_t find_by_hash(std::int64_t row) {
    std::uint64_t hash = 0;
    for (const TableColumn& column : columns_)
      hash = 37 * hash + std::hash<std::string_view>()(column.text(row));
    return find({hash, UINT64_MAX}, row, [&](std::int32_t number) {
      return std::ranges::all_of(columns_, [&](const TableColumn& column) {
        return column.text(row) == column.text(first_rows[number]);
      });
    });
  }

  template <class Same>
  [[gnu::always_inline]] std::int32_t find(Key key, std::int64_t row, const Same& is_same) {
    for (std::size_t at = home(key);; at = (at + 1) & mask_) {
      const Slot& slot = slots_[at];
      if (slot.number < 0) return add(key, row);
      if (slot.key[0] == key[0] && slot.key[1] == key[1] && is_same(slot.number))
        return slot.number;
    }
  }

  [[nodiscard]] std::size_t home(Key key) const {
    const std::uint64_t mixed = (key[0] + std::rotl(key[1] * 0xc2b2ae3d27d4eb4f, 29)) * golden;
    return (mixed ^ mixed >> 32U) * golden >> 32U & mask_;
  }

  [[gnu::noinline]] std::int32_t add(Key key, std::int64_t row) {
    const auto put = [&](const Slot& slot) {
      std::size_t at = home(slot.key);
      while (slots_[at].number >= 0) at = (at + 1) & mask_;
      slots_[at] = slot;
    };
    // While it fits in the cache, a sparse table saves wrong branches.
    if (first_rows.size() * (slots_.size() < 32768 ? 16 : 2) > slots_.size()) {
      const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
      mask_ = slots_.size() - 1;
      for (const Slot& slot : old) {
        if (slot.number >= 0) put(slot);
      }
    }
    const auto number = static_cast<std::int32_t>(first_rows.size());
    first_rows.push_back(row);
    put({key, number});
    return number;
  }

  static constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;

  std::span<const TableColumn> columns_;
  std::size_t mask_ = 255;
  std::vector<Slot> slots_ = std::vector<Slot>(mask_ + 1);
};

}  // namespace

std::string track_key(std::span<const TableColumn> columns, std::int64_t row) {
  std::string key = with_plain_spaces(columns[0].text(row));
  for (const TableColumn& column : columns.subspan(1))
    (key += '\0') += with_plain_spaces(column.text(row));
  return key;
}

std::string track_name(std::string key) {
  std::ranges::replace(key, '\0', '/');
  return key;
}

void number_tracks(std::span<const TableColumn> columns, TrackFile& into) {
  const std::int64_t rows = std::ssize(columns[0].ends);
  const int parts = static_cast<int>(std::min<std::int64_t>(omp_get_max_threads(), rows));
  sheaf::detail::resize_large(into.track, rows);
  std::vector<std::vector<std::int64_t>> first_rows(parts);
#pragma omp parallel for
  for (int p = 0; p < parts; ++p) {
    DistinctRows distinct(columns);
    distinct.number(rows * p / parts, rows * (p + 1) / parts, into.track.data());
    first_rows[p] = std::move(distinct.first_rows);
  }
  Numbering all;
  std::vector<std::vector<std::int32_t>> renumbered(parts);
  for (int p = 0; p < parts; ++p) {
    for (const std::int64_t row : first_rows[p])
      renumbered[p].push_back(all(track_key(columns, row)));
  }
#pragma omp parallel for
  for (int p = 0; p < parts; ++p) {
    for (std::int64_t row = rows * p / parts, end = rows * (p + 1) / parts; row < end; ++row)
      into.track[row] = renumbered[p][into.track[row]];
  }
  into.names.clear();
  for (const std::string* text : all.texts) into.names.push_back(track_name(*text));
}

}  // namespace sheaf::formats::detail
