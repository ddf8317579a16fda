#pragma once

#include <set>

#include "sheaf/solvers/fem/detail/subdomain.hpp"

namespace sheaf::detail {

/// A rigid group's constraints are linear, so it swells as it turns.
class RigidGuard {
 public:
  RigidGuard(const Subdomain& part, const FemProblem& problem, const std::set<int>& unturned);

  [[nodiscard]] bool watches() const { return !groups_.empty(); }
  /// Throws FemError if one has turned so far that this matters. All ranks call it.
  void check(const std::vector<double>& u) const;

 private:
  const Subdomain& part_;
  int components_;
  std::vector<std::pair<int, std::vector<int>>> groups_;  ///< A boundary, and its nodes here.
};

}  // namespace sheaf::detail
