#pragma once

#include "sheaf/solvers/fem/fem_model.hpp"

namespace sheaf::detail {

/// The body of FemModel.
class FemEngine {
 public:
  virtual ~FemEngine() = default;

  [[nodiscard]] virtual const Mesh& mesh() const = 0;
  [[nodiscard]] virtual const FemPlan& plan() const = 0;
  /// With the memory of a sparse factor, which takes an analysis to know.
  [[nodiscard]] virtual FemPlan full_plan() const = 0;
  virtual SparseArrays stiffness(double time) = 0;
  virtual SparseArrays mass() = 0;
  virtual Array<const double> load(double time) = 0;
  [[nodiscard]] virtual FixedUnknowns fixed(double time) const = 0;
  /// After `last_use`, which frees memory for the solver, nothing more may be asked.
  virtual FemResult solve(const Monitor& monitor, bool last_use) = 0;
};

/// Keeps `mesh` alive, which need not own what it points to.
std::unique_ptr<FemEngine> make_fem_engine(Space space, std::shared_ptr<const Mesh> mesh,
                                           const FemProblem& problem, const FemOptions& options);
template <class Exec>
std::unique_ptr<FemEngine> make_fem_engine_on(const Exec& exec, std::shared_ptr<const Mesh> mesh,
                                              const FemProblem& problem, const FemOptions& options);

}  // namespace sheaf::detail
