// What makes a problem nonlinear, and what such a problem may ask for.

#include <algorithm>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/fem/detail/insist.hpp"
#include "sheaf/solvers/fem/detail/laws.hpp"

namespace sheaf {
namespace detail {
namespace {

using Part = FemError::Part;

bool heated(const Field& field) { return field.of_temperature != nullptr; }
bool heated(const std::vector<Field>& fields) {
  return std::ranges::any_of(fields, [](const Field& field) { return heated(field); });
}
bool heated(const std::optional<Field>& field) { return field && heated(*field); }
bool heated(const std::optional<NodalField>& given) { return given && heated(given->field); }

bool loads_depend_on_temperature(const Boundary& b) {
  return heated(b.traction) || heated(b.force) || heated(b.source) ||
         (b.convection && heated(b.convection->coefficient));
}

bool yields(const Material& material) { return material.plasticity.has_value(); }

bool takes_increments(const FemAnalysis& analysis) {
  return analysis.type == AnalysisType::statics ||
         (analysis.type == AnalysisType::dynamic && !analysis.by_modes);
}

void check_what_depends_on_temperature(const FemProblem& problem) {
  const bool scalar = components_of(problem.physics) == 1;
  const auto refuse = [](bool depends, Part part, int index = -1) {
    insist(!depends, part,
           "only properties, and the sources, fluxes, convection coefficients and emissivities of "
           "heat, may depend on the temperature",
           index);
  };
  for (int b = 0; b < std::ssize(problem.boundaries); ++b) {
    const Boundary& own = problem.boundaries[b];
    refuse(heated(own.fixed[0]) || heated(own.fixed[1]) || heated(own.fixed[2]) ||
               heated(own.pressure) || heated(own.moment) ||
               (own.convection && heated(own.convection->ambient)) ||
               (own.radiation && heated(own.radiation->ambient)) ||
               (!scalar && loads_depend_on_temperature(own)),
           Part::boundary, b);
  }
  for (int m = 0; m < std::ssize(problem.materials); ++m) {
    const Material& material = problem.materials[m];
    refuse(
        (!scalar && heated(material.source)) || depends_on_temperature(material, Property::angle),
        Part::material, m);
    insist(!depends_on_temperature(material, Property::conductivity) ||
               std::ranges::none_of(material.properties.at(Property::conductivity),
                                    [](const Field& k) { return static_cast<bool>(k.function); }),
           Part::material,
           "beside a conductivity that depends on T, the others must be numbers or depend on T too",
           m);
  }
  const auto check_body = [&](const BodyLoads& loads) {
    refuse(heated(loads.gravity), Part::gravity);
    refuse(heated(loads.temperature), Part::temperature);
  };
  check_body(problem.loads);
  for (const LoadStep& step : problem.load_steps) check_body(step.loads);
  for (const LoadCase& load_case : problem.load_cases) {
    check_body(load_case.loads);
    insist(!load_case.loads.temperature ||
               std::ranges::none_of(problem.materials, elastic_law_depends_on_temperature),
           Part::load_case,
           "load cases share one matrix, so their temperatures cannot change a material; use "
           "load_steps");
  }
  for (const LinearConstraint& equation : problem.equations)
    refuse(heated(equation.value), Part::equation);
  for (const NodalLoad& load : problem.nodal_loads) refuse(heated(load.scale), Part::nodal_load);
  refuse(problem.time && heated(problem.time->initial), Part::time);
  refuse(heated(problem.newton.initial), Part::newton);
  for (const auto* fields :
       {&problem.analysis.initial_displacement, &problem.analysis.initial_velocity}) {
    for (const NodalField& given : *fields) refuse(heated(given.field), Part::time);
  }
}

void check_law(const FemProblem& problem, int index) {
  const Material& material = problem.materials[index];
  const auto need = [index](bool holds, const std::string& cause) {
    insist(holds, Part::material, cause, index);
  };
  const bool rubber = material.law != MaterialLaw::hooke;
  const bool has_terms = rubber && material.law != MaterialLaw::neo_hookean;
  need(material.terms.empty() != has_terms,
       "the laws ogden and foam need terms, and no other takes them");
  need(!has_terms || !yields(material), "the laws ogden and foam do not yield");
  double shares = 0;
  for (const auto& [share, exponent] : material.terms)
    shares += exponent != 0 && std::isfinite(exponent) ? share : NAN;
  need(!has_terms || (shares > 0 && std::isfinite(shares)),
       "the shares of the terms must have a positive sum, and no exponent be 0");
  if (!rubber && !yields(material)) return;
  need(material.stiffness.empty() && !material.properties.contains(Property::shear_modulus),
       "a material that yields, or a rubber, must be isotropic");
  need(material.poisson_ratio < 0.5,
       "a material that yields, or a rubber, needs a Poisson ratio below 0.5");
  need(!rubber || problem.large_deflection || !takes_increments(problem.analysis),
       "a rubber needs 'large_deflection: true'");
  if (!yields(material)) return;
  const auto& [curve, modulus, kinematic, kinematic_modulus] = *material.plasticity;
  need(!curve.empty() && curve[0][0] == 0 && curve[0][1] > 0 && std::isfinite(curve[0][1]),
       "the hardening starts at a plastic strain of 0, with a positive yield stress");
  need(kinematic.empty() || (kinematic[0][0] == 0 && kinematic[0][1] == 0),
       "the kinematic hardening starts at a plastic strain of 0, with a stress of 0");
  for (const auto* each : {&curve, &kinematic}) {
    const auto& rows = *each;
    for (std::size_t k = 1; k < rows.size(); ++k) {
      need(rows[k][0] > rows[k - 1][0] && rows[k][1] >= rows[k - 1][1] &&
               std::isfinite(rows[k][0] + rows[k][1]),
           "in row " + std::to_string(k + 1) + " of the " + (each == &curve ? "" : "kinematic ") +
               "hardening, the plastic strain must rise and the stress must not fall");
    }
  }
  need(modulus >= 0 && std::isfinite(modulus), "the plastic modulus must not be negative");
  need(kinematic_modulus >= 0 && std::isfinite(kinematic_modulus),
       "the kinematic modulus must not be negative");
}

void check_controls(const Mesh& mesh, const FemProblem& problem) {
  const auto& [first, shortest, longest, stops] = problem.increments;
  insist(shortest >= 1e-12 && first >= shortest && longest >= first && longest <= 1 &&
             std::ranges::is_sorted(stops),
         Part::increments,
         "the shortest, first and longest increment must rise in that order, from 1e-12 to 1");
  const NewtonOptions& newton = problem.newton;
  insist(newton.tolerance > 0 && newton.tolerance < 1 && newton.max_iterations > 0, Part::newton,
         "the tolerance must lie between 0 and 1, and the iterations be positive");
  const auto fits = [&](const std::vector<double>& nodal, int width) {
    return nodal.empty() || std::ssize(nodal) == mesh.nodes() * width;
  };
  const int n = components_of(problem.physics);
  insist(!newton.initial || (n == 1 && !problem.time && fits(newton.initial->nodal, 1)),
         Part::newton,
         "only steady heat starts from a given field, which needs a value for each node");
  insist(!problem.start ||
             (n > 1 && fits(problem.start->displacement, n) && fits(problem.start->temperature, 1)),
         Part::analysis, "the state to start from is not of this elastic body");
  insist(fits(problem.unstrained_temperature, 1), Part::temperature,
         "the unstrained temperature needs a value for each node");
  insist(!problem.time || (problem.time->tolerance >= 0 && problem.time->tolerance < 1 &&
                           (n == 1 || problem.time->tolerance == 0)),
         Part::time, "a tolerance is for heat, and lies between 0 and 1");
  insist(problem.stefan_boltzmann > 0 &&
             std::isfinite(problem.stefan_boltzmann + problem.absolute_zero),
         Part::physics,
         "the constant of Stefan and Boltzmann must be positive, and absolute zero finite");
}

void check_joints(const Mesh& mesh, const FemProblem& problem) {
  for (int j = 0; j < std::ssize(problem.nonlinear_joints); ++j) {
    const NonlinearJoint& joint = problem.nonlinear_joints[j];
    insist(problem.large_deflection && problem.analysis.type == AnalysisType::statics,
           Part::nonlinear_joint,
           "a joint that is not linear is for a static analysis in large deflection", j);
    const auto known = [&](int node) { return node >= 0 && node < mesh.nodes(); };
    insist(joint.function && !joint.nodes.empty() && joint.nodes.size() <= 200 &&
               std::ranges::all_of(joint.nodes, known),
           Part::nonlinear_joint,
           "a joint that is not linear needs a function of 1 to 200 nodes of the mesh", j);
  }
}

void check_steps(const FemProblem& problem) {
  const bool elastic = components_of(problem.physics) > 1;
  const AnalysisType type = problem.analysis.type;
  insist(!problem.large_deflection ||
             (elastic && (takes_increments(problem.analysis) || type == AnalysisType::modes)),
         Part::large_deflection,
         "large deflection is for elasticity: static, dynamic by hht, or modes");
  insist(problem.load_steps.empty() ||
             (elastic && (type == AnalysisType::statics ||
                          (type == AnalysisType::modes && problem.large_deflection))),
         Part::load_step,
         "load steps are for static elasticity, or for modes with 'large_deflection: true'");
  if (!is_nonlinear(problem)) return;
  insist(problem.load_cases.empty(), Part::load_case,
         "load cases share one matrix, which a nonlinear problem does not have; use load_steps, or "
         "a run for each");
  insist(elastic || problem.analysis.mass != MassMatrix::lumped, Part::analysis,
         "nonlinear heat, and steps with a tolerance, take the consistent mass");
  for (int b = 0; b < std::ssize(problem.boundaries); ++b) {
    const Boundary& own = problem.boundaries[b];
    const auto timed = [](const std::vector<Field>& fields) {
      return std::ranges::any_of(fields, &Field::changes_in_time);
    };
    insist(own.load_case.empty() ||
               !(timed(own.traction) || timed(own.force) || timed(own.moment) ||
                 timed(own.source) || (own.pressure && own.pressure->changes_in_time)),
           Part::boundary, "a step's own loads are those at its end, so they cannot depend on t",
           b);
  }
}

}  // namespace

bool sets_level(const Boundary& boundary) {
  const auto acts = [](const Field& field) {
    return field.function || field.constant != 0 || heated(field);
  };
  return loads_depend_on_temperature(boundary) ||
         (boundary.convection && acts(boundary.convection->coefficient)) ||
         (boundary.radiation && acts(boundary.radiation->emissivity));
}

Notes check_nonlinear(const Mesh& mesh, const FemProblem& problem) {
  check_what_depends_on_temperature(problem);
  check_controls(mesh, problem);
  check_steps(problem);
  check_joints(mesh, problem);
  if (components_of(problem.physics) == 1) return {};
  for (int m = 0; m < std::ssize(problem.materials); ++m) check_law(problem, m);
  Notes notes;
  if (std::ranges::any_of(problem.materials, yields) && !is_nonlinear(problem))
    notes.push_back(
        {"unused_yield_stress", "this analysis is linear, so the yield stress has no effect"});
  if (problem.large_deflection && (!problem.springs.empty() || !problem.dashpots.empty() ||
                                   std::ranges::any_of(problem.boundaries, [](const Boundary& b) {
                                     return !b.moment.empty() || !b.point.empty();
                                   }))) {
    notes.push_back(
        {"unturned_loads",
         "springs and dashpots between nodes, and the tractions that stand for a moment or a "
         "remote force, keep their directions as the body turns, so they are right only while it "
         "turns little there"});
  }
  return notes;
}

}  // namespace detail

bool is_nonlinear(const FemProblem& problem) {
  using namespace detail;
  if (components_of(problem.physics) > 1) {
    return problem.large_deflection ||
           (takes_increments(problem.analysis) && (problem.start || !problem.load_steps.empty() ||
                                                   std::ranges::any_of(problem.materials, yields)));
  }
  return (problem.time && problem.time->tolerance > 0) ||
         std::ranges::any_of(
             problem.boundaries,
             [](const Boundary& b) { return b.radiation || loads_depend_on_temperature(b); }) ||
         std::ranges::any_of(problem.materials, [&](const Material& m) {
           return heated(m.source) || depends_on_temperature(m, Property::conductivity) ||
                  (problem.time && depends_on_temperature(m, Property::heat_capacity));
         });
}

}  // namespace sheaf
