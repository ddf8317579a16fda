#include "sheaf/solvers/fem/formula.hpp"

#include <algorithm>
#include <cmath>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/fem/detail/formula_code.hpp"

namespace sheaf {
namespace {

using Operation = Formula::Operation;

constexpr std::size_t longest_code = 1000000;

int operands_of(Operation operation) {
  return operation < Operation::table    ? 0
         : operation < Operation::add    ? 1
         : operation < Operation::choose ? 2
                                         : 3;
}

unsigned long long bit_of(Operation operation) { return 1ULL << static_cast<unsigned>(operation); }

}  // namespace

Formula::Formula(Operation operation, const std::vector<Formula>& operands)
    : used_(bit_of(operation)) {
  detail::require(operation != Operation::number && operation != Operation::table &&
                      std::ssize(operands) == operands_of(operation),
                  "these operands do not suit the operation");
  int waiting = 0;
  for (const Formula& operand : operands) {
    code_.insert(code_.end(), operand.code_.begin(), operand.code_.end());
    depth_ = std::max(depth_, waiting++ + operand.depth_);
    used_ |= operand.used_;
  }
  code_.push_back(static_cast<double>(operation));
  detail::require(depth_ <= deepest && code_.size() <= longest_code,
                  "a formula of T is beyond the limits of 32 levels and a million terms");
}

Formula Formula::table(const std::vector<std::array<double, 2>>& rows) {
  detail::require(!rows.empty() && rows.size() <= longest_code / 10,
                  "a table has from 1 to 100000 rows");
  Formula made = temperature();
  made.used_ |= bit_of(Operation::table);
  made.code_.push_back(static_cast<double>(Operation::table));
  made.code_.push_back(static_cast<double>(rows.size()));
  for (std::size_t k = 0; k < rows.size(); ++k) {
    detail::require(std::isfinite(rows[k][0]) && std::isfinite(rows[k][1]) &&
                        (k == 0 || rows[k][0] > rows[k - 1][0]),
                    "a table's numbers must be finite and its temperatures must rise, but not in "
                    "row " +
                        std::to_string(k + 1));
    made.code_.insert(made.code_.end(), rows[k].begin(), rows[k].end());
  }
  return made;
}

double Formula::operator()(double temperature, const std::array<double, 3>& point,
                           double time) const {
  const detail::FormulaCode run{code_.data(), static_cast<int>(code_.size())};
  return run({temperature, {point[0], point[1], point[2]}, time}).value;
}

bool Formula::uses(Operation operation) const { return (used_ & bit_of(operation)) != 0; }

}  // namespace sheaf
