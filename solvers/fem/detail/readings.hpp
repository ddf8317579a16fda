#pragma once

// What the host reads from a state. All ranks call these.

#include "sheaf/solvers/fem/detail/subdomain.hpp"

namespace sheaf::detail {

/// At each place, from an array with `count` numbers per node.
std::vector<std::vector<double>> values_at(const std::vector<Location>& places,
                                           const std::vector<double>& nodal, int count,
                                           const Communicator& comm);

/// Sets the values, stresses and strains of the probes and lines, and notes probes outside the
/// mesh.
void read_probes(const Subdomain& part, const FemProblem& problem,
                 const std::vector<Location>& probes, FemResult& result);

/// With an imaginary part, which may be null, they are the greatest over a cycle.
FemPeaks peaks_of(const Subdomain& part, const FemProblem& problem, const FemState& state,
                  const FemState* imaginary, bool principal);

/// The angle in the cycle at which a harmonic stress reaches its peak.
double phase_of_peak(const Subdomain& part, const FemState& real, const FemState& imaginary,
                     const Peak& peak);

/// Keeps the further of each. Returns whether that of the stress or flux is new.
bool keep_furthest(const FemPeaks& next, bool first, FemPeaks& peaks);

/// Adds up the boundaries and sources.
void add_totals(FemResult& result);

/// What a mode must be multiplied by, for its largest displacement to be 1 and its sign to be the
/// same on any ranks.
double unit_scale(const Subdomain& part, const std::vector<double>& values, int components);

}  // namespace sheaf::detail
