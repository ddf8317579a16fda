// Refusing work that cannot fit, before it allocates.

#include "sheaf/solvers/detail/memory.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "sheaf/kernels/host/detail/memory_limits.hpp"

namespace sheaf::detail {
namespace {

enum class Need { total, more, more_on_each };

void require_room(Space space, Need need, double bytes, const std::string& what, int ranks) {
  if (bytes * ranks < 0x1p23) return;  // asking takes longer than such a problem
  const auto refusal = [&](const std::string& who, double wanted, double available) {
    return who + " needs " + format_bytes(wanted) + (need == Need::total ? " of " : " more ") +
           (space == Space::openmp ? "memory" : "device memory") + ", and " +
           format_bytes(std::max(available, 0.0)) + " is available";
  };
  if (space != Space::openmp) {
    const double available = available_bytes(space);
    if (!(bytes <= available)) throw std::length_error(refusal(what, bytes, available));
    return;
  }
  std::string tightest;
  double least = HUGE_VAL;
  for (const MemoryLimit& limit : memory_limits()) {
    const int sharing = limit.shared ? ranks : 1;
    const double available =
        limit.bytes - sharing * (need == Need::total ? limit.overhead : limit.held);
    const int wanting = need == Need::more ? 1 : sharing;
    if (bytes * wanting <= available || available / wanting >= least) continue;
    least = available / wanting;
    tightest =
        refusal(wanting == 1 ? what
                             : what + ", on " + std::to_string(wanting) + " ranks of one machine,",
                bytes * wanting, available) +
        " under " + describe(limit);
  }
  if (!tightest.empty()) throw std::length_error(tightest);
}

}  // namespace

void require_memory(Space space, double bytes, const std::string& what) {
  require_room(space, Need::total, bytes, what, 1);
}

void require_memory(Space space, double bytes, const std::string& what, const Communicator& ranks) {
  require_room(space, Need::total, bytes, what, ranks.size_on_machine());
}

void require_more_memory(Space space, double bytes, const std::string& what,
                         const Communicator& ranks) {
  require_room(space, Need::more, bytes, what, ranks.size_on_machine());
}

void require_more_on_each(Space space, double bytes, const std::string& what,
                          const Communicator& ranks) {
  require_room(space, Need::more_on_each, bytes, what, ranks.size_on_machine());
}

}  // namespace sheaf::detail
