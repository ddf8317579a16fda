#pragma once

// The study period and its dates, as text.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sheaf/formats/scan_files.hpp"
#include "sheaf/formats/time/detail/date.hpp"

namespace sheaf::formats::detail {

/// Times are day numbers, or generic whole numbers.
class ScanCalendar {
 public:
  /// One interval that holds the time 0.
  ScanCalendar() = default;
  /// One interval.
  explicit ScanCalendar(DateSpan days);
  /// In intervals of its step, if `temporal`. Throws DataError.
  ScanCalendar(const ScanPeriodText& text, bool temporal, DateOrder order);

  [[nodiscard]] const std::vector<std::int64_t>& boundaries() const { return period_.boundaries(); }
  [[nodiscard]] const ScanPeriod& period() const { return period_; }
  [[nodiscard]] bool generic() const { return generic_; }
  [[nodiscard]] std::string format(std::int64_t time) const;

  /// Whether they lie wholly outside the period.
  [[nodiscard]] bool misses(DateSpan days) const {
    return days.last < boundaries().front() || days.first >= boundaries().back();
  }

  // These three throw std::invalid_argument.
  [[nodiscard]] DateSpan span(std::string_view text, DateOrder order) const;
  /// The date must lie within one interval.
  [[nodiscard]] std::int64_t case_time(std::string_view text, DateOrder order) const;
  /// Sets the row's time, and whether it is dated by day.
  void date_census(std::string_view text, DateOrder order, ScanCount& row) const;

 private:
  ScanPeriod period_;
  bool generic_ = false;
  std::optional<std::array<int, 2>> years_;
};

}  // namespace sheaf::formats::detail
