#pragma once

#include <string>

#include "sheaf/solvers/linear/linear.hpp"

namespace sheaf::detail {

template <class Exec>
LinearResult solve_linear_on(const Exec& exec, const LinearProblem& problem,
                             const LinearOptions& options, const Monitor& monitor);

/// Why a solve did not converge, and what may help; empty if it did.
std::string explain(const CgResult& result, const SolverOptions& options);

}  // namespace sheaf::detail
