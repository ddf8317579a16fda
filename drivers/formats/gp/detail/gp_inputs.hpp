#pragma once

// Dates and labels as the numbers that a Gaussian process takes, and back.

#include <mutex>
#include <unordered_map>

#include "sheaf/formats/gp_file.hpp"

namespace sheaf::formats::detail {

/// Reads a table's columns of dates. ISO 8601 is converted at once. Other spellings wait for the
/// whole table, which may show whether the day or the month is first.
class DateColumns {
 public:
  /// It lasts as long as this.
  [[nodiscard]] ColumnRequest request(const std::string& name);
  /// The order that the first telling date of a column shows.
  [[nodiscard]] DateOrder order_in(const TableColumn& column) const;
  /// Since 1970; NaN where the date is missing.
  [[nodiscard]] std::vector<double> days(const JoinedTable& table, const TableColumn& column,
                                         DateOrder order) const;

 private:
  std::int64_t convert(std::string_view text);
  [[nodiscard]] std::optional<std::size_t> waiting(std::int64_t cell) const;

  TimeReader utc_{{"UTC"}};
  std::mutex mutex_;
  std::unordered_map<std::string, std::int64_t> cells_;
  std::vector<const std::string*> spellings_;
};

/// The code of each row's label, or NaN if it has none. `labels` gains the new ones, sorted. One
/// that is a known number in another spelling, as 1.0 is for 1, is not new.
std::vector<double> code_labels(const TableColumn& column, std::vector<std::string>& labels);

/// Its number from 1, if it has no name.
std::string input_name(const GpData& data, std::size_t input);

/// The dates or labels of an input, with no text for NaN; nothing for an input of numbers.
std::vector<std::string> input_texts(const GpFile& file, std::size_t input,
                                     std::span<const double> values);

}  // namespace sheaf::formats::detail
