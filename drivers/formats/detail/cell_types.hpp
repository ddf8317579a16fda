#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

namespace sheaf::formats::detail {

/// Three pairs of nodes, between which run the axes of a right-handed solid.
using CellAxes = std::array<std::array<int, 2>, 3>;
inline constexpr CellAxes tetrahedron_edges{{{0, 1}, {0, 2}, {0, 3}}};
inline constexpr CellAxes hexahedron_diagonals{{{0, 6}, {1, 7}, {2, 4}}};
inline constexpr CellAxes pyramid_axes{{{0, 2}, {1, 3}, {0, 4}}};

struct CellType {
  int gmsh;
  int vtk;
  int dimension;
  int nodes;
  CellAxes axes{};
};

inline constexpr std::array<CellType, 19> cell_types{{{15, 1, 0, 1},
                                                      {1, 3, 1, 2},
                                                      {8, 21, 1, 3},
                                                      {2, 5, 2, 3},
                                                      {9, 22, 2, 6},
                                                      {3, 9, 2, 4},
                                                      {16, 23, 2, 8},
                                                      {10, 28, 2, 9},
                                                      {4, 10, 3, 4, tetrahedron_edges},
                                                      {11, 24, 3, 10, tetrahedron_edges},
                                                      {5, 12, 3, 8, hexahedron_diagonals},
                                                      {17, 25, 3, 20, hexahedron_diagonals},
                                                      {12, 29, 3, 27, hexahedron_diagonals},
                                                      {6, 13, 3, 6, tetrahedron_edges},
                                                      {18, 26, 3, 15, tetrahedron_edges},
                                                      {13, 32, 3, 18, tetrahedron_edges},
                                                      {7, 14, 3, 5, pyramid_axes},
                                                      {19, 27, 3, 13, pyramid_axes},
                                                      {14, 27, 3, 14, pyramid_axes}}};

/// Null if the type is not one that sheaf has.
inline const CellType* find_cell_type(std::int64_t gmsh) {
  const auto* found = std::ranges::find(cell_types, gmsh, &CellType::gmsh);
  return found == cell_types.end() ? nullptr : found;
}

/// For each of VTK's nodes, Gmsh's. VTK has no node in the middle of a pyramid's base.
inline std::vector<int> vtk_order(const CellType& type) {
  std::vector<int> order(type.nodes == 14 ? 13 : type.nodes);
  std::iota(order.begin(), order.end(), 0);
  const auto from = [&](int corners, const auto& further) {
    std::copy_n(further.begin(), order.size() - corners, order.begin() + corners);
  };
  if (type.nodes == 10) std::swap(order[8], order[9]);
  if (type.nodes == 13 || type.nodes == 14) from(5, std::array{5, 8, 10, 6, 7, 9, 11, 12});
  if (type.nodes == 15 || type.nodes == 18)
    from(6, std::array{6, 9, 7, 12, 14, 13, 8, 10, 11, 15, 17, 16});
  if (type.nodes >= 20)
    from(8, std::array{8, 11, 13, 9, 16, 18, 19, 17, 10, 12, 14, 15, 22, 23, 21, 24, 20, 25, 26});
  return order;
}

}  // namespace sheaf::formats::detail
