#pragma once

#include <exception>
#include <optional>

#include <Kokkos_Timer.hpp>

#include "sheaf/solvers/fem/detail/constraints.hpp"
#include "sheaf/solvers/fem/detail/loads.hpp"
#include "sheaf/solvers/fem/detail/memory.hpp"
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

  /// stiffness_weight * (stiffness + convection + springs) + mass_weight * heat capacity.
  CsrMatrix<Exec> matrix(double time, double stiffness_weight = 1, double mass_weight = 0);

  /// All the springs alone; without rows if there are none.
  CsrMatrix<Exec> springs();
  /// The same for the dashpots, but reduced.
  [[nodiscard]] CsrMatrix<Exec> dashpots() const;

  /// As FemModel::mass.
  CsrMatrix<Exec> mass() { return mass({{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}); }
  /// With these weights between the components.
  CsrMatrix<Exec> mass(const std::array<Point, 3>& weights);

  /// Zeros for the pattern, or for that of one unknown per node.
  [[nodiscard]] Vector<Exec> zero_entries(bool scalar = false) const;
  [[nodiscard]] CsrMatrix<Exec> matrix_with(const Vector<Exec>& values) const {
    return {pattern_.row_offsets, pattern_.columns, values};
  }
  [[nodiscard]] const Graph<Exec>& graph() const { return graph_; }

  [[nodiscard]] double total_mass();

  /// What the stresses of u add to the stiffness.
  CsrMatrix<Exec> geometric_stiffness(const Vector<Exec>& u);

  /// Sets the measure and the integral.
  void integrate(const Vector<Exec>& u, FemResult& result);

  /// What a sparse factor would add to the plan's memory, if the options start with one.
  [[nodiscard]] double factor_bytes(const FemOptions& options, const FemPlan& plan) const;

  /// Frees the pattern; matrix() may not be called again.
  void release_pattern() { graph_ = {}, pattern_ = {}; }

  /// One for each of `fixed`, measured from the datum. Throws FemError if two boundaries disagree.
  [[nodiscard]] std::vector<double> fixed_values(double time, double factor = 1) const;

  /// Turns the values of a state at this time from changes into what they are.
  void add_datum(double time, std::vector<double>& values) const;

  [[nodiscard]] const Constraints& constraints() const { return *constraints_; }
  [[nodiscard]] const std::vector<int>& block_materials() const { return block_materials_; }
  [[nodiscard]] const Communicator& communicator() const { return part->nodes.communicator(); }

  std::optional<Subdomain> part;
  std::optional<DeviceMesh<Exec>> mesh;
  Graph<Exec> around;
  std::optional<Continuum<Exec>> body;
  std::optional<Loads<Exec>> loads;
  Reduction<Exec> reduction;
  std::vector<int> fixed;  ///< Unknowns of the subdomain, ghosts and followers too.
  std::vector<int> slots;  ///< Where each is among the constraints.
  /// Only fixed values and convection hold it, and its cells are not rings.
  bool plainly_held = false;
  int free_motions = 0;  ///< That strain nothing, where the analysis allows any.
  std::vector<Location> probes;
  Levels levels;
  double datum = 0;               ///< The u of integrate is measured from it.
  std::vector<int> factor_order;  ///< These two are as in SystemHints.
  std::shared_ptr<FillOrder> fill_order = std::make_shared<FillOrder>();
  double stiffness_seconds = 0;
  std::exception_ptr unsupported;  ///< With FemOptions::allow_free: what a solve must throw.

 private:
  void check_inertia() const;
  void check_tangled(bool allowed, FemPlan& plan) const;

  /// Sets the factor's order.
  BandWidths plan_bands(const FemOptions& options);

  /// Boundaries are small, so every rank resolves and checks them on the whole mesh.
  void set_up_boundaries(Joints joints, const FemOptions& options, FemResult& result);
  void check_held(const std::vector<std::vector<Patch>>& boundaries, const Notes& touching);
  /// Takes the constraints and springs into the subdomain's numbers.
  void localize();
  /// The sum of each link's factor times the square of its stretch, as a matrix.
  template <class Link>
  [[nodiscard]] CsrMatrix<Exec> matrix_of_links(const std::vector<Link>& links,
                                                double Link::* factor) const;

  void add_ground_springs(double weight, const Vector<Exec>& values);
  void add_body_mass(double weight, const Vector<Exec>& scalar);
  void add_spread(std::size_t boundary, double total, const Vector<Exec>& scalar, bool lumped);

  const FemProblem& problem_;
  int quadrature_;
  int components_;
  std::vector<int> block_materials_;
  std::optional<Constraints> constraints_;
  std::optional<RigidMotion> motion_;  ///< The datum of displacements.
  CsrMatrix<Exec> springs_;
  Graph<Exec> graph_;
  CsrMatrix<Exec> pattern_;
};

}  // namespace sheaf::detail
