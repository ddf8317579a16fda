// The equations, springs and dashpots, which name the mesh's nodes by their positions.

#include "problems/fem/reader.hpp"

namespace sheaf::drivers::fem {

using input::Value;

void read_joints(run::Job& job, const Mesh& mesh, FemProblem& problem) {
  const FieldReader reader(job, job.input, problem.physics);
  const auto node = [&](const Value& parent, const char* key) {
    return blaming(parent[key], [&] { return node_at(mesh, reals(parent, key)); });
  };
  for (const Value& equation : items_of(job.input, "equations")) {
    std::vector<NodeTerm>& terms =
        problem.equations.emplace_back(LinearConstraint{{}, reader.field(equation["value"])}).terms;
    for (const Value& term : equation["terms"].items()) {
      if (term.has("component") != (reader.components > 1))
        term.fail("a displacement needs its component, and a scalar has none");
      terms.push_back({node(term, "at"),
                       term.has("component") ? term["component"].text()[0] - 'x' : 0,
                       term["weight"].real()});
    }
  }
  for (const Value& spring : items_of(job.input, "springs")) {
    if (reader.components == 1) spring.fail("springs are for elasticity");
    problem.springs.push_back(blaming(spring, [&] {
      return make_spring(mesh, node(spring, "from"), node(spring, "to"),
                         spring["stiffness"].real());
    }));
  }
  for (const Value& given : items_of(job.input, "dashpots")) {
    const AnalysisType type = problem.analysis.type;
    if (type != AnalysisType::harmonic && type != AnalysisType::dynamic)
      given.fail("a dashpot has no effect, unless the analysis is harmonic or dynamic");
    if (given.has("direction")) check_point(given["direction"], mesh);
    Dashpot& made = problem.dashpots.emplace_back(blaming(given, [&] {
      return given.has("to")
                 ? make_dashpot(mesh, node(given, "from"), node(given, "to"), 0)
                 : make_dashpot(mesh, node(given, "from"), point_in(given, "direction"), 0);
    }));
    const Value& coefficient = given["coefficient"];
    if (coefficient.is_number()) made.coefficient = coefficient.real();
    if (!coefficient.is_number()) made.by_frequency = pairs_in(coefficient);
  }
}

}  // namespace sheaf::drivers::fem
