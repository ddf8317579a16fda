#pragma once

#include <functional>
#include <span>
#include <string>

namespace mu {
class Parser;
}

namespace sheaf::input {

/// A formula in x, y, z and t, such as "100 * sin(pi * x) * exp(-t)".
class Expression {
 public:
  /// Throws Error at `where` if it cannot be parsed.
  Expression(std::string text, std::string where);

  [[nodiscard]] bool uses_time() const { return uses_time_; }
  /// Names are read in either case, so T counts as t, except in `translate`.
  [[nodiscard]] bool has_capital_t() const { return has_capital_t_; }
  [[nodiscard]] bool uses_position() const { return uses_position_; }

  /// One value for each point (x, y, z), on all threads. Throws Error if one is not finite.
  void operator()(std::span<const double> points, double time, std::span<double> values) const;

  /// Shows `read` the unoptimized parser, and its variables: x, y, z, t and T, in a row.
  void translate(const std::function<void(const mu::Parser&, const double*)>& read) const;

 private:
  std::string text_;
  std::string with_temperature_;
  std::string where_;
  bool uses_time_ = false;
  bool has_capital_t_ = false;
  bool uses_position_ = false;
};

}  // namespace sheaf::input
