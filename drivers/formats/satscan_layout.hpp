#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sheaf::formats {

/// How to find the fields of one of SaTScan's files in a file of another layout, as SaTScan's
/// import wizard describes it.
struct SatscanLayout {
  bool dbase = false;
  char separator = ' ';  ///< A space stands for runs of spaces and tabs.
  char quote = '"';
  std::int64_t skip = 0;  ///< Lines before the rows, with any header.
  /// For each field, a column from 1; or `one` for a count of 1, `row` for an id made of the row's
  /// number, or `unspecified` for a census without a date. All the columns, if there are none.
  std::vector<std::string> fields;
};

}  // namespace sheaf::formats
