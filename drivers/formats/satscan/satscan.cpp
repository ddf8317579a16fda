#include "sheaf/formats/satscan/detail/satscan.hpp"

#include <fmt/format.h>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/detail/file_reader.hpp"
#include "sheaf/formats/satscan/detail/dbase.hpp"

namespace sheaf::formats::detail {
namespace {

constexpr std::size_t most_fields = 1000;

/// False if a quote is left open.
bool split_at_spaces(std::string_view line, char quote, std::vector<std::string_view>& fields) {
  for (std::string_view field; !(field = take_field(line)).empty();) {
    if (field.starts_with(quote)) {
      line = {field.data() + 1, line.data() + line.size()};
      const std::size_t end = line.find(quote);
      if (end == std::string_view::npos) return false;
      field = line.substr(0, end);
      line.remove_prefix(end + 1);
    }
    fields.push_back(field);
  }
  return true;
}

/// The fields point into `text`. Two quotes within quotes stand for one.
bool split_at(std::string_view line, const SatscanLayout& layout, std::string& text,
              std::vector<std::string_view>& fields) {
  text.clear();
  text.reserve(line.size());
  std::size_t start = 0;
  bool quoted = false;
  for (std::size_t i = 0; i <= line.size(); ++i) {
    if (i == line.size() || (line[i] == layout.separator && !quoted)) {
      fields.push_back(trimmed(std::string_view(text).substr(start)));
      start = text.size();
    } else if (line[i] != layout.quote) {
      text += line[i];
    } else if (quoted && line.substr(i + 1).starts_with(layout.quote)) {
      text += line[i++];
    } else {
      quoted = !quoted;
    }
  }
  return !quoted;
}

Checksum read_text_rows(const std::filesystem::path& path, const SatscanLayout& layout,
                        const FileProgress& progress, const RowSink& sink) {
  LineBlocks blocks(path);
  std::vector<std::string_view> fields;
  std::string text;
  std::int64_t number = 0;
  const auto fail = [&](const std::string& cause) { throw InputError(path, number, cause); };
  for (std::string_view block; !(block = blocks.next_with_any_ends(0)).empty();) {
    if (number == 0) block = without_bom(block);
    while (!block.empty()) {
      const std::string_view line = take_line(block);
      if (++number <= layout.skip && line.size() < LineBlocks::longest_line) continue;
      if (line.find('\0') != std::string_view::npos || !is_utf8(line))
        fail("this is not UTF-8 text; save the file as UTF-8");
      if (line.size() >= LineBlocks::longest_line)
        fail("the line is longer than the limit of 1 MiB");
      fields.clear();
      if (!(layout.separator == ' ' ? split_at_spaces(line, layout.quote, fields)
                                    : split_at(line, layout, text, fields)))
        fail("a quote is not closed");
      if (!std::ranges::all_of(fields, &std::string_view::empty)) sink(number, fields);
    }
    if (progress) progress(blocks.file().fraction());
  }
  return blocks.file().checksum();
}

}  // namespace

Checksum read_satscan_rows(const std::filesystem::path& path, const SatscanLayout& layout,
                           const FileProgress& progress, const RowSink& sink, bool ragged) {
  std::vector<std::int64_t> columns;
  for (const std::string& field : layout.fields) {
    columns.push_back(to_integer(field).value_or(0));
    if (columns.back() < 1 && !among(field, {"one", "row", "unspecified"})) {
      throw InputError(path, 0,
                       "a field of its layout is a column from 1, one, row or unspecified, not " +
                           excerpt(field));
    }
  }
  std::vector<std::string_view> mapped;
  std::int64_t rows = layout.dbase ? 0 : layout.skip;  // SaTScan counts those too
  std::string id;
  const RowSink map = [&](std::int64_t line, std::span<const std::string_view> fields) {
    mapped.clear();
    if (columns.empty()) mapped.assign(fields.begin(), fields.end());
    if (!columns.empty()) id = fmt::format("location{}", ++rows);
    for (std::size_t k = 0; k < columns.size(); ++k) {
      if (columns[k] > std::ssize(fields)) {
        if (ragged && k > 0) break;
        throw InputError(
            path, line,
            fmt::format("the layout takes column {}, but this row has {}{}", columns[k],
                        fields.size(),
                        fields.size() > 1 || layout.dbase
                            ? ""
                            : ": " + excerpt(fields[0]) + " lacks the layout's separator"));
      }
      const std::string_view word = layout.fields[k];
      mapped.push_back(columns[k] > 0  ? fields[columns[k] - 1]
                       : word == "one" ? "1"
                       : word == "row" ? std::string_view(id)
                                       : word);
    }
    // A spreadsheet pads short rows.
    while ((ragged || (columns.empty() && layout.separator != ' ')) && mapped.size() > 1 &&
           mapped.back().empty())
      mapped.pop_back();
    sink(line, mapped);
  };
  return layout.dbase ? read_dbase(path, progress, map)
                      : read_text_rows(path, layout, progress, map);
}

Table read_satscan_file(const std::filesystem::path& path, int least_fields,
                        const FileProgress& progress, const SatscanLayout& layout) {
  Table table;
  table.checksum = read_satscan_rows(
      path, layout, progress, [&](std::int64_t line, std::span<const std::string_view> fields) {
        const auto fail = [&](const std::string& cause) { throw InputError(path, line, cause); };
        if (std::ssize(fields) < least_fields || fields.size() > most_fields) {
          fail(fmt::format(
              "expected {} to {} fields{}, with no title, but found {}", least_fields, most_fields,
              layout.separator == ' ' && !layout.dbase ? " between spaces or tabs" : "",
              excerpt(fmt::to_string(fmt::join(fields, " ")))));
        }
        if (table.lines.empty()) table.columns.resize(fields.size(), {.found = true});
        if (fields.size() != table.columns.size()) {
          fail(
              fmt::format("this row has {} fields, but line {} has {}; the file takes no title or "
                          "comments, and "
                          "an id with spaces needs double quotes",
                          fields.size(), table.lines[0], table.columns.size()));
        }
        for (std::size_t c = 0; c < fields.size(); ++c) {
          TableColumn& column = table.columns[c];
          column.characters += fields[c];
          column.ends.push_back(std::ssize(column.characters));
        }
        table.lines.push_back(line);
      });
  return table;
}

}  // namespace sheaf::formats::detail
