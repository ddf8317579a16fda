// Reading instants: ISO 8601, Unix time and the formats of strptime.

#include "sheaf/formats/time/detail/timestamp.hpp"

#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstring>
#include <optional>

#include <cctz/time_zone.h>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/time/detail/date.hpp"

namespace sheaf::formats {
namespace {

using namespace detail;

namespace chrono = std::chrono;

constexpr std::int64_t giga = 1000000000;
constexpr std::int64_t day = 86400;
constexpr std::int64_t most_seconds = 9214646400;  // 2262-01-01, a little short of 2^63 ns

[[noreturn]] void refuse(std::string_view text, const std::string& cause) {
  throw std::invalid_argument(excerpt(text) + " " + cause);
}

std::int64_t join(std::int64_t seconds, std::int64_t nanoseconds, std::string_view text) {
  if (seconds <= -most_seconds || seconds >= most_seconds)
    refuse(text, "is not in the years 1678 to 2261");
  return seconds * giga + nanoseconds;
}

/// Each member consumes what it recognises.
struct Cursor {
  std::string_view rest;

  bool take(char c) {
    if (rest.empty() || rest[0] != c) return false;
    rest.remove_prefix(1);
    return true;
  }
  [[nodiscard]] bool at_digit() const { return !rest.empty() && rest[0] >= '0' && rest[0] <= '9'; }
  bool digits(int count, int& value) {
    int taken = 0;
    int sum = 0;
    for (; taken < count && taken < std::ssize(rest) && rest[taken] >= '0' && rest[taken] <= '9';
         ++taken)
      sum = 10 * sum + (rest[taken] - '0');
    rest.remove_prefix(taken);
    value = sum;
    return taken == count;
  }
  /// In billionths; finer digits are cut off.
  std::int64_t fraction() {
    if (!take('.') && !take(',')) return 0;
    std::int64_t value = 0;
    for (std::int64_t place = giga / 10; at_digit(); place /= 10, rest.remove_prefix(1))
      value += place * (rest[0] - '0');
    return value;
  }
  /// In days since 1970.
  std::optional<std::int64_t> date() {
    int y = 0, m = 0, d = 0;
    if (!digits(4, y) || rest.empty()) return {};
    const char mark = rest[0];
    const bool marked = take('-') || take('/');
    if (!digits(2, m) || (marked && !take(mark)) || !digits(2, d)) return {};
    const chrono::year_month_day found = chrono::year(y) / m / d;
    if (!found.ok()) return {};
    return chrono::sys_days(found).time_since_epoch().count();
  }
  /// All the rest, in seconds east.
  std::optional<int> offset() {
    if (rest == "Z" || rest == "z" || rest == "UTC" || rest == "GMT") return 0;
    if (rest.starts_with("UTC") || rest.starts_with("GMT")) rest.remove_prefix(3);
    const bool west = take('-');
    int h = 0, m = 0;
    if ((!west && !take('+')) || !at_digit()) return {};
    const bool padded = digits(2, h);
    if ((take(':') || (padded && at_digit())) && !digits(2, m)) return {};
    if (!rest.empty() || h > 23 || m > 59) return {};
    return (west ? -60 : 60) * (60 * h + m);
  }
};

struct Written {
  std::int64_t seconds;
  std::int64_t nanoseconds;
  std::optional<int> offset;
};

[[gnu::flatten, gnu::always_inline]] inline std::optional<Written> to_iso(std::string_view text) {
  Cursor at{text};
  const std::optional<std::int64_t> days = at.date();
  int h = 0, m = 0, s = 0;
  if (!days || !(at.take('T') || at.take(' ') || at.take('t')) || !at.digits(2, h)) return {};
  const bool colons = at.take(':');
  if (!at.digits(2, m)) return {};
  std::int64_t fraction = 0;
  if (colons ? at.take(':') : at.at_digit()) {
    if (!at.digits(2, s)) return {};
    fraction = at.fraction();
  }
  if (m > 59 || s > 60 || (h > 23 && (h > 24 || m + s + fraction > 0))) return {};
  Written written{*days * day + 3600 * h + 60 * m + s, fraction, {}};
  if (at.rest.empty()) return written;
  at.take(' ');
  written.offset = at.offset();
  return written.offset ? std::optional(written) : std::nullopt;
}

/// The days from 1970 to the first of each month, from 1678 to January 2262.
constexpr auto month_starts = [] {
  std::array<std::int32_t, 12 * (2262 - 1678) + 1> days{};
  for (int k = 0; k < std::ssize(days); ++k) {
    const chrono::sys_days first(chrono::year(1678 + k / 12) / (k % 12 + 1) / 1);
    days[k] = static_cast<std::int32_t>(first.time_since_epoch().count());
  }
  return days;
}();

/// The seconds of a text that starts as 2026-01-26T16:09:05 does, which nearly all tables use. It
/// leaves anything unusual to to_iso.
[[gnu::always_inline]] inline bool read_usual_seconds(std::string_view text,
                                                      std::int64_t& seconds) {
  if (text.size() < 19 || (text[10] != 'T' && text[10] != ' ') || text[13] != ':' ||
      text[16] != ':')
    return false;
  static_assert(std::endian::native == std::endian::little);
  using Bytes [[gnu::vector_size(16)]] = std::uint8_t;
  using Pairs [[gnu::vector_size(16)]] = std::uint16_t;
  Bytes start;
  Bytes end;
  std::memcpy(&start, text.data(), sizeof start);
  std::memcpy(&end, text.data() + 3, sizeof end);
  // The fourteen digits, and then the two hyphens, which become zeros.
  const Bytes digits =
      __builtin_shufflevector(start, end, 0, 1, 2, 3, 5, 6, 8, 9, 11, 12, 14, 15, 30, 31, 4, 7) -
      Bytes{48, 48, 48, 48, 48, 48, 48, 48, 48, 48, 48, 48, 48, 48, '-', '-'};
  const Pairs twos = std::bit_cast<Pairs>(digits) * (10 << 8 | 1) >> 8;
  const Pairs fields = twos - Pairs{0, 0, 1, 1, 0, 0, 0, 0};
  const auto faults = std::bit_cast<std::array<std::uint64_t, 2>>(
      std::bit_cast<Pairs>(digits > 9) |
      std::bit_cast<Pairs>(fields > Pairs{99, 99, 11, 30, 23, 59, 59, 0}));
  const unsigned years = 100U * fields[0] + fields[1] - 1678;
  if ((faults[0] | faults[1]) != 0 || years >= 2262 - 1678) return false;
  const std::int32_t* month = &month_starts[12 * years + fields[2]];
  const std::int64_t days = month[0] + fields[3];
  seconds = days * day + (3600 * fields[4] + 60 * fields[5] + fields[6]);
  return days < month[1];
}

std::optional<std::int64_t> to_unix(std::string_view text, std::int64_t stated) {
  Cursor at{text};
  const bool negative = at.take('-');
  if (!at.at_digit()) return {};
  std::int64_t whole = 0;
  const auto [end, error] = std::from_chars(at.rest.data(), at.rest.data() + at.rest.size(), whole);
  at.rest.remove_prefix(end - at.rest.data());
  const std::int64_t fraction = at.fraction();
  if (!at.rest.empty()) return {};
  const std::int64_t unit = stated == 0 ? giga : stated;
  const bool fits = error == std::errc{} && whole < most_seconds * giga / unit;
  // Smaller numbers are more often 20260126, a spreadsheet's days or the seconds since a start.
  if (stated == 0 && (!fits || negative || whole < giga / 10)) {
    refuse(text,
           "cannot be Unix time in seconds from 1973 to 2261; set 'time_unit' to s, ms, us or ns, "
           "or set 'time_format'");
  }
  if (!fits) refuse(text, "is not in the years 1678 to 2261; check 'time_unit'");
  return (negative ? -1 : 1) * (whole * unit + fraction * unit / giga);
}

bool is_missing(std::string_view text) { return text.empty() || is_word_for_missing(text); }

[[noreturn]] void explain(std::string_view text) {
  try {
    parse_date(text.substr(0, text.find_first_of(" T")));
  } catch (const AmbiguousDate&) {
    refuse(text,
           "could have the day or the month first; set 'time_format', such as '%d/%m/%Y %H:%M:%S' "
           "or '%m/%d/%Y %H:%M:%S'");
  } catch (const std::invalid_argument&) {
    refuse(text, "is not a time such as 2026-01-26T16:09:05Z; other forms need 'time_format'");
  }
  refuse(text,
         "is not a date and time such as 2026-01-26T16:09:05Z; other forms need 'time_format'");
}

/// In CCTZ's dialect, where seconds take a fraction and offsets a colon only if asked to.
std::string translate(std::string_view format, std::string& fields) {
  std::string out;
  for (std::size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%') {
      out += format[i];
      continue;
    }
    const char code = ++i < format.size() ? format[i] : '?';
    if (std::string_view("YymdebBaAHIMSpzsFT%").find(code) == std::string_view::npos)
      refuse(format, "may hold only %Y %y %m %b %B %d %e %a %A %H %I %p %M %S %S.%f %z %s %F %T");
    fields += code == 'F' ? "Ymd" : std::string(1, code);
    out += code == 'Y'   ? "%E4Y"
           : code == 'F' ? "%E4Y-%m-%d"
           : code == 'S' ? "%E*S"
           : code == 'T' ? "%H:%M:%E*S"
           : code == 'z' ? "%Ez"
                         : std::string{'%', code};
    if ((code == 'S' || code == 'T') && format.substr(i + 1).starts_with(".%f")) i += 3;
  }
  return out;
}

/// A translated format that takes only the hour 24, which CCTZ refuses, and gives it as 0.
std::string at_end_of_day(std::string_view format) {
  std::string out;
  bool has_hour = false;
  for (std::size_t i = 0; i < format.size(); ++i) {
    const std::string_view field = format.substr(i, format[i] == '%' ? 2 : 1);
    out += field == "%H" ? "24" : field == "%M" ? "00" : field;
    has_hour = has_hour || field == "%H";
    i += field.size() - 1;
  }
  return has_hour ? out : "";
}

/// Not inlined, so that the usual time needs no frame on the stack.
[[gnu::noinline]] std::int64_t read_cell(const TimeReader& reader, std::string_view text,
                                         std::atomic<bool>& doubtful) {
  try {
    const std::int64_t time = reader.read(text);
    if (time >= first_doubtful_time && !doubtful && is_unix_time(text)) doubtful = true;
    return time;
  } catch (const std::invalid_argument& error) {
    if (!has_placeholder_year(text)) throw;
    throw std::invalid_argument(std::string(error.what()) +
                                ". If it stands for no time, list it under 'missing'");
  }
}

}  // namespace

