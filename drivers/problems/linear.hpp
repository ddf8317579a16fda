#pragma once

#include "run/job.hpp"

namespace sheaf::drivers {

run::Problem linear_problem();

}  // namespace sheaf::drivers
