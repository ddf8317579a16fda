#pragma once

// Whether runs of one input agree, wherever they ran.

#include "scale/record.hpp"

namespace sheaf::scale {

struct Difference {
  double largest = 0;  ///< Relative, among the real numbers.
  std::string fault;   ///< The first result that differs by more than it may.
};

/// Compares the answers among a point's results with those of another run of its input.
Difference compare_answers(const Record& record, const Point& point, const Json& results);

struct Agreement {
  int compared = 0;  ///< Points that had an earlier one of the same input.
  double largest = 0;
  std::vector<std::string> faults;

  [[nodiscard]] std::string verdict() const;
};

Agreement check_agreement(const Record& record);

}  // namespace sheaf::scale
