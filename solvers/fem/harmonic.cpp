// The steady response to loads and supports that move as Re(amplitude exp(i w t)), by modes.

#include <numbers>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/fem/detail/modal_basis.hpp"
#include "sheaf/solvers/fem/detail/readings.hpp"

namespace sheaf::detail {
namespace {

using Complex = std::complex<double>;

template <class Exec>
class Harmonic {
 public:
  explicit Harmonic(Analysis<Exec>& analysis)
      : analysis_(analysis),
        result_(analysis.result),
        basis_(analysis, 3),
        carried_(analysis.zero()) {
    for (const int part : {1, 0}) {
      const Vector<Exec> force = analysis.zero();
      analysis.discrete.loads->choose({nullptr, part == 1});
      analysis.load_at(0, force);
      forces_[part] = basis_.project(force);
      remainders_[part] = basis_.remainder(force);
    }
    if (basis_.supports_move()) {
      if (analysis.discrete.free_motions > 0)
        throw FemError(FemError::Part::boundary, -1,
                       "supports that move must also hold the body against every rigid motion");
      carried_ = basis_.solve(analysis.zero(), analysis.targets_at(0));
    }
    shaken_ = basis_.amplitudes(carried_);
    analysis.system.reset();
  }

  void run() {
    const std::vector<double> frequencies =
        frequencies_of(analysis_.problem.analysis, result_.modes);
    for (int k = 0; k < std::ssize(frequencies); ++k) {
      report(analysis_.monitor, "frequency",
             static_cast<double>(k) / static_cast<double>(frequencies.size()));
      observe(k, frequencies[k]);
    }
    const double highest = result_.modes.back().frequency;
    if (std::ranges::max(frequencies) > highest / 1.5 &&
        std::ssize(result_.modes) < result_.plan.unknowns - result_.plan.fixed) {
      analysis_.add_notes({{"too_few_modes", "the modes reach only " + with_digits(highest, 4) +
                                                 ", under 1.5 times the highest frequency, so the "
                                                 "response there may be wrong; raise the count"}});
    }
    finish();
  }

 private:
  /// The real and the imaginary part. The damping acts on the motion beside that of the supports.
  std::array<Vector<Exec>, 2> respond(double frequency) const {
    const double w = 2 * std::numbers::pi * frequency;
    const Damping& damping = analysis_.problem.analysis.damping;
    std::array<std::vector<double>, 2> amplitudes;
    for (std::size_t j = 0; j < result_.modes.size(); ++j) {
      const Complex force = Complex(forces_[0][j], forces_[1][j]) + w * w * shaken_[j];
      const Complex stiffness(result_.modes[j].eigenvalue - w * w,
                              w * damping_of(damping, result_.modes, j));
      if (std::abs(stiffness) <= 1e-9 * w * w) {
        throw FemError(FemError::Part::analysis, -1,
                       "the response at " + with_digits(frequency, 6) + " has no bound, as mode " +
                           std::to_string(j + 1) +
                           " resonates; give damping, or leave that frequency out");
      }
      amplitudes[0].push_back((force / stiffness).real());
      amplitudes[1].push_back((force / stiffness).imag());
    }
    const Exec& exec = analysis_.exec;
    const Complex lag = 1.0 / Complex(1, w * damping.stiffness);
    const std::array v{analysis_.zero(), analysis_.zero()};
    blend(exec, lag.real(), remainders_[0], -lag.imag(), remainders_[1], v[0]);
    blend(exec, lag.imag(), remainders_[0], lag.real(), remainders_[1], v[1]);
    blend(exec, 1, v[0], 1, carried_, v[0]);
    for (const int part : {0, 1}) basis_.add(amplitudes[part], v[part]);
    return v;
  }

  void observe(int step, double frequency) {
    const std::array<Vector<Exec>, 2> v = respond(frequency);
    std::array<FemState, 2> states;
    std::array<std::vector<std::vector<double>>, 2> probed;
    for (const int part : {0, 1}) {
      states[part].step = step;
      states[part].time = frequency;
      states[part].imaginary = part == 1;
      analysis_.describe(v[part],
                         analysis_.options.details && (!analysis_.options.cell_points.empty() ||
                                                       analysis_.problem.materials.size() > 1),
                         states[part]);
      probed[part] = analysis_.at_probes(v[part]);
      if (analysis_.options.on_output) analysis_.options.on_output(states[part]);
    }
    for (std::size_t p = 0; p < probed[0].size(); ++p) {
      for (int c = 0; c < analysis_.components; ++c)
        result_.probes[p].response.emplace_back(probed[0][p][c], probed[1][p][c]);
    }
    const FemPeaks peaks =
        peaks_of(analysis_.part, analysis_.problem, states[0], &states[1], false);
    if (keep_furthest(peaks, step == 0, result_.peaks))
      worst_ = step,
      worst_phase_ = phase_of_peak(analysis_.part, states[0], states[1], peaks.derived);
    result_.response.push_back({frequency, peaks.highest.value, peaks.derived.value});
  }

  /// At the instant of the greatest stress.
  void finish() {
    result_.state.step = worst_;
    result_.state.time = result_.response[worst_].time;
    const std::array<Vector<Exec>, 2> v = respond(result_.state.time);
    blend(analysis_.exec, std::cos(worst_phase_), v[0], -std::sin(worst_phase_), v[1], v[0]);
    analysis_.finish(v[0]);
    result_.peak_state = result_.state;
  }

  Analysis<Exec>& analysis_;
  FemResult& result_;
  ModalBasis<Exec> basis_;
  std::array<std::vector<double>, 2> forces_;
  std::array<Vector<Exec>, 2> remainders_;
  Vector<Exec> carried_;  ///< The static response to the supports.
  std::vector<double> shaken_;
  int worst_ = 0;
  double worst_phase_ = 0;
};

}  // namespace

template <class Exec>
void run_harmonic(Analysis<Exec>& analysis) {
  Harmonic<Exec>(analysis).run();
}

template void run_harmonic(Analysis<Instance>&);

}  // namespace sheaf::detail
