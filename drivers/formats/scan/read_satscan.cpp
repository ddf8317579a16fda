#include <fmt/format.h>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/satscan/detail/inequalities.hpp"
#include "sheaf/formats/satscan/detail/satscan.hpp"
#include "sheaf/formats/scan/detail/reader.hpp"
#include "sheaf/solvers/scan/region.hpp"

namespace sheaf::formats::detail {
namespace {

double number_at(const JoinedTable& file, std::size_t field, std::int64_t row) {
  const std::string_view text = file.columns[field].text(row);
  const std::optional<double> number = to_real(text);
  if (number && std::isfinite(*number)) return *number;
  file.fail(row,
            not_a_number(text) + (row == 0 ? "; SaTScan's files have no header or title" : ""));
}

JoinedTable load(const InputFile& file, const std::string& what, int least_fields,
                 const SatscanLayouts& layouts, bool may_be_empty = false) {
  Table table = read_satscan_file(file.path, least_fields, file.progress, layout_of(layouts, what));
  file.on_read(table.checksum);
  if (table.rows() == 0 && !may_be_empty) throw InputError(file.path, 0, "the file has no " + what);
  JoinedTable loaded{.columns = std::move(table.columns), .rows = table.rows()};
  loaded.sources.push_back({file.path, std::move(table.lines)});
  return loaded;
}

ScanPoint point_at(const JoinedTable& file, int first_field, std::int64_t row) {
  ScanPoint point{};
  for (std::size_t field = first_field; field < file.columns.size(); ++field)
    point.at(field - first_field) = number_at(file, field, row);
  return point;
}

}  // namespace

JoinedTable ScanReader::load_file(const std::optional<InputFile>& file, const std::string& key,
                                  Part part, int least_fields) {
  if (!file) {
    throw DataError(set_ == 0 ? "data" : "data.further_sets",
                    fmt::format("the key '{}' is missing; it takes a path", key));
  }
  JoinedTable loaded = load(*file, key, least_fields, *layouts_,
                            part == Part::cases && !files_->further_sets.empty());
  keep_origin(part, loaded);
  return loaded;
}

void ScanReader::read_coordinates_file() {
  const JoinedTable file = load_file(files_->coordinates, "coordinates", Part::locations, 2);
  // The continuous model's points need no ids.
  const int named =
      options_.model == ScanModel::continuous_poisson && file.columns.size() == 2 ? 0 : 1;
  study_.dimensions = static_cast<int>(file.columns.size()) - named;
  if (study_.data.geographic && study_.dimensions != 2)
    file.fail(0, "expected an id, a latitude and a longitude");
  if (study_.dimensions > 3) file.fail(0, "expected an id and one to three coordinates");
  for (std::int64_t row = 0; row < file.rows; ++row) {
    const std::string id = named == 1 ? std::string(file.columns[0].text(row))
                                      : fmt::format("point{}", file.sources[0].lines[row]);
    const ScanPoint point = point_at(file, named, row);
    if (skips(point)) continue;
    const auto [place, added] = ids_.try_emplace(id, static_cast<int>(ids_.size()));
    if (added) {
      add_location(row, id, point);
    } else if (point != study_.data.locations[place->second].point) {
      file.fail(row, "the location " + excerpt(id) + " is repeated with other coordinates");
    }
  }
}

/// `further` is the number of covariate fields, if the population file shows it.
bool ScanReader::is_dated(const JoinedTable& file, std::optional<std::size_t> further) const {
  const std::size_t fields = file.columns.size();
  const bool dated =
      files_->dated.value_or(temporal_ || (further ? fields > 2 + *further : timed_ && fields > 2));
  if (temporal_ && !dated) throw DataError("data.dated", "a space-time analysis needs dates");
  if (dated && fields < 3) file.fail(0, "expected an id, a count and a date");
  return dated;
}

/// SaTScan reads 20/1/2 from the year down. A file that makes sense only with the month first is
/// read that way. The first file with such dates decides for all.
void ScanReader::settle_short_dates(Part part, const JoinedTable& file, const TableColumn& dates) {
  if (short_order_ != DateOrder::unknown || !timed_ || calendar_.generic()) return;
  std::vector<std::string_view> texts;
  for (std::int64_t row = 0; row < file.rows; ++row) {
    const std::string_view text = dates.text(row);
    if (text.size() <= 8 && text.find('.') == std::string_view::npos && is_short_date(text))
      texts.push_back(text);
  }
  if (texts.empty()) return;
  const ScanCalendar& period = calendar_;
  const auto fit = [&](DateOrder order) {
    try {
      for (const std::string_view text : texts) {
        static_cast<void>(part == Part::population || options_.skip_outside_period
                              ? period.span(text, order).first
                              : period.case_time(text, order));
      }
      return true;
    } catch (const std::invalid_argument&) {
      return false;
    }
  };
  const bool by_month = fit(DateOrder::month_first);
  short_order_ =
      by_month && !fit(DateOrder::year_first) ? DateOrder::month_first : DateOrder::year_first;
  if (!by_month) return;
  study_.notes.push_back(
      {"date_order",
       fmt::format("{}: {} is read as {}, {}; data.date_order sets the order",
                   file.sources[0].file.filename().string(), excerpt(texts[0]),
                   period.format(period.span(texts[0], short_order_).first),
                   short_order_ == DateOrder::year_first
                       ? "with the year first, as in SaTScan"
                       : "since the file does not fit SaTScan's order, with the year first")});
}

void ScanReader::read_counts(Part part, const JoinedTable& file, bool dated) {
  const bool census = part == Part::population;
  const bool valued = has_values();
  const std::size_t first_further = dated ? 3 : 2;
  const Columns further = valued ? Columns() : Columns(file.columns).subspan(first_further);
  const bool timed = options_.model == ScanModel::exponential;
  if (valued && (file.columns.size() <= first_further ||
                 file.columns.size() > first_further + (timed ? 2 : 1))) {
    file.fail(0, fmt::format("expected an id, a count{} and {}", dated ? ", a date" : "",
                             timed ? "a survival time, and perhaps 1 for censored or 0"
                             : options_.model == ScanModel::normal
                                 ? "a value; sheaf lacks weights and covariates for this model"
                                 : "a category"));
  }
  const std::size_t used = options_.all_covariates ? further.size() : options_.covariates.size();
  if (used > further.size())
    file.fail(0, fmt::format("expected {} covariates, but found {}", used, further.size()));
  const TableColumn* dates = dated ? &file.columns[census ? 1 : 2] : nullptr;
  if (dated) settle_short_dates(part, file, *dates);
  for (std::int64_t row = 0; row < file.rows; ++row) {
    const double count = number_at(file, census ? 2 : 1, row);
    const std::string_view id = file.columns[0].text(row);
    if (!study_.data.has_coordinates && is_purely_temporal(options_.analysis)) location_named(id);
    const auto location = ids_.find(std::string(id));
    if (location == ids_.end()) {
      if (!options_.skip_unknown_locations)
        file.fail(row,
                  fmt::format("the location {} is not in {}", excerpt(id), list_of_locations()));
      ++unknown_;
      continue;
    }
    ScanCount item{.location = location->second, .count = count, .data_set = set_};
    // SaTScan does not look at the date of no cases.
    if (!date(part, file, census || count != 0 ? dates : nullptr, row, item)) continue;
    item.stratum = stratum(further.first(used), row);
    if (valued) read_outcome(file, first_further, row, item);
    add(part, row, item);
  }
  if (const std::size_t rest = further.size() - used; rest > 0) {
    study_.notes.push_back(
        {"unused_covariates",
         fmt::format("{}: the last {} not adjusted for{}", file.sources[0].file.filename().string(),
                     rest == 1 ? "column is" : fmt::format("{} columns are", rest),
                     options_.model == ScanModel::bernoulli
                         ? ""
                         : "; data.covariates names those that are")});
  }
}

void ScanReader::read_outcome(const JoinedTable& file, std::size_t field, std::int64_t row,
                              ScanCount& count) const {
  count.value = number_at(file, field, row);
  if (options_.model != ScanModel::exponential || field + 1 == file.columns.size()) return;
  const double censored = number_at(file, field + 1, row);
  if (censored != 0 && censored != 1) file.fail(row, "the last field is 1 for censored, or 0");
  count.censored = censored == 1;
}

void ScanReader::read_with_population(const JoinedTable& cases, const SatscanSet& files) {
  const JoinedTable people = load_file(files.population, "population", Part::population, 3);
  const bool adjusted = options_.all_covariates || !options_.covariates.empty();
  const std::size_t further = people.columns.size() - 3;
  const bool dated = is_dated(cases, adjusted || !timed_ ? std::optional(further) : std::nullopt);
  if (adjusted && cases.columns.size() != further + (dated ? 3 : 2)) {
    cases.fail(0, fmt::format("expected an id, a count{} and the {} covariates of {}",
                              dated ? ", a date" : "", further, files.population->name));
  }
  for (std::int64_t row = 1; row < people.rows && !timed_; ++row) {
    if (people.columns[1].text(row) == people.columns[1].text(0)) continue;
    number_at(people, 2, 0);  // a header has its own message
    if (!dated) people.fail(row, "this is a second census, which needs the key 'period'");
    take_period_from(cases, cases.columns[2]);
  }
  if (dated) settle_short_dates(Part::cases, cases, cases.columns[2]);
  read_counts(Part::population, people, true);
  read_counts(Part::cases, cases, dated);
}

void ScanReader::read_set(const SatscanSet& files) {
  layouts_ = &files.layouts;
  const JoinedTable cases = load_file(files.cases, "cases", Part::cases, 2);
  if (cases.rows == 0) return leave_out_set(*files.cases);
  if (options_.model == ScanModel::poisson &&
      (files.population || !is_purely_temporal(options_.analysis))) {
    read_with_population(cases, files);
  } else {
    const std::size_t values = options_.model == ScanModel::exponential ? 2 : 1;
    read_counts(Part::cases, cases,
                is_dated(cases, has_values() && timed_ ? std::optional(values) : std::nullopt));
  }
  if (options_.model == ScanModel::bernoulli) {
    const JoinedTable controls = load_file(files.controls, "controls", Part::controls, 2);
    read_counts(Part::controls, controls, is_dated(controls, {}));
  }
  const auto has_cases = [&](const ScanCount& row) {
    return row.data_set == set_ && row.count != 0;
  };
  if (!files_->further_sets.empty() && std::ranges::none_of(study_.data.cases, has_cases))
    return leave_out_set(*files.cases);
  if (study_.data.cases.empty())
    throw InputError(files.cases->path, 0, "all its rows are left out");
  ++set_;
}

/// In daily surveillance, one of several may well have nothing to report.
void ScanReader::leave_out_set(const InputFile& cases) {
  ScanData& data = study_.data;
  for (const auto& [part, rows] : {std::pair{Part::cases, &data.cases},
                                   {Part::controls, &data.controls},
                                   {Part::population, &data.population}}) {
    std::erase_if(*rows, [&](const ScanCount& row) { return row.data_set == set_; });
    origin(part).rows.resize(rows->size());
  }
  study_.empty_sets.push_back(study_.set_number(set_));
  if (study_.empty_sets.size() > files_->further_sets.size())
    throw InputError(cases.path, 0, "there are no cases in this data set, or in any other");
  study_.notes.push_back(
      {"empty_data_set", fmt::format("data set {} is left out, since {} has no cases for it",
                                     study_.empty_sets.back(), cases.name)});
}

ScanInput ScanReader::read_files(const SatscanFiles& files) && {
  files_ = &files;
  study_.data.satscan_rounding = timed_;  // SaTScan always has a period, and its bits depend on it
  study_.data.has_coordinates = files.coordinates || !needs_no_places();
  if (study_.data.has_coordinates) read_coordinates_file();
  read_paths();
  if (options_.model == ScanModel::continuous_poisson) return finish();
  read_set({files.cases, files.controls, files.population, options_.layouts});
  for (const SatscanSet& further : files.further_sets) read_set(further);
  return finish();
}

}  // namespace sheaf::formats::detail

