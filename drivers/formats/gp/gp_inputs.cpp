#include "sheaf/formats/gp/detail/gp_inputs.hpp"

#include <cmath>
#include <map>

#include <fmt/format.h>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/time/detail/date.hpp"
#include "sheaf/kernels/sphere/detail/longitudes.hpp"

namespace sheaf::formats {
namespace detail {
namespace {

constexpr std::int64_t day = 86'400'000'000'000;
constexpr std::int64_t most_days = 106'650;  // either side of 1970, as times in nanoseconds reach

double to_days(std::int64_t time) {
  const std::int64_t whole = time / day;
  return static_cast<double>(whole) + static_cast<double>(time % day) / day;
}

/// In nanoseconds from midnight in UTC.
std::int64_t read_clock(std::string_view written, const TimeReader& utc) {
  std::string clock(trimmed(written));
  if (clock.find(':') == 1) clock.insert(0, "0");
  const std::string half = lowered(clock.substr(std::max<std::size_t>(clock.size(), 2) - 2));
  if (half != "am" && half != "pm") return utc.read("1970-01-01T" + clock);
  const std::int64_t time = utc.read("1970-01-01T" + clock.substr(0, clock.size() - 2));
  if (time < day / 24 || time >= day / 24 * 13) throw std::invalid_argument("no such hour");
  return time % (day / 2) + (half == "pm" ? day / 2 : 0);
}

double read_days(std::string_view text, DateOrder order, const TimeReader& utc) {
  const std::string_view date = without_time_of_day(text);
  const std::int64_t first = parse_date(date, {order}).first;
  if (std::abs(first) >= most_days)
    throw std::invalid_argument(excerpt(text) + " is not in the years 1678 to 2261");
  if (date.size() == text.size()) return static_cast<double>(first);
  try {
    return to_days(first * day + read_clock(text.substr(date.size() + 1), utc));
  } catch (const std::invalid_argument&) {
    throw std::invalid_argument(excerpt(text) + " has no time of day such as 16:09:05");
  }
}

/// Of a label that is a number, and short enough that no other shares its double.
std::optional<double> number_in(std::string_view label) {
  const std::optional<double> number = label.size() <= 15 ? to_real(label) : std::nullopt;
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::vector<std::string> date_texts(std::span<const double> days) {
  const auto whole = [](double value) { return !(value > std::floor(value)); };
  const bool timed = !std::ranges::all_of(days, whole);
  std::vector<std::string> texts(days.size());
#pragma omp parallel for if (days.size() > 10000)
  for (std::size_t i = 0; i < days.size(); ++i) {
    if (std::abs(days[i]) <= most_days + 2) {
      texts[i] = timed ? format_time(std::llround(days[i] * 86'400'000) * 1'000'000)
                       : format_date(std::llround(days[i]));
    } else if (!std::isnan(days[i])) {
      texts[i] = fmt::format("{}", days[i]);
    }
  }
  return texts;
}

}  // namespace

ColumnRequest DateColumns::request(const std::string& name) {
  return {.name = name,
          .kind = ColumnRequest::Kind::text,
          .convert = [this](std::string_view text) { return convert(trimmed(text)); }};
}

// A spelling that waits is numbered on from no_time, which is far below any time.
std::int64_t DateColumns::convert(std::string_view text) {
  if (text.empty() || is_word_for_missing(text)) return no_time;
  if (text.size() >= 10 && text[4] == '-' && text[7] == '-') {
    try {
      return utc_.read_bound(text, false);
    } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): it waits instead
    }
  }
  const std::lock_guard lock(mutex_);
  const auto [entry, added] =
      cells_.try_emplace(std::string(text), no_time + 1 + std::ssize(spellings_));
  if (added) spellings_.push_back(&entry->first);
  return entry->second;
}

std::optional<std::size_t> DateColumns::waiting(std::int64_t cell) const {
  if (cell == no_time || cell > no_time + std::ssize(spellings_)) return std::nullopt;
  return cell - no_time - 1;
}

DateOrder DateColumns::order_in(const TableColumn& column) const {
  std::vector<bool> tried(spellings_.size());
  for (const std::int64_t cell : column.integers) {
    const std::optional<std::size_t> index = waiting(cell);
    if (!index || tried[*index]) continue;
    tried[*index] = true;
    if (const DateOrder shown = order_shown(*spellings_[*index]); shown != DateOrder::unknown)
      return shown;
  }
  return DateOrder::unknown;
}

std::vector<double> DateColumns::days(const JoinedTable& table, const TableColumn& column,
                                      DateOrder order) const {
  std::vector<double> known(spellings_.size(), NAN);
  std::vector<double> all(column.integers.size(), NAN);
  for (std::int64_t row = 0; row < std::ssize(all); ++row) {
    const std::int64_t cell = column.integers[row];
    const std::optional<std::size_t> index = waiting(cell);
    if (!index) {
      if (cell != no_time) all[row] = to_days(cell);
      continue;
    }
    try {
      if (std::isnan(known[*index])) known[*index] = read_days(*spellings_[*index], order, utc_);
    } catch (const AmbiguousDate& error) {
      table.fail(row, error.what() + std::string("; set 'date_order'"));
    } catch (const std::invalid_argument& error) {
      table.fail(row, error.what());
    }
    all[row] = known[*index];
  }
  return all;
}

std::vector<double> code_labels(const TableColumn& column, std::vector<std::string>& labels) {
  std::unordered_map<std::string_view, double> codes;
  std::vector<const double*> rows(column.ends.size());
  for (std::size_t row = 0; row < rows.size(); ++row)
    rows[row] = &codes.try_emplace(column.text(static_cast<std::int64_t>(row)), NAN).first->second;

  std::map<std::string, std::vector<double*>> sorted;
  for (auto& [text, code] : codes) sorted[with_plain_spaces(trimmed(text))].push_back(&code);
  sorted.erase("");
  std::unordered_map<std::string, std::size_t> known;
  std::multimap<double, std::size_t> numbers;
  for (std::size_t code = 0; code < labels.size(); ++code) {
    known.emplace(labels[code], code);
    if (const auto number = number_in(labels[code])) numbers.emplace(*number, code);
  }
  for (const auto& [label, spellings] : sorted) {
    std::size_t code = labels.size();
    if (const auto found = known.find(label); found != known.end()) {
      code = found->second;
    } else if (const auto number = number_in(label); number && numbers.count(*number) == 1) {
      code = numbers.find(*number)->second;
    } else {
      labels.push_back(label);
    }
    for (double* spelling : spellings) *spelling = static_cast<double>(code);
  }
  std::vector<double> all(rows.size());
  std::ranges::transform(rows, all.begin(), [](const double* code) { return *code; });
  return all;
}

std::string input_name(const GpData& data, std::size_t input) {
  return input < data.input_names.size() ? data.input_names[input] : std::to_string(input + 1);
}

std::vector<std::string> input_texts(const GpFile& file, std::size_t input,
                                     std::span<const double> values) {
  if (kind_of(file.data, input) == GpInputKind::date) return date_texts(values);
  if (input >= file.input_labels.size() || file.input_labels[input].empty()) return {};
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const double code : values)
    texts.push_back(code >= 0 ? file.input_labels[input].at(std::llround(code)) : "");
  return texts;
}

}  // namespace detail

