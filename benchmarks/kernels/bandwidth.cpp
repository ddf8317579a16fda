// The memory ceiling. The unit is a byte.

#include "../timing.hpp"
#include "sheaf/kernels/detail/read_streams.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"

namespace sheaf::benchmarks {
namespace {

using Exec = detail::Instance;
constexpr std::int64_t size = detail::is_host<Exec> ? 50'000'000 : 250'000'000;

void read(benchmark::State& state) {
  const Exec exec;
  const auto data = detail::allocate<double>(exec, "data", size);
  const auto sums = detail::allocate<double>(exec, "sums", detail::max_parts(exec));
  detail::fill(exec, data, 0.3);
  measure(state, [&] {
    detail::launch_parts("read", exec, detail::max_parts(exec),
                         detail::ReadStreams{data.data(), size / 4, sums.data()});
    exec.fence();
    return 8.0 * size;
  });
}

const auto* const registered = add("bandwidth/" + to_string(detail::space_of<Exec>), read);

}  // namespace
}  // namespace sheaf::benchmarks