struct TimeReader::Zone {
  std::optional<int> offset;
  cctz::time_zone named;
};

TimeReader::TimeReader(const TimeRules& rules) : unit_(rules.unit) {
  if (const std::string& name = rules.zone; !name.empty()) {
    Zone zone{lowered(name) == "utc" ? 0 : Cursor{name}.offset(), {}};
    // CCTZ would also take a path, or the machine's own zone.
    const bool plain = name[0] >= 'A' && name[0] <= 'Z' && name.find('.') == std::string::npos;
    if (!zone.offset && !(plain && cctz::load_time_zone(name, &zone.named))) {
      if (plain && !cctz::load_time_zone("Europe/London", &zone.named))
        refuse(name, "needs the time zone database; install tzdata, or set TZDIR to its folder");
      refuse(name, "is not a time zone such as UTC, +05:30 or Europe/London");
    }
    zone_ = std::make_shared<Zone>(zone);
  }
  if (rules.format.empty()) return;
  std::string fields;
  format_ = translate(rules.format, fields);
  const auto has = [&](const char* any) { return fields.find_first_of(any) != std::string::npos; };
  if (!has("s") && !(has("Yy") && has("mbB") && has("de")))
    refuse(rules.format, "needs a year, a month and a day, as in '%d/%m/%Y %H:%M:%S'");
  if (has("I") != has("p")) refuse(rules.format, "needs both %I and %p, or neither");
  for (const char code : fields) {
    if (code != '%' && std::ranges::count(fields, code) > 1)
      refuse(rules.format, "repeats a field; %m is the month, and %M the minute");
  }
  const std::string words = lowered(rules.format);
  const std::size_t zone = std::min(words.find("utc"), words.find("gmt"));
  const bool names_utc = zone != std::string::npos;
  if (names_utc && words.find_first_of("+-", zone) == zone + 3)
    refuse(rules.format, "must have %z in place of the offset's sign and digits");
  format_has_offset_ = has("zs") || rules.format.ends_with('Z') || names_utc;
  given_format_ = rules.format;
  end_of_day_format_ = at_end_of_day(format_);
}

