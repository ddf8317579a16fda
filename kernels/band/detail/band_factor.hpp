#pragma once

// Band Cholesky. A factor starts as zeros. The caller writes the lower triangle through its slots,
// and calls `factor`. The matrix may be a batch: `systems` of equal size along the diagonal.

#include "sheaf/kernels/detail/parts.hpp"

namespace sheaf::detail {

struct BandShape {
  std::int64_t rows;  ///< Of all the systems.
  std::int64_t half_bandwidth;
  std::int64_t systems = 1;
};

/// For threads. A narrow band is factored from both ends towards the middle, which is the one
/// partition that costs no extra arithmetic. A wide one is LAPACK's, whose BLAS has the threads.
class TwoEndedFactor {
 public:
  /// LAPACK's storage of the rows down to the end of the separator, then that of the rows from the
  /// last up to its start.
  struct Slots {
    double* data;
    std::int64_t rows;
    std::int64_t half;
    std::int64_t middle;  ///< Where the separator starts; `rows` if there is none.

    /// Entry (i, j), for j <= i <= j + half.
    KOKKOS_FUNCTION double& operator()(std::int64_t i, std::int64_t j) const {
      const std::int64_t column = i < middle + half ? j : middle + half + rows - 1 - i;
      return data[column * (half + 1) + i - j];
    }
  };

  TwoEndedFactor(const Host& exec, const BandShape& shape);
  [[nodiscard]] static double bytes(const BandShape& shape);
  [[nodiscard]] const Slots& slots() const { return slots_; }

  /// Returns a row whose pivot is not positive, or -1.
  [[nodiscard]] std::int64_t factor(const Host& exec) const;
  /// Replaces each right-hand side by its solution.
  void solve(const Host& exec, Columns<double> x) const;

 private:
  BandShape shape_;
  Slots slots_;
  Vector<Host> band_;
};

/// For teams, by block cyclic reduction: each level eliminates every other block that is left. That
/// is Cholesky in another order, and so as stable, for six times the arithmetic.
template <class Exec>
class CyclicFactor {
 public:
  /// Each block has a panel of three squares, stored by columns: its own, and those that join the
  /// blocks before and after it, at the level that eliminates it.
  struct Slots {
    double* data;
    std::int64_t rows;
    int size;  ///< Of a block: a multiple of 4.
    int blocks;

    [[nodiscard]] KOKKOS_FUNCTION double* panel(std::int64_t block) const {
      return data + block * 3 * size * size;
    }

    KOKKOS_FUNCTION double& operator()(std::int64_t i, std::int64_t j) const {
      const std::int64_t block = static_cast<unsigned>(j) / static_cast<unsigned>(size);
      const std::int64_t row = i - block * size;
      const std::int64_t column = j - block * size;
      if (row < size) return panel(block)[row + column * 3 * size];
      return block % 2 == 0 ? panel(block)[size + row + column * 3 * size]
                            : panel(block + 1)[size + column + (row - size) * 3 * size];
    }
  };

  /// For at most 2147483647 rows.
  CyclicFactor(const Exec& exec, const BandShape& shape);
  [[nodiscard]] static double bytes(const BandShape& shape);
  [[nodiscard]] const Slots& slots() const { return slots_; }

  /// As TwoEndedFactor's. Only `factor` fences.
  [[nodiscard]] std::int64_t factor(const Exec& exec) const;
  void solve(const Exec& exec, Columns<double> x) const;

 private:
  Slots slots_;
  Vector<Exec> panels_;
};

template <class Exec>
using BandFactor = std::conditional_t<is_host<Exec>, TwoEndedFactor, CyclicFactor<Exec>>;

}  // namespace sheaf::detail
