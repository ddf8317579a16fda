#pragma once

#include "sheaf/solvers/fem/detail/march.hpp"
#include "sheaf/solvers/fem/detail/motion.hpp"

namespace sheaf::detail {

/// The method of Hilber, Hughes and Taylor for a nonlinear body: M a = (1 + alpha) R - alpha R0,
/// where R is the residual less the damping's force, and R0 that at the increment's start.
template <class Exec>
class MotionSteps final : public March<Exec> {
  using Base = March<Exec>;
  using Base::analysis;
  using Base::equations;
  using Base::exec;
  using Base::past;
  using Base::problem;

 public:
  MotionSteps(Analysis<Exec>& given, Equations<Exec>& physics)
      : Base(given, physics, given.problem.time->steps, given.problem.time->end, {1, 1e-4, 1, {}}),
        motion_(given),
        alpha_(problem.analysis.alpha),
        beta_((1 - alpha_) * (1 - alpha_) / 4),
        gamma_(0.5 - alpha_),
        mass_(given.discrete.reduction.matrix(given.discrete.mass())) {
    this->checkpoints = false;
    if (problem.start && !problem.start->history.empty()) equations.restore(problem.start->history);
    if (problem.start && !problem.start->displacement.empty() &&
        problem.analysis.initial_displacement.empty()) {
      motion_.displacement =
          analysis.start_from(analysis.part.here(problem.start->displacement, analysis.components),
                              analysis.discrete.fixed_values(0));
    }
    past = {{0, analysis.zero()}};
    Kokkos::deep_copy(exec, past[0].v, motion_.displacement);
    equations.move_to(0, 0);
    const CsrMatrix<Exec> stiffness = given.discrete.reduction.matrix(given.discrete.matrix(0));
    set_damping(stiffness);
    turn_damping(past[0].v);
    force_ = resistance();
    equations.commit();
    acceleration_ = motion_.first_acceleration(force_, stiffness, mass_);
    analysis.system.reset();
    observe(0);
  }

  void conclude() {
    this->keep_end();
    this->result.mass = analysis.discrete.total_mass();
    put_totals(this->totals, this->result);
    motion_.finish();
  }

 private:
  [[nodiscard]] Vector<Exec> resistance() {
    const Vector<Exec> force = this->newton.forces(past[0].v);
    subtract_product(exec, damping_, motion_.velocity, 1, force);
    return force;
  }

  void set_damping(const CsrMatrix<Exec>& stiffness) {
    const Damping& damping = problem.analysis.damping;
    damping_ = add_matrices(exec, damping.mass, mass_, damping.stiffness, stiffness);
    if (dashpots_.rows() > 0) damping_ = add_matrices(exec, 1, damping_, 1, dashpots_);
  }

  /// The undeformed stiffness would take a rotation for a strain, and damp it. Returns whether it
  /// changed.
  bool turn_damping(const Vector<Exec>& v) {
    const Damping& damping = problem.analysis.damping;
    if (!problem.large_deflection || damping.stiffness == 0) return false;
    const Reduction<Exec>& reduction = analysis.discrete.reduction;
    (void)this->newton.forces(v);
    set_damping(reduction.matrix(equations.tangent(reduction.expand(v), false)));
    return true;
  }

  void prepare(double to, const Vector<Exec>& v) override {
    const double h = to - past[0].time;
    equations.move_to(to, 0);
    this->targets = analysis.targets_at(to);
    blend(exec, 1, past[0].v, h, motion_.velocity, v);
    const bool turned = turn_damping(v);
    // The acceleration and the velocity that there would be if the body stayed where it is.
    blend(exec, -1 / (beta_ * h), motion_.velocity, 1 - 1 / (2 * beta_), acceleration_,
          still_acceleration_);
    blend(exec, 1, motion_.velocity, h * (1 - gamma_), acceleration_, still_velocity_);
    blend(exec, 1, still_velocity_, h * gamma_, still_acceleration_, still_velocity_);
    blend(exec, -alpha_ / (1 + alpha_), force_, 0, force_, offset_);
    subtract_product(exec, mass_, still_acceleration_, 1 / (1 + alpha_), offset_);
    subtract_product(exec, damping_, still_velocity_, 1, offset_);
    const bool same = !turned && std::abs(h - h_) <= 1e-12 * h;
    h_ = h;
    this->terms = {offset_,
                   same ? this->terms.matrix
                        : add_matrices(exec, 1 / ((1 + alpha_) * beta_ * h * h), mass_,
                                       gamma_ / (beta_ * h), damping_),
                   past[0].v, 1 + alpha_};
  }

  void increment_ended() override {
    blend(exec, 1, past[0].v, -1, past[1].v, offset_);
    blend(exec, 1, still_velocity_, gamma_ / (beta_ * h_), offset_, motion_.velocity);
    blend(exec, 1, still_acceleration_, 1 / (beta_ * h_ * h_), offset_, acceleration_);
    Kokkos::deep_copy(exec, motion_.displacement, past[0].v);
    force_ = resistance();
  }

  void observe(int ended) { motion_.observe(ended, motion_.kinetic_energy(mass_, offset_)); }
  void step_ended() override { observe(this->step + 1); }

  [[nodiscard]] std::string place() const override {
    return "t = " + describe_number(past[0].time);
  }

  Motion<Exec> motion_;
  double alpha_;
  double beta_;
  double gamma_;
  double h_ = 0;
  CsrMatrix<Exec> mass_;
  CsrMatrix<Exec> damping_;
  CsrMatrix<Exec> dashpots_ = analysis.discrete.dashpots();
  Vector<Exec> force_;
  Vector<Exec> acceleration_;
  Vector<Exec> still_acceleration_ = analysis.zero();
  Vector<Exec> still_velocity_ = analysis.zero();
  Vector<Exec> offset_ = analysis.zero();
};

}  // namespace sheaf::detail
