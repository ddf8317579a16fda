#pragma once

#include "sheaf/kernels/dense/detail/small_matrix.hpp"
#include "sheaf/solvers/fem/detail/device_mesh.hpp"

namespace sheaf::detail {

/// One cell of the body: its nodes, and its Jacobian at the point that was last visited.
template <int Dim, int Nodes>
struct CellGeometry {
  static constexpr bool linear_simplex = Nodes == Dim + 1;

  const int* nodes;
  double x[Nodes][Dim];  ///< From the first node, which keeps digits far from the origin.
  Small<Dim, Dim> jacobian;
  Small<Dim, Dim> inverse;
  double determinant = 0;

  KOKKOS_FORCEINLINE_FUNCTION CellGeometry(const double* points, const int* cell) : nodes(cell) {
    const double* first = points + 3 * std::int64_t{cell[0]};
    for (int a = 0; a < Nodes; ++a) {
      for (int d = 0; d < Dim; ++d) x[a][d] = points[3 * std::int64_t{cell[a]} + d] - first[d];
    }
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION int position_of(int node) const {
    int position = 0;
    for (int a = 1; a < Nodes; ++a) position = nodes[a] == node ? a : position;
    return position;
  }

  /// The derivative of shape function a along a reference axis.
  KOKKOS_FORCEINLINE_FUNCTION static double slope(const Rule& rule, int q, int a, int axis) {
    if constexpr (linear_simplex) return a == 0 ? -1 : a == axis + 1 ? 1 : 0;
    return rule.gradients[(q * Nodes + a) * Dim + axis];
  }

  KOKKOS_FORCEINLINE_FUNCTION void visit(const Rule& rule, int q) {
    Small<Dim, Dim> j;
    for (int a = 1; a < Nodes; ++a) {
      for (int d = 0; d < Dim; ++d) {
        if constexpr (linear_simplex) {
          j(d, a - 1) = x[a][d];
        } else {
          for (int k = 0; k < Dim; ++k) j(d, k) += x[a][d] * slope(rule, q, a, k);
        }
      }
    }
    jacobian = j;
    for (int r = 0; r < Dim; ++r) {
      for (int c = 0; c < Dim; ++c) {
        if constexpr (Dim == 2) {
          inverse(c, r) = (r == c ? 1 : -1) * j(1 - r, 1 - c);
        } else {
          inverse(c, r) = j((r + 1) % 3, (c + 1) % 3) * j((r + 2) % 3, (c + 2) % 3) -
                          j((r + 1) % 3, (c + 2) % 3) * j((r + 2) % 3, (c + 1) % 3);
        }
      }
    }
    determinant = 0;
    for (int c = 0; c < Dim; ++c) determinant += j(0, c) * inverse(c, 0);
    const double reciprocal = 1 / determinant;
    for (double& entry : inverse.data) entry *= reciprocal;
  }

  /// Whether the determinant is zero but for rounding.
  [[nodiscard]] KOKKOS_FUNCTION bool degenerate() const {
    const double size = jacobian.squared_norm();
    return !(Kokkos::abs(determinant) > 1e-14 * (Dim == 2 ? size : size * Kokkos::sqrt(size)));
  }

  /// The gradient of shape function a in space.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Small<1, Dim> gradient(const Rule& rule, int q,
                                                                   int a) const {
    Small<1, Dim> slopes;
    if constexpr (linear_simplex) {  // a row of the inverse, or minus their sum
      for (int d = 0; d < Dim; ++d) {
        double sum = -inverse(0, d);
        for (int k = 1; k < Dim; ++k) sum -= inverse(k, d);
        for (int k = 0; k < Dim; ++k) sum = a == k + 1 ? inverse(k, d) : sum;
        slopes(0, d) = sum;
      }
    } else {
      for (int k = 0; k < Dim; ++k) slopes(0, k) = slope(rule, q, a, k);
      slopes = slopes * inverse;
    }
    return slopes;
  }
};

template <int Dim, int Nodes>
struct ShapeTag {
  using Geometry = CellGeometry<Dim, Nodes>;
  static constexpr int dimension = Dim;
  static constexpr int nodes = Nodes;
};

/// Calls work(ShapeTag), so that a kernel knows the sizes of its cells when it is compiled.
template <class Work>
void with_shape(const Cells& cells, const Work& work) {
  switch (100 * cells.dimension + cells.size) {
    case 203:
      return work(ShapeTag<2, 3>{});
    case 204:
      return work(ShapeTag<2, 4>{});
    case 206:
      return work(ShapeTag<2, 6>{});
    case 208:
      return work(ShapeTag<2, 8>{});
    case 209:
      return work(ShapeTag<2, 9>{});
    case 304:
      return work(ShapeTag<3, 4>{});
    case 308:
      return work(ShapeTag<3, 8>{});
    case 310:
      return work(ShapeTag<3, 10>{});
    case 320:
      return work(ShapeTag<3, 20>{});
    case 327:
      return work(ShapeTag<3, 27>{});
    default:
      throw std::logic_error("no kernel for " + to_string(cells.element) + " cells");
  }
}

/// The same, with wedges and pyramids too.
template <class Work>
void with_any_shape(const Cells& cells, const Work& work) {
  switch (cells.element) {
    case Element::wedge6:
      return work(ShapeTag<3, 6>{});
    case Element::wedge15:
      return work(ShapeTag<3, 15>{});
    case Element::wedge18:
      return work(ShapeTag<3, 18>{});
    case Element::pyramid5:
      return work(ShapeTag<3, 5>{});
    case Element::pyramid13:
      return work(ShapeTag<3, 13>{});
    case Element::pyramid14:
      return work(ShapeTag<3, 14>{});
    default:
      return with_shape(cells, work);
  }
}

}  // namespace sheaf::detail
