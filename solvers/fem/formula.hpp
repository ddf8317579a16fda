#pragma once

#include <array>
#include <vector>

namespace sheaf {

/// A function of the temperature, and of the position and time, that kernels can evaluate and
/// differentiate: `1 + 0.01 * Formula::temperature()`.
class Formula {
 public:
  /// By the number of their operands.
  enum class Operation {
    number,
    x,
    y,
    z,
    time,
    temperature,

    table,
    negate,
    abs,
    floor,
    sqrt,
    exp,
    log,
    sin,
    cos,
    tan,
    asin,
    acos,
    atan,
    sinh,
    cosh,
    tanh,
    asinh,
    acosh,
    atanh,

    add,
    subtract,
    multiply,
    divide,
    power,
    atan2,
    less,  ///< These three give 1 or 0.
    less_equal,
    equal,

    choose,  ///< The second operand where the first is not 0, and otherwise the third.
  };

  static constexpr int deepest = 32;  ///< Values that may wait for their operation at once.

  Formula(double value = 0) : code_{static_cast<double>(Operation::number), value} {}
  /// Throws std::invalid_argument if the operands do not suit it, or it is nested too deeply.
  Formula(Operation operation, const std::vector<Formula>& operands);

  [[nodiscard]] static Formula temperature() { return {Operation::temperature, {}}; }
  /// Rows of a rising temperature and a value. It is linear between them, and constant beyond.
  /// Throws std::invalid_argument.
  [[nodiscard]] static Formula table(const std::vector<std::array<double, 2>>& rows);

  [[nodiscard]] double operator()(double temperature, const std::array<double, 3>& point = {},
                                  double time = 0) const;
  [[nodiscard]] bool uses(Operation operation) const;
  /// In reverse Polish notation, in a form that may change.
  [[nodiscard]] const std::vector<double>& code() const { return code_; }

  friend Formula operator-(const Formula& a) { return {Operation::negate, {a}}; }
  friend Formula operator+(const Formula& a, const Formula& b) { return {Operation::add, {a, b}}; }
  friend Formula operator-(const Formula& a, const Formula& b) {
    return {Operation::subtract, {a, b}};
  }
  friend Formula operator*(const Formula& a, const Formula& b) {
    return {Operation::multiply, {a, b}};
  }
  friend Formula operator/(const Formula& a, const Formula& b) {
    return {Operation::divide, {a, b}};
  }

 private:
  std::vector<double> code_;
  int depth_ = 1;
  unsigned long long used_ = 0;  ///< A bit for each operation.
};

}  // namespace sheaf
