#include "sheaf/formats/table/detail/table_rows.hpp"

#include <cmath>

#include <fmt/format.h>

#include "sheaf/formats/detail/file_reader.hpp"
#include "sheaf/formats/table/detail/row_batches.hpp"
#include "sheaf/formats/table/detail/usual_number.hpp"

namespace sheaf::formats::detail {
namespace {

/// A piece's columns while one thread fills them. Their sizes change with each row, so they must
/// not share a cache line with anything that another thread reads.
class OwnColumns {
 public:
  /// Empties the table, but keeps its memory.
  OwnColumns(Table& table, std::size_t count) : table_(table), columns_(count) {
    table.columns.resize(count);
    for (std::size_t c = 0; c < count; ++c) {
      TableColumn& column = columns_[c].column = std::move(table.columns[c]);
      column.numbers.clear();
      column.characters.clear();
      column.ends.clear();
      column.integers.clear();
    }
    table.lines.clear();
    table.dropped = 0;
    table.short_rows = 0;
    table.quoted_row_line = 0;
    table.dropped_rows.clear();
  }
  OwnColumns(const OwnColumns&) = delete;
  OwnColumns& operator=(const OwnColumns&) = delete;
  ~OwnColumns() {
    for (std::size_t c = 0; c < columns_.size(); ++c)
      table_.columns[c] = std::move(columns_[c].column);
  }

  struct alignas(128) Slot {
    TableColumn column;
    double value = 0;  ///< Of the row being read; NaN if it is missing.
  };
  Slot& operator[](std::size_t c) { return columns_[c]; }
  std::vector<TableColumn*> all() {
    std::vector<TableColumn*> columns;
    columns.reserve(columns_.size());
    for (Slot& slot : columns_) columns.push_back(&slot.column);
    return columns;
  }

