#pragma once

// Each mode of a response is one oscillator: q" + damping q' + eigenvalue q = force. Dashpots
// couple them.

#include "sheaf/solvers/eigen/detail/small_dense.hpp"
#include "sheaf/solvers/fem/fem.hpp"

namespace sheaf::detail {

double damping_of(const Damping& damping, const std::vector<Mode>& modes, std::size_t mode);

/// Those that the analysis lists, or those of its sweep.
std::vector<double> frequencies_of(const FemAnalysis& analysis, const std::vector<Mode>& modes);

/// `stretches` has a row for each dashpot, and a column for each mode.
class Oscillators {
 public:
  using Values = std::vector<double>;
  using Phasors = std::vector<std::complex<double>>;

  Oscillators(const FemProblem& problem, const std::vector<Mode>& modes, SmallDense stretches);

  /// What of a mode's damping acts only on the motion relative to the supports.
  [[nodiscard]] double relative_damping(std::size_t mode) const;

  /// The forces on the modes from dashpots whose stretches grow at these rates.
  [[nodiscard]] Values drag(const Values& rates, double frequency = 0) const;

  /// The steady amplitudes. Throws FemError if they have no bound.
  [[nodiscard]] Phasors respond(double frequency, Phasors forces) const;

  void set_step(double step);
  /// An exact step, for forces that go evenly from their start to their end.
  void advance(const Values& from, const Values& to);

  Values positions;
  Values velocities;

 private:
  [[nodiscard]] double coefficient(int dashpot, double frequency) const;
  /// Among `size` modes, from the `first`.
  [[nodiscard]] SmallDense damping(int first, int size, double frequency) const;

  const FemProblem& problem_;
  const std::vector<Mode>& modes_;
  SmallDense stretches_;
  int coupled_;  ///< How many modes are solved together: one, or all.
  double step_ = 0;
  std::vector<SmallDense> transitions_;  ///< For each such group.
};

}  // namespace sheaf::detail
