#pragma once

#include "sheaf/solvers/fem/detail/cell_strains.hpp"

namespace sheaf::detail {

/// The stresses in a cell whose law is linear.
class CellMechanics : public CellStrains {
 public:
  KOKKOS_FUNCTION CellMechanics(const CellBatch& batch, std::int64_t cell)
      : CellStrains(batch, cell) {
    if (enhanced()) condense();
  }

  /// The amplitudes that leave no force on the modes, given that without them.
  template <int Columns>
  [[nodiscard]] KOKKOS_FUNCTION Small<most_modes, Columns> relax(
      const Small<most_modes, Columns>& forces) const {
    Small<most_modes, Columns> amplitudes = whitening_.transposed() * (whitening_ * forces);
    for (double& amplitude : amplitudes.data) amplitude = -amplitude;
    return amplitudes;
  }

  /// Takes the cell's values, or zeros if u is null, for `stress`.
  KOKKOS_FUNCTION void deform(const double* u) {
    const int n = batch_.components;
    for (int a = 0; a < size; ++a) {
      for (int c = 0; c < 3; ++c)
        u_[a][c] = u != nullptr && c < n ? u[std::int64_t{nodes[a]} * n + c] : 0;
    }
    if (!enhanced()) return;
    Amplitudes forces;
    for (int q = 0; q < batch_.gauss_points; ++q) {
      visit(q);
      forces.add_product(modes().transposed(), scaled(stress(), weight()));
    }
    amplitudes_ = relax(forces);
  }

  [[nodiscard]] KOKKOS_FUNCTION Six stress() const {
    Six strain = scaled(thermal_strain(), -1);
    for (int a = 0; a < size; ++a) add_strain(gradient[a], hoop(a), u_[a], strain);
    if (enhanced()) strain.add_product(modes(), amplitudes_);
    return times(law().stiffness, strain);
  }

 private:
  KOKKOS_FUNCTION void condense() {
    Small<most_modes, most_modes> stiffness;
    for (int q = 0; q < batch_.gauss_points; ++q) {
      visit(q);
      const Small<6, most_modes> strains = modes();
      stiffness.add_product(scaled(strains.transposed(), weight()),
                            Small<6, 6>::load(law().stiffness[0], 0) * strains);
    }
    whitening_ = SmallCholesky<most_modes>(stiffness, 1e-15).inverse;  // drops the unused modes
  }

  double u_[most_nodes][3];
  Small<most_modes, most_modes> whitening_;
  Amplitudes amplitudes_;
};

}  // namespace sheaf::detail
