#include "sheaf/formats/scan/detail/reader.hpp"

#include <utility>

#include <fmt/format.h>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/solvers/scan/detail/models.hpp"
#include "sheaf/solvers/scan/region.hpp"

namespace sheaf::formats::detail {
namespace {

/// Where a date's fault becomes that of its row.
template <class Work>
auto at_row(const JoinedTable& table, std::int64_t row, const Work& work) {
  try {
    return work();
  } catch (const std::invalid_argument& error) {
    table.fail(row, error.what());
  }
}

}  // namespace

ScanReader::ScanReader(const ScanReadOptions& options)
    : options_(options),
      temporal_(options.analysis != ScanAnalysis::spatial),
      timed_(options.period.has_value()),
      order_(options.date_order),
      short_order_(options.date_order) {
  if (options.model == ScanModel::permutation && !is_space_time(options.analysis))
    throw DataError("model", "permutation needs a retrospective or prospective analysis");
  if (temporal_ && !timed_) throw DataError("analysis", "this needs the key 'period'");
  if (options.period) calendar_ = ScanCalendar(*options.period, temporal_, order_);
  if (!sheaf::detail::rules_of(options.model).covariates &&
      (options.all_covariates || !options.covariates.empty()))
    throw DataError("data.covariates",
                    fmt::format("the {} model takes no covariates",
                                lowered(sheaf::detail::rules_of(options.model).name)));
  study_.seasonal = options.analysis == ScanAnalysis::seasonal;
  try {
    if (study_.seasonal) static_cast<void>(seasons_of(calendar_.period()));
  } catch (const std::invalid_argument& error) {
    throw DataError("period.step", error.what());
  }
  study_.data.region = options.region;
  study_.data.geographic = options.geographic;
}

bool ScanReader::has_values() const {
  return sheaf::detail::rules_of(options_.model).baseline == sheaf::detail::Baseline::values;
}

bool ScanReader::needs_no_places() const {
  return is_purely_temporal(options_.analysis) || options_.network || options_.neighbors;
}

std::string ScanReader::list_of_locations() const {
  if (files_ == nullptr) return "the table";
  if (files_->coordinates) return files_->coordinates->name;
  return options_.network     ? options_.network->name
         : options_.neighbors ? options_.neighbors->name
                              : "the data";
}

bool ScanReader::skips(const ScanPoint& point) {
  const bool outside = options_.skip_unknown_locations && !options_.region.empty() &&
                       !region_holds(options_.region, point);
  unknown_ += outside ? 1 : 0;
  return outside;
}

ScanInput ScanReader::finish() {
  read_known_risks();
  if (outside_ > 0)
    study_.notes.push_back(
        {"outside_period",
         fmt::format("{} rows are left out, since they are outside the period", outside_)});
  if (unknown_ > 0) {
    study_.notes.push_back(
        {"unknown_locations",
         fmt::format("{} rows are left out, since their locations are not in {}", unknown_,
                     options_.region.empty() ? list_of_locations() : "the region")});
  }
  study_.timed = timed_;
  study_.data.step = calendar_.period().step();
  const std::vector<std::int64_t>& boundaries = study_.data.boundaries = calendar_.boundaries();
  study_.period = calendar_.period();
  study_.generic_times = calendar_.generic();
  if (study_.period.uneven()) {
    study_.notes.push_back(
        {"uneven_period",
         fmt::format("the period is not a whole number of steps, so the first is longer: {} to {}",
                     calendar_.format(boundaries[0]), calendar_.format(boundaries[1] - 1))});
  }
  for (const Part part : {Part::locations, Part::cases, Part::controls, Part::population,
                          Part::network, Part::neighbors, Part::known_risks})
    study_.origins[ScanDataError(part, -1, "").subject()] = std::move(origin(part));
  return std::move(study_);
}

ScanInput::Origin& ScanReader::origin(Part part) {
  return origins_.at(static_cast<std::size_t>(part));
}

void ScanReader::keep_origin(Part part, const JoinedTable& table) {
  JoinedTable& kept = origin(part).table;
  if (set_ == 0) kept = {.place = table.place, .skipped = table.skipped};
  earlier_rows_.at(static_cast<std::size_t>(part)) =
      std::exchange(kept.rows, kept.rows + table.rows);
  kept.sources.insert(kept.sources.end(), table.sources.begin(), table.sources.end());
}

void ScanReader::add(Part part, std::int64_t row, const ScanCount& count) {
  ScanData& data = study_.data;
  (part == Part::cases      ? data.cases
   : part == Part::controls ? data.controls
                            : data.population)
      .push_back(count);
  origin(part).rows.push_back(earlier_rows_.at(static_cast<std::size_t>(part)) + row);
}

void ScanReader::add_location(std::int64_t row, std::string_view id, const ScanPoint& point) {
  study_.data.locations.push_back({std::string(id), point});
  origin(Part::locations).rows.push_back(row);
}

/// Numbered as they first appear.
int ScanReader::stratum(Columns covariates, std::int64_t row) {
  std::string key;
  for (const TableColumn& column : covariates)
    key.append(with_plain_spaces(column.text(row))).push_back('\0');
  return strata_.try_emplace(key, static_cast<int>(strata_.size())).first->second;
}

/// A population that changes needs a period to be summed over.
void ScanReader::take_period_from(const JoinedTable& table, const TableColumn& dates) {
  DateSpan all{INT64_MAX, INT64_MIN};
  for (std::int64_t row = 0; row < table.rows; ++row) {
    const DateSpan span = at_row(
        table, row, [&] { return calendar_.span(dates.text(row), order_of(dates.text(row))); });
    all = {std::min(all.first, span.first), std::max(all.last, span.last)};
  }
  calendar_ = ScanCalendar(all);
  timed_ = true;
  study_.notes.push_back(
      {"period_of_cases", fmt::format("no period is given, so it is that of the cases: {} to {}",
                                      format_date(all.first), format_date(all.last))});
}

/// SaTScan puts the month before the day. Dots suggest the other way round, so they need the key.
DateOrder ScanReader::order_of(std::string_view date) const {
  if (files_ == nullptr || date.find('.') != std::string_view::npos) return order_;
  if (short_order_ != DateOrder::unknown && is_short_date(date)) return short_order_;
  return order_ == DateOrder::day_first ? order_ : DateOrder::month_first;
}

bool ScanReader::date(Part part, const JoinedTable& table, const TableColumn* dates,
                      std::int64_t row, ScanCount& count) {
  const ScanCalendar& period = calendar_;
  count.time = period.boundaries().front();
  if (dates == nullptr || !timed_) return true;
  const std::string_view text = dates->text(row);
  return at_row(table, row, [&] {
    if (part == Part::population) {
      period.date_census(text, order_of(text), count);
    } else if (options_.skip_outside_period && period.misses(period.span(text, order_of(text)))) {
      return ++outside_, false;
    } else {
      count.time = period.case_time(text, order_of(text));
    }
    return true;
  });
}

}  // namespace sheaf::formats::detail

