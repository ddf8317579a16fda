#pragma once

#include <functional>
#include <stdexcept>
#include <string_view>

namespace sheaf {

struct Progress {
  std::string_view phase;
  double fraction = 0;  ///< An estimate of how much of the phase is done, from 0 to 1.
};

/// Called often, on the calling thread. Returning false makes the solver throw Cancelled.
using Monitor = std::function<bool(const Progress&)>;

class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled") {}
};

namespace detail {

inline void report(const Monitor& monitor, std::string_view phase, double fraction) {
  if (monitor && !monitor({phase, fraction})) throw Cancelled();
}

}  // namespace detail
}  // namespace sheaf
