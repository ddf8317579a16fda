#include "sheaf/solvers/gp/detail/matern.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace sheaf::detail {
namespace {

using Table = MaternTable;
using Values = std::array<double, Table::functions>;
using Polynomial = std::array<long double, Table::terms>;

/// log(nu) less the digamma function, by its recurrence and then Stirling's series.
double log_less_digamma(double nu) {
  double sum = 0;
  double x = nu;
  for (; x < 40; ++x) sum += 1 / x;
  const double z = 1 / (x * x);
  return sum + std::log(nu / x) + 0.5 / x +
         z * (1.0 / 12 - z * (1.0 / 120 - z * (1.0 / 252 - z / 240)));
}

/// The Matern is a mixture of squared exponentials: f is a constant times the integral over x of
/// exp(nu (1 + x - e^x) - s e^-x / 2). The trapezoid rule converges geometrically on that, and
/// gives the derivative by nu too, which libraries of Bessel functions lack.
class Mixture {
 public:
  explicit Mixture(long double nu)
      : nu_(static_cast<double>(nu)),
        log_constant_(nu * std::log(nu) - nu - std::lgamma(nu)),
        constant_slope_(log_less_digamma(nu_)) {}

  Values operator()(double s) const {
    const double peak = (1 + std::sqrt(1 + 2 * s / nu_)) / 2;
    const double step = 0.5 / std::sqrt(nu_ * peak + s / 2 / peak + 6);
    const double centre = std::log(peak);
    const double top = nu_ * (centre - std::expm1(centre)) - s / 2 / peak;
    long double total = 0;
    long double by_s = 0;
    long double by_nu = 0;
    for (const int side : {1, -1}) {
      double weight = 1;
      for (int k = side > 0 ? 0 : -1; weight > 1e-18; k += side) {
        const double x = centre + k * step;
        const double grown = std::exp(x);
        const double prior = x - (std::abs(x) < 1 ? std::expm1(x) : grown - 1);
        weight = std::exp(nu_ * prior - s / 2 / grown - top);
        total += weight;
        by_s += weight * s / grown;
        by_nu += weight * prior;
      }
    }
    return {static_cast<double>(-log_constant_ - top - std::log(total * step)),
            static_cast<double>(by_s / total),
            static_cast<double>(-nu_ * (constant_slope_ + by_nu / total))};
  }

 private:
  double nu_;
  long double log_constant_;
  double constant_slope_;
};

long double chebyshev_node(int k) {
  return std::cos(std::numbers::pi_v<long double> * (k + 0.5L) / Table::terms);
}

/// For each node, the polynomial that is 1 there and 0 at the others.
std::array<Polynomial, Table::terms> lagrange_basis() {
  std::array<Polynomial, Table::terms> basis{};
  for (int k = 0; k < Table::terms; ++k) {
    Polynomial& p = basis[k];
    p.back() = 1;
    for (int other = 0; other < Table::terms; ++other) {
      if (other == k) continue;
      const long double root = chebyshev_node(other);
      const long double scale = chebyshev_node(k) - root;
      for (int j = 0; j < Table::terms; ++j)
        p[j] = ((j + 1 < Table::terms ? p[j + 1] : 0) - root * p[j]) / scale;
    }
  }
  return basis;
}

}  // namespace

void tabulate_matern(double nu, std::span<double> table) {
  static const std::array<Polynomial, Table::terms> basis = lagrange_basis();
  constexpr int in_octave = 1 << Table::piece_bits;
  const Mixture mixture(nu);
  std::ranges::fill(table, 0);
#pragma omp parallel for schedule(dynamic, 8)
  for (int piece = 0; piece < Table::pieces - 1; ++piece) {
    const int octave = Table::first_octave + piece / in_octave;
    if (octave * std::min(nu, 1.0) < -64) continue;  // f is 1, to rounding
    std::array<Polynomial, Table::functions> sums{};
    for (int k = 0; k < Table::terms; ++k) {
      const auto within = static_cast<double>(piece % in_octave + (1 + chebyshev_node(k)) / 2);
      const Values values = mixture(std::ldexp(1 + within / in_octave, octave));
      for (int f = 0; f < Table::functions; ++f) {
        for (int j = 0; j < Table::terms; ++j) sums[f][j] += values[f] * basis[k][j];
      }
    }
    auto out = table.begin() + (piece + 1) * Table::functions * Table::terms;
    for (const Polynomial& sum : sums) out = std::ranges::copy(sum, out).out;
  }
}

}  // namespace sheaf::detail
