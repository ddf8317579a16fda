#include "sheaf/solvers/linear/detail/system_solver.hpp"

#include "sheaf/kernels/detail/convert.hpp"
#include "sheaf/kernels/detail/lapack.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/linear/detail/built_in.hpp"
#include "sheaf/solvers/linear/detail/hierarchy.hpp"
#include "sheaf/solvers/linear/detail/layout.hpp"

namespace sheaf::detail {

/// Where each row goes; empty if none moves.
template <class Exec>
struct Order {
  Vector<Exec, int> position;

  KOKKOS_FUNCTION std::int64_t operator()(std::int64_t row) const {
    return position.size() == 0 ? row : position(row);
  }
};

template <class Exec, class Matrix>
std::int64_t half_bandwidth(const Exec& exec, const Matrix& a, const Order<Exec>& order) {
  if constexpr (std::is_same_v<Matrix, BandMatrix<Exec>>) return a.half_bandwidth();
  std::int64_t result = 0;
  Kokkos::parallel_reduce(
      "sheaf::half_bandwidth", Range<Exec>(exec, 0, a.rows()),
      KOKKOS_LAMBDA(std::int64_t i, std::int64_t& most) {
        a.for_each_in_row(
            i, [&](std::int64_t j, double) { most = Kokkos::max(most, order(j) - order(i)); });
      },
      Kokkos::Max<std::int64_t>(result));
  return std::max<std::int64_t>(result, 0);
}

/// The matrix in LAPACK's band storage, one row of the upper triangle after another.
template <class Exec, class Matrix>
Vector<Exec> pack_band(const Exec& exec, const Matrix& a, const Order<Exec>& order,
                       std::int64_t width) {
  const auto band = allocate<double>(exec, "sheaf::Cholesky::band", a.rows() * width);
  Kokkos::parallel_for(
      "sheaf::Cholesky::pack", Range<Exec>(exec, 0, a.rows()), KOKKOS_LAMBDA(std::int64_t i) {
        double* row = &band(order(i) * width);
        for (std::int64_t k = 0; k < width; ++k) row[k] = 0;
        a.for_each_in_row(i, [&](std::int64_t j, double value) {
          if (order(j) >= order(i)) row[order(j) - order(i)] = value;
        });
      });
  exec.fence();
  return band;
}

/// The exact inverse, applied on the host.
template <class Exec>
class BandCholesky final : public Preconditioner<Exec> {
 public:
  template <class Matrix>
  BandCholesky(const Exec& exec, const Matrix& a, [[maybe_unused]] bool reorder)
      : half_bandwidth_(half_bandwidth(exec, a, Order<Exec>{})) {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Cholesky::factor");
    Order<Exec> order;
    if constexpr (std::is_same_v<Matrix, CsrMatrix<Exec>>) {
      if (reorder) order = narrower_order(exec, a);
    }
    const double bytes = 8 * static_cast<double>(a.rows()) * (half_bandwidth_ + 1.0);
    for (const Space space : {Space::openmp, space_of<Exec>}) {
      require_memory(space, bytes, "the Cholesky factor");
    }
    check_band_size(a.rows(), half_bandwidth_);
    band_ = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{},
                                                pack_band(exec, a, order, half_bandwidth_ + 1));
    if (const std::int64_t row = factor_band({band_.data(), band_.size()}, half_bandwidth_)) {
      throw NotPositiveDefinite("the Cholesky pivot", position_.empty() ? row - 1 : -1);
    }
  }

  void apply(const Exec& exec, const MultiVector<Exec, const double>& r,
             const MultiVector<Exec>& z) const override {
    Kokkos::deep_copy(exec, z, r);
    exec.fence();
    const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, z);
    std::vector<double> column(host.extent(0));
    const auto place = [&](std::size_t i) { return position_.empty() ? i : position_[i]; };
    for (int c = 0; c < z.extent_int(1); ++c) {
      for (std::size_t i = 0; i < column.size(); ++i) column[place(i)] = host(i, c);
      solve_factored_band({band_.data(), band_.size()}, half_bandwidth_, column);
      for (std::size_t i = 0; i < column.size(); ++i) host(i, c) = column[place(i)];
    }
    Kokkos::deep_copy(z, host);
  }

 private:
  Order<Exec> narrower_order(const Exec& exec, const CsrMatrix<Exec>& a) {
    std::vector<int> position = reverse_cuthill_mckee(on_host(exec, a));
    Order<Exec> order{upload(exec, "sheaf::Cholesky::order", position)};
    const std::int64_t width = half_bandwidth(exec, a, order);
    if (width >= half_bandwidth_) return {};
    half_bandwidth_ = width;
    position_ = std::move(position);
    return order;
  }

  std::int64_t half_bandwidth_;
  std::vector<int> position_;
  Vector<Host> band_;
};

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
SystemSolver<Exec>::SystemSolver(const Exec& exec, const AnyMatrix<Exec>& matrix,
                                 const Coupling<Exec>& coupling, const SolverOptions& options,
                                 const SystemHints<Exec>& hints) {
  const Communicator& comm = coupling.nodes.communicator();
  std::shared_ptr<Preconditioner<Exec>> m;
  const auto of_own_block = [&](const auto& a) {
    if (options.method == Method::cholesky) {
      m = exact_ = std::make_shared<BandCholesky<Exec>>(exec, a, hints.reorder);
    } else if (options.preconditioner == Preconditioning::ic0) {
      const IncompleteCholesky<Exec> factors = make_incomplete_cholesky(exec, a);
      m = factors.preconditioner;
      facts_.shift = factors.shift;
    } else if (options.preconditioner == Preconditioning::jacobi) {
      m = make_jacobi(exec, a);
    } else {
      positive_diagonal(exec, a);  // CG can converge on some indefinite matrices by luck
    }
  };
  const auto set_up = [&](const auto& a) {
    if (options.method == Method::cg && options.preconditioner == Preconditioning::amg) {
      const Multigrid<Exec> multigrid =
          make_multigrid(exec, as_csr(exec, a, coupling), coupling.nodes, hints.near_null_space);
      m = multigrid.preconditioner;
      facts_.levels = multigrid.levels;
    } else {
      agree_on_definiteness(comm, coupling.nodes.first() * coupling.width,
                            [&] { of_own_block(a); });
      if (facts_.shift) facts_.shift = reduced(comm, Reduce::max, *facts_.shift);
    }
    cg_.emplace(exec, make_operator(exec, a, coupling), m,
                CgOptions{options.tolerance, options.max_iterations});
  };
  std::visit(set_up, matrix);
  cg_->weigh_rows(hints.row_weights);
}

template <class Exec>
CgResult SystemSolver<Exec>::solve(const Exec& exec, const MultiVector<Exec, const double>& b,
                                   const MultiVector<Exec>& x, const Monitor& monitor) {
  // CG then checks the direct solution, and iterates only if it misses the tolerance.
  if (exact_) exact_->apply(exec, b, x);
  return cg_->solve(exec, b, x, monitor);
}

template class SystemSolver<Instance>;

}  // namespace sheaf::detail
