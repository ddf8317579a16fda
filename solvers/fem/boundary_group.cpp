#include <algorithm>
#include <map>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/fem/detail/element.hpp"
#include "sheaf/solvers/fem/detail/mesh_limits.hpp"
#include "sheaf/solvers/fem/detail/mesh_spread.hpp"

namespace sheaf {
namespace {

struct Face {
  Element element;
  std::vector<int> nodes;
  int cells = 0;  ///< That have it.
};

/// By their sorted nodes.
std::map<std::vector<int>, Face> chosen_faces(const Mesh& mesh, std::span<const double> chosen) {
  std::map<std::vector<int>, Face> faces;
  if (mesh.spread) {
    for (const detail::Patch& patch : mesh.spread->surface) {
      const int size = nodes_of(patch.element);
      for (auto face = patch.nodes.begin(); face != patch.nodes.end(); face += size) {
        if (std::all_of(face, face + size, [&](int node) { return chosen[node] != 0; }))
          faces[{face, face + size}] = {patch.element, {face, face + size}, 1};
      }
    }
    return faces;
  }
  const int body = mesh.dimension();
  for (const CellBlock& block : mesh.blocks) {
    const detail::Reference& element = detail::reference(block.element);
    for (std::int64_t cell = 0; element.dimension == body && cell < block.cells(); ++cell) {
      const int* nodes = &block.nodes[cell * element.size()];
      for (const detail::ReferenceFace& face : element.faces) {
        if (std::ranges::any_of(face.nodes, [&](int a) { return chosen[nodes[a]] == 0; })) continue;
        std::vector<int> own = face.nodes;
        for (int& node : own) node = nodes[node];
        std::vector<int> sorted = own;
        std::ranges::sort(sorted);
        ++faces.try_emplace(std::move(sorted), Face{face.element, own}).first->second.cells;
      }
    }
  }
  return faces;
}

}  // namespace

void add_boundary_group(Mesh& mesh, const std::string& name, std::span<const double> chosen) {
  detail::check_indices(mesh);
  detail::require(std::ssize(chosen) == mesh.nodes(), "give a number for each node");
  std::map<Element, std::vector<int>> cells;
  for (const auto& [sorted, face] : chosen_faces(mesh, chosen)) {
    if (face.cells == 1) std::ranges::copy(face.nodes, std::back_inserter(cells[face.element]));
  }
  if (cells.empty()) {
    for (int node = 0; node < mesh.nodes(); ++node) {
      if (chosen[node] != 0) cells[Element::point].push_back(node);
    }
  }
  detail::require(!cells.empty(), "this holds at no node of the mesh");

  int number = 0;
  for (const MeshGroup& group : mesh.groups) number = std::max(number, group.number);
  const auto position = static_cast<int>(mesh.groups.size());
  mesh.groups.push_back({dimension_of(cells.begin()->first), number + 1, name});
  for (auto& [element, nodes] : cells)
    mesh.blocks.push_back({element, std::move(nodes), {position}, {}});
}

}  // namespace sheaf
