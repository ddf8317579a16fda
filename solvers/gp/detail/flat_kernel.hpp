#pragma once

// A kernel as plain arrays that a device can read: its tree, written out as steps.
// A slot is a position in the list of parameters; -1 is none.

#include <vector>

#include "sheaf/solvers/gp/model.hpp"

namespace sheaf::detail {

/// One input, as one term sees it.
struct KernelAxis {
  int input = 0;
  int length_slot = -1;
  int period_slot = -1;
  double weight = 1;  ///< 1 / length^2
  double period = 1;
  bool category = false;
};

/// A term, or where a sum or a product opens or closes.
struct KernelStep {
  enum class Kind { term, open, close };
  static constexpr int deepest = 12;  ///< The stack of open ones then fits a device thread's own.

  Kind kind = Kind::term;
  GpKernel::Type type = GpKernel::Type::constant;
  int end = 0;        ///< The step after its subtree.
  int sum_begin = 0;  ///< The steps of its parent if that is a sum; an empty range if not.
  int sum_end = 0;
  int first_axis = 0;
  int end_axis = 0;
  int variance_slot = -1;
  int shape_slot = -1;  ///< Of alpha or nu.
  int table = 0;        ///< Where a MaternTable starts.
  double variance = 1;
  double shape = 1;
};

struct FlatKernel {
  std::vector<KernelStep> steps;
  std::vector<KernelAxis> axes;
  std::vector<double> tables;
  int slots = 0;
};

}  // namespace sheaf::detail
