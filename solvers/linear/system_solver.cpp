#include "sheaf/solvers/linear/detail/system_solver.hpp"

#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/linear/detail/built_in.hpp"
#include "sheaf/solvers/linear/detail/cg_solver.hpp"
#include "sheaf/solvers/linear/detail/hierarchy.hpp"

namespace sheaf::detail {

/// A rank's whole rows, as a source.
template <class Exec, class Matrix>
struct WholeRows {
  Matrix own;
  CsrMatrix<Exec> coupled;

  [[nodiscard]] KOKKOS_FUNCTION std::int64_t rows() const { return own.rows(); }

  template <class Visit>
  KOKKOS_FUNCTION void for_each_in_row(std::int64_t row, Visit&& visit) const {
    own.for_each_in_row(row, visit);
    if (coupled.rows() > 0) coupled.for_each_in_row(row, visit);
  }
};

template <class Exec, class Matrix>
CsrMatrix<Exec> as_csr(const Exec& exec, const Matrix& own, const Coupling<Exec>& coupling) {
  if constexpr (std::is_same_v<Matrix, CsrMatrix<Exec>>) {
    if (coupling.nodes.alone()) return own;
  }
  return to_csr(exec, WholeRows<Exec, Matrix>{own, coupling.entries});
}

template <class Exec>
std::unique_ptr<Iteration<Exec>> make_iteration(const Exec& exec, const SolverOptions& options,
                                                std::shared_ptr<const Operator<Exec>> a,
                                                std::shared_ptr<const Preconditioner<Exec>> m) {
  const CgOptions limits{options.tolerance, options.max_iterations, options.strict};
  switch (options.method) {
    case Method::cg:
      return std::make_unique<CgSolver<Exec>>(exec, std::move(a), std::move(m), limits);
    case Method::cholesky:
      return std::make_unique<CgSolver<Exec>>(exec, std::move(a), std::move(m), limits, true);
  }
  throw std::invalid_argument("unknown method");
}

template <class Exec>
SystemSolver<Exec>::SystemSolver(const Exec& exec, const AnyMatrix<Exec>& matrix,
                                 const Coupling<Exec>& coupling, const SolverOptions& options,
                                 const SystemHints<Exec>& hints)
    : m_(hints.preconditioner) {
  const Communicator& comm = coupling.nodes.communicator();
  const Preconditioning kind = m_ ? Preconditioning::none : options.preconditioner;
  const auto of_own_block = [&](const auto& a) {
    if (options.method == Method::cholesky) {
      m_ = exact_ = make_band_cholesky(exec, a, hints.factor_order, comm);
    } else if (kind == Preconditioning::ic0) {
      const IncompleteCholesky<Exec> factors = make_incomplete_cholesky(exec, a);
      m_ = factors.preconditioner;
      facts_.shift = factors.shift;
    } else if (kind == Preconditioning::jacobi) {
      m_ = make_jacobi(exec, a);
    } else {
      positive_diagonal(exec, a);  // CG can converge on some indefinite matrices by luck
    }
  };
  const auto set_up = [&](const auto& a) {
    if (options.method == Method::cg && kind == Preconditioning::amg) {
      const Multigrid<Exec> multigrid =
          make_multigrid(exec, as_csr(exec, a, coupling), coupling.nodes, hints.near_null_space);
      m_ = multigrid.preconditioner;
      facts_.levels = multigrid.levels;
    } else {
      agree_on_definiteness(comm, coupling.nodes.first() * coupling.width,
                            [&] { of_own_block(a); });
      if (facts_.shift) facts_.shift = reduced(comm, Reduce::max, *facts_.shift);
    }
    iteration_ = make_iteration<Exec>(exec, options, make_operator(exec, a, coupling), m_);
    iteration_->on_iteration = hints.on_iteration;
  };
  std::visit(set_up, matrix);
}

template <class Exec>
CgResult SystemSolver<Exec>::solve(const Exec& exec, const MultiVector<Exec, const double>& b,
                                   const MultiVector<Exec>& x, const Monitor& monitor,
                                   const ActingForces<Exec>& forces) {
  // The iteration then checks the direct solution, and iterates only if it misses the tolerance.
  for (int c = 0; exact_ && c < b.extent_int(1); ++c) {
    if (c > 0) report(monitor, "substitute", static_cast<double>(c) / b.extent_int(1));
    const std::size_t rows = b.extent(0);
    exact_->apply(exec, MultiVector<Exec, const double>(b.data() + c * rows, rows, 1),
                  MultiVector<Exec>(x.data() + c * rows, rows, 1));
  }
  return iteration_->solve(exec, b, x, monitor, forces);
}

template class SystemSolver<Instance>;

}  // namespace sheaf::detail
