#include <algorithm>
#include <deque>

#include <fmt/format.h>

#include "sheaf/formats/fem_files.hpp"

namespace sheaf::formats {
namespace {

using Values = std::vector<double>;

/// ParaView warps only by vectors of three.
Values as_triples(const Values& values, std::size_t components) {
  Values triples(values.size() / components * 3);
  for (std::size_t k = 0; k < values.size(); ++k)
    triples[k / components * 3 + k % components] = values[k];
  return triples;
}

/// A rank writes the cells whose first node it owns.
std::string write_fields(const PathForName& path_for, const std::string& stem, const Mesh& whole,
                         const FemState& state, const std::vector<VtuField>& fields,
                         const Communicator& ranks, const FileProgress& progress) {
  const Mesh& mesh = state.piece ? state.piece->mesh : whole;
  std::deque<std::vector<int>> kept;
  std::vector<VtuCells> cells;
  Values errors;
  for (std::size_t b = 0; b < mesh.blocks.size(); ++b) {
    const CellBlock& block = mesh.blocks[b];
    if (dimension_of(block.element) != whole.dimension()) continue;
    std::vector<int>& own = kept.emplace_back();
    const std::size_t size = nodes_of(block.element);
    for (std::size_t first = 0; first < block.nodes.size(); first += size) {
      if (state.piece && block.nodes[first] >= state.piece->own_nodes) continue;
      if (state.piece) own.insert(own.end(), &block.nodes[first], &block.nodes[first] + size);
      if (!state.cell_errors.empty()) errors.push_back(state.cell_errors[b][first / size]);
    }
    cells.push_back({static_cast<int>(block.element), state.piece ? own : block.nodes,
                     block.groups.empty() ? 0 : mesh.groups[block.groups[0]].number});
  }
  std::vector<VtuField> cell_fields;
  if (!state.cell_errors.empty()) cell_fields.push_back({"error", 1, errors});
  if (!state.piece) {
    write_vtu(path_for(stem + ".vtu"), mesh.points, cells, fields, progress, cell_fields);
    return stem + ".vtu";
  }
  std::vector<std::string> pieces;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    const std::filesystem::path file =
        path_for(pieces.emplace_back(fmt::format("{}_rank{}.vtu", stem, rank)));
    if (rank == ranks.rank()) write_vtu(file, mesh.points, cells, fields, progress, cell_fields);
  }
  if (ranks.rank() == 0) write_pvtu(path_for(stem + ".pvtu"), pieces, fields, cell_fields);
  return stem + ".pvtu";
}

/// Where materials meet, the greatest of theirs.
Values unaveraged_von_mises(const FemState& state, Values averaged) {
  for (std::size_t node = 0; node < averaged.size(); ++node) {
    const int number = state.piece ? state.piece->nodes[node] : static_cast<int>(node);
    for (const MaterialSide& side :
         std::ranges::equal_range(state.sides, number, {}, &MaterialSide::node))
      averaged[node] = std::max(averaged[node], von_mises(side.derived));
  }
  return averaged;
}

}  // namespace

Values principal_field(const FemState& state) {
  Values all(state.derived.size() / 2);
#pragma omp parallel for if (all.size() > 30000)
  for (std::size_t node = 0; node < all.size() / 3; ++node)
    std::ranges::copy(principal_stresses({&state.derived[6 * node], 6}), &all[3 * node]);
  return all;
}

std::string write_fem_state(const PathForName& path_for, const std::string& stem, const Mesh& mesh,
                            Physics physics, const FemState& state, const Communicator& ranks,
                            const FileProgress& progress, const std::vector<VtuField>& further) {
  std::vector<VtuField> fields{{physics == Physics::heat ? "temperature" : "u", 1, state.values},
                               {"flux", 3, state.derived}};
  std::deque<Values> made;
  if (const std::size_t components = components_of(physics); components > 1) {
    const std::size_t nodes = state.values.size() / components;
    if (state.values.size() != components * nodes || state.derived.size() != 6 * nodes)
      throw std::invalid_argument("the state is not of this physics");
    Values& equivalent = made.emplace_back(nodes);
    for (std::size_t i = 0; i < nodes; ++i) equivalent[i] = von_mises({&state.derived[6 * i], 6});
    fields = {{"displacement", 3, made.emplace_back(as_triples(state.values, components))},
              {"stress", 6, state.derived},
              {"von_mises", 1, equivalent}};
    if (!state.velocity.empty())
      fields.push_back({"velocity", 3, made.emplace_back(as_triples(state.velocity, components))});
    if (!state.plastic_strain.empty())
      fields.push_back({"plastic_strain", 1, state.plastic_strain});
    if (!state.sides.empty())
      fields.push_back(
          {"von_mises_unaveraged", 1, made.emplace_back(unaveraged_von_mises(state, equivalent))});
    if (!state.strain.empty()) {
      fields.push_back({"strain", 6, state.strain});
      fields.push_back({"principal_stress", 3, made.emplace_back(principal_field(state))});
    }
  }
  fields.insert(fields.end(), further.begin(), further.end());
  return write_fields(path_for, stem, mesh, state, fields, ranks, progress);
}

std::string write_fem_modes(const PathForName& path_for, const std::string& stem, const Mesh& mesh,
                            Physics physics, const std::vector<Mode>& modes,
                            const Communicator& ranks) {
  std::deque<Values> made;
  std::vector<VtuField> fields;
  const int components = components_of(physics);
  for (const Mode& mode : modes) {
    const Values& shape = mode.shape.values;
    fields.push_back({fmt::format("mode_{}", fields.size() + 1), components == 1 ? 1 : 3,
                      components != 2 ? shape : made.emplace_back(as_triples(shape, components))});
  }
  return write_fields(path_for, stem, mesh, {.piece = modes.at(0).shape.piece}, fields, ranks, {});
}

}  // namespace sheaf::formats