std::int64_t TimeReader::from_local(std::int64_t seconds, std::string_view text) const {
  if (!zone_) refuse(text, "has no offset from UTC; set 'time_zone', such as UTC or Europe/London");
  if (zone_->offset) return seconds - *zone_->offset;
  const auto found = zone_->named.lookup(cctz::civil_second() + seconds);
  if (found.kind != cctz::time_zone::civil_lookup::UNIQUE) {
    refuse(text,
           (found.kind == cctz::time_zone::civil_lookup::SKIPPED ? "is skipped" : "is repeated") +
               (" by a clock change in " + zone_->named.name()) + "; write it with its offset");
  }
  return found.pre.time_since_epoch().count();
}

std::int64_t TimeReader::on_clock(std::int64_t time) const {
  if (!zone_) return time;
  const chrono::sys_time<chrono::nanoseconds> instant{chrono::nanoseconds(time)};
  return time + giga * (zone_->offset ? *zone_->offset : zone_->named.lookup(instant).offset);
}

std::int64_t TimeReader::read_formatted(std::string_view text) const {
  // Wide enough that a wild year cannot overflow.
  cctz::time_point<chrono::duration<long double, std::nano>> parsed;
  thread_local std::string copy;
  bool read = cctz::parse(format_, copy.assign(text), cctz::utc_time_zone(), &parsed);
  if (!read && !end_of_day_format_.empty()) {
    read = cctz::parse(end_of_day_format_, copy, cctz::utc_time_zone(), &parsed) &&
           std::fmod(parsed.time_since_epoch().count(), 60.0L * giga) == 0;
    parsed += chrono::hours(24);
  }
  if (!read || copy.find('\0') != std::string::npos)
    refuse(text, "is not a time in the form of 'time_format', " + excerpt(given_format_));
  const long double count = parsed.time_since_epoch().count();
  const auto seconds = static_cast<std::int64_t>(std::clamp(count / giga, -1e12L, 1e12L));
  const auto rest = static_cast<std::int64_t>(count - join(seconds, 0, text));
  if (format_has_offset_) return join(seconds, rest, text);
  const int borrowed = rest < 0 ? 1 : 0;
  return join(from_local(seconds - borrowed, text) + borrowed, rest, text);
}

