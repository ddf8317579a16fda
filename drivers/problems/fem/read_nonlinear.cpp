#include "problems/fem/reader.hpp"

namespace sheaf::drivers::fem {

using input::Value;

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
