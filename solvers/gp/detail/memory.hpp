#pragma once

#include "sheaf/solvers/gp/detail/posterior.hpp"

namespace sheaf::detail {

/// As in GpPlan.
struct GpMemory {
  double bytes;
  double host_bytes;
};

/// What the data, predictions and joint samples need. Throws std::length_error, with the most that
/// fit, if they do not.
GpMemory require_gp_memory(const GpSetting& setting, const GpSampling& sampling);

/// The same for samples beside a posterior that is already allocated.
void require_sample_memory(const GpSetting& setting, const GpSampling& sampling);

}  // namespace sheaf::detail
