#pragma once

// Link sheaf::io for this.

#include "sheaf/formats/gmsh.hpp"
#include "sheaf/solvers/fem/mesh.hpp"
#include "sheaf/solvers/note.hpp"

namespace sheaf::formats {

struct MeshFile {
  Mesh mesh;
  Checksum checksum;
  Notes notes;
};

/// The mesh of a Gmsh file or of a deck, without the nodes that its body does not use. Throws
/// InputError, and as remove_unused_nodes does.
[[nodiscard]] MeshFile read_mesh(const std::filesystem::path& path,
                                 const GmshReadOptions& options = {});

/// What read_mesh does last, for a mesh from elsewhere: remove_unused_nodes, with its note.
[[nodiscard]] Notes drop_unused_nodes(Mesh& mesh);

}  // namespace sheaf::formats
