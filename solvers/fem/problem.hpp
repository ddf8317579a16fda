#pragma once

// What a finite-element analysis is given, beside its mesh.

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sheaf/solvers/eigen/eigen_method.hpp"
#include "sheaf/solvers/fem/formula.hpp"
#include "sheaf/solvers/fem/mesh.hpp"
#include "sheaf/solvers/note.hpp"

namespace sheaf {

enum class Physics { poisson, heat, plane_stress, plane_strain, elasticity };

/// The unknowns per node: 1, 2 or 3.
[[nodiscard]] constexpr int components_of(Physics physics) {
  if (physics == Physics::poisson || physics == Physics::heat) return 1;
  return physics == Physics::elasticity ? 3 : 2;
}

/// A number, a function of position and time, or a formula. Only a material's properties, and the
/// sources, fluxes, convection coefficients and emissivities of heat, may depend on the
/// temperature.
struct Field {
  /// Fills one value for each point (x, y, z). Called on the host, with many points at a time.
  using Function =
      std::function<void(std::span<const double> points, double time, std::span<double> values)>;

  Field(double value = 0) : constant(value) {}
  Field(Function values, bool uses_time)
      : function(std::move(values)), changes_in_time(uses_time) {}
  Field(const Formula& formula);

  double constant = 0;
  Function function;
  bool changes_in_time = false;
  std::shared_ptr<const Formula>
      of_temperature;  ///< If it depends on that, in place of the others.
};

/// Throws std::invalid_argument if one is a function and the other depends on the temperature.
[[nodiscard]] Field operator*(const Field& a, const Field& b);

/// A field, or in its place a value at each node of the whole mesh.
struct NodalField {
  Field field;
  std::vector<double> nodal;
};

struct Axis {
  std::array<double, 3> point{};
  std::array<double, 3> direction{0, 0, 1};
};

/// Three directions at right angles.
struct Axes {
  std::array<double, 3> first{1, 0, 0};
  std::array<double, 3> second{0, 1, 0};  ///< Only its part across the first counts.
  std::optional<Axis> cylinder;           ///< Instead: radial, tangential and axial.

  /// Unit vectors. Throws std::invalid_argument if there are none.
  [[nodiscard]] std::array<std::array<double, 3>, 3> at(const std::array<double, 3>& point) const;
};

enum class Property {
  conductivity,
  heat_capacity,
  density,
  youngs_modulus,
  poisson_ratio,  ///< Three are in the order 12, 13, 23, as are three shear moduli.
  shear_modulus,
  thermal_expansion,
  angle,  ///< Degrees by which the first two axes turn about the third.
};

/// How elastic quadrangles and hexahedra are integrated. Other cells are always `full`.
enum class Formulation {
  full,
  reduced,   ///< quad8 and hex20 take two Gauss points per axis.
  enhanced,  ///< quad4 and hex8 get strains that keep them from locking.
  /// As `enhanced`, but only with the bending modes of Taylor, Beresford and Wilson (1976).
  incompatible,
};

/// How an elastic material answers large strains.
enum class MaterialLaw {
  hooke,  ///< In Green's strain, which is the law of St Venant and Kirchhoff.
  /// A rubber, whose moduli are those at small strains. If it yields, its deformation is the
  /// product of an elastic and a plastic one.
  neo_hookean,
  ogden,  ///< A rubber of Material::terms, whose bulk is as in `neo_hookean`.
  foam,   ///< Those terms for a body whose volume changes freely, after Hill and Storakers.
};

/// Of von Mises. Stresses are true ones, and strains logarithmic.
struct Plasticity {
  /// Rows of a plastic strain, which rises from 0, and the yield stress there.
  std::vector<std::array<double, 2>> curve;
  double modulus = 0;  ///< The curve's slope beyond its last row.
  /// Rows of the accumulated plastic strain and of how far the centre of the yield surface has
  /// travelled by then, both from 0. It may be empty.
  std::vector<std::array<double, 2>> kinematic{};
  double kinematic_modulus = 0;  ///< The slope beyond those rows.
};

/// Of a point before anything moves: xx, yy, zz, xy, yz and xz, as a tensor's components.
struct InitialState {
  std::array<double, 6> stress{};
  std::array<double, 6> strain{};  ///< That causes no stress, as a thermal strain does not.
};

/// Only the properties that the physics uses are read.
struct Material {
  std::string group;  ///< A name or a number. Empty: wherever no other material is given.
  double conductivity = 1;
  double heat_capacity = 1;  ///< Per volume: density times specific heat.
  double youngs_modulus = 0;
  double poisson_ratio = 0;
  std::vector<Field> source;  ///< Per volume: none, or one per component.
  double density = 0;         ///< For the mass of an elastic body, and its weight under gravity.
  double thermal_expansion = 0;
  /// In place of the numbers above: one field of position, or one for each of the axes.
  std::map<Property, std::vector<Field>> properties;
  /// In place of the moduli: 6 x 6 by rows, for the strains 11, 22, 33 and twice 12, 23, 13.
  std::vector<double> stiffness;
  Axes axes;
  Formulation formulation = Formulation::full;
  MaterialLaw law = MaterialLaw::hooke;
  std::optional<Plasticity> plasticity;
  /// An expansion that depends on the temperature is the mean from this one; by default, from
  /// FemProblem::reference_temperature.
  std::optional<double> expansion_from;
  std::vector<Field> initial_stress{};  ///< These two are empty, or as in InitialState.
  std::vector<Field> initial_strain{};
  /// Adds to those, by a cell's tag and a place in it, whose coordinates go from 0 to 1.
  std::function<InitialState(std::int64_t, const std::array<double, 3>&)> initial_by_cell{};
  /// Of the laws that have them: each term's share of the shear modulus, and its exponent.
  std::vector<std::array<double, 2>> terms{};
};

/// Heat enters at coefficient * (ambient - u) per area.
struct Convection {
  Field coefficient;
  Field ambient;
};

/// Heat enters at emissivity * sigma * (ambient^4 - u^4) per area, in absolute temperatures.
struct Radiation {
  Field emissivity;
  Field ambient;
};

struct Boundary {
  // Where it is: exactly one of these three, or `cells`.
  std::string group;       ///< A name or a number.
  bool exterior = false;   ///< Every face that belongs to one cell.
  std::vector<double> at;  ///< The node at this position.

