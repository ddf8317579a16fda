#include "sheaf/solvers/fem/detail/oscillators.hpp"

#include <algorithm>
#include <cmath>

namespace sheaf::detail {
namespace {

using Matrix = std::array<double, 16>;

Matrix times(const Matrix& a, const Matrix& b) {
  Matrix product{};
  for (int e = 0; e < 64; ++e) product[e / 4] += a[e / 16 * 4 + e % 4] * b[e % 4 * 4 + e / 4 % 4];
  return product;
}

/// exp(a) - 1, by scaling and squaring. Leaving out the 1 keeps the digits of a slow decay.
Matrix growth(Matrix a, double norm) {
  const int halvings = std::max(0, std::ilogb(norm) + 3);
  for (double& entry : a) entry = std::ldexp(entry, -halvings);
  Matrix sum = a;
  Matrix term = a;
  for (int k = 2; k < 16; ++k) {
    term = times(term, a);
    for (int e = 0; e < 16; ++e) sum[e] += term[e] /= k;
  }
  for (int k = 0; k < halvings; ++k) {
    const Matrix square = times(sum, sum);
    for (int e = 0; e < 16; ++e) sum[e] = 2 * sum[e] + square[e];
  }
  return sum;
}

}  // namespace

double damping_of(const Damping& damping, const std::vector<Mode>& modes, std::size_t mode) {
  const double eigenvalue = modes[mode].eigenvalue;
  const double ratio =
      damping.ratios.empty() ? 0 : damping.ratios[std::min(mode, damping.ratios.size() - 1)];
  return damping.mass + damping.stiffness * eigenvalue + 2 * ratio * std::sqrt(eigenvalue);
}

std::vector<double> frequencies_of(const FemAnalysis& analysis, const std::vector<Mode>& modes) {
  if (!analysis.sweep) return analysis.frequencies;
  const auto& [from, to, points, bias] = *analysis.sweep;
  std::vector<double> ends{from};
  for (const Mode& mode : modes) {
    if (mode.frequency > ends.back() * (1 + 1e-6) && mode.frequency < to)
      ends.push_back(mode.frequency);
  }
  if (to > from) ends.push_back(to);
  std::vector<double> all;
  for (std::size_t k = 0; k + 1 < ends.size(); ++k) {
    for (int p = 0; p + 1 < points; ++p) {
      const double even = 2.0 * p / (points - 1) - 1;
      const double place = std::copysign(std::pow(std::abs(even), 1 / bias), even);
      all.push_back(ends[k] + (ends[k + 1] - ends[k]) * (place + 1) / 2);
    }
  }
  all.push_back(to);
  return all;
}

/// With the step as the unit of time, the state is q, q', the force and its change.
Oscillator::Oscillator(double eigenvalue, double damping, double step) : step_(step) {
  const double stiff = eigenvalue * step * step;
  transition_ = growth({0, 1, 0, 0, -stiff, -damping * step, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0},
                       1 + std::sqrt(stiff) + damping * step);
}

void Oscillator::advance(double from, double to) {
  const std::array state{position, velocity * step_, from * step_ * step_,
                         (to - from) * step_ * step_};
  for (int k = 0; k < 4; ++k) {
    position += transition_[k] * state[k];
    velocity += transition_[4 + k] * state[k] / step_;
  }
}

}  // namespace sheaf::detail
