#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "sheaf/formats/arrow/detail/arrow_cells.hpp"
#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/table/detail/table_columns.hpp"
#include "sheaf/formats/table/detail/table_rows.hpp"
#include "sheaf/formats/time/detail/timestamp.hpp"
#include "sheaf/kernels/host/detail/huge_pages.hpp"
#include "sheaf/kernels/host/detail/on_threads.hpp"

namespace sheaf::formats {
namespace {

using detail::ArrowCells;
using detail::ArrowType;
using detail::excerpt;
using Kind = ArrowType::Kind;

/// Rows between two reports of progress.
constexpr std::int64_t rows_at_once = 1 << 20;

/// Takes a requested column, a row at a time.
class ColumnReader {
 public:
  ColumnReader(const ArrowSchema& schema, const ColumnRequest& request, const ArrowOptions& options)
      : type(schema), request_(request), markers_(options.table.missing) {
    const bool numbers = request.kind == ColumnRequest::Kind::number;
    if (type.kind == Kind::other || (numbers && type.kind == Kind::time)) {
      throw std::invalid_argument(
          type.kind == Kind::time ? "it holds times, where numbers are needed"
                                  : fmt::format("its Arrow type, {}, is no number, text or time",
                                                excerpt(type.format)));
    }
    absolute_ = !type.zone.empty() || options.clocks_are_utc;
    if (!request.convert) zone_ = TimeReader({type.zone});
    for (const std::string& marker : markers_) {
      if (const std::optional<double> value = detail::to_real(marker)) marks_.push_back(*value);
    }
  }

  void reserve(TableColumn& column, std::int64_t rows) const {
    if (request_.convert) return sheaf::detail::reserve_large(column.integers, rows);
    if (request_.kind == ColumnRequest::Kind::text) {
      sheaf::detail::reserve_large(column.characters, 8 * rows);  // enough for most labels
      return sheaf::detail::reserve_large(column.ends, rows);
    }
    sheaf::detail::reserve_large(column.numbers, rows);
  }

  /// Takes the first rows at once as far as they are plain, and returns how many it took.
  std::int64_t append_plain(const ArrowCells& cells, std::int64_t rows, TableColumn& column) const {
    if (!markers_.empty()) return 0;
    if (request_.kind == ColumnRequest::Kind::text) {
      if (!request_.convert) return cells.append_texts(rows, column);
      return absolute_ ? cells.append_times(rows, column.integers) : 0;
    }
    const std::span<const double> values = cells.doubles(rows);
    // Counting, unlike a search, is vectorised.
    if (std::ranges::count_if(values, [](double value) { return !std::isfinite(value); }) > 0)
      return 0;
    column.numbers.insert(column.numbers.end(), values.begin(), values.end());
    return std::ssize(values);
  }

  /// Returns whether the row may stay.
  bool append(const ArrowCells& cells, std::int64_t row, TableColumn& column) const {
    const std::int64_t at = cells.find(row);
    if (request_.kind == ColumnRequest::Kind::number) {
      double value = at < 0 ? NAN : number(cells, at);
      if (std::isinf(value)) throw std::invalid_argument("the value is not finite");
      column.numbers.push_back(value);
      return !std::isnan(value) || request_.may_be_empty;
    }
    ArrowCells::Buffer buffer;
    std::string_view text;
    if (at >= 0 && type.kind != Kind::time) {
      text = cells.text(at, buffer);
      if (is_marker(text)) text = {};
    } else if (const std::int64_t time = at < 0 ? no_time : cells.time(at); time != no_time) {
      if (request_.convert && absolute_) return column.integers.push_back(time), true;
      text = on_clock(time, buffer);
    }
    if (request_.convert) {
      column.integers.push_back(request_.convert(text));
    } else {
      column.ends.push_back(std::ssize(column.characters += text));
    }
    return !text.empty() || request_.may_be_empty;
  }

  ArrowType type;

 private:
  [[nodiscard]] bool is_marker(std::string_view text) const {
    if (std::ranges::find(markers_, text) != markers_.end()) return true;
    // As in a file, -999.0 is the marker -999.
    const std::optional<double> value = marks_.empty() ? std::nullopt : detail::to_real(text);
    return value && std::ranges::find(marks_, *value) != marks_.end();
  }

