// M a + C v + K u = f in time: by modes, or by the method of Hilber, Hughes and Taylor (1977).

#include "sheaf/solvers/fem/detail/modal_basis.hpp"
#include "sheaf/solvers/fem/detail/motion.hpp"

namespace sheaf::detail {
namespace {

template <class Exec>
void step_by_modes(Analysis<Exec>& analysis) {
  const bool changes = analysis.discrete.loads->change_in_time();
  ModalBasis<Exec> basis(analysis, changes ? analysis.problem.time->steps : 1);
  if (basis.supports_move() || analysis.targets_change())
    throw FemError(
        FemError::Part::analysis, -1,
        "a response by modes needs supports that stay at zero; the method hht takes others");
  Motion<Exec> motion(analysis);
  const std::vector<Mode>& modes = analysis.result.modes;
  std::vector<double> positions = basis.amplitudes(motion.displacement);
  std::vector<double> speeds = basis.amplitudes(motion.velocity);
  std::vector<Oscillator> oscillators;
  for (std::size_t j = 0; j < modes.size(); ++j) {
    oscillators.emplace_back(modes[j].eigenvalue,
                             damping_of(analysis.problem.analysis.damping, modes, j),
                             motion.step_length);
    oscillators[j].position = positions[j];
    oscillators[j].velocity = speeds[j];
  }
  const Vector<Exec> load = analysis.zero();
  Vector<Exec> remainder;
  std::vector<double> forces;
  for (int step = 0; step <= motion.time.steps; ++step) {
    const std::vector<double> before = forces;
    if (step == 0 || changes) {
      analysis.load_at(motion.time_of(step), load);
      forces = basis.project(load);
      remainder = basis.remainder(load);
    }
    double energy = 0;
    for (std::size_t j = 0; j < modes.size(); ++j) {
      if (step > 0) oscillators[j].advance(before[j], forces[j]);
      positions[j] = oscillators[j].position;
      speeds[j] = oscillators[j].velocity;
      energy += speeds[j] * speeds[j] / 2;
    }
    blend(analysis.exec, step == 0 ? 0 : 1, remainder, 0, remainder, motion.displacement);
    fill(analysis.exec, motion.velocity, 0);
    basis.add(positions, motion.displacement);
    basis.add(speeds, motion.velocity);
    motion.observe(step, energy);
  }
  motion.finish();
}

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
    analysis_.constrain(add_matrices(exec_, 1 + alpha_ + drag * damping_.stiffness, stiffness_,
                                     1 / (beta_ * h_ * h_) + drag * damping_.mass, mass_));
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
  /// rhs -= K u + C v. It overwrites `work_`.
  void subtract_resistance(const Vector<Exec>& velocity) {
    blend(exec_, 1, motion_.displacement, damping_.stiffness, velocity, work_);
    subtract_product(exec_, stiffness_, work_, 1, rhs_);
    if (damping_.mass != 0) subtract_product(exec_, mass_, velocity, damping_.mass, rhs_);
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
  Vector<Exec> acceleration_ = analysis_.zero();
  Vector<Exec> load_ = analysis_.zero();
  Vector<Exec> rhs_ = analysis_.zero();
  Vector<Exec> old_ = analysis_.zero();
  Vector<Exec> work_ = analysis_.zero();
};

}  // namespace

template <class Exec>
void run_dynamic(Analysis<Exec>& analysis) {
  analysis.problem.analysis.by_modes ? step_by_modes(analysis) : Hht<Exec>(analysis).run();
}

template void run_dynamic(Analysis<Instance>&);

}  // namespace sheaf::detail
