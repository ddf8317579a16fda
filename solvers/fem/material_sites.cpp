#include "sheaf/solvers/fem/detail/material_sites.hpp"

#include <algorithm>

namespace sheaf::detail {
namespace {

std::pair<int, int> key_of(const MaterialSide& side) { return {side.node, side.material}; }

}  // namespace

MaterialSites::MaterialSites(const Mesh& mesh, const std::vector<int>& block_materials)
    : materials_(mesh.nodes(), -1), cells_(mesh.blocks.size()) {
  for (std::size_t b = 0; b < cells_.size(); ++b) {
    const int material = block_materials[b];
    const std::vector<int>& nodes = mesh.blocks[b].nodes;
    for (std::size_t k = 0; material >= 0 && k < nodes.size(); ++k) {
      int& first = materials_[nodes[k]];
      if (first < 0) first = material;
      if (first == material) continue;
      if (cells_[b].empty()) cells_[b] = nodes;
      cells_[b][k] = further_.try_emplace({nodes[k], material}, count()).first->second;
    }
  }
}

void MaterialSites::average(const std::vector<double>& sums, int width, bool details,
                            const Subdomain& part, FemState& state) const {
  const std::int64_t nodes = std::ssize(materials_);
  std::vector<MaterialSide> sides;
  const auto add_side = [&](int node, int material, std::int64_t site) {
    if (node >= part.nodes.own()) return;
    MaterialSide& side = sides.emplace_back(MaterialSide{part.in_whole(node), material});
    for (int c = 0; c < 6; ++c)
      side.derived[c] = sums[site * record + c] / sums[site * record + 12];
  };
  std::map<int, std::array<double, record>> joined;
  for (const auto& [key, site] : further_) {
    const auto [node, material] = key;
    const auto [entry, first] = joined.try_emplace(node);
    if (first) add_side(node, materials_[node], node);
    add_side(node, material, site);
    for (int c = 0; c < record; ++c) entry->second[c] += sums[std::int64_t{site} * record + c];
  }

  const bool strains = details && width == 6;
  state.derived.resize(nodes * width);
  state.strain.resize(strains ? nodes * 6 : 0);
  const auto set = [&](std::int64_t node, const std::array<double, record>& more) {
    const double* own = &sums[node * record];
    const double share = 1 / (own[12] + more[12]);
    for (int c = 0; c < width; ++c) state.derived[node * width + c] = (own[c] + more[c]) * share;
    for (int c = 0; strains && c < 6; ++c)
      state.strain[node * 6 + c] = (own[6 + c] + more[6 + c]) * share;
  };
  for (std::int64_t node = 0; node < nodes; ++node) set(node, {});
  for (const auto& [node, more] : joined) set(node, more);
  part.nodes.fill(state.derived, width);
  if (strains) part.nodes.fill(state.strain, 6);
  if (!details) return;
  state.sides = gathered(part.nodes.communicator(), std::move(sides));
  std::ranges::sort(state.sides, {}, key_of);
}

std::vector<double> MaterialSites::stresses(const FemState& state, int width) const {
  std::vector<double> all(width * count());
  const auto set = [&](int node, int material, std::int64_t site) {
    const MaterialSide* side = side_at(state, node, material);
    std::copy_n(side != nullptr ? side->derived.data() : &state.derived[std::int64_t{node} * width],
                width, &all[width * site]);
  };
  for (int node = 0; node < std::ssize(materials_); ++node) set(node, materials_[node], node);
  for (const auto& [key, site] : further_) set(key.first, key.second, site);
  return all;
}

const MaterialSide* side_at(const FemState& state, int node, int material) {
  const std::pair key(state.piece ? state.piece->nodes[node] : node, material);
  const auto found = std::ranges::lower_bound(state.sides, key, {}, key_of);
  return found != state.sides.end() && key_of(*found) == key ? &*found : nullptr;
}

}  // namespace sheaf::detail
