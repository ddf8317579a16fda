// The steady response to loads and supports that move as Re(amplitude exp(i w t)), by modes.
// Those of another periodic shape are a sum of such harmonics.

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
        exec_(analysis.exec),
        result_(analysis.result),
        harmonics_(analysis.problem.analysis.harmonics),
        instants_(analysis.problem.analysis.instants > 0 ? analysis.problem.analysis.instants
                                                         : 4 * harmonics_),
        basis_(analysis, 3 * (harmonics_ + 1)),
        oscillators_(basis_.oscillators()) {
    if (harmonics_ > 0) {
      expand();
    } else {
      const Pair loads{analysis.zero(), analysis.zero()};
      for (const int part : {1, 0}) {
        analysis.discrete.loads->choose({nullptr, part == 1});
        analysis.load_at(0, loads[part]);
      }
      add_excitation(loads, {analysis.discrete.fixed_values(0), {}});
    }
    analysis.system.reset();
  }

  void run() {
    const std::vector<double> frequencies =
        frequencies_of(analysis_.problem.analysis, result_.modes);
    for (int k = 0; k < std::ssize(frequencies); ++k) {
      report(analysis_.monitor, "frequency",
             static_cast<double>(k) / static_cast<double>(frequencies.size()));
      harmonics_ > 0 ? observe_period(k, frequencies[k]) : observe(k, frequencies[k]);
    }
    const double highest = result_.modes.back().frequency;
    if (std::max(harmonics_, 1) * std::ranges::max(frequencies) > highest / 1.5 &&
        std::ssize(result_.modes) < result_.plan.unknowns - result_.plan.fixed) {
      analysis_.add_notes(
          {{"too_few_modes", "the modes reach only " + with_digits(highest, 4) +
                                 ", under 1.5 times the highest " +
                                 (harmonics_ > 1 ? "harmonic" : "frequency") +
                                 ", so the response there may be wrong; raise the count"}});
    }
    finish();
  }

 private:
  using Values = std::vector<double>;
  using Pair = std::array<Vector<Exec>, 2>;  ///< The real and the imaginary part.

  /// One harmonic of the loads and supports, by its real and imaginary part. Vectors may be empty.
  struct Excitation {
    std::array<Values, 2> forces;  ///< On the modes.
    Pair remainders;
    Pair carried;                  ///< The static response to the supports.
    std::array<Values, 2> shaken;  ///< Its amplitudes.
  };

  void add_excitation(const Pair& loads, const std::array<Values, 2>& targets) {
    Excitation& made = excitations_.emplace_back();
    for (const int part : {0, 1}) {
      made.forces[part] = made.shaken[part] = Values(result_.modes.size());
      if (loads[part].size() > 0) {
        made.forces[part] = basis_.project(loads[part]);
        made.remainders[part] = basis_.remainder(loads[part]);
      }
      const std::int64_t moved =
          std::ranges::count_if(targets[part], [](double x) { return x != 0; });
      if (reduced(analysis_.options.communicator, Reduce::max, moved) == 0) continue;
      made.carried[part] = basis_.carried_by(targets[part]);
      made.shaken[part] = basis_.amplitudes(made.carried[part]);
    }
  }

  /// Fourier's series. What is constant has only its mean.
  void expand() {
    if (analysis_.discrete.free_motions > 0)
      throw FemError(FemError::Part::boundary, -1,
                     "the mean of a periodic load would carry a free body away; hold it against "
                     "every rigid motion");
    const int asked = analysis_.problem.analysis.samples;
    const int samples = asked > 0 ? asked : 32 * std::max(harmonics_, 16);
    const int loaded = analysis_.discrete.loads->change_in_time() ? harmonics_ : 0;
    const int moved = analysis_.targets_change() ? harmonics_ : 0;
    std::vector<Pair> loads(harmonics_ + 1);
    std::vector<std::array<Values, 2>> targets(harmonics_ + 1);
    for (int k = 0; k <= loaded; ++k) loads[k] = {analysis_.zero(), analysis_.zero()};
    for (int k = 0; k <= moved; ++k) targets[k].fill(Values(analysis_.discrete.fixed.size()));
    const Vector<Exec> load = analysis_.zero();
    Values fixed;
    for (int s = 0; s < samples; ++s) {
      report(analysis_.monitor, "harmonics", static_cast<double>(s) / samples);
      const double time = (s + (asked > 0 ? 0 : 0.5)) / samples;
      if (s == 0 || loaded > 0) analysis_.load_at(time, load);
      if (s == 0 || moved > 0) fixed = analysis_.discrete.fixed_values(time);
      for (int k = 0; k <= harmonics_; ++k) {
        const Complex share = std::polar((2 * k % samples == 0 ? 1.0 : 2.0) / samples,
                                         -2 * std::numbers::pi * k * time);
        for (const int part : {0, 1}) {
          const double weight = part == 0 ? share.real() : share.imag();
          if (k <= loaded) blend(exec_, 1, loads[k][part], weight, load, loads[k][part]);
          for (std::size_t i = 0; k <= moved && i < fixed.size(); ++i)
            targets[k][part][i] += weight * fixed[i];
        }
      }
    }
    for (int k = 0; k <= harmonics_; ++k) add_excitation(std::exchange(loads[k], {}), targets[k]);
  }

  /// v += factor * more
  void add(const Complex& factor, const Pair& more, const Pair& v) const {
    for (const int part : {0, 1}) {
      if (more[part].size() == 0) continue;
      const Complex share = part == 0 ? factor : factor * Complex(0, 1);
      blend(exec_, 1, v[0], share.real(), more[part], v[0]);
      blend(exec_, 1, v[1], share.imag(), more[part], v[1]);
    }
  }

  /// The modes take the motion beside the static one.
  [[nodiscard]] Pair respond(const Excitation& given, double frequency) const {
    const double w = 2 * std::numbers::pi * frequency;
    const Damping& damping = analysis_.problem.analysis.damping;
    const Pair v{analysis_.zero(), analysis_.zero()};
    add(1.0 / Complex(1, w * damping.stiffness), given.remainders, v);
    add(1, given.carried, v);
    const std::array drag{oscillators_.drag(basis_.stretches(v[0]), frequency),
                          oscillators_.drag(basis_.stretches(v[1]), frequency)};
    const Complex inertia(w * w, damping.absolute ? -w * damping.mass : 0);
    Oscillators::Phasors forces;
    for (std::size_t j = 0; j < result_.modes.size(); ++j) {
      const auto of = [j](const std::array<Values, 2>& parts) {
        return Complex(parts[0][j], parts[1][j]);
      };
      forces.push_back(of(given.forces) + inertia * of(given.shaken) + Complex(0, w) * of(drag));
    }
    std::array<Values, 2> amplitudes;
    for (const Complex& each : oscillators_.respond(frequency, std::move(forces)))
      amplitudes[0].push_back(each.real()), amplitudes[1].push_back(each.imag());
    for (const int part : {0, 1}) basis_.add(amplitudes[part], v[part]);
    return v;
  }

  [[nodiscard]] std::vector<Pair> respond_to_all(double frequency) const {
    std::vector<Pair> all(excitations_.size());
    for (int k = 0; k <= harmonics_; ++k) all[k] = respond(excitations_[k], k * frequency);
    return all;
  }

  [[nodiscard]] Vector<Exec> at_instant(const std::vector<Pair>& responses, double instant) const {
    const Vector<Exec> v = analysis_.zero();
    for (int k = 0; k <= harmonics_; ++k) {
      const Complex turn = std::polar(1.0, 2 * std::numbers::pi * k * instant);
      blend(exec_, 1, v, turn.real(), responses[k][0], v);
      blend(exec_, 1, v, -turn.imag(), responses[k][1], v);
    }
    return v;
  }

  void describe(const Vector<Exec>& v, FemState& state) {
    analysis_.describe(v, analysis_.details_throughout(), state);
    if (analysis_.options.on_output) analysis_.options.on_output(state);
  }

  /// A probe's response is its largest value, with the phase of a cosine that peaks then.
  void observe_period(int step, double frequency) {
    const std::vector<Pair> responses = respond_to_all(frequency);
    const int n = analysis_.components;
    for (ProbeResult& probe : result_.probes) probe.response.resize(probe.response.size() + n);
    FemPeaks in_period;
    for (int i = 0; i < instants_; ++i) {
      FemState state;
      state.step = step;
      state.time = frequency;
      state.instant = static_cast<double>(i) / instants_;
      const Vector<Exec> v = at_instant(responses, state.instant);
      describe(v, state);
      const std::vector<Values> probed = analysis_.at_probes(v);
      for (std::size_t p = 0; p < probed.size(); ++p) {
        for (int c = 0; c < n; ++c) {
          Complex& kept = result_.probes[p].response[step * n + c];
          if (std::abs(probed[p][c]) > std::abs(kept) * (1 + 1e-9))
            kept = probed[p][c] * std::polar(1.0, -2 * std::numbers::pi * state.instant);
        }
      }
      const FemPeaks peaks = peaks_of(analysis_.part, analysis_.problem, state, nullptr, false);
      keep_furthest(peaks, i == 0, in_period);
      if (keep_furthest(peaks, step == 0 && i == 0, result_.peaks))
        worst_ = step, worst_phase_ = state.instant;
    }
    result_.response.push_back({frequency, in_period.highest.value, in_period.derived.value});
  }

  void observe(int step, double frequency) {
    const Pair v = respond(excitations_[0], frequency);
    std::array<FemState, 2> states;
    std::array<std::vector<std::vector<double>>, 2> probed;
    for (const int part : {0, 1}) {
      states[part].step = step;
      states[part].time = frequency;
      states[part].imaginary = part == 1;
      describe(v[part], states[part]);
      probed[part] = analysis_.at_probes(v[part]);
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
    if (harmonics_ > 0) {
      result_.state.instant = worst_phase_;
      analysis_.finish(at_instant(respond_to_all(result_.state.time), worst_phase_));
    } else {
      const Pair v = respond(excitations_[0], result_.state.time);
      blend(exec_, std::cos(worst_phase_), v[0], -std::sin(worst_phase_), v[1], v[0]);
      analysis_.finish(v[0]);
    }
    result_.peak_state = result_.state;
  }

  Analysis<Exec>& analysis_;
  Exec exec_;
  FemResult& result_;
  int harmonics_;
  int instants_;
  ModalBasis<Exec> basis_;
  Oscillators oscillators_;
  std::vector<Excitation> excitations_;  ///< One, or the mean and each harmonic.
  int worst_ = 0;
  double worst_phase_ = 0;  ///< In radians, or with harmonics as a share of the period.
};

}  // namespace

template <class Exec>
void run_harmonic(Analysis<Exec>& analysis) {
  Harmonic<Exec>(analysis).run();
}

template void run_harmonic(Analysis<Instance>&);

}  // namespace sheaf::detail
