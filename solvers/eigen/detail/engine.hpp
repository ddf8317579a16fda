#pragma once

#include "sheaf/solvers/eigen/eigen_solver.hpp"

namespace sheaf::detail {

/// The body of EigenSolver.
class EigenEngine {
 public:
  virtual ~EigenEngine() = default;

  virtual EigenPlan plan(const EigenRequest& request) = 0;
  virtual EigenResult solve(const EigenRequest& request, Array<double> vectors,
                            const Monitor& monitor) = 0;
};

template <class Exec>
std::unique_ptr<EigenEngine> make_eigen_engine_on(const Exec& exec, const SparseArrays& matrix,
                                                  const SparseArrays& mass,
                                                  const EigenOptions& options);

}  // namespace sheaf::detail
