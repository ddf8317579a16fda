#pragma once

#include <cmath>

#include "scale/record.hpp"

namespace sheaf::scale {

/// The least that a solve must do, by the models of docs/scaling.md. NaN where there is no model.
struct Work {
  double bytes = NAN;
  double flops = NAN;
};

Work model_work(const std::string& problem, const Point& point);

/// The result that tells a problem's size.
std::string size_result(const std::string& problem);

}  // namespace sheaf::scale
