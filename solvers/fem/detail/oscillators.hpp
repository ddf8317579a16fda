#pragma once

// Each mode of a response is one oscillator: q" + damping q' + eigenvalue q = force.

#include "sheaf/solvers/fem/fem.hpp"

namespace sheaf::detail {

double damping_of(const Damping& damping, const std::vector<Mode>& modes, std::size_t mode);

/// Those that the analysis lists, or those of its sweep.
std::vector<double> frequencies_of(const FemAnalysis& analysis, const std::vector<Mode>& modes);

/// Exact steps, for a force that is linear within each.
class Oscillator {
 public:
  Oscillator(double eigenvalue, double damping, double step);

  /// From the force at the start of the step to that at its end.
  void advance(double from, double to);

  double position = 0;
  double velocity = 0;

 private:
  double step_;
  std::array<double, 16> transition_{};
};

}  // namespace sheaf::detail
