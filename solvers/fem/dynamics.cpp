// M a + C v + K u = f in time: by modes, or by the method of Hilber, Hughes and Taylor (1977).

#include "sheaf/solvers/fem/detail/modal_basis.hpp"
#include "sheaf/solvers/fem/detail/motion.hpp"

namespace sheaf::detail {
namespace {

/// The modes take the whole motion, that of the supports too. What they cannot is static, and
/// changes evenly within a step.
template <class Exec>
class ModalSteps {
  using Values = std::vector<double>;

 public:
  explicit ModalSteps(Analysis<Exec>& analysis)
      : analysis_(analysis),
        exec_(analysis.exec),
        changes_(analysis.discrete.loads->change_in_time() || analysis.targets_change()),
        basis_(analysis, changes_ ? analysis.problem.time->steps : 1),
        shaken_(basis_.supports_move() || analysis.targets_change()),
        motion_(analysis),
        oscillators_(basis_.oscillators()) {
    oscillators_.set_step(motion_.step_length);
    oscillators_.positions = basis_.amplitudes(motion_.displacement);
    oscillators_.velocities = basis_.amplitudes(motion_.velocity);
  }

  void run() {
    Statics now = statics_at(0);
    observe(0, now, now);
    for (int step = 1; step <= motion_.time.steps; ++step) {
      const Statics before = now;
      if (changes_) now = statics_at(motion_.time_of(step));
      advance(before, now);
      observe(step, before, now);
    }
    motion_.finish();
  }

 private:
  struct Statics {
    Values forces;           ///< On the modes, from the loads and the supports.
    Values carried;          ///< The amplitudes of the static response to the supports.
    Vector<Exec> supported;  ///< The rest of that response; empty unless they move.
    Vector<Exec> rest;       ///< That, and the static correction.
    Values stretches;        ///< Of the dashpots, by the rest.
  };

  Statics statics_at(double time) {
    analysis_.load_at(time, work_);
    Statics made{basis_.project(work_), {}, {}, basis_.remainder(work_), {}};
    made.carried.resize(made.forces.size());
    if (shaken_) {
      made.supported = basis_.carried_by(analysis_.discrete.fixed_values(time));
      made.carried = basis_.amplitudes(made.supported);
      Values opposite = made.carried;
      for (std::size_t j = 0; j < opposite.size(); ++j) {
        made.forces[j] += analysis_.result.modes[j].eigenvalue * made.carried[j];
        opposite[j] = -opposite[j];
      }
      basis_.add(opposite, made.supported);
      blend(exec_, 1, made.rest, 1, made.supported, made.rest);
    }
    made.stretches = basis_.stretches(made.rest);
    return made;
  }

  void advance(const Statics& before, const Statics& now) {
    const double h = motion_.step_length;
    Values rates = now.stretches;
    for (std::size_t d = 0; d < rates.size(); ++d) rates[d] = (rates[d] - before.stretches[d]) / h;
    Values from = oscillators_.drag(rates);
    Values to = from;
    for (std::size_t j = 0; j < from.size(); ++j) {
      const double pull =
          oscillators_.relative_damping(j) * (now.carried[j] - before.carried[j]) / h;
      from[j] += before.forces[j] + pull;
      to[j] += now.forces[j] + pull;
    }
    oscillators_.advance(from, to);
  }

  /// The static correction has no time to act at the start.
  void observe(int step, const Statics& before, const Statics& now) {
    fill(exec_, motion_.displacement, 0);
    fill(exec_, motion_.velocity, 0);
    if (step > 0 || shaken_)
      Kokkos::deep_copy(exec_, motion_.displacement, step > 0 ? now.rest : now.supported);
    const double rate = 1 / motion_.step_length;
    if (shaken_) blend(exec_, rate, now.supported, -rate, before.supported, motion_.velocity);
    basis_.add(oscillators_.positions, motion_.displacement);
    basis_.add(oscillators_.velocities, motion_.velocity);
    double energy = 0;
    for (const double speed : oscillators_.velocities) energy += speed * speed / 2;
    motion_.observe(step, shaken_ ? motion_.kinetic_energy(basis_.mass(), work_) : energy);
  }

  Analysis<Exec>& analysis_;
  Exec exec_;
  bool changes_;
  ModalBasis<Exec> basis_;
  bool shaken_;
  Motion<Exec> motion_;
  Oscillators oscillators_;
  Vector<Exec> work_ = analysis_.zero();
};

/// Newmark's formulas, with the forces but for inertia taken at t + (1 + alpha) h.
template <class Exec>
class Hht {
 public:
  explicit Hht(Analysis<Exec>& analysis)
      : analysis_(analysis),
        exec_(analysis.exec),
        damping_(analysis.problem.analysis.damping),
        motion_(analysis),
        stiffness_(analysis.discrete.reduction.matrix(analysis.discrete.matrix(0))),
        mass_(analysis.discrete.reduction.matrix(analysis.discrete.mass())),
        alpha_(analysis.problem.analysis.alpha),
        beta_((1 - alpha_) * (1 - alpha_) / 4),
        gamma_(0.5 - alpha_),
        h_(motion_.step_length) {}

