#pragma once

// What methods should cost, in seconds of a nominal machine. No clock and no count of threads or
// ranks enters, so an input always gets the same choice.

#include "sheaf/kernels/sparse/detail/mumps.hpp"
#include "sheaf/solvers/linear/detail/system_traits.hpp"
#include "sheaf/solvers/linear/options.hpp"

namespace sheaf::detail {

/// For one right-hand side.
double iteration_cost(const SystemTraits& system, Method method, Preconditioning preconditioner);
/// The set-up, and the iterations that an easy system takes for all its right-hand sides.
double easy_solve_cost(const SystemTraits& system, Method method, Preconditioning preconditioner);

/// Whether a band factor is made where the vectors are, rather than on the host.
bool band_stays_in_space(Space space, std::int64_t rows, std::int64_t half_bandwidth);
double band_bytes(Space space, std::int64_t rows, std::int64_t half_bandwidth);
/// With its solves.
double band_cost(const SystemTraits& system);

/// Of learning a sparse factor's size.
double analysis_cost(const SystemTraits& system);
/// On the low side, from typical_front.
FactorSize least_factor(const SystemTraits& system, double front_width);
/// With its solves.
double factor_cost(const SystemTraits& system, const FactorSize& size);

/// Whether all ranks have this much more.
bool has_room(Space space, double bytes, const Communicator& comm);

}  // namespace sheaf::detail
