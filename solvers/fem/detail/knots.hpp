#pragma once

#include <span>
#include <vector>

#include "sheaf/solvers/fem/fem.hpp"
#include "sheaf/solvers/fem/formula.hpp"

namespace sheaf::detail {

/// Rising temperatures, between any two of which three Gauss points integrate a formula. They crowd
/// about its peaks and jumps, which are sought at the corners and centre of the box about `points`.
[[nodiscard]] std::vector<double> knots_of(const Formula& formula, std::span<const double> points);

/// Warns of heat capacities whose peaks may lie elsewhere than the knots.
[[nodiscard]] Notes notes_on_capacities(const FemProblem& problem);

}  // namespace sheaf::detail
