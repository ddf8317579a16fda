#pragma once

#include <optional>

#include "sheaf/kernels/ranks/detail/halo.hpp"
#include "sheaf/solvers/fem/detail/algebra.hpp"
#include "sheaf/solvers/fem/fem.hpp"
#include "sheaf/solvers/linear/detail/system_solver.hpp"

namespace sheaf::detail {

/// The translations and rotations of a rank's own nodes, about a point that all ranks agree on.
template <class Exec>
NearNullSpace<Exec> rigid_modes(const Exec& exec, const Vector<Exec, const double>& points,
                                std::int64_t nodes, const std::array<double, 3>& origin,
                                int components);

/// The couplings among free unknowns, of several matrices on one subdomain.
template <class Exec>
class FreeCouplings {
 public:
  FreeCouplings(const Exec& exec, const CsrMatrix<Exec>& stiffness, const Ghosts& nodes,
                const Vector<Exec, int>& fixed);

  /// Of the stiffness. Each fixed unknown keeps its diagonal entry.
  [[nodiscard]] RankRows<Exec> of_stiffness(const CsrMatrix<Exec>& a) const {
    return rows(a, 4e-16, 0);
  }
  /// Of another matrix, in which a fixed unknown gets that entry times `share`.
  [[nodiscard]] RankRows<Exec> of_other(const CsrMatrix<Exec>& a, double share) const {
    return rows(a, 0, share);
  }
  /// The entries in the row or column of a fixed unknown.
  [[nodiscard]] CsrMatrix<Exec> rest(const CsrMatrix<Exec>& a) const;

  Halo<Exec> halo;

 private:
  [[nodiscard]] RankRows<Exec> rows(const CsrMatrix<Exec>& a, double negligible,
                                    double share) const;

  Exec exec_;
  Ghosts nodes_;
  int width_;
  Vector<Exec> roots_;
};

inline bool sets_rounding_allowance(const FemOptions& options) {
  return options.rounding_allowance != FemOptions().rounding_allowance;
}

enum class Solve {
  steady,
  further_case,  ///< Steady, but its errors are estimated only if it stagnates.
  step,          ///< Its errors are estimated only if it stagnates.
  last_step,
};

/// A matrix split in two: the couplings among free unknowns, which are solved for, and those of
/// the fixed ones, which move to the right-hand side and give the reactions. A fixed unknown keeps
/// its diagonal entry, so that nodes stay whole blocks for multigrid. Vectors and `fixed` include
/// the ghosts, whose rows of the matrix and the load are ignored.
template <class Exec>
class ConstrainedSystem {
 public:
  /// Keeps nothing of `a`. Records the storage in `result`.
  ConstrainedSystem(const Exec& exec, const CsrMatrix<Exec>& a, const Ghosts& nodes,
                    const std::vector<int>& fixed, const FemOptions& options, FemResult& result);

  /// Sets up the solver, from the nodes' positions and one that all ranks agree on. This and
  /// `advance` throw NotPositiveDefinite or SingularMatrix.
  void prepare(const Vector<Exec, const double>& points, const std::array<double, 3>& origin,
               SystemHints<Exec> hints);
  [[nodiscard]] const SystemSolver<Exec>& solver() const { return *solver_; }

  /// Adds to u the change that solves A change = load and takes the fixed unknowns to `targets`.
  /// The last change is the guess.
  CgResult advance(const Vector<Exec>& load, const Vector<Exec>& targets, const Vector<Exec>& u,
                   const Monitor& monitor, Solve kind);

  /// Makes zero the guess.
  void forget() { fill(exec_, change_, 0); }

  bool symmetric = true;           ///< Set it before `prepare`.
  bool free_to_translate = false;  ///< Whether a translation costs the matrix nothing.

  /// Of the last advance, for each fixed unknown; zero for a ghost.
  [[nodiscard]] std::vector<double> reactions() const;

  // Public only because nvcc wants that of functions that hold kernels.
  void find_reactions(const Vector<Exec>& load);
  void refine(const Vector<Exec>& load);
  ActingForces<Exec> acting_forces(const Vector<Exec>& load);

 private:
  Exec exec_;
  SolverOptions options_;
  Vector<Exec, int> fixed_;
  RankRows<Exec> free_;
  Halo<Exec> halo_;
  CsrMatrix<Exec> coupling_;
  Vector<Exec> change_;
  Vector<Exec> lift_;  ///< The change of the fixed unknowns.
  Vector<Exec> rhs_;
  Vector<Exec> reactions_;
  std::optional<SystemSolver<Exec>> solver_;
};

}  // namespace sheaf::detail
