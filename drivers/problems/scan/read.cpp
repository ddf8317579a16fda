#include <set>
#include <unordered_map>

#include <fmt/format.h>

#include "problems/scan/scan.hpp"
#include "report/point_map.hpp"
#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/detail/satscan.hpp"

namespace sheaf::drivers::scan {
namespace {

using formats::TableColumn;
using formats::detail::DateOrder;
using formats::detail::excerpt;
using formats::detail::with_plain_spaces;
using input::Value;
using Part = ScanDataError::Part;
using Columns = std::span<const TableColumn>;

/// Where a date's fault becomes that of its row.
template <class Work>
auto at_row(const LoadedTable& table, std::int64_t row, const Work& work) {
  try {
    return work();
  } catch (const std::invalid_argument& error) {
    table.fail(row, error.what());
  }
}

double number_at(const LoadedTable& file, std::size_t field, std::int64_t row) {
  const std::string_view text = file.columns[field].text(row);
  const std::optional<double> number = formats::detail::to_real(text);
  if (number && std::isfinite(*number)) return *number;
  file.fail(row, formats::detail::not_a_number(text) +
                     (row == 0 ? "; SaTScan's files have no header or title" : ""));
}

/// Builds a study from SaTScan's files, or from one table.
class Reader {
 public:
  explicit Reader(run::Job& job)
      : job_(job),
        data_(job.input["data"]),
        model_(model_names().value(job.input["model"].text())),
        temporal_(job.input["analysis"].text() != "spatial"),
        timed_(job.input.has("period")) {
    if (model_ == ScanModel::permutation && !temporal_)
      job.input["model"].fail("permutation needs a retrospective or prospective analysis");
    if (temporal_ && !timed_) job.input["analysis"].fail("this needs the key 'period'");
    if (data_.has("date_order")) {
      order_ =
          data_["date_order"].text() == "day_first" ? DateOrder::day_first : DateOrder::month_first;
    }
    if (timed_) study_.period = Period(job.input["period"], temporal_, order_);
    if (data_.has("covariates")) {
      all_covariates_ = data_["covariates"].type() != input::Key::Type::list;
      covariates_ = data_["covariates"].items();
      if (model_ == ScanModel::bernoulli && (all_covariates_ || !covariates_.empty()))
        data_["covariates"].fail("the bernoulli model takes no covariates");
    }
    for (const auto& [key, model] :
         {std::pair{"population", ScanModel::poisson}, {"controls", ScanModel::bernoulli}}) {
      if (data_.has(key) && model_ != model)
        job.note(
            fmt::format("data.{} is not used by the {} model", key, job.input["model"].text()));
    }
  }

  Study read() && {
    read_coordinate_system();
    if (data_.has("coordinates")) {
      read_files();
    } else {
      read_table();
    }
    if (data_.has("centers")) {
      if (data_["centers"].has("grid")) {
        make_grid(data_["centers"]["grid"]);
      } else {
        read_grid_file();
      }
    }
    study_.data.boundaries = study_.period.boundaries();
    return std::move(study_);
  }

 private:
  void refuse(std::initializer_list<const char*> keys, const std::string& cause) const {
    for (const char* key : keys) {
      if (data_.has(key)) data_[key].fail(cause);
    }
  }

  void read_coordinate_system() {
    bool& geographic = study_.data.geographic = data_.has("latitude") || data_.has("longitude");
    if (data_.has("coordinate_system")) {
      geographic = data_["coordinate_system"].text() == "geographic";
    } else if (!geographic && !data_.has("x")) {
      data_.fail(
          "the key 'coordinate_system' is missing; it takes cartesian, or geographic for latitude "
          "and longitude");
    }
    if (geographic) refuse({"x", "y", "z"}, "geographic data takes latitude and longitude");
    if (!geographic) refuse({"latitude", "longitude"}, "cartesian data takes x, y and z");
  }

  void keep_origin(Part part, const LoadedTable& table) {
    study_.origins[part].table = {.sources = table.sources, .written = table.written};
  }

  void add(Part part, std::int64_t row, const ScanCount& count) {
    ScanData& data = study_.data;
    (part == Part::cases      ? data.cases
     : part == Part::controls ? data.controls
                              : data.population)
        .push_back(count);
    study_.origins[part].rows.push_back(row);
  }

  void add_location(std::int64_t row, std::string_view id, const ScanPoint& point) {
    study_.data.locations.push_back({std::string(id), point});
    study_.origins[Part::locations].rows.push_back(row);
  }

  /// Numbered as they first appear.
  int stratum(Columns covariates, std::int64_t row) {
    std::string key;
    for (const TableColumn& column : covariates)
      key.append(with_plain_spaces(column.text(row))).push_back('\0');
    return strata_.try_emplace(key, static_cast<int>(strata_.size())).first->second;
  }

