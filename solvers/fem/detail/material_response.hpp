#pragma once

// The stress at one point, and its derivative, by the material's own law.

#include "sheaf/solvers/fem/detail/plasticity.hpp"
#include "sheaf/solvers/fem/detail/rubbers.hpp"

namespace sheaf::detail {

/// Of a rubber, or a material that can yield, whose strain is known in every direction.
[[gnu::noinline]] KOKKOS_INLINE_FUNCTION void respond_in_space(const Rheology& rheology,
                                                               const Law& law, const Six& thermal,
                                                               bool with_tangent, Response& out) {
  const IsotropicModuli moduli(law);
  if (rheology.term_count > 0)
    return by_stretches(rheology, moduli, added(out.strain, thermal, -1), with_tangent, out);
  if (rheology.rows == 0) return neo_hookean(moduli, added(out.strain, thermal, -1), out);
  if (!rheology.large)
    return return_to_yield(rheology, moduli, added(out.strain, thermal, -1), 1, out);
  if (rheology.law == MaterialLaw::neo_hookean) {
    // The heated body is the one that deforms, and its lengths are longer by this factor.
    const double heated = Kokkos::sqrt(1 + 2 * trace_of(thermal) / 3);
    return_in_product(rheology, moduli,
                      scaled(added(out.strain, thermal, -1), 1 / (heated * heated)), with_tangent,
                      out);
    out.stress = scaled(out.stress, heated);
    out.tangent = scaled(out.tangent, 1 / heated);
    out.energy *= heated * heated * heated;
    return;
  }
  const LogarithmicStrain logarithm(out.strain);
  const Six strain = logarithm.value();
  return_to_yield(rheology, moduli, added(strain, thermal, -1), Kokkos::exp(trace_of(strain)), out);
  logarithm.pull_back(with_tangent, out);
}

/// The same for a sheet, which thins until there is no stress across it.
[[gnu::noinline]] KOKKOS_INLINE_FUNCTION void respond_in_sheet(const Rheology& rheology,
                                                               const Law& law, const Six& thermal,
                                                               Response& out) {
  double* e = out.strain.data;
  const double thinning = law.compliance[0][1] / (law.compliance[0][0] + law.compliance[0][1]);
  e[2] = rheology.large
             ? (Kokkos::pow((1 + 2 * e[0]) * (1 + 2 * e[1]) - e[3] * e[3], thinning) - 1) / 2
             : thinning * (e[0] + e[1]);
  const PlasticState before = out.plastic;
  for (int iteration = 0;; ++iteration) {
    out.plastic = before;
    respond_in_space(rheology, law, thermal, true, out);
    const double step = -out.stress.data[2] / out.tangent(2, 2);
    if (!(Kokkos::abs(step) > 1e-15 + 1e-13 * Kokkos::sqrt(out.strain.squared_norm()))) break;
    // Whole steps can cycle about the kink at yield.
    const double share = iteration > 5 && iteration % 2 == 0 ? 0.5 : 1;
    e[2] += iteration == 60  ? NAN
            : rheology.large ? Kokkos::max(share * step, -0.25 - e[2] / 2)
                             : share * step;
  }
  const Small<6, 6> whole = out.tangent;
  for (int k = 0; k < 36; ++k)
    out.tangent.data[k] -= whole(k / 6, 2) * whole(2, k % 6) / whole(2, 2);
  out.stress.data[2] = 0;
}

/// Takes `out` with its strain, and the plastic state that the last increment left.
KOKKOS_INLINE_FUNCTION void respond(const Rheology& rheology, const Law& law, Six thermal,
                                    bool with_tangent, Response& out) {
  if (rheology.large) {
    // The thermal strain is a change in length, here made a logarithmic strain or Green's.
    const Tensor change = as_tensor(thermal, 0.5);
    const bool logarithmic = rheology.rows > 0 && rheology.law == MaterialLaw::hooke;
    thermal = added(thermal, as_six(change * change, 2), logarithmic ? -0.5 : 0.5);
  }
  if (rheology.rows > 0 || rheology.law != MaterialLaw::hooke) {
    rheology.thin ? respond_in_sheet(rheology, law, thermal, out)
                  : respond_in_space(rheology, law, thermal, with_tangent, out);
    return;
  }
  const Six elastic = added(out.strain, thermal, -1);
  out.stress = CellStrains::times(law.stiffness, elastic);
  out.energy = (out.stress.transposed() * elastic).data[0] / 2;
  if (with_tangent) out.tangent = Small<6, 6>::load(law.stiffness[0], 0);
  if (rheology.thin)
    out.strain.data[2] = CellStrains::times(law.compliance, out.stress).data[2] + thermal.data[2];
}

}  // namespace sheaf::detail
