#include "problems/fem/reader.hpp"

namespace sheaf::drivers::fem {

using input::Value;

void read_law(const Value& item, Material& material) {
  using enum MaterialLaw;
  static const input::Names<MaterialLaw> laws{
      {{"hooke", hooke}, {"neo_hookean", neo_hookean}, {"ogden", ogden}, {"foam", foam}}};
  if (item.has("law")) material.law = laws.value(item["law"].text());
  if (item.has("terms")) material.terms = pairs_in(item["terms"]);
  const double modulus = item.has("plastic_modulus") ? item["plastic_modulus"].real() : 0;
  if (item.has("hardening")) {
    item.refuse({"yield_stress"}, "the first row of the hardening gives this");
    material.plasticity = {pairs_in(item["hardening"]), modulus};
  } else if (item.has("yield_stress")) {
    material.plasticity = {{{0, item["yield_stress"].real()}}, modulus};
  } else {
    item.refuse({"plastic_modulus", "kinematic_hardening", "kinematic_modulus"},
                "this needs a yield_stress");
    return;
  }
  if (item.has("kinematic_hardening"))
    material.plasticity->kinematic = pairs_in(item["kinematic_hardening"]);
  if (item.has("kinematic_modulus"))
    material.plasticity->kinematic_modulus = item["kinematic_modulus"].real();
}

void read_controls(const FieldReader& reader, FemProblem& problem) {
  const Value& input = reader.job.input;
  const bool main = &reader.section == &input;
  if (input.has("stefan_boltzmann")) problem.stefan_boltzmann = input["stefan_boltzmann"].real();
  if (input.has("absolute_zero")) problem.absolute_zero = input["absolute_zero"].real();
  if (input.has("newton")) {
    const Value& newton = input["newton"];
    problem.newton = {newton["tolerance"].real(),
                      static_cast<int>(newton["max_iterations"].integer())};
    if (newton.has("initial") && !(main && input.has("heat")))
      problem.newton.initial = {reader.field(newton["initial"])};
  }
  if (!main) return;
  problem.large_deflection = input["large_deflection"].boolean();
  if (!input.has("increments")) return;
  const Value& given = input["increments"];
  Increments& made = problem.increments;
  made.shortest = given["shortest"].real();
  made.first = given.has("first") ? given["first"].real() : std::max(made.first, made.shortest);
  made.longest =
      given.has("longest") ? given["longest"].real() : std::max(made.longest, made.first);
  if (!given.has("first")) made.first = std::min(made.first, made.longest);
  if (!given.given("shortest")) made.shortest = std::min(made.shortest, made.first);
}

void refuse_unused_controls(const Value& input, const FemProblem& problem) {
  const bool nonlinear = is_nonlinear(problem);
  if (input.given("newton") && !nonlinear && !(problem.heat && is_nonlinear(*problem.heat)))
    input["newton"].fail("this has no effect on a linear problem");
  if (input.given("increments") &&
      (!nonlinear || problem.time || components_of(problem.physics) == 1))
    input["increments"].fail(
        "these divide the static load of a nonlinear elastic body, which this is not");
}

}  // namespace sheaf::drivers::fem
