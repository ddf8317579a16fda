// "Converged" means that the answer is good, and the error estimate says how good.

#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "sheaf/formats/matrix_market.hpp"
#include "sheaf/solvers/linear/linear.hpp"
#include "support/files.hpp"
#include "support/notes.hpp"
#include "support/spaces.hpp"

namespace sheaf::test {
namespace {

using testing::Contains;
using testing::DoubleNear;
using testing::Each;
using testing::HasSubstr;
using Values = std::vector<double>;

const std::array every_solver{SolverOptions{Method::cg, Preconditioning::none},
                              SolverOptions{Method::cg, Preconditioning::jacobi},
                              SolverOptions{Method::cg, Preconditioning::ic0},
                              SolverOptions{Method::cg, Preconditioning::amg},
                              SolverOptions{Method::cholesky}};

struct Matrix {
  std::vector<int> offsets{0};
  std::vector<int> columns;
  Values values;

  /// From entry(i, j), within `band` of the diagonal.
  template <class Entry>
  Matrix(int rows, int band, const Entry& entry) {
    for (int i = 0; i < rows; ++i) {
      for (int j = std::max(i - band, 0); j <= std::min(i + band, rows - 1); ++j) {
        columns.push_back(j);
        values.push_back(entry(i, j));
      }
      offsets.push_back(static_cast<int>(columns.size()));
    }
  }

