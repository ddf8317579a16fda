#pragma once

// SaTScan's case, control, population, coordinates and grid files, and the like.

#include <filesystem>
#include <span>

#include "sheaf/formats/satscan_layout.hpp"
#include "sheaf/formats/table.hpp"

namespace sheaf::formats::detail {

/// Takes a row's line, from 1, and its fields.
using RowSink = std::function<void(std::int64_t, std::span<const std::string_view>)>;

/// Reads the rows that are not blank, from text that may be gzipped or from dBase. Quotes hold a
/// field with separators. With `ragged`, a row may end before its layout does. Throws InputError.
Checksum read_satscan_rows(const std::filesystem::path& path, const SatscanLayout& layout,
                           const FileProgress& progress, const RowSink& sink, bool ragged = false);

/// The same as columns of text. All rows have the same number of fields, at least `least_fields`.
/// There may be no rows.
Table read_satscan_file(const std::filesystem::path& path, int least_fields,
                        const FileProgress& progress = {}, const SatscanLayout& layout = {});

}  // namespace sheaf::formats::detail
