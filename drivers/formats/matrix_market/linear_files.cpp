#include "sheaf/formats/linear_files.hpp"

#include <fmt/format.h>

#include "sheaf/kernels/ranks/detail/collectives.hpp"

namespace sheaf::formats {
namespace {

Notes notes_on_end(const InputFile& file, bool unterminated) {
  if (!unterminated) return {};
  return {{"unterminated_file",
           file.name +
               " does not end its last line; if it was truncated there, its last value is wrong"}};
}

bool has_one_triangle(const CsrArrays& a, const Communicator& ranks) {
  std::array<std::int64_t, 2> sides{};
  for (int i = 0; i + 1 < std::ssize(a.row_offsets) && sides[0] + sides[1] < 2; ++i) {
    for (int k = a.row_offsets[i]; k < a.row_offsets[i + 1]; ++k) {
      if (a.columns[k] != i && a.values[k] != 0) sides[a.columns[k] > i ? 1 : 0] = 1;
    }
  }
  sheaf::detail::reduce_all(ranks, sheaf::detail::Reduce::max, sides);
  return sides[0] != sides[1];
}

}  // namespace

SystemMatrix read_system_matrix(const InputFile& file, const Communicator& ranks, bool whole) {
  const Communicator sharing = whole ? Communicator() : ranks;
  const auto accept = [&](const MatrixMarketHeader& header) {
    if (header.rows != header.columns) {
      throw std::invalid_argument(
          fmt::format("the matrix must be square, but is {} x {}", header.rows, header.columns));
    }
    // The entries as listed and as compressed rows, and the vectors of a solve.
    const double bytes =
        ((header.symmetric ? 40.0 : 28.0) * header.entries + 56.0 * header.rows) / sharing.size();
    sheaf::detail::require_memory(
        Space::openmp, bytes,
        fmt::format("a matrix of {} rows and {} entries", header.rows, header.entries), sharing);
  };
  SparseMatrix read =
      read_sparse_matrix(file.path, {accept, file.progress, sharing.rank(), sharing.size()});
  const std::int64_t of_all =
      sheaf::detail::reduced(ranks, sheaf::detail::Reduce::sum, read.repeats);
  file.on_read(read.checksum);
  Notes notes = notes_on_end(file, read.unterminated);
  if (const std::int64_t repeats = whole ? read.repeats : of_all; repeats > 0) {
    notes.push_back({"repeated_entries",
                     fmt::format("{} entries of {} repeat an earlier place, and were added to it",
                                 repeats, file.name)});
  }
  CsrArrays arrays{std::move(read.row_offsets), std::move(read.columns), std::move(read.values)};
  const bool one_triangle = has_one_triangle(arrays, ranks);
  return {std::move(arrays), notes, one_triangle};
}

SystemVectors read_system_vectors(const InputFile& file, double rows, std::int64_t columns) {
  const auto accept = [&](const MatrixMarketHeader& header) {
    const bool row_vector = header.rows == 1 && static_cast<double>(header.columns) == rows;
    if (static_cast<double>(header.rows) != rows && !row_vector) {
      throw std::invalid_argument(
          fmt::format("this has {} rows, but the matrix has {}", header.rows, rows));
    }
    if (const std::int64_t found = row_vector ? 1 : header.columns;
        columns != 0 && found != columns) {
      throw std::invalid_argument(
          fmt::format("this has {} columns, but the right-hand side has {}", found, columns));
    }
    sheaf::detail::require_memory(Space::openmp, 16.0 * header.rows * header.columns,
                                  "reading these vectors");
  };
  DenseMatrix read = read_dense_matrix(file.path, {accept, file.progress});
  file.on_read(read.checksum);
  return {std::move(read.values), notes_on_end(file, read.unterminated)};
}

}  // namespace sheaf::formats