  /// A population that changes needs a period to be summed over.
  void take_period_from(const LoadedTable& table, const TableColumn& dates) {
    formats::detail::DateSpan all{INT64_MAX, INT64_MIN};
    for (std::int64_t row = 0; row < table.rows; ++row) {
      const formats::detail::DateSpan span = at_row(table, row, [&] {
        return study_.period.span(dates.text(row), order_of(dates.text(row)));
      });
      all = {std::min(all.first, span.first), std::max(all.last, span.last)};
    }
    study_.period = Period(all);
    timed_ = true;
    job_.note(fmt::format("no period is given, so it is that of the cases: {} to {}",
                          formats::detail::format_date(all.first),
                          formats::detail::format_date(all.last)));
  }

  /// SaTScan puts the month first, but has no dates with dots.
  [[nodiscard]] DateOrder order_of(std::string_view date) const {
    const bool american = order_ == DateOrder::unknown && data_.has("coordinates") &&
                          date.find('.') == std::string_view::npos;
    return american ? DateOrder::month_first : order_;
  }

  [[nodiscard]] std::int64_t time_at(Part part, const LoadedTable& table, const TableColumn* dates,
                                     std::int64_t row) const {
    const Period& period = study_.period;
    if (dates == nullptr || !timed_) return period.boundaries().front();
    const std::string_view date = dates->text(row);
    return at_row(table, row, [&] {
      return part == Part::population ? period.census_time(date, order_of(date))
                                      : period.case_time(date, order_of(date));
    });
  }

  // SaTScan's files.

  LoadedTable load_file(const std::string& key, Part part, int least_fields) {
    if (!data_.has(key)) data_.fail(fmt::format("the key '{}' is missing; it takes a path", key));
    const Value& file = data_[key];
    formats::Table table = formats::detail::read_satscan_file(
        file.path(), least_fields,
        job_.file_progress("reading " + file.path().filename().string()));
    job_.record_checksum(file, table.checksum);
    if (table.rows() == 0) throw formats::InputError(file.path(), 0, "the file has no " + key);
    LoadedTable loaded{.columns = std::move(table.columns), .rows = table.rows()};
    loaded.sources.push_back({file.path(), std::move(table.lines)});
    keep_origin(part, loaded);
    return loaded;
  }

  [[nodiscard]] ScanPoint point_at(const LoadedTable& file, int first_field,
                                   std::int64_t row) const {
    ScanPoint point{};
    for (int d = 0; d < study_.dimensions; ++d) point[d] = number_at(file, first_field + d, row);
    return point;
  }

  void read_coordinates_file() {
    const LoadedTable file = load_file("coordinates", Part::locations, 2);
    study_.dimensions = static_cast<int>(file.columns.size()) - 1;
    if (study_.data.geographic && study_.dimensions != 2)
      file.fail(0, "expected an id, a latitude and a longitude");
    if (study_.dimensions > 3) file.fail(0, "expected an id and one to three coordinates");
    for (std::int64_t row = 0; row < file.rows; ++row) {
      const std::string id(file.columns[0].text(row));
      if (!ids_.emplace(id, static_cast<int>(row)).second)
        file.fail(row, "the location " + excerpt(id) + " is repeated");
      add_location(row, id, point_at(file, 1, row));
    }
  }

  /// `further` is the number of covariate fields, if the population file shows it.
  [[nodiscard]] bool is_dated(const LoadedTable& file, std::optional<std::size_t> further) const {
    const std::size_t fields = file.columns.size();
    bool dated = temporal_ || (further ? fields > 2 + *further : timed_ && fields > 2);
    if (data_.has("dated")) dated = data_["dated"].boolean();
    if (temporal_ && !dated) data_["dated"].fail("a space-time analysis needs dates");
    if (dated && fields < 3) file.fail(0, "expected an id, a count and a date");
    return dated;
  }

  void read_counts(Part part, const LoadedTable& file, bool dated) {
    const bool census = part == Part::population;
    const Columns further = Columns(file.columns).subspan(dated ? 3 : 2);
    const std::size_t used = all_covariates_ ? further.size() : covariates_.size();
    if (used > further.size())
      file.fail(0, fmt::format("expected {} covariates, but found {}", used, further.size()));
    const TableColumn* dates = dated ? &file.columns[census ? 1 : 2] : nullptr;
    for (std::int64_t row = 0; row < file.rows; ++row) {
      const double count = number_at(file, census ? 2 : 1, row);
      const auto location = ids_.find(std::string(file.columns[0].text(row)));
      if (location == ids_.end()) {
        file.fail(row,
                  fmt::format("the location {} is not in {}", excerpt(file.columns[0].text(row)),
                              data_["coordinates"].text()));
      }
      add(part, row,
          {location->second, count, time_at(part, file, dates, row),
           stratum(further.first(used), row)});
    }
    if (const std::size_t rest = further.size() - used; rest > 0) {
      job_.note(fmt::format(
          "{}: the last {} not adjusted for{}", file.sources[0].file.filename().string(),
          rest == 1 ? "column is" : fmt::format("{} columns are", rest),
          model_ == ScanModel::bernoulli ? "" : "; data.covariates names those that are"));
    }
  }