  std::array<std::optional<Field>, 3> fixed;  ///< By component.
  std::vector<Field>
      traction;  ///< Per area, or per length of a curve in space. For a scalar, the flux in.
  std::vector<Field> force;       ///< A total, spread evenly. For a scalar, the power in.
  std::optional<Field> pressure;  ///< Positive pushes inward.
  std::optional<Convection> convection;

  std::string name;              ///< For results.
  std::vector<CellBlock> cells;  ///< A pressure takes their nodes as anticlockwise from outside.
  std::string load_case;         ///< The case, or the step, in which its loads act; empty for all.

  std::optional<Axes> axes;  ///< Along which `fixed` holds, in place of x, y and z.
  bool symmetry = false;     ///< It is a plane, and slides only within that.
  bool rigid = false;        ///< It moves as one rigid body.

  std::vector<Field> moment;  ///< A total: about x, y and z, or in a plane about z alone.
  std::vector<double> point;  ///< Where `force` acts, if not at the centroid.
  std::vector<Field> source;  ///< Per volume, on cells of the body.
  double phase = 0;           ///< Degrees by which its loads lead, in a harmonic response.

  std::vector<double> spring;  ///< To the ground, by component: a total, spread evenly.
  double mass = 0;             ///< A total, spread evenly.
  std::optional<Radiation> radiation;

  [[nodiscard]] bool loaded() const {
    return !traction.empty() || !force.empty() || pressure || convection || !moment.empty() ||
           !source.empty() || radiation;
  }
  [[nodiscard]] bool holds() const {
    return fixed[0] || fixed[1] || fixed[2] || symmetry || !spring.empty();
  }
};

/// One unknown of a weighted sum.
struct NodeTerm {
  int node = 0;
  int component = 0;
  double weight = 1;
};

/// The sum of the terms equals the value, which is taken at the first term's node.
struct LinearConstraint {
  std::vector<NodeTerm> terms;
  Field value;
};

/// Its stretch is the sum of the terms.
struct Spring {
  std::vector<NodeTerm> terms;
  double stiffness = 0;
};

/// Along the line between two nodes. Throws std::invalid_argument if they are at one place.
[[nodiscard]] Spring make_spring(const Mesh& mesh, int from, int to, double stiffness);

/// It resists the rate of its stretch, which is the sum of the terms.
struct Dashpot {
  std::vector<NodeTerm> terms;
  double coefficient = 0;
  /// In its place, in a harmonic response: rows of a frequency and the coefficient there.
  std::vector<std::array<double, 2>> by_frequency{};
};

/// Along the line between two nodes, or from one to the ground. They throw std::invalid_argument
/// if that has no direction.
[[nodiscard]] Dashpot make_dashpot(const Mesh& mesh, int from, int to, double coefficient);
[[nodiscard]] Dashpot make_dashpot(const Mesh& mesh, int node,
                                   const std::array<double, 3>& direction, double coefficient);

/// A smooth function of where a few nodes are, for a body in large deflection. It is differentiated
/// numerically, on the host.
struct NonlinearJoint {
  /// Of the nodes' present places, and the time.
  using Function = std::function<double(std::span<const std::array<double, 3>>, double)>;

