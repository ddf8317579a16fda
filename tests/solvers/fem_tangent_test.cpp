// Tangents against finite differences, and the device's assembly against the host's.

#include <numeric>
#include <random>

#include "../support/spaces.hpp"
#include "sheaf/solvers/fem/detail/assembly.hpp"
#include "sheaf/solvers/fem/detail/equations.hpp"

namespace sheaf::detail {
namespace {

using Exec = Instance;
using Values = std::vector<double>;

Values random_values(std::size_t count, double low, double high, std::mt19937& random) {
  Values values(count);
  for (double& value : values) value = std::uniform_real_distribution<double>(low, high)(random);
  return values;
}

/// Away from the axis, and with no cell regular.
Mesh crooked_box(Element element, std::vector<std::int64_t> cells) {
  cells.resize(dimension_of(element));
  Box box;
  box.size = box.origin = Values(cells.size(), 1);
  box.cells = cells;
  box.element = element;
  Mesh mesh = make_box(box);
  for (std::int64_t k = 0; k < mesh.nodes(); ++k) {
    double* p = &mesh.points[3 * k];
    p[0] += 0.05 * std::sin(2 * p[1] + p[2]);
    p[1] += 0.04 * std::sin(3 * p[0]);
  }
  return mesh;
}

FemProblem problem_for(Physics physics) {
  FemProblem problem;
  problem.physics = physics;
  problem.materials.resize(1);
  problem.materials[0].youngs_modulus = 100;
  problem.materials[0].poisson_ratio = 0.3;
  problem.boundaries.resize(2);
  problem.boundaries[0].group = "xmin";
  problem.boundaries[1].group = "xmax";
  for (int c = 0; c < components_of(physics); ++c) problem.boundaries[0].fixed[c] = 1;
  return problem;
}

void expect_near(const Values& found, const Values& wanted, double tolerance) {
  ASSERT_EQ(found.size(), wanted.size());
  double largest = 0;
  double error = 0;
  for (std::size_t k = 0; k < found.size(); ++k) {
    ASSERT_TRUE(std::isfinite(found[k]));
    largest = std::max(largest, std::abs(wanted[k]));
    error = std::max(error, std::abs(found[k] - wanted[k]));
  }
  EXPECT_LT(error, tolerance * largest);
}

/// Along a random direction, from a random state after another has been committed.
void expect_consistent(const Mesh& mesh, const FemProblem& problem, double size) {
  const Exec exec;
  const FemOptions options;
  FemResult result;
  Discretization<Exec> discrete(exec, mesh, problem, options, result);
  std::mt19937 random(20);
  const std::size_t count = mesh.nodes() * components_of(problem.physics);
  const auto any_state = [&] { return random_values(count, 0, size, random); };
  const HeatStorage<Exec> storage{
      problem.time ? 3.0 : 0.0, upload(exec, "last", any_state()), 0, {}};
  const auto equations = components_of(problem.physics) == 1
                             ? make_heat_equations(discrete, storage)
                             : make_solid_equations(discrete);
  equations->move_to(1, 0);
  const auto residual = [&](const Values& u) {
    const Vector<Exec> r = zeros<double>(exec, "r", count);
    (void)equations->residual(upload(exec, "u", u), r);
    return download(exec, r);
  };
  (void)residual(any_state());
  equations->commit();
  const Values u = any_state();
  const Values direction = any_state();
  const double h = 1e-5;
  Values ahead = u;
  Values behind = u;
  for (std::size_t k = 0; k < count; ++k)
    ahead[k] += h * direction[k], behind[k] -= h * direction[k];
  Values slope = residual(behind);
  const Values later = residual(ahead);
  for (std::size_t k = 0; k < count; ++k) slope[k] = (slope[k] - later[k]) / (2 * h);
  (void)residual(u);
  const CsrMatrix<Exec> tangent = equations->tangent(upload(exec, "u", u), true);
  const std::vector<int> offsets = download(exec, tangent.row_offsets);
  const std::vector<int> columns = download(exec, tangent.columns);
  const Values entries = download(exec, tangent.values);
  Values product(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (int k = offsets[i]; k < offsets[i + 1]; ++k)
      product[i] += entries[k] * direction[columns[k]];
  }
  expect_near(product, slope, 1e-6);
}

struct Kind {
  Element element;
  Physics physics;
  Formulation formulation = Formulation::full;
  bool ring = false;
};

SHEAF_SPACE_TEST(FemTangent, OfSolidsMatchesFiniteDifferences) {
  using enum Element;
  using enum Physics;
  for (const Kind& kind : {Kind{tet4, elasticity},
                           {tet10, elasticity},
                           {wedge6, elasticity},
                           {hex8, elasticity},
                           {hex8, elasticity, Formulation::enhanced},
                           {hex8, elasticity, Formulation::incompatible},
                           {hex20, elasticity, Formulation::reduced},
                           {tri6, plane_stress},
                           {quad4, plane_stress, Formulation::enhanced},
                           {quad8, plane_strain},
                           {quad9, plane_strain, Formulation::full, true}}) {
    for (const std::string law :
         {"hooke", "rubber", "ogden", "foam", "plastic", "plastic at small strains",
          "plastic, kinematic", "plastic, kinematic rubber"}) {
      SCOPED_TRACE(std::string(to_string(kind.element)) + ", " + law);
      FemProblem problem = problem_for(kind.physics);
      problem.axisymmetric = kind.ring;
      problem.large_deflection = !law.ends_with("strains");
      Material& material = problem.materials[0];
      material.formulation = kind.formulation;
      material.density = 1;
      if (law.ends_with("rubber")) material.law = MaterialLaw::neo_hookean;
      if (law == "ogden" || law == "foam") {
        material.law = law == "foam" ? MaterialLaw::foam : MaterialLaw::ogden;
        material.terms = {{2, 1.3}, {1, 5}, {-0.5, -2}};
      }
      if (law.starts_with("plastic")) material.plasticity = Plasticity{{{0, 0.5}, {0.01, 1}}, 10};
      if (law.starts_with("plastic, kinematic")) {
        material.plasticity->kinematic = {{0, 0}, {0.02, 0.4}};
        material.plasticity->kinematic_modulus = 5;
      }
      problem.boundaries[1].pressure = 7;
      problem.loads.rotation = Rotation{2, {}};
      if (kind.ring) problem.loads.rotation->axis.direction = {0, 1, 0};
      expect_consistent(crooked_box(kind.element, {2, 1, 2}), problem, 0.04);
    }
  }
}

SHEAF_SPACE_TEST(FemTangent, OfHeatMatchesFiniteDifferences) {
  using enum Element;
  const Formula t = Formula::temperature();
  for (const Element element : {tri3, quad8, tet10, hex8}) {
    for (const bool transient : {false, true}) {
      SCOPED_TRACE(to_string(element));
      FemProblem problem = problem_for(Physics::heat);
      problem.axisymmetric = element == quad8;
      if (transient) problem.time.emplace();
      Material& material = problem.materials[0];
      material.properties[Property::conductivity] = {
          1 + t * t, Formula(Formula::Operation::exp, {t}), Formula::table({{-9, 1}, {9, 5}})};
      material.properties[Property::heat_capacity] = {2 + t / (3 + t)};
      material.source = {Formula(Formula::Operation::sin, {t})};
      problem.stefan_boltzmann = 0.3;
      problem.boundaries[1].traction = {t * t * t};
      problem.boundaries[1].convection = Convection{1 + t * t, 2};
      problem.boundaries[1].radiation = Radiation{0.5 + 0.1 * t, 3};
      expect_consistent(crooked_box(element, {2, 3, 1}), problem, 1);
    }
  }
}

SHEAF_SPACE_TEST(FemAssembly, TeamsGiveWhatSingleThreadsDo) {
  using enum Element;
  const Exec exec;
  for (const Element element : {tri3, tri6, quad4, tet4, tet10, hex8}) {
    const bool plane = dimension_of(element) == 2;
    for (const Physics physics :
         {Physics::poisson, plane ? Physics::plane_strain : Physics::elasticity}) {
      SCOPED_TRACE(to_string(element));
      const Mesh mesh = crooked_box(element, {7, 11, 3});
      const FemProblem problem = problem_for(physics);
      const FemOptions options;
      FemResult result;
      Discretization<Exec> discrete(exec, mesh, problem, options, result);
      const Graph<Exec> around = cells_around_nodes(*discrete.mesh, true);
      const Graph<Exec> graph = node_graph(*discrete.mesh, around, true);
      EXPECT_EQ(download(exec, around.columns), download(exec, discrete.around.columns));
      ASSERT_EQ(download(exec, graph.columns), download(exec, discrete.graph().columns));
      const Vector<Exec> values = discrete.zero_entries();
      add_stiffness(*discrete.mesh, around, graph, problem, {0, 1, true}, values);
      expect_near(download(exec, values), download(exec, discrete.matrix(0).values), 1e-13);
    }
  }
}

SHEAF_SPACE_TEST(Newton, ConvergesQuadratically) {
  for (const bool plastic : {false, true}) {
    FemProblem problem = problem_for(Physics::elasticity);
    problem.large_deflection = true;
    if (plastic) problem.materials[0].plasticity = Plasticity{{{0, 0.1}}, 30};
    problem.boundaries[1].pressure = -3;
    problem.boundaries[1].force = {0, 1, 0};
    problem.newton.tolerance = 1e-11;
    const FemResult result = solve_fem(is_host<Exec> ? Space::openmp : Space::cuda,
                                       crooked_box(Element::hex20, {2, 2, 2}), problem);
    ASSERT_TRUE(result.solve.converged) << result.failure;
    const Values& residuals = result.increments.back().residuals;
    ASSERT_GT(residuals.size(), 2);
    for (std::size_t k = 1; k < residuals.size(); ++k)
      EXPECT_LE(residuals[k], std::max(1e-11, 100 * residuals[k - 1] * residuals[k - 1])) << k;
  }
}

}  // namespace
}  // namespace sheaf::detail
