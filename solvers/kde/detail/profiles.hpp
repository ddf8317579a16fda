#pragma once

// The kernels at a place a, from a sample b whose weight is their height. None branches or calls
// acos.

#include <cmath>

#include "sheaf/kernels/detail/lanes.hpp"
#include "sheaf/kernels/sphere/detail/sphere.hpp"

namespace sheaf::detail {

/// The kernels' heights at the centre, if their integrals are 1.
KOKKOS_INLINE_FUNCTION double fisher_height(double kappa) {
  constexpr double turn = 2 * std::numbers::pi;
  return kappa < 1e-100 ? 0.5 / turn : kappa / (-turn * Kokkos::expm1(-2 * kappa));
}

KOKKOS_INLINE_FUNCTION double epanechnikov_height(double angle) {
  // The integral of (1 - a^2 / h^2) sin a, term by term, since its closed form cancels for small h.
  double integral = 0;
  double power = angle * angle;
  for (int k = 2; k < 40; k += 2) {
    integral += power * 2 / (k * (k + 2));
    power *= -angle * angle / (k * (k + 1));
  }
  return 1 / (2 * std::numbers::pi * integral);
}

template <int Degree>
struct Polynomial {
  double coefficients[Degree + 1];

  /// Interpolates f at Chebyshev's nodes between 0 and `end`.
  template <class Function>
  Polynomial(const Function& f, long double end) {
    long double nodes[Degree + 1];
    long double terms[Degree + 1];
    for (int i = 0; i <= Degree; ++i) {
      nodes[i] = end * (1 - std::cos((i + 0.5L) * std::numbers::pi / (Degree + 1))) / 2;
      terms[i] = f(nodes[i]);
    }
    for (int k = 1; k <= Degree; ++k) {  // divided differences
      for (int i = Degree; i >= k; --i)
        terms[i] = (terms[i] - terms[i - 1]) / (nodes[i] - nodes[i - k]);
    }
    for (int k = Degree - 1; k >= 0; --k) {  // multiplied out
      for (int i = k; i < Degree; ++i) terms[i] -= nodes[k] * terms[i + 1];
    }
    for (int i = 0; i <= Degree; ++i) coefficients[i] = static_cast<double>(terms[i]);
  }

  /// The even and the odd terms are two chains, so that a step need not wait for the last.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double at(double x) const {
    return alternate<0>(x * x) + x * alternate<1>(x * x);
  }

  template <int From>
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double alternate(double square) const {
    if constexpr (From + 2 > Degree) {
      return coefficients[From];
    } else {
      return alternate<From + 2>(square) * square + coefficients[From];
    }
  }
};

inline long double exact_squared_angle(long double squared_chord) {
  const long double angle = 2 * std::asin(std::sqrt(squared_chord) / 2);
  return angle * angle;
}

/// The squared angle is smooth in the squared chord up to a right angle. Beyond that it is measured
/// from the antipode.
struct SquaredAngle {
  Polynomial<18> ratio{[](long double q) { return exact_squared_angle(q) / q; }, 2};

  KOKKOS_FORCEINLINE_FUNCTION double operator()(const SpherePoint& a, const SpherePoint& b) const {
    return of_chords(squared_chord(a, b), squared_length(a.x + b.x, a.y + b.y, a.z + b.z));
  }

  /// From the squared chords to a point and to its antipode.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double of_chords(double direct, double opposite) const {
    constexpr double pi = std::numbers::pi;
    const double q = direct < opposite ? direct : opposite;
    const double square = q * ratio.at(q);
    const double beyond = 0.5 - Kokkos::copysign(0.5, opposite - direct);
    return square + beyond * (pi * pi - 2 * pi * Kokkos::sqrt(square));
  }
};

/// Epanechnikov's kernel as a polynomial in how far the dot product is above the edge's, so that it
/// is exactly 0 from there. The tiniest take that from the chord, which does not cancel.
template <bool Tiny>
struct NarrowEpanechnikov {
  static constexpr double widest =
      (Tiny ? 3 : 31) * radians_per_degree;  ///< Errors are below 5e-12.

  double reach;
  double edge;  ///< 1 - cos
  Polynomial<Tiny ? 2 : 5> slope;

  explicit NarrowEpanechnikov(double angle)
      : reach(2 * std::sin(angle / 2)),
        edge(reach * reach / 2),
        slope(
            [end = 2.0L * edge](long double inside) {
              return (1 - exact_squared_angle(end - 2 * inside) / exact_squared_angle(end)) /
                     inside;
            },
            edge) {}

  KOKKOS_FORCEINLINE_FUNCTION double operator()(const SpherePoint& a, const SpherePoint& b) const {
    const double inside = positive_part(Tiny ? edge - squared_chord(a, b) / 2
                                             : edge - 1 + a.x * b.x + a.y * b.y + a.z * b.z);
    return b.w * inside * slope.at(inside);
  }
};

struct WideEpanechnikov {
  double reach;
  double curvature;
  SquaredAngle squared_angle;

  explicit WideEpanechnikov(double angle)
      : reach(2 * std::sin(angle / 2)), curvature(1 / (angle * angle)) {}

  KOKKOS_FORCEINLINE_FUNCTION double operator()(const SpherePoint& a, const SpherePoint& b) const {
    return b.w * positive_part(1 - curvature * squared_angle(a, b));
  }
};

struct VonMisesFisher {
  /// Beyond exp(-52), or 3e-23 of its height, the kernel is taken as 0, so narrow ones are cheap.
  static constexpr double cutoff = 52;

  double rate;  ///< Of the squared chord.
  double reach;

  explicit VonMisesFisher(double kappa)
      : rate(kappa / 2), reach(rate * 9 > cutoff ? std::sqrt(cutoff / rate) : 3) {}

  KOKKOS_FORCEINLINE_FUNCTION double operator()(const SpherePoint& a, const SpherePoint& b) const {
    return b.w * exp_minus(rate * squared_chord(a, b), cutoff);
  }
};

/// One sample's kernel.
struct alignas(16) Width {
  double rate;    ///< Half of kappa, or 1 / h^2.
  double height;  ///< As a share of that of the kernel's own width.
};

// Kernels whose samples each have a Width. The samples' balls then hold all that they reach.

struct VaryingEpanechnikov {
  double reach = 0;
  SquaredAngle squared_angle;

  KOKKOS_FORCEINLINE_FUNCTION double operator()(const SpherePoint& a, const SpherePoint& b,
                                                const Width& width) const {
    return b.w * width.height * positive_part(1 - width.rate * squared_angle(a, b));
  }
};

struct VaryingFisher {
  double reach = 0;

  KOKKOS_FORCEINLINE_FUNCTION double operator()(const SpherePoint& a, const SpherePoint& b,
                                                const Width& width) const {
    return b.w * width.height * exp_minus(width.rate * squared_chord(a, b), VonMisesFisher::cutoff);
  }
};

template <class Profile>
inline constexpr bool has_widths =
    std::is_same_v<Profile, VaryingEpanechnikov> || std::is_same_v<Profile, VaryingFisher>;

}  // namespace sheaf::detail
