#pragma once

// The forces and the stiffness of joints that are not linear. A constraint c is held by the force
// (multiplier + penalty c) grad c, whose multiplier is improved until c vanishes: the augmented
// Lagrangian method of Hestenes and Powell (1969).

#include "sheaf/solvers/fem/detail/element.hpp"
#include "sheaf/solvers/fem/problem.hpp"

namespace sheaf::detail {

/// Whether rigid groups are held by such joints, and so may turn far.
[[nodiscard]] bool groups_turn(const FemProblem& problem);

/// Of a joint at these places of its nodes, each of which has `components`.
[[nodiscard]] std::vector<NodeTerm> gradient_of(const NonlinearJoint& joint,
                                                std::vector<Point> places, int components,
                                                double time);
/// The same where the mesh has them.
[[nodiscard]] std::vector<NodeTerm> gradient_of(const NonlinearJoint& joint, const Mesh& mesh,
                                                int components);

/// One joint, in the course of an analysis. Unknowns are those of its nodes, in turn.
class JointBalance {
 public:
  using Values = std::vector<double>;

  /// It refers to the joint. `stiffness` is about that of the body at its nodes.
  JointBalance(const NonlinearJoint& joint, const Mesh& mesh, int components, double stiffness);

  /// Starts an increment, or starts it again.
  void move_to(double time);
  /// What the joint asks of its unknowns.
  [[nodiscard]] Values forces(const Values& u);
  /// By rows, at the u of the last forces.
  [[nodiscard]] Values stiffness();
  /// Whether the constraint holds at that u.
  [[nodiscard]] bool holds() const;
  void tighten();
  void commit() { committed = multiplier_; }

  [[nodiscard]] const NonlinearJoint& joint() const { return *joint_; }

  double committed = 0;  ///< The multiplier at the end of the last increment.

 private:
  struct Slope {
    Values u;
    double value = 0;
    Values gradient;
  };

  [[nodiscard]] std::vector<Point> places() const;

  const NonlinearJoint* joint_;
  std::vector<Point> origins_;
  int components_;
  double stiffness_;
  double time_ = 0;
  double multiplier_ = 0;
  double penalty_ = 0;
  double missed_ = 0;  ///< Before it was last tightened.
  Slope now_;
  Slope linearized_;  ///< At the last stiffness of this increment.
};

}  // namespace sheaf::detail
