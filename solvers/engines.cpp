// The solvers whose device work is an engine get it here, so that they need no Kokkos themselves.

#include "sheaf/kernels/sphere/detail/sphere_tree.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/fem/detail/engine.hpp"
#include "sheaf/solvers/fem/detail/mesh_spread.hpp"
#include "sheaf/solvers/gp/detail/engine.hpp"
#include "sheaf/solvers/gp/detail/tiles.hpp"
#include "sheaf/solvers/gp/detail/vecchia_engine.hpp"
#include "sheaf/solvers/kde/detail/engine.hpp"
#include "sheaf/solvers/kde/detail/profiles.hpp"
#include "sheaf/solvers/scan/detail/engine.hpp"
#include "sheaf/solvers/tracks/detail/path_engine.hpp"

namespace sheaf::detail {

std::unique_ptr<FemEngine> make_fem_engine(Space space, std::shared_ptr<const Mesh> mesh,
                                           const FemProblem& problem, const FemOptions& options) {
  return dispatch(space, [&](const auto& exec) {
    return make_fem_engine_on(exec, std::move(mesh), problem, options);
  });
}

std::unique_ptr<GpEngine> make_gp_engine(Space space, const GpPoints& points,
                                         std::span<const double> noise, int slots,
                                         GpFactorization factorization) {
  return dispatch(space, [&](const auto& exec) {
    return make_gp_engine_on(exec, points, noise, slots, factorization);
  });
}

std::unique_ptr<VecchiaEngine> make_vecchia_engine(Space space, const VecchiaData& data) {
  return dispatch(space, [&](const auto& exec) { return make_vecchia_engine_on(exec, data); });
}

double gp_engine_bytes(Space space, const GpSizes& sizes) {
  return dispatch(space, [&](const auto& exec) { return gp_engine_bytes_on(exec, sizes); });
}

std::unique_ptr<GpTiles> make_gp_tiles(Space space, const GpSizes& sizes) {
  return dispatch(space, [&](const auto& exec) { return make_gp_tiles_on(exec, sizes); });
}

std::unique_ptr<KdeEngine> make_kde_engine(Space space, const KdeColumns& data) {
  return dispatch(space, [&](const auto& exec) { return make_kde_engine_on(exec, data); });
}

double kernel_height(const KdeKernel& kernel) {
  return kernel.type == KdeKernel::Type::von_mises_fisher
             ? fisher_height(kernel.kappa)
             : epanechnikov_height(kernel.bandwidth * radians_per_degree);
}

double sphere_tree_bytes(Space space, std::int64_t size, std::int64_t sets) {
  return dispatch(space,
                  [&]<class Exec>(const Exec&) { return SphereTree<Exec>::bytes(size, sets); });
}

std::unique_ptr<ScanEngine> make_scan_engine(Space space, const ScanStudy& study,
                                             const ScanSizes& sizes) {
  return dispatch(space, [&](const auto& exec) { return make_scan_engine_on(exec, study, sizes); });
}

std::unique_ptr<TrackEngine> make_track_engine(Space space, std::vector<double> latitude,
                                               std::vector<double> longitude) {
  return dispatch(space, [&](const auto& exec) {
    return make_track_engine_on(exec, std::move(latitude), std::move(longitude));
  });
}

std::unique_ptr<PathEngine> make_path_engine(Space space, const PathPoints& paths) {
  return dispatch(space, [&](const auto& exec) { return make_path_engine_on(exec, paths); });
}

std::vector<Patch> exterior_faces_of(const Mesh& mesh) { return exterior_faces_on(Host{}, mesh); }

}  // namespace sheaf::detail
