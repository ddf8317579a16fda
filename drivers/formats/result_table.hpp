#pragma once

// Results as tables in memory, for a caller that wants no files.

#include <variant>

#include "sheaf/formats/table.hpp"

namespace sheaf::formats {

/// Is shown a table, whose columns last for the call.
using TableSink = std::function<void(const std::vector<OutputColumn>&)>;

struct ResultColumn {
  struct Times {
    std::vector<std::int64_t> nanoseconds;  ///< Since 1970 in UTC, or no_time.
  };
  struct Labels {
    std::vector<std::int32_t> positions;  ///< In the names.
    std::vector<std::string> names;
  };

  std::string name;
  std::variant<std::vector<double>, std::vector<std::int64_t>, std::vector<std::string>, Times,
               Labels>
      values;
};

using ResultTable = std::vector<ResultColumn>;

[[nodiscard]] inline ResultTable copy_table(const std::vector<OutputColumn>& columns) {
  ResultTable table;
  for (const auto& [name, numbers, texts] : columns) {
    if (texts.empty()) {
      table.push_back({name, std::vector(numbers.begin(), numbers.end())});
    } else {
      table.push_back({name, std::vector(texts.begin(), texts.end())});
    }
  }
  return table;
}

}  // namespace sheaf::formats
