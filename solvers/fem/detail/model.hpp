#pragma once

// The host's work on a problem before and around the kernels: names become cells and nodes.

#include <cmath>
#include <string>
#include <vector>

#include "sheaf/solvers/fem/detail/element.hpp"
#include "sheaf/solvers/fem/fem.hpp"

namespace sheaf::detail {

inline constexpr const char* save_all_hint =
    "; Gmsh drops the groups from a version 2.2 file if Mesh.SaveAll is on";

/// Throws FemError unless the cells make a body. Ranks that hold the same mesh share the work.
void check_cells_of(const Mesh& mesh, const Communicator& comm = {});

/// Checks the problem against the mesh, and returns the material of each block; -1 outside the
/// body.
std::vector<int> assign_materials(const Mesh& mesh, const FemProblem& problem,
                                  const Communicator& comm);

/// Throws FemError unless the analysis, and what acts on the whole body, suit the physics and mesh.
void check_analysis(const Mesh& mesh, const FemProblem& problem);

/// nonlinear_checks.cpp: the same for what makes a problem nonlinear. It returns notes on what has
/// no effect.
Notes check_nonlinear(const Mesh& mesh, const FemProblem& problem);

/// Whether the heat that crosses a boundary depends on the temperature there, and so sets its
/// level.
bool sets_level(const Boundary& boundary);

/// Only a sheet that is free to thin can be incompressible.
inline bool is_poisson_ratio(double ratio, Physics physics) {
  return ratio > -1 && (ratio < 0.5 || (ratio == 0.5 && physics == Physics::plane_stress));
}

/// A material as the kernels need it.
struct Moduli {
  double lambda;  ///< Lame's first parameter in the mesh's plane or space; or the conductivity.
  double mu;
  double lambda_across;  ///< What the strain in a plane does to the stress across it.
};

std::vector<Moduli> moduli_of(const FemProblem& problem);

/// The position in mesh.groups of the group that a material or boundary names.
int find_group(const Mesh& mesh, const std::string& wanted, FemError::Part part, int index);

inline Point point_of(std::span<const double> points, std::int64_t node) {
  return {points[3 * node], points[3 * node + 1], points[3 * node + 2]};
}

/// To six digits.
std::string describe_number(double value);
std::string describe_point(const Point& point, int dimension);

/// "cell 12 near (0.5, 1)", by the file's number if it has one.
std::string describe_cell(const Mesh& mesh, const CellBlock& block, std::int64_t cell);

/// The field at some points.
std::vector<double> evaluate(const Field& field, std::span<const double> points, double time);

/// The same at time 0, for one that may depend on the temperature at each point.
std::vector<double> evaluate_at(const Field& field, std::span<const double> points,
                                std::span<const double> temperatures);

/// Boundary cells. If they are exterior faces, `outward` is the sign that turns their normal
/// outward.
struct Patch {
  Element element;
  std::vector<int> nodes;
  int outward = 0;
};

/// The cells of each boundary, given all exterior faces.
std::vector<std::vector<Patch>> resolve_boundaries(const Mesh& mesh, const FemProblem& problem,
                                                   const std::vector<Patch>& surface);

/// Those of a boundary that is not the exterior, as the mesh gives them.
std::vector<Patch> patches_of(const Mesh& mesh, const Boundary& boundary, int index);
std::vector<Patch> patches_of(const Mesh& mesh, int group);

/// Each once, rising.
std::vector<int> nodes_in(const std::vector<Patch>& patches);

/// The levels that a scalar field is given.
struct Levels {
  /// From which it is measured during the solve: of those between them, the nearest to zero. A rise
  /// of 1 above 300 kelvin is then as accurate as one above 0.
  double datum = 0;
  double mean = 0;  ///< Each boundary counts once.
  double lowest = 0;
};

/// `fixed` are the fixed values at time 0, each with its boundary. `points` are this rank's.
Levels levels_of(const Mesh& mesh, const FemProblem& problem,
                 const std::vector<std::vector<Patch>>& boundaries,
                 const std::vector<double>& fixed, const std::vector<int>& owners,
                 std::span<const double> points, const Communicator& comm);

/// A translation and a small rotation.
struct RigidMotion {
  int dimension;
  Point translation{};             ///< Each component at its centre.
  std::array<Point, 3> centres{};  ///< For each component.
  Point rotation{};

  /// How far a unit rotation about each axis moves a point along one of them.
  [[nodiscard]] Point lever(const Point& point, int component) const;
  [[nodiscard]] double at(const Point& point, int component) const {
    return translation[component] + dot(rotation, lever(point, component));
  }
};

/// The datum of displacements: the least-squares fit to the fixed ones, if it makes up nine tenths
/// of them. The supports must hold the body.
std::optional<RigidMotion> dominant_rigid_motion(const Mesh& mesh, const std::vector<int>& unknowns,
                                                 const std::vector<double>& values);

/// A point as a weighted sum of nodes.
struct Location {
  std::vector<int> nodes;
  std::vector<double> weights;
  double outside = HUGE_VAL;
  int block = 0;

  /// From an array with `count` numbers per node.
  [[nodiscard]] std::vector<double> interpolate(const std::vector<double>& nodal, int count) const;
};

/// For a probe that is extrapolated.
Note note_on_probe(const FemProblem& problem, std::size_t index, const ProbeResult& probe);

/// A point on a curved boundary lies a little outside the straight cells that approximate it.
inline constexpr double furthest_outside = 0.05;

/// Each rank gives its part of the mesh, and a point has nodes on only one of them.
std::vector<Location> locate(const Mesh& mesh, const std::vector<Point>& points,
                             const Communicator& comm);

/// The same, but it throws FemError for a point that is not in the mesh, or just beside it.
std::vector<Location> locate_probes(const Mesh& mesh, const std::vector<Point>& points,
                                    const Communicator& comm);

}  // namespace sheaf::detail
