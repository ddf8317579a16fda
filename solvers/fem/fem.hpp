#pragma once

// A whole finite-element analysis from host data.

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "sheaf/solvers/data_error.hpp"
#include "sheaf/solvers/fem/mesh.hpp"
#include "sheaf/solvers/linear/options.hpp"
#include "sheaf/solvers/note.hpp"
#include "sheaf/solvers/progress.hpp"
#include "sheaf/solvers/space.hpp"

namespace sheaf {

enum class Physics { poisson, heat, plane_stress, plane_strain, elasticity };

/// The unknowns per node: 1, 2 or 3.
[[nodiscard]] constexpr int components_of(Physics physics) {
  if (physics == Physics::poisson || physics == Physics::heat) return 1;
  return physics == Physics::elasticity ? 3 : 2;
}

/// A number, or a function of position and time.
struct Field {
  /// Fills one value for each point (x, y, z). Called on the host, with many points at a time.
  using Function =
      std::function<void(std::span<const double> points, double time, std::span<double> values)>;

  Field(double value = 0) : constant(value) {}
  Field(Function values, bool uses_time)
      : function(std::move(values)), changes_in_time(uses_time) {}

  double constant = 0;
  Function function;
  bool changes_in_time = false;
};

/// Only the properties that the physics uses are read.
struct Material {
  std::string group;  ///< A name or a number. Empty: wherever no other material is given.
  double conductivity = 1;
  double heat_capacity = 1;  ///< Per volume: density times specific heat.
  double youngs_modulus = 0;
  double poisson_ratio = 0;
  std::vector<Field> source;  ///< Per volume: none, or one per component.
  double density = 0;         ///< For the mass of an elastic body. It adds no weight.
};

/// Heat enters at coefficient * (ambient - u) per area.
struct Convection {
  Field coefficient;
  Field ambient;
};

struct Boundary {
  // Where it is: exactly one of these three.
  std::string group;       ///< A name or a number.
  bool exterior = false;   ///< Every face that belongs to one cell.
  std::vector<double> at;  ///< The node at this position.

  std::array<std::optional<Field>, 3> fixed;  ///< By component.
  std::vector<Field>
      traction;  ///< Per area, or per length of a curve in space. For a scalar, the flux in.
  std::vector<Field> force;       ///< A total, spread evenly. For a scalar, the power in.
  std::optional<Field> pressure;  ///< Positive pushes inward.
  std::optional<Convection> convection;

  [[nodiscard]] bool loaded() const {
    return !traction.empty() || !force.empty() || pressure || convection;
  }
};

/// The theta method, from time 0.
struct TimeStepping {
  double end = 1;
  int steps = 1;
  double theta = 1;  ///< From 0.5, Crank-Nicolson, to 1, backward Euler.
  Field initial;
  int output_every = 1;
};

/// Equal steps of at most `step`, with about 100 outputs. Adds a note if it shortens them, and
/// throws std::invalid_argument.
[[nodiscard]] TimeStepping make_time_stepping(double end, double step, Notes& notes);

struct FemProblem {
  Physics physics = Physics::poisson;
  double thickness = 1;  ///< Of a plane body.
  std::vector<Material> materials;
  std::vector<Boundary> boundaries;
  std::vector<std::array<double, 3>> probes;
  std::optional<TimeStepping> time;      ///< For heat only.
  std::vector<std::string> probe_names;  ///< Optional; for notes.
};

struct FemState {
  int step = 0;
  double time = 0;
  std::vector<double> values;  ///< The components of each node.
  /// For each node, averaged over its cells: the flux x, y, z, or the stress xx, yy, zz, xy, yz,
  /// xz.
  std::vector<double> derived;
  /// On several ranks, the nodes above are those of this piece. Otherwise null.
  std::shared_ptr<const MeshPiece> piece;
};

struct FemOptions {
  SolverOptions solver{Method::cg, Preconditioning::amg};
  Storage storage = Storage::automatic;
  int quadrature = 0;  ///< Gauss points per axis for the stiffness; 0 chooses by cell.
  /// Left as it is, SolverOptions::strict says when rounding may keep a solve above the tolerance.
  /// Any other value accepts a solve that stagnates at or below that residual, and no other.
  double rounding_allowance = 1e-4;
  /// In a transient, called at time 0, every TimeStepping::output_every steps, and at the end.
  std::function<void(const FemState&)> on_output;
  /// All ranks give the whole mesh and get the same results, but for FemState.
  Communicator communicator;
  bool allow_tangled = false;  ///< Solve, with a note, though some cells are folded in themselves.
  /// A body without enough supports is refused only by a solve, so a FemModel gives its matrices.
  bool allow_free = false;
};

struct FemPlan {
  std::int64_t nodes = 0;
  std::int64_t cells = 0;
  std::int64_t unknowns = 0;
  std::int64_t fixed = 0;    ///< How many of the unknowns.
  std::int64_t entries = 0;  ///< Of the assembled matrix's pattern.
  double bytes = 0;          ///< An estimate of the peak memory of one rank.
  Notes notes;               ///< On the mesh.
};

struct ProbeResult {
  std::vector<double> values;
  std::vector<double> derived;
  std::vector<double> history;  ///< The value at each step of a transient, from time 0.
  double outside = 0;           ///< By what share of its nearest cell the point misses the mesh.
};

/// Totals by component: force on the body, or heat into it. In a transient the load is that at the
/// end, and the reaction that of the last step, whose ends theta weighs.
struct BoundaryResult {
  std::array<double, 3> reaction{};  ///< An unknown fixed twice counts for the first boundary.
  std::array<double, 3> load{};      ///< Convection included.
};

struct FemResult {
  FemPlan plan;
  CgResult solve;  ///< The last one.
  std::int64_t total_iterations = 0;
  PreconditionerFacts preconditioner;
  std::string failure;  ///< Why solve.converged is false. The fields and totals are then empty.
  Storage storage = Storage::csr;
  std::int64_t nonzeros = 0;  ///< Of the system that was solved.
  std::int64_t half_bandwidth = 0;

