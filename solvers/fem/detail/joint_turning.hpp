#pragma once

// The geometric stiffness of rigid groups and springs, which carry forces but have no cells.

#include "sheaf/solvers/fem/detail/constraints.hpp"
#include "sheaf/solvers/fem/detail/subdomain.hpp"

namespace sheaf::detail {

/// By rows: the sum of forces times their places.
using FirstMoments = std::array<double, 9>;

/// A subdomain under its loads.
struct LoadedState {
  std::vector<double> displacements;
  std::vector<double> joint_forces;  ///< K u - f.
  std::vector<FirstMoments>
      remote;  ///< For each boundary: of its remote force, less its tractions.
};

struct TurningEntry {
  NodeTerm row;  ///< Its weight is the entry. The nodes are the subdomain's.
  NodeTerm column;
};

/// Throws FemError for joints whose turning it cannot tell.
void check_turning(const Mesh& mesh, const FemProblem& problem);

std::vector<TurningEntry> turning_stiffness(const Subdomain& part, const FemProblem& problem,
                                            const Constraints& constraints,
                                            const LoadedState& state);

}  // namespace sheaf::detail