  std::vector<int> nodes;
  Function function;
  bool constraint = true;  ///< The function is held at zero. Otherwise it is a potential energy.
};

/// Each unknown is loaded by its weight times the scale, which is taken at its node.
struct NodalLoad {
  std::vector<NodeTerm> terms;
  Field scale = 1;
  double phase = 0;  ///< As in Boundary.
};

/// The nodes of one group follow the faces of another, on which they lie.
struct Tie {
  std::string group;
  std::string to;
  double distance = 0;  ///< Further nodes stay free. 0 is a twentieth of each face's size.
};

struct Rotation {
  double speed = 0;  ///< Radians per unit time.
  Axis axis;
};

/// What acts on the whole of an elastic body.
struct BodyLoads {
  std::vector<Field> gravity;  ///< None, or one per component.
  std::optional<Rotation> rotation;
  std::optional<NodalField> temperature;
};

/// It has the boundaries that name it, and those that name none.
struct LoadCase {
  std::string name;
  BodyLoads loads;  ///< Each that is given replaces the problem's.
};

/// What acts at the end of a step; the loads move there evenly from the step before. A field that
/// depends on the time is taken as it is instead, and the time counts the steps from 0.
struct LoadStep : LoadCase {
  double factor = 1;  ///< Of the problem's own loads, fixed values and rise in temperature.
};

/// How a load step is divided. These are shares of it.
struct Increments {
  double first = 0.1;
  double shortest = 1e-4;  ///< The analysis fails if one this short does.
  double longest = 0.25;
  std::vector<double> stops;  ///< Times at which an increment must end, rising.
};

struct NewtonOptions {
  /// Of the residual over the forces that act, or else of the last correction over the solution.
  double tolerance = 1e-8;
  int max_iterations = 25;  ///< In one increment.
  /// Where steady heat starts; by default, at the mean of the fixed and ambient temperatures.
  std::optional<NodalField> initial;
};

/// Where an analysis left an elastic body, on the whole mesh. Any part may be empty.
struct BodyState {
  std::vector<double> displacement;
  std::vector<double> temperature;
  std::vector<double> history;         ///< Of the material, in a form that may change.
  std::vector<double> joint_forces{};  ///< Of the joints that are not linear, likewise.
};

/// Evenly spaced points at which to report the solution.
struct ProbeLine {
  std::string name;
  std::array<double, 3> from{};
  std::array<double, 3> to{};
  int points = 101;
};

enum class MassMatrix {
  consistent,
  lumped,   ///< The consistent diagonal, scaled to each cell's mass.
  reduced,  ///< Consistent, but by the rule of Formulation::reduced where that holds.
};

/// The parts add up.
struct Damping {
  double mass = 0;  ///< Rayleigh's: these two times the mass and the stiffness.
  double stiffness = 0;
  std::vector<double> ratios;  ///< Of critical damping, by mode; the last holds for the rest.
  /// In a response by modes, whether `mass` resists the motion of the supports too, as it does in
  /// time steps. Otherwise it acts on the motion relative to them.
  bool absolute = false;
};

/// Frequencies that crowd about the natural ones.
struct Sweep {
  double from = 0;
  double to = 0;
  int points = 20;  ///< From each natural frequency, or end, to the next, both included.
  double bias = 3;  ///< 1 spaces them evenly.
};

/// Beside statics, Poisson's equation is that of waves: the heat capacity is their inertia.
enum class AnalysisType { statics, modes, buckling, harmonic, dynamic };

struct FemAnalysis {
  AnalysisType type = AnalysisType::statics;
  int count = 6;  ///< Of the modes that are sought, or that make up a response.
  EigenMethod eigen_method = EigenMethod::automatic;
  MassMatrix mass = MassMatrix::consistent;
  Damping damping;
  /// A response by modes gets the static response of those that were left out, unless it is free.
  bool static_correction = true;

