#pragma once

// What holds the unknowns. A linear constraint makes one unknown follow others: the solve is for v,
// with u = (I + W) v, and a follower's own v is fixed by its constraint's value.

#include <set>

#include "sheaf/solvers/fem/detail/model.hpp"

namespace sheaf::detail {

// joints.cpp

/// The constraints among several nodes.
struct Joints {
  std::vector<LinearConstraint> equations;
  std::vector<std::pair<FemError::Part, int>> origins;  ///< Of each, for messages.
  std::vector<NonlinearJoint> nonlinear{};              ///< Those of rigid groups first.
  std::vector<int> groups{};                            ///< The boundary of each of those.
  std::set<int> unturned{};  ///< The rigid boundaries that are held only to the first order.
};

/// Of the equations, rigid groups, periodic sides and ties. Throws FemError.
Joints find_joints(const Mesh& mesh, const FemProblem& problem, Notes& notes,
                   std::set<int> unturned = {});

/// The sets of nodes that joints and springs connect.
std::vector<std::vector<int>> joined_nodes(const Joints& joints, const FemProblem& problem);

/// How far each motion that strains nothing moves an unknown at this point: as rigid_shares, but
/// zero for the motions that the physics lacks.
RigidParts free_shares(const FemProblem& problem, const Point& point, int component);

// constraints.cpp

using Weights = std::vector<std::pair<int, double>>;  ///< By unknown.

/// The unknowns that are fixed or follow others, each listed once.
class Constraints {
 public:
  Constraints(const Mesh& mesh, const FemProblem& problem,
              const std::vector<std::vector<Patch>>& boundaries, Joints joints);

  /// One for each of `unknowns`. Throws FemError if two constraints disagree. The factor is of
  /// the values that do not depend on the time.
  [[nodiscard]] std::vector<double> values(double time, double factor = 1) const;

  /// The force on the body from a unit reaction at one of `unknowns` that has an owner.
  [[nodiscard]] Point direction(std::size_t slot) const;

  [[nodiscard]] std::size_t plain() const { return unknowns.size() - followers.size(); }

  std::vector<int> unknowns;       ///< The followers come last.
  std::vector<int> owners;         ///< The first boundary that holds each; -1 for a joint.
  std::vector<Weights> followers;  ///< Their rows of W.
  Joints links;                    ///< The boundaries' own equations, and then the joints.
  Notes notes;                     ///< On ties that had to give way.

 private:
  struct Setting {
    int boundary;
    Field field;
    std::vector<double> points;
    std::vector<int> slots;  ///< In `unknowns`; for a sloping support, among the equations.
  };

  /// An equation whose unknowns were all settled before its turn.
  struct Check {
    int equation;
    Weights slots;
  };

  void fix(int boundary, const std::vector<int>& nodes, int component, const Field& field);
  void slope(int boundary, const std::vector<int>& nodes, const Axes& axes, int axis,
             const Field& field);
  void eliminate(std::size_t own_equations);
  /// `lost` are the equations of ties that were left out, and that nothing else enforces.
  void note_lost_ties(const std::vector<int>& lost);
  void add_followers(double time, double factor, std::vector<double>& values) const;

  const Mesh& mesh_;
  const FemProblem& problem_;
  int components_;
  std::vector<int> slot_;  ///< Of each unknown, or -1; only while constructing.
  std::vector<Setting> settings_;
  std::vector<Setting> slopes_;
  std::vector<std::pair<int, double>> pivots_;  ///< Each follower's equation, and its weight there.
  std::vector<Check> checks_;
};

/// The rigid groups whose shape the other constraints already hold in part, as a displacement that
/// is fixed along a whole face does. They can tilt to the first order, but no further.
std::set<int> overheld_groups(const Mesh& mesh, const Constraints& constraints, int components);

/// marks.cpp: a sample of the supports and loads.
std::vector<BoundaryMark> marks_of(const Mesh& mesh, const FemProblem& problem,
                                   const std::vector<std::vector<Patch>>& boundaries,
                                   const Constraints& constraints);

// supports.cpp and free_motions.cpp. `piece` gives each node the lowest node of its connected
// piece.

/// Throws FemError, naming the motion, unless fixed values and convection alone hold every piece.
/// `touching` may say why there are several.
void check_supports(const Mesh& mesh, const FemProblem& problem, const std::vector<int>& piece,
                    const std::vector<std::vector<Patch>>& boundaries,
                    const Constraints& constraints, const Notes& touching);

struct FreeMotions {
  int count = 0;
  std::string first;  ///< In words.
};

/// The independent ways in which the pieces can move without strain, whatever holds and joins them.
FreeMotions free_motions(const Mesh& mesh, const FemProblem& problem, const std::vector<int>& piece,
                         const std::vector<std::vector<Patch>>& boundaries,
                         const Constraints& constraints);

}  // namespace sheaf::detail