  void read_files() {
    refuse({"id", "x", "y", "z", "latitude", "longitude", "date", "missing", "rows", "separator",
            "decimal", "header"},
           "this is for a table, not for SaTScan's files");
    read_coordinates_file();
    const LoadedTable cases = load_file("cases", Part::cases, 2);
    if (model_ != ScanModel::poisson) {
      read_counts(Part::cases, cases, is_dated(cases, {}));
      if (model_ != ScanModel::bernoulli) return;
      const LoadedTable controls = load_file("controls", Part::controls, 2);
      read_counts(Part::controls, controls, is_dated(controls, {}));
      return;
    }
    const LoadedTable people = load_file("population", Part::population, 3);
    const bool adjusted = all_covariates_ || !covariates_.empty();
    const std::size_t further = people.columns.size() - 3;
    const bool dated = is_dated(cases, adjusted || !timed_ ? std::optional(further) : std::nullopt);
    if (adjusted && cases.columns.size() != further + (dated ? 3 : 2)) {
      cases.fail(0, fmt::format("expected an id, a count{} and the {} covariates of {}",
                                dated ? ", a date" : "", further, data_["population"].text()));
    }
    for (std::int64_t row = 1; row < people.rows && !timed_; ++row) {
      if (people.columns[1].text(row) == people.columns[1].text(0)) continue;
      number_at(people, 2, 0);  // a header has its own message
      if (!dated) people.fail(row, "this is a second census, which needs the key 'period'");
      take_period_from(cases, cases.columns[2]);
    }
    read_counts(Part::population, people, true);
    read_counts(Part::cases, cases, dated);
  }

  void read_grid_file() {
    const LoadedTable file = load_file("centers", Part::centers, 1);
    if (std::ssize(file.columns) != study_.dimensions) {
      file.fail(0, fmt::format("expected {} coordinates, as the locations have, and nothing else",
                               study_.dimensions));
    }
    for (std::int64_t row = 0; row < file.rows; ++row) {
      study_.data.centers.push_back(point_at(file, 0, row));
      study_.origins[Part::centers].rows.push_back(row);
    }
  }

  void make_grid(const Value& grid) {
    if (std::ssize(grid.items()) != study_.dimensions)
      grid.fail(fmt::format("expected {} numbers, one for each coordinate", study_.dimensions));
    std::vector<ScanPoint> points(1);
    for (int d = 0; d < study_.dimensions; ++d) {
      const std::int64_t count = grid.items()[d].integer();
      if (count * std::ssize(points) > 10'000'000)
        grid.fail("this passes the limit of 10 million centres");
      std::vector<double> along;
      along.reserve(study_.data.locations.size());
      for (const ScanLocation& location : study_.data.locations) along.push_back(location.point[d]);
      const bool wraps = study_.data.geographic && d == 1;
      const auto [low, high] = wraps ? report::longitude_range(along)
                                     : std::array{std::ranges::min(along), std::ranges::max(along)};
      for (ScanPoint point : std::exchange(points, {})) {
        for (std::int64_t i = 0; i < count; ++i) {
          point[d] =
              std::lerp(low, high,
                        count == 1 ? 0.5 : static_cast<double>(i) / static_cast<double>(count - 1));
          if (wraps) point[d] = std::remainder(point[d], 360);
          points.push_back(point);
        }
      }
    }
    study_.data.centers = std::move(points);
  }

  // One table.

