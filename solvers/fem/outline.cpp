// What all ranks hold of a spread mesh. It grows only as the surface does.

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "sheaf/solvers/fem/detail/mesh_spread.hpp"
#include "sheaf/solvers/fem/detail/node_tree.hpp"
#include "sheaf/solvers/fem/detail/subdomain.hpp"

namespace sheaf::detail {
namespace {

/// Squares along the longer side of a plane body, in its sketch.
constexpr double sketch_squares = 200;

/// In ids: the nodes inside the body that the options ask for.
std::vector<int> wanted_nodes(const MeshSpread& spread, const std::vector<Patch>& own_surface,
                              const SpreadOptions& options) {
  const MeshPiece& piece = *spread.piece;
  std::vector<int> wanted;
  for (const Point& position : options.positions) {
    const auto distance = [&](int node) {
      Point miss = minus(point_of(piece.mesh.points, node), position);
      if (piece.mesh.dimension() == 2) miss[2] = 0;
      return length(miss);
    };
    int nearest = 0;
    for (int node = 1; node < piece.own_nodes; ++node)
      nearest = distance(node) < distance(nearest) ? node : nearest;
    wanted.push_back(piece.nodes[nearest]);
  }
  for (const Field& condition : options.conditions) {
    const std::vector<double> chosen = evaluate(condition, piece.mesh.points, 0);
    std::int64_t faces = 0;
    for (const Patch& patch : own_surface) {
      const int size = nodes_of(patch.element);
      for (auto face = patch.nodes.begin(); face != patch.nodes.end(); face += size)
        faces += *face < piece.own_nodes &&
                         std::all_of(
                             face, face + size, [&](int node) { return chosen[node] != 0; })
                     ? 1
                     : 0;
    }
    if (reduced(spread.nodes.communicator(), Reduce::sum, faces) > 0) continue;
    for (int node = 0; node < piece.own_nodes; ++node) {
      if (chosen[node] != 0) wanted.push_back(piece.nodes[node]);
    }
  }
  return wanted;
}

/// Triangles, in ids. The nodes in one square of a grid become one of them, and the ranks' sketches
/// overlap by their ghosts, which closes the seams.
std::vector<int> sketch_of(const MeshSpread& spread) {
  const MeshPiece& piece = *spread.piece;
  Bounds bounds;
  for (std::int64_t node = 0; node < piece.mesh.nodes(); ++node)
    bounds.add(point_of(piece.mesh.points, node));
  reduce_all(spread.nodes.communicator(), Reduce::min, bounds.low);
  reduce_all(spread.nodes.communicator(), Reduce::max, bounds.high);
  const Point extent = minus(bounds.high, bounds.low);
  const bool few = static_cast<double>(spread.nodes.total()) <= sketch_squares * sketch_squares;
  std::map<std::pair<double, double>, int> squares;
  std::vector<int> leaders = piece.nodes;
  for (std::int64_t node = 0; node < piece.mesh.nodes() && !few; ++node) {
    const auto along = [&](int d) {
      return std::round(sketch_squares * (piece.mesh.points[3 * node + d] - bounds.low[d]) /
                        extent[d]);
    };
    leaders[node] = squares.try_emplace({along(0), along(1)}, leaders[node]).first->second;
  }
  std::set<std::array<int, 3>> triangles;
  for (const CellBlock& block : piece.mesh.blocks) {
    const Reference& element = reference(block.element);
    for (auto cell = block.nodes.begin(); cell != block.nodes.end(); cell += element.size()) {
      for (int c = 2; c < element.corners; ++c) {
        const std::array corners{leaders[cell[0]], leaders[cell[c - 1]], leaders[cell[c]]};
        if (corners[0] != corners[1] && corners[1] != corners[2] && corners[0] != corners[2])
          triangles.insert(corners);
      }
    }
  }
  std::vector<int> nodes;
  for (const auto& corners : triangles) nodes.insert(nodes.end(), corners.begin(), corners.end());
  return nodes;
}

/// Gathers the boundary cells, and the first cell of each block of the body, which stands for it.
void gather_blocks(const MeshSpread& spread, Mesh& outline) {
  const Communicator& comm = spread.nodes.communicator();
  const MeshPiece& piece = *spread.piece;
  const int body = piece.mesh.dimension();
  for (std::size_t b = 0; b < outline.blocks.size(); ++b) {
    CellBlock& block = outline.blocks[b];
    const int size = nodes_of(block.element);
    const std::vector<int>& own = piece.mesh.blocks[b].nodes;
    for (int a = 0; a < size && !own.empty(); ++a) block.nodes.push_back(piece.nodes[own[a]]);
    const std::vector<int> all = gathered(comm, std::exchange(block.nodes, {}));
    block.tags.clear();
    for (auto cell = all.begin(); cell != all.end(); cell += size) {
      const bool attached = *std::min_element(cell, cell + size) >= 0;
      if (attached) block.nodes.insert(block.nodes.end(), cell, cell + size);
      for (const int group : block.groups) outline.groups[group].detached |= !attached;
      if (dimension_of(block.element) == body) break;
    }
    drop_repeated_cells(block);
  }
}

}  // namespace

Mesh outline_of(MeshSpread spread, Mesh boundaries, const SpreadOptions& options) {
  const Communicator comm = spread.nodes.communicator();
  const MeshPiece& piece = *spread.piece;
  check_cells_of(piece.mesh);
  const std::vector<Patch> own_surface = exterior_faces_of(piece.mesh);
  spread.ids = gathered(comm, wanted_nodes(spread, own_surface, options));
  spread.surface = gathered_surface(own_surface, piece, comm);
  if (piece.mesh.dimension() == 2)
    spread.sketch = {{Element::tri3, gathered(comm, sketch_of(spread)), {}, {}}};
  Mesh outline = std::move(boundaries);
  gather_blocks(spread, outline);

  std::vector<std::vector<int>*> lists;
  lists.reserve(spread.surface.size() + spread.sketch.size() + outline.blocks.size());
  for (Patch& patch : spread.surface) lists.push_back(&patch.nodes);
  for (CellBlock& block : spread.sketch) lists.push_back(&block.nodes);
  for (CellBlock& block : outline.blocks) lists.push_back(&block.nodes);
  for (const std::vector<int>* list : lists)
    spread.ids.insert(spread.ids.end(), list->begin(), list->end());
  sort_and_drop_repeats(spread.ids);
  spread.ids.shrink_to_fit();
  for (std::vector<int>* list : lists) {
    for (int& node : *list)
      node = static_cast<int>(std::ranges::lower_bound(spread.ids, node) - spread.ids.begin());
  }
  outline.points = spread.at_outline(piece.mesh.points, 3, every_rank);
  outline.spread = std::make_shared<const MeshSpread>(std::move(spread));
  return outline;
}

}  // namespace sheaf::detail
