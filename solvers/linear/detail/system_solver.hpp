#pragma once

#include <optional>
#include <variant>

#include "sheaf/solvers/linear/cg.hpp"
#include "sheaf/solvers/linear/detail/coupling.hpp"
#include "sheaf/solvers/linear/multigrid.hpp"

namespace sheaf::detail {

template <class Exec>
using AnyMatrix = std::variant<BandMatrix<Exec>, CsrMatrix<Exec>>;

/// What a caller may know about its matrix.
template <class Exec>
struct SystemHints {
  NearNullSpace<Exec> near_null_space;
  Vector<Exec> row_weights;  ///< See Cg::weigh_rows.
  bool reorder = false;      ///< A direct solve of a CsrMatrix should look for a narrower order.
};

/// The method and preconditioner that SolverOptions name, set up once for many solves. On several
/// ranks, both Cholesky factorisations are of each rank's own block.
template <class Exec>
class SystemSolver {
 public:
  /// Throws NotPositiveDefinite, or std::length_error if a Cholesky factor cannot fit.
  SystemSolver(const Exec& exec, const AnyMatrix<Exec>& matrix, const Coupling<Exec>& coupling,
               const SolverOptions& options, const SystemHints<Exec>& hints = {});

  [[nodiscard]] CgResult solve(const Exec& exec, const MultiVector<Exec, const double>& b,
                               const MultiVector<Exec>& x, const Monitor& monitor);

  [[nodiscard]] const PreconditionerFacts& facts() const { return facts_; }

 private:
  std::shared_ptr<Preconditioner<Exec>> exact_;
  PreconditionerFacts facts_;
  std::optional<Cg<Exec>> cg_;
};

}  // namespace sheaf::detail
