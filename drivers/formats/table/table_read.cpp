// Threads parse their pieces on the guess that each starts at a row and lies within the wanted
// rows. A piece for which that was wrong, or that failed, is parsed again from its true position,
// so neither the result nor the error depends on where the cuts fell.

#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "sheaf/formats/detail/file_reader.hpp"
#include "sheaf/formats/table.hpp"
#include "sheaf/formats/table/detail/table_rows.hpp"
#include "sheaf/formats/table/detail/table_subtotals.hpp"
#include "sheaf/kernels/host/detail/huge_pages.hpp"

namespace sheaf::formats {
namespace {

using namespace detail;

class TableReader {
 public:
  TableReader(const std::filesystem::path& path, const TableLayout& layout,
              const std::vector<ColumnRequest>& requests, const TableOptions& options)
      : parser_{path, layout, options},
        at_{.lines = layout.lines,
            .decimal = {options.decimal.value_or(0), options.decimal.has_value()}} {
    table_.title_lines = layout.title_lines;
    left_out_sums_.resize(requests.size());
    for (const ColumnRequest& request : requests) table_.columns.push_back({request.name});
    for (const auto& column : layout.columns) table_.columns[column.request] = {column.name, true};
  }

  /// Returns how many bytes at the end belong to a row that goes on in the next block.
  std::size_t add_block(std::string_view block, bool final, double fraction) {
    const TableOptions& options = parser_.options;
    if (at_.rows == options.last_row) return 0;
    // Several pieces for each thread even out their speeds, and stay in cache.
    const std::vector<std::string_view> texts = split_among_threads(block, 16);
    pieces_.resize(texts.size());
    const TablePosition guess{0, options.first_row - 1, at_.decimal};
    std::vector<char> parsed(texts.size());
    if (texts.size() > 1 && at_.rows >= guess.rows) {
#pragma omp parallel for schedule(dynamic)
      for (std::size_t i = 0; i < texts.size(); ++i) {
        try {
          parser_.parse(texts[i], guess, final && i + 1 == texts.size(), pieces_[i]);
          parsed[i] = 1;
        } catch (...) {  // nothing may leave an OpenMP region; the second parse throws it again
          parsed[i] = 0;
        }
      }
    }

    std::size_t unread = 0;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      TablePiece& piece = pieces_[i];
      if (parsed[i] == 0 || unread > 0 || !move_into_place(piece, at_.rows - guess.rows)) {
        parser_.parse({texts[i].data() - unread, texts[i].size() + unread}, at_,
                      final && i + 1 == texts.size(), piece);
      }
      refuse_repeated_header({texts[i].data() - unread, texts[i].size() + unread}, piece.table);
      at_ = piece.end;
      unread = piece.unread;
      if (table_.dropped == 0 && piece.table.dropped > 0) {
        table_.first_dropped_line = piece.table.first_dropped_line;
        table_.first_dropped_column = piece.table.first_dropped_column;
      }
      table_.dropped += piece.table.dropped;
      if (table_.short_rows == 0 && piece.table.short_rows > 0)
        table_.first_short_line = piece.table.first_short_line;
      table_.short_rows += piece.table.short_rows;
      if (table_.quoted_row_line == 0) table_.quoted_row_line = piece.table.quoted_row_line;
      std::ranges::copy(piece.table.dropped_rows, std::back_inserter(table_.dropped_rows));
      // A table with subtotals has one near its start, so the rest of it costs nothing.
      if (first_block_ && i + 1 == texts.size()) subtotal_ = find_subtotal(parser_.layout, pieces_);
      if (piece.table.lines.empty()) continue;
      if (!first_block_ && subtotal_) subtotal_->followed = true;
      last_kept_ = piece.last_kept;
      last_kept_row_ = piece.last_kept_row;
    }
    if (options.share.parts > 1) keep_share();
    gather(fraction);
    first_block_ = false;
    return unread;
  }

