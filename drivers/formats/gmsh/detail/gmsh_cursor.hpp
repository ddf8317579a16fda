#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <omp.h>

#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/formats/file.hpp"

namespace sheaf::formats::detail {

/// Reads the values of a Gmsh file one by one, as text or in binary, and knows where it is.
class GmshCursor {
 public:
  GmshCursor(std::filesystem::path path, std::string_view content)
      : path_(std::move(path)), content_(content), rest_(content) {}

  bool binary = false;    ///< Of the values that follow.
  bool in_bytes = false;  ///< Whether places in the file are byte offsets rather than lines.
  bool wide = true;       ///< Whether a binary size takes 8 bytes rather than 4.
  std::string section;

  [[noreturn]] void fail(const std::string& cause) const {
    const std::string_view before = content_.substr(0, mark_);
    if (in_bytes) throw InputError(path_, 0, fmt::format("at byte {}: {}", before.size(), cause));
    throw InputError(path_, 1 + std::ranges::count(before, '\n'), cause);
  }

  [[nodiscard]] double fraction() const {
    return static_cast<double>(mark_) / static_cast<double>(content_.size());
  }

  /// The next field, on any line; empty at the end of the file.
  std::string_view word() {
    const std::string_view field = take_field(rest_);
    if (!field.empty()) mark_ = field.data() - content_.data();
    return field;
  }

  /// Passes over this word, if it comes next.
  bool skips_word(std::string_view wanted) {
    std::string_view ahead = rest_;
    return take_field(ahead) == wanted && !field().empty();
  }

  std::string_view rest_of_line() {
    line_open_ = false;
    return take_line(rest_);
  }

  /// After text, the line must hold nothing more.
  void end_line() {
    if (binary) return;
    std::string_view line = rest_of_line();
    if (const std::string_view extra = take_field(line); !extra.empty()) {
      fail(fmt::format("unexpected {} at the end of a line in ${}", excerpt(extra), section));
    }
  }

  /// What the file declares as an int.
  int integer() {
    const std::int64_t value = binary ? raw<std::int32_t>() : whole();
    if (value > INT32_MAX || value < -INT32_MAX)
      fail(fmt::format("the number {} is beyond the limit of {}", value, INT32_MAX));
    return static_cast<int>(value);
  }

  /// What the file declares as a size_t.
  std::int64_t size() {
    const std::int64_t value = !binary ? whole()
                               : wide  ? raw<std::int64_t>()
                                       : raw<std::uint32_t>();
    if (value < 0)
      fail(fmt::format("expected a count or a tag in ${}, but found {}", section, value));
    return value;
  }

  /// A number of things that follow. Each takes some bytes, so it cannot exceed what is left.
  std::int64_t count() { return checked_count(size()); }
  [[nodiscard]] std::int64_t checked_count(std::int64_t value) const {
    if (value < 0 || value > std::ssize(rest_) / 2) {
      fail(fmt::format(
          "the file is truncated or damaged: ${} announces {} items, more than the rest can hold",
          section, value));
    }
    return value;
  }

  double real() {
    if (binary) return raw<double>();
    const std::string_view text = field();
    const std::optional<double> value = to_real(text);
    if (!value) fail(not_a_number(text));
    return *value;
  }

  /// Calls read(cursor, row) for rows that are lines, or in binary `bytes` long. Many are read on
  /// all threads, and again on one if that fails, so that the first fault is the one reported.
  template <class Read>
  void rows(std::int64_t count, std::int64_t bytes, const Read& read) {
    constexpr std::int64_t run = 8192;
    std::vector<GmshCursor> starts;
    if (count > 2 * run && omp_get_max_threads() > 1) starts.push_back(*this);
    for (std::int64_t first = 0; first < count && !starts.empty(); first += run)
      starts.emplace_back(starts.back()).skip_rows(std::min(run, count - first), bytes);
    bool sound = !starts.empty();
#pragma omp parallel for schedule(dynamic) reduction(&& : sound) if (sound)
    for (std::int64_t k = 0; k < std::ssize(starts) - 1; ++k) {
      GmshCursor own = starts[k];
      try {
        for (std::int64_t row = k * run; sound && row < std::min(count, (k + 1) * run); ++row)
          read(own, row);
        sound = sound && own.rest_.size() == starts[k + 1].rest_.size();
      } catch (const InputError&) {
        sound = false;
      }
    }
    if (sound) *this = starts.back();
    for (std::int64_t row = 0; !sound && row < count; ++row) read(*this, row);
  }

  void end_section() {
    binary = false;
    const std::string_view found = word();
    if (found.empty()) truncated();
    if (lowered(found) != lowered("$End" + section)) {
      fail(fmt::format(
          "expected $End{}, but found {}; does the section hold more than it announces?", section,
          excerpt(found)));
    }
    take_line(rest_);
  }

  void skip_section() {
    const std::size_t end = rest_.find("$End" + section);
    if (end == std::string_view::npos) truncated();
    rest_.remove_prefix(end);
  }

 private:
  void skip_rows(std::int64_t count, std::int64_t bytes) {
    if (binary) rest_.remove_prefix(std::min(std::ssize(rest_), count * bytes));
    for (std::int64_t row = 0; !binary && row < count; ++row) take_line(rest_);
    mark_ = content_.size() - rest_.size();
  }

  [[noreturn]] void truncated() {
    mark_ = content_.size() - 1;
    fail(fmt::format("the file is truncated: it ends inside ${}", section));
  }

  std::string_view field() {
    const std::size_t previous = mark_;
    const std::string_view text = word();
    if (text.empty() || rest_.empty()) truncated();
    if (line_open_ &&
        content_.substr(previous, mark_ - previous).find('\n') != std::string_view::npos) {
      mark_ = previous;
      fail(fmt::format("the line has too few values for ${}", section));
    }
    if (text.front() == '$')
      fail(fmt::format("${} ends early: it holds less than it announces", section));
    line_open_ = true;
    return text;
  }

  std::int64_t whole() {
    const std::string_view text = field();
    const std::optional<std::int64_t> value = to_integer(text);
    if (!value)
      fail(fmt::format("expected a whole number in ${}, but found {}", section, excerpt(text)));
    return *value;
  }

  template <class T>
  T raw() {
    if (rest_.size() < sizeof(T)) truncated();
    mark_ = rest_.data() - content_.data();
    T value;
    rest_.copy(reinterpret_cast<char*>(&value), sizeof(T));
    rest_.remove_prefix(sizeof(T));
    return value;
  }

  std::filesystem::path path_;
  std::string_view content_;
  std::string_view rest_;
  std::size_t mark_ = 0;  ///< Where the last value began.
  bool line_open_ = false;
};

}  // namespace sheaf::formats::detail
