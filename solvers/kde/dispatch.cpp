#include "sheaf/solvers/detail/dispatch.hpp"

#include "sheaf/kernels/detail/sphere_tree.hpp"
#include "sheaf/solvers/kde/detail/engine.hpp"

namespace sheaf::detail {

std::unique_ptr<KdeEngine> make_kde_engine(Space space, const KdeData& data) {
  return dispatch(space, [&](const auto& exec) { return make_kde_engine_on(exec, data); });
}

double sphere_tree_bytes(Space space, std::int64_t size, std::int64_t sets) {
  return dispatch(space,
                  [&]<class Exec>(const Exec&) { return SphereTree<Exec>::bytes(size, sets); });
}

}  // namespace sheaf::detail
