// The analyses as a C++ caller has them. tests/python has their benchmarks.

#include <numbers>

#include <gmock/gmock.h>

#include "fem_problems.hpp"
#include "sheaf/formats/deck.hpp"
#include "sheaf/solvers/fem/fem_model.hpp"
#include "support/files.hpp"
#include "support/spaces.hpp"

namespace sheaf::test {
namespace {

SHEAF_SUITE_ON_EACH_SPACE(FemAnalyses);

TEST_P(FemAnalyses, TheGeneralKernelsGiveTheTunedOnesStiffnessAndStresses) {
  for (const Element element : all_elements) {
    SCOPED_TRACE(to_string(element));
    Mesh mesh = unit_box(element, 3);
    for (std::size_t k = 0; k < mesh.points.size(); k += 3)
      mesh.points[k + 1] *= 1 + 0.3 * mesh.points[k] * mesh.points[k];
    const int n = dimension_of(element);
    FemProblem plain = elastic(n == 2 ? Physics::plane_stress : Physics::elasticity,
                               {{.group = "xmax", .pressure = 2.0}, held("xmin", {0, 1})});
    if (n == 3) plain.boundaries[1].fixed[2] = 0.0;
    FemProblem general = plain;
    general.materials[0].properties = {{Property::youngs_modulus, {200, 200, 200}},
                                       {Property::shear_modulus, {200 / 2.6}},
                                       {Property::angle, {17}}};
    const FemState tuned = solve_fem(GetParam(), mesh, plain, tight()).state;
    const FemState other = solve_fem(GetParam(), mesh, general, tight()).state;
    EXPECT_THAT(other.values, testing::Pointwise(testing::DoubleNear(1e-10), tuned.values));
    EXPECT_THAT(other.derived, testing::Pointwise(testing::DoubleNear(1e-7), tuned.derived));
  }
}

TEST_P(FemAnalyses, ARodHasItsAxialModesEachTimeItIsSolved) {
  FemProblem rod = elastic(Physics::plane_stress, {held("xmin", {0}), held("domain", {1})}, 4, 0);
  rod.materials[0].density = 1;
  rod.analysis = {.type = AnalysisType::modes, .count = 2};
  FemModel model(GetParam(), make_box({{1, 0.01}, {37, 1}, Element::quad8}), rod);
  for (int again = 0; again < 2; ++again) {
    const FemResult result = model.solve();
    ASSERT_EQ(result.modes.size(), 2U) << result.failure;
    EXPECT_NEAR(result.modes[0].frequency, 0.5, 1e-7);
    EXPECT_NEAR(result.modes[1].frequency, 1.5, 1e-6);
    EXPECT_NEAR(result.modes[0].effective_mass[0] / result.mass, 8 / std::pow(std::numbers::pi, 2),
                1e-4);
  }
}

TEST_P(FemAnalyses, AMotionGoesOnFromTheStateThatALoadLeft) {
  const Mesh mesh = unit_box(Element::quad8, 2);
  FemProblem problem = elastic(Physics::plane_stress,
                               {held("xmin", {0, 1}), {.group = "xmax", .force = {0.0, 5.0}}});
  problem.materials[0].density = 1;
  problem.large_deflection = true;
  const FemResult loaded = solve_fem(GetParam(), mesh, problem, {.keep_end = true});
  problem.start = loaded.end;
  problem.analysis.type = AnalysisType::dynamic;
  problem.time = {0.1, 2};
  EXPECT_THAT(solve_fem(GetParam(), mesh, problem).state.values,
              testing::Pointwise(testing::DoubleNear(1e-7), loaded.state.values));
}

TEST_P(FemAnalyses, CellsWithoutTagsCountFromOneForTheirInitialState) {
  FemProblem problem = elastic(Physics::plane_stress, {held("xmin", {0, 1})}, 200, 0);
  problem.materials[0].initial_by_cell = [](std::int64_t tag, const std::array<double, 3>&) {
    return InitialState{.strain = {0.01 * static_cast<double>(tag)}};
  };
  problem.probes = {{3, 0}};
  const FemResult result = solve_fem(GetParam(), make_box({{3, 1}, {3, 1}}), problem, tight());
  EXPECT_NEAR(result.probes.at(0).values[0], 0.06, 1e-12);
}

TEST_P(FemAnalyses, GmshsPeriodicSidesRepeat) {
  SHEAF_NEEDS_REFERENCE_DATA();
  const Mesh mesh = formats::read_mesh(reference_file("meshes/periodic-cube.msh")).mesh;
  ASSERT_EQ(mesh.periodic.size(), 3U);
  FemProblem problem{.materials = {{.source = {field([](const double* x, double) {
                                      return x[0] + 2 * x[1] * x[2];
                                    })}}},
                     .boundaries = {{.at = {0.5, 0.5, 0.5}, .fixed = {0.0}}},
                     .probes = {{0, 0.25, 0.5}, {1, 0.25, 0.5}, {0, 0, 0}, {1, 1, 1}}};
  EXPECT_GT(std::abs(solve_fem(GetParam(), mesh, problem).probes[0].values[0] -
                     solve_fem(GetParam(), mesh, problem).probes[1].values[0]),
            0.01);
  problem.periodic = true;
  const FemResult result = solve_fem(GetParam(), mesh, problem);
  for (const int p : {0, 2})
    EXPECT_NEAR(result.probes[p].values[0], result.probes[p + 1].values[0], 1e-12);
  EXPECT_EQ(result.plan.unknowns - result.plan.fixed, 4 * 4 * 4 - 1);
}

TEST_P(FemAnalyses, ADeckRunsStepByStep) {
  const formats::Deck deck(SHEAF_SOURCE_DIR "/inputs/fem/strip.inp");
  std::vector<std::string> names;
  const auto tables = deck.solve(
      GetParam(), {.on_step = [&](const formats::DeckStep& step, const FemResult& result) {
        names.push_back(step.name + (result.solve.converged ? "" : " failed"));
      }});
  EXPECT_THAT(names, testing::ElementsAre("PULL", "MODES"));
  EXPECT_EQ(tables.size(), 3U);
  EXPECT_EQ(deck.plan(GetParam()).unknowns, 12);
}

TEST(Formula, KnowsThatItHasATable) {
  EXPECT_TRUE((2 * Formula::table({{0, 1}})).uses(Formula::Operation::table));
  EXPECT_FALSE((2 * Formula::temperature()).uses(Formula::Operation::table));
}

TEST(PrincipalStresses, KeepTheInvariants) {
  for (int k = 0; k < 200; ++k) {
    std::array<double, 6> s{};
    for (int c = 0; c < 6; ++c) s[c] = k % (c + 2) == 0 ? 1 : std::sin(k * (c + 1.7));
    const auto [a, b, c] = principal_stresses(s);
    EXPECT_TRUE(a >= b && b >= c);
    EXPECT_NEAR(a + b + c, s[0] + s[1] + s[2], 1e-13);
    EXPECT_NEAR(von_mises(std::array{a, b, c, 0.0, 0.0, 0.0}), von_mises(s), 1e-13);
    EXPECT_NEAR(a * b * c,
                s[0] * s[1] * s[2] + 2 * s[3] * s[4] * s[5] - s[0] * s[4] * s[4] -
                    s[1] * s[5] * s[5] - s[2] * s[3] * s[3],
                1e-13);
  }
}

}  // namespace
}  // namespace sheaf::test
