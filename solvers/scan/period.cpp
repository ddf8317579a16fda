#include "sheaf/solvers/scan/period.hpp"

#include <algorithm>
#include <chrono>

#include "sheaf/solvers/detail/checks.hpp"

namespace sheaf {
namespace {

namespace chrono = std::chrono;
using detail::require;
using Unit = ScanDuration::Unit;

constexpr std::size_t most_intervals = 100000;
constexpr std::int64_t largest_time = 1'000'000'000'000;

bool by_months(Unit unit) { return unit == Unit::month || unit == Unit::year; }

chrono::year_month_day date_of(std::int64_t day) { return chrono::sys_days(chrono::days(day)); }

chrono::year_month month_of(std::int64_t day) { return date_of(day).year() / date_of(day).month(); }

std::int64_t first_day(chrono::year_month month) {
  return chrono::sys_days(month / 1).time_since_epoch().count();
}

unsigned days_in(chrono::year_month month) {
  return static_cast<unsigned>((month / chrono::last).day());
}

}  // namespace

ScanPeriod::ScanPeriod(std::int64_t first, std::int64_t last) {
  require(first <= last, "the period ends before it starts");
  require(first >= -largest_time && last <= largest_time, "times must lie within 1e12");
  boundaries_ = {first, last + 1};
}

ScanPeriod::ScanPeriod(std::int64_t first, std::int64_t last, ScanDuration step)
    : ScanPeriod(first, last) {
  require(step.count >= 1 && step.count <= 7 * largest_time, "a step is from 1 to 7e12 units");
  require(!by_months(step.unit) || (first >= -4'000'000 && last <= 4'000'000),
          "steps of months or years need days within 4 million of 1970");
  step_ = step;
  std::vector<std::int64_t> starts{last + 1};
  while (back(step_, std::ssize(starts)) >= first) {
    require(starts.size() <= most_intervals, "this makes more than the limit of 100,000 intervals");
    starts.push_back(back(step_, std::ssize(starts)));
  }
  require(starts.size() >= 3, "the period must hold at least two steps");
  uneven_ = starts.back() != first;
  starts.back() = first;
  boundaries_.assign(starts.rbegin(), starts.rend());
}

std::int64_t ScanPeriod::back(ScanDuration length, std::int64_t times) const {
  const std::int64_t count = length.count * times * (length.unit == Unit::year ? 12 : 1);
  const std::int64_t end = boundaries_.back();
  if (!by_months(length.unit) || count == 0) return end - count;
  // 20,000 years reach before any date, and stay within the calendar's range.
  const chrono::year_month month =
      month_of(end) - chrono::months(std::min<std::int64_t>(count, 240000));
  // As in SaTScan, steps that start on a month's last day keep to the 31st, except from a leap day,
  // and a day that a month lacks becomes the first of the next.
  const auto own = static_cast<unsigned>(date_of(end).day());
  const unsigned day = own == days_in(month_of(end)) && own != 29 ? 31 : own;
  return first_day(month) + std::min(day - 1, days_in(month));
}

double ScanPeriod::length() const {
  const std::int64_t start = boundaries_.front();
  if (!by_months(step_.unit)) return static_cast<double>(boundaries_.back() - start);
  const ScanDuration unit{1, step_.unit};
  std::int64_t whole = 0;
  while (back(unit, whole + 1) >= start) ++whole;
  if (back(unit, whole) == start) return static_cast<double>(whole);
  // As a share of the month or the year in which the period starts.
  const chrono::year_month month = month_of(start);
  const unsigned days =
      step_.unit == Unit::month ? days_in(month) : (month.year().is_leap() ? 366 : 365);
  return static_cast<double>(whole + 1) - static_cast<double>(start - back(unit, whole + 1)) / days;
}

ScanDuration ScanPeriod::percent(double share) const {
  require(share > 0 && share <= 100, "a percentage is above 0, up to 100", share);
  const double part = length() * share / 100;
  return {static_cast<std::int64_t>(part * (1 + 1e-15)), step_.unit};
}

int ScanPeriod::intervals_within(ScanDuration duration) const {
  require(duration.count >= 0 && duration.count <= 7 * largest_time,
          "a duration is from 0 to 7e12 units");
  require((duration.unit == Unit::generic) == (step_.unit == Unit::generic),
          "this and period.step must both have a unit, such as days, or neither");
  const std::int64_t start = back(duration, 1);
  int count = 0;
  while (count + 1 < std::ssize(boundaries_) && back(step_, count + 1) >= start) ++count;
  return count;
}

int ScanPeriod::intervals_covering(ScanDuration duration) const {
  const int count = intervals_within(duration);
  return back(step_, count) > back(duration, 1) ? count + 1 : count;
}

ScanPeriod seasons_of(const ScanPeriod& period) {
  const ScanDuration step = period.step();
  require(step.count == 1 && step.unit != Unit::year,
          "a seasonal analysis needs steps of one day, one month or one generic unit");
  const auto starts_a_month = [](std::int64_t day) { return day == first_day(month_of(day)); };
  require(step.unit != Unit::month || std::ranges::all_of(period.boundaries(), starts_a_month),
          "a seasonal analysis by month needs a period of whole calendar months");
  return step.unit == Unit::generic ? period : ScanPeriod(0, 364, step);  // 1970, no leap year
}

std::int64_t census_day(std::int64_t first, std::int64_t last) {
  if (first == last) return first;
  return last - first > 31 ? first_day(month_of(first) + chrono::months(6)) : first + 14;
}

}  // namespace sheaf
