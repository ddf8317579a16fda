#pragma once

// Checks of an answer against what the physics demands of it. All ranks call them.

#include "sheaf/solvers/fem/detail/model.hpp"

namespace sheaf::detail {

/// What a static run's totals are judged by.
struct ForceScales {
  Point gross_load{};  ///< By component, the sum of the nodal loads' magnitudes.
  double typical = 0;  ///< The force, or heat, that the mean stress, or flux, puts on the body.
};

/// ForceScales::typical, from the state of a rank's own nodes and the measure.
double typical_force(const FemProblem& problem, const FemResult& result, int dimension,
                     std::int64_t own_nodes, const Communicator& comm);

/// Adds a note if the reactions do not balance the loads.
void check_balance(const FemProblem& problem, const ForceScales& scales, FemResult& result);

/// Adds a note if elastic cells of the first order are much too stiff. `mesh` is the rank's part.
/// Unless the body is `plain`, as for the tuned kernels, the state's own error estimate judges it.
void check_locking(const Mesh& mesh, const std::vector<int>& block_materials,
                   const FemProblem& problem, const FemState& state, bool plain,
                   const Communicator& comm, FemResult& result);

/// Adds a note if the plastic strain is too large for a small-strain analysis, or locks the cells.
void check_plastic_flow(const Mesh& whole, const FemProblem& problem, FemResult& result);

}  // namespace sheaf::detail