  Table finish(const Checksum& checksum) {
    const TableOptions& options = parser_.options;
    require_wanted_rows(parser_.path, at_.lines, options, at_.rows);
    if (const DecimalMark& decimal = at_.decimal; decimal.mark != 0 && !decimal.certain) {
      parser_.fail(
          decimal.line, decimal.column,
          excerpt(decimal.number) +
              " could have a decimal mark or a thousands mark; set 'decimal' to point or comma");
    }
    const bool holds_last = usable() > 1 && options.share.after(usable() - 1).first() == 0;
    if (!options.last_row && holds_last && ends_in_totals()) {
      throw InputError(parser_.path, table_.lines.back(),
                       fmt::format("{0} looks like a row of totals; set 'rows: {{to: N}}' to the "
                                   "last row of data, above all such rows. This is row {1}",
                                   excerpt(last_kept_), last_kept_row_));
    }
    if (subtotal_ && (subtotal_->followed || !options.last_row)) {
      throw InputError(parser_.path, subtotal_->line,
                       excerpt(subtotal_->text) +
                           " looks like a total of other rows; delete all such rows, or if it is "
                           "data, give it another label");
    }
    table_.checksum = checksum;
    return std::move(table_);
  }

 private:
  /// Only for the few tables whose header passes for data. `text` starts at the present line.
  void refuse_repeated_header(std::string_view text, const Table& kept) const {
    const std::string& header = parser_.layout.header_like_data;
    for (std::int64_t line = at_.lines + 1; !header.empty() && !text.empty(); ++line) {
      if (trimmed(without_bom(take_line(text))) == header &&
          std::ranges::binary_search(kept.lines, line)) {
        throw InputError(parser_.path, line, repeated_header);
      }
    }
  }

  /// Renumbers a piece that was parsed on a guess, `rows` too early; false if the guess was wrong.
  bool move_into_place(TablePiece& piece, std::int64_t rows) const {
    TablePosition& end = piece.end;
    const std::optional<std::int64_t>& last = parser_.options.last_row;
    if (last && end.rows + rows >= *last) return false;
    if (at_.decimal.mark == 0) {
      end.decimal.line += at_.lines;
    } else {
      if (end.decimal.mark != 0 && end.decimal.mark != at_.decimal.mark) return false;
      const bool certain = end.decimal.certain || at_.decimal.certain;
      end.decimal = at_.decimal;
      end.decimal.certain = certain;
    }
    end.rows += rows;
    piece.last_kept_row += rows;
    for (std::int64_t& row : piece.table.dropped_rows) row += rows;
    end.lines += at_.lines;
    piece.table.first_dropped_line += at_.lines;
    piece.table.first_short_line += at_.lines;
    if (piece.table.quoted_row_line > 0) piece.table.quoted_row_line += at_.lines;
    for (std::int64_t& line : piece.table.lines) line += at_.lines;
    return true;
  }

  [[nodiscard]] std::int64_t usable() const { return table_.rows() + table_.left_out; }

  void keep_share() {
    RowShare share = parser_.options.share.after(usable());
    for (TablePiece& piece : pieces_) {
      Table& part = piece.table;
      const std::int64_t rows = part.rows();
      for (std::size_t c = 0; c < part.columns.size(); ++c) {
        const std::vector<double>& x = part.columns[c].numbers;
        double& sum = left_out_sums_[parser_.layout.columns[c].request];
        sum += std::reduce(x.begin(), x.end());
        part.columns[c].thin(share);
        sum -= std::reduce(x.begin(), x.end());
      }
      share.thin(part.lines);
      table_.left_out += rows - part.rows();
      share = share.after(rows);
    }
  }

