#pragma once

#include <functional>

#include "sheaf/kernels/views.hpp"
#include "sheaf/solvers/linear/options.hpp"
#include "sheaf/solvers/progress.hpp"

namespace sheaf::detail {

/// Where prescribed values make up much of b: the forces that really act, one for each row, at the
/// current x. The guard holds the residual against those too.
template <class Exec>
using ActingForces = std::function<Vector<Exec, const double>()>;

/// A method that improves x until it is good enough, and judges it. It has its operator and
/// preconditioner from the start.
template <class Exec>
class Iteration {
 public:
  virtual ~Iteration() = default;

  [[nodiscard]] virtual CgResult solve(const Exec& exec, const MultiVector<Exec, const double>& b,
                                       const MultiVector<Exec>& x, const Monitor& monitor,
                                       const ActingForces<Exec>& forces) = 0;

  /// Adds the errors to the result of the last solve, whose b and x must be as it left them.
  /// If they show a gross error, the solve goes on.
  virtual void estimate_errors(const Exec& exec, const MultiVector<Exec, const double>& b,
                               CgResult& result) = 0;

  /// If set, it is given x after each iteration of `solve`.
  std::function<void(const MultiVector<Exec>& x)> on_iteration;
};

}  // namespace sheaf::detail
