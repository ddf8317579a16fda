#include "sheaf/solvers/linear/detail/costs.hpp"

#include <algorithm>

#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/solvers/detail/memory.hpp"

namespace sheaf::detail {
namespace {

/// One team factors a block, which on a wider band is slower than LAPACK on the host.
constexpr std::int64_t widest_device_band = 512;

double streaming(const SystemTraits& system, double bytes, double launches) {
  return system.space == Space::openmp ? bytes / 20e9 : bytes / 2.5e12 + launches * 4e-6;
}

bool is_triangular(Preconditioning kind) {
  return kind == Preconditioning::ic0 || kind == Preconditioning::ilu0;
}

/// A solve with a factor is followed by two for its error. Further ones share their passes.
double passes(const SystemTraits& system) { return 2 + std::max(1.0, 0.7 * system.solves); }

double reduced_band_bytes(std::int64_t rows, std::int64_t half_bandwidth) {
  return 24 * static_cast<double>(rows) * static_cast<double>(half_bandwidth + 4);
}

}  // namespace

double iteration_cost(const SystemTraits& system, Method method, Preconditioning preconditioner) {
  const double per_row = method == Method::gmres ? 900 : method == Method::minres ? 200 : 96;
  double cost = streaming(system, system.product_bytes + per_row * system.rows,
                          method == Method::cg ? 3 : 15);
  if (preconditioner == Preconditioning::amg) {
    cost +=
        streaming(system, (system.block == 1 ? 50 : 38) * system.nonzeros + 200 * system.rows, 40);
  }
  if (is_triangular(preconditioner))  // mostly serial, in any space
    cost += system.nonzeros * (system.space == Space::openmp ? 1.5e-9 : 3e-10);
  return cost;
}

double easy_solve_cost(const SystemTraits& system, Method method, Preconditioning preconditioner) {
  const bool multigrid = preconditioner == Preconditioning::amg;
  const double set_up = multigrid ? (system.block == 1 ? 30 : 15) : 0;
  const double iterations = method != Method::cg ? 150
                            : !multigrid         ? 50
                            : system.block == 1  ? 15
                                                 : 40;
  return (set_up + system.solves * iterations) * iteration_cost(system, method, preconditioner);
}

bool band_stays_in_space(Space space, std::int64_t rows, std::int64_t half_bandwidth) {
  return space == Space::openmp ||
         (half_bandwidth <= widest_device_band && rows < (std::int64_t{1} << 31) &&
          has_room(space, 1.2 * reduced_band_bytes(rows, half_bandwidth), {}));
}

double band_bytes(Space space, std::int64_t rows, std::int64_t half_bandwidth) {
  if (space == Space::openmp)
    return 8 * static_cast<double>(rows) * static_cast<double>(half_bandwidth + 2);
  return band_stays_in_space(space, rows, half_bandwidth) ? reduced_band_bytes(rows, half_bandwidth)
                                                          : 0;
}

double band_cost(const SystemTraits& system) {
  const auto width = static_cast<double>(system.half_bandwidth + 4);
  const double entries = system.rows * width;
  if (system.space != Space::openmp && system.half_bandwidth <= widest_device_band) {
    const double levels = 1e-3 + 2e-9 * width * width * width;  // of too few blocks to fill it
    return levels + entries * (4e-11 + 1.5e-12 * width + 2e-11 * passes(system));
  }
  return entries * (2e-9 + 3e-11 * width + 6e-10 * passes(system));
}

double analysis_cost(const SystemTraits& system) {
  const double block = system.block;
  return 5e-3 + 3e-6 * system.rows / block + system.nonzeros * (1.5e-7 / (block * block) + 2e-8);
}

FactorSize least_factor(const SystemTraits& system, double front_width) {
  // Nested dissection pays for the dense square of its first separator, and at least as much for
  // each stretch of the body as in a plane. It never does worse than a band.
  const double w = front_width;
  const double n = system.rows;
  const double sides = system.symmetric ? 1 : 2;
  const double entries = sides * std::max(w * w, system.nonzeros / 2);
  return {entries, sides * std::min(n * w * w, std::max(2 * w * w * w, 20 * n * w)),
          8 * entries / system.comm.size()};
}

double factor_cost(const SystemTraits& system, const FactorSize& size) {
  const double fronts = system.rows / system.block;
  return size.flops / 4e10 + 8e-9 * size.entries + 1e-6 * fronts +
         passes(system) * (1.2e-9 * size.entries + 2e-7 * fronts);
}

bool has_room(Space space, double bytes, const Communicator& comm) {
  std::int64_t room = 1;
  try {
    require_more_on_each(space, bytes, {}, comm);
  } catch (const std::length_error&) {
    room = 0;
  }
  return reduced(comm, Reduce::min, room) == 1;
}

}  // namespace sheaf::detail
