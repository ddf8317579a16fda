#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace sheaf {

/// The values, and the order of each element's nodes, are Gmsh's.
enum class Element {
  point = 15,
  line2 = 1,
  line3 = 8,
  tri3 = 2,
  tri6 = 9,
  quad4 = 3,
  quad8 = 16,
  quad9 = 10,
  tet4 = 4,
  tet10 = 11,
  hex8 = 5,
  hex20 = 17,
  hex27 = 12,
  wedge6 = 6,
  wedge15 = 18,
  wedge18 = 13,
  pyramid5 = 7,
  pyramid13 = 19,
  pyramid14 = 14,
};

[[nodiscard]] std::string to_string(Element element);
[[nodiscard]] int dimension_of(Element element);
[[nodiscard]] int nodes_of(Element element);

/// A named or numbered set of cells of one dimension.
struct MeshGroup {
  int dimension = 0;
  int number = 0;
  std::string name;
  bool detached = false;  ///< Some of its cells did not touch the body, and were removed.
};

/// Cells of one element that all belong to the same groups.
struct CellBlock {
  Element element = Element::point;
  std::vector<int> nodes;   ///< From 0, cell after cell.
  std::vector<int> groups;  ///< Positions in Mesh::groups.
  std::vector<std::int64_t>
      tags;  ///< The cells' numbers in their file, for messages; may be empty.

  [[nodiscard]] std::int64_t cells() const { return std::ssize(nodes) / nodes_of(element); }
};

/// The nodes within some bounds repeat others, which a rigid motion takes to them.
struct PeriodicMap {
  std::array<double, 12> motion{};  ///< Three rows, each of a rotation and then a shift.
  std::array<double, 3> low{};
  std::array<double, 3> high{};
};

namespace detail {
struct MeshSpread;
}

/// The cells of the highest dimension are the body. Those of lower ones mark its boundaries.
struct Mesh {
  std::vector<double> points;  ///< x, y and z of each node.
  std::vector<CellBlock> blocks;
  std::vector<MeshGroup> groups;
  std::vector<PeriodicMap> periodic;
  /// Set by spread_mesh. The members above are then only the outline of the body.
  std::shared_ptr<const detail::MeshSpread> spread;

  [[nodiscard]] std::int64_t nodes() const { return std::ssize(points) / 3; }
  [[nodiscard]] int dimension() const;
  [[nodiscard]] std::int64_t cells() const;  ///< Of the body.
};

/// The part of a mesh that one of several ranks works on: its own nodes, the cells of the body
/// that touch them, and those cells' other nodes. A cell belongs to the owner of its first node.
struct MeshPiece {
  Mesh mesh;
  std::vector<int> nodes;  ///< The number of each in the whole mesh.
  int own_nodes = 0;       ///< They come first.
  /// For each block, the position of each cell in that of the whole mesh, unless that is spread.
  std::vector<std::vector<int>> cells;
};

/// quad4 or hex8.
[[nodiscard]] inline Element default_element(int dimension) {
  return dimension == 2 ? Element::quad4 : Element::hex8;
}

struct Box {
  std::vector<double> size;  ///< Two or three lengths.
  std::vector<std::int64_t>
      cells;  ///< Along each axis. Squares split in 2 triangles, cubes in 6 tetrahedra.
  Element element = Element::quad4;
  std::vector<double> origin;  ///< The lowest corner; empty for zero.
};

// These throw std::invalid_argument on bad arguments, and std::length_error if the result cannot
// fit.

/// With the groups xmin, xmax, ymin, ymax, zmin, zmax (numbers 1 to 6) and domain (number 7).
[[nodiscard]] Mesh make_box(const Box& box);

/// Makes opposite sides of the mesh's bounding box repeat each other, across one axis.
void add_periodic_sides(Mesh& mesh, int axis);

/// The node at a position, to a millionth of the mesh's size.
[[nodiscard]] int node_at(const Mesh& mesh, std::span<const double> position);

/// From a value at each node of a mesh, those at other points (x, y, z) in it.
[[nodiscard]] std::vector<double> interpolate(const Mesh& mesh, const std::vector<double>& nodal,
                                              const std::vector<double>& points);

/// Halves every edge, `times` times. New nodes lie on the cells as they are, curved or straight.
/// Pyramids are refused.
[[nodiscard]] Mesh refine(Mesh mesh, int times = 1);

/// Joins nodes that are closer than a thousandth of the shortest edge, and returns how many went.
std::int64_t merge_coincident_nodes(Mesh& mesh);

/// Adds a group of the exterior faces whose nodes are all chosen or, if there is no such face, of
/// the chosen nodes as points. `chosen` is nonzero for each of those, and at least one.
void add_boundary_group(Mesh& mesh, const std::string& name, std::span<const double> chosen);

/// Drops the nodes that no cell of the body uses, and the other cells that do use them.
void remove_unused_nodes(Mesh& mesh);

}  // namespace sheaf
