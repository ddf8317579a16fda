#pragma once

#include <memory>
#include <vector>

#include "sheaf/kernels/ranks/detail/ghosts.hpp"
#include "sheaf/solvers/fem/detail/model.hpp"

namespace sheaf::detail {

/// The rank of each node. All ranks call it, and each gets at least one. Throws FemError.
std::vector<int> partition_nodes(const Mesh& mesh, const Communicator& comm);

/// From the exterior faces of each rank's piece, those of the body, in the pieces'
/// MeshPiece::nodes.
std::vector<Patch> gathered_surface(const std::vector<Patch>& own, const MeshPiece& piece,
                                    const Communicator& comm);

/// One rank's nodes and every cell that touches them, so that it can assemble their rows without
/// a message. For a process that is alone, this is the whole mesh, and nothing is copied.
class Subdomain {
 public:
  /// All ranks construct it together, from the same mesh. Each set of `joined` nodes has one
  /// owner, and a rank that has one of them has all, even without their cells.
  Subdomain(const Mesh& whole, const Communicator& comm,
            const std::vector<std::vector<int>>& joined = {});

  /// Only its outline, if it is spread. `in_whole` then counts the nodes rank after rank instead.
  [[nodiscard]] const Mesh& whole() const { return whole_; }

  [[nodiscard]] const Mesh& mesh() const { return piece ? piece->mesh : whole_; }

  /// A node's number here, given that in the whole mesh; -1 if it is not here.
  [[nodiscard]] int local(int node) const;

  [[nodiscard]] int in_whole(std::int64_t node) const {
    return piece ? piece->nodes[node] : static_cast<int>(node);
  }

  /// Of `width` values for each node of the whole mesh, or of none.
  [[nodiscard]] std::vector<double> here(const std::vector<double>& nodal, int width = 1) const;

  /// The cells of a boundary that touch this rank's nodes. Throws FemError.
  [[nodiscard]] std::vector<int> local_cells(const Patch& patch, int boundary) const;

  /// All ranks call it, with what they found in mesh(), and get the same for the whole mesh.
  [[nodiscard]] std::vector<int> whole_pieces(std::vector<int> lowest_connected) const;

  std::shared_ptr<const MeshPiece> piece;  ///< Null for a process that is alone.
  Ghosts nodes;

 private:
  const Mesh& whole_;
  std::vector<int> ids_;  ///< Of each node of the whole mesh, when numbered rank after rank.
};

}  // namespace sheaf::detail