GpInputKind kind_of(const GpData& data, std::size_t input) {
  return input < data.input_kinds.size() ? data.input_kinds[input] : GpInputKind::number;
}

std::optional<std::array<std::size_t, 2>> place_of(const GpData& data) {
  const std::vector<GpInputKind>& kinds = data.input_kinds;
  const std::size_t north = std::ranges::find(kinds, GpInputKind::latitude) - kinds.begin();
  const std::size_t east = std::ranges::find(kinds, GpInputKind::longitude) - kinds.begin();
  if (std::max(north, east) == kinds.size()) return std::nullopt;
  return std::array{north, east};
}

std::array<double, 2> input_range(std::span<const double> values, GpInputKind kind) {
  if (values.empty()) return {};
  const auto [low, high] = std::ranges::minmax(values);
  if (kind != GpInputKind::longitude || !(high - low > 180)) return {low, high};
  // The ends of each degree stand for all of it, which saves sorting them all.
  std::vector<double> ends(std::size_t{2} * 361, NAN);
  for (const double value : values) {
    const double east = value - 360 * std::floor(value / 360);
    if (!(east >= 0 && east <= 360)) continue;
    double* own = &ends[2 * static_cast<std::size_t>(east)];
    if (!(own[0] <= east)) own[0] = east;
    if (!(own[1] >= east)) own[1] = east;
  }
  std::erase_if(ends, [](double end) { return std::isnan(end); });
  const std::array<double, 2> arc = sheaf::detail::longitude_range(ends);
  // Data from all round the Earth have some widest gap too, which is no reason to turn the map.
  return arc[1] - arc[0] + 30 < high - low ? arc : std::array{low, high};
}

std::string input_text(const GpFile& file, std::size_t input, double value) {
  const std::vector<std::string> texts = detail::input_texts(file, input, {&value, 1});
  return texts.empty() ? fmt::format("{}", value) : texts[0];
}

std::string mean_term_name(const GpFile& file, const GpMeanTerm& term) {
  if (term.input < 0) return "constant";
  const std::string name = detail::input_name(file.data, term.input);
  return term.category < 0 ? name : name + "=" + input_text(file, term.input, term.category);
}

}  // namespace sheaf::formats
