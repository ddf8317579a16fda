#pragma once

// The stress at one point, and its derivative. In large deflection the strain is Green's, and the
// stress the second of Piola and Kirchhoff. Strains have twice their shears, as in Law.

#include "sheaf/solvers/fem/detail/cell_strains.hpp"

namespace sheaf::detail {

using Tensor = Small<3, 3>;

/// What a material does beyond its Law.
struct Rheology {
  MaterialLaw law;
  bool large;           ///< Deflection.
  bool thin;            ///< Plane stress.
  const double* curve;  ///< From hardening_rows; it has none if the material cannot yield.
  int rows;
  double modulus;
  double kinematic_modulus;
  int state_size;       ///< What a point stores of its PlasticState: the back stress only if it can
                        ///< move.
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

KOKKOS_INLINE_FUNCTION int row_of(int k) { return k < 3 ? k : k == 4 ? 1 : 0; }
KOKKOS_INLINE_FUNCTION int column_of(int k) { return k < 3 ? k : k == 3 ? 1 : 2; }

/// `shear` multiplies the last three.
KOKKOS_INLINE_FUNCTION Tensor as_tensor(const Six& v, double shear) {
  Tensor t;
  for (int k = 0; k < 6; ++k)
    t(row_of(k), column_of(k)) = t(column_of(k), row_of(k)) = v.data[k] * (k < 3 ? 1 : shear);
  return t;
}

KOKKOS_INLINE_FUNCTION Six as_six(const Tensor& t, double shear) {
  Six v;
  for (int k = 0; k < 6; ++k) v.data[k] = t(row_of(k), column_of(k)) * (k < 3 ? 1 : shear);
  return v;
}

template <int Height, int Width>
KOKKOS_FUNCTION Small<Height, Width> added(Small<Height, Width> a, const Small<Height, Width>& b,
                                           double times = 1) {
  for (int e = 0; e < Height * Width; ++e) a.data[e] += times * b.data[e];
  return a;
}

KOKKOS_INLINE_FUNCTION double trace_of(const Six& v) { return v.data[0] + v.data[1] + v.data[2]; }

struct IsotropicModuli {
  double bulk;
  double shear;

