#include "sheaf/formats/arrow/detail/arrow_cells.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include <fmt/format.h>

#include "sheaf/formats/detail/fields.hpp"

namespace sheaf::formats::detail {
namespace {

using Kind = ArrowType::Kind;

constexpr char wide_decimal = 'D';
__extension__ using Wide = __int128;

/// Buffers need not be aligned.
template <class T>
T load(const void* buffer, std::int64_t index) {
  T value;
  std::memcpy(&value, static_cast<const char*>(buffer) + index * sizeof(T), sizeof(T));
  return value;
}

bool bit(const void* buffer, std::int64_t index) {
  return (load<std::uint8_t>(buffer, index / 8) >> (index % 8) & 1) != 0;
}

bool is_valid(const ArrowArray& array, std::int64_t index) {
  return array.null_count == 0 || array.buffers[0] == nullptr || bit(array.buffers[0], index);
}

template <class T>
T load_as(char layout, const void* buffer, std::int64_t index) {
  switch (layout) {
    case 'g':
      return static_cast<T>(load<double>(buffer, index));
    case 'f':
      return static_cast<T>(load<float>(buffer, index));
    case 'l':
      return static_cast<T>(load<std::int64_t>(buffer, index));
    case 'L':
      return static_cast<T>(load<std::uint64_t>(buffer, index));
    case 'i':
      return load<std::int32_t>(buffer, index);
    case 'I':
      return load<std::uint32_t>(buffer, index);
    case 's':
      return load<std::int16_t>(buffer, index);
    case 'S':
      return load<std::uint16_t>(buffer, index);
    case 'c':
      return load<std::int8_t>(buffer, index);
    case 'C':
      return load<std::uint8_t>(buffer, index);
    case wide_decimal:
      return static_cast<T>(load<Wide>(buffer, index));
    default:
      return bit(buffer, index) ? 1 : 0;
  }
}

/// From "precision,scale" or "precision,scale,bits".
void read_decimal(std::string_view numbers, ArrowType& type) {
  numbers.remove_prefix(numbers.find(',') + 1);
  const std::size_t comma = numbers.find(',');
  const std::string_view bits = comma == std::string_view::npos ? "128" : numbers.substr(comma + 1);
  const std::optional<std::int64_t> digits = to_integer(numbers.substr(0, comma));
  if (!digits || !among(bits, {"32", "64", "128"})) return;
  type.kind = Kind::decimal;
  type.layout = bits == "128" ? wide_decimal : bits == "64" ? 'l' : 'i';
  type.scale = std::pow(10.0, static_cast<double>(*digits));
}

template <class T>
std::string_view written(T value, ArrowCells::Buffer& buffer) {
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr};
}

bool to_nanoseconds(std::int64_t count, std::int64_t unit, std::int64_t& time) {
  constexpr std::int64_t first = -9'214'560'000'000'000'000;  // 1678
  constexpr std::int64_t end = 9'214'646'400'000'000'000;     // 2262
  return !__builtin_mul_overflow(count, unit, &time) && time >= first && time < end;
}

/// The rows that are collected in the cache and appended at once.
constexpr std::int64_t run_rows = 512;

}  // namespace

ArrowType::ArrowType(const ArrowSchema& schema)
    : format(schema.dictionary != nullptr ? schema.dictionary->format : schema.format),
      layout(format[0]),
      code_layout(schema.dictionary != nullptr ? schema.format[0] : '\0') {
  if (format == "n") {
    kind = Kind::null;
  } else if (format == "b") {
    kind = Kind::boolean;
  } else if (among(format, {"c", "C", "s", "S", "i", "I", "l", "L"})) {
    kind = Kind::integer;
  } else if (among(format, {"f", "g"})) {
    kind = Kind::real;
  } else if (among(format, {"u", "U"})) {
    kind = Kind::text;
    layout = format == "u" ? 'i' : 'l';
  } else if (format == "vu") {
    kind = Kind::text_view;
  } else if (format.starts_with("d:")) {
    read_decimal(std::string_view(format).substr(2), *this);
  } else if (among(format, {"tdD", "tdm"})) {
    kind = Kind::time;
    layout = format == "tdD" ? 'i' : 'l';
    unit = format == "tdD" ? 86'400'000'000'000 : 1'000'000;
  } else if (among(format.substr(0, 4), {"tss:", "tsm:", "tsu:", "tsn:"})) {
    kind = Kind::time;
    layout = 'l';
    unit = format[2] == 's'   ? 1'000'000'000
           : format[2] == 'm' ? 1'000'000
           : format[2] == 'u' ? 1000
                              : 1;
    zone = format.substr(4);
  }
}

std::int64_t ArrowCells::find(std::int64_t row) const {
  std::int64_t at = first_ + row;
  if (type_.kind == Kind::null || !is_valid(column_, at)) return -1;
  if (type_.code_layout == 0) return at;
  at = load_as<std::int64_t>(type_.code_layout, column_.buffers[1], at);
  return at >= 0 && at < values_.length && is_valid(values_, at + values_.offset)
             ? at + values_.offset
             : -1;
}

std::span<const double> ArrowCells::doubles(std::int64_t rows) const {
  if (type_.format != "g" || type_.code_layout != 0) return {};
  const bool whole = column_.null_count == 0 || column_.buffers[0] == nullptr;
  if (!whole || reinterpret_cast<std::uintptr_t>(column_.buffers[1]) % alignof(double) != 0)
    return {};
  return {static_cast<const double*>(column_.buffers[1]) + first_, static_cast<std::size_t>(rows)};
}

