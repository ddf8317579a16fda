#pragma once

// What a nonlinear law takes and gives at one point. In large deflection the strain is Green's, and
// the stress the second of Piola and Kirchhoff. Strains have twice their shears, as in Law.

#include "sheaf/solvers/fem/detail/tensors.hpp"

namespace sheaf::detail {

/// What a material does beyond its Law.
struct Rheology {
  MaterialLaw law;
  bool large;           ///< Deflection.
  bool thin;            ///< Plane stress.
  const double* curve;  ///< From hardening_rows; it has none if the material cannot yield.
  int rows;
  double modulus;
  double kinematic_modulus;
  int state_size;  ///< Of a stored PlasticState, which has the back stress only if that can move.
  const double* terms;  ///< As in Material, but their shares add up to 1.
  int term_count;
};

struct PlasticState {
  static constexpr int isotropic_size = 7;
  static constexpr int size = 13;

  /// Of a rubber, it is half of the identity less the inverse of the plastic right Cauchy-Green
  /// tensor.
  Six strain;
  double accumulated = 0;
  Six back;  ///< The stress at the centre of the yield surface.
};

struct Response {
  Six strain;  ///< With that across a sheet.
  Six stress;
  Small<6, 6> tangent;
  PlasticState plastic;
  double energy = 0;  ///< That is stored, per volume.
};

struct IsotropicModuli {
  double bulk;
  double shear;

  KOKKOS_FUNCTION explicit IsotropicModuli(const Law& law)
      : bulk(1 / (3 * law.compliance[0][0] + 6 * law.compliance[0][1])),
        shear(1 / law.compliance[3][3]) {}
};

}  // namespace sheaf::detail
