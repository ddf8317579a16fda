#include "problems/fem/fem.hpp"
#include "problems/solver_section.hpp"

namespace sheaf::drivers::fem {
namespace {

using run::Json;

std::string kind_of(const std::string& key, const std::string& parent) {
  if (parent == "force" || parent == "stress" || parent == "strain") return parent;
  if (key.starts_with("total_") || key == "reactions" || key == "loads") return "force";
  if (key.ends_with("von_mises") || key == "principal_stresses") return "stress";
  if (key == "value" || key == "min" || key == "max" || key.ends_with("displacement"))
    return "field";
  return key;
}

/// Symmetry can make all of a kind vanish. The body's size and its other kinds give a scale.
void raise_scales(const Json& results, std::map<std::string, double>& scales) {
  if (!results.contains("measure")) return;
  const double measure = results["measure"];
  bool solid = results.value("total_load", Json()).size() == 3;
  for (const Json& probe : results.value("probes", Json::object()))
    solid = solid || probe.value("flux", Json()).size() == 3;
  const double area = std::pow(measure, solid ? 2.0 / 3 : 0.5);
  scales["integral"] = std::max(scales["integral"], scales["field"] * measure);
  scales["force"] = std::max(scales["force"], scales["stress"] * area);
  scales["flux"] = std::max(scales["flux"], scales["force"] / area);
}

run::Answers answers(const Json& input, const Json& /*results*/) {
  return {
      "converged nodes cells rows free_unknowns time steps measure min max integral "
      "max_displacement max_von_mises reactions loads total_reaction total_load probes frequencies "
      "buckling_factors",
      solver_agreement(input), kind_of, raise_scales};
}

run::Work work(const Json& input, const Json& results) {
  const std::string physics = input.value("physics", "poisson");
  return solver_work(results, physics == "poisson" || physics == "heat");
}

}  // namespace

run::Scaling scaling() { return {"rows", answers, work}; }

}  // namespace sheaf::drivers::fem
