#pragma once

// Matrix Market files: coordinate or array, real or integer, general or symmetric, plain or
// gzipped.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "sheaf/formats/file.hpp"

namespace sheaf::formats {

struct MatrixMarketHeader {
  bool coordinate = true;
  bool integer = false;
  bool symmetric = false;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t entries = 0;  ///< That the file lists.
};

struct MatrixMarketReadOptions {
  /// Sees the header before any entry is read. A std::logic_error that it throws, such as
  /// std::length_error, becomes an InputError at the line of the sizes.
  std::function<void(const MatrixMarketHeader&)> accept;
  FileProgress progress;
  /// With the rows cut in `parts` even runs, a coordinate file's entries are dropped as they are
  /// read unless they lie on the diagonal, or their row or column in run `part`.
  int part = 0;
  int parts = 1;
};

/// Compressed rows: both triangles, columns from 0 and ascending.
struct SparseMatrix {
  MatrixMarketHeader header;
  std::vector<int> row_offsets;
  std::vector<int> columns;
  std::vector<double> values;
  std::int64_t repeats = 0;  ///< Entries that were added to an earlier one at the same place.
  Checksum checksum;
  bool unterminated = false;  ///< The last line has no end, so its value may have been cut short.
};

struct DenseMatrix {
  MatrixMarketHeader header;
  std::vector<double> values;  ///< Column after column.
  Checksum checksum;
  bool unterminated = false;  ///< The last line has no end, so its value may have been cut short.
};

// Both readers take either format, parse on all OpenMP threads, and throw InputError.
[[nodiscard]] SparseMatrix read_sparse_matrix(const std::filesystem::path& path,
                                              const MatrixMarketReadOptions& options = {});
[[nodiscard]] DenseMatrix read_dense_matrix(const std::filesystem::path& path,
                                            const MatrixMarketReadOptions& options = {});

/// The line that gives entry (row, column), counted from 0, or 0 if none does. Reads the file
/// again.
[[nodiscard]] std::int64_t find_matrix_entry(const std::filesystem::path& path, std::int64_t row,
                                             std::int64_t column);

struct MatrixMarketWriteOptions {
  bool integer = false;    ///< Every value must then be whole.
  bool symmetric = false;  ///< Only the lower triangle is written.
  FileProgress progress;
};

// Values are written with the fewest digits that read back exactly. A name that ends in .gz is
// gzipped. These throw std::invalid_argument, or std::system_error if the file cannot be written.
void write_sparse_matrix(const std::filesystem::path& path, std::int64_t column_count,
                         std::span<const int> row_offsets, std::span<const int> columns,
                         std::span<const double> values,
                         const MatrixMarketWriteOptions& options = {});
void write_dense_matrix(const std::filesystem::path& path, std::int64_t rows,
                        std::span<const double> values,
                        const MatrixMarketWriteOptions& options = {});

}  // namespace sheaf::formats
