#pragma once

#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "sheaf/kernels/host/detail/triples.hpp"
#include "sheaf/solvers/fem/detail/cell_shape.hpp"
#include "sheaf/solvers/fem/mesh.hpp"

namespace sheaf::detail {

using Point = Triple;

/// How far each of the six rigid motions about the origin moves a point along one axis.
inline std::array<double, 6> rigid_shares(const Point& point, int component) {
  Point along{};
  along[component] = 1;
  const Point lever = cross(point, along);
  return {along[0], along[1], along[2], lever[0], lever[1], lever[2]};
}

inline constexpr int most_kinds_of_cell = 4;

struct ReferenceFace {
  Element element;
  std::vector<int> nodes;  ///< In the order that makes its normal point outward.
};

/// An element on its reference cell. All of it follows from a short description in
/// element.cpp: the shape, the order, and between which corners each further node lies.
struct Reference {
  Element element;
  const char* name;
  int dimension;
  CellShape cell;
  int order;
  int corners;
  Element linear;  ///< The first-order element of the same shape.
  std::vector<Point> nodes;
  std::vector<ReferenceFace> faces;
  std::vector<std::array<int, 3>> powers;  ///< The monomials that span the shape functions.
  std::vector<double> coefficients;        ///< (monomial, node)

  [[nodiscard]] int size() const { return static_cast<int>(nodes.size()); }

  /// All but wedges and pyramids have.
  [[nodiscard]] bool has_tuned_kernels() const {
    return cell.is_simplex() || cell.is_tensor_product();
  }

  /// Each shape function at xi, or its derivative along one axis.
  [[nodiscard]] std::vector<double> shape(const Point& xi, int derivative = -1) const;

  /// The image of xi in a cell with nodes at these points, or its derivative along one axis.
  [[nodiscard]] Point map(std::span<const Point> points, const Point& xi,
                          int derivative = -1) const;

  /// The node at xi, or -1.
  [[nodiscard]] int node_at(const Point& xi) const;
};

/// Throws std::invalid_argument if the value names no element.
const Reference& reference(Element element);

struct Quadrature {
  std::vector<Point> points;
  std::vector<double> weights;
};

/// A Gauss rule with n points per axis, exact to degree 2n - 1.
Quadrature gauss_rule(const CellShape& cell, int n);

/// The rule with fewest points that integrates a triangle or tetrahedron to the second degree.
Quadrature symmetric_rule(const CellShape& cell);

/// The points per axis that integrate the stiffness of a cell with a constant Jacobian exactly.
inline int exact_points(const Reference& element) {
  return element.order + (element.cell.is_simplex() ? 0 : 1);
}

/// Gauss points per axis for the stiffness. Straight cells are integrated exactly. On others the
/// integrand is rational, and more points bring it near the limit; but elastic quadrangles and
/// hexahedra keep the usual full rule, with which their results are published.
inline int stiffness_points(const Reference& element, bool curved, bool elastic) {
  const int exact = exact_points(element);
  if (!curved || (elastic && element.cell.is_tensor_product())) return exact;
  return exact + (element.has_tuned_kernels() ? 2 : 1);
}

/// Inverts a small matrix in place, with pivoting. A singular one gives values that are not finite.
void invert(std::vector<double>& matrix, int size);

/// The positions of a cell's nodes.
std::vector<Point> cell_points(const Mesh& mesh, const CellBlock& block, std::int64_t cell);

}  // namespace sheaf::detail