namespace sheaf::formats {

void ScanInput::locate(const DataError& error) const {
  const auto found = origins.find(error.subject());
  if (found == origins.end()) return;
  const auto& [table, rows] = found->second;
  // The caller may have added items, which are in no file.
  if (!error.position().empty()) {
    const auto item = static_cast<std::size_t>(error.position()[0]);
    if (item < rows.size()) table.fail(rows[item], error.what());
    return;
  }
  if (table.sources.size() == 1) throw InputError(table.sources[0].file, 0, error.what());
}

int ScanInput::set_number(int set) const {
  int number = set + 1;
  for (const int empty : empty_sets) number += empty <= number ? 1 : 0;
  return number;
}

double ScanInput::peak_bytes(const ScanPlan& plan) const {
  // A table has a population in each row, even where they have become one census.
  const std::size_t people = data.stepwise_population && !data.population.empty()
                                 ? data.cases.size()
                                 : data.population.size();
  const auto counts = static_cast<double>(data.cases.size() + data.controls.size() + people);
  const auto locations = static_cast<double>(data.locations.size());
  constexpr double origin = 16;    // its file's line and row
  constexpr double reading = 140;  // also its text, itself, and its entry in an index
  return std::max(plan.bytes + origin * (counts + locations), reading * (counts + 2 * locations));
}

}  // namespace sheaf::formats
