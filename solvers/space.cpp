#include "sheaf/solvers/space.hpp"

#include <algorithm>
#include <cmath>

#include "sheaf/kernels/detail/device.hpp"
#include "sheaf/kernels/host/detail/memory_limits.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"

namespace sheaf {

std::vector<Space> built_spaces() {
#ifdef SHEAF_ENABLE_CUDA
  return {Space::openmp, Space::cuda};
#else
  return {Space::openmp};
#endif
}

std::string device_name(Space space) {
  return detail::dispatch(space, [](const auto& exec) { return detail::device_name(exec); });
}

double available_bytes(Space space) {
  if (space != Space::openmp)
    return detail::dispatch(space, [](const auto& exec) { return detail::available_bytes(exec); });
  double least = HUGE_VAL;
  for (const detail::MemoryLimit& limit : detail::memory_limits())
    least = std::min(least, limit.bytes - limit.overhead);
  return std::max(least, 0.0);
}

}  // namespace sheaf
