#include "sheaf/solvers/linear/detail/system_solver.hpp"

#include "sheaf/kernels/detail/band_cholesky.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/linear/detail/built_in.hpp"

namespace sheaf::detail {

template <class Exec>
std::int64_t half_bandwidth(const Exec& /*exec*/, const BandMatrix<Exec>& a) {
  return a.half_bandwidth();
}

template <class Exec>
std::int64_t half_bandwidth(const Exec& exec, const CsrMatrix<Exec>& a) {
  std::int64_t result = 0;
  Kokkos::parallel_reduce(
      "sheaf::half_bandwidth", Range<Exec>(exec, 0, a.rows()),
      KOKKOS_LAMBDA(std::int64_t i, std::int64_t& most) {
        a.for_each_in_row(i, [&](std::int64_t j, double) { most = Kokkos::max(most, j - i); });
      },
      Kokkos::Max<std::int64_t>(result));
  return std::max<std::int64_t>(result, 0);
}

/// The matrix in LAPACK's band storage, one row of the upper triangle after another.
template <class Exec, class Matrix>
Vector<Exec> pack_band(const Exec& exec, const Matrix& a, std::int64_t width) {
  const auto band = allocate<double>(exec, "sheaf::Cholesky::band", a.rows() * width);
  Kokkos::parallel_for(
      "sheaf::Cholesky::pack", Range<Exec>(exec, 0, a.rows()), KOKKOS_LAMBDA(std::int64_t i) {
        for (std::int64_t k = 0; k < width; ++k) band(i * width + k) = 0;
        a.for_each_in_row(i, [&](std::int64_t j, double value) {
          if (j >= i) band(i * width + j - i) = value;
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
  BandCholesky(const Exec& exec, const Matrix& a) : half_bandwidth_(half_bandwidth(exec, a)) {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Cholesky::factor");
    const double bytes = 8 * static_cast<double>(a.rows()) * (half_bandwidth_ + 1.0);
    for (const Space space : {Space::openmp, space_of<Exec>}) {
      require_memory(space, bytes, "the Cholesky factor");
    }
    band_ = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{},
                                                pack_band(exec, a, half_bandwidth_ + 1));
    if (const std::int64_t row = factor_band({band_.data(), band_.size()}, half_bandwidth_)) {
      throw NotPositiveDefinite("Cholesky pivot", row - 1);
    }
  }

  void apply(const Exec& exec, const MultiVector<Exec, const double>& r,
             const MultiVector<Exec>& z) const override {
    Kokkos::deep_copy(exec, z, r);
    exec.fence();
    const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, z);
    for (int c = 0; c < z.extent_int(1); ++c) {
      solve_factored_band({band_.data(), band_.size()}, half_bandwidth_,
                          {&host(0, c), host.extent(0)});
    }
    Kokkos::deep_copy(z, host);
  }

 private:
  std::int64_t half_bandwidth_;
  Vector<Host> band_;
};

template <class Exec>
SystemSolver<Exec>::SystemSolver(const Exec& exec, const AnyMatrix<Exec>& matrix,
                                 const SolverOptions& options) {
  const auto set_up = [&](const auto& a) {
    std::shared_ptr<Preconditioner<Exec>> m;
    if (options.method == Method::cholesky) {
      m = exact_ = std::make_shared<BandCholesky<Exec>>(exec, a);
    } else if (options.preconditioner == Preconditioning::ic0) {
      const IncompleteCholesky<Exec> factors = make_incomplete_cholesky(exec, a);
      m = factors.preconditioner;
      facts_.shift = factors.shift;
    } else if (options.preconditioner == Preconditioning::jacobi) {
      m = make_jacobi(exec, a);
    } else {
      positive_diagonal(exec, a);  // CG can converge on some indefinite matrices by luck
    }
    cg_.emplace(exec, make_operator(a), m, CgOptions{options.tolerance, options.max_iterations});
  };
  std::visit(set_up, matrix);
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
