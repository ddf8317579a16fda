#include "sheaf/formats/mesh_file.hpp"

#include "sheaf/formats/deck.hpp"

namespace sheaf::formats {

MeshFile read_mesh(const std::filesystem::path& path, const GmshReadOptions& options) {
  if (is_deck(path)) return read_deck_mesh(path, options);
  GmshMesh gmsh = read_gmsh(path, options);
  MeshFile read{.mesh = {.points = std::move(gmsh.points)}, .checksum = gmsh.checksum};
  Mesh& mesh = read.mesh;
  for (GmshGroup& group : gmsh.groups)
    mesh.groups.push_back({group.dimension, group.number, std::move(group.name)});
  for (GmshBlock& block : gmsh.blocks) {
    mesh.blocks.push_back({static_cast<Element>(block.type), std::move(block.nodes),
                           std::move(block.groups), std::move(block.tags)});
  }
  for (const GmshPeriodic& side : gmsh.periodic)
    mesh.periodic.push_back({side.motion, side.low, side.high});
  read.notes = drop_unused_nodes(mesh);
  return read;
}

Notes drop_unused_nodes(Mesh& mesh) {
  const std::int64_t listed = mesh.nodes();
  remove_unused_nodes(mesh);
  if (mesh.nodes() == listed) return {};
  return {{"unused_nodes", std::to_string(listed - mesh.nodes()) +
                               " nodes are in no cell of the body, and are left out"}};
}

}  // namespace sheaf::formats
