#include <fmt/format.h>

#include "sheaf/formats/deck/detail/model.hpp"

namespace sheaf::formats::detail::deck {
namespace {

std::vector<CellBlock> listed(std::map<Element, std::vector<int>>&& by_element) {
  std::vector<CellBlock> blocks;
  blocks.reserve(by_element.size());
  for (auto& [element, nodes] : by_element) blocks.push_back({element, std::move(nodes), {}, {}});
  return blocks;
}

}  // namespace

Body::Body(const Geometry& geometry,
           const std::vector<std::pair<std::string, std::vector<int>>>& regions, const Place& start)
    : in_mesh(geometry.points.size(), -1), geometry_(geometry) {
  const auto count = static_cast<int>(geometry.cells.size());
  int body = 0;
  for (int cell = 0; cell < count; ++cell)
    body = std::max(body, dimension_of(geometry.type_of(cell).element));
  if (body == 0) start.fail("the deck has no solid, plane or axisymmetric element");
  // Beside solids, plane elements only mark faces, as a mesher writes them.
  const auto element_of = [&](int cell) {
    const ElementType& type = geometry.type_of(cell);
    return type.family != Family::marker ? type.element
           : type.nodes == 2             ? Element::line2
                                         : Element::line3;
  };
  for (int cell = 0; cell < count; ++cell) {
    if (dimension_of(element_of(cell)) != body) continue;
    family = geometry.type_of(cell).family;
    for (const int node : geometry.nodes_of(cell)) in_mesh[node] = 0;
  }
  for (int node = 0; node < std::ssize(in_mesh); ++node) {
    if (in_mesh[node] < 0) continue;
    in_mesh[node] = static_cast<int>(in_deck.size());
    in_deck.push_back(node);
    std::ranges::copy(geometry.points[node], std::back_inserter(mesh.points));
  }

  // Each region splits the classes of cells that are in the same groups so far.
  std::vector<int> classes(count, 0);
  std::vector<std::vector<int>> groups_of{{}};
  for (const auto& [name, cells] : regions) {
    int dimension = 0;
    for (const int cell : cells) dimension = std::max(dimension, dimension_of(element_of(cell)));
    if (dimension == 0) continue;
    const auto group = static_cast<int>(mesh.groups.size());
    mesh.groups.push_back({dimension, group + 1, name});
    std::map<int, int> renamed;
    for (const int cell : cells) {
      if (dimension_of(element_of(cell)) != dimension) continue;
      const auto [entry, added] = renamed.try_emplace(classes[cell], groups_of.size());
      if (added) {
        geometry.spend(static_cast<double>(groups_of[classes[cell]].size()), start);
        groups_of.emplace_back(std::vector(groups_of[classes[cell]])).push_back(group);
      }
      classes[cell] = entry->second;
    }
  }
  std::map<std::pair<int, int>, std::size_t> places;
  for (int cell = 0; cell < count; ++cell) {
    const Element element = element_of(cell);
    const std::span<const int> nodes = geometry.nodes_of(cell);
    if (element == Element::point || (dimension_of(element) < body && classes[cell] == 0)) continue;
    if (std::ranges::any_of(nodes, [&](int node) { return in_mesh[node] < 0; })) {
      for (const int group : groups_of[classes[cell]]) mesh.groups[group].detached = true;
      continue;
    }
    const auto [entry, added] =
        places.try_emplace({geometry.cells[cell].type, classes[cell]}, mesh.blocks.size());
    if (added) mesh.blocks.push_back({element, {}, groups_of[classes[cell]], {}});
    CellBlock& block = mesh.blocks[entry->second];
    for (const int node : nodes) block.nodes.push_back(in_mesh[node]);
    block.tags.push_back(geometry.elements.numbers[cell]);
  }
}

std::vector<CellBlock> Body::blocks_of_nodes(const std::vector<int>& nodes) const {
  std::map<Element, std::vector<int>> made;
  for (const int node : nodes) {
    if (in_mesh[node] >= 0) made[Element::point].push_back(in_mesh[node]);
  }
  return listed(std::move(made));
}

std::vector<CellBlock> Body::blocks_of_faces(const std::vector<Face>& faces) const {
  std::map<Element, std::vector<int>> made;
  for (const Face& face : faces) {
    const auto [element, nodes] = geometry_.outline(face);
    for (const int node : nodes) made[element].push_back(in_mesh[node]);
  }
  return listed(std::move(made));
}

std::vector<CellBlock> Body::blocks_of_cells(const std::vector<int>& cells) const {
  std::map<Element, std::vector<int>> made;
  for (const int cell : cells) {
    for (const int node : geometry_.nodes_of(cell))
      made[geometry_.type_of(cell).element].push_back(in_mesh[node]);
  }
  return listed(std::move(made));
}

std::vector<CellBlock> Body::blocks_of(const Surface& surface) const {
  return surface.faces.empty() ? blocks_of_nodes(surface.nodes) : blocks_of_faces(surface.faces);
}

void Body::add_group(const std::string& name, std::vector<CellBlock> blocks) {
  if (blocks.empty()) return;
  const auto group = static_cast<int>(mesh.groups.size());
  mesh.groups.push_back({dimension_of(blocks[0].element), group + 1, name});
  for (CellBlock& block : blocks) mesh.blocks.emplace_back(std::move(block)).groups = {group};
}

}  // namespace sheaf::formats::detail::deck
