#pragma once

#include <memory>

#include "sheaf/kernels/csr_matrix.hpp"

namespace sheaf::detail {

/// y = A x through KokkosKernels, whose slow headers stay behind this class.
template <class Exec>
class CsrProduct {
 public:
  /// x may have `ghosts` more rows than A.
  explicit CsrProduct(const CsrMatrix<Exec>& a, std::int64_t ghosts = 0);
  ~CsrProduct();

  /// The first call for a number of columns may allocate; later ones only launch kernels.
  void apply(const Exec& exec, const MultiVector<Exec, const double>& x,
             const MultiVector<Exec>& y) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sheaf::detail
