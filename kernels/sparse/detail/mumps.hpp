#pragma once

// The calls to MUMPS. On several ranks, all make the same calls and get the same outcome.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "sheaf/kernels/communicator.hpp"

namespace sheaf::detail {

/// A rank's entries of a matrix, from 1 as Fortran counts. Those at one place add up. Of a
/// symmetric matrix there is one triangle.
struct Triplets {
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<double> values;  ///< May be empty for an analysis.
};

enum class Pivoting {
  general,    ///< LU
  none,       ///< For a matrix that should be positive definite.
  symmetric,  ///< LDL'
};

struct FactorSize {
  double entries = 0;
  double flops = 0;
  double bytes = 0;  ///< On the rank that needs most, at the peak.
};

class Mumps {
 public:
  [[nodiscard]] static bool built_in();

  /// Loads the library on first use. Throws std::invalid_argument if there is none.
  Mumps(const Communicator& comm, std::int64_t size, Pivoting pivoting);
  ~Mumps();

  /// `position` is where each row goes, from 1, on the first rank; or is empty, for minimum fill.
  /// Each `block` of rows stays together in it, and needs no pivots from outside. Without
  /// `keeps_factor` only the inertia is wanted. Returns false if the pattern is singular.
  [[nodiscard]] bool analyse(const Triplets& entries, std::span<const int> position, int block,
                             bool keeps_factor);
  [[nodiscard]] FactorSize size() const;

  /// Of the entries that were analysed. Returns false at a zero pivot.
  [[nodiscard]] bool factor(const Triplets& entries);
  [[nodiscard]] std::int64_t negative_pivots() const;

  /// Replaces whole right-hand sides, which only the first rank has, by their solutions.
  void solve(double* columns, int count, bool transposed);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sheaf::detail
