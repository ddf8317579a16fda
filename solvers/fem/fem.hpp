#pragma once

// A whole finite-element analysis from host data.

#include <array>
#include <complex>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "sheaf/solvers/data_error.hpp"
#include "sheaf/solvers/fem/problem.hpp"
#include "sheaf/solvers/linear/options.hpp"
#include "sheaf/solvers/note.hpp"
#include "sheaf/solvers/progress.hpp"
#include "sheaf/solvers/space.hpp"

namespace sheaf {

/// At a node where materials meet, the average over the cells of one of them.
struct MaterialSide {
  int node = 0;  ///< In the whole mesh.
  int material = 0;
  std::array<double, 6> derived{};  ///< A flux has three.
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

  bool imaginary = false;        ///< In a harmonic response, whose `time` is the frequency.
  std::vector<double> velocity;  ///< In a dynamic analysis, as is the kinetic energy.
  double kinetic_energy = 0;

  // With FemOptions::details.
  std::vector<double> strain;  ///< As `derived`: the tensor's components, thermal part included.
  std::vector<int> materials;  ///< Of each block of the mesh; -1 outside the body.
  std::vector<MaterialSide> sides;  ///< By node and material; all of them on every rank.
  double strain_energy = 0;
  double volume = 0;  ///< With the thickness.
  /// For each block, each cell's error in the energy norm, over the whole solution's norm.
  std::vector<std::vector<double>> cell_errors;
  double discretization_error = 0;  ///< The root of the sum of their squares.

  std::vector<double> forces;  ///< With FemOptions::nodal_forces: what the cells ask of each node.
  /// For each block, cell and one of FemOptions::cell_points: six of `derived`, and six strains.
  std::vector<std::vector<double>> at_points;

  /// If a material can yield: the accumulated plastic strain of each node, and at those points.
  std::vector<double> plastic_strain;
  std::vector<std::vector<double>> plastic_at_points;
  /// The elastic energy per volume, at those points.
  std::vector<std::vector<double>> energy_at_points{};
  double instant = 0;  ///< With FemAnalysis::harmonics, the share of the period that has passed.
};

/// All that a nonlinear analysis needs to go on, on any number of ranks.
using FemCheckpoint = std::map<std::string, std::vector<double>>;

struct FemOptions {
  SolverOptions solver{Method::cg, Preconditioning::amg};
  Storage storage = Storage::automatic;
  int quadrature = 0;  ///< Gauss points per axis for the stiffness; 0 chooses by cell.
  /// Left as it is, SolverOptions::strict says when rounding may keep a solve above the tolerance.
  /// Any other value accepts a solve that stagnates at or below that residual, and no other.
  double rounding_allowance = 1e-4;
  /// In a transient, called at time 0, every TimeStepping::output_every steps, and at the end. In
  /// a harmonic response, called with the real and the imaginary part at each frequency, or with
  /// FemAnalysis::harmonics at each instant of each. In a
  /// nonlinear static analysis of an elastic body, called after each increment.
  std::function<void(const FemState&)> on_output;
  /// All ranks give the whole mesh and get the same results, but for FemState.
  Communicator communicator;
  bool allow_tangled = false;  ///< Solve, with a note, though some cells are folded in themselves.
  /// A body without enough supports is refused only by a solve, so a FemModel gives its matrices.
  bool allow_free = false;
  bool details = false;  ///< These three fill parts of FemState.
  bool nodal_forces = false;
  std::map<Element, std::vector<std::array<double, 3>>> cell_points;  ///< Coordinates from 0 to 1.

