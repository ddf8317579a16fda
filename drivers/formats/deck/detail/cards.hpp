#pragma once

// A deck as keyword lines with their data, before any is understood.

#include <deque>
#include <string_view>
#include <vector>

#include "sheaf/formats/gmsh.hpp"

namespace sheaf::formats::detail::deck {

struct Place {
  const std::filesystem::path* file = nullptr;
  std::int64_t line = 0;

  [[noreturn]] void fail(const std::string& cause) const { throw InputError(*file, line, cause); }
};

struct Line {
  Place place;
  std::string_view text;
};

/// In capitals, without blanks or quotes, as names and keywords are compared.
std::string normalized(std::string_view text);

/// The values of a line. Blank ones at its end are dropped.
class Fields {
 public:
  explicit Fields(const Line& line);

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] bool has(std::size_t k) const { return k < size() && !values_[k].empty(); }
  [[nodiscard]] std::string_view text(std::size_t k) const {
    return k < size() ? values_[k] : std::string_view();
  }
  [[nodiscard]] std::string name(std::size_t k) const { return normalized(text(k)); }
  /// These two throw InputError. A blank is the default, or an error if there is none.
  [[nodiscard]] double real(std::size_t k, double blank = 0) const;
  [[nodiscard]] int integer(std::size_t k, int blank = -1) const;

  Place place;

 private:
  std::vector<std::string_view> values_;
};

struct Card {
  Place place;
  std::string keyword;  ///< Normalized, as are the parameters.
  std::string written;  ///< For messages.
  std::vector<std::pair<std::string, std::string>> parameters;
  std::vector<Line> lines;

  [[nodiscard]] bool has(std::string_view parameter) const;
  [[nodiscard]] std::string get(std::string_view parameter) const;  ///< Empty if it is absent.
  // These throw InputError.
  [[nodiscard]] std::string need(std::string_view parameter) const;
  [[nodiscard]] double real(std::string_view parameter, double absent) const;
  /// Of one of its lines, or none if it has fewer.
  [[nodiscard]] Fields fields(std::size_t line) const;
  /// Of all its lines, each made up to `width` with zeros if more follow.
  [[nodiscard]] std::vector<double> numbers(std::size_t width) const;
};

struct SourceFile {
  std::filesystem::path path;
  std::string text;
  Checksum checksum;
};

struct Cards {
  std::deque<SourceFile> files;
  std::vector<Card> cards;
};

/// Follows *INCLUDE, and INPUT= on other keywords. Throws InputError.
void read_cards(const std::filesystem::path& path, const GmshReadOptions& options, Cards& read);

}  // namespace sheaf::formats::detail::deck
