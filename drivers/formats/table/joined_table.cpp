#include <set>
#include <utility>

#include <fmt/format.h>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/table/detail/column_roles.hpp"

namespace sheaf::formats {
namespace {

using detail::excerpt;

void note_skipped(const InputFile& file, const Table& table, Notes& notes) {
  const std::string column = excerpt(table.first_dropped_column);
  const std::int64_t usable = table.rows() + table.left_out;
  if (usable == 0) {
    throw InputError(file.path, table.first_dropped_line,
                     table.dropped == 0
                         ? "the table has no data rows"
                         : fmt::format("no row is usable: each of the {} lacks a value in a used "
                                       "column, this one in {}",
                                       table.dropped, column));
  }
  if (table.title_lines > 0) {
    notes.push_back(
        {"title_lines", fmt::format("{}: skipped {} title line{} above the table", file.name,
                                    table.title_lines, table.title_lines == 1 ? "" : "s")});
  }
  if (table.short_rows > 0) {
    notes.push_back(
        {"short_rows",
         fmt::format("{}: {} of {} rows {} short, lacking last fields that are not used; the first "
                     "is on line {}",
                     file.name, table.short_rows, usable, table.short_rows == 1 ? "is" : "are",
                     table.first_short_line)});
  }
  if (table.quoted_row_line > 0) {
    notes.push_back(
        {"quoted_row",
         fmt::format(
             "{}: a quote on line {} takes in the next line, which looks like a row; if it is one, "
             "close the quote or delete it",
             file.name, table.quoted_row_line)});
  }
  if (table.dropped > 0) {
    notes.push_back(
        {"dropped_rows",
         fmt::format(
             "{}: dropped {} of {} rows for a missing value; the first is on line {}, in {}",
             file.name, table.dropped, table.dropped + usable, table.first_dropped_line, column)});
  }
}

JoinedTable join(const std::vector<InputFile>& files, const std::vector<ColumnRequest>& requests,
                 TableOptions options) {
  JoinedTable loaded;
  for (const InputFile& file : files) {
    Table table = read_table(file.path, requests, options, file.progress);
    file.on_read(table.checksum);
    note_skipped(file, table, loaded.notes);
    for (std::size_t c = 0; c < loaded.columns.size(); ++c) {
      if (table.columns[c].found != loaded.columns[c].found) {
        throw InputError(
            file.path, 0,
            fmt::format("the column {} must be in both this file and {}, or in neither",
                        excerpt(requests[c].name), loaded.sources[0].file.string()));
      }
      loaded.columns[c].append(table.columns[c]);
    }
    if (loaded.sources.empty()) loaded.columns = std::move(table.columns);
    options.share.before += table.rows() + table.left_out;
    loaded.rows += table.rows();
    loaded.dropped += table.dropped;
    loaded.sources.push_back({file.path, std::move(table.lines), options.first_row,
                              std::move(table.dropped_rows), file.name});
  }
  return loaded;
}

}  // namespace

std::int64_t row_number(std::span<const std::int64_t> skipped, std::int64_t row) {
  // skipped[k] has skipped[k] - 1 - k kept rows before it.
  const auto precedes = [&](const std::int64_t& number) {
    return number - 1 - (&number - skipped.data()) <= row;
  };
  return row + 1 + (std::ranges::partition_point(skipped, precedes) - skipped.begin());
}

std::vector<std::int64_t> JoinedTable::row_numbers() const {
  std::vector<std::int64_t> numbers;
  std::int64_t before = 0;
  for (const Source& source : sources) {
    auto next_dropped = source.dropped_rows.begin();
    const std::int64_t end =
        source.first_row + std::ssize(source.lines) + std::ssize(source.dropped_rows);
    for (std::int64_t row = source.first_row; row < end; ++row) {
      if (next_dropped != source.dropped_rows.end() && *next_dropped == row) {
        ++next_dropped;
      } else {
        numbers.push_back(before + row);
      }
    }
    before += end - 1;
  }
  while (std::ssize(numbers) < rows)  // without files
    numbers.push_back(row_number(skipped, std::ssize(numbers)));
  return numbers;
}

void JoinedTable::fail(std::int64_t row, const std::string& cause) const {
  if (sources.empty())
    throw InputError(place, 0, fmt::format("row {}: {}", row_number(skipped, row), cause));
  for (const Source& source : sources) {
    if (row < std::ssize(source.lines)) throw InputError(source.file, source.lines.at(row), cause);
    row -= std::ssize(source.lines);
  }
  throw std::out_of_range("no such row of the table: " + cause);
}

TableSource table_files(std::vector<InputFile> files, const TableOptions& options) {
  if (files.empty()) throw std::invalid_argument("a table needs a file");
  return [files = std::move(files), options](const auto& requests, const RowShare& share) {
    TableOptions shared = options;
    shared.share = share;
    return join(files, requests, shared);
  };
}

void detail::require_roles(const ColumnNames& names,
                           std::initializer_list<std::string_view> roles) {
  for (const auto& [role, name] : names) {
    if (among(role, roles)) continue;
    throw std::invalid_argument(fmt::format("no column has the role {}; the roles are {}",
                                            excerpt(role), fmt::join(roles, ", ")));
  }
}

ColumnRequest detail::column_for(const ColumnNames& names, const std::string& role,
                                 ColumnRequest::Kind kind, bool optional) {
  if (names.contains(role)) return {names.at(role), kind};
  return {role, kind, optional};
}

JoinedTable detail::load_table(const TableSource& source,
                               const std::vector<ColumnRequest>& requests, Notes& notes,
                               const RowShare& share) {
  if (!source) throw std::invalid_argument("the table has no source");
  JoinedTable table = source(requests, share);
  std::ranges::move(std::exchange(table.notes, {}), std::back_inserter(notes));
  // Columns of one name differ only if each is given by its number.
  std::map<std::string_view, std::set<std::optional<std::int64_t>>> used;
  for (std::size_t c = 0; c < requests.size(); ++c) {
    auto& numbers = used[table.columns[c].name];
    if (!numbers.insert(to_integer(requests[c].name)).second ||
        (numbers.size() > 1 && numbers.contains(std::nullopt))) {
      throw DataError("data", "the column " + excerpt(table.columns[c].name) + " is used twice");
    }
  }
  return table;
}

}  // namespace sheaf::formats
