#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/eigen/detail/engine.hpp"

namespace sheaf {

EigenSolver::EigenSolver(Space space, const SparseArrays& matrix, const SparseArrays& mass,
                         const EigenOptions& options)
    : engine_(detail::dispatch(space, [&](const auto& exec) {
        return detail::make_eigen_engine_on(exec, matrix, mass, options);
      })) {}
EigenSolver::EigenSolver(EigenSolver&& other) noexcept = default;
EigenSolver& EigenSolver::operator=(EigenSolver&& other) noexcept = default;
EigenSolver::~EigenSolver() = default;

EigenPlan EigenSolver::plan(const EigenRequest& request) { return engine_->plan(request); }

EigenResult EigenSolver::solve(const EigenRequest& request, Array<double> vectors,
                               const Monitor& monitor) {
  return engine_->solve(request, vectors, monitor);
}

}  // namespace sheaf
