#pragma once

// Tables in memory, by Apache Arrow's C data and stream interfaces.

#include <memory>

#include "sheaf/formats/joined_table.hpp"

// The layouts and the guards are fixed by Arrow's specification, so that any library's own serve.
extern "C" {

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char *format, *name, *metadata;
  std::int64_t flags, n_children;
  ArrowSchema **children, *dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length, null_count, offset, n_buffers, n_children;
  const void** buffers;
  ArrowArray **children, *dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};
#endif
}

namespace sheaf::formats {

struct ArrowOptions {
  std::string place = "the table";  ///< Starts messages.
  TableOptions table;               ///< Of these, the missing values and the rows count.
  bool clocks_are_utc = false;      ///< For times without a zone.
  FileProgress progress{};
};

struct ArrowTable : JoinedTable {
  /// For each request, the Arrow format of its values; empty if the column is absent.
  std::vector<std::string> formats;
};

// Columns are found as in a file: by name in any case, or by number. Nulls, NaN and empty texts are
// missing values. Every rank gets all rows. These throw InputError.

/// Holds one batch at a time, and leaves the stream to the caller to release.
[[nodiscard]] ArrowTable read_arrow_stream(ArrowArrayStream& stream,
                                           const std::vector<ColumnRequest>& requests,
                                           const ArrowOptions& options = {});
[[nodiscard]] ArrowTable read_arrow_batch(const ArrowSchema& schema, const ArrowArray& batch,
                                          const std::vector<ColumnRequest>& requests,
                                          const ArrowOptions& options = {});

}  // namespace sheaf::formats
