#include <fmt/format.h>

#include "problems/fem/fem.hpp"
#include "sheaf/formats/fem_files.hpp"

namespace sheaf::drivers::fem {
namespace {

using Values = std::vector<double>;

/// With the names of the .vtu file's fields. A rank keeps its own nodes, and their numbers.
class Keeper {
 public:
  Keeper(run::Kept& kept, const Solved& solved)
      : kept_(kept),
        physics_(solved.problem.physics),
        nodes_(solved.result.state.piece ? solved.result.state.piece->own_nodes
                                         : solved.mesh.nodes()) {}

  void keep(const std::string& name, const Values& values, int width) const {
    if (!values.empty())
      kept_.keep_rows(name, {values.begin(), values.begin() + nodes_ * width}, width);
  }

  void keep_state(const std::string& prefix, const FemResult& result) const {
    const FemState& state = result.state;
    const int components = components_of(physics_);
    if (components == 1) {
      keep(prefix + (physics_ == Physics::heat ? "temperature" : "u"), state.values, 1);
      return keep(prefix + "flux", state.derived, 3);
    }
    keep(prefix + "displacement", state.values, components);
    keep(prefix + "stress", state.derived, 6);
    Values equivalent(nodes_);
    for (std::int64_t i = 0; i < nodes_; ++i) equivalent[i] = von_mises({&state.derived[6 * i], 6});
    keep(prefix + "von_mises", equivalent, 1);
    keep(prefix + "velocity", state.velocity, components);
    keep(prefix + "temperature", result.temperature, 1);
    keep(prefix + "strain", state.strain, 6);
    keep(prefix + "plastic_strain", state.plastic_strain, 1);
    if (!state.strain.empty())
      keep(prefix + "principal_stress", formats::principal_field(state), 3);
  }

 private:
  run::Kept& kept_;
  Physics physics_;
  std::int64_t nodes_;
};

}  // namespace

void keep_fields(run::Kept& kept, const Solved& solved) {
  const Keeper keeper(kept, solved);
  const FemResult& result = solved.result;
  const auto& piece = result.state.piece;
  if (piece) keeper.keep("node", {piece->nodes.begin(), piece->nodes.end()}, 1);
  keeper.keep("points", piece ? piece->mesh.points : solved.mesh.points, 3);
  keeper.keep_state("", result);
  for (std::size_t k = 0; k < result.load_cases.size(); ++k)
    keeper.keep_state(solved.problem.load_cases[k].name + ".", result.load_cases[k]);
  for (std::size_t k = 0; k < result.load_steps.size(); ++k)
    keeper.keep_state(solved.problem.load_steps[k].name + ".", result.load_steps[k]);
  for (std::size_t j = 0; j < result.modes.size(); ++j)
    keeper.keep(fmt::format("mode_{}", j + 1), result.modes[j].shape.values,
                components_of(solved.problem.physics));
}

}  // namespace sheaf::drivers::fem