  void run() {
    start();
    const double drag = (1 + alpha_) * gamma_ / (beta_ * h_);
    constrain(drag);
    analysis_.prepare(motion_.time.steps);
    Vector<Exec> targets = analysis_.targets_at(0);
    for (int step = 1; step <= motion_.time.steps; ++step) {
      if (analysis_.targets_change()) targets = analysis_.targets_at(motion_.time_of(step));
      advance(step, targets);
      observe(step);
    }
    analysis_.take_reactions();
    analysis_.result.mass = analysis_.discrete.total_mass();
    motion_.finish();
    analysis_.check_locking(analysis_.result.peak_state);
  }

 private:
  void constrain(double drag) {
    const CsrMatrix<Exec> a =
        add_matrices(exec_, 1 + alpha_ + drag * damping_.stiffness, stiffness_,
                     1 / (beta_ * h_ * h_) + drag * damping_.mass, mass_);
    analysis_.constrain(dashpots_.rows() == 0 ? a : add_matrices(exec_, 1, a, drag, dashpots_));
  }

  /// rhs -= K u + C v. It overwrites `work_`.
  void subtract_resistance(const Vector<Exec>& velocity) {
    blend(exec_, 1, motion_.displacement, damping_.stiffness, velocity, work_);
    subtract_product(exec_, stiffness_, work_, 1, rhs_);
    if (damping_.mass != 0) subtract_product(exec_, mass_, velocity, damping_.mass, rhs_);
    if (dashpots_.rows() > 0) subtract_product(exec_, dashpots_, velocity, 1, rhs_);
  }

  void start() {
    analysis_.load_at(0, load_);
    Kokkos::deep_copy(exec_, rhs_, load_);
    subtract_resistance(motion_.velocity);
    acceleration_ = motion_.first_acceleration(rhs_, stiffness_, mass_);
    observe(0);
  }

  void advance(int step, const Vector<Exec>& targets) {
    const Vector<Exec>& u = motion_.displacement;
    const Vector<Exec>& v = motion_.velocity;
    const Vector<Exec>& a = acceleration_;
    blend(exec_, -alpha_, load_, 0, load_, rhs_);
    if (analysis_.discrete.loads->change_in_time()) analysis_.load_at(motion_.time_of(step), load_);
    blend(exec_, 1, rhs_, 1 + alpha_, load_, rhs_);

    // v and a become what they would be if u did not change.
    Kokkos::deep_copy(exec_, old_, v);
    blend(exec_, 1, v, h_ * (1 - gamma_), a, v);
    blend(exec_, -1 / (beta_ * h_), old_, 1 - 1 / (2 * beta_), a, a);
    blend(exec_, 1, v, h_ * gamma_, a, v);
    blend(exec_, 1 + alpha_, v, -alpha_, old_, old_);
    subtract_resistance(old_);
    subtract_product(exec_, mass_, a, 1, rhs_);

    Kokkos::deep_copy(exec_, old_, u);
    analysis_.advance(rhs_, targets, u, step == motion_.time.steps ? Solve::last_step : Solve::step,
                      {}, "step " + std::to_string(step));
    blend(exec_, 1, u, -1, old_, work_);
    blend(exec_, 1, v, gamma_ / (beta_ * h_), work_, v);
    blend(exec_, 1, a, 1 / (beta_ * h_ * h_), work_, a);
  }

  void observe(int step) { motion_.observe(step, motion_.kinetic_energy(mass_, work_)); }

  Analysis<Exec>& analysis_;
  Exec exec_;
  const Damping& damping_;
  Motion<Exec> motion_;
  CsrMatrix<Exec> stiffness_;
  CsrMatrix<Exec> mass_;
  double alpha_;
  double beta_;
  double gamma_;
  double h_;
  CsrMatrix<Exec> dashpots_ = analysis_.discrete.dashpots();
  Vector<Exec> acceleration_ = analysis_.zero();
  Vector<Exec> load_ = analysis_.zero();
  Vector<Exec> rhs_ = analysis_.zero();
  Vector<Exec> old_ = analysis_.zero();
  Vector<Exec> work_ = analysis_.zero();
};

}  // namespace

template <class Exec>
void run_dynamic(Analysis<Exec>& analysis) {
  analysis.problem.analysis.by_modes ? ModalSteps<Exec>(analysis).run() : Hht<Exec>(analysis).run();
}

template void run_dynamic(Analysis<Instance>&);

}  // namespace sheaf::detail
