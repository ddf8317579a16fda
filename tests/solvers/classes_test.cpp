// The classes that are built once and used many times, and the arrays that they take.

#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "sheaf/solvers/fem/fem_model.hpp"
#include "sheaf/solvers/linear/linear_solver.hpp"
#include "sheaf/solvers/scan/columns.hpp"
#include "sheaf/solvers/scan/period.hpp"
#include "sheaf/solvers/scope.hpp"
#include "support/spaces.hpp"

namespace sheaf::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;
using Values = std::vector<double>;

TEST(Array, CopiesBetweenAnyStrides) {
  const Values by_rows{1, 2, 3, 4, 5, 6};
  const Array<const double> table(by_rows.data(), {2, 3}, {3, 1});
  EXPECT_FALSE(table.packed());
  EXPECT_THAT(to_vector(table), ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_EQ(to_vector(table.transposed()), by_rows);
  EXPECT_THAT(to_vector(table.column(2)), ElementsAre(3, 6));
  EXPECT_THAT(to_vector(Array<const double>(&by_rows[2], {3, 1}, {-1, 0})), ElementsAre(3, 2, 1));
  Values five(5);
  EXPECT_THROW(copy_array(by_rows, five), std::invalid_argument);
}

TEST(Scope, LeavesARunningKokkosAlone) {
  const int threads = Scope().threads();
  EXPECT_EQ(Scope(threads + 1).threads(), threads);
}

/// A ring of springs whose nodes are numbered at random, or in order.
CsrArrays ring(int n, bool shuffled) {
  std::vector<int> node(n);
  std::iota(node.begin(), node.end(), 0);
  if (shuffled) std::shuffle(node.begin(), node.end(), std::mt19937(1));
  std::vector<std::map<int, double>> rows(n);
  for (int i = 0; i < n; ++i) {
    rows[node[i]][node[i]] = 2.1 + i % 3;
    rows[node[i]][node[(i + 1) % n]] = rows[node[(i + 1) % n]][node[i]] = i + 1 < n ? -1 : 0;
  }
  CsrArrays a{{0}};
  for (const auto& row : rows) {
    for (const auto& [column, value] : row) {
      if (value == 0 && shuffled) continue;
      a.columns.push_back(column);
      a.values.push_back(value);
    }
    a.row_offsets.push_back(static_cast<int>(a.columns.size()));
  }
  return a;
}

SparseArrays arrays_of(const CsrArrays& a) { return {a.row_offsets, a.columns, a.values}; }

SHEAF_SUITE_ON_EACH_SPACE(Classes);

Values product(const SparseArrays& a, const Values& x) {
  const std::vector<int> offsets = to_vector(a.row_offsets);
  const std::vector<int> columns = to_vector(a.columns);
  const Values values = to_vector(a.values);
  Values y(x.size());
  for (std::size_t i = 0; i < y.size(); ++i) {
    for (int k = offsets[i]; k < offsets[i + 1]; ++k) y[i] += values[k] * x[columns[k]];
  }
  return y;
}

/// The product with a matrix on the host, for vectors in any memory.
LinearMap product_with(const CsrArrays& a) {
  return [&a](Array<const double> x, Array<double> y) {
    copy_array(product(arrays_of(a), to_vector(x)), y);
  };
}

TEST_P(Classes, ALinearSolverTakesTheCallersProductPreconditionerAndWatcher) {
  const int n = 157;
  const CsrArrays a = ring(n, true);
  const Values b(n, 1.0);
  const LinearResult expected = solve_linear(GetParam(), {a.spans(), b});
  LinearSolver jacobi(GetParam(), arrays_of(a));
  std::vector<Values> seen;
  const LinearCallbacks callbacks{
      [&](Array<const double> r, Array<double> z) { jacobi.precondition(r, z); },
      [&](Array<const double> x) { seen.push_back(to_vector(x)); }};
  LinearSolver stored(GetParam(), arrays_of(a), {}, callbacks);
  LinearSolver unstored(GetParam(), n, product_with(a), {}, callbacks);
  for (LinearSolver* solver : {&stored, &unstored}) {
    seen.clear();
    Values x(n);
    EXPECT_EQ(solver->solve(b, x).solve.iterations, expected.solve.iterations);
    EXPECT_THAT(x, Pointwise(DoubleNear(1e-12), expected.solution));
    ASSERT_EQ(std::ssize(seen), expected.solve.iterations);
    EXPECT_EQ(seen.back(), x);
  }
  EXPECT_THROW(unstored.set_values(a.values), std::invalid_argument);
}

TEST_P(Classes, AMatrixThatKeepsItsOrderHasTheHostsPlanAndFaults) {
  for (const bool shuffled : {false, true}) {
    CsrArrays a = ring(1031, shuffled);
    const LinearOptions options{.reorder = Reorder::none};
    const auto facts = [](const LinearPlan& plan) {
      return std::tuple(plan.nonzeros, plan.storage, plan.half_bandwidth, plan.diagonals,
                        plan.bytes);
    };
    EXPECT_EQ(facts(LinearSolver(GetParam(), arrays_of(a), options).plan()),
              facts(plan_linear(GetParam(), {a.spans()}, options)));
    for (const int wild : {-5, 1 << 30}) {
      for (std::vector<int> CsrArrays::* part : {&CsrArrays::row_offsets, &CsrArrays::columns}) {
        CsrArrays broken = a;
        (broken.*part)[700] = wild;
        EXPECT_THROW(LinearSolver(GetParam(), arrays_of(broken), options), std::invalid_argument);
      }
    }
    for (double& value : a.values) value = -value;
    EXPECT_THAT(LinearSolver(GetParam(), arrays_of(a), options).setup_failure(),
                HasSubstr("not positive"));
  }
}

TEST_P(Classes, ALinearSolverGivesSolveLinearsAnswersForEachSetOfValues) {
  const int n = 157;
  Values b(2 * n);
  for (int i = 0; i < 2 * n; ++i) b[i] = i % 11;
  for (const bool shuffled : {false, true}) {
    for (const Storage storage : {Storage::automatic, Storage::half_band, Storage::csr}) {
      for (const SolverOptions& method :
           {SolverOptions{}, {Method::cg, Preconditioning::amg}, {Method::cholesky}}) {
        const LinearOptions options{.storage = storage, .solver = method};
        const CsrArrays a = ring(n, shuffled);
        CsrArrays changed = a;
        LinearSolver solver(GetParam(), arrays_of(a), options);
        EXPECT_EQ(solver.plan().reordered, shuffled);
        for (int round = 0; round < 3; ++round) {
          Values x(b.size());  // by rows
          const Array<double> strided(x.data(), {n, 2}, {2, 1});
          const LinearResult result = solver.solve({b.data(), n, 2}, strided);
          const LinearResult once = solve_linear(GetParam(), {changed.spans(), b}, options);
          ASSERT_TRUE(result.solve.converged) << result.failure;
          EXPECT_THAT(to_vector(strided), Pointwise(DoubleNear(1e-6), once.solution));
          // This also fills the zeros that were stored.
          for (double& value : changed.values) value = value > 0 ? 2 * value : value / 2 - 0.25;
          solver.set_values(changed.values);
        }
      }
    }
  }
}

TEST_P(Classes, ALinearSolverRefusesBadValuesAndRecovers) {
  const CsrArrays a = ring(40, true);
  LinearSolver solver(GetParam(), arrays_of(a));
  const Values b(40, 1.0);
  Values x(40);
  Values wrong = a.values;
  *std::ranges::find(wrong, -1) = -2;
  EXPECT_THROW(solver.set_values(wrong), UnsymmetricMatrix);
  wrong[0] = NAN;
  EXPECT_THROW(solver.set_values(wrong), std::invalid_argument);
  EXPECT_THROW(solver.set_values(b), std::invalid_argument);
  EXPECT_THROW((void)solver.solve(a.values, x), std::invalid_argument);
  EXPECT_THROW((void)solver.solve(x, x), std::invalid_argument);
  EXPECT_TRUE(solver.solve(b, x).solve.converged);

  std::ranges::transform(a.values, wrong.begin(), std::negate());
  solver.set_values(wrong);
  EXPECT_THAT(solver.solve(b, x).failure, HasSubstr("not positive definite"));
  solver.set_values(a.values);
  EXPECT_EQ(solver.solve(b, x).solve.iterations, 0);  // x is the guess
}

TEST_P(Classes, AModelsMatricesAreThoseThatItSolves) {
  FemProblem problem{.physics = Physics::elasticity};
  problem.materials = {
      {.youngs_modulus = 100, .poisson_ratio = 0.3, .source = {0, 0, -1}, .density = 7}};
  problem.boundaries = {{.group = "xmin", .fixed = {0, 0, 0}}};
  const Mesh mesh = make_box({{2, 1, 1}, {3, 2, 2}, Element::tet10});
  FemModel model(GetParam(), mesh, problem);
  const Values u = model.solve().state.values;
  EXPECT_THAT(model.solve().state.values, Pointwise(DoubleNear(1e-8), u));
  EXPECT_THAT(solve_fem(GetParam(), mesh, problem).state.values, Pointwise(DoubleNear(1e-8), u));

  Values forces = product(model.stiffness(), u);
  Values load = to_vector(model.load());
  for (const int unknown : model.fixed().unknowns) forces[unknown] = load[unknown];
  EXPECT_THAT(forces, Pointwise(DoubleNear(1e-7), load));

  // The weight is the mass times a uniform acceleration.
  Values acceleration(u.size());
  for (std::size_t i = 2; i < u.size(); i += 3) acceleration[i] = -1.0 / 7;
  EXPECT_THAT(product(model.mass(), acceleration), Pointwise(DoubleNear(1e-13), load));
  problem.materials[0].density = 0;
  EXPECT_THROW((void)FemModel(GetParam(), mesh, problem).mass(), FemError);
}

TEST_P(Classes, AModelsLoadHasTheWholeAmbientTemperature) {
  FemProblem problem{.physics = Physics::heat, .materials = {{}}};
  problem.boundaries = {{.exterior = true, .convection = Convection{2, 300}}};
  FemModel model(GetParam(), make_box({{1, 1}, {4, 4}}), problem);
  EXPECT_THAT(product(model.stiffness(), Values(25, 300)),
              Pointwise(DoubleNear(1e-10), to_vector(model.load())));
}

TEST(MakeMesh, RefusesCellsThatAreNotOfThePoints) {
  const Values xy{0, 1, 0, 0, 0, 1};
  std::vector nodes{0, 1, 2};
  const auto make = [&](Element e) {
    return make_mesh({xy.data(), 3, 2}, e, {nodes.data(), 1, 3});
  };
  EXPECT_THAT(make(Element::tri3).points, ElementsAre(0, 0, 0, 1, 0, 0, 0, 1, 0));
  EXPECT_THROW(make(Element::quad4), std::invalid_argument);
  nodes[2] = 3;
  EXPECT_THROW(make(Element::tri3), std::invalid_argument);
}

TEST_P(Classes, AScanTakesLongColumnsAndACalendar) {
  const ScanPeriod period(18262, 18352, {1, ScanDuration::Unit::month});  // 2020, to 31 March
  EXPECT_THAT(period.boundaries(), ElementsAre(18262, 18293, 18322, 18353));
  EXPECT_EQ(period.intervals_within(period.percent(50)), 1);
  EXPECT_EQ(period.intervals_covering({40}), 2);

  const Values x{0, 1};
  const Values cases{1, 9, 2};
  const Values people{100, 100, 100};
  const std::vector location{0, 0, 1};
  const std::vector<std::int64_t> time{18262, 18300, 18330};
  const Scan scan(GetParam(),
                  make_scan_data({.coordinates = x,
                                  .cases = cases,
                                  .population = people,
                                  .location = location,
                                  .time = time,
                                  .boundaries = period.boundaries()}),
                  {.analysis = ScanAnalysis::retrospective, .replicates = 0});
  const ScanResult result = scan.run();
  EXPECT_EQ(result.clusters.at(0).observed, 9);
  EXPECT_NEAR(result.clusters.at(0).expected, 12 * 29 / 182.0, 1e-9);
  EXPECT_EQ(result.notes.at(0).code, "no_p_values");
  EXPECT_EQ(scan.run().clusters.at(0).llr, result.clusters.at(0).llr);
}

}  // namespace
}  // namespace sheaf::test
