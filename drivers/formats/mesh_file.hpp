#pragma once

// Link sheaf::io for this.

#include "sheaf/formats/gmsh.hpp"
#include "sheaf/solvers/fem/mesh_parts.hpp"
#include "sheaf/solvers/note.hpp"

namespace sheaf::formats {

using FileChecksums = std::vector<std::pair<std::filesystem::path, Checksum>>;

struct MeshFile {
  Mesh mesh;
  Checksum checksum;
  Notes notes;
  FileChecksums other_parts;
};

struct MeshPartFile {
  MeshPart part;
  Checksum checksum;
  FileChecksums other_parts;
};

/// The mesh of a Gmsh file or of a deck, without the nodes that its body does not use. One part of
/// a Gmsh mesh, NAME_1.msh, brings the others beside it. Throws InputError, and as
/// remove_unused_nodes does.
[[nodiscard]] MeshFile read_mesh(const std::filesystem::path& path,
                                 const GmshReadOptions& options = {});

/// This rank's partitions of a Gmsh mesh, for spread_mesh. All ranks call it, and get nothing
/// unless there are partitions for all. Throws InputError.
[[nodiscard]] std::optional<MeshPartFile> read_mesh_part(const std::filesystem::path& path,
                                                         const Communicator& ranks,
                                                         const GmshReadOptions& options = {});

/// What read_mesh does last, for a mesh from elsewhere: remove_unused_nodes, with its note.
[[nodiscard]] Notes drop_unused_nodes(Mesh& mesh);

}  // namespace sheaf::formats
