#include "sheaf/solvers/fem/detail/oscillators.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/fem/detail/rows.hpp"

namespace sheaf::detail {
namespace {

using Complex = std::complex<double>;

constexpr int most_coupled = 500;

/// exp(a) - 1, by scaling and squaring. Leaving out the 1 keeps the digits of a slow decay.
SmallDense growth(SmallDense a, double norm) {
  const int halvings = std::max(0, std::ilogb(norm) + 3);
  for (double& entry : a.values) entry = std::ldexp(entry, -halvings);
  SmallDense sum = a;
  SmallDense term = a;
  for (int k = 2; k < 16; ++k) {
    term = term * a;
    for (std::size_t e = 0; e < a.values.size(); ++e) sum.values[e] += term.values[e] /= k;
  }
  for (int k = 0; k < halvings; ++k) {
    const SmallDense square = sum * sum;
    for (std::size_t e = 0; e < a.values.size(); ++e)
      sum.values[e] = 2 * sum.values[e] + square.values[e];
  }
  return sum;
}

/// Gaussian elimination, in place. Returns the first column whose pivot is negligible, or -1.
int eliminate(std::vector<std::vector<Complex>> rows, std::span<Complex> x, double negligible) {
  const auto size = static_cast<int>(x.size());
  for (int j = 0; j < size; ++j) {
    const auto pivot = std::ranges::max_element(rows.begin() + j, rows.end(), {},
                                                [j](const auto& row) { return std::abs(row[j]); });
    std::swap(x[j], x[pivot - rows.begin()]);
    rows[j].swap(*pivot);
    if (std::abs(rows[j][j]) <= negligible) return j;
    for (int i = j + 1; i < size; ++i) {
      const Complex factor = rows[i][j] / rows[j][j];
      for (int k = j; k < size; ++k) rows[i][k] -= factor * rows[j][k];
      x[i] -= factor * x[j];
    }
  }
  for (int j = size - 1; j >= 0; --j) {
    for (int k = j + 1; k < size; ++k) x[j] -= rows[j][k] * x[k];
    x[j] /= rows[j][j];
  }
  return -1;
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

Oscillators::Oscillators(const FemProblem& problem, const std::vector<Mode>& modes,
                         SmallDense stretches)
    : problem_(problem),
      modes_(modes),
      stretches_(std::move(stretches)),
      coupled_(problem.dashpots.empty() ? 1 : static_cast<int>(modes.size())) {
  if (coupled_ > most_coupled)
    throw FemError(FemError::Part::analysis, -1,
                   "dashpots couple the modes, so the limit is 500 of them");
}

double Oscillators::relative_damping(std::size_t mode) const {
  const Damping& given = problem_.analysis.damping;
  return damping_of(given, modes_, mode) - (given.absolute ? given.mass : 0);
}

double Oscillators::coefficient(int dashpot, double frequency) const {
  const Dashpot& own = problem_.dashpots[dashpot];
  return own.by_frequency.empty() ? own.coefficient : value_in(own.by_frequency, frequency);
}

Oscillators::Values Oscillators::drag(const Values& rates, double frequency) const {
  Values forces(modes_.size());
  for (int d = 0; d < stretches_.rows; ++d) {
    const double force = coefficient(d, frequency) * rates[d];
    for (int j = 0; j < stretches_.columns; ++j) forces[j] -= force * stretches_(d, j);
  }
  return forces;
}

SmallDense Oscillators::damping(int first, int size, double frequency) const {
  SmallDense matrix(size, size);
  if (stretches_.rows > 0) {
    SmallDense forces = stretches_;
    for (int d = 0; d < forces.rows; ++d) {
      for (int j = 0; j < size; ++j) forces(d, j) *= coefficient(d, frequency);
    }
    matrix = stretches_.transposed() * forces;
  }
  for (int j = 0; j < size; ++j)
    matrix(j, j) += damping_of(problem_.analysis.damping, modes_, first + j);
  return matrix;
}

Oscillators::Phasors Oscillators::respond(double frequency, Phasors forces) const {
  const double w = 2 * std::numbers::pi * frequency;
  for (int first = 0; first < std::ssize(modes_); first += coupled_) {
    const SmallDense resistance = damping(first, coupled_, frequency);
    std::vector<Phasors> rows(coupled_, Phasors(coupled_));
    for (int i = 0; i < coupled_; ++i) {
      for (int j = 0; j < coupled_; ++j)
        rows[i][j] = {i == j ? modes_[first + j].eigenvalue - w * w : 0, w * resistance(i, j)};
    }
    const int unbounded =
        eliminate(std::move(rows), std::span(forces).subspan(first, coupled_), 1e-9 * w * w);
    if (unbounded < 0) continue;
    throw FemError(FemError::Part::analysis, -1,
                   "the response at " + with_digits(frequency, 6) + " has no bound, as mode " +
                       std::to_string(first + unbounded + 1) +
                       " resonates; give damping, or leave that frequency out");
  }
  return forces;
}

/// With the step as the unit of time, the state is q, q', the force and its change.
void Oscillators::set_step(double step) {
  step_ = step;
  transitions_.clear();
  const int n = coupled_;
  for (int first = 0; first < std::ssize(modes_); first += n) {
    const SmallDense resistance = damping(first, n, 0);
    SmallDense rates(4 * n, 4 * n);
    double norm = 0;
    for (int i = 0; i < n; ++i) {
      const double stiff = modes_[first + i].eigenvalue * step * step;
      rates(i, n + i) = rates(n + i, 2 * n + i) = rates(2 * n + i, 3 * n + i) = 1;
      rates(n + i, i) = -stiff;
      double sum = 1 + std::sqrt(stiff);
      for (int j = 0; j < n; ++j) sum += std::abs(rates(n + i, n + j) = -resistance(i, j) * step);
      norm = std::max(norm, sum);
    }
    transitions_.push_back(growth(std::move(rates), norm));
  }
}

void Oscillators::advance(const Values& from, const Values& to) {
  const int n = coupled_;
  Values state(std::size_t{4} * n);
  for (int first = 0; first < std::ssize(modes_); first += n) {
    for (int i = 0, j = first; i < n; ++i, ++j) {
      state[i] = positions[j];
      state[n + i] = velocities[j] * step_;
      state[2 * n + i] = from[j] * step_ * step_;
      state[3 * n + i] = (to[j] - from[j]) * step_ * step_;
    }
    const SmallDense& transition = transitions_[first / n];
    for (int k = 0; k < 4 * n; ++k) {
      for (int i = 0; i < n; ++i) {
        positions[first + i] += transition(i, k) * state[k];
        velocities[first + i] += transition(n + i, k) * state[k] / step_;
      }
    }
  }
}

}  // namespace sheaf::detail
