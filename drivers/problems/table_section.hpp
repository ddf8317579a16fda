#pragma once

// The keys, and the loading, of every section that names a table.

#include <string>
#include <vector>

#include "run/job.hpp"
#include "sheaf/formats/joined_table.hpp"

namespace sheaf::drivers {

/// `file`, which is not marked required, then `own`, then the keys that say how to read it.
/// `starter` is the `values` that `sheaf init` shows, if any. `texts` lets them hold text columns.
std::vector<input::Key> table_keys(std::vector<input::Key> own, const std::string& starter = {},
                                   bool texts = false);

/// Fails if the section says how to read a table's file, or has one of `own`.
void refuse_table_keys(const input::Value& section, std::initializer_list<const char*> own,
                       const std::string& cause);

/// What those of these keys that are present say.
formats::ColumnNames column_names(const input::Value& section,
                                  std::initializer_list<const char*> roles);

/// The section's files, or its values.
formats::TableSource table_source(run::Job& job, const input::Value& section);

/// Whether the section has `values`, or a table in memory as its `file`.
bool names_no_file(const input::Value& section);

}  // namespace sheaf::drivers
