// Writing instants in ISO 8601.

#include <array>
#include <chrono>

#include "sheaf/formats/time/detail/timestamp.hpp"

namespace sheaf::formats {
namespace {

namespace chrono = std::chrono;

char* put_digits(std::int64_t value, int count, char after, char* out) {
  for (int i = count - 1; i >= 0; --i, value /= 10) out[i] = static_cast<char>('0' + value % 10);
  out[count] = after;
  return out + count + 1;
}

}  // namespace

char* detail::put_time(std::int64_t time, char* out) {
  const chrono::sys_time<chrono::nanoseconds> instant{chrono::nanoseconds(time)};
  const auto whole = chrono::floor<chrono::seconds>(instant);
  const auto midnight = chrono::floor<chrono::days>(whole);
  const chrono::year_month_day date(midnight);
  const std::int64_t seconds = (whole - midnight).count();
  constexpr std::int64_t giga = 1000000000;
  std::int64_t fraction = (time % giga + giga) % giga;
  out = put_digits(static_cast<int>(date.year()), 4, '-', out);
  out = put_digits(static_cast<unsigned>(date.month()), 2, '-', out);
  out = put_digits(static_cast<unsigned>(date.day()), 2, 'T', out);
  out = put_digits(seconds / 3600, 2, ':', out);
  out = put_digits(seconds / 60 % 60, 2, ':', out);
  out = put_digits(seconds % 60, 2, fraction == 0 ? 'Z' : '.', out);
  if (fraction == 0) return out;
  int count = 9;
  for (; fraction % 1000 == 0; fraction /= 1000) count -= 3;
  return put_digits(fraction, count, 'Z', out);
}

std::string format_time(std::int64_t time) {
  std::array<char, 32> text{};
  return {text.data(), detail::put_time(time, text.data())};
}

}  // namespace sheaf::formats
