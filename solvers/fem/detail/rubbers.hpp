#pragma once

// The hyperelastic laws.

#include "sheaf/solvers/fem/detail/logarithmic_strain.hpp"

namespace sheaf::detail {

/// W = shear / 2 (I1 J^(-2/3) - 3) + bulk / 2 (J - 1)^2
KOKKOS_INLINE_FUNCTION void neo_hookean(const IsotropicModuli& m, const Six& strain,
                                        Response& out) {
  double squared_volume = 0;
  const Tensor inverse =
      inverted(added(Tensor::identity(), as_tensor(strain, 0.5), 2), squared_volume);
  const double volume = Kokkos::sqrt(squared_volume);
  const double first = 3 + 2 * trace_of(strain);
  const double shear = m.shear / Kokkos::cbrt(squared_volume);
  const double across = m.bulk * (volume - 1) * volume - shear * first / 3;
  const double along = m.bulk * (2 * volume - 1) * volume + 2 * shear * first / 9;
  const Six c = as_six(inverse, 1);
  out.energy = (shear * first - 3 * m.shear + m.bulk * (volume - 1) * (volume - 1)) / 2;
  for (int a = 0; a < 6; ++a) {
    out.stress.data[a] = across * c.data[a] + (a < 3 ? shear : 0);
    const int i = row_of(a);
    const int j = column_of(a);
    for (int b = 0; b < 6; ++b) {
      const int k = row_of(b);
      const int l = column_of(b);
      out.tangent(a, b) = along * c.data[a] * c.data[b] -
                          2 * shear / 3 * ((a < 3 ? c.data[b] : 0) + (b < 3 ? c.data[a] : 0)) -
                          across * (inverse(i, k) * inverse(j, l) + inverse(i, l) * inverse(j, k));
    }
  }
}

/// (exp(a x) - 1) / a, also where a is 0.
KOKKOS_INLINE_FUNCTION double growth_of(double a, double x) {
  return a == 0 ? x : Kokkos::expm1(a * x) / a;
}

/// W = sum of 2 mu / alpha^2 (l1^alpha + l2^alpha + l3^alpha - 3), and a part for the volume. The
/// stretches l of Ogden's rubber are those that keep the volume.
[[gnu::noinline]] KOKKOS_INLINE_FUNCTION void by_stretches(const Rheology& rheology,
                                                           const IsotropicModuli& m,
                                                           const Six& strain, bool with_tangent,
                                                           Response& out) {
  const LogarithmicStrain logarithm(strain);
  const bool foam = rheology.law == MaterialLaw::foam;
  const double swelling = logarithm.principal(0) + logarithm.principal(1) + logarithm.principal(2);
  const double volume = Kokkos::exp(swelling);
  const double beta = m.bulk / (2 * m.shear) - 1.0 / 3;
  Tensor stress = scaled(Tensor::identity(), foam ? 0 : m.bulk * (volume - 1) * volume);
  Tensor normals;
  Tensor shears;
  for (double& entry : normals.data) entry = foam ? 0 : m.bulk * (2 * volume - 1) * volume;
  out.energy = foam ? 0 : m.bulk * (volume - 1) * (volume - 1) / 2;
  for (int t = 0; t < rheology.term_count; ++t) {
    const double twice = 2 * m.shear * rheology.terms[2 * t];
    const double alpha = rheology.terms[2 * t + 1];
    double logs[3];
    double grown[3];  // (l^alpha - 1) / alpha
    for (int i = 0; i < 3; ++i) {
      logs[i] = logarithm.principal(i) - (foam ? 0 : swelling / 3);
      grown[i] = growth_of(alpha, logs[i]);
    }
    const double sum = grown[0] + grown[1] + grown[2];
    const double mean = foam ? growth_of(alpha, -beta * swelling) : sum / 3;
    out.energy += twice / alpha * (sum + (foam ? growth_of(alpha * beta, -swelling) : 0));
    for (int e = 0; e < 9; ++e) {
      const int i = e / 3;
      const int j = e % 3;
      const double power = 1 + alpha * grown[j];
      if (i == j) stress(i, i) += twice * (grown[i] - mean);
      normals.data[e] +=
          twice * ((i == j ? power : 0) + (foam ? beta * (1 + alpha * mean)
                                                : (alpha * (mean - grown[i] - grown[j]) - 1) / 3));
      shears.data[e] += twice * power * growth_of(alpha * (logs[i] - logs[j]), 1);
    }
  }
  logarithm.set_response(stress, normals, shears, out);
  logarithm.pull_back(with_tangent, out);
}

}  // namespace sheaf::detail
