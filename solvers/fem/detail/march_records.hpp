#pragma once

// The host's records of a nonlinear analysis, and their form in a checkpoint. Those that read one
// throw std::invalid_argument if it is not of the problem.

#include <string_view>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/fem/detail/model.hpp"

namespace sheaf::detail {

/// Of this size, unless that is -1.
const std::vector<double>& part_of(const FemCheckpoint& saved, std::string_view name,
                                   std::int64_t size = -1);

/// Equations::totals, and the reactions in a result.
std::vector<double> packed_totals(const std::vector<Point>& loads, const FemResult& result);
std::int64_t totals_size(const FemProblem& problem);
void put_totals(const std::vector<double>& totals, FemResult& result);

/// The increments, the counts and the probes' histories.
FemCheckpoint packed_progress(const FemResult& result);
void put_progress(const FemCheckpoint& saved, const FemProblem& problem, FemResult& result);

/// The fields, totals and peaks of a result, as those of a load step.
FemResult snapshot_of(const FemResult& result);

}  // namespace sheaf::detail
