#pragma once

#include <exception>
#include <optional>

#include <Kokkos_Timer.hpp>

#include "sheaf/solvers/fem/detail/assembly.hpp"
#include "sheaf/solvers/fem/detail/memory.hpp"
#include "sheaf/solvers/fem/detail/subdomain.hpp"
#include "sheaf/solvers/linear/detail/sparse_factor.hpp"

namespace sheaf::detail {

/// A problem on its mesh: validated, and able to assemble its matrices and loads at any time. On
/// several ranks it assembles a subdomain, in which only the rows of the own nodes are complete.
template <class Exec>
class Discretization {
 public:
  /// Throws FemError or std::length_error. Sets the plan, surface and pattern time of `result`.
  Discretization(const Exec& exec, const Mesh& host, const FemProblem& problem,
                 const FemOptions& options, FemResult& result);

  /// stiffness_weight * (stiffness + convection) + mass_weight * heat capacity.
  CsrMatrix<Exec> matrix(double time, double stiffness_weight = 1, double mass_weight = 0);

  /// As FemModel::mass.
  CsrMatrix<Exec> mass();

  /// Adds weight times the loads to f, and sets their totals in `result`. Ambient temperatures are
  /// measured from `level`.
  void add_loads(double time, double weight, double level, const Vector<Exec>& f,
                 FemResult& result);

  /// Takes the part of convection that depends on u from the totals, and sets measure and integral.
  void integrate(double time, const Vector<Exec>& u, FemResult& result);

  /// What a sparse factor would add to the plan's memory, if the options start with one.
  [[nodiscard]] double factor_bytes(const FemOptions& options, const FemPlan& plan) const;

  /// Frees the pattern; matrix() may not be called again.
  void release_pattern() { graph_ = {}, pattern_ = {}; }

  /// One for each of `fixed`, measured from the datum. Throws FemError if two boundaries disagree.
  [[nodiscard]] std::vector<double> fixed_values(double time) const;

  /// Turns the values of a state at this time from changes into what they are.
  void add_datum(double time, std::vector<double>& values) const;

  [[nodiscard]] const Constraints& constraints() const { return *constraints_; }
  [[nodiscard]] const std::vector<int>& block_materials() const { return block_materials_; }
  [[nodiscard]] const Communicator& communicator() const { return part->nodes.communicator(); }

  std::optional<Subdomain> part;
  std::optional<DeviceMesh<Exec>> mesh;
  Graph<Exec> around;
  std::vector<int> fixed;     ///< Unknowns of the subdomain, ghosts too.
  std::vector<int> fixed_by;  ///< The first boundary that fixes each.
  std::vector<Location> probes;
  double datum = 0;               ///< The u of integrate is measured from it; see choose_datum.
  std::vector<int> factor_order;  ///< These two are as in SystemHints.
  std::shared_ptr<FillOrder> fill_order = std::make_shared<FillOrder>();
  double stiffness_seconds = 0;
  std::exception_ptr unsupported;  ///< With FemOptions::allow_free: what a solve must throw.

 private:
  struct Side {
    Cells cells;
    int outward;
  };

  /// Cells one dimension below a plane body, and the body itself, extend through its thickness.
  [[nodiscard]] double depth(const Cells& cells) const {
    return cells.dimension > 0 ? problem_.thickness : 1;
  }

  void check_tangled(bool allowed, FemPlan& plan) const;

  /// Sets the factor's order.
  BandWidths plan_bands(const FemOptions& options);

  /// Boundaries are small, so every rank resolves and checks them on the whole mesh.
  void set_up_boundaries(const Mesh& whole, bool allow_free, FemResult& result);

  const FemProblem& problem_;
  int quadrature_;
  int components_;
  std::vector<int> block_materials_;
  std::vector<std::vector<Side>> sides_;  ///< Of each boundary that carries a load.
  std::optional<Constraints> constraints_;
  std::optional<RigidMotion> motion_;  ///< The datum of displacements.
  std::vector<int> slots_;             ///< Where each of `fixed` is among the constraints.
  Graph<Exec> graph_;
  CsrMatrix<Exec> pattern_;
};

}  // namespace sheaf::detail
