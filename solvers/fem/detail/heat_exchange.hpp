#pragma once

// The heat that enters at a Gauss point, where that depends on the temperature there.

#include "sheaf/solvers/fem/detail/formula_code.hpp"
#include "sheaf/solvers/fem/detail/integrals.hpp"

namespace sheaf::detail {

/// A Field, as a kernel can take it.
struct Coefficient {
  FormulaCode formula;
  const double* samples = nullptr;  ///< At each Gauss point, if it is a function.
  double constant = 0;
  const double* knots = nullptr;  ///< From knots_of, if it is to be integrated.
  int knot_count = 0;

  [[nodiscard]] KOKKOS_FUNCTION Dual at(std::int64_t point, const FormulaPlace& place) const {
    return formula.length > 0 ? formula(place)
                              : Dual{samples != nullptr ? samples[point] : constant, 0};
  }

  /// Over a rise in temperature from that of the place, by a Gauss rule from knot to knot.
  [[nodiscard]] KOKKOS_FUNCTION double integral(std::int64_t point, FormulaPlace place,
                                                double rise) const {
    if (formula.length == 0) return rise * at(point, place).value;
    const double low = place.temperature + Kokkos::min(rise, 0.0);
    int knot = 0;
    for (int left = knot_count; left > 1; left -= left / 2)
      knot += knots[knot + left / 2] <= low ? left / 2 : 0;
    double sum = 0;
    for (double from = 0; from < Kokkos::abs(rise); ++knot) {
      const double to =
          knot < knot_count ? Kokkos::min(knots[knot] - low, Kokkos::abs(rise)) : Kokkos::abs(rise);
      if (!(to > from)) continue;
      for (int k = -1; k <= 1; ++k) {
        place.temperature = low + from + (to - from) * (0.5 + k * 0.3872983346207417);
        sum += (to - from) * (k == 0 ? 8.0 : 5.0) / 18 * formula(place).value;
      }
      from = to;
    }
    return rise < 0 ? -sum : sum;
  }
};

enum class Exchange { given, convection, radiation, storage };

enum class Sampled {
  heat,
  exact_slope,     ///< By how much it falls as the temperature rises.
  definite_slope,  ///< The part of that which is never negative.
};

/// Fills Batch::samples. They are NaN where a coefficient has a sign that it must not have.
struct SampleExchange {
  Batch batch;
  Exchange kind;
  Coefficient coefficient;
  Coefficient ambient;
  double stefan_boltzmann;
  double absolute_zero;
  double datum;
  double time;
  double rate;  ///< These four are as in HeatStorage.
  const double* last;
  double earlier_rate;
  const double* before;
  const double* u;
  Sampled wanted;
  double* samples;

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    const std::int64_t cell = at / batch.rule.points;
    const auto q = static_cast<int>(at % batch.rule.points);
    const double here = batch.interpolate(cell, q, u);
    FormulaPlace place{here + datum, {}, time};
    for (int d = 0; d < 3 && coefficient.formula.length > 0; ++d)
      place.point[d] = batch.interpolate(cell, q, batch.points + d, 3);
    const Dual c = coefficient.at(at, place);
    if (kind == Exchange::given) {
      samples[at] = wanted == Sampled::heat          ? c.value
                    : wanted == Sampled::exact_slope ? -c.slope
                                                     : Kokkos::max(-c.slope, 0.0);
    } else if (kind == Exchange::storage ? !(c.value > 0) : !(c.value >= 0)) {
      samples[at] = NAN;
    } else if (kind == Exchange::storage) {
      samples[at] = wanted == Sampled::heat ? -stored(at, cell, q, here, place) : rate * c.value;
    } else {
      const Dual drive = driving(ambient.at(at, place).value, here);
      samples[at] = wanted == Sampled::heat
                        ? c.value * drive.value
                        : -c.value * drive.slope -
                              (wanted == Sampled::exact_slope ? c.slope * drive.value : 0);
    }
  }

  [[nodiscard]] KOKKOS_FUNCTION double stored(std::int64_t at, std::int64_t cell, int q,
                                              double here, FormulaPlace place) const {
    const double then = batch.interpolate(cell, q, last);
    place.temperature = then + datum;
    const double earlier =
        earlier_rate == 0
            ? 0
            : coefficient.integral(at, place, batch.interpolate(cell, q, before) - then);
    return rate * coefficient.integral(at, place, here - then) + earlier_rate * earlier;
  }

  /// Below absolute zero, where only an iterate may be, radiation goes on falling with the
  /// temperature.
  [[nodiscard]] KOKKOS_FUNCTION Dual driving(double outside, double here) const {
    if (kind == Exchange::convection) return {outside - datum - here, -1};
    const double far = outside - absolute_zero;
    const double near = here + datum - absolute_zero;
    const double cube = Kokkos::abs(near) * near * near;
    if (far < 0) return {NAN, 0};
    return {stefan_boltzmann * (far * far * far * far - cube * near), -4 * stefan_boltzmann * cube};
  }
};

}  // namespace sheaf::detail
