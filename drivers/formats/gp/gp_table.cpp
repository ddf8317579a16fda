#include <cmath>

#include <fmt/format.h>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/gp/detail/gp_inputs.hpp"
#include "sheaf/formats/table/detail/column_roles.hpp"
#include "sheaf/formats/table/detail/labels.hpp"

namespace sheaf::formats {
namespace {

using detail::excerpt;
using Kind = ColumnRequest::Kind;

void check_rows(const JoinedTable& table, const GpData& data, GpTransform transform) {
  for (std::int64_t i = 0; i < table.rows; ++i) {
    if (transform == GpTransform::log && !data.target.empty() && data.target[i] <= 0)
      table.fail(i, fmt::format("the target is {}, which has no logarithm", data.target[i]));
    if (!data.noise_variance.empty() && data.noise_variance[i] < 0)
      table.fail(i, fmt::format("the noise variance is {}, below 0", data.noise_variance[i]));
  }
  for (std::size_t d = 0; d < data.inputs.size(); ++d) {
    const bool north = kind_of(data, d) == GpInputKind::latitude;
    if (!north && kind_of(data, d) != GpInputKind::longitude) continue;
    const double most = north ? 90 : 360;
    const std::vector<double>& angles = data.inputs[d];
    const auto bad = std::ranges::find_if(angles, [&](double a) { return std::abs(a) > most; });
    if (bad == angles.end()) continue;
    table.fail(bad - angles.begin(),
               fmt::format("the {0} is {1}, but must be from -{2} to {2} degrees",
                           north ? "latitude" : "longitude", *bad, most));
  }
}

/// The inputs, then the target and the noise if they are wanted.
std::vector<ColumnRequest> requests_for(const GpColumns& columns, detail::DateColumns& dates) {
  std::vector<ColumnRequest> requests;
  for (std::size_t d = 0; d < columns.inputs.size(); ++d) {
    const GpInputKind kind =
        columns.input_kinds.empty() ? GpInputKind::number : columns.input_kinds[d];
    const std::string& name = columns.inputs[d];
    requests.push_back(kind == GpInputKind::date       ? dates.request(name)
                       : kind == GpInputKind::category ? ColumnRequest{name, Kind::text}
                                                       : ColumnRequest{name});
  }
  if (!columns.target.empty()) requests.push_back({columns.target});
  if (!columns.noise_variance.empty())
    requests.push_back({.name = columns.noise_variance, .optional = columns.noise_optional});
  for (ColumnRequest& request : requests) request.may_be_empty = columns.keep_rows;
  return requests;
}

/// Also reads the columns to keep, and then the groups, which may be inputs too.
TableSource with_texts(const TableSource& source, const GpColumns& columns,
                       std::vector<TableColumn>& texts) {
  if (!source) return source;
  return [&](std::vector<ColumnRequest> requests, const RowShare& share) {
    const std::int64_t own = std::ssize(requests);
    for (const std::string& name : columns.keep)
      requests.push_back({name, Kind::text, false, true});
    if (!columns.group.empty()) requests.push_back({columns.group, Kind::text, false, true});
    JoinedTable table = source(requests, share);
    std::move(table.columns.begin() + own, table.columns.end(), std::back_inserter(texts));
    table.columns.resize(own);
    return table;
  };
}

void read_dates(JoinedTable& table, const GpColumns& columns, const detail::DateColumns& dates,
                GpFile& file) {
  DateOrder& order = file.date_order = columns.date_order;
  for (const TableColumn& column : table.columns) {
    if (order == DateOrder::unknown) order = dates.order_in(column);
  }
  if (order == DateOrder::unknown) order = columns.usual_date_order;
  for (TableColumn& column : table.columns) {
    if (!column.integers.empty()) column.numbers = dates.days(table, column, order);
  }
}

void read_labels(JoinedTable& table, const GpColumns& columns, GpTable& read) {
  read.file.input_labels = columns.input_labels;
  read.file.input_labels.resize(columns.inputs.size());
  for (std::size_t d = 0; d < columns.inputs.size(); ++d) {
    if (kind_of(read.file.data, d) != GpInputKind::category) continue;
    TableColumn& column = table.columns[d];
    std::vector<std::string>& labels = read.file.input_labels[d];
    const auto known = static_cast<double>(labels.size());
    column.numbers = detail::code_labels(column, labels);
    const auto fresh = std::ranges::find_if(column.numbers, [&](double c) { return c >= known; });
    if (fresh == column.numbers.end()) continue;
    detail::note_spellings(read.notes, "labels of " + excerpt(column.name), labels);
    const std::string cause =
        fmt::format("the data have no label {} in {}", excerpt(labels[std::llround(*fresh)]),
                    excerpt(column.name));
    if (std::ranges::count(columns.closed, static_cast<int>(d)) > 0)
      table.fail(fresh - column.numbers.begin(), cause + ", so the mean has no offset for it");
    if (known > 0)
      read.notes.push_back({"new_label", cause + "; a new one is equally far from all others"});
  }
}

std::vector<std::int64_t> read_groups(const JoinedTable& table, const TableColumn& column) {
  std::vector<std::string> labels;
  const std::vector<double> codes = detail::code_labels(column, labels);
  std::vector<std::int64_t> firsts(labels.size(), -1);
  std::vector<std::int64_t> groups(codes.size());
  for (std::int64_t row = 0; row < std::ssize(codes); ++row) {
    if (std::isnan(codes[row])) table.fail(row, "the group is missing, in " + excerpt(column.name));
    std::int64_t& first = firsts[static_cast<std::size_t>(codes[row])];
    if (first < 0) first = row;
    groups[row] = first;
  }
  return groups;
}

/// The rows that the table's reader let through, though they lack a value.
std::vector<std::int64_t> incomplete_rows(const JoinedTable& table) {
  std::vector<std::int64_t> rows;
  for (const TableColumn& column : table.columns) {
    for (std::int64_t row = 0; row < std::ssize(column.numbers); ++row) {
      if (std::isnan(column.numbers[row])) rows.push_back(row);
    }
  }
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  if (std::ssize(rows) == table.rows) table.fail(0, "no row is usable: each lacks a value");
  return rows;
}

/// Returns what it took out.
template <class T>
std::vector<T> take_rows(std::vector<T>& values, const std::vector<std::int64_t>& rows) {
  std::vector<T> taken;
  std::size_t kept = 0;
  for (std::int64_t row = 0; row < std::ssize(values); ++row) {
    if (taken.size() < rows.size() && rows[taken.size()] == row) {
      taken.push_back(values[row]);
    } else {
      values[kept++] = values[row];
    }
  }
  values.resize(kept);
  return taken;
}

TableColumn without_rows(const TableColumn& column, const std::vector<std::int64_t>& rows) {
  TableColumn kept{column.name, column.found};
  for (std::int64_t row = 0; row < std::ssize(column.ends); ++row) {
    if (!std::ranges::binary_search(rows, row))
      kept.ends.push_back(std::ssize(kept.characters += column.text(row)));
  }
  return kept;
}

void take_out(const JoinedTable& table, std::vector<std::int64_t> rows, bool keep_rows,
              GpTable& read) {
  if (rows.empty()) return;
  GpData& data = read.file.data;
  GpPoints inputs;
  for (std::vector<double>& column : data.inputs) inputs.push_back(take_rows(column, rows));
  take_rows(data.target, rows);
  take_rows(data.noise_variance, rows);
  take_rows(read.groups, rows);
  const std::string which = fmt::format("{} of {} rows", rows.size(), table.rows);
  const std::string first = fmt::format("; the first is data row {}", table.row_numbers()[rows[0]]);
  if (keep_rows) {
    read.notes.push_back({"empty_rows", which + " lack a value, and get empty results" + first});
    read.carried.set_aside = std::move(rows);
    read.carried.set_aside_inputs = std::move(inputs);
    return;
  }
  read.notes.push_back(
      {"dropped_rows", "dropped " + which + " for a missing date or label" + first});
  read.dropped_rows += std::ssize(rows);
  for (TableColumn& column : read.carried.columns) column = without_rows(column, rows);
}

}  // namespace

GpTable read_gp_table(const TableSource& source, const GpColumns& columns, GpTransform transform) {
  if (!columns.input_kinds.empty() && columns.input_kinds.size() != columns.inputs.size())
    throw std::invalid_argument("give a kind to each input, or none");
  detail::DateColumns dates;
  const std::vector<ColumnRequest> requests = requests_for(columns, dates);
  GpTable read;
  std::vector<TableColumn>& texts = read.carried.columns;
  JoinedTable table = detail::load_table(with_texts(source, columns, texts), requests, read.notes);
  read.dropped_rows = table.dropped;
  if (!columns.group.empty()) {
    read.groups = read_groups(table, texts.back());
    texts.pop_back();
  }

  GpFile& file = read.file;
  file.model.target_transform = transform;
  file.data.input_kinds = columns.input_kinds;
  read_dates(table, columns, dates, file);
  read_labels(table, columns, read);
  std::vector<std::int64_t> incomplete = incomplete_rows(table);
  for (std::size_t c = 0; c < requests.size(); ++c) {
    TableColumn& column = table.columns[c];
    const std::string by_number = "column " + requests[c].name;
    const bool named = column.name != by_number &&
                       std::ranges::count(table.columns, column.name, &TableColumn::name) == 1;
    const std::string& name = named ? column.name : by_number;
    const std::string& finds_it = named ? column.name : requests[c].name;
    if (c < columns.inputs.size()) {
      file.data.input_names.push_back(name);
      file.input_columns.push_back(finds_it);
      file.data.inputs.push_back(std::move(column.numbers));
      // It is written in any case.
      std::erase_if(texts, [&](const TableColumn& kept) { return named && kept.name == name; });
    } else if (c == columns.inputs.size() && !columns.target.empty()) {
      file.target_name = name;
      file.target_column = finds_it;
      file.data.target = std::move(column.numbers);
    } else {
      file.noise_column = finds_it;
      file.data.noise_variance = std::move(column.numbers);
    }
  }
  check_rows(table, file.data, transform);
  take_out(table, std::move(incomplete), columns.keep_rows, read);
  return read;
}

GpColumns point_columns(const GpFile& file) {
  // A column number says nothing of a table that may be laid out otherwise.
  GpColumns columns{file.input_columns, "",
                    detail::to_integer(file.noise_column) ? "" : file.noise_column, true};
  columns.input_kinds = file.data.input_kinds;
  columns.input_labels = file.input_labels;
  columns.input_labels.resize(columns.inputs.size());
  columns.usual_date_order = file.date_order;
  const GpModel& model = file.model;
  for (int d = 0; d < std::ssize(columns.input_kinds); ++d) {
    if (columns.input_kinds[d] != GpInputKind::category) continue;
    if (columns.input_labels.at(d).empty()) {  // a caller's own codes
      columns.input_kinds[d] = GpInputKind::number;
    } else if (model.mean == GpMean::linear &&
               (model.trend.empty() || std::ranges::count(model.trend, d) > 0)) {
      columns.closed.push_back(d);
    }
  }
  return columns;
}

}  // namespace sheaf::formats
