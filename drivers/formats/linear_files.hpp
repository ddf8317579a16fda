#pragma once

// The Matrix Market files of a linear system. Link sheaf::io for this.

#include "sheaf/formats/matrix_market.hpp"
#include "sheaf/solvers/linear/linear.hpp"

namespace sheaf::formats {

struct SystemMatrix {
  CsrArrays arrays;
  Notes notes;
  /// It has entries on one side of its diagonal only, as a symmetric matrix with a wrong header
  /// has.
  bool one_triangle = false;
};

struct SystemVectors {
  std::vector<double> values;  ///< Column after column.
  Notes notes;
};

// These refuse from its header a file that has the wrong shape or cannot fit. They throw
// InputError.

/// All ranks call it, and each keeps what LinearOptions::communicator asks of it, or all if
/// `whole`.
[[nodiscard]] SystemMatrix read_system_matrix(const InputFile& file, const Communicator& ranks = {},
                                              bool whole = false);

/// For a matrix of `rows`, which is real since a grid's sizes may multiply past any integer.
/// `columns` is how many there must be, or 0 for any number. One row counts as one column.
[[nodiscard]] SystemVectors read_system_vectors(const InputFile& file, double rows,
                                                std::int64_t columns = 0);

}  // namespace sheaf::formats