  [[nodiscard]] double number(const ArrowCells& cells, std::int64_t at) const {
    if (markers_.empty()) return cells.number(at);
    ArrowCells::Buffer buffer;
    if (is_marker(cells.text(at, buffer))) return NAN;
    const double value = cells.number(at);
    const auto same = [&](double mark) {
      return value == (type.layout == 'f' ? static_cast<float>(mark) : mark);
    };
    return std::ranges::any_of(marks_, same) ? NAN : value;
  }

  /// As a file would have it, without an offset. A label that is a midnight is a date.
  std::string_view on_clock(std::int64_t time, ArrowCells::Buffer& buffer) const {
    const std::string_view text(buffer.data(),
                                detail::put_time(zone_.on_clock(time), buffer.data()) - 1);
    return !request_.convert && text.ends_with("T00:00:00") ? text.substr(0, 10) : text;
  }

  const ColumnRequest& request_;
  const std::vector<std::string>& markers_;
  std::vector<double> marks_;
  TimeReader zone_{{}};
  bool absolute_ = false;
};

/// Drops the rows from `first` on whose flags are set.
void drop_rows(TableColumn& column, std::int64_t first, const std::vector<char>& lacking) {
  const auto thin = [&](auto& values) {
    if (values.empty()) return;
    std::size_t kept = first;
    for (std::size_t i = 0; i < lacking.size(); ++i) {
      if (lacking[i] == 0) values[kept++] = values[first + i];
    }
    values.resize(kept);
  };
  thin(column.numbers);
  thin(column.integers);
  if (column.ends.empty()) return;
  std::int64_t from = first == 0 ? 0 : column.ends[first - 1];
  std::int64_t to = from;
  for (std::size_t i = 0; i < lacking.size(); ++i) {
    const std::int64_t length = lacking[i] == 0 ? column.ends[first + i] - from : 0;
    std::memmove(column.characters.data() + to, column.characters.data() + from, length);
    from = std::exchange(column.ends[first + i], to += length);
  }
  column.characters.resize(to);
  thin(column.ends);
}

class Reader {
 public:
  Reader(const ArrowSchema& schema, const std::vector<ColumnRequest>& requests,
         const ArrowOptions& options)
      : options_(options) {
    if (std::string_view(schema.format) != "+s") fail("this is one column, not a table");
    std::vector<std::string> names;
    for (const ArrowSchema* child : std::span(schema.children, schema.n_children))
      names.emplace_back(child->name == nullptr ? "" : child->name);
    if (names.empty()) fail("the table has no columns");
    table_.place = options.place;
    table_.columns.resize(requests.size());
    table_.formats.resize(requests.size());
    for (std::size_t r = 0; r < requests.size(); ++r) table_.columns[r].name = requests[r].name;
    for (const auto& found :
         detail::choose_columns(options.place, {}, {names, 0, names.size()}, requests, {})) {
      table_.columns[found.request] = {found.name, true};
      try {
        used_.push_back({found.request,
                         found.cell,
                         {*schema.children[found.cell], requests[found.request], options}});
      } catch (const std::invalid_argument& error) {
        fail(fmt::format("column {}: {}", excerpt(found.name), error.what()));
      }
      table_.formats[found.request] = used_.back().reader.type.format;
    }
  }

  void append(const ArrowArray& batch) {
    const std::int64_t begin =
        std::clamp<std::int64_t>(options_.table.first_row - 1 - seen_, 0, batch.length);
    const std::int64_t end =
        std::clamp(options_.table.last_row.value_or(INT64_MAX) - seen_, begin, batch.length);
    for (std::int64_t row = 0; row < begin; ++row) table_.skipped.push_back(seen_ + row + 1);
    if (table_.rows == 0) {
      for (const Used& used : used_) used.reader.reserve(table_.columns[used.request], end - begin);
    }
    for (std::int64_t row = begin; row < end; row += rows_at_once) {
      if (options_.progress) options_.progress(static_cast<double>(row) / batch.length);
      append_rows(batch, row, std::min(rows_at_once, end - row));
    }
    seen_ += batch.length;
  }

