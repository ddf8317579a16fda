#pragma once

#include <string>

#include "run/ranks.hpp"
#include "run/request.hpp"

namespace sheaf::commands {

enum Status { done = 0, other_error = 1, bad_input = 2, numerics_failed = 3 };

// Faults in the input are thrown; main turns them into a status.
Status run(const run::Request& request, const run::Ranks& ranks);
Status check(const run::Request& request, const run::Ranks& ranks);
Status init(const std::string& problem);
Status keys();
Status info();

}  // namespace sheaf::commands
