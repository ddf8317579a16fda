#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "sheaf/solvers/linear/linear.hpp"
#include "support/files.hpp"
#include "support/spaces.hpp"

namespace sheaf::test {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::HasSubstr;
using testing::Pointwise;
using Values = std::vector<double>;

constexpr std::array storages{Storage::half_band, Storage::full_band, Storage::csr};
constexpr std::array preconditioners{Preconditioning::none, Preconditioning::jacobi,
                                     Preconditioning::ic0, Preconditioning::amg};

CsrArrays from_dense(const std::vector<Values>& rows) {
  CsrArrays a{.row_offsets = {0}};
  for (const Values& row : rows) {
    for (int j = 0; j < std::ssize(row); ++j) {
      if (row[j] == 0) continue;
      a.columns.push_back(j);
      a.values.push_back(row[j]);
    }
    a.row_offsets.push_back(static_cast<int>(a.columns.size()));
  }
  return a;
}

/// A scrambled, gappy band that is positive definite by diagonal dominance.
CsrArrays random_matrix(int n, std::mt19937& random) {
  std::vector<int> order(n);
  std::iota(order.begin(), order.end(), 0);
  if (random() % 2 == 0) std::shuffle(order.begin(), order.end(), random);
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<Values> a(n, Values(n, 0.0));
  for (int i = 0; i < n; ++i) {
    a[order[i]][order[i]] += 0.1;
    for (int j = i + 1; j < std::min(n, i + 7); ++j) {
      const double value = random() % 3 == 0 ? 0 : uniform(random);
      a[order[i]][order[j]] = a[order[j]][order[i]] = value;
      a[order[i]][order[i]] += std::abs(value);
      a[order[j]][order[j]] += std::abs(value);
    }
  }
  return from_dense(a);
}

Values times(const CsrArrays& a, const Values& x) {
  const std::size_t n = a.row_offsets.size() - 1;
  Values y(x.size(), 0.0);
  for (std::size_t at = 0; at < x.size(); ++at) {
    for (int k = a.row_offsets[at % n]; k < a.row_offsets[at % n + 1]; ++k) {
      y[at] += a.values[k] * x[at / n * n + a.columns[k]];
    }
  }
  return y;
}

LinearOptions with(Preconditioning preconditioner, double tolerance = 1e-8,
                   Storage storage = Storage::automatic) {
  return {.storage = storage, .solver = {.preconditioner = preconditioner, .tolerance = tolerance}};
}

SHEAF_SUITE_ON_EACH_SPACE(Linear);

TEST_P(Linear, EveryCombinationRecoversARandomSolution) {
  std::mt19937 random(7);
  for (const int n : {1, 2, 5, 33, 130}) {
    const CsrArrays a = random_matrix(n, random);
    Values x(n * (1 + random() % 5));
    for (double& value : x) value = std::normal_distribution<double>()(random);
    const Values b = times(a, x);
    for (const Storage storage : storages) {
      for (std::size_t solver = 0; solver <= preconditioners.size(); ++solver) {
        LinearOptions options =
            with(preconditioners[solver % preconditioners.size()], 1e-12, storage);
        options.solver.method = solver == preconditioners.size() ? Method::cholesky : Method::cg;
        options.reorder = std::array{Reorder::automatic, Reorder::none, Reorder::rcm}[random() % 3];
        const LinearResult result = solve_linear(GetParam(), {a.spans(), b}, options);
        ASSERT_TRUE(result.solve.converged) << n << " rows: " << result.failure;
        EXPECT_THAT(result.solution, Pointwise(DoubleNear(1e-9), x));
        EXPECT_EQ(result.plan.nonzeros, std::ssize(a.values));
        EXPECT_TRUE(options.solver.method == Method::cg || result.solve.iterations == 0);
      }
    }
  }
}

TEST_P(Linear, AZeroRightHandSideGivesZeroWithoutIterating) {
  const CsrArrays identity = from_dense({{1, 0}, {0, 1}});
  const Values b{0, 0};
  const Values guess{3, 4};
  for (const Preconditioning preconditioner : preconditioners) {
    const LinearResult result =
        solve_linear(GetParam(), {identity.spans(), b, guess}, with(preconditioner));
    EXPECT_TRUE(result.solve.converged);
    EXPECT_EQ(result.solve.iterations, 0);
    EXPECT_EQ(result.solve.relative_residual, 0);
    EXPECT_EQ(result.solution, b);
  }
}

TEST_P(Linear, ColumnsStopOnTheirOwnAtAnyScale) {
  const CsrArrays a = to_csr_arrays(Stencil{{20, 20}});
  const Values b1 = times(a, Values(400, 1.0));
  const Values scales{1, 0, 1e-200, 1e200};
  Values b;
  for (const double scale : scales) {
    for (const double value : b1) b.push_back(scale * value);
  }
  const int alone = solve_linear(GetParam(), {a.spans(), b1}).solve.iterations;
  const LinearResult result = solve_linear(GetParam(), {a.spans(), b});
  for (std::size_t c = 0; c < scales.size(); ++c) {
    EXPECT_EQ(result.solve.columns[c].iterations, scales[c] == 0 ? 0 : alone);
    EXPECT_NEAR(result.solution[c * 400 + 210], scales[c], 1e-7 * scales[c]);
  }
}

TEST_P(Linear, AGoodGuessSavesIterationsInAnyOrder) {
  std::mt19937 random(3);
  const CsrArrays a = random_matrix(90, random);
  const LinearOptions options{.reorder = Reorder::rcm};
  const LinearResult cold = solve_linear(GetParam(), {a.spans(), KnownSolution{true}}, options);
  const LinearResult warm =
      solve_linear(GetParam(), {a.spans(), KnownSolution{true}, cold.solution}, options);
  EXPECT_GT(cold.solve.iterations, 10);
  EXPECT_EQ(warm.solve.iterations, 0);
  EXPECT_LT(*warm.error, 1e-6);
}

TEST_P(Linear, IncompleteCholeskyShiftsPastANegativePivot) {
  const CsrArrays a = from_dense({{3, -2, 0, 2}, {-2, 3, -2, 0}, {0, -2, 3, -2}, {2, 0, -2, 3}});
  for (const Storage storage : storages) {
    LinearOptions options = with(Preconditioning::ic0, 1e-12, storage);
    options.reorder = Reorder::none;
    const LinearResult result = solve_linear(GetParam(), {a.spans()}, options);
    EXPECT_EQ(result.preconditioner.shift, 1);
    EXPECT_THAT(result.solution, Each(DoubleNear(1, 1e-10)));
  }
}

TEST_P(Linear, IncompleteCholeskyOfAFullBandIsExact) {
  const LinearResult result = solve_linear(
      GetParam(), {RandomBand{300, 40}, KnownSolution{true, 2}}, with(Preconditioning::ic0));
  EXPECT_EQ(result.solve.iterations, 1);
}

TEST_P(Linear, IncompleteCholeskyIsExactOnWideLevels) {
  // Independent chains of four, interleaved: four levels, and no fill.
  constexpr int width = 9000;
  CsrArrays a{.row_offsets = {0}};
  for (int i = 0; i < 4 * width; ++i) {
    for (const int j : {i - width, i, i + width}) {
      if (j < 0 || j >= 4 * width) continue;
      a.columns.push_back(j);
      a.values.push_back(j == i ? 2 + i % 7 : -1);
    }
    a.row_offsets.push_back(static_cast<int>(a.columns.size()));
  }
  LinearOptions options = with(Preconditioning::ic0);
  options.reorder = Reorder::none;
  const LinearResult result = solve_linear(GetParam(), {a.spans(), KnownSolution{true}}, options);
  EXPECT_EQ(result.solve.iterations, 1);
  EXPECT_LT(*result.error, 1e-13);
}

TEST_P(Linear, MultigridCopesWithGridsBandsAndDiagonals) {
  for (const MatrixSource& source :
       std::vector<MatrixSource>{Stencil{{50000}}, Stencil{{300, 300}}, Stencil{{40, 40, 40}, true},
                                 RandomBand{20000, 50}, RandomBand{1000, 0}}) {
    const LinearResult result =
        solve_linear(GetParam(), {source, KnownSolution{true, 2}}, with(Preconditioning::amg));
    EXPECT_TRUE(result.solve.converged);
    EXPECT_LE(result.solve.iterations, 25);
  }
}

TEST_P(Linear, EachFailureHasItsOwnStatusAndMessage) {
  const auto outcome = [&](const LinearProblem& problem, const LinearOptions& options,
                           SolveStatus status) {
    const LinearResult result = solve_linear(GetParam(), problem, options);
    EXPECT_FALSE(result.solve.converged);
    EXPECT_EQ(result.solve.status, status);
    return result.failure;
  };
  const LinearProblem grid{Stencil{{30, 30}}, KnownSolution{true}};
  EXPECT_THAT(outcome(grid, {.solver = {.max_iterations = 3}}, SolveStatus::iteration_limit),
              HasSubstr("iteration limit of 3"));
  EXPECT_THAT(outcome(grid, with(Preconditioning::none, 1e-30), SolveStatus::stagnated),
              HasSubstr("stagnated"));

  const CsrArrays saddle = from_dense({{1, 2}, {2, 1}});
  const Values b{1, 0};
  constexpr auto indefinite = SolveStatus::not_positive_definite;
  EXPECT_THAT(outcome({saddle.spans(), b}, {}, indefinite), HasSubstr("p'Ap <= 0 in iteration 2"));
  EXPECT_THAT(outcome({saddle.spans(), b}, {.solver = {Method::cholesky}}, indefinite),
              HasSubstr("Cholesky pivot in row 2"));

  const CsrArrays negative = from_dense({{-4, 0, 1}, {0, 4, 0}, {1, 0, 4}});
  for (const Preconditioning preconditioner : preconditioners) {
    LinearOptions options = with(preconditioner);
    options.reorder = Reorder::rcm;
    EXPECT_THAT(outcome({negative.spans()}, options, indefinite),
                HasSubstr("diagonal entry in row 1 "));
  }
  const CsrArrays huge = from_dense({{1e308, 0}, {0, 1.5e308}});
  EXPECT_THAT(outcome({huge.spans()}, with(Preconditioning::none), SolveStatus::overflow),
              HasSubstr("overflow"));
  const std::vector<double> ones(2, 1);
  const CsrArrays stiff = from_dense({{3e305, -1e305}, {-1e305, 2e305}});
  LinearOptions exact = with(Preconditioning::jacobi);
  exact.solver.tolerance = 0;
  EXPECT_NE(solve_linear(GetParam(), {stiff.spans(), ones}, exact).solve.status, indefinite);
}

TEST_P(Linear, GeneratorsAgreeWithTheirEntriesInEveryStorage) {
  const std::vector<MatrixSource> sources{RandomBand{1, 0},           RandomBand{70, 69},
                                          RandomBand{500, 3, 0.5, 9}, Stencil{{17}},
                                          Stencil{{2, 9}, true},      Stencil{{5, 1, 6}},
                                          Stencil{{4, 5, 6}},         Stencil{{2, 2, 7}, true}};
  for (const MatrixSource& source : sources) {
    const CsrArrays a = to_csr_arrays(source);
    const LinearPlan listed = plan_linear(GetParam(), {a.spans()}, {.reorder = Reorder::none});
    Values x(listed.rows);
    std::iota(x.begin(), x.end(), 1.0);
    const Values b = times(a, x);
    for (const Storage storage : storages) {
      const LinearResult result =
          solve_linear(GetParam(), {source, b}, with(Preconditioning::jacobi, 1e-13, storage));
      EXPECT_EQ(result.plan.nonzeros, listed.nonzeros);
      EXPECT_EQ(result.plan.diagonals, listed.diagonals);
      EXPECT_EQ(result.plan.half_bandwidth, listed.half_bandwidth);
      EXPECT_THAT(result.solution, Pointwise(DoubleNear(1e-6), x));
    }
  }
}

TEST_P(Linear, LargeSystemsAgreeWithTheDirectSolution) {
  const LinearProblem problem{RandomBand{300007, 5, 1.0}, KnownSolution{true, 2}};
  const LinearResult direct = solve_linear(Space::openmp, problem, {.solver = {Method::cholesky}});
  EXPECT_LT(*direct.error, 1e-13);
  for (const Storage storage : storages) {
    EXPECT_LT(
        *solve_linear(GetParam(), problem, with(Preconditioning::jacobi, 1e-12, storage)).error,
        1e-9);
  }
}

TEST_P(Linear, AutomaticChoicesRecoverAScrambledBandAndKeepAGrid) {
  constexpr int n = 400;
  std::vector<Values> ring(n, Values(n, 0.0));
  for (int i = 0; i < n; ++i) {
    ring[i * 77 % n][i * 77 % n] = 3;
    ring[i * 77 % n][(i + 1) * 77 % n] = ring[(i + 1) * 77 % n][i * 77 % n] = -1;
  }
  const CsrArrays a = from_dense(ring);
  EXPECT_EQ(plan_linear(GetParam(), {a.spans()}, {.solver = {Method::cholesky}}).half_bandwidth, 2);

  const CsrArrays grid = to_csr_arrays(Stencil{{40, 40, 40}});
  const LinearPlan plan = plan_linear(GetParam(), {grid.spans()});
  EXPECT_FALSE(plan.reordered);
  EXPECT_EQ(plan.storage, Storage::half_band);
  EXPECT_EQ(plan.diagonals, 4);
}

TEST_P(Linear, RefusesMalformedAndOversizedProblems) {
  const auto refusal = [&](const LinearProblem& problem) {
    return thrown_by<std::logic_error>([&] { (void)solve_linear(GetParam(), problem); });
  };
  const CsrArrays lopsided = from_dense({{2, 0}, {-1, 2}});
  const CsrArrays unsorted{{0, 2, 4}, {1, 0, 0, 1}, {1, 2, 1, 2}};
  const Values three(3, 1.0);
  EXPECT_THAT(refusal({lopsided.spans()}), HasSubstr("entry (2,1) is -1 but entry (1,2) is 0"));
  EXPECT_THAT(refusal({unsorted.spans()}), HasSubstr("row 1"));
  EXPECT_THAT(refusal({CsrSpans{}}), HasSubstr("at least one row"));
  EXPECT_THAT(refusal({Stencil{{2}}, three}), HasSubstr("columns of 2 rows"));
  EXPECT_THAT(refusal({Stencil{{2}}, KnownSolution{}, three}), HasSubstr("initial guess"));
  EXPECT_THAT(refusal({RandomBand{5, 5}}), HasSubstr("half bandwidth"));
  EXPECT_THAT(refusal({RandomBand{1'000'000'000'000, 100'000'000'000}}), HasSubstr("is available"));
  EXPECT_THAT(refusal({Stencil{{1 << 30, 1 << 30, 1 << 30}}}), HasSubstr("beyond any memory"));
}

TEST_P(Linear, TheMonitorSeesProgressAndCanCancel) {
  double reached = 0;
  const Monitor monitor = [&](const Progress& progress) {
    if (progress.phase == "solve") reached = progress.fraction;
    return reached < 0.3;
  };
  EXPECT_THROW((void)solve_linear(GetParam(), {Stencil{{100, 100}}}, {}, monitor), Cancelled);
  EXPECT_GE(reached, 0.3);
  EXPECT_LT(reached, 1);
}

}  // namespace
}  // namespace sheaf::test
