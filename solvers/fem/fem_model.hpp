#pragma once

#include <memory>

#include "sheaf/solvers/array.hpp"
#include "sheaf/solvers/fem/fem.hpp"

namespace sheaf {

namespace detail {
class FemEngine;
}

/// A body of one element, without groups. `points` has a row of two or three coordinates for each
/// node, and `cells` a row of nodes, from 0, for each cell. Throws std::invalid_argument.
[[nodiscard]] Mesh make_mesh(Array<const double> points, Element element, Array<const int> cells);

/// The unknowns that boundaries fix, and their values.
struct FixedUnknowns {
  std::vector<int> unknowns;
  std::vector<double> values;
};

/// A problem on its mesh, checked once. Use it from one thread at a time, and destroy it before
/// Kokkos is finalised.
class FemModel {
 public:
  /// Throws as plan_fem does.
  FemModel(Space space, Mesh mesh, const FemProblem& problem, const FemOptions& options = {});
  FemModel(FemModel&& other) noexcept;
  FemModel& operator=(FemModel&& other) noexcept;
  ~FemModel();

  [[nodiscard]] const Mesh& mesh() const;
  [[nodiscard]] const FemPlan& plan() const;

  // These are over all unknowns, fixed ones too, with each node's components side by side. The
  // arrays are the model's, in the space's memory, and last until the same function is called
  // again. Both matrices have one pattern, unless there are FemProblem::springs. On several ranks
  // they throw std::invalid_argument.

  /// With convection and springs.
  [[nodiscard]] SparseArrays stiffness(double time = 0);
  /// As FemAnalysis::mass says, from Material::density, or for a scalar field from heat_capacity.
  /// Throws FemError if that is not positive.
  [[nodiscard]] SparseArrays mass();
  [[nodiscard]] Array<const double> load(double time = 0);
  /// Throws std::invalid_argument if some unknowns follow others, as those of a tie do.
  [[nodiscard]] FixedUnknowns fixed(double time = 0) const;

  /// As solve_fem.
  [[nodiscard]] FemResult solve(const Monitor& monitor = {});

 private:
  std::unique_ptr<detail::FemEngine> engine_;
};

}  // namespace sheaf
