#pragma once

// The steps of add_load and add_mass, for a density that a kernel works out.

#include "sheaf/solvers/fem/detail/assembly.hpp"

namespace sheaf::detail {

/// The Gauss points of a batch of cells of any dimension.
struct Batch {
  Cells cells;
  Rule rule;
  const double* points;
  const double* samples;  ///< (cell, point) of the field; null for a constant, which is in `scale`.
  double scale;
  bool revolved;

  struct Frame {
    double measure;
    double normal[3];  ///< Of a face, as long as its measure.
    double tangents[2][3];
  };

  [[nodiscard]] KOKKOS_FUNCTION const int* nodes(std::int64_t cell) const {
    return cells.nodes + cell * cells.size;
  }

  [[nodiscard]] KOKKOS_FUNCTION double weight(std::int64_t cell, int q) const {
    const double ring = revolved ? 2 * Kokkos::numbers::pi * interpolate(cell, q, points, 3) : 1;
    return ring * scale * rule.weights[q] *
           (samples == nullptr ? 1 : samples[cell * rule.points + q]);
  }

  /// Of an array with `width` numbers for each node.
  [[nodiscard]] KOKKOS_FUNCTION double interpolate(std::int64_t cell, int q, const double* nodal,
                                                   int width = 1) const {
    double sum = 0;
    for (int a = 0; a < cells.size; ++a)
      sum += rule.values[q * cells.size + a] * nodal[std::int64_t{nodes(cell)[a]} * width];
    return sum;
  }

  /// Whether the frame at point q can differ from that at the one before.
  [[nodiscard]] KOKKOS_FUNCTION bool turns(int q) const {
    return q == 0 || cells.size > cells.dimension + 1;
  }

  [[nodiscard]] KOKKOS_FUNCTION Frame frame(std::int64_t cell, int q) const {
    double t[3][3] = {};
    const double* first = points + 3 * std::int64_t{nodes(cell)[0]};
    for (int a = 1; a < cells.size; ++a) {
      const double* x = points + 3 * std::int64_t{nodes(cell)[a]};
      for (int k = 0; k < 3; ++k) {
        const double slope =
            k < cells.dimension ? rule.gradients[(q * cells.size + a) * cells.dimension + k] : 0;
        for (int d = 0; d < 3; ++d) t[k][d] += slope * (x[d] - first[d]);
      }
    }
    Frame f{1, {t[0][1], -t[0][0], 0}, {{t[0][0], t[0][1], t[0][2]}, {t[1][0], t[1][1], t[1][2]}}};
    if (cells.dimension == 1) f.measure = Kokkos::hypot(t[0][0], t[0][1], t[0][2]);
    if (cells.dimension < 2) return f;
    for (int d = 0; d < 3; ++d)
      f.normal[d] = t[0][(d + 1) % 3] * t[1][(d + 2) % 3] - t[0][(d + 2) % 3] * t[1][(d + 1) % 3];
    const double* n = f.normal;
    f.measure = cells.dimension == 2
                    ? Kokkos::hypot(n[0], n[1], n[2])
                    : Kokkos::abs(n[0] * t[2][0] + n[1] * t[2][1] + n[2] * t[2][2]);
    return f;
  }
};

/// All of some cells, with n Gauss points per axis.
template <class Exec>
Batch batch_of(DeviceMesh<Exec>& mesh, const Cells& cells, int n, double scale) {
  return {cells, mesh.rule(cells.element, n),         mesh.points.data(), nullptr,
          scale, mesh.revolved && cells.dimension > 0};
}

/// Batch::samples of a field.
template <class Exec>
Vector<Exec> sample(const Exec& exec, const Batch& batch, const Field& field, double time);

template <class Exec>
std::array<double, 3> scatter_load(DeviceMesh<Exec>& mesh, const Batch& batch,
                                   const LoadTarget& target);

template <class Exec>
void scatter_mass(const Exec& exec, const Batch& batch, const Graph<Exec>& graph,
                  const Vector<Exec>& values);

}  // namespace sheaf::detail