  /// Appends the pieces to the table, a column to a thread.
  void gather(double fraction) {
    // Room for the whole file, by the share read so far, saves copying; a pipe has no such share.
    const bool more = fraction < 1 && at_.rows != parser_.options.last_row;
    const double growth = fraction > 0.001 && more ? std::max(1.1 / fraction, 1.25) : 2;
    const auto make_room = [&](auto& all, const auto& part) {
      std::size_t size = all.size();
      for (const TablePiece& piece : pieces_) size += part(piece.table).size();
      if (size > all.capacity())
        sheaf::detail::reserve_large(all,
                                     static_cast<std::size_t>(growth * static_cast<double>(size)));
    };
    const std::vector<TableLayout::Column>& columns = parser_.layout.columns;
    make_room(table_.lines, [](const Table& t) -> auto& { return t.lines; });
    for (std::size_t c = 0; c < columns.size(); ++c) {
      TableColumn& column = table_.columns[columns[c].request];
      make_room(column.numbers, [c](const Table& t) -> auto& { return t.columns[c].numbers; });
      make_room(column.characters,
                [c](const Table& t) -> auto& { return t.columns[c].characters; });
      make_room(column.integers, [c](const Table& t) -> auto& { return t.columns[c].integers; });
      make_room(column.ends, [c](const Table& t) -> auto& { return t.columns[c].ends; });
    }
#pragma omp parallel for schedule(dynamic) if (pieces_.size() > 1)
    for (std::size_t c = 0; c <= columns.size(); ++c) {
      for (const TablePiece& piece : pieces_) {
        const Table& part = piece.table;
        if (c < columns.size()) {
          table_.columns[columns[c].request].append(part.columns[c]);
        } else {
          table_.lines.insert(table_.lines.end(), part.lines.begin(), part.lines.end());
        }
      }
    }
  }

  /// By its label, which is often in an unused column, or by its sums if it has no label.
  [[nodiscard]] bool ends_in_totals() const {
    Record record;
    std::string_view text = last_kept_;
    record.take(text, parser_.layout.separator);
    if (is_labelled_as_footer(record)) return true;
    return record.cells[0].text.empty() && usable() > 3 &&
           std::ranges::any_of(table_.columns, [&](const TableColumn& column) {
             const double others = left_out_sums_[&column - table_.columns.data()];
             const std::vector<double>& x = column.numbers;
             return !x.empty() && std::ranges::find(x, x.back()) == x.end() - 1 &&
                    std::abs(std::reduce(x.begin(), x.end() - 1, others) - x.back()) <
                        1e-9 * std::abs(x.back());
           });
  }

  RowParser parser_;
  TablePosition at_;
  Table table_;
  std::vector<TablePiece> pieces_;
  std::vector<double> left_out_sums_;
  std::string last_kept_;
  std::int64_t last_kept_row_ = 0;
  bool first_block_ = true;
  std::optional<Subtotal> subtotal_;
};

}  // namespace

void TableColumn::append(const TableColumn& more) {
  numbers.insert(numbers.end(), more.numbers.begin(), more.numbers.end());
  integers.insert(integers.end(), more.integers.begin(), more.integers.end());
  const std::int64_t before = std::ssize(characters);
  const auto added = ends.insert(ends.end(), more.ends.begin(), more.ends.end());
  std::for_each(added, ends.end(), [before](std::int64_t& end) { end += before; });
  characters += more.characters;
}

void TableColumn::thin(const RowShare& share) {
  share.thin(numbers);
  share.thin(integers);
  TableColumn kept;
  for (std::int64_t row = share.first(); row < std::ssize(ends); row += share.parts)
    kept.ends.push_back(std::ssize(kept.characters += text(row)));
  characters = kept.characters;
  ends = kept.ends;
}

Table read_table(const std::filesystem::path& path, const std::vector<ColumnRequest>& requests,
                 const TableOptions& options, const FileProgress& progress) {
  if (options.first_row < 1 || options.last_row.value_or(options.first_row) < options.first_row) {
    throw InputError(
        path, 0,
        fmt::format(
            "'rows' must start at 1 or later, and not end before it starts, but is from {} to {}",
            options.first_row, options.last_row.value_or(options.first_row)));
  }
  if (options.missing.size() > 100)
    throw InputError(path, 0, "'missing' lists more values than the limit of 100");
  LineBlocks blocks(path);
  const std::string_view start = blocks.next_with_any_ends(0);
  const TableLayout layout = find_layout(path, start, blocks.finished(), requests, options);
  TableReader reader(path, layout, requests, options);
  // The checksum covers the whole file, so this goes on beyond the last wanted row.
  for (std::string_view text = layout.data;;) {
    const double fraction = blocks.file().fraction();
    if (progress) progress(fraction);
    const std::size_t unread = reader.add_block(text, blocks.finished(), fraction);
    if (blocks.finished()) return reader.finish(blocks.file().checksum());
    text = blocks.next_with_any_ends(unread);
  }
}

}  // namespace sheaf::formats