std::int64_t TimeReader::read(std::string_view text) const {
  if (std::int64_t seconds = 0; format_.empty() && read_usual_seconds(text, seconds)) {
    Cursor at{text.substr(19)};
    const std::int64_t fraction = at.fraction();
    if (at.rest.empty()) return join(from_local(seconds, text), fraction, text);
    if (const std::optional<int> east = at.offset()) return join(seconds - *east, fraction, text);
  }
  text = trimmed(text);
  if (is_missing(text)) return no_time;
  if (!format_.empty()) return read_formatted(text);
  if (const std::optional<Written> iso = to_iso(text)) {
    return join(iso->offset ? iso->seconds - *iso->offset : from_local(iso->seconds, text),
                iso->nanoseconds, text);
  }
  if (const std::optional<std::int64_t> time = to_unix(text, unit_)) return *time;
  explain(text);
}

TimeConverter detail::time_converter(const TimeRules& rules, std::atomic<bool>& doubtful) {
  return [reader = TimeReader(rules), is_iso = rules.format.empty(),
          &doubtful](std::string_view text) {
    if (std::int64_t seconds = 0;
        text.size() == 20 && text[19] == 'Z' && is_iso && read_usual_seconds(text, seconds))
      return seconds * giga;
    return read_cell(reader, text, doubtful);
  };
}

std::int64_t TimeReader::read_bound(std::string_view text, bool last) const {
  Cursor at{text};
  const std::optional<std::int64_t> days = at.date();
  if (!days || !at.rest.empty()) {
    if (!to_iso(text) && !to_unix(text, unit_))
      refuse(text, "is not a time such as 2026-01-26T16:09:05Z, or a date such as 2026-01-26");
    const std::int64_t time = read(text);
    if (unit_ == 0 && is_unix_time(text) && fits_digit_format(time, 0))
      refuse(text, "could be Unix time or a date and hour; write it as in 2026-01-26T16:00Z");
    return time;
  }
  std::int64_t midnight = (*days + (last ? 1 : 0)) * day;
  if (zone_) {
    midnight = zone_->offset ? midnight - *zone_->offset
                             : cctz::convert(cctz::civil_second() + midnight, zone_->named)
                                   .time_since_epoch()
                                   .count();
  }
  return join(midnight, last ? -1 : 0, text);
}

bool detail::has_placeholder_year(std::string_view text) {
  Cursor at{trimmed(text)};
  const bool negative = at.take('-');
  at.take('+');
  int year = 0;
  if (!at.digits(4, year)) return false;
  const std::size_t more = std::min(at.rest.find_first_not_of("0123456789"), at.rest.size());
  at.rest.remove_prefix(more);
  int month = 0;
  return at.take('-') && at.digits(2, month) && at.take('-') &&
         (negative || more > 0 || year < 1678 || year > 2261);
}

bool detail::is_unix_time(std::string_view text) {
  return trimmed(text).find_first_not_of("0123456789.,") == std::string_view::npos;
}

bool detail::fits_digit_format(std::int64_t time, std::size_t format) {
  const std::int64_t number = time / giga;
  if (time < first_doubtful_time || time % giga != 0) return false;
  const auto part = [&](std::int64_t place, int size) {
    return static_cast<int>(number / place % size);
  };
  const auto is_time = [](int year, int month, int date, int hour, int minute) {
    return year >= 1900 && year <= 2099 && (chrono::year(year) / month / date).ok() &&
           minute < 60 && 60 * hour + minute <= 24 * 60;
  };
  if (format == 0)
    return is_time(part(1000000, 10000), part(10000, 100), part(100, 100), part(1, 100), 0);
  if (format == 1) {
    return is_time(2000 + part(100000000, 100), part(1000000, 100), part(10000, 100),
                   part(100, 100), part(1, 100));
  }
  return is_time(part(100, 10000), part(1000000, 100), part(100000000, 100), part(1, 100), 0);
}

}  // namespace sheaf::formats
