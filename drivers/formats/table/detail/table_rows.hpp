#pragma once

// Turning a stretch of a table's data rows into columns.

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "sheaf/formats/table.hpp"
#include "sheaf/formats/table/detail/table_cells.hpp"
#include "sheaf/formats/table/detail/table_layout.hpp"

namespace sheaf::formats::detail {

inline constexpr auto repeated_header =
    "this row repeats the header; delete it, or give the parts as a list of files";

/// Throws InputError if the options ask for more than the `rows` of a table that ends at `line`.
void require_wanted_rows(const std::filesystem::path& path, std::int64_t line,
                         const TableOptions& options, std::int64_t rows);

/// The decimal mark in use, and the first number that had it.
struct DecimalMark {
  char mark = 0;
  bool certain = false;  ///< Until then it could separate thousands.
  std::int64_t line = 0;
  std::size_t column = 0;  ///< In TableLayout::columns.
  std::string number;
};

/// All that the earlier rows mean for the later ones.
struct TablePosition {
  std::int64_t lines = 0;
  std::int64_t rows = 0;
  DecimalMark decimal;
};

/// On its own cache lines, since one thread fills each.
struct alignas(128) TablePiece {
  Table table;  ///< Its columns are those of the layout.
  TablePosition end;
  std::size_t unread = 0;      ///< The bytes of a last row whose quote is still open.
  std::string_view last_kept;  ///< The text of the last row that was kept.
  std::int64_t last_kept_row = 0;
};

struct RowParser {
  const std::filesystem::path& path;
  const TableLayout& layout;
  const TableOptions& options;
  bool in_batches = true;  ///< Tests compare with reading every row alone.
  MissingValues missing{options.missing};

  /// Refills `piece` from `text`, which follows `start` and is `final` if it ends the file.
  void parse(std::string_view text, const TablePosition& start, bool final,
             TablePiece& piece) const;

  [[noreturn]] void fail(std::int64_t line, std::size_t column, const std::string& cause) const;

 private:
  void parse_rows(std::string_view text, const TablePosition& start, bool final,
                  TablePiece& piece) const;
  void check_texts(const Table& table) const;
  /// NaN if it is missing. `at` has not yet counted the lines of this row.
  double read_number(std::string_view field, std::size_t column, TablePosition& at) const;
  double read_unusual_number(std::string_view field, std::size_t column, TablePosition& at) const;
  /// Whether the row, which starts at `start`, lacks last fields. Throws if it cannot be read.
  bool check_width(const Record& record, const char* start, const TablePosition& at) const;
  bool check_unusual_width(const Record& record, const char* start, const TablePosition& at) const;
  void check_comment(std::string_view line, Record& record, const TablePosition& at) const;
};

}  // namespace sheaf::formats::detail
