// The memory ceiling. The unit is a byte.

#include "../timing.hpp"
#include "sheaf/kernels/detail/parts.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"

namespace sheaf::benchmarks {
namespace {

using Exec = detail::Instance;
constexpr std::int64_t size = detail::is_host<Exec> ? 50'000'000 : 250'000'000;

/// Reads four arrays at once, since one stream does not keep a core's memory requests in flight.
struct Read {
  const double* data;
  double* sums;

  template <class Part>
  KOKKOS_FUNCTION void operator()(const Part& part) const {
    const double* a = data;
    const auto sum = part.sum_rows(size / 4, [=](std::int64_t i, double& s, double& t) {
      s += a[i] * a[i + size / 4];
      t += a[i + size / 2] * a[i + 3 * size / 4];
    });
    if (part.leads()) sums[part.index] = sum.first + sum.second;
  }
};

void read(benchmark::State& state) {
  const Exec exec;
  const auto data = detail::allocate<double>(exec, "data", size);
  const auto sums = detail::allocate<double>(exec, "sums", detail::max_parts(exec));
  detail::fill(exec, data, 0.3);
  measure(state, [&] {
    detail::launch_parts("read", exec, detail::max_parts(exec), Read{data.data(), sums.data()});
    exec.fence();
    return 8.0 * size;
  });
}

const auto* const registered = add("bandwidth/" + to_string(detail::space_of<Exec>), read);

}  // namespace
}  // namespace sheaf::benchmarks
