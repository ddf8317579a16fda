#pragma once

// One cell of a nonlinear solid, in its undeformed coordinates. Enhanced modes add to Green's
// strain, so that a rotation does not disturb them.

#include "sheaf/solvers/fem/detail/material_response.hpp"

namespace sheaf::detail {

/// A cell's history is the PlasticState of each point, if it can yield, and then the amplitudes of
/// its modes, if it has any.
struct SolidBatch {
  CellBatch batch;
  Rheology rheology;
  const double* u;
  int record;               ///< The length of a cell's history.
  const double* committed;  ///< At the end of the last increment.
  double* trial;            ///< At the last residual.
};

class DeformedCell : public CellStrains {
 public:
  using Whitening = Small<most_modes, most_modes>;

  /// It takes the modes' amplitudes from one of the batch's two histories.
  KOKKOS_FUNCTION DeformedCell(const SolidBatch& solid, std::int64_t cell, const double* history)
      : CellStrains(solid.batch, cell), solid_(solid) {
    const int n = batch_.components;
    const double* first = solid.u + std::int64_t{nodes[0]} * n;
    first_radial_ = first[0];
    for (int a = 0; a < size; ++a) {
      for (int c = 0; c < 3; ++c)
        u_[a][c] = c < n ? solid.u[std::int64_t{nodes[a]} * n + c] - first[c] : 0;
    }
    if (enhanced())
      amplitudes_ = Amplitudes::load(history + (cell + 1) * solid.record - most_modes, 0);
  }

  /// Visits a point, and sets `stretch`. A point that is turned inside out has NaN for its stress.
  KOKKOS_FUNCTION Response at(int q, bool with_tangent) {
    visit(q);
    Tensor h;
    for (int a = 0; a < size; ++a) {
      for (int e = 0; e < 9; ++e) h.data[e] += u_[a][e / 3] * gradient[a][e % 3];
      h(2, 2) += hoop(a) * (u_[a][0] + first_radial_);
    }
    Tensor twice = added(h, h.transposed());
    stretch = Tensor::identity();
    if (solid_.rheology.large) {
      twice.add_product(h.transposed(), h);
      stretch = added(stretch, h);
      double volume = 0;
      (void)inverted(stretch, volume);
      if (!(volume > 0)) twice(0, 0) = NAN;
    }
    Response out;
    out.strain = scaled(as_six(twice, 2), 0.5);
    if (enhanced()) out.strain.add_product(modes(), amplitudes_);
    if (solid_.rheology.rows > 0) {
      const double* before =
          solid_.committed + cell_ * solid_.record + q * solid_.rheology.state_size;
      out.plastic = {Six::load(before, 0), before[6], {}};
      if (solid_.rheology.state_size == PlasticState::size)
        out.plastic.back = Six::load(before + 7, 0);
    }
    respond(solid_.rheology, law(), thermal_strain(), with_tangent, out);
    return out;
  }

  KOKKOS_FUNCTION void keep(int q, const PlasticState& state) const {
    if (solid_.rheology.rows == 0) return;
    double* after = solid_.trial + cell_ * solid_.record + q * solid_.rheology.state_size;
    state.strain.store(after, 0);
    after[6] = state.accumulated;
    if (solid_.rheology.state_size == PlasticState::size) state.back.store(after + 7, 0);
  }

  /// Adds the force that a first stress of Piola and Kirchhoff asks of each node.
  KOKKOS_FUNCTION void add_forces(const Tensor& stress, double* forces) const {
    for (int b = 0; b < size; ++b) {
      for (int c = 0; c < 3; ++c)
        forces[3 * b + c] += stress(c, 0) * gradient[b][0] + stress(c, 1) * gradient[b][1] +
                             stress(c, 2) * gradient[b][2];
      forces[3 * b] += hoop(b) * stress(2, 2);
    }
  }

  /// What a unit displacement of node a along an axis does to the strain.
  [[nodiscard]] KOKKOS_FUNCTION Six strain_of(int a, int axis) const {
    Six strain;
    add_strain(gradient[a], 0, &stretch.data[3 * axis], strain);
    if (axis == 0) strain.data[2] += hoop(a) * stretch(2, 2);
    return strain;
  }

  /// The inverse of the Cholesky factor of the modes' stiffness, and the forces on them. It returns
  /// an energy beside which those forces are only rounding.
  [[gnu::noinline]] KOKKOS_FUNCTION double condense(Whitening& whitening, Amplitudes& forces) {
    Whitening stiffness;
    forces = {};
    double negligible = 0;
    for (int q = 0; q < batch_.gauss_points; ++q) {
      const Response here = at(q, true);
      const Small<6, most_modes> strains = modes();
      const Small<most_modes, 6> weighted = scaled(strains.transposed(), weight());
      forces.add_product(weighted, here.stress);
      stiffness.add_product(weighted,
                            scaled(added(here.tangent, here.tangent.transposed()), 0.5) * strains);
      const double compliance = law().compliance[0][0];
      negligible +=
          weight() * (1e-16 * compliance * here.stress.squared_norm() + 1e-26 / compliance);
    }
    whitening = SmallCholesky<most_modes>(stiffness, 1e-11).inverse;
    return negligible;
  }

  /// Finds the amplitudes that leave no force on the modes, by Newton's method.
  KOKKOS_FUNCTION void relax() {
    Amplitudes step;
    double fall = 0;
    bool settled = false;
    for (int iteration = 0; iteration < 40 && !settled; ++iteration) {
      Whitening whitening;
      Amplitudes forces;
      const double negligible = condense(whitening, forces);
      if (iteration > 0 &&
          !((step.transposed() * forces).data[0] <= fall / 2)) {  // it went too far
        step = scaled(step, 0.5);
        fall /= 2;
        amplitudes_ = added(amplitudes_, step, -1);
        continue;
      }
      const Amplitudes white = whitening * forces;
      fall = white.squared_norm();
      step = scaled(whitening.transposed() * white, -1);
      amplitudes_ = added(amplitudes_, step);
      settled = !(fall > negligible);
    }
    if (!settled) amplitudes_.data[0] = NAN;
    amplitudes_.store(solid_.trial + (cell_ + 1) * solid_.record - most_modes, 0);
  }

  Tensor stretch;  ///< The deformation gradient; the identity in small deflection.

 private:
  const SolidBatch& solid_;
  double u_[most_nodes][3];  ///< From the first node's, which keeps digits in a large motion.
  double first_radial_;
  Amplitudes amplitudes_;
};

}  // namespace sheaf::detail
