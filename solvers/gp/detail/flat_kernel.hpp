#pragma once

// A kernel multiplied out into a sum of products, as plain arrays that a device can read.
// A slot is a position in the list of parameters; -1 is none.

#include <vector>

#include "sheaf/solvers/gp/model.hpp"

namespace sheaf::detail {

/// One input, as one factor sees it.
struct KernelAxis {
  int input = 0;
  int length_slot = -1;
  int period_slot = -1;
  double weight = 1;  ///< 1 / length^2
  double period = 1;
};

struct KernelFactor {
  GpKernel::Type type = GpKernel::Type::constant;
  int first_axis = 0;
  int end_axis = 0;
  int first_factor = 0;  ///< The product that it is part of.
  int end_factor = 0;
  int variance_slot = -1;
  int alpha_slot = -1;
  double variance = 1;
  double alpha = 1;
};

struct FlatKernel {
  std::vector<KernelFactor> factors;
  std::vector<KernelAxis> axes;
  int slots = 0;
};

}  // namespace sheaf::detail
