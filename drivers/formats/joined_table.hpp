#pragma once

// Tables as the solvers' readers take them: from several files, and able to name a row's place.

#include <map>

#include "sheaf/formats/table.hpp"
#include "sheaf/solvers/data_error.hpp"
#include "sheaf/solvers/note.hpp"

namespace sheaf::formats {

struct JoinedTable {
  struct Source {
    std::filesystem::path file;
    std::vector<std::int64_t> lines;  ///< Of its kept rows.
    std::int64_t first_row = 1;
    std::vector<std::int64_t> dropped_rows;
    std::string name;  ///< As in InputFile.
  };

  std::vector<TableColumn> columns;
  std::int64_t rows = 0;
  std::int64_t dropped = 0;
  std::vector<Source> sources;
  std::string place = "the table";  ///< Starts the messages about rows that came from no file.
  Notes notes;
  std::vector<std::int64_t> skipped;  ///< Of those, the rows that were not kept, from 1 and rising.

  /// The number of each kept row among all data rows, from 1 and on through the files.
  [[nodiscard]] std::vector<std::int64_t> row_numbers() const;

  /// Throws InputError with the file and line of a kept row, counted from 0.
  [[noreturn]] void fail(std::int64_t row, const std::string& cause) const;
  /// The same for an error that has a row.
  void locate(const DataError& error) const {
    if (!error.position().empty()) fail(error.position()[0], error.what());
  }
};

/// The number, from 1, of a kept row that is counted from 0.
[[nodiscard]] std::int64_t row_number(std::span<const std::int64_t> skipped, std::int64_t row);

/// Gives a reader the columns that it asks for. Rows of files that are in other shares are left
/// out.
using TableSource = std::function<JoinedTable(const std::vector<ColumnRequest>&, const RowShare&)>;

/// The files' rows, one after another. Each must have a usable row, and an optional column must be
/// in all of them or in none: otherwise the source throws InputError.
[[nodiscard]] TableSource table_files(std::vector<InputFile> files,
                                      const TableOptions& options = {});

/// The column for each role, such as {"latitude", "lat"}. A role that is left out is looked for
/// under its own name.
using ColumnNames = std::map<std::string, std::string>;

}  // namespace sheaf::formats
