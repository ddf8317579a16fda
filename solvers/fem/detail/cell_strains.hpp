#pragma once

// From the motions of a cell's nodes to its strains, and from its stresses to their forces, in any
// shape and formulation. A scalar field goes through the same steps, with its gradient as the
// strain.

#include "sheaf/kernels/dense/detail/small_matrix.hpp"
#include "sheaf/solvers/fem/detail/device_mesh.hpp"
#include "sheaf/solvers/fem/detail/laws.hpp"

namespace sheaf::detail {

using Six = Small<6, 1>;

KOKKOS_INLINE_FUNCTION bool has_modes(Formulation formulation) {
  return formulation == Formulation::enhanced || formulation == Formulation::incompatible;
}

/// Cells of one block, and some points in each: those of a Gauss rule, the centre, and any others.
struct CellBatch {
  Cells cells;
  const double* points;
  const std::uint8_t* flags;
  int curved;  ///< Only cells that are curved, if 1, or straight, if 0, take part; all if -1.
  int components;
  bool revolved;
  double thickness;
  Formulation formulation;

  Rule rule;
  int gauss_points;
  const double* places;  ///< (point, axis), from -1 to 1.
  const Law* laws;       ///< One, or if they vary (cell, point).
  bool laws_vary;

  int samples;          ///< The points of a rule one order lower, at which stresses are best.
  const double* fit;    ///< (point, sample)
  const double* rises;  ///< (cell, sample) of the temperature above the reference; may be null.

  /// Whether each cell has one stress throughout.
  [[nodiscard]] KOKKOS_FUNCTION bool uniform() const {
    return cells.size == cells.dimension + 1 && !laws_vary && !revolved;
  }

  [[nodiscard]] KOKKOS_FUNCTION bool skips(std::int64_t cell) const {
    const std::uint8_t own = flags[cells.first + cell];
    return curved >= 0 && ((own & (curved_cell | tangled_cell)) == curved_cell) != (curved == 1);
  }
};

template <int Height, int Width>
KOKKOS_FUNCTION Small<Height, Width> scaled(Small<Height, Width> m, double by) {
  for (double& entry : m.data) entry *= by;
  return m;
}

/// The inverse of a matrix, which is not finite if it is singular.
KOKKOS_INLINE_FUNCTION Small<3, 3> inverted(const Small<3, 3>& m, double& determinant) {
  Small<3, 3> inverse;
  for (int r = 0; r < 3; ++r) {
    for (int c = 0; c < 3; ++c) {
      inverse(c, r) = m((r + 1) % 3, (c + 1) % 3) * m((r + 2) % 3, (c + 2) % 3) -
                      m((r + 1) % 3, (c + 2) % 3) * m((r + 2) % 3, (c + 1) % 3);
    }
  }
  determinant = m(0, 0) * inverse(0, 0) + m(0, 1) * inverse(1, 0) + m(0, 2) * inverse(2, 0);
  return scaled(inverse, 1 / determinant);
}

/// The enhanced strains are those of Simo and Rifai (1990), with three more that change only the
/// volume, as in Simo, Armero and Taylor (1993). Each cell finds their amplitudes for itself.
class CellStrains {
 public:
  static constexpr int most_modes = 12;
  using Amplitudes = Small<most_modes, 1>;

  KOKKOS_FUNCTION CellStrains(const CellBatch& batch, std::int64_t cell)
      : size(batch.cells.size), nodes(batch.cells.nodes + cell * size), batch_(batch), cell_(cell) {
    const double* first = batch.points + 3 * std::int64_t{nodes[0]};
    radius_of_first_ = first[0];
    for (int a = 0; a < size; ++a) {
      for (int d = 0; d < 3; ++d)
        x_[a][d] = batch.points[3 * std::int64_t{nodes[a]} + d] - first[d];
    }
    if (!enhanced()) return;
    visit(batch_.gauss_points);
    central_inverse_ = inverse_;
    central_measure_ = measure_;
  }

  [[nodiscard]] KOKKOS_FUNCTION bool enhanced() const { return has_modes(batch_.formulation); }

  /// What follows is at the point that was last visited.
  KOKKOS_FUNCTION void visit(int q) {
    const int dim = batch_.cells.dimension;
    const double* slopes = batch_.rule.gradients + q * size * dim;
    const auto slope = [&](int a, int k) { return k < dim ? slopes[a * dim + k] : 0; };
    const bool first = q_ < 0;
    q_ = q;
    if (first || (batch_.flags[batch_.cells.first + cell_] & curved_cell) != 0) {
      Small<3, 3> j;
      j(2, 2) = dim == 2 ? 1 : 0;
      for (int a = 1; a < size; ++a) {
        for (int k = 0; k < 3; ++k) {
          for (int d = 0; d < 3; ++d) j(d, k) += x_[a][d] * slope(a, k);
        }
      }
      inverse_ = inverted(j, determinant);
    }
    for (int a = 0; a < size; ++a) {
      for (int d = 0; d < 3; ++d) {
        gradient[a][d] = slope(a, 0) * inverse_(0, d) + slope(a, 1) * inverse_(1, d) +
                         slope(a, 2) * inverse_(2, d);
      }
    }
    measure_ = Kokkos::abs(determinant) * batch_.thickness;
    if (batch_.revolved) revolve();
  }

