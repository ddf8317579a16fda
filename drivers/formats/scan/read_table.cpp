#include <fmt/format.h>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/scan/detail/reader.hpp"
#include "sheaf/formats/table/detail/column_roles.hpp"
#include "sheaf/formats/table/detail/labels.hpp"
#include "sheaf/solvers/scan/columns.hpp"

namespace sheaf::formats::detail {

ScanInput ScanReader::read_table(const TableSource& source, const ColumnNames& names) && {
  using Kind = ColumnRequest::Kind;
  const bool geographic = study_.data.geographic;
  if (geographic) {
    require_roles(names,
                  {"latitude", "longitude", "cases", "population", "controls", "id", "date"});
  } else {
    require_roles(names, {"x", "y", "z", "cases", "population", "controls", "id", "date"});
  }
  if (options_.all_covariates)
    throw DataError("data.covariates", "list the table's columns, such as [age, sex]");
  std::vector<ColumnRequest> requests;
  const auto ask = [&](const std::string& key, Kind kind, bool optional = false) {
    requests.push_back(column_for(names, key, kind, optional));
    return requests.size() - 1;
  };
  ask(geographic ? "latitude" : "x", Kind::number);
  ask(geographic ? "longitude" : "y", Kind::number, !geographic && !names.contains("z"));
  if (names.contains("z")) ask("z", Kind::number);
  const std::size_t cases = ask("cases", Kind::number);
  const bool poisson = options_.model == ScanModel::poisson;
  if (options_.model != ScanModel::permutation)
    ask(poisson ? "population" : "controls", Kind::number);
  const std::size_t id = ask("id", Kind::text, true);
  const bool wants_dates = timed_ || names.contains("date");
  if (wants_dates) ask("date", Kind::text, !temporal_);
  for (const std::string& name : options_.covariates) requests.push_back({name, Kind::text});

  const JoinedTable table = load_table(source, requests, study_.notes);
  study_.dropped_rows = table.dropped;
  const std::vector<std::int64_t> numbers = table.row_numbers();
  const Columns columns = table.columns;
  study_.dimensions = columns[1].found ? static_cast<int>(cases) : 1;
  if (!columns[1].found)
    study_.notes.push_back(
        {"one_dimension", "the table has no column y, so the locations lie on a line"});
  const TableColumn* dates = wants_dates && columns[id + 1].found ? &columns[id + 1] : nullptr;
  const bool long_form = dates != nullptr || !options_.covariates.empty();
  if (poisson && long_form && !columns[id].found)
    throw DataError("data",
                    "with dates or covariates, the key 'id' must name the column of locations");
  for (std::int64_t row = 0; dates != nullptr && row < table.rows && order_ == DateOrder::unknown;
       ++row)
    order_ = order_shown(dates->text(row));
  if (dates != nullptr && !timed_) take_period_from(table, *dates);
  for (const Part part : {Part::locations, Part::cases, Part::controls, Part::population})
    keep_origin(part, table);

  for (std::int64_t row = 0; row < table.rows; ++row) {
    ScanPoint point{};
    for (int d = 0; d < study_.dimensions; ++d) point[d] = columns[d].numbers[row];
    const std::string name =
        columns[id].found ? with_plain_spaces(columns[id].text(row)) : std::to_string(numbers[row]);
    // Rows' numbers never repeat, and need no search.
    const auto next = static_cast<int>(study_.data.locations.size());
    const int location = columns[id].found ? ids_.try_emplace(name, next).first->second : next;
    if (location == next) {
      add_location(row, name, point);
    } else if (!long_form || point != study_.data.locations[location].point) {
      table.fail(
          row, fmt::format(
                   "the location {} is repeated{}", excerpt(name),
                   long_form ? " with other coordinates"
                             : ", and neither data.date nor data.covariates tells its rows apart"));
    }
    ScanCount count{location, columns[cases].numbers[row], 0,
                    stratum(columns.last(options_.covariates.size()), row)};
    date(Part::cases, table, dates, row, count);
    add(Part::cases, row, count);
    if (options_.model == ScanModel::permutation) continue;
    count.count = columns[cases + 1].numbers[row];
    add(poisson ? Part::population : Part::controls, row, count);
  }
  if (columns[id].found) note_labels("locations", columns[id], columns.subspan(cases, id - cases));
  for (const TableColumn& covariate : columns.last(options_.covariates.size()))
    note_labels("values of " + covariate.name, covariate, columns.subspan(cases, id - cases));
  try {
    origin(Part::population).rows = settle_censuses(study_.data);
  } catch (const ScanDataError& error) {
    table.fail(error.index(), error.what());
  }
  return finish();
}

/// A total under a name of its own, such as "All" or the country's, holds half of every count.
void ScanReader::note_labels(const std::string& what, const TableColumn& labels, Columns counts) {
  std::unordered_map<std::string_view, std::array<double, 2>> sums;
  std::vector<std::string> names;
  std::array<double, 2> totals{};
  for (std::int64_t row = 0; row < std::ssize(labels.ends); ++row) {
    const auto [entry, added] = sums.try_emplace(labels.text(row));
    if (added) names.emplace_back(entry->first);
    for (std::size_t c = 0; c < counts.size(); ++c) {
      entry->second[c] += counts[c].numbers[row];
      totals[c] += counts[c].numbers[row];
    }
  }
  note_spellings(study_.notes, what, names);
  if (names.size() < 3 || totals[0] < 20) return;
  for (const std::string& name : names) {
    const auto [cases, people] = sums[name];
    if (2 * cases != totals[0] || std::abs(2 * people - totals[1]) > 1e-9 * people) continue;
    study_.notes.push_back(
        {"named_total",
         fmt::format("{} holds exactly as much as all other {} together; if it is their total, "
                     "delete its rows, since it counts as data",
                     excerpt(name), what)});
  }
}

}  // namespace sheaf::formats::detail

namespace sheaf::formats {

ScanInput read_scan_table(const TableSource& source, const ColumnNames& names,
                          const ScanReadOptions& options) {
  return detail::ScanReader(options).read_table(source, names);
}

}  // namespace sheaf::formats
