#include "sheaf/solvers/space.hpp"

#include <array>
#include <cstdio>
#include <stdexcept>

#include "sheaf/kernels/detail/device.hpp"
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
  return detail::dispatch(space, [](const auto& exec) { return detail::available_bytes(exec); });
}

namespace detail {

void require_memory(Space space, double bytes, const std::string& what) {
  if (bytes < 0x1p23) return;  // asking takes longer than such a problem
  if (const double available = available_bytes(space); !(bytes <= available)) {
    throw std::length_error(what + " needs " + format_bytes(bytes) + " of " +
                            (space == Space::openmp ? "memory" : "device memory") + ", and " +
                            format_bytes(available) + " is available");
  }
}

void require_memory(Space space, double bytes, const std::string& what, const Communicator& ranks) {
  const int sharing = space == Space::openmp ? ranks.size_on_machine() : 1;
  require_memory(
      space, bytes * sharing,
      sharing == 1 ? what : what + ", on " + std::to_string(sharing) + " ranks of one machine,");
}

std::string format_bytes(double bytes) {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%.*f %s", unit == 0 ? 0 : 1, bytes, units[unit]);
  return text.data();
}

}  // namespace detail
}  // namespace sheaf
