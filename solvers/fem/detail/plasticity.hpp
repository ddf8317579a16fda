#pragma once

// The return of a stress to the yield surface of von Mises.

#include "sheaf/solvers/fem/detail/rheology.hpp"

namespace sheaf::detail {

/// The end of a radial return. Its stresses are the true ones times the volume.
struct Flow {
  double amount = 0;  ///< Of plastic strain.
  double yield = 0;
  double travel = 0;      ///< Of the yield surface's centre, in this return.
  double resistance = 1;  ///< What more flow would take off the stress beyond the surface.
};

/// From a `trial` stress about the surface's centre. The elastic stretch has changed the shear
/// modulus by the factor `stiffening`.
KOKKOS_INLINE_FUNCTION Flow find_flow(const Rheology& rheology, double shear, double stiffening,
                                      double volume, double accumulated, double trial) {
  Flow flow;
  double travelled = 0;
  for (int row = 0; row < rheology.rows; ++row) {
    const double* from = rheology.curve + 3 * row;
    const bool last = row + 1 == rheology.rows;
    if (!last && from[3] <= accumulated) continue;
    const double hardening =
        volume * (last ? rheology.modulus : (from[4] - from[1]) / (from[3] - from[0]));
    const double moving =
        volume * (last ? rheology.kinematic_modulus : (from[5] - from[2]) / (from[3] - from[0]));
    const double yield = volume * from[1] + hardening * (accumulated - from[0]);
    const double centre = volume * from[2] + moving * (accumulated - from[0]);
    if (flow.amount == 0) travelled = centre;
    const double excess = trial - yield - stiffening * (centre - travelled);
    // A point that rests on the yield surface is elastic, whatever rounding says.
    if (flow.amount == 0 && excess <= 1e-10 * trial) break;
    flow.resistance = stiffening * (3 * shear + moving) + hardening;
    flow.amount = excess / flow.resistance;
    flow.yield = yield + hardening * flow.amount;
    flow.travel = centre - travelled + moving * flow.amount;
    if (last || accumulated + flow.amount <= from[3]) break;
  }
  return flow;
}

/// The radial return of Simo and Taylor (1985), from the state in `out`. In large deflection the
/// stress is Kirchhoff's, which is the true one times the `volume`.
KOKKOS_INLINE_FUNCTION void return_to_yield(const Rheology& rheology, const IsotropicModuli& m,
                                            const Six& strain, double volume, Response& out) {
  const Six elastic = added(strain, out.plastic.strain, -1);
  const double swelling = trace_of(elastic);
  Six deviator;
  for (int k = 0; k < 6; ++k)
    deviator.data[k] = m.shear * (k < 3 ? 2 * (elastic.data[k] - swelling / 3) : elastic.data[k]);
  const Six relative = added(deviator, out.plastic.back, -1);
  const double trial = Kokkos::sqrt(1.5 * as_tensor(relative, 1).squared_norm());
  const Flow flow = find_flow(rheology, m.shear, 1, volume, out.plastic.accumulated, trial);
  const bool flows = flow.amount > 0;
  const Six normal = scaled(relative, flows ? 1.5 / trial : 0);
  const double kept = flows ? 1 - 3 * m.shear * flow.amount / trial : 1;
  const double softening = 4 * m.shear / 3 * (3 * m.shear / flow.resistance - 1 + kept);
  const double growth =
      rheology.large ? 2 * m.shear * (flow.yield + flow.travel) / flow.resistance : 0;
  deviator = added(deviator, relative, kept - 1);
  out.plastic.accumulated += flow.amount;
  out.plastic.back = added(out.plastic.back, normal, flow.travel / 1.5);
  for (int a = 0; a < 6; ++a) {
    out.stress.data[a] = deviator.data[a] + (a < 3 ? m.bulk * swelling : 0);
    out.plastic.strain.data[a] += (a < 3 ? 1 : 2) * flow.amount * normal.data[a];
    for (int b = 0; b < 6; ++b) {
      out.tangent(a, b) = (a < 3 && b < 3 ? m.bulk - 2 * m.shear * kept / 3 : 0) +
                          (a == b ? (a < 3 ? 2 : 1) * m.shear * kept : 0) +
                          normal.data[a] * ((b < 3 ? growth : 0) - softening * normal.data[b]);
    }
  }
  out.energy =
      m.bulk * swelling * swelling / 2 + as_tensor(deviator, 1).squared_norm() / (4 * m.shear);
}

/// The same return for a neo-Hookean body, as in Simo (1988), in the undeformed coordinates.
[[gnu::noinline]] KOKKOS_INLINE_FUNCTION void return_in_product(const Rheology& rheology,
                                                                const IsotropicModuli& m,
                                                                const Six& strain,
                                                                bool with_tangent, Response& out) {
  const Tensor metric = added(Tensor::identity(), as_tensor(strain, 0.5), 2);
  double squared_volume = 0;
  const Tensor inverse = inverted(metric, squared_volume);
  const double volume = Kokkos::sqrt(squared_volume);
  const double isochoric = 1 / Kokkos::cbrt(squared_volume);
  const Tensor unflowed = added(Tensor::identity(), as_tensor(out.plastic.strain, 0.5), -2);
  // Two stresses, each with its mean: of the elastic stretch, and that less the back stress.
  const Tensor elastic = scaled(unflowed, m.shear * isochoric);
  const Tensor relative = added(elastic, as_tensor(out.plastic.back, 1), -isochoric);
  const double elastic_mean = trace_of(elastic, metric) / 3;
  const double mean = trace_of(relative, metric) / 3;
  const Tensor deviator = added(relative, inverse, -mean);
  const Tensor mixed = deviator * metric;
  const double trial = Kokkos::sqrt(Kokkos::max(1.5 * trace_of(mixed, mixed), 0.0));
  const double stiffening = mean / m.shear;
  const Flow flow =
      find_flow(rheology, m.shear, stiffening, volume, out.plastic.accumulated, trial);
  const double over_trial = flow.amount > 0 ? 1 / trial : 0;
  const double lost = 3 * mean * flow.amount * over_trial;
  const double pressure = m.bulk * (volume - 1) * volume - elastic_mean;
  out.stress = as_six(added(added(elastic, inverse, pressure), deviator, -lost), 1);
  out.plastic.accumulated += flow.amount;
  out.plastic.strain =
      added(out.plastic.strain, as_six(deviator, 2), lost / (2 * m.shear * isochoric));
  out.plastic.back = added(out.plastic.back, as_six(deviator, 1),
                           stiffening * flow.travel * over_trial / isochoric);
  const Tensor left = added(elastic, deviator, -lost) * metric;
  double cubed_shear = 0;
  (void)inverted(left, cubed_shear);
  out.energy = (m.shear * (trace_of(left, Tensor::identity()) / Kokkos::cbrt(cubed_shear) - 3) +
                m.bulk * (volume - 1) * (volume - 1)) /
               2;

  // Each column is the change of all the above, for one unit strain.
  for (int b = 0; with_tangent && b < 6; ++b) {
    Six unit;
    unit.data[b] = 2;
    const Tensor step = as_tensor(unit, 0.5);
    const double swelling = trace_of(inverse, step) / 2;
    const double shrinking = -2 * swelling / 3;
    const Tensor d_inverse = scaled(inverse * step * inverse, -1);
    const double d_mean = shrinking * mean + trace_of(relative, step) / 3;
    const Tensor d_deviator =
        added(added(scaled(relative, shrinking), inverse, -d_mean), d_inverse, -mean);
    const double d_trial =
        1.5 * over_trial * trace_of(added(d_deviator * metric, deviator * step), mixed);
    const double d_flow = (d_trial - swelling * (flow.yield + stiffening * flow.travel) -
                           d_mean * (3 * flow.amount + flow.travel / m.shear)) /
                          flow.resistance;
    const double d_lost =
        (3 * (d_mean * flow.amount + mean * d_flow) - lost * d_trial) * over_trial;
    const double d_pressure = m.bulk * (2 * volume - 1) * volume * swelling -
                              shrinking * elastic_mean - trace_of(elastic, step) / 3;
    Tensor change =
        added(added(scaled(elastic, shrinking), inverse, d_pressure), d_inverse, pressure);
    change = added(added(change, deviator, -d_lost), d_deviator, -lost);
    for (int a = 0; a < 6; ++a) out.tangent(a, b) = change(row_of(a), column_of(a));
  }
}

}  // namespace sheaf::detail