 private:
  Table& table_;
  std::vector<Slot> columns_;
};

std::string how_to_skip(std::int64_t row) {
  return row == 1 ? "If this row holds units or headings, set 'rows: {from: 2}'"
                  : fmt::format("If a footer starts here, set 'rows: {{to: {}}}'", row - 1);
}

/// Whether a comma within a number has pushed the last fields, which are empty, off the row's end.
bool is_shifted(const Record& row, const TableLayout& layout) {
  const std::size_t filled = row.filled();
  return layout.separator == ',' && layout.usually_filled > 0 && filled > layout.usually_filled &&
         row.cells.size() == layout.cells + (filled - layout.usually_filled) &&
         to_decimal(row.cells[filled - 1].bare());
}

/// Between spaces an empty field leaves only a gap, so the first `used` cells of a short row must
/// have none before them, or stand below those of a complete row.
bool keeps_its_columns(const Record& row, const char* start, std::size_t used,
                       const TableLayout& layout) {
  bool packed = true;
  bool aligned = true;
  for (std::size_t c = 0, next = 0; c < used; ++c) {
    const auto [begin, end] = row.cells[c].span(start);
    packed = packed && begin == next;
    aligned = aligned && begin < layout.spans[c].second && layout.spans[c].first < end;
    next = end + 1;
  }
  return packed || aligned;
}

/// Whether the first two lines of a row would each be a row but for a quote, such as a ditto mark.
[[gnu::noinline]] bool quotes_a_row(std::string_view text, const TableLayout& layout) {
  const auto separators = static_cast<std::size_t>(std::ranges::count(text, layout.separator));
  if (separators + 2 < 2 * layout.complete) return false;
  const auto is_row = [&] {
    std::string line(take_line(text));
    std::erase(line, '"');
    std::string_view rest = line;
    Record row;
    row.take(rest, layout.separator);
    return std::ranges::all_of(layout.columns, [&](const TableLayout::Column& column) {
      return column.cell < row.cells.size() &&
             (!column.numeric || to_decimal(row.cells[column.cell].text));
    });
  };
  const bool first = is_row();
  return first && is_row();
}

}  // namespace

void require_wanted_rows(const std::filesystem::path& path, std::int64_t line,
                         const TableOptions& options, std::int64_t rows) {
  const std::int64_t wanted = options.last_row.value_or(options.first_row);
  if (rows >= wanted || (!options.last_row && wanted == 1)) return;
  throw InputError(
      path, line,
      fmt::format("'rows' asks for row {}, but the table ends after {} data rows", wanted, rows));
}

void RowParser::fail(std::int64_t line, std::size_t column, const std::string& cause) const {
  const TableLayout::Column& which = layout.columns[column];
  const std::string place = fmt::format("column {}", which.cell + 1);
  throw InputError(
      path, line,
      place + (which.name == place ? "" : " (" + excerpt(which.name) + ")") + ": " + cause);
}

inline double RowParser::read_number(std::string_view field, std::size_t column,
                                     TablePosition& at) const {
  double value = 0;
  const char mark = at.decimal.certain ? at.decimal.mark : '\0';
  if (!read_usual(field, mark, value)) return read_unusual_number(field, column, at);
  return missing.has(value) ? NAN : value;
}

double RowParser::read_unusual_number(std::string_view field, std::size_t column,
                                      TablePosition& at) const {
  const std::int64_t line = at.lines + 1;
  if (options.decimal) {
    if (const auto grouped = to_grouped(field, *options.decimal);
        grouped && std::isfinite(*grouped)) {
      return missing.has(*grouped) || missing.lists(field) ? NAN : *grouped;
    }
  }
  if (missing.has_number(field)) return NAN;
  const std::optional<double> value = to_decimal(field);
  if (!value) {
    // Files that were joined keep their headers, and the byte-order mark before a quote.
    std::string_view bare = without_bom(field);
    if (bare.size() > 2 && bare.front() == '"') bare = bare.substr(1, bare.size() - 2);
    if (!bare.empty() && bare == trimmed(layout.columns[column].heading))
      throw InputError(path, line, repeated_header);
    const bool grouped = !options.decimal && (to_grouped(field, '.') || to_grouped(field, ','));
    fail(line, column,
         excerpt(field) + (grouped ? " has thousands marks; set 'decimal' to point or comma"
                                   : " is not a number. If it stands for no value, list it under "
                                     "'missing'. " +
                                         how_to_skip(at.rows)));
  }
  if (!std::isfinite(*value)) {
    fail(line, column,
         excerpt(field) + " is not finite; to drop such rows, list it under 'missing'");
  }

  const char mark = mark_of(field);
  DecimalMark& decimal = at.decimal;
  if (mark == 0) return *value;
  if (decimal.mark == 0) decimal = {mark, false, line, column, std::string(field)};
  if (mark != decimal.mark) {
    fail(line, column,
         options.decimal
             ? excerpt(field) + " does not have the mark that 'decimal' states"
             : fmt::format("{} and {} on line {} mix decimal marks; if one of them separates "
                           "thousands, set 'decimal' to point or comma",
                           excerpt(field), excerpt(decimal.number), decimal.line));
  }
  // Those who write 1.234 for 1234 do not separate columns by commas or spaces.
  const bool usual =
      mark == '.' && (layout.separator == ',' || layout.separator == ' ' || layout.cells == 1);
  decimal.certain = decimal.certain || usual || mark == layout.decimal || !could_be_grouped(field);
  return *value;
}

inline bool RowParser::check_width(const Record& record, const char* start,
                                   const TablePosition& at) const {
  const std::size_t count = record.cells.size();
  if (count == layout.cells && (count == layout.width || record.filled() <= layout.width))
    return false;
  return check_unusual_width(record, start, at);
}

bool RowParser::check_unusual_width(const Record& record, const char* start,
                                    const TablePosition& at) const {
  const std::size_t count = record.cells.size();
  const auto refuse = [&](std::size_t expected, const std::string& cure) {
    throw InputError(
        path, at.lines + 1,
        fmt::format("the row has {} field{}, but the table has {}; {}, or set "
                    "'separator'. {}",
                    count, count == 1 ? "" : "s", expected, cure, how_to_skip(at.rows)));
  };
  if (record.filled() > layout.width || is_shifted(record, layout)) {
    refuse(count == layout.cells ? layout.width : layout.cells,
           "quote any field that holds the separator");
  }
  std::size_t used = 0;
  for (const TableLayout::Column& column : layout.columns) {
    if (column.cell >= count)
      refuse(layout.cells, "it lacks " + excerpt(column.name) + ", so complete it");
    used = std::max(used, column.cell + 1);
  }
  if (count >= layout.complete) return false;
  if (!layout.may_be_short ||
      (layout.separator == ' ' && !keeps_its_columns(record, start, used, layout)))
    refuse(layout.cells, "it is not clear which it lacks, so complete it");
  return true;
}

void RowParser::check_comment(std::string_view line, Record& record,
                              const TablePosition& at) const {
  if (line.size() >= LineBlocks::longest_line) {
    throw InputError(path, at.lines + 1, record.describe(Record::Fault::too_long));
  }
  line = trimmed(line);
  if (!layout.starts_with_text || line.size() < 2 || is_space(line[1]) || line[1] == '#') return;
  if (record.take(line, layout.separator) != Record::Fault::none ||
      record.cells.size() != layout.cells)
    return;
  const auto could_be_read = [&](const TableLayout::Column& column) {
    const std::string_view field = record.cells[column.cell].bare();
    return !column.numeric || to_decimal(field) || missing.has_number(field);
  };
  if (!std::ranges::all_of(layout.columns, could_be_read)) return;
  throw InputError(
      path, at.lines + 1,
      "column 1: " + excerpt(record.cells[0].text) +
          " could start a comment or a row; put a space after the #, or quote the field");
}

void RowParser::check_texts(const Table& table) const {
  if (std::ranges::all_of(table.columns, is_utf8, &TableColumn::characters)) return;
  for (std::int64_t row = 0; row < table.rows(); ++row) {
    for (std::size_t c = 0; c < table.columns.size(); ++c) {
      if (!table.columns[c].ends.empty() && !is_utf8(table.columns[c].text(row)))
        fail(table.lines[row], c, "the text is not UTF-8; save the table as CSV UTF-8");
    }
  }
}

void RowParser::parse(std::string_view text, const TablePosition& start, bool final,
                      TablePiece& piece) const {
  try {
    parse_rows(text, start, final, piece);
  } catch (const InputError&) {
    check_texts(piece.table);  // a fault in them comes first
    throw;
  }
  check_texts(piece.table);
}

void RowParser::parse_rows(std::string_view text, const TablePosition& start, bool final,
                           TablePiece& piece) const {
  Table& table = piece.table;
  const std::size_t count = layout.columns.size();
  OwnColumns own(table, count);
  piece.unread = 0;
  TablePosition& at = piece.end = start;
  Record record;
  record.cells.reserve(layout.cells + 16);
  RowBatches batches(*this, own.all());
  for (;; at.lines += record.lines) {
    batches.take(text, piece);
    if (text.empty() || at.rows == options.last_row) return;
    const std::string_view from = text;
    if (starts_with_comment(text)) {
      check_comment(take_line(text), record, at);
      record.lines = 1;
      continue;
    }
    if (const Record::Fault fault = record.take(text, layout.separator);
        fault != Record::Fault::none) {
      if (fault != Record::Fault::open_quote || final) {
        throw InputError(path, at.lines + 1, record.describe(fault));
      }
      piece.unread = text.size();
      return;
    }
    if (record.filled() == 0 || ++at.rows < options.first_row) continue;
    const bool is_short = check_width(record, &from.front(), at);
    if (record.lines > 1 && table.quoted_row_line == 0 &&
        quotes_a_row(from.substr(0, from.size() - text.size()), layout)) [[unlikely]]
      table.quoted_row_line = at.lines + 1;

    std::size_t lacking = count;
    for (std::size_t c = 0; c < count; ++c) {
      const std::string_view field = record.cells[layout.columns[c].cell].bare();
      const bool absent =
          layout.columns[c].numeric
              ? std::isnan(own[c].value = read_number(field, c, at))
              : field.empty() || (!options.missing.empty() && missing.has_text(field));
      if (absent && !layout.columns[c].may_be_empty) lacking = std::min(lacking, c);
      if (!layout.columns[c].numeric) own[c].value = absent ? NAN : 0;
    }
    if (lacking < count) {
      table.dropped_rows.push_back(at.rows);
      if (table.dropped++ > 0) continue;
      table.first_dropped_line = at.lines + 1;
      table.first_dropped_column = layout.columns[lacking].name;
      continue;
    }
    for (std::size_t c = 0; c < count; ++c) {
      TableColumn& column = own[c].column;
      if (layout.columns[c].numeric) {
        column.numbers.push_back(own[c].value);
      } else if (const auto& convert = layout.columns[c].convert) {
        try {
          column.integers.push_back(
              convert(own[c].value == 0 ? record.cells[layout.columns[c].cell].text : ""));
        } catch (const std::invalid_argument& error) {
          fail(at.lines + 1, c, error.what());
        }
      } else {
        if (own[c].value == 0) record.cells[layout.columns[c].cell].append_to(column.characters);
        column.ends.push_back(std::ssize(column.characters));
      }
    }
    table.lines.push_back(at.lines + 1);
    if (is_short && table.short_rows++ == 0) table.first_short_line = at.lines + 1;
    piece.last_kept = from.substr(0, from.size() - text.size());
    piece.last_kept_row = at.rows;
  }
}

}  // namespace sheaf::formats::detail
