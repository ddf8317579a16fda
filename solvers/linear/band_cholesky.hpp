#pragma once

#include <memory>

#include "sheaf/solvers/array.hpp"
#include "sheaf/solvers/linear/options.hpp"
#include "sheaf/solvers/space.hpp"

namespace sheaf {

namespace detail {
class BandEngine;
}

/// Which triangle a band holds, as in LAPACK's `pbtrf`. Its column j has entry (i, j) in row i - j
/// of the lower, and in row half_bandwidth + i - j of the upper.
enum class Triangle { lower, upper };

/// The factor of a symmetric positive definite band, or of a batch of them, with nothing around it:
/// no check of the residual and no error estimate. LinearSolver has those. Use it from one thread
/// at a time, and destroy it before Kokkos is finalised.
class BandCholesky {
 public:
  /// `band` has a row for each diagonal, and is not kept. A batch is `systems` bands of one size,
  /// side by side. Places outside a system are not read. Throws std::invalid_argument,
  /// std::length_error, or NotPositiveDefinite with the row counted through the batch.
  BandCholesky(Space space, Array<const double> band, Triangle triangle = Triangle::lower,
               std::int64_t systems = 1);
  BandCholesky(BandCholesky&& other) noexcept;
  BandCholesky& operator=(BandCholesky&& other) noexcept;
  ~BandCholesky();

  /// Each column of b is a right-hand side, with the rows of one system after another. x may be b.
  /// Throws std::invalid_argument for shapes that do not fit.
  void solve(Array<const double> b, Array<double> x);

 private:
  std::int64_t rows_;
  std::unique_ptr<detail::BandEngine> engine_;
};

}  // namespace sheaf