  KOKKOS_FUNCTION explicit IsotropicModuli(const Law& law)
      : bulk(1 / (3 * law.compliance[0][0] + 6 * law.compliance[0][1])),
        shear(1 / law.compliance[3][3]) {}
};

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

/// The trace of a b.
KOKKOS_INLINE_FUNCTION double trace_of(const Tensor& a, const Tensor& b) {
  double sum = 0;
  for (int e = 0; e < 9; ++e) sum += a.data[e] * b(e % 3, e / 3);
  return sum;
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

/// The logarithmic strain of a Green's strain, and the way back for a stress and its tangent
/// (Miehe, Apel and Lambrecht, 2002). Its derivatives are divided differences of the eigenvalues.
class LogarithmicStrain {
 public:
  KOKKOS_FUNCTION explicit LogarithmicStrain(const Six& green) : axes_(Tensor::identity()) {
    Tensor t = as_tensor(green, 0.5);
    const double negligible = 1e-34 * t.squared_norm();
    for (int turn = 0; turn < 24; ++turn) {  // Jacobi's rotations
      const int i = turn % 3;
      const int j = (i + 1) % 3;
      if (!(t(i, j) * t(i, j) > negligible)) continue;
      const double theta = (t(j, j) - t(i, i)) / (2 * t(i, j));
      const double tangent =
          (theta < 0 ? -1 : 1) / (Kokkos::abs(theta) + Kokkos::sqrt(theta * theta + 1));
      Tensor rotation = Tensor::identity();
      rotation(i, i) = rotation(j, j) = 1 / Kokkos::sqrt(tangent * tangent + 1);
      rotation(j, i) = -(rotation(i, j) = tangent * rotation(i, i));
      t = rotation.transposed() * t * rotation;
      t(i, j) = t(j, i) = 0;
      axes_ = axes_ * rotation;
    }
    for (int i = 0; i < 3; ++i) values_[i] = t(i, i);
    for (int e = 0; e < 9; ++e) {
      const double square = 1 + 2 * values_[e % 3];
      const double x = 2 * (values_[e / 3] - values_[e % 3]) / square;
      slopes_.data[e] = (x == 0 ? 1 : Kokkos::log1p(x) / x) / square;
    }
  }

  [[nodiscard]] KOKKOS_FUNCTION Six value() const {
    Tensor logs;
    for (int i = 0; i < 3; ++i) logs(i, i) = principal(i);
    return as_six(from_axes(logs), 2);
  }

  /// Along its axes.
  [[nodiscard]] KOKKOS_FUNCTION double principal(int i) const {
    return Kokkos::log1p(2 * values_[i]) / 2;
  }

  /// Sets a stress and a tangent from those along its axes, where `shears` are the moduli against
  /// the strains across two of them.
  KOKKOS_FUNCTION void set_response(const Tensor& stress, const Tensor& normals,
                                    const Tensor& shears, Response& out) const {
    out.stress = as_six(from_axes(stress), 1);
    for (int b = 0; b < 6; ++b) {
      Six unit;
      unit.data[b] = 1;
      const Tensor strain = to_axes(as_tensor(unit, 0.5));
      Tensor change;
      for (int e = 0; e < 9; ++e) {
        change(e / 3, e / 3) += normals.data[e] * strain(e % 3, e % 3);
        if (e % 4 != 0) change.data[e] = shears.data[e] * strain.data[e];
      }
      const Six column = as_six(from_axes(change), 1);
      for (int a = 0; a < 6; ++a) out.tangent(a, b) = column.data[a];
    }
  }

  KOKKOS_FUNCTION void pull_back(bool with_tangent, Response& out) const {
    const Tensor stress = to_axes(as_tensor(out.stress, 1));
    out.stress = as_six(from_axes(weighted(stress)), 1);
    if (!with_tangent) return;
    double bends[27];
    for (int e = 0; e < 27; ++e) bends[e] = bend(e / 9, e / 3 % 3, e % 3);
    Small<6, 6> columns;
    for (int b = 0; b < 6; ++b) {
      Six unit;
      unit.data[b] = 1;
      const Tensor strain = to_axes(as_tensor(unit, 0.5));
      Tensor change =
          weighted(to_axes(as_tensor(out.tangent * as_six(from_axes(weighted(strain)), 2), 1)));
      for (int e = 0; e < 27; ++e) {
        const int i = e / 9;
        const int k = e / 3 % 3;
        const int j = e % 3;
        change(i, j) += bends[e] * (stress(i, k) * strain(k, j) + strain(i, k) * stress(k, j));
      }
      as_six(from_axes(change), 1).store(columns.data, b);
    }
    out.tangent = columns.transposed();
  }

 private:
  [[nodiscard]] KOKKOS_FUNCTION Tensor to_axes(const Tensor& t) const {
    return axes_.transposed() * t * axes_;
  }
  [[nodiscard]] KOKKOS_FUNCTION Tensor from_axes(const Tensor& t) const {
    return axes_ * t * axes_.transposed();
  }
  [[nodiscard]] KOKKOS_FUNCTION Tensor weighted(Tensor t) const {
    for (int e = 0; e < 9; ++e) t.data[e] *= slopes_.data[e];
    return t;
  }

  /// The second divided difference, over a pair of values that are far enough apart.
  [[nodiscard]] KOKKOS_FUNCTION double bend(int i, int k, int j) const {
    const double square = 1 + 2 * (values_[i] + values_[j] + values_[k]) / 3;
    const double outer = values_[i] - values_[j];
    const double inner = values_[i] - values_[k];
    if (Kokkos::abs(outer) > 1e-5 * square) return (slopes_(i, k) - slopes_(k, j)) / outer;
    if (Kokkos::abs(inner) > 1e-5 * square) return (slopes_(i, j) - slopes_(j, k)) / inner;
    return -1 / (square * square);
  }

  Tensor axes_;  ///< By columns.
  double values_[3];
  Tensor slopes_;
};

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
