#pragma once

#include "sheaf/solvers/fem/fem.hpp"

namespace sheaf::detail {

template <class Exec>
FemPlan plan_fem_on(const Exec& exec, const Mesh& mesh, const FemProblem& problem,
                    const FemOptions& options);

template <class Exec>
FemResult solve_fem_on(const Exec& exec, const Mesh& mesh, const FemProblem& problem,
                       const FemOptions& options, const Monitor& monitor);

}  // namespace sheaf::detail