namespace sheaf::formats {

ScanInput read_satscan_files(const SatscanFiles& files, const ScanReadOptions& options) {
  return detail::ScanReader(options).read_files(files);
}

ScanPolygon parse_scan_polygon(std::string_view inequalities) {
  std::vector<ScanHalfPlane> sides;
  for (const auto& [a, b, c] : detail::parse_inequalities(inequalities)) sides.push_back({a, b, c});
  return make_scan_polygon(sides);
}

void read_scan_centers(const InputFile& file, ScanInput& input) {
  read_scan_centers(file, {}, input);
}

void read_scan_centers(const InputFile& file, const ScanReadOptions& options, ScanInput& input) {
  const JoinedTable table = detail::load(file, "centers", 1, options.layouts);
  if (std::ssize(table.columns) != input.dimensions) {
    table.fail(0, fmt::format("expected {} coordinates, as the locations have, and nothing else",
                              input.dimensions));
  }
  ScanInput::Origin& origin = input.origins["centers"] = {{.sources = table.sources}};
  input.data.centers.clear();
  for (std::int64_t row = 0; row < table.rows; ++row) {
    const ScanPoint point = detail::point_at(table, 0, row);
    if (options.skip_unknown_locations && !options.region.empty() &&
        !region_holds(options.region, point))
      continue;
    input.data.centers.push_back(point);
    origin.rows.push_back(row);
  }
  if (input.data.centers.empty())
    throw InputError(file.path, 0, "all its centres are outside the region");
}

}  // namespace sheaf::formats
