#include "sheaf/formats/netcdf/detail/cf_time.hpp"

#include <chrono>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/times.hpp"

namespace sheaf::formats::detail {
namespace {

namespace chrono = std::chrono;

/// Removes a number without a sign, and then one of `marks` if it follows.
double take_number(std::string_view& text, std::string_view marks) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  text.remove_prefix(digits.size());
  if (!text.empty() && marks.find(text[0]) != std::string_view::npos) text.remove_prefix(1);
  return digits.empty() ? 0 : to_real(digits).value_or(0);
}

/// From any fixed day of that calendar.
std::optional<double> day_number(const std::string& calendar, int year, int month, int day) {
  const auto number_in = [&](int y) {
    return chrono::sys_days(chrono::year(y) / month / day).time_since_epoch().count();
  };
  if (calendar == "360_day") return 360 * year + 30 * month + day;
  if (calendar == "noleap" || calendar == "365_day") return 365 * year + number_in(1970);
  if (calendar == "all_leap" || calendar == "366_day") return 366 * year + number_in(1972);
  if (calendar == "proleptic_gregorian" || (calendar == "standard" && year > 1582))
    return number_in(year);
  return std::nullopt;
}

}  // namespace

TimeScale parse_time_units(std::string_view units, std::string_view calendar) {
  const std::string lower = lowered(units);
  const std::string kind =
      calendar.empty() || lowered(calendar) == "gregorian" ? "standard" : lowered(calendar);
  TimeScale unknown{kind + " " + lower};
  std::string_view rest = lower;
  double unit = 0;
  try {
    unit = 1e-9 * static_cast<double>(parse_duration("1 " + std::string(take_field(rest))));
  } catch (const std::invalid_argument&) {  // such as months
    return unknown;
  }
  if (take_field(rest) != "since" || rest.empty()) return unknown;
  rest.remove_prefix(1);
  const double year = take_number(rest, "-");
  const double month = take_number(rest, "-");
  const double day = take_number(rest, " t");
  double clock = 0;
  for (const double part : {3600, 60, 1}) clock += part * take_number(rest, ":");
  std::string_view zone = take_field(rest);
  if (zone.starts_with('-') || zone.starts_with('+')) {
    const int east = zone[0] == '+' ? 1 : -1;
    zone.remove_prefix(1);
    const double hours = take_number(zone, ":");
    if (hours > 23) return unknown;
    clock -= east * (3600 * hours + 60 * take_number(zone, ""));
  }
  if (year > 9999 || month < 1 || month > 12 || day < 1 || day > 31 ||
      !(zone.empty() || zone == "z" || zone == "utc")) {
    return unknown;
  }
  const std::optional<double> days =
      day_number(kind, static_cast<int>(year), static_cast<int>(month), static_cast<int>(day));
  if (!days) return unknown;
  return {kind == "proleptic_gregorian" ? "standard" : kind, 86400 * *days + clock, unit};
}

}  // namespace sheaf::formats::detail
