#pragma once

#include <optional>

#include <Kokkos_Timer.hpp>

#include "sheaf/solvers/fem/detail/assembly.hpp"

namespace sheaf::detail {

/// A problem on its mesh: validated, and able to assemble its matrices and loads at any time.
template <class Exec>
class Discretization {
 public:
  /// Throws FemError or std::length_error. Sets the plan, surface and pattern time of `result`.
  Discretization(const Exec& exec, const Mesh& host, const FemProblem& problem,
                 const FemOptions& options, FemResult& result);

  /// stiffness_weight * (stiffness + convection) + mass_weight * heat capacity.
  CsrMatrix<Exec> matrix(double time, double stiffness_weight = 1, double mass_weight = 0);

  /// Adds weight times the loads to f, and sets their totals in `result`.
  void add_loads(double time, double weight, const Vector<Exec>& f, FemResult& result);

  /// Takes the part of convection that depends on u from the totals, and sets measure and integral.
  void integrate(double time, const Vector<Exec>& u, FemResult& result);

  /// Frees the pattern; matrix() may not be called again.
  void release_pattern() { graph_ = {}, pattern_ = {}; }

  std::optional<DeviceMesh<Exec>> mesh;
  Graph<Exec> around;
  std::optional<Constraints> constraints;
  std::vector<Location> probes;
  double datum = 0;  ///< Loads, and the u of integrate, are measured from it; see choose_datum.
  double stiffness_seconds = 0;

 private:
  struct Side {
    Cells cells;
    int outward;
  };

  /// Cells one dimension below a plane body, and the body itself, extend through its thickness.
  [[nodiscard]] double depth(const Cells& cells) const {
    return cells.dimension > 0 ? problem_.thickness : 1;
  }

  const FemProblem& problem_;
  int quadrature_;
  int components_;
  std::vector<int> block_materials_;
  std::vector<std::vector<Side>> sides_;  ///< Of each boundary that carries a load.
  Graph<Exec> graph_;
  CsrMatrix<Exec> pattern_;
};

}  // namespace sheaf::detail
