#pragma once

#include <cstdint>
#include <memory>

#include "sheaf/kernels/band_matrix.hpp"
#include "sheaf/kernels/communicator.hpp"
#include "sheaf/kernels/csr_matrix.hpp"
#include "sheaf/kernels/views.hpp"

namespace sheaf {

/// A linear map, which Cg needs to be symmetric and positive definite. Derive from it to solve
/// without a stored matrix.
template <class Exec>
class Operator {
 public:
  virtual ~Operator() = default;

  /// The entries of a vector that this process owns.
  [[nodiscard]] virtual std::int64_t rows() const = 0;

  /// Further entries after the owned ones in apply's x, which the operator fills with copies of
  /// values owned elsewhere. They take no part in dot products.
  [[nodiscard]] virtual std::int64_t ghosts() const { return 0; }

  /// The processes that own the other entries. They all solve together.
  [[nodiscard]] virtual Communicator communicator() const { return {}; }

  /// y = A x, in exec's order. x has rows() + ghosts() rows, of which only the ghosts may change.
  virtual void apply(const Exec& exec, const MultiVector<Exec>& x,
                     const MultiVector<Exec>& y) const = 0;
};

/// The operator of a matrix, sharing its storage.
template <class Exec>
[[nodiscard]] std::shared_ptr<Operator<Exec>> make_operator(const BandMatrix<Exec>& a);
template <class Exec>
[[nodiscard]] std::shared_ptr<Operator<Exec>> make_operator(const CsrMatrix<Exec>& a);

}  // namespace sheaf
