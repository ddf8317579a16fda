#pragma once

#include <cstdint>
#include <vector>

namespace sheaf::formats {

/// For processes that read the same rows and keep them in turn: which ones this one keeps.
struct RowShare {
  int part = 0;
  int parts = 1;
  std::int64_t before = 0;  ///< The rows that were dealt before these.

  [[nodiscard]] RowShare after(std::int64_t rows) const { return {part, parts, before + rows}; }
  /// The first row that is kept. Every `parts`th follows.
  [[nodiscard]] std::int64_t first() const { return (part + parts - before % parts) % parts; }

  /// Drops the others' rows, of those from the position `from` on.
  template <class T>
  void thin(std::vector<T>& rows, std::size_t from = 0) const {
    if (parts == 1) return;
    std::size_t kept = from;
    for (std::size_t i = from + first(); i < rows.size(); i += parts) rows[kept++] = rows[i];
    rows.resize(kept);
  }
};

}  // namespace sheaf::formats
