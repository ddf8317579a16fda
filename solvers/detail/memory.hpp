#pragma once

#include <string>

#include "sheaf/solvers/space.hpp"

namespace sheaf::detail {

/// Throws std::length_error unless `bytes` fit beside all that the process holds now. The other
/// ranks of the machine are taken to hold as much. require_memory is for a problem's total.
void require_more_memory(Space space, double bytes, const std::string& what,
                         const Communicator& ranks = {});
/// The same, where each of the ranks wants as much more.
void require_more_on_each(Space space, double bytes, const std::string& what,
                          const Communicator& ranks);

}  // namespace sheaf::detail