  std::vector<double> frequencies;  ///< Of a harmonic response, in cycles per unit time.
  std::optional<Sweep> sweep;       ///< In their place.

  // A dynamic analysis takes its steps from FemProblem::time.
  bool by_modes = false;  ///< Otherwise by the method of Hilber, Hughes and Taylor.
  double alpha = -0.05;   ///< Of that method: from -1/3 to 0, which damps nothing.
  std::vector<NodalField> initial_displacement;  ///< None, or one per component.
  std::vector<NodalField> initial_velocity;

  /// If positive, a harmonic response is to loads and supports of any shape in time. They go
  /// through one period as their time goes from 0 to 1, and are expanded in this many harmonics.
  int harmonics = 0;
  int instants = 0;  ///< At which each such period is reported; by default, four for each harmonic.
  int samples = 0;   ///< Of the loads, evenly from time 0. By default they are many.
};

/// Equal steps from time 0; for heat, of the theta method.
struct TimeStepping {
  double end = 1;
  int steps = 1;
  double theta = 1;  ///< From 0.5, Crank-Nicolson, to 1, backward Euler.
  Field initial;
  int output_every = 1;
  std::vector<double> initial_nodal;  ///< In place of `initial`, at each node of the whole mesh.
  /// If positive, heat divides each step as finely as it must to keep the error of each part below
  /// this share of the range of temperatures. It then takes the second-order BDF in place of theta.
  double tolerance = 0;
};

/// A hundred steps whose error is controlled.
[[nodiscard]] inline TimeStepping make_time_stepping(double end) {
  TimeStepping time;
  time.end = end;
  time.steps = 100;
  time.tolerance = 1e-4;
  return time;
}

/// Equal steps of at most `step`, with about 100 outputs. Adds a note if it shortens them, and
/// throws std::invalid_argument.
[[nodiscard]] TimeStepping make_time_stepping(double end, double step, Notes& notes);

struct FemProblem {
  Physics physics = Physics::poisson;
  double thickness = 1;  ///< Of a plane body.
  std::vector<Material> materials;
  std::vector<Boundary> boundaries;
  std::vector<std::array<double, 3>> probes;
  std::optional<TimeStepping> time;      ///< For heat, or a dynamic analysis.
  std::vector<std::string> probe_names;  ///< Optional; for notes.

  /// The plane mesh turns about the y axis. It takes a scalar physics or plane_strain, whose zz is
  /// then the hoop component. Totals are for the whole ring.
  bool axisymmetric = false;
  FemAnalysis analysis;
  BodyLoads loads;
  double reference_temperature = 0;        ///< At which there is no thermal strain.
  std::shared_ptr<const FemProblem> heat;  ///< Is solved first, and gives the temperature.
  std::vector<LoadCase> load_cases;        ///< Of a static analysis.
  std::vector<ProbeLine> lines;

  std::vector<Tie> ties;
  bool periodic = false;  ///< Whether Mesh::periodic joins the unknowns.
  std::vector<LinearConstraint> equations;
  std::vector<Spring> springs;
  std::vector<NodalLoad> nodal_loads;

  /// Equilibrium holds in the deformed shape, which pressures follow. Modes are then those about
  /// the loaded state.
  bool large_deflection = false;
  std::vector<LoadStep> load_steps;  ///< Without any, a nonlinear body takes one.
  Increments increments;
  NewtonOptions newton;
  /// The state from which an elastic body starts. The first step then has its loads throughout,
  /// and releases evenly whatever forces that state needs beside them.
  std::shared_ptr<const BodyState> start;
  double stefan_boltzmann = 5.670374419e-8;  ///< In W / (m^2 K^4).
  double absolute_zero = 0;                  ///< For radiation; -273.15 in degrees Celsius.
  /// At each node of the whole mesh, in place of the reference, if that is not uniform.
  std::vector<double> unstrained_temperature;
  std::vector<Dashpot> dashpots{};  ///< They act in harmonic and dynamic analyses.
  /// For a static analysis with `large_deflection`.
  std::vector<NonlinearJoint> nonlinear_joints{};
  /// Whether rigid groups may then turn far. Otherwise a turn of over 0.01 is refused.
  bool rigid_groups_turn = true;
};

/// Whether it is solved by Newton's method, in increments.
[[nodiscard]] bool is_nonlinear(const FemProblem& problem);

}  // namespace sheaf
