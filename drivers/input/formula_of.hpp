#pragma once

#include <muParser.h>

#include "sheaf/solvers/fem/formula.hpp"

namespace sheaf::input {

/// The expression that a parser holds, unoptimized. Its variables are x, y, z, the time and the
/// temperature, in a row. Throws std::invalid_argument.
[[nodiscard]] Formula formula_of(const mu::Parser& parser, const double* variables);

}  // namespace sheaf::input
