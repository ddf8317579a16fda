#pragma once

#include <cstdint>

#include "sheaf/kernels/communicator.hpp"
#include "sheaf/solvers/space.hpp"

namespace sheaf::detail {

/// What is cheap to know of a system. It is the same on all ranks.
struct SystemTraits {
  Space space = Space::openmp;
  Communicator comm;
  double rows = 0;
  double nonzeros = 0;
  double product_bytes = 0;  ///< Of the matrix, as it is stored.
  std::int64_t half_bandwidth = 0;
  int block = 1;  ///< Unknowns per node.
  bool symmetric = true;
  bool maybe_definite = true;  ///< It is symmetric, and its diagonal is positive.
  bool full_diagonal = true;   ///< No entry of it is zero.
  bool definite = false;       ///< It is an error if it is not.
  double solves = 1;           ///< How many right-hand sides are expected.
};

}  // namespace sheaf::detail
