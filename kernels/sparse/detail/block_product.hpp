#pragma once

#include "sheaf/kernels/sparse/detail/graph.hpp"

namespace sheaf::detail {

/// A block matrix in single precision, for preconditioners: it moves half the bytes. Its blocks
/// are 1 x 1, or have sides that are 2 and 3, or 3 and 6, in any combination.
template <class Exec>
struct CompactMatrix {
  Graph<Exec> graph;
  Vector<Exec, float> values;
  int height = 1;
  int width = 1;
};

/// y = of_product * M x + of_x * x + of_y * y + of_b * b. Terms with a zero weight are not read.
struct Combination {
  double of_product = 1;
  double of_x = 0;
  double of_y = 0;
  double of_b = 0;
  const double* b = nullptr;
};

/// For teams: `lanes` threads share each scalar row.
template <class Exec>
void block_product_teams(const Exec& exec, const CompactMatrix<Exec>& m, const double* x, double* y,
                         const Combination& weights, int team_size, int lanes);

inline constexpr int woven_vectors = 8;

/// For threads: the same on `woven_vectors` vectors, whose entries alternate, in one pass over M.
template <class Exec>
void block_product_woven(const Exec& exec, const CompactMatrix<Exec>& m, const double* x, double* y,
                         const Combination& weights);

/// Picks the kernel and shape that suit the space.
template <class Exec>
void block_product(const Exec& exec, const CompactMatrix<Exec>& m, const double* x, double* y,
                   const Combination& weights);

}  // namespace sheaf::detail
