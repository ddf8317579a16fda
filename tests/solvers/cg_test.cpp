#include <numeric>

#include "../support/spaces.hpp"
#include "sheaf/kernels/band/detail/generators.hpp"
#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/solvers/linear/cg.hpp"

namespace sheaf::detail {
namespace {

using Exec = Instance;

/// 3 x[i] - x[i - 1] - x[i + 1] on a ring, whose two ends meet through ghosts.
struct Ring final : Operator<Exec> {
  static constexpr int n = 101;

  [[nodiscard]] std::int64_t rows() const override { return n; }
  [[nodiscard]] std::int64_t ghosts() const override { return 2; }

  void apply(const Exec& exec, const MultiVector<Exec>& x,
             const MultiVector<Exec>& y) const override {
    Kokkos::parallel_for(
        "halo", Range<Exec>(exec, 0, 2),
        KOKKOS_LAMBDA(std::int64_t g) { x(n + g, 0) = x(g * (n - 1), 0); });
    Kokkos::parallel_for(
        "ring", Range<Exec>(exec, 0, n), KOKKOS_LAMBDA(std::int64_t i) {
          y(i, 0) = 3 * x(i, 0) - x(i + 1, 0) - x(i == 0 ? n + 1 : i - 1, 0);
        });
  }
};

struct Identity final : Preconditioner<Exec> {
  mutable int uses = 0;

  void apply(const Exec& exec, const MultiVector<Exec, const double>& r,
             const MultiVector<Exec>& z) const override {
    ++uses;
    Kokkos::deep_copy(exec, z, r);
  }
};

Vector<Exec> unit(int rows, int at) {
  std::vector<double> b(rows, 0.0);
  b[at] = 1;
  return upload(Exec{}, "b", b);
}

SHEAF_SPACE_TEST(Cg, SolvesWithTheUsersOwnOperatorAndPreconditioner) {
  const Exec exec;
  for (const auto& m : {std::shared_ptr<Identity>(), std::make_shared<Identity>()}) {
    Cg<Exec> cg(exec, std::make_shared<Ring>(), m, {1e-13, 100});
    const auto x = zeros<double>(exec, "x", Ring::n);
    const CgResult result = cg.solve(exec, unit(Ring::n, 0), x);
    EXPECT_TRUE(result.converged);
    EXPECT_EQ(result.history.size(), result.iterations + 1U);
    // The Green's function is ((3 - sqrt 5) / 2)^distance / sqrt 5.
    const std::vector<double> u = download(exec, x);
    EXPECT_NEAR(u[0], 1 / std::sqrt(5.0), 1e-12);
    EXPECT_NEAR(u[Ring::n - 1], (3 - std::sqrt(5.0)) / 2 / std::sqrt(5.0), 1e-12);
  }
}

SHEAF_SPACE_TEST(Cg, CanBeReusedWithOtherVectorsAndRepeatsItselfExactly) {
  const Exec exec;
  const auto a = to_csr(exec, StencilRows{40, 40, 1, false, 4});
  const auto shared = make_operator(a);
  Cg<Exec> cg(exec, shared, make_jacobi(exec, a));
  const auto first = zeros<double>(exec, "first", 1600);
  const auto second = zeros<double>(exec, "second", 1600);
  const CgResult once = cg.solve(exec, unit(1600, 5), first);
  EXPECT_TRUE(once.converged);
  EXPECT_EQ(cg.solve(exec, unit(1600, 5), first).iterations, 0);

  const auto b = allocate<double>(exec, "b", 1600, 3);
  fill(exec, b, 1);
  shared->apply(exec, b, zeros<double>(exec, "y", 1600, 3));  // must not disturb what cg recorded
  fill(exec, first, 0);
  EXPECT_EQ(cg.solve(exec, unit(1600, 5), first).history, once.history);
  EXPECT_EQ(cg.solve(exec, b, zeros<double>(exec, "x", 1600, 3)).columns.size(), 3U);

  EXPECT_EQ(cg.solve(exec, unit(1600, 5), second).history, once.history);
  EXPECT_EQ(download(exec, first), download(exec, second));
}

SHEAF_SPACE_TEST(Cg, StopsExactlyAtTheIterationLimit) {
  const Exec exec;
  const std::vector<std::int64_t> offsets{0, 1};
  const auto a = to_band(exec, StencilRows{5000, 1, 1, false, 2}, offsets, BandLayout::half);
  for (const int limit : {0, 1, 17, 1500}) {
    Cg<Exec> cg(exec, make_operator(a), nullptr, {1e-8, limit});
    const CgResult result = cg.solve(exec, unit(5000, 0), zeros<double>(exec, "x", 5000));
    EXPECT_EQ(result.status, SolveStatus::iteration_limit);
    ASSERT_EQ(result.iterations, limit);
    // On this system the residual after k iterations is exactly 1 / (k + 1).
    for (int k = 0; k <= limit; ++k) ASSERT_NEAR(result.history[k], 1.0 / (k + 1), 1e-12) << k;
    EXPECT_NEAR(result.relative_residual, 1.0 / (limit + 1), 1e-12);
  }
}

// Such rows stand for the rollers of an elastic body.
SHEAF_SPACE_TEST(Cg, DoesNotSolveOnForARowThatOnlySaysZero) {
  const Exec exec;
  constexpr int n = 40;
  std::vector<int> offsets(n + 1);
  std::vector<double> values(n);
  std::iota(offsets.begin(), offsets.end(), 0);
  for (int i = 0; i < n; ++i) values[i] = 1 + 0.01 * i;
  const Vector<Exec, int> steps = upload(exec, "offsets", offsets);
  const CsrMatrix<Exec> a{steps, Kokkos::subview(steps, std::pair(0, n)),
                          upload(exec, "values", values)};
  std::vector<double> b(n, 1.0);
  b[0] = 0;
  const auto m = std::make_shared<Identity>();
  Cg<Exec> cg(exec, make_operator(a), m, {1e-8, 100, false, true});
  const CgResult result = cg.solve(exec, upload(exec, "b", b), unit(n, 0));
  EXPECT_TRUE(result.converged);
  EXPECT_EQ(m->uses, result.iterations + 2);  // two for the estimate
}

SHEAF_SPACE_TEST(Cg, RefusesBadArguments) {
  const Exec exec;
  EXPECT_THROW(Cg<Exec>(exec, nullptr), std::invalid_argument);
  EXPECT_THROW(Cg<Exec>(exec, std::make_shared<Ring>(), nullptr, {NAN, 1}), std::invalid_argument);
  Cg<Exec> cg(exec, std::make_shared<Ring>());
  EXPECT_THROW((void)cg.solve(exec, unit(5, 0), unit(Ring::n, 0)), std::invalid_argument);
}

}  // namespace
}  // namespace sheaf::detail