  [[nodiscard]] KOKKOS_FUNCTION double weight() const { return measure_ * batch_.rule.weights[q_]; }
  [[nodiscard]] KOKKOS_FUNCTION double shape(int a) const {
    return batch_.rule.values[q_ * size + a];
  }
  [[nodiscard]] KOKKOS_FUNCTION double hoop(int a) const { return batch_.revolved ? hoop_[a] : 0; }
  [[nodiscard]] KOKKOS_FUNCTION const Law& law() const {
    return batch_.laws[batch_.laws_vary ? cell_ * batch_.rule.points + q_ : 0];
  }

  KOKKOS_FUNCTION static Six times(const double (&matrix)[6][6], const Six& v) {
    Six product;
    for (int j = 0; j < 6; ++j) {
      for (int i = 0; i < 6; ++i) product.data[i] += matrix[j][i] * v.data[j];
    }
    return product;
  }

  /// Adds the strain of a motion u whose shape function has the gradient g.
  KOKKOS_FUNCTION void add_strain(const double* g, double ring, const double* u,
                                  Six& strain) const {
    double* e = strain.data;
    if (batch_.components == 1) {
      for (int d = 0; d < 3; ++d) e[d] += g[d] * u[0];
      return;
    }
    e[0] += g[0] * u[0];
    e[1] += g[1] * u[1];
    e[2] += g[2] * u[2] + ring * u[0];
    e[3] += g[1] * u[0] + g[0] * u[1];
    e[4] += g[2] * u[1] + g[1] * u[2];
    e[5] += g[2] * u[0] + g[0] * u[2];
  }

  /// Adds the force per volume that a stress asks of node a.
  KOKKOS_FUNCTION void add_force(int a, const Six& stress, double* f) const {
    const double* g = gradient[a];
    const double* s = stress.data;
    if (batch_.components == 1) {
      f[0] += g[0] * s[0] + g[1] * s[1] + g[2] * s[2];
      return;
    }
    f[0] += g[0] * s[0] + g[1] * s[3] + g[2] * s[5] + hoop(a) * s[2];
    f[1] += g[1] * s[1] + g[0] * s[3] + g[2] * s[4];
    f[2] += g[2] * s[2] + g[1] * s[4] + g[0] * s[5];
  }

  /// The strain of each enhanced mode. Its mean over the cell is zero, which passes the patch test.
  [[nodiscard]] KOKKOS_FUNCTION Small<6, most_modes> modes() const {
    const int dim = batch_.cells.dimension;
    const double* xi = batch_.places + 3 * q_;
    const double scale = central_measure_ / measure_;
    Small<6, most_modes> all;
    for (int m = 0; m < dim * dim; ++m) {
      double u[3] = {};
      u[m % dim] = scale * xi[m / dim];
      Six strain;
      add_strain(&central_inverse_.data[3 * (m / dim)], 0, u, strain);
      for (int i = 0; i < 6; ++i) all(i, m) = strain.data[i];
    }
    if (batch_.formulation == Formulation::incompatible) return all;
    for (int k = 0; k < (dim == 2 ? 1 : 3); ++k) {
      for (int i = 0; i < dim; ++i) all(i, 9 + k) = scale * xi[k] * xi[(k + 1) % 3];
    }
    return all;
  }

  [[nodiscard]] KOKKOS_FUNCTION Six thermal_strain() const {
    if (batch_.rises == nullptr) return {};
    double rise = 0;
    for (int s = 0; s < batch_.samples; ++s)
      rise += batch_.fit[q_ * batch_.samples + s] * batch_.rises[cell_ * batch_.samples + s];
    Six strain;
    for (int c = 0; c < 6; ++c) strain.data[c] = law().expansion[c] * rise + law().offset[c];
    return strain;
  }

  int size;
  const int* nodes;
  double gradient[most_nodes][3];
  double determinant = 0;

 protected:
  const CellBatch& batch_;
  std::int64_t cell_;

 private:
  /// On the axis, the hoop strain u / r becomes du / dr.
  KOKKOS_FUNCTION void revolve() {
    double radius = radius_of_first_;
    for (int a = 0; a < size; ++a) radius += shape(a) * x_[a][0];
    const bool on_axis = radius * radius <= 1e-14 * Kokkos::abs(determinant);
    for (int a = 0; a < size; ++a) hoop_[a] = on_axis ? gradient[a][0] : shape(a) / radius;
    measure_ *= 2 * Kokkos::numbers::pi * radius;
  }

  int q_ = -1;
  double x_[most_nodes][3];  ///< From the first node, which keeps digits far from the origin.
  double hoop_[most_nodes];
  double radius_of_first_;
  Small<3, 3> inverse_;
  double measure_ = 0;
  Small<3, 3> central_inverse_;
  double central_measure_ = 0;
};

}  // namespace sheaf::detail
