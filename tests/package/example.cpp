// Solves -u'' = 1 on a line with the installed library, on this program's own Views.

#include <cmath>
#include <cstdio>
#include <vector>

#include <sheaf/formats/matrix_market.hpp>
#include <sheaf/solvers/linear/cg.hpp>

using Exec = Kokkos::DefaultExecutionSpace;

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Exec exec;
  const int n = 99;
  const std::vector<std::int64_t> offsets{0, 1};
  const sheaf::BandMatrix<Exec> a(exec, n, offsets, sheaf::BandLayout::half);
  const Kokkos::View<double*> b("b", n);
  const Kokkos::View<double*> x("x", n);
  Kokkos::parallel_for(
      "fill", n, KOKKOS_LAMBDA(int i) {
        a(i, 0) = 2;
        if (i + 1 < n) a(i, 1) = -1;
        b(i) = 1;
      });

  sheaf::Cg<Exec> cg(exec, sheaf::make_operator(a), sheaf::make_jacobi(exec, a), {1e-12, 1000});
  const sheaf::CgResult result = cg.solve(exec, b, x);

  const auto u = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, x);
  if (argc > 1) sheaf::formats::write_dense_matrix(argv[1], n, {u.data(), u.size()});
  std::printf("%d iterations, u in the middle = %g\n", result.iterations, u(49));
  return result.converged && std::abs(u(49) - 1250) < 1e-6 ? 0 : 1;
}
