#pragma once

#include <map>
#include <utility>
#include <vector>

#include "sheaf/kernels/detail/allocate.hpp"
#include "sheaf/kernels/sparse/detail/graph.hpp"
#include "sheaf/solvers/fem/detail/model.hpp"

namespace sheaf::detail {

inline constexpr int most_nodes = 27;

/// An element's shape functions at some points.
struct Rule {
  int points = 0;
  const double* weights = nullptr;
  const double* values = nullptr;     ///< (point, node)
  const double* gradients = nullptr;  ///< (point, node, axis)
};

/// Cells of one element, in the space's memory.
struct Cells {
  Element element = Element::point;
  int dimension = 0;
  int size = 0;   ///< Nodes per cell.
  int first = 0;  ///< The number of the first among all cells of the body.
  int count = 0;
  const int* nodes = nullptr;

  [[nodiscard]] KOKKOS_FUNCTION bool holds(int cell) const {
    return cell >= first && cell < first + count;
  }
  KOKKOS_FUNCTION const int* operator[](int cell) const {
    return nodes + std::int64_t{cell - first} * size;
  }
};

/// Bits of DeviceMesh::flags.
inline constexpr std::uint8_t curved_cell = 1;    ///< Its Jacobian is not constant.
inline constexpr std::uint8_t mirrored_cell = 2;  ///< Its Jacobian is negative.
/// Its Jacobian changes sign. Whether it is mirrored then goes by its volume.
inline constexpr std::uint8_t tangled_cell = 4;

/// A mesh in the memory of Exec. On the host it shares the arrays of the Mesh where it can.
template <class Exec>
class DeviceMesh {
 public:
  /// Throws FemError if a cell is flat.
  DeviceMesh(const Exec& space, const Mesh& mesh, const std::vector<int>& block_materials);

  /// With n Gauss points per axis; with 0, at the element's nodes.
  Rule rule(Element element, int n);

  /// The same at any points, for as long as `table` lives.
  Rule rule(Element element, const Quadrature& at, Vector<Exec>& table) const;

  /// Copies cells that are not of the body, for as long as this object lives.
  Cells add_cells(Element element, const std::vector<int>& nodes);

  /// The block and position on the host of a cell of the body.
  [[nodiscard]] std::pair<const CellBlock*, int> origin(int cell) const;
  [[noreturn]] void fail_at(int cell, const std::string& cause) const;

  /// The tangled cells whose first node is one of `own_nodes`.
  [[nodiscard]] std::vector<int> tangled_cells() const;

  /// Sets the flags. Public only because nvcc wants that of functions that hold kernels.
  void check_cells(const Cells& cells);

  Exec exec;
  const Mesh& host;
  int dimension;
  int node_count;
  int own_nodes = node_count;  ///< The others are ghosts, which totals leave out.
  int cell_count = 0;
  bool revolved = false;  ///< About the y axis.
  Vector<Exec, const double> points;
  std::vector<Cells> parts;     ///< The body, one entry per element.
  std::vector<Cells> blocks;    ///< Per block of the host; empty outside the body.
  Vector<Exec, int> materials;  ///< Per cell; empty if all have `sole_material`.
  int sole_material = 0;
  Vector<Exec, std::uint8_t> flags;

 private:
  bool any_tangled_ = false;
  std::vector<Vector<Exec, const int>> storage_;
  std::map<std::pair<Element, int>, Vector<Exec>> tables_;
};

// topology.cpp. `on_teams` takes the device's kernels on the host too, to test them.

/// For each node, the cells that use it, in ascending order. Throws FemError if a node has none.
template <class Exec>
Graph<Exec> cells_around_nodes(const DeviceMesh<Exec>& mesh, bool on_teams = false);

/// For each node, the nodes that share a cell with it, in ascending order: the matrix's pattern.
template <class Exec>
Graph<Exec> node_graph(const DeviceMesh<Exec>& mesh, const Graph<Exec>& around,
                       bool on_teams = false);

/// For each node, the lowest node of its connected piece.
template <class Exec>
std::vector<int> connected_pieces(const Exec& exec, const Graph<Exec>& graph);

// surface.cpp

/// The faces that belong to one cell. Throws FemError if cells overlap at a face.
template <class Exec>
std::vector<Patch> exterior_faces(const DeviceMesh<Exec>& mesh, const Graph<Exec>& around);

/// All cells of the body, for kernels that cross from one element to another.
struct Body {
  Cells parts[most_kinds_of_cell];

  explicit Body(const std::vector<Cells>& list) { std::copy(list.begin(), list.end(), parts); }
  [[nodiscard]] KOKKOS_FUNCTION int part_of(int cell) const {
    return parts[0].holds(cell) ? 0 : parts[1].holds(cell) ? 1 : parts[2].holds(cell) ? 2 : 3;
  }
};

}  // namespace sheaf::detail