  /// Called now and then in a nonlinear analysis that is not dynamic, with how far it is in words.
  /// Only the first rank gets the data. It is not called for a mesh that is spread over the ranks.
  std::function<void(FemCheckpoint, const std::string&)> on_checkpoint;
  std::shared_ptr<const FemCheckpoint> resume;  ///< Of the same mesh and problem.
  bool keep_end = false;                        ///< Fills FemResult::end.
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
  std::vector<double> history;  ///< `values` at each step from time 0, or in each natural mode.
  double outside = 0;           ///< By what share of its nearest cell the point misses the mesh.
  std::vector<double> strain;   ///< These two with FemOptions::details.
  /// Near where materials meet: `derived` within each of those that are at the point.
  std::map<int, std::vector<double>> sides;
  std::vector<std::complex<double>> response;  ///< The values at each frequency of a harmonic one.
  std::optional<double> plastic_strain;
};

/// Totals by component: force on the body, or heat into it. In a transient the load is that at the
/// end, and the reaction that of the last step, whose ends theta weighs.
struct BoundaryResult {
  std::array<double, 3> reaction{};  ///< An unknown fixed twice counts for the first boundary.
  std::array<double, 3> load{};      ///< Convection included.
  std::array<double, 3> reaction_moment{};  ///< About the origin.
};

struct Peak {
  double value = 0;
  std::array<double, 3> at{};
  double time = 0;  ///< Or the frequency.
};

/// With FemOptions::details, stresses and fluxes are not averaged across materials here.
struct FemPeaks {
  Peak highest;  ///< Of a scalar, or of the displacement's length.
  Peak lowest;   ///< Of a scalar.
  Peak derived;  ///< Of the flux's length, or of the von Mises stress.
  Peak tension;  ///< With details: the greatest principal stress, and the least. Not if harmonic.
  Peak compression;
  Peak plastic_strain;
};

/// Along x, y and z, and then about those axes through the origin.
using RigidParts = std::array<double, 6>;

struct Mode {
  double eigenvalue = 0;  ///< The square of the angular frequency, or the buckling factor.
  double frequency = 0;   ///< In cycles per unit time.
  RigidParts participation{};
  RigidParts effective_mass{};
  /// Scaled to unit mass, or in buckling to a largest displacement of 1. It has only values,
  /// unless FemOptions asks for forces or cell points.
  FemState shape;
};

/// The peaks at one frequency of a harmonic response, or at one step of a dynamic analysis.
struct ResponsePoint {
  double time = 0;  ///< Or the frequency.
  double displacement = 0;
  double von_mises = 0;
};

/// A support or a load, for a picture.
struct BoundaryMark {
  std::array<double, 3> at{};
  std::array<double, 3> direction{};  ///< Of length 1, or zero if it has none.
  bool load = false;
};

/// One that converged, in a nonlinear analysis.
struct Increment {
  double time = 0;
  int step = 0;       ///< The load step or time step of which it is a part, from 1.
  double factor = 1;  ///< As in LoadStep.
  int iterations = 0;
  std::vector<double> residuals;  ///< Over the forces that act, before and after each iteration.
  double largest = 0;             ///< The largest displacement, or the highest temperature.
  std::array<double, 3> load{};   ///< The total.
  std::vector<std::array<double, 3>> reactions;  ///< Of each boundary.
  std::vector<double> probes;                    ///< The values at each.
};

struct FemResult {
  FemPlan plan;
  CgResult solve;  ///< The last one.
  std::int64_t total_iterations = 0;
  PreconditionerFacts preconditioner;
  std::string failure;  ///< Why solve.converged is false. Then see `stopped_short`.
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

  std::array<double, 3> total_reaction_moment{};
  FemPeaks peaks;                               ///< Over all steps, or frequencies, of a response.
  std::vector<std::vector<ProbeResult>> lines;  ///< A point outside the body has no values.
  std::vector<double> temperature;              ///< At each node of the state, if there is one.

  /// The fields and totals above are then those of the case with the highest peak of `derived`.
  std::vector<FemResult> load_cases;
  int governing_case = 0;

  std::vector<Mode> modes;  ///< Rising. `state` is the first that is not rigid, or after buckling
                            ///< that under the given loads.
  EigenMethod eigen_method = EigenMethod::automatic;
  int eigen_iterations = 0;
  bool modes_confirmed = false;  ///< As EigenResult::confirmed.
  double mass = 0;
  RigidParts free_mass{};  ///< Of the unknowns that are not fixed; all effective masses add to it.

  std::vector<ResponsePoint> response;
  FemState peak_state;  ///< At the instant of peaks.derived. After a harmonic one, `state` is too.