  void read_table() {
    using Kind = formats::ColumnRequest::Kind;
    refuse({"dated"}, "this is for SaTScan's files; a table takes 'date'");
    if (all_covariates_) data_["covariates"].fail("list the table's columns, such as [age, sex]");
    std::vector<formats::ColumnRequest> requests;
    const auto ask = [&](const std::string& key, Kind kind, bool optional = false) {
      requests.push_back(
          {data_.has(key) ? data_[key].text() : key, kind, optional && !data_.has(key)});
      return requests.size() - 1;
    };
    const bool geographic = study_.data.geographic;
    ask(geographic ? "latitude" : "x", Kind::number);
    ask(geographic ? "longitude" : "y", Kind::number, !geographic && !data_.has("z"));
    if (data_.has("z")) ask("z", Kind::number);
    const std::size_t cases = ask("cases", Kind::number);
    const bool poisson = model_ == ScanModel::poisson;
    if (model_ != ScanModel::permutation) ask(poisson ? "population" : "controls", Kind::number);
    const std::size_t id = ask("id", Kind::text, true);
    const bool wants_dates = timed_ || data_.has("date");
    if (wants_dates) ask("date", Kind::text, !temporal_);
    for (const Value& name : covariates_) requests.push_back({name.text(), Kind::text});

    const LoadedTable table = load_table(job_, data_, requests);
    const Columns columns = table.columns;
    study_.dimensions = columns[1].found ? static_cast<int>(cases) : 1;
    if (!columns[1].found) job_.note("the table has no column y, so the locations lie on a line");
    const TableColumn* dates = wants_dates && columns[id + 1].found ? &columns[id + 1] : nullptr;
    const bool long_form = dates != nullptr || !covariates_.empty();
    if (poisson && long_form && !columns[id].found)
      data_.fail("with dates or covariates, the key 'id' must name the column of locations");
    for (std::int64_t row = 0; dates != nullptr && row < table.rows && order_ == DateOrder::unknown;
         ++row)
      order_ = formats::detail::order_shown(dates->text(row));
    if (dates != nullptr && !timed_) take_period_from(table, *dates);
    for (const Part part : {Part::locations, Part::cases, Part::controls, Part::population})
      keep_origin(part, table);

    for (std::int64_t row = 0; row < table.rows; ++row) {
      ScanPoint point{};
      for (int d = 0; d < study_.dimensions; ++d) point[d] = columns[d].numbers[row];
      const std::string name =
          columns[id].found ? with_plain_spaces(columns[id].text(row)) : std::to_string(row + 1);
      const auto [place, added] = ids_.try_emplace(name, static_cast<int>(ids_.size()));
      if (added) {
        add_location(row, name, point);
      } else if (!long_form || point != study_.data.locations[place->second].point) {
        table.fail(
            row,
            fmt::format("the location {} is repeated{}", excerpt(name),
                        long_form
                            ? " with other coordinates"
                            : ", and neither data.date nor data.covariates tells its rows apart"));
      }
      ScanCount count{place->second, columns[cases].numbers[row],
                      time_at(Part::cases, table, dates, row),
                      stratum(columns.last(covariates_.size()), row)};
      add(Part::cases, row, count);
      if (model_ == ScanModel::permutation) continue;
      count.count = columns[cases + 1].numbers[row];
      add(poisson ? Part::population : Part::controls, row, count);
    }
    study_.data.stepwise_population = true;  // a row's population is its cases' denominator
    if (poisson) settle_censuses(table);
  }

  /// The solver takes a row that a census lacks for nobody, but a table often leaves out the dates
  /// without cases. So a population that never changes becomes one census, and another must be
  /// whole.
  void settle_censuses(const LoadedTable& table) {
    std::vector<ScanCount>& people = study_.data.population;
    std::map<std::array<int, 2>, std::map<std::int64_t, std::int64_t>> rows;  // by group and time
    std::set<std::int64_t> times;
    bool constant = true;
    for (std::int64_t row = 0; row < table.rows; ++row) {
      const ScanCount& count = people[row];
      auto& group = rows[{count.location, count.stratum}];
      if (!group.emplace(count.time, row).second) {
        table.fail(row, "this repeats the location, date and covariates of an earlier row");
      }
      times.insert(count.time);
    }
    std::vector<ScanCount> census;
    std::vector<std::int64_t> census_rows;
    for (const auto& [group, dated] : rows) {
      const std::int64_t row = dated.begin()->second;
      for (const auto& entry : dated)
        constant = constant && people[entry.second].count == people[row].count;
      census.push_back({group[0], people[row].count, *times.begin(), group[1]});
      census_rows.push_back(row);
    }
    if (constant) {
      people = std::move(census);
      study_.origins[Part::population].rows = std::move(census_rows);
      return;
    }
    for (const auto& [group, dated] : rows) {
      if (dated.size() == times.size()) continue;
      table.fail(dated.begin()->second,
                 fmt::format("populations change over time, so each location needs a row for all "
                             "{} dates, but this one has {}",
                             times.size(), dated.size()));
    }
  }

  run::Job& job_;
  const Value& data_;
  ScanModel model_;
  bool temporal_;
  bool timed_;  ///< There is a period, so dates matter.
  DateOrder order_ = DateOrder::unknown;
  std::span<const Value> covariates_;
  bool all_covariates_ = false;
  std::unordered_map<std::string, int> ids_;
  std::unordered_map<std::string, int> strata_;
  Study study_;
};

}  // namespace

Study read_study(run::Job& job) { return Reader(job).read(); }

}  // namespace sheaf::drivers::scan
