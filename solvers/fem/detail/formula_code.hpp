#pragma once

// Runs a Formula in any space. Each operation is followed by its data: a number by its value, and a
// table by its count of rows and then the rows.

#include "sheaf/kernels/detail/space.hpp"
#include "sheaf/solvers/fem/formula.hpp"

namespace sheaf::detail {

/// A value, and its derivative by the temperature.
struct Dual {
  double value;
  double slope;
};

/// Where a formula is taken.
struct FormulaPlace {
  double temperature;
  double point[3];
  double time;
};

/// A table's value and slope.
KOKKOS_INLINE_FUNCTION Dual look_up(const double* rows, int count, double at) {
  if (!(at >= rows[0])) return {rows[1], 0};
  int row = 0;
  for (int left = count; left > 1; left -= left / 2)
    row += rows[2 * (row + left / 2)] <= at ? left / 2 : 0;
  const double* from = rows + 2 * row;
  const double slope = row + 1 == count ? 0 : (from[3] - from[1]) / (from[2] - from[0]);
  return {from[1] + slope * (at - from[0]), slope};
}

/// A function's value and derivative.
KOKKOS_INLINE_FUNCTION Dual function_at(Formula::Operation operation, double a) {
  using Is = Formula::Operation;
  switch (operation) {
    case Is::negate:
      return {-a, -1};
    case Is::abs:
      return {Kokkos::abs(a), a < 0 ? -1.0 : 1.0};
    case Is::floor:
      return {Kokkos::floor(a), 0};
    case Is::sqrt:
      return {Kokkos::sqrt(a), 0.5 / Kokkos::sqrt(a)};
    case Is::exp:
      return {Kokkos::exp(a), Kokkos::exp(a)};
    case Is::log:
      return {Kokkos::log(a), 1 / a};
    case Is::sin:
      return {Kokkos::sin(a), Kokkos::cos(a)};
    case Is::cos:
      return {Kokkos::cos(a), -Kokkos::sin(a)};
    case Is::tan:
      return {Kokkos::tan(a), 1 + Kokkos::tan(a) * Kokkos::tan(a)};
    case Is::asin:
      return {Kokkos::asin(a), 1 / Kokkos::sqrt(1 - a * a)};
    case Is::acos:
      return {Kokkos::acos(a), -1 / Kokkos::sqrt(1 - a * a)};
    case Is::atan:
      return {Kokkos::atan(a), 1 / (1 + a * a)};
    case Is::sinh:
      return {Kokkos::sinh(a), Kokkos::cosh(a)};
    case Is::cosh:
      return {Kokkos::cosh(a), Kokkos::sinh(a)};
    case Is::tanh:
      return {Kokkos::tanh(a), 1 - Kokkos::tanh(a) * Kokkos::tanh(a)};
    case Is::asinh:
      return {Kokkos::asinh(a), 1 / Kokkos::sqrt(a * a + 1)};
    case Is::acosh:
      return {Kokkos::acosh(a), 1 / Kokkos::sqrt(a * a - 1)};
    default:
      return {Kokkos::atanh(a), 1 / (1 - a * a)};
  }
}

/// An infinite derivative, as of a root at 0, would stop Newton's method where the value is sound.
KOKKOS_INLINE_FUNCTION double chained(double outer, double inner) {
  return Kokkos::isfinite(outer) ? outer * inner : 0;
}

KOKKOS_INLINE_FUNCTION Dual combine(Formula::Operation operation, Dual a, Dual b) {
  using Is = Formula::Operation;
  switch (operation) {
    case Is::add:
      return {a.value + b.value, a.slope + b.slope};
    case Is::subtract:
      return {a.value - b.value, a.slope - b.slope};
    case Is::multiply:
      return {a.value * b.value, a.slope * b.value + a.value * b.slope};
    case Is::divide:
      return {a.value / b.value, (a.slope - a.value / b.value * b.slope) / b.value};
    case Is::power: {
      const double value = Kokkos::pow(a.value, b.value);
      return {value, chained(b.value * Kokkos::pow(a.value, b.value - 1), a.slope) +
                         (b.slope == 0 ? 0 : chained(value * Kokkos::log(a.value), b.slope))};
    }
    case Is::atan2:
      return {Kokkos::atan2(a.value, b.value), chained(1 / (a.value * a.value + b.value * b.value),
                                                       b.value * a.slope - a.value * b.slope)};
    case Is::less:
      return {a.value < b.value ? 1.0 : 0.0, 0};
    case Is::less_equal:
      return {a.value <= b.value ? 1.0 : 0.0, 0};
    default:
      return {a.value == b.value ? 1.0 : 0.0, 0};
  }
}

struct FormulaCode {
  const double* code = nullptr;
  int length = 0;

  [[gnu::noinline]] KOKKOS_FUNCTION Dual operator()(const FormulaPlace& at) const {
    using Is = Formula::Operation;
    Dual stack[Formula::deepest];
    stack[0] = {};
    int top = -1;
    for (int k = 0; k < length;) {
      const auto operation = static_cast<Is>(static_cast<int>(code[k++]));
      if (operation == Is::number) {
        stack[++top] = {code[k++], 0};
      } else if (operation == Is::temperature) {
        stack[++top] = {at.temperature, 1};
      } else if (operation < Is::temperature) {
        stack[++top] = {operation == Is::time ? at.time : at.point[static_cast<int>(operation) - 1],
                        0};
      } else if (operation < Is::add) {
        const int rows = operation == Is::table ? static_cast<int>(code[k++]) : 0;
        const Dual outer = rows > 0 ? look_up(code + k, rows, stack[top].value)
                                    : function_at(operation, stack[top].value);
        stack[top] = {outer.value, chained(outer.slope, stack[top].slope)};
        k += 2 * rows;
      } else if (operation < Is::choose) {
        --top;
        stack[top] = combine(operation, stack[top], stack[top + 1]);
      } else {
        top -= 2;
        stack[top] = stack[top].value != 0 ? stack[top + 1] : stack[top + 2];
      }
    }
    return stack[0];
  }
};

}  // namespace sheaf::detail