  FemState state;
  double measure = 0;   ///< The area or volume, without the thickness.
  double integral = 0;  ///< Of a scalar field over that measure.
  std::vector<ProbeResult> probes;
  std::vector<BoundaryResult> boundaries;
  std::array<double, 3> source{};  ///< The total of sources or body forces.
  std::vector<CellBlock> surface;  ///< The exterior faces.

  double pattern_seconds = 0;         ///< Part of the set-up.
  double assembly_seconds = 0;        ///< Of the stiffness; part of the set-up.
  double preconditioner_seconds = 0;  ///< Part of the set-up.
  double setup_seconds = 0;           ///< All but the linear solves.
  double solve_seconds = 0;
  double partition_seconds = 0;  ///< Part of the set-up.

  Notes notes;  ///< Those of the plan too.
  std::array<double, 3> total_reaction{};
  std::array<double, 3> total_load{};  ///< Of the boundaries and the sources.
  MethodFacts ran;                     ///< In the last solve.
};

/// A fault in the mesh or the problem, and which part of it is at fault.
class FemError : public DataError {
 public:
  enum class Part { mesh, physics, material, boundary, probe, time, thickness, quadrature };

  /// `index` is a position among the materials, boundaries or probes, or -1 for all of them.
  FemError(Part part, int index, const std::string& cause)
      : DataError(subjects.at(static_cast<int>(part)), at(index), cause),
        part_(part),
        index_(index) {}

  [[nodiscard]] Part part() const { return part_; }
  [[nodiscard]] int index() const { return index_; }

 private:
  static constexpr std::array subjects{"mesh",   "physics", "materials", "boundary",
                                       "probes", "time",    "thickness", "quadrature"};
  Part part_;
  int index_;
};

/// Throws std::length_error if the problem cannot fit once its mesh is made and refined. It needs
/// no time, and passes some problems that plan_fem refuses.
void require_fem_fits(Space space, const Mesh& mesh, int refinements, const FemProblem& problem,
                      const FemOptions& options = {});
void require_fem_fits(Space space, const Box& box, int refinements, const FemProblem& problem,
                      const FemOptions& options = {});

/// Validates a problem, its cells and its supports. Throws FemError, or std::length_error if it
/// cannot fit in the space's memory.
[[nodiscard]] FemPlan plan_fem(Space space, const Mesh& mesh, const FemProblem& problem,
                               const FemOptions& options = {});

/// Throws as plan_fem does. A failure of the numerics is a result, not an exception.
[[nodiscard]] FemResult solve_fem(Space space, const Mesh& mesh, const FemProblem& problem,
                                  const FemOptions& options = {}, const Monitor& monitor = {});

/// One number for each node of the whole mesh.
struct FemMagnitudes {
  std::vector<double> field;    ///< A scalar itself, or the length of the displacement.
  std::vector<double> derived;  ///< The length of the flux, or the von Mises stress.
};

/// All ranks call it, and only the first receives them.
[[nodiscard]] FemMagnitudes magnitudes_of(const FemState& state, Physics physics,
                                          const Communicator& ranks = {});

/// Of a stress xx, yy, zz, xy, yz, xz.
[[nodiscard]] double von_mises(std::span<const double> stress);

}  // namespace sheaf
