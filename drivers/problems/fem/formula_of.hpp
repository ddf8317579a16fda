#pragma once

#include "input/expression.hpp"
#include "sheaf/solvers/fem/formula.hpp"

namespace sheaf::drivers::fem {

/// With T as the temperature. Throws std::invalid_argument if it is nested too deeply.
[[nodiscard]] Formula formula_of(const input::Expression& expression);

}  // namespace sheaf::drivers::fem
