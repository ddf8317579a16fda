#pragma once

// The keys, and the loading, of every section that names a table.

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "run/job.hpp"
#include "sheaf/formats/table.hpp"

namespace sheaf::drivers {

/// `file`, which is not marked required, then `own`, then the keys that say how to read it.
/// `starter` is the `values` that `sheaf init` shows, if any. `texts` lets them hold text columns.
std::vector<input::Key> table_keys(std::vector<input::Key> own, const std::string& starter = {},
                                   bool texts = false);

/// Fails if the section says how to read a table's file, or has one of `own`.
void refuse_table_keys(const input::Value& section, std::initializer_list<const char*> own,
                       const std::string& cause);

/// The column that `key` names, or else the one called `key`, which alone may be `optional`.
formats::ColumnRequest column_for(
    const input::Value& section, const std::string& key,
    formats::ColumnRequest::Kind kind = formats::ColumnRequest::Kind::number,
    bool optional = false);

struct LoadedTable {
  struct Source {
    std::filesystem::path file;
    std::vector<std::int64_t> lines;  ///< Of its kept rows.
    std::int64_t first_row = 1;
    std::vector<std::int64_t> dropped_rows;
  };

  std::vector<formats::TableColumn> columns;
  std::int64_t rows = 0;
  std::int64_t dropped = 0;
  std::vector<Source> sources;
  const input::Value* written = nullptr;  ///< The `values` key, if they came from no file.

  /// The number of each kept row among all data rows, from 1 and on through the files.
  [[nodiscard]] std::vector<std::int64_t> row_numbers() const;

  /// Throws InputError with the file and line of a kept row, counted from 0.
  [[noreturn]] void fail(std::int64_t row, const std::string& cause) const;
};

/// Reads the section's files, one after another. Each must have a usable row, and an optional
/// column must be in all of them or in none. No column may be asked for twice. `share` is for
/// files, whose other rows are then left out of all that is returned.
LoadedTable load_table(run::Job& job, const input::Value& section,
                       const std::vector<formats::ColumnRequest>& columns,
                       const formats::RowShare& share = {});

}  // namespace sheaf::drivers
