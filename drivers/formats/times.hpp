#pragma once

// Instants as people write them. Times are nanoseconds since 1970 in UTC, from 1678 to 2261.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "sheaf/formats/tracks.hpp"

namespace sheaf::formats {

/// Of a date in digits that does not start with a four-digit year.
enum class DateOrder { unknown, day_first, month_first, year_first };

struct TimeRules {
  std::string zone;       ///< Of times without an offset: UTC, +05:30 or Europe/London.
  std::string format;     ///< As for strptime; if empty, ISO 8601 or Unix time.
  std::int64_t unit = 0;  ///< Of Unix time, in nanoseconds; 0 takes seconds from 1973 on.
};

/// Everything here throws std::invalid_argument. Threads may share one.
class TimeReader {
 public:
  explicit TimeReader(const TimeRules& rules);

  /// Gives no_time for an empty text, NA and the like.
  [[nodiscard]] std::int64_t read(std::string_view text) const;
  /// The same, but a date alone gives the first or last instant of that day, in the zone or in UTC.
  [[nodiscard]] std::int64_t read_bound(std::string_view text, bool last) const;
  /// What the zone's clocks show at a time, as if that were UTC.
  [[nodiscard]] std::int64_t on_clock(std::int64_t time) const;

 private:
  struct Zone;

  [[nodiscard]] std::int64_t from_local(std::int64_t seconds, std::string_view text) const;
  [[nodiscard]] std::int64_t read_formatted(std::string_view text) const;

  std::shared_ptr<const Zone> zone_;
  std::string given_format_;
  std::string format_;
  std::string end_of_day_format_;  ///< The same, for 24:00; empty if there is no %H.
  bool format_has_offset_ = false;
  std::int64_t unit_;
};

/// Reads "5 minutes", "1.5h" and the like. Throws std::invalid_argument.
std::int64_t parse_duration(std::string_view text);

/// As 2026-01-26T16:09:05.250Z.
std::string format_time(std::int64_t time);

}  // namespace sheaf::formats
