#pragma once

#include "scale/record.hpp"
#include "scale/study.hpp"

namespace sheaf::scale {

/// This machine, and how the study runs on it. It has no build or ceilings yet.
Machine describe_machine(const Study& study);

}  // namespace sheaf::scale
