#pragma once

#include <functional>
#include <span>
#include <vector>

#include "sheaf/kernels/communicator.hpp"

namespace sheaf::detail {

struct BoundedProblem {
  std::vector<double> lower;
  std::vector<double> upper;
  /// Returns the value at x, and writes the gradient.
  std::function<double(std::span<const double> x, std::span<double> gradient)> evaluate;
  std::function<void(double value)> on_iteration;

  // These two are for scoring.
  /// The expected curvature where it last evaluated; empty if that failed.
  std::function<std::vector<double>()> information;
  /// Lets the function adapt to x, and returns whether that changed it.
  std::function<bool(std::span<const double> x)> adapt;
};

/// L-BFGS-B (Byrd, Lu, Nocedal and Zhu, 1995; Morales and Nocedal, 2011) from x, until it gains too
/// little or its iterations run out. The caller keeps the best point that it has seen. All ranks
/// take the steps of the first.
void minimize(const BoundedProblem& problem, std::vector<double> x, int max_iterations,
              double tolerance, const Communicator& ranks);

/// The same by Fisher scoring.
void minimize_by_scoring(const BoundedProblem& problem, std::vector<double> x, int max_iterations,
                         double tolerance, const Communicator& ranks);

}  // namespace sheaf::detail