  ArrowTable finish() && {
    detail::require_wanted_rows(options_.place, 0, options_.table, seen_);
    if (table_.rows == 0) {
      fail(table_.dropped == 0
               ? "the table has no data rows"
               : "no row is usable: each lacks a value in a used column, the first in " +
                     first_gap_.second);
    }
    if (table_.dropped > 0) {
      table_.notes.push_back(
          {"dropped_rows",
           fmt::format("{}: dropped {} of {} rows for a missing value; the first is row {}, in {}",
                       options_.place, table_.dropped, table_.dropped + table_.rows,
                       first_gap_.first, first_gap_.second)});
    }
    return std::move(table_);
  }

 private:
  struct Used {
    std::size_t request;
    std::size_t field;
    ColumnReader reader;
  };

  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(options_.place, 0, cause);
  }

  /// Returns the rows that lack a value, from `first`.
  std::vector<std::int64_t> append_column(const Used& used, const ArrowArray& batch,
                                          std::int64_t first, std::int64_t count) {
    TableColumn& column = table_.columns[used.request];
    const ArrowCells cells(used.reader.type, *batch.children[used.field], batch.offset + first);
    std::vector<std::int64_t> gaps;
    std::int64_t row = used.reader.append_plain(cells, count, column);
    try {
      for (; row < count; ++row) {
        if (!used.reader.append(cells, row, column)) gaps.push_back(row);
      }
    } catch (const std::invalid_argument& error) {
      fail(fmt::format("row {}, column {}: {}", seen_ + first + row + 1, excerpt(column.name),
                       error.what()));
    }
    return gaps;
  }

  void append_rows(const ArrowArray& batch, std::int64_t first, std::int64_t count) {
    std::vector<std::vector<std::int64_t>> gaps(used_.size());
    const auto take = [&](std::size_t c) {
      gaps[c] = append_column(used_[c], batch, first, count);
    };
    if (count > 10000) {
      sheaf::detail::for_each_on_threads(std::ssize(used_), take);
    } else {
      for (std::size_t c = 0; c < used_.size(); ++c) take(c);
    }
    std::vector<char> lacking;
    for (std::size_t c = 0; c < used_.size(); ++c) {
      if (gaps[c].empty()) continue;
      lacking.resize(count);
      for (const std::int64_t row : gaps[c]) lacking[row] = 1;
      if (const std::int64_t number = seen_ + first + gaps[c][0] + 1; number < first_gap_.first)
        first_gap_ = {number, excerpt(table_.columns[used_[c].request].name)};
    }
    const std::int64_t dropped = std::ranges::count(lacking, 1);
    for (std::int64_t row = 0; row < std::ssize(lacking); ++row) {
      if (lacking[row] != 0) table_.skipped.push_back(seen_ + first + row + 1);
    }
    for (TableColumn& column : table_.columns) {
      if (dropped > 0) drop_rows(column, table_.rows, lacking);
    }
    table_.rows += count - dropped;
    table_.dropped += dropped;
  }

  const ArrowOptions& options_;
  std::vector<Used> used_;
  ArrowTable table_;
  std::int64_t seen_ = 0;
  std::pair<std::int64_t, std::string> first_gap_{INT64_MAX, ""};
};

/// A schema or a batch, which its producer frees.
template <class T>
struct Released : T {
  Released() : T{} {}
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  ~Released() {
    if (this->release != nullptr) this->release(this);
  }
};

}  // namespace

ArrowTable read_arrow_stream(ArrowArrayStream& stream, const std::vector<ColumnRequest>& requests,
                             const ArrowOptions& options) {
  const auto check = [&](int status) {
    if (status == 0) return;
    const char* cause = stream.get_last_error(&stream);
    throw InputError(options.place, 0, cause != nullptr ? cause : std::strerror(status));
  };
  Released<ArrowSchema> schema;
  check(stream.get_schema(&stream, &schema));
  Reader reader(schema, requests, options);
  while (true) {
    Released<ArrowArray> batch;
    check(stream.get_next(&stream, &batch));
    if (batch.release == nullptr) return std::move(reader).finish();
    reader.append(batch);
  }
}

ArrowTable read_arrow_batch(const ArrowSchema& schema, const ArrowArray& batch,
                            const std::vector<ColumnRequest>& requests,
                            const ArrowOptions& options) {
  Reader reader(schema, requests, options);
  reader.append(batch);
  return std::move(reader).finish();
}

}  // namespace sheaf::formats
