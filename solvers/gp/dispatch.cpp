#include "sheaf/solvers/detail/dispatch.hpp"

#include "sheaf/solvers/gp/detail/engine.hpp"

namespace sheaf::detail {

std::unique_ptr<GpEngine> make_gp_engine(Space space, const GpPoints& points,
                                         std::span<const double> noise, int slots) {
  return dispatch(space,
                  [&](const auto& exec) { return make_gp_engine_on(exec, points, noise, slots); });
}

double gp_engine_bytes(Space space, const GpSizes& sizes) {
  return dispatch(space, [&](const auto& exec) { return gp_engine_bytes_on(exec, sizes); });
}

}  // namespace sheaf::detail
