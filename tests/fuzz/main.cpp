// libFuzzer's entry points. The first argument names the target, as in --table.

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "sheaf/solvers/detail/memory.hpp"
#include "targets.hpp"

// The library's needs Kokkos.
void sheaf::detail::require_more_memory(Space /*space*/, double bytes, const std::string& what,
                                        const Communicator& /*ranks*/) {
  if (bytes > 1e8) throw std::length_error(what);
}

static const sheaf::test::FuzzTarget* chosen = nullptr;

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::string_view flag = *argc > 1 ? (*argv)[1] : "";
  for (const auto& target : sheaf::test::fuzz_targets()) {
    if (flag.starts_with("--") && flag.substr(2) == target.name) chosen = &target;
  }
  // At the limit on CPU time, end in good order.
  std::signal(SIGXCPU, [](int) { std::raise(SIGUSR1); });
  if (chosen != nullptr) return 0;
  std::fputs("usage: sheaf_fuzz --TARGET [libFuzzer's arguments]\n", stderr);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->run({reinterpret_cast<const char*>(data), size});
  return 0;
}