  std::vector<BoundaryMark> marks;        ///< With FemOptions::details: some hundreds at most.
  std::shared_ptr<const FemResult> heat;  ///< Of FemProblem::heat.
  double results_seconds = 0;             ///< Part of the set-up.

  // After a nonlinear analysis, the residual and history of `solve` are those of Newton's method.
  std::int64_t newton_iterations = 0;  ///< Those of increments that were cut too.
  int cut_increments = 0;
  int preconditioner_setups = 0;
  std::vector<Increment> increments;
  std::vector<FemResult> load_steps;  ///< At the end of each of FemProblem::load_steps.
  /// It failed, but the fields and totals are those of the last increment that converged. After any
  /// other failure they are empty.
  bool stopped_short = false;
  std::shared_ptr<const BodyState> end;
};

/// A fault in the mesh or the problem, and which part of it is at fault.
class FemError : public DataError {
 public:
  enum class Part {
    mesh,
    physics,
    material,
    boundary,
    probe,
    time,
    thickness,
    quadrature,
    analysis,
    axisymmetric,
    gravity,
    rotation,
    temperature,
    load_case,
    line,
    tie,
    periodic,
    equation,
    spring,
    nodal_load,
    large_deflection,
    load_step,
    increments,
    newton,
    dashpot,
    nonlinear_joint,
  };

  /// `index` is a position among the materials, boundaries or probes, or -1 for all of them.
  FemError(Part part, int index, const std::string& cause)
      : DataError(subjects.at(static_cast<int>(part)), at(index), cause),
        part_(part),
        index_(index) {}

  /// The same fault, in FemProblem::heat.
  [[nodiscard]] FemError in_heat() const { return {*this, "heat." + subject()}; }

  [[nodiscard]] Part part() const { return part_; }
  [[nodiscard]] int index() const { return index_; }

 private:
  FemError(const FemError& other, std::string subject)
      : DataError(std::move(subject), other.position(), other.what()),
        part_(other.part_),
        index_(other.index_) {}

  static constexpr std::array subjects{"mesh",         "physics",         "materials",
                                       "boundary",     "probes",          "time",
                                       "thickness",    "quadrature",      "analysis",
                                       "axisymmetric", "gravity",         "rotation",
                                       "temperature",  "load_cases",      "lines",
                                       "ties",         "periodic",        "equations",
                                       "springs",      "nodal_loads",     "large_deflection",
                                       "load_steps",   "increments",      "newton",
                                       "dashpots",     "nonlinear_joints"};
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

/// The same at the nodes that a mesh holds, which are only some if it is spread over the ranks.
struct FemPicture : FemMagnitudes {
  std::vector<double> unaveraged;  ///< If materials meet: as `derived`, but the greatest of theirs.
  double lowest = 0;               ///< These three are over all nodes, and all ranks get them.
  double highest = 0;
  double highest_derived = 0;
};

/// All ranks call it, and only the first receives them.
[[nodiscard]] FemMagnitudes magnitudes_of(const FemState& state, Physics physics,
                                          const Communicator& ranks = {});

/// Nodal values of a state, `width` for each node, on the whole mesh. All ranks call it, and
/// only the first receives them.
[[nodiscard]] std::vector<double> on_whole_mesh(const FemState& state, std::vector<double> values,
                                                int width, const Communicator& ranks = {});

/// These two are as those above, but take little memory if the mesh is spread.
[[nodiscard]] FemPicture picture_of(const Mesh& mesh, const FemState& state, Physics physics,
                                    const Communicator& ranks = {});
[[nodiscard]] std::vector<double> at_nodes_of(const Mesh& mesh, const FemState& state,
                                              std::vector<double> values, int width,
                                              const Communicator& ranks = {});

/// The faces that show a body, in the nodes that its mesh holds. Some blocks may not be of faces.
[[nodiscard]] const std::vector<CellBlock>& visible_faces(const Mesh& mesh,
                                                          const FemResult& result);

/// Greatest first.
[[nodiscard]] std::array<double, 3> principal_stresses(std::span<const double> stress);

/// Of a stress xx, yy, zz, xy, yz, xz.
[[nodiscard]] double von_mises(std::span<const double> stress);

}  // namespace sheaf
