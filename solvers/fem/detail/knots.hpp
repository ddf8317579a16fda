#pragma once

#include <array>
#include <vector>

#include "sheaf/solvers/fem/formula.hpp"

namespace sheaf::detail {

/// Rising temperatures, between any two of which three Gauss points integrate a formula at this
/// point. They crowd about its peaks and jumps.
[[nodiscard]] std::vector<double> knots_of(const Formula& formula,
                                           const std::array<double, 3>& point);

}  // namespace sheaf::detail
