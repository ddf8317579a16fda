#include "sheaf/formats/table/detail/table_columns.hpp"

#include <unordered_map>

#include <fmt/format.h>

#include "sheaf/formats/detail/near_miss.hpp"

namespace sheaf::formats::detail {
namespace {

/// For when a column is not found: all the names may stand in a row below the sample.
void refuse_late_header(const std::filesystem::path& path, const TableSample& sample,
                        const std::vector<ColumnRequest>& requests, const TableOptions& options) {
  std::vector<std::string> needed;
  for (const ColumnRequest& request : requests) {
    if (!request.optional && !column_number(request.name))
      needed.push_back(lowered(trimmed(request.name)));
  }
  if (sample.rows.size() < TableSample::most_rows || needed.empty()) return;
  const SampleRow& last = sample.rows.back();
  std::string_view text = last.after;
  Record row;
  for (std::int64_t line = last.line + last.lines; !text.empty(); ++line) {
    const std::string_view whole = take_line(text);
    if (lowered(whole).find(needed[0]) == std::string::npos) continue;
    for (const char separator : {'\t', ';', '|', ',', ' '}) {
      std::string_view rest = whole;
      row.take(rest, options.separator.value_or(separator));
      if (count_names(row, needed) < needed.size()) continue;
      throw InputError(path, line,
                       fmt::format("this header is beyond the limit of {} rows from the start; "
                                   "delete the rows above it, or start each with #",
                                   TableSample::most_rows));
    }
  }
}

std::string list_columns(const std::vector<std::string>& names, std::size_t width) {
  if (names.empty()) {
    return fmt::format(
        "no header was found, so the columns are 1 to {}. If the first row is a "
        "header, set 'header: true'",
        width);
  }
  constexpr std::size_t most = 100;
  std::string list = "the columns are ";
  for (std::size_t c = 0; c < std::min(names.size(), most); ++c) {
    list += (c > 0 ? ", " : "") + excerpt(names[c]);
  }
  return names.size() > most ? fmt::format("{} and {} more", list, names.size() - most) : list;
}

}  // namespace

std::optional<std::size_t> column_number(std::string_view name) {
  name = trimmed(name);
  const bool digits = name.find_first_not_of("0123456789") == std::string_view::npos;
  return digits ? to_integer(name) : std::nullopt;
}

void refuse_width(const std::filesystem::path& path, const TableSample& sample) {
  throw InputError(path, sample.too_wide, Record{}.describe(Record::Fault::too_wide));
}

std::vector<TableLayout::Column> choose_columns(const std::filesystem::path& path,
                                                const TableSample& sample, const Heading& heading,
                                                const std::vector<ColumnRequest>& requests,
                                                const TableOptions& options) {
  const std::vector<std::string>& names = heading.names;
  const std::int64_t line = heading.line;
  std::vector<TableLayout::Column> columns;
  std::unordered_map<std::string, std::vector<std::size_t>> places;
  for (std::size_t c = 0; c < names.size(); ++c) places[lowered(trimmed(names[c]))].push_back(c);
  for (std::size_t r = 0; r < requests.size(); ++r) {
    const ColumnRequest& request = requests[r];
    std::vector<std::size_t> found = places[lowered(trimmed(request.name))];
    const auto differs = [&](std::size_t c) { return names[c] != request.name; };
    if (!std::ranges::all_of(found, differs)) std::erase_if(found, differs);
    if (found.size() > 1) {
      throw InputError(path, line,
                       fmt::format("columns {} and {} are both called {}; give the number of one",
                                   found[0] + 1, found[1] + 1, excerpt(request.name)));
    }
    const std::size_t number =
        found.empty() ? column_number(request.name).value_or(0) : found[0] + 1;
    const bool absent = number < 1 || number > heading.width;
    if (absent && request.optional) continue;
    // Other bytes match no name in an input, and would not survive in JSON.
    if (!is_utf8(request.name) || (absent && !std::ranges::all_of(names, is_utf8))) {
      throw InputError(path, line,
                       "the header is not UTF-8; save the table as CSV UTF-8, or give the "
                       "number of the column " +
                           excerpt(request.name));
    }
    if (absent) {
      if (sample.too_wide > 0 && sample.too_wide <= line) refuse_width(path, sample);
      refuse_late_header(path, sample, requests, options);
      throw InputError(
          path, line,
          fmt::format("there is no column {}; {}{}", excerpt(request.name),
                      list_columns(names, heading.width), did_you_mean(request.name, names)));
    }
    const std::string name = names.empty() ? "" : names[number - 1];
    const bool named = !name.empty() && is_utf8(name);
    columns.push_back({r, number - 1, request.kind == ColumnRequest::Kind::number,
                       named ? name : fmt::format("column {}", number), request.may_be_empty, name,
                       request.convert});
  }
  return columns;
}

}  // namespace sheaf::formats::detail
