#pragma once

// A study's period and its intervals, by SaTScan's calendar. Times are days since 1970-01-01, or
// with generic steps any whole numbers.

#include <cstdint>
#include <vector>

namespace sheaf {

struct ScanDuration {
  enum class Unit { generic, day, month, year };

  std::int64_t count = 1;
  Unit unit = Unit::day;
};

/// Its members throw std::invalid_argument.
class ScanPeriod {
 public:
  /// One interval. Both ends are inclusive.
  explicit ScanPeriod(std::int64_t first = 0, std::int64_t last = 0);
  /// Steps count back from the end, and the first takes up what is left over.
  ScanPeriod(std::int64_t first, std::int64_t last, ScanDuration step);

  /// For ScanData::boundaries.
  [[nodiscard]] const std::vector<std::int64_t>& boundaries() const { return boundaries_; }
  /// For ScanData::step.
  [[nodiscard]] ScanDuration step() const { return step_; }
  /// Whether the first interval is longer than a step.
  [[nodiscard]] bool uneven() const { return uneven_; }

  /// A share of the period, rounded down to the step's unit.
  [[nodiscard]] ScanDuration percent(double share) const;
  /// For ScanOptions::max_duration, rounded down; it may be 0.
  [[nodiscard]] int intervals_within(ScanDuration duration) const;
  /// For ScanOptions::min_duration, rounded up.
  [[nodiscard]] int intervals_covering(ScanDuration duration) const;

 private:
  /// The time that is `times` lengths before the end.
  [[nodiscard]] std::int64_t back(ScanDuration length, std::int64_t times) const;
  /// In the step's unit, with the fraction of one that is left over.
  [[nodiscard]] double length() const;

  ScanDuration step_;
  bool uneven_ = false;
  std::vector<std::int64_t> boundaries_;
};

/// The year of a seasonal analysis, in such steps. With generic ones it is the period itself.
[[nodiscard]] ScanPeriod seasons_of(const ScanPeriod& period);

/// The day of a census that is dated by a day, a month or a year, given as its first and last days.
[[nodiscard]] std::int64_t census_day(std::int64_t first, std::int64_t last);

}  // namespace sheaf
