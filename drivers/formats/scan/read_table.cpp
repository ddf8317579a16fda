#include <fmt/format.h>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/scan/detail/reader.hpp"
#include "sheaf/formats/table/detail/column_roles.hpp"
#include "sheaf/formats/table/detail/labels.hpp"
#include "sheaf/solvers/scan/columns.hpp"

namespace sheaf::formats::detail {

/// Positions among the columns; -1 for one that is not asked for.
struct ScanReader::Roles {
  int coordinates = 0;  ///< How many. They come first.
  int cases = -1;
  int others = -1;  ///< The population or the controls, next to the cases.
  int id = -1;
  int date = -1;
  int value = -1;
  int censored = -1;
  int data_set = -1;

  static const TableColumn* in(const JoinedTable& table, int role) {
    return role >= 0 && table.columns[role].found ? &table.columns[role] : nullptr;
  }
};

ScanReader::Roles ScanReader::ask_for_columns(const ColumnNames& names,
                                              std::vector<ColumnRequest>& requests) const {
  using Kind = ColumnRequest::Kind;
  const bool geographic = study_.data.geographic;
  if (geographic) {
    require_roles(names, {"latitude", "longitude", "cases", "population", "controls", "id", "date",
                          "value", "censored", "data_set"});
  } else {
    require_roles(names, {"x", "y", "z", "cases", "population", "controls", "id", "date", "value",
                          "censored", "data_set"});
  }
  if (options_.all_covariates)
    throw DataError("data.covariates", "list the table's columns, such as [age, sex]");
  const auto ask = [&](const std::string& key, Kind kind, bool optional = false) {
    requests.push_back(column_for(names, key, kind, optional));
    return static_cast<int>(requests.size()) - 1;
  };
  const ScanModel model = options_.model;
  const bool temporal = is_purely_temporal(options_.analysis);
  Roles roles;
  ask(geographic ? "latitude" : "x", Kind::number, needs_no_places());
  ask(geographic ? "longitude" : "y", Kind::number,
      needs_no_places() || (!geographic && !names.contains("z")));
  if (names.contains("z")) ask("z", Kind::number);
  roles.coordinates = static_cast<int>(requests.size());
  if (model != ScanModel::continuous_poisson)
    roles.cases = ask("cases", Kind::number, has_values());
  if (model == ScanModel::poisson) roles.others = ask("population", Kind::number, temporal);
  if (model == ScanModel::bernoulli) roles.others = ask("controls", Kind::number);
  roles.id = ask("id", Kind::text, temporal || !needs_no_places());
  if (roles.cases < 0) return roles;
  if (timed_ || names.contains("date")) roles.date = ask("date", Kind::text, !temporal_);
  if (has_values()) roles.value = ask("value", Kind::number);
  if (model == ScanModel::exponential) roles.censored = ask("censored", Kind::number, true);
  if (names.contains("data_set")) roles.data_set = ask("data_set", Kind::text);
  for (const std::string& name : options_.covariates) requests.push_back({name, Kind::text});
  return roles;
}

void ScanReader::add_rows(const JoinedTable& table, const Roles& roles) {
  const auto column = [&](int role) { return Roles::in(table, role); };
  const TableColumn* ids = column(roles.id);
  const bool poisson = options_.model == ScanModel::poisson;
  const bool as_one = ids == nullptr && is_purely_temporal(options_.analysis);
  const bool long_form = column(roles.date) != nullptr || !options_.covariates.empty() ||
                         has_values() || roles.data_set >= 0;
  if (poisson && long_form && ids == nullptr && !as_one)
    throw DataError("data",
                    "with dates or covariates, the key 'id' must name the column of locations");
  const std::vector<std::int64_t> numbers = table.row_numbers();
  for (std::int64_t row = 0; row < table.rows; ++row) {
    ScanPoint point{};
    for (int d = 0; d < study_.dimensions && study_.data.has_coordinates; ++d)
      point[d] = table.columns[d].numbers[row];
    if (skips(point)) continue;
    const std::string name = ids != nullptr ? with_plain_spaces(ids->text(row))
                             : as_one       ? "all"
                                            : std::to_string(numbers[row]);
    // Rows' numbers never repeat, and need no search.
    const auto next = static_cast<int>(study_.data.locations.size());
    const int location = ids != nullptr || as_one || options_.known_risks
                             ? ids_.try_emplace(name, next).first->second
                             : next;
    if (location == next) {
      add_location(row, name, point);
    } else if (!long_form || point != study_.data.locations[location].point) {
      table.fail(
          row, fmt::format(
                   "the location {} is repeated{}", excerpt(name),
                   long_form ? " with other coordinates"
                             : ", and neither data.date nor data.covariates tells its rows apart"));
    }
    if (roles.cases < 0) continue;
    const auto number = [&](int role, double otherwise) {
      return column(role) != nullptr ? column(role)->numbers[row] : otherwise;
    };
    const double censored = number(roles.censored, 0);
    if (censored != 0 && censored != 1)
      table.fail(row, "the column of censored cases takes 1 or 0");
    ScanCount count{.location = location,
                    .count = number(roles.cases, 1),
                    .censored = censored == 1,
                    .value = number(roles.value, 0)};
    if (!date(Part::cases, table, column(roles.date), row, count)) continue;
    count.stratum = stratum(Columns(table.columns).last(options_.covariates.size()), row);
    if (roles.data_set >= 0) {
      std::vector<std::string>& names = study_.set_names;
      const std::string own = with_plain_spaces(column(roles.data_set)->text(row));
      count.data_set = static_cast<int>(std::ranges::find(names, own) - names.begin());
      if (count.data_set == std::ssize(names)) names.push_back(own);
      if (names.size() > 100) table.fail(row, "this is beyond the limit of 100 data sets");
    }
    add(Part::cases, row, count);
    if (column(roles.others) == nullptr) continue;
    count.count = number(roles.others, 0);
    add(poisson ? Part::population : Part::controls, row, count);
  }
}

ScanInput ScanReader::read_table(const TableSource& source, const ColumnNames& names) && {
  std::vector<ColumnRequest> requests;
  const Roles roles = ask_for_columns(names, requests);
  const JoinedTable table = load_table(source, requests, study_.notes);
  study_.dropped_rows = table.dropped;
  const Columns columns = table.columns;
  study_.data.has_coordinates = columns[0].found && (columns[1].found || !study_.data.geographic) &&
                                !is_purely_temporal(options_.analysis);
  if (study_.data.has_coordinates) study_.dimensions = columns[1].found ? roles.coordinates : 1;
  if (study_.dimensions == 1)
    study_.notes.push_back(
        {"one_dimension", "the table has no column y, so the locations lie on a line"});
  const TableColumn* dates = Roles::in(table, roles.date);
  for (std::int64_t row = 0; dates != nullptr && row < table.rows && order_ == DateOrder::unknown;
       ++row)
    order_ = order_shown(dates->text(row));
  if (dates != nullptr && !timed_) take_period_from(table, *dates);
  for (const Part part : {Part::locations, Part::cases, Part::controls, Part::population})
    keep_origin(part, table);
  add_rows(table, roles);

  const Columns counts =
      Roles::in(table, roles.cases) == nullptr
          ? Columns()
          : columns.subspan(roles.cases, Roles::in(table, roles.others) != nullptr ? 2 : 1);
  if (columns[roles.id].found) note_labels("locations", columns[roles.id], counts);
  for (const TableColumn& covariate : columns.last(options_.covariates.size()))
    note_labels("values of " + covariate.name, covariate, counts);
  std::vector<std::int64_t>& rows = origin(Part::population).rows;
  try {
    std::vector<std::int64_t> kept = settle_censuses(study_.data);
    for (std::int64_t& position : kept) position = rows[position];
    rows = std::move(kept);
  } catch (const ScanDataError& error) {
    table.fail(rows[error.index()], error.what());
  }
  read_paths();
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