  [[nodiscard]] CsrSpans spans() const { return {offsets, columns, values}; }
};

/// A beam's fourth difference, whose condition number grows as the fourth power of its rows.
Matrix beam(int rows) {
  return {rows, 2, [](int i, int j) { return std::array{6.0, -4.0, 1.0}[std::abs(i - j)]; }};
}

SHEAF_SUITE_ON_EACH_SPACE(Accuracy);

TEST_P(Accuracy, APenaltyRowHidesNothing) {
  for (const int n : {3, 200}) {
    for (const double penalty : {1e12, 1e20, 1e30}) {
      const Matrix a(n, 1, [&](int i, int j) {
        return i != j ? -1 : i == 0 ? penalty : i == n - 1 ? 1 : 2;
      });
      Values b(n);
      b[0] = penalty;
      for (SolverOptions solver : every_solver) {
        for (const double tolerance : {1e-8, 1e-6}) {
          solver.tolerance = tolerance;
          const LinearResult result = solve_linear(GetParam(), {a.spans(), b}, {.solver = solver});
          SCOPED_TRACE(testing::Message() << n << " rows, " << penalty << ", preconditioner "
                                          << static_cast<int>(solver.preconditioner));
          ASSERT_TRUE(result.solve.converged) << result.failure;
          EXPECT_THAT(result.solution, Each(DoubleNear(1, 1e-4)));
        }
      }
    }
  }
}

TEST_P(Accuracy, APartBehindAWeakLinkIsNotMissed) {
  for (const int n : {4, 60}) {
    for (const double weak : {1e-9, 1e-11}) {
      const auto link = [&](int i) { return i == n ? 0 : i == n / 2 ? weak : 1; };
      const Matrix a(n, 1, [&](int i, int j) {
        return i == j ? link(i) + link(i + 1) : -link(std::max(i, j));
      });
      Values b(n);
      b[0] = 1;
      for (const SolverOptions& solver : every_solver) {
        const LinearResult result = solve_linear(GetParam(), {a.spans(), b}, {.solver = solver});
        ASSERT_TRUE(result.solve.converged) << result.failure;
        EXPECT_THAT(result.solution, Each(DoubleNear(1, 1e-3)))
            << n << " rows, " << weak << ", " << static_cast<int>(solver.preconditioner);
      }
    }
  }
}

TEST_P(Accuracy, RandomPenaltiesFixTheirValues) {
  std::mt19937 random(5);
  for (int trial = 0; trial < 20; ++trial) {
    const int n = 20 + static_cast<int>(random() % 80);
    Values penalties(n);
    for (int k = 0; k < 3; ++k) penalties[random() % n] = std::pow(10.0, 10 + random() % 20);
    const Matrix a(n, 1, [&](int i, int j) { return i != j ? -1 : 2.01 + penalties[i]; });
    const LinearResult result =
        solve_linear(GetParam(), {a.spans(), KnownSolution{true, 2, random()}});
    ASSERT_TRUE(result.solve.converged) << result.failure;
    EXPECT_LT(*result.error, 1e-3) << trial;
    EXPECT_LT(result.solve.backward_error, 1e-5) << trial;
  }
}

TEST_P(Accuracy, TheGuardFailsARunThatItCannotFinish) {
  const Matrix a(200, 1, [](int i, int j) { return i != j ? -1 : i == 0 ? 1e20 : 2; });
  Values b(200);
  b[0] = 1e20;
  const LinearResult result =
      solve_linear(GetParam(), {a.spans(), b}, {.solver = {.max_iterations = 5}});
  EXPECT_EQ(result.solve.status, SolveStatus::iteration_limit);
  EXPECT_THAT(result.failure, HasSubstr("a few rows outweigh the rest"));
}

TEST_P(Accuracy, TheBestThatRoundingAllowsSucceedsUnlessAToleranceIsSet) {
  const Matrix a = beam(1000);
  const Values b(1000, 1.0);
  const LinearResult result =
      solve_linear(GetParam(), {a.spans(), b}, {.solver = {Method::cholesky}});
  ASSERT_TRUE(result.solve.converged) << result.failure;
  EXPECT_GT(result.solve.relative_residual, 1e-8);
  EXPECT_LT(result.solve.backward_error, 1e-15);
  EXPECT_THAT(codes(result.notes), Contains("limited_by_rounding"));
  const double middle = 500.0 * 501 * 501 * 502 / 24;  // the quartic that is 0 at two rows each end
  EXPECT_NEAR(result.solution[499] / middle, 1, 10 * result.solve.error_estimate);
  EXPECT_LT(result.solve.error_estimate, 1e-3);

  for (const SolverOptions& strict : {SolverOptions{.method = Method::cholesky, .tolerance = 1e-9},
                                      SolverOptions{.method = Method::cholesky, .strict = true}}) {
    EXPECT_EQ(solve_linear(GetParam(), {a.spans(), b}, {.solver = strict}).solve.status,
              SolveStatus::stagnated);
  }
}

TEST_P(Accuracy, ASingularSystemWithoutASolutionNeverSucceeds) {
  const Matrix a(50, 1, [](int i, int j) {
    const auto spring = [](int k) { return k < 0 || k > 48 ? 0 : 1 + std::sin(k) / 3; };
    return i == j ? spring(i - 1) + spring(i) : -spring(std::min(i, j));
  });
  const Values b(50, 1.0);
  for (SolverOptions solver : every_solver) {
    solver.max_iterations = 2000;
    EXPECT_FALSE(solve_linear(GetParam(), {a.spans(), b}, {.solver = solver}).solve.converged);
  }
}

TEST_P(Accuracy, AnOverflowedNormOfBAcceptsNoGuess) {
  const Matrix a(100, 0, [](int, int) { return 1.0; });
  const Values b(100, 3e307);
  const Values guess(100, 2.7e307);
  for (const Method method : {Method::minres, Method::gmres}) {
    EXPECT_EQ(solve_linear(GetParam(), {a.spans(), b, guess}, {.solver = {method}}).solve.status,
              SolveStatus::overflow);
  }
}

void expect_honest_estimates(Space space, const CsrSpans& a) {
  for (const SolverOptions& solver : every_solver) {
    for (const bool random : {false, true}) {
      const LinearResult result =
          solve_linear(space, {a, KnownSolution{random}}, {.solver = solver});
      SCOPED_TRACE(testing::Message() << a.row_offsets.size() - 1 << " rows, method "
                                      << static_cast<int>(solver.method) << ", preconditioner "
                                      << static_cast<int>(solver.preconditioner) << ", " << random);
      ASSERT_TRUE(result.solve.converged) << result.failure;
      EXPECT_GE(result.solve.error_estimate, *result.error / 10);
      if (*result.error > 1e-2) {
        EXPECT_THAT(codes(result.notes), Contains("large_error_estimate"));
      }
    }
  }
}

TEST_P(Accuracy, TheEstimateIsWithinTenTimesTheErrorOrAbove) {
  for (const int n : {6, 8, 10}) {
    const Matrix hilbert(n, n, [](int i, int j) { return 1.0 / (i + j + 1); });
    expect_honest_estimates(GetParam(), hilbert.spans());
  }
  for (const int n : {100, 400}) expect_honest_estimates(GetParam(), beam(n).spans());
}

// On these, multigrid and ic0 are the inverse but for rounding, which differs from space to space.
// The estimate is no bound: by chance, about one solve in 15,000 misses.
TEST_P(Accuracy, TheEstimateSeldomMissesHoweverTheRoundingFalls) {
  std::mt19937 random(11);
  int misses = 0;
  for (int trial = 0; trial < 1200; ++trial) {
    const int n = 7 + trial % 4;
    const double offset = std::uniform_real_distribution(0.5, 1.5)(random);
    const Matrix cauchy(n, n, [&](int i, int j) { return 1 / (i + j + offset); });
    for (const SolverOptions& solver : every_solver) {
      const LinearResult result =
          solve_linear(GetParam(), {cauchy.spans(), KnownSolution{false}}, {.solver = solver});
      ASSERT_TRUE(result.solve.converged) << result.failure;
      if (!(result.solve.error_estimate >= *result.error / 10)) ++misses;
    }
  }
  EXPECT_LE(misses, 6);
}

TEST_P(Accuracy, TheEstimateHoldsOnPublicMatrices) {
  SHEAF_NEEDS_REFERENCE_DATA();
  for (const std::string name : {"nos2", "1138_bus", "bcsstk14", "bcsstk27", "ani4"}) {
    const auto a = formats::read_sparse_matrix(reference_file("matrices/" + name + ".mtx"));
    expect_honest_estimates(GetParam(), {a.row_offsets, a.columns, a.values});
  }
}

TEST_P(Accuracy, AWellConditionedSystemHasASmallEstimateAndNoNote) {
  for (const SolverOptions& solver : every_solver) {
    const LinearResult result =
        solve_linear(GetParam(), {Stencil{{30, 30}}, KnownSolution{true}}, {.solver = solver});
    EXPECT_LT(result.solve.error_estimate, 1e-4);
    EXPECT_LT(result.solve.backward_error, 1e-6);
    EXPECT_THAT(codes(result.notes), testing::IsEmpty());
  }
}

}  // namespace
}  // namespace sheaf::test
