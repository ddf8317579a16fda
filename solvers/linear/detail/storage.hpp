#pragma once

// Choosing between band and CSR storage.

#include <cstdint>
#include <vector>

#include "sheaf/solvers/linear/options.hpp"
#include "sheaf/solvers/space.hpp"

namespace sheaf::detail {

/// What the choice of storage depends on.
struct Structure {
  double nonzeros = 0;
  std::int64_t half_bandwidth = 0;
  std::int64_t diagonals = 0;
  std::vector<std::int64_t> offsets;  ///< From 0 upwards. Empty if every diagonal is occupied.
};

/// `occupied` is nonzero at the offset of each diagonal that holds entries.
Structure structure_from(const std::vector<std::uint8_t>& occupied, double nonzeros);

Structure with_offsets(double nonzeros, std::vector<std::int64_t> offsets);

/// The time of a product with its dot product, as bytes moved. CSR reads both vectors again for
/// the dot product, and on a device its further launches take as long as some megabytes do.
double product_cost(Space space, Storage storage, std::int64_t rows, const Structure& structure);

/// The storage that `wanted` stands for: itself, or the one with the fastest product.
Storage choose_storage(Space space, Storage wanted, std::int64_t rows, const Structure& structure);

/// The bytes that a solve needs for its matrix, preconditioner and vectors; not for a factor
/// whose size is not yet known.
double solve_bytes(Space space, Storage storage, const SolverOptions& options, std::int64_t rows,
                   const Structure& structure, int right_hand_sides);

}  // namespace sheaf::detail
