#pragma once

#include <functional>
#include <optional>

#include "sheaf/kernels/sparse/detail/mumps.hpp"
#include "sheaf/solvers/linear/detail/system_traits.hpp"
#include "sheaf/solvers/linear/options.hpp"

namespace sheaf::detail {

/// An order that keeps a factor sparse. It is found once, and serves all matrices of a pattern.
using FillOrder = std::optional<std::vector<int>>;

/// A sparse factor on the host, by MUMPS in METIS's order. Nothing is done until it is asked for.
/// All ranks make the same calls, and throw SingularMatrix and NotPositiveDefinite alike.
class SparseFactor {
 public:
  SparseFactor(SystemTraits traits, std::function<Triplets()> entries,
               std::shared_ptr<FillOrder> order = nullptr);

  [[nodiscard]] FactorSize predict();
  /// Frees all but the prediction and the order.
  void release();

  /// Also throws std::length_error. Without `keeps`, only negative_pivots may follow.
  void factor(bool keeps = true);
  [[nodiscard]] Factorization kind() const;
  /// Of a symmetric matrix: how many eigenvalues are negative.
  [[nodiscard]] std::int64_t negative_pivots() const { return mumps_->negative_pivots(); }

  /// Replaces this rank's rows of some right-hand sides by those of the solutions.
  void solve(std::span<double> own, int columns, bool transposed);

 private:
  void analyse(bool keeps);

  SystemTraits traits_;
  std::function<Triplets()> source_;
  std::shared_ptr<FillOrder> order_;
  Pivoting pivoting_;
  Triplets entries_;
  std::optional<Mumps> mumps_;
  std::optional<FactorSize> size_;
};

}  // namespace sheaf::detail
