// Boundary conditions, time stepping, solvers and faults.

#include <numbers>

#include <gmock/gmock.h>

#include "fem_problems.hpp"
#include "support/files.hpp"
#include "support/spaces.hpp"

namespace sheaf::test {
namespace {

using std::numbers::pi;
using testing::HasSubstr;

SHEAF_SUITE_ON_EACH_SPACE(Fem);

TEST_P(Fem, ReactionsBalanceEveryKindOfLoad) {
  const auto ramp = field([](const double* p, double) { return p[0] * p[1]; });
  FemProblem problem =
      elastic(Physics::elasticity, {held("xmin", {0, 1, 2}),
                                    held("ymin", {1}),
                                    {.group = "xmax", .traction = {1.0, ramp, 0.0}},
                                    {.group = "zmax", .pressure = ramp},
                                    {.group = "ymax", .force = {0.0, 0.0, 7.0}},
                                    {.at = {1, 0.5, 0}, .force = {2.0, 0.0, 0.0}}});
  problem.materials[0].source = {0.0, -3.0, ramp};
  const FemResult result = solve_fem(GetParam(), unit_box(Element::tet10, 2), problem, tight());
  const std::array applied{1.0 + 2, 0.5 - 3, -0.25 + 7 + 0.25};
  for (int c = 0; c < 3; ++c) {
    double load = result.source[c];
    for (const BoundaryResult& boundary : result.boundaries) load += boundary.load[c];
    EXPECT_NEAR(load, applied[c], 1e-12);
    EXPECT_NEAR(result.boundaries[0].reaction[c] + result.boundaries[1].reaction[c], -applied[c],
                1e-9);
  }
}

TEST_P(Fem, CooksMembraneOnAFineMeshMatchesScikitFem) {
  Mesh mesh = unit_box(Element::quad9, 96);
  for (std::int64_t i = 0; i < mesh.nodes(); ++i) {
    double* p = &mesh.points[3 * i];
    p[1] = 44 * p[0] + p[1] * (44 - 28 * p[0]);
    p[0] *= 48;
  }
  FemProblem problem =
      elastic(Physics::plane_stress,
              {held("xmin", {0, 1}), {.group = "xmax", .traction = {0.0, 1.0 / 16}}}, 1, 1.0 / 3);
  problem.probes = {{48, 52}, {48, 60}};
  const FemResult result = solve_fem(GetParam(), mesh, problem);
  EXPECT_NEAR(result.probes[0].values[1], 23.96618, 5.1e-6);
  EXPECT_NEAR(result.probes[1].values[1], 25.17269, 5.1e-6);
}

TEST_P(Fem, ConvectionAloneHoldsAWall) {
  for (const Element element : {Element::tri3, Element::hex20}) {
    FemProblem problem{.physics = Physics::heat,
                       .thickness = element == Element::tri3 ? 0.1 : 1,
                       .materials = {{.conductivity = 2}},
                       .boundaries = {{.group = "xmin", .traction = {6.0}},
                                      {.group = "xmax", .convection = Convection{3.0, 20.0}}},
                       .probes = {{0, 0.3, 0.3}}};
    const FemResult result = solve_fem(GetParam(), unit_box(element, 3), problem, tight());
    EXPECT_NEAR(result.probes[0].values[0], 20 + 6.0 / 3 + 6.0 / 2, 1e-9);
    EXPECT_NEAR(result.boundaries[1].load[0], -6 * problem.thickness, 1e-9);
  }
}

TEST_P(Fem, StiffRowsAndOffsetsHideNothing) {
  const Mesh mesh = unit_box(Element::quad4, 40);
  for (const auto preconditioner :
       {Preconditioning::jacobi, Preconditioning::ic0, Preconditioning::amg}) {
    for (const double h : {1e4, 1e10, 1e20}) {
      for (const double other : {300.0, 100.0}) {
        const FemProblem problem{
            .materials = {{.conductivity = 0.04, .source = {0.1}}},
            .boundaries = {{.group = "xmin", .convection = Convection{h, 300.0}},
                           {.group = "xmax", .convection = Convection{h, other}}},
            .probes = {{0.5, 0.5}}};
        const FemResult result =
            solve_fem(GetParam(), mesh, problem, {.solver = {.preconditioner = preconditioner}});
        ASSERT_TRUE(result.solve.converged) << h << " " << result.failure;
        EXPECT_NEAR(result.probes[0].values[0], (300 + other) / 2 + 0.3125 + 0.05 / h,
                    other == 300 ? 1e-5 : 1e-2)
            << h;
      }
    }
  }

  Mesh halves = unit_box(Element::quad4, 8);
  std::vector<int>& nodes = halves.blocks.back().nodes;
  const CellBlock upper{Element::quad4, {nodes.begin() + 128, nodes.end()}};
  nodes.resize(128);
  halves.blocks.push_back(upper);
  const FemProblem contrast{
      .materials = {{.group = "domain", .source = {8.0}}, {.conductivity = 1e12}},
      .boundaries = {{.group = "ymin", .fixed = {300.0}}, {.group = "ymax", .fixed = {300.0}}}};
  const FemResult result = solve_fem(GetParam(), halves, contrast);
  for (const BoundaryResult& end : result.boundaries) EXPECT_NEAR(end.reaction[0], -2, 1e-6);
  EXPECT_EQ(result.state.values[0], 300);
}

TEST_P(Fem, ASlenderBeamIsSolvedAsFarAsRoundingAllows) {
  const Mesh mesh = make_box({{100, 1}, {100, 2}, Element::quad9});
  FemProblem problem =
      elastic(Physics::plane_stress, {held("xmin", {0, 1}), {.group = "xmax", .force = {0.0, 1.0}}},
              4e6, 0);
  problem.probes = {{100, 0.5}};
  const FemResult result = solve_fem(GetParam(), mesh, problem);
  ASSERT_TRUE(result.solve.converged);
  EXPECT_NEAR(result.probes[0].values[1], 1, 1e-4);  // F L^3 / 3 E I
  EXPECT_EQ(solve_fem(GetParam(), mesh, problem, {.rounding_allowance = 0}).solve.status,
            SolveStatus::stagnated);
}

TEST_P(Fem, ATransientMayDecayPastTheSmallestNumber) {
  FemProblem problem{.physics = Physics::heat,
                     .materials = {{}},
                     .boundaries = {{.exterior = true, .fixed = {0.0}}}};
  problem.time = {1e6, 100, 1, 100.0};
  const FemResult result = solve_fem(GetParam(), unit_box(Element::quad4, 6), problem);
  EXPECT_TRUE(result.solve.converged);
  EXPECT_LT(std::abs(result.integral), 1e-250);
}

TEST_P(Fem, TimeSteppingConvergesAtTheOrderOfTheta) {
  // u = (1 + x^2) cos t lies in the element's space, so all of the error is from the steps. Every
  // term changes in time, the convection coefficient too.
  const auto exact = [](const double* p, double t) { return (1 + p[0] * p[0]) * std::cos(t); };
  const auto h = [](const double*, double t) { return 2 + t; };
  const auto error = [&](double theta, int steps, bool convection) {
    FemProblem problem{.physics = Physics::heat,
                       .materials = {{.conductivity = 0.5, .heat_capacity = 3}},
                       .probes = {{0.6, 0.5}}};
    problem.materials[0].source = {
        field([](const double* p,
                 double t) { return -3 * (1 + p[0] * p[0]) * std::sin(t) - std::cos(t); },
              true)};
    problem.boundaries = {{.group = "xmin", .fixed = {field(exact, true)}}, {.group = "xmax"}};
    if (convection) {
      const auto ambient = [&](const double* p, double t) {
        return exact(p, t) + std::cos(t) / h(p, t);
      };
      problem.boundaries[1].convection = {field(h, true), field(ambient, true)};
    } else {
      problem.boundaries[1].traction = {
          field([](const double*, double t) { return std::cos(t); }, true)};
    }
    problem.time = {1, steps, theta, field(exact), 7};
    std::vector<int> seen;
    FemOptions options = tight();
    options.on_output = [&](const FemState& state) { seen.push_back(state.step); };
    const FemResult result = solve_fem(GetParam(), unit_box(Element::quad9, 2), problem, options);
    EXPECT_THAT(seen, testing::IsSupersetOf({0, 7, steps}));
    EXPECT_EQ(result.probes[0].history.size(), steps + 1U);
    return std::abs(result.probes[0].values[0] - exact(problem.probes[0].data(), 1));
  };
  for (const bool convection : {false, true}) {
    EXPECT_NEAR(std::log2(error(1, 20, convection) / error(1, 40, convection)), 1, 0.05);
    EXPECT_NEAR(std::log2(error(0.5, 20, convection) / error(0.5, 40, convection)), 2, 0.05);
  }
}

TEST_P(Fem, ASineDecaysAtItsOwnRate) {
  FemProblem problem{.physics = Physics::heat,
                     .materials = {{}},
                     .boundaries = {held("xmin", {0}), held("xmax", {0})}};
  problem.time = {0.1, 50, 0.5, field([](const double* p, double) { return std::sin(pi * p[0]); })};
  EXPECT_NEAR(solve_fem(GetParam(), unit_box(Element::tet10, 6), problem).integral,
              2 / pi * std::exp(-0.1 * pi * pi), 5e-5);
}

TEST_P(Fem, EverySolverAndStorageAgrees) {
  const Mesh mesh = refine(make_box({{4, 1}, {8, 3}, Element::quad4}));
  const FemProblem problem = elastic(
      Physics::plane_strain, {held("xmin", {0, 1}), {.group = "xmax", .force = {0.0, -1.0}}});
  const std::vector<double> expected =
      solve_fem(Space::openmp, mesh, problem, {.solver = {Method::cholesky}}).state.values;
  for (const Storage storage :
       {Storage::automatic, Storage::half_band, Storage::full_band, Storage::csr}) {
    for (int solver = 0; solver < 5; ++solver) {
      const FemOptions options{{solver == 4 ? Method::cholesky : Method::cg,
                                static_cast<Preconditioning>(solver % 4), 1e-11},
                               storage};
      EXPECT_THAT(solve_fem(GetParam(), mesh, problem, options).state.values,
                  testing::Pointwise(testing::DoubleNear(1e-9), expected));
    }
  }
  const Mesh box = unit_box(Element::hex8, 12);
  EXPECT_EQ(solve_fem(GetParam(), box, unit_poisson(), tight(Preconditioning::jacobi)).storage,
            Storage::half_band);
  EXPECT_EQ(solve_fem(GetParam(), box, unit_poisson()).storage, Storage::csr);
}

TEST_P(Fem, MultigridIterationsStayNearlyFlat) {
  for (const Element element : all_elements) {
    const bool solid = dimension_of(element) == 3;
    for (const int cells : solid ? std::array{12, 32} : std::array{32, 160}) {
      SCOPED_TRACE(to_string(element) + " " + std::to_string(cells));
      const Mesh mesh = unit_box(element, cells / order_of(element));
      EXPECT_LE(solve_fem(GetParam(), mesh, unit_poisson()).solve.iterations, 25);
      FemProblem bent = elastic(solid ? Physics::elasticity : Physics::plane_stress,
                                {solid ? held("xmin", {0, 1, 2}) : held("xmin", {0, 1})});
      bent.materials[0].source.assign(mesh.dimension(), 1.0);
      const FemResult result = solve_fem(GetParam(), mesh, bent);
      EXPECT_TRUE(result.solve.converged);
      EXPECT_LE(result.solve.iterations, 40);
    }
  }
}

TEST_P(Fem, FaultsNameTheirCause) {
  const auto fault = [&](const Mesh& mesh, const FemProblem& problem) {
    return thrown_by<FemError>([&] { (void)plan_fem(GetParam(), mesh, problem); });
  };
  const Mesh square = unit_box(Element::quad4, 2);
  const Mesh cube = unit_box(Element::tet4, 2);
  const auto plane = [](std::vector<Boundary> boundaries) {
    return elastic(Physics::plane_stress, std::move(boundaries));
  };
  const auto solid = [](std::vector<Boundary> boundaries) {
    return elastic(Physics::elasticity, std::move(boundaries));
  };
  const auto pin = [](std::vector<double> at) {
    return Boundary{.at = std::move(at), .fixed = {0.0, 0.0, 0.0}};
  };

  EXPECT_THAT(fault(square, plane({held("left", {0})})),
              HasSubstr("unknown group 'left'; the mesh has 'xmin' (curve 1), 'xmax'"));
  EXPECT_THAT(fault(square, {}), HasSubstr("no material is given for the region 'domain'"));
  EXPECT_THAT(fault(square, {.materials = {{.group = "xmin"}}}), HasSubstr("is not a region"));
  EXPECT_THAT(fault(cube, elastic(Physics::elasticity, {}, 1, 0.5)),
              HasSubstr("Poisson ratio must lie between -1 and 0.5, not 0.5"));
  EXPECT_THAT(fault(square, solid({})), HasSubstr("plane_stress or plane_strain"));
  EXPECT_THAT(fault(square, {.materials = {{}}}), HasSubstr("no fixed value or convection"));
  EXPECT_THAT(fault(square, plane({held("xmin", {0})})),
              HasSubstr("free to move: translation along y"));
  EXPECT_THAT(fault(square, plane({held("xmin", {1}), held("ymin", {0})})),
              HasSubstr("rotation about z"));
  EXPECT_THAT(fault(cube, solid({pin({0, 0, 0}), pin({0, 1, 0})})), HasSubstr("rotation about y"));
  EXPECT_THAT(fault(cube, solid({pin({0, 0, 0}), pin({1, 1, 1})})),
              HasSubstr("rotation about (0.577, 0.577, 0.577)"));
  EXPECT_THAT(fault(cube, solid({pin({0, 0, 0}), pin({1, 1, 1}), pin({1, 0, 0})})),
              HasSubstr("nothing was thrown"));
  EXPECT_THAT(fault(cube, solid({pin({0.1, 0, 0})})), HasSubstr("the nearest is at (0, 0, 0)"));
  EXPECT_THAT(fault(square, plane({held("xmin", {0, 1}), {.group = "ymin", .fixed = {1.0}}})),
              HasSubstr("conflict at (0, 0): this fixes 1 where 'xmin' fixes 0"));
  FemProblem probed = unit_poisson();
  probed.probes = {{1.1, 0.5}};
  EXPECT_THAT(fault(square, probed), HasSubstr("(1.1, 0.5) is outside the mesh"));

  const auto with_centre = [](Element element, double x, double y) {
    Mesh mesh = unit_box(element, 2);
    mesh.points[12] = x;
    mesh.points[13] = y;
    return mesh;
  };
  EXPECT_THAT(fault(with_centre(Element::quad4, 0.9, 0.9), unit_poisson()),
              HasSubstr("quad4 cell 4 near (0.85, 0.85) is tangled"));
  EXPECT_THAT(fault(with_centre(Element::tri3, 0.5, 0), unit_poisson()), HasSubstr("is flat"));
  EXPECT_THAT(fault(with_centre(Element::tri3, 0.8, 0.1), unit_poisson()),
              HasSubstr("is tangled: it overlaps"));

  const Mesh apart{.points = {0, 0, 0, 1, 0, 0, 0, 1, 0, 5, 0, 0, 6, 0, 0, 5, 1, 0},
                   .blocks = {{Element::tri3, {0, 1, 2, 3, 4, 5}}}};
  EXPECT_THAT(fault(apart, {.materials = {{}}, .boundaries = {{.at = {0, 0}, .fixed = {0.0}}}}),
              HasSubstr("2 pieces that share no node, and the one at (5, 0)"));
  Mesh joined = unit_box(Element::hex8, 1);
  joined.points.insert(joined.points.end(), {0, 0, 2});
  joined.blocks.push_back({Element::tet4, {4, 5, 6, 8}});
  EXPECT_THAT(fault(joined, unit_poisson()), HasSubstr("hex8 cells meet tet4 cells"));
  Mesh quadratic = unit_box(Element::hex27, 1);
  std::vector<int> nodes =
      std::ranges::find(quadratic.blocks, Element::hex27, &CellBlock::element)->nodes;
  nodes.resize(20);
  quadratic.blocks.push_back({Element::hex20, nodes});
  EXPECT_THAT(fault(quadratic, unit_poisson()), HasSubstr("hex27 cells meet hex20 cells"));
  EXPECT_THROW((void)unit_box(Element::hex27, 100000), std::length_error);
  EXPECT_THROW((void)refine(cube, 20), std::length_error);
}

}  // namespace
}  // namespace sheaf::test
