#pragma once

#include "input/value.hpp"
#include "sheaf/formats/joined_table.hpp"

namespace sheaf::input {

/// The requested columns of a table that is written in the input, as lists by name.
formats::JoinedTable table_of_values(const Value& values,
                                     const std::vector<formats::ColumnRequest>& requests);

/// Of rows that are written out, each with a value for each request.
formats::JoinedTable table_of_rows(const Value& place, std::span<const Value> rows,
                                   const std::vector<formats::ColumnRequest>& requests);

}  // namespace sheaf::input