double ArrowCells::number(std::int64_t at) const {
  if (type_.kind != Kind::text && type_.kind != Kind::text_view) {
    const auto value = load_as<double>(type_.layout, values_.buffers[1], at);
    return type_.kind == Kind::decimal ? value / type_.scale : value;
  }
  Buffer unused;
  const std::string_view field = text(at, unused);
  if (field.empty() || is_word_for_missing(field)) return NAN;
  if (const std::optional<double> value = to_real(field)) return *value;
  throw std::invalid_argument(not_a_number(field));
}

std::int64_t ArrowCells::time(std::int64_t at) const {
  const auto count = load_as<std::int64_t>(type_.layout, values_.buffers[1], at);
  if (count == no_time) return no_time;  // NumPy's NaT
  std::int64_t time = 0;
  if (!to_nanoseconds(count, type_.unit, time))
    throw std::invalid_argument("the time is not in the years 1678 to 2261");
  return time;
}

std::string_view ArrowCells::text(std::int64_t at, Buffer& buffer) const {
  const void* data = values_.buffers[1];
  switch (type_.kind) {
    case Kind::text: {
      const auto* characters = static_cast<const char*>(values_.buffers[2]);
      return trimmed({characters + load_as<std::int64_t>(type_.layout, data, at),
                      characters + load_as<std::int64_t>(type_.layout, data, at + 1)});
    }
    case Kind::text_view: {  // a length, then up to 12 bytes, or else a prefix, a buffer and a
                             // place
      const auto word = [&](int k) { return load<std::int32_t>(data, 4 * at + k); };
      const char* start = word(0) <= 12
                              ? static_cast<const char*>(data) + 16 * at + 4
                              : static_cast<const char*>(values_.buffers[2 + word(2)]) + word(3);
      return trimmed({start, start + word(0)});
    }
    case Kind::boolean:
      return bit(data, at) ? "true" : "false";
    case Kind::integer:
      return type_.layout == 'L' ? written(load<std::uint64_t>(data, at), buffer)
                                 : written(load_as<std::int64_t>(type_.layout, data, at), buffer);
    case Kind::decimal:
      // Databases keep long identifiers so, and a double would merge them.
      if (type_.scale == 1)
        return {buffer.data(),
                fmt::format_to(buffer.data(), "{}", load_as<Wide>(type_.layout, data, at))};
      [[fallthrough]];
    default: {
      // Whole numbers turn real in a column with gaps, and must not get an exponent.
      const double value = number(at);
      if (std::abs(value) < 9e18 && value == std::trunc(value))
        return written(static_cast<std::int64_t>(value), buffer);
      return std::isnan(value) ? "" : written(value, buffer);
    }
  }
}

[[gnu::flatten]] std::int64_t ArrowCells::append_times(std::int64_t rows,
                                                       std::vector<std::int64_t>& times) const {
  if (type_.kind != Kind::time || type_.layout != 'l' || type_.code_layout != 0) return 0;
  const void* const data = column_.buffers[1];
  const std::int64_t unit = type_.unit;
  std::array<std::int64_t, run_rows> run;
  for (std::int64_t row = 0; row < rows; row += run_rows) {
    const std::int64_t at = first_ + row;
    const std::int64_t most = std::min(run_rows, rows - row);
    std::int64_t count = 0;
    while (count < most && is_valid(column_, at + count) &&
           to_nanoseconds(load<std::int64_t>(data, at + count), unit, run[count]))
      ++count;
    times.insert(times.end(), run.begin(), run.begin() + count);
    if (count < most) return row + count;
  }
  return rows;
}

[[gnu::flatten]] std::int64_t ArrowCells::append_texts(std::int64_t rows,
                                                       TableColumn& column) const {
  // Most labels are few: small whole numbers, or positions in a dictionary. Each is written once.
  const char layout = type_.code_layout != 0        ? type_.code_layout
                      : type_.kind == Kind::integer ? type_.layout
                                                    : '\0';
  if (layout == 0 || type_.kind == Kind::null || type_.kind == Kind::time || rows < run_rows)
    return 0;
  struct Known {
    std::int64_t code = 0;
    std::int64_t size = 0;  ///< 0 until it is used.
    Buffer text{};
  };
  std::vector<Known> known(std::bit_ceil<std::uint64_t>(std::min<std::int64_t>(rows / 32, 16384)));
  const std::uint64_t mask = known.size() - 1;
  const void* const codes = column_.buffers[1];
  std::array<char, run_rows * sizeof(Buffer)> characters;
  std::array<std::int64_t, run_rows> ends;
  for (std::int64_t row = 0; row < rows; row += run_rows) {
    const std::int64_t most = std::min(run_rows, rows - row);
    const std::int64_t before = std::ssize(column.characters);
    std::int64_t count = 0;
    std::int64_t size = 0;
    for (std::int64_t at = first_ + row; count < most && is_valid(column_, at); ++count, ++at) {
      const auto code = load_as<std::int64_t>(layout, codes, at);
      Known& label = known[code & mask];
      if (label.code != code || label.size == 0) [[unlikely]] {
        Buffer buffer;
        const std::int64_t found = find(row + count);
        const std::string_view written = found < 0 ? "" : text(found, buffer);
        if (written.empty() || written.size() > buffer.size()) break;
        label.code = code;
        label.size = std::ssize(written);
        std::ranges::copy(written, label.text.begin());
      }
      std::memcpy(&characters[size], label.text.data(), sizeof(Buffer));
      ends[count] = before + (size += label.size);
    }
    column.characters.append(characters.data(), size);
    column.ends.insert(column.ends.end(), ends.begin(), ends.begin() + count);
    if (count < most) return row + count;
  }
  return rows;
}

}  // namespace sheaf::formats::detail
