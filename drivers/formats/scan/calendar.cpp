#include "sheaf/formats/scan/detail/calendar.hpp"

#include <fmt/format.h>

#include "sheaf/formats/detail/fields.hpp"

namespace sheaf::formats::detail {
namespace {

constexpr std::int64_t largest_generic = 1'000'000'000'000;

ScanDuration read_length(std::string_view given) {
  using Unit = ScanDuration::Unit;
  const std::string text = lowered(given);
  const std::size_t letters = std::min(text.find_first_not_of("0123456789. "), text.size());
  std::string_view digits = std::string_view(text).substr(0, letters);
  const std::int64_t count = letters == 0 ? 1 : to_integer(take_field(digits)).value_or(0);
  std::string unit = text.substr(letters);
  if (unit.size() > 1 && unit.ends_with('s')) unit.pop_back();
  if (count >= 1 && count <= largest_generic && take_field(digits).empty()) {
    if (unit.empty()) return {count, Unit::generic};
    if (unit == "day") return {count, Unit::day};
    if (unit == "week") return {7 * count, Unit::day};
    if (unit == "month") return {count, Unit::month};
    if (unit == "year") return {count, Unit::year};
  }
  throw std::invalid_argument(
      "expected a whole number of days, weeks, months or years, but found " + excerpt(given));
}

/// Calls `work`, and makes `key` the subject of what it refuses.
template <class Work>
auto about(const char* key, const Work& work) {
  try {
    return work();
  } catch (const std::logic_error& error) {
    throw DataError(key, error.what());
  }
}

std::string format_either(std::int64_t time, bool generic) {
  return generic ? std::to_string(time) : format_date(time);
}

/// A length or a percentage, in whole intervals.
int intervals_in(const ScanPeriod& period, std::string_view duration, bool round_up) {
  ScanDuration length;
  if (std::string_view text = duration; text.ends_with('%')) {
    text.remove_suffix(1);
    const double percent = to_real(take_field(text)).value_or(0);
    if (!(percent > 0 && percent <= 100) || !take_field(text).empty())
      throw std::invalid_argument("expected a percentage above 0, up to 100%, but found " +
                                  excerpt(duration));
    length = period.percent(percent);
  } else {
    length = read_length(duration);
  }
  const int count = round_up ? period.intervals_covering(length) : period.intervals_within(length);
  if (count == 0)
    throw std::invalid_argument(excerpt(duration) + " is shorter than one step of the period");
  return count;
}

}  // namespace

ScanCalendar::ScanCalendar(DateSpan days)
    : period_(days.first, days.last), years_({year_of(days.first), year_of(days.last)}) {}

ScanCalendar::ScanCalendar(const ScanPeriodText& text, bool temporal, DateOrder order) {
  if (temporal && text.step.empty())
    throw DataError("period", "a space-time analysis needs the key 'step', such as 1 day");
  const ScanDuration step = text.step.empty()
                                ? ScanDuration()
                                : about("period.step", [&] { return read_length(text.step); });
  generic_ = step.unit == ScanDuration::Unit::generic;
  const std::int64_t first = about("period.from", [&] { return span(text.from, order).first; });
  const std::int64_t last = about("period.to", [&] { return span(text.to, order).last; });
  if (last < first) {
    throw DataError("period.to", fmt::format("the period ends before it starts: {} to {}",
                                             format(first), format(last)));
  }
  if (!generic()) years_ = {year_of(first), year_of(last)};
  period_ = temporal ? about("period.step", [&] { return ScanPeriod(first, last, step); })
                     : ScanPeriod(first, last);
}

std::string ScanCalendar::format(std::int64_t time) const { return format_either(time, generic_); }

DateSpan ScanCalendar::span(std::string_view text, DateOrder order) const {
  if (generic()) {
    const std::optional<std::int64_t> time = to_integer(text);
    if (time && *time >= -largest_generic && *time <= largest_generic) return {*time, *time};
    throw std::invalid_argument(
        excerpt(text) + " is not a whole number within 1e12; for dates, give period.step a unit");
  }
  try {
    return parse_date(without_time_of_day(text), {order, years_});
  } catch (const AmbiguousDate& error) {
    throw std::invalid_argument(fmt::format("{}; set data.date_order to day_first{}", error.what(),
                                            is_short_date(without_time_of_day(text))
                                                ? ", month_first or year_first"
                                                : " or month_first"));
  }
}

std::int64_t ScanCalendar::case_time(std::string_view text, DateOrder order) const {
  const auto [first, last] = span(text, order);
  if (misses({first, last})) {
    throw std::invalid_argument(fmt::format("the date {} is outside the period, {} to {}",
                                            excerpt(text), format(boundaries().front()),
                                            format(boundaries().back() - 1)));
  }
  if (last >= *std::ranges::upper_bound(boundaries(), first)) {
    throw std::invalid_argument("the date " + excerpt(text) +
                                " is too coarse: it does not lie within one step of the period");
  }
  return first;
}

void ScanCalendar::date_census(std::string_view text, DateOrder order, ScanCount& row) const {
  const auto [first, last] = lowered(text) == "unspecified"
                                 ? DateSpan{boundaries().front(), boundaries().front()}
                                 : span(text, order);
  row.whole_day = first == last && !generic();
  row.time = census_day(first, last);
}

}  // namespace sheaf::formats::detail

namespace sheaf::formats {

int ScanInput::max_duration(std::string_view text) const {
  return detail::intervals_in(seasonal ? seasons_of(period) : period, text, false);
}

int ScanInput::min_duration(std::string_view text) const {
  return detail::intervals_in(seasonal ? seasons_of(period) : period, text, true);
}

std::array<std::int64_t, 2> ScanInput::times_of(const ScanPlan& plan,
                                                const ScanCluster& cluster) const {
  if (plan.intervals == 1) return {data.boundaries.front(), data.boundaries.back() - 1};
  const auto within = [&](const std::vector<std::int64_t>& starts) {
    return std::array{starts.at(cluster.first_interval), starts.at(cluster.last_interval + 1) - 1};
  };
  return seasonal ? within(seasons_of(period).boundaries()) : within(data.boundaries);
}

std::string ScanInput::format(std::int64_t time) const {
  return detail::format_either(time, generic_times);
}

}  // namespace sheaf::formats
