#pragma once

#include "sheaf/kernels/ranks/detail/ghosts.hpp"
#include "sheaf/solvers/fem/detail/model.hpp"
#include "sheaf/solvers/fem/mesh_parts.hpp"

namespace sheaf::detail {

/// What a rank has of a mesh beside its outline. A node's id counts rank after rank.
struct MeshSpread {
  std::shared_ptr<const MeshPiece> piece;
  Ghosts nodes;
  std::int64_t cells = 0;         ///< On all ranks.
  std::vector<int> ids;           ///< Of the outline's nodes, rising.
  std::vector<Patch> surface;     ///< These two are in the outline's nodes.
  std::vector<CellBlock> sketch;  ///< Of a plane body: few enough faces to draw.

  /// From `width` values for each node of the piece. All ranks call it.
  template <class T>
  [[nodiscard]] std::vector<T> at_outline(const std::vector<T>& values, int width, int root) const {
    std::vector<T> own;
    for (const int id : ids) {
      if (nodes.owns(id))
        own.insert(own.end(), &values[(id - nodes.first()) * width],
                   &values[(id - nodes.first()) * width] + width);
    }
    return gathered(nodes.communicator(), std::move(own), root);
  }
};

/// What the parts know a node by. One that a refinement adds has a hash of those it lies between,
/// and 128 bits make a clash unthinkable.
using NodeLabel = std::array<std::uint64_t, 2>;

/// A bijection that spreads every bit over all the others.
inline std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ x >> 32U) * 0x9e3779b97f4a7c15ULL;
  x = (x ^ x >> 29U) * 0xbf58476d1ce4e5b9ULL;
  return x ^ x >> 32U;
}

/// refine.cpp: halves every edge, and keeps the nodes that only boundary cells have. `labels` may
/// be null.
Mesh refine_once(const Mesh& mesh, std::vector<NodeLabel>* labels);
/// Throws as `refine` does.
void require_refinable(const Mesh& mesh, int times);

/// mesh_parts.cpp: gives the meshes the same groups and blocks, in the same order.
void align_blocks(std::span<Mesh* const> meshes, const Communicator& comm);
/// Of cells with the same nodes, the first stays.
void drop_repeated_cells(CellBlock& block);

/// The faces that belong to one cell of a mesh's body. The first finds them on the host.
std::vector<Patch> exterior_faces_of(const Mesh& mesh);
template <class Exec>
std::vector<Patch> exterior_faces_on(const Exec& exec, const Mesh& mesh);

/// outline.cpp: completes a spread that has its piece, given this rank's boundary cells in ids.
Mesh outline_of(MeshSpread spread, Mesh boundaries, const SpreadOptions& options);

}  // namespace sheaf::detail
