#pragma once

#include "sheaf/solvers/fem/detail/analysis.hpp"
#include "sheaf/solvers/fem/detail/readings.hpp"

namespace sheaf::detail {

/// The displacement and the velocity, as v, and what is recorded of them.
template <class Exec>
class Motion {
 public:
  explicit Motion(Analysis<Exec>& analysis)
      : time(*analysis.problem.time),
        step_length(time.end / time.steps),
        displacement(
            analysis.start_from(nodal(analysis, analysis.problem.analysis.initial_displacement),
                                analysis.discrete.fixed_values(0))),
        velocity(analysis.start_from(nodal(analysis, analysis.problem.analysis.initial_velocity),
                                     support_speeds(analysis))),
        analysis_(analysis),
        worst_(analysis.zero()) {}

  [[nodiscard]] double time_of(int step) const { return time.end * step / time.steps; }

  /// That over a tenth of a step, which keeps a sudden point load from ringing in modes that the
  /// step cannot follow.
  [[nodiscard]] Vector<Exec> first_acceleration(const Vector<Exec>& force,
                                                const CsrMatrix<Exec>& stiffness,
                                                const CsrMatrix<Exec>& mass) {
    const Exec& exec = analysis_.exec;
    if (inner_product(exec, force, force, analysis_.part.nodes) == 0) return analysis_.zero();
    const double alpha = analysis_.problem.analysis.alpha;
    const double weight = (1 + alpha) * std::pow((1 - alpha) * step_length / 20, 2);
    const CsrMatrix<Exec> inertia = add_matrices(exec, weight, stiffness, 1, mass);
    const CsrMatrix<Exec> dashpots = analysis_.discrete.dashpots();
    const double drag = (1 + alpha) * (0.5 - alpha) * step_length / 10;
    analysis_.constrain(dashpots.rows() == 0 ? inertia
                                             : add_matrices(exec, 1, inertia, drag, dashpots));
    analysis_.prepare(1);
    return analysis_.solve(force, analysis_.zero_targets(), Solve::step, "the first acceleration");
  }

  [[nodiscard]] double kinetic_energy(const CsrMatrix<Exec>& mass, const Vector<Exec>& work) const {
    fill(analysis_.exec, work, 0);
    subtract_product(analysis_.exec, mass, velocity, -0.5, work);
    return inner_product(analysis_.exec, work, velocity, analysis_.part.nodes);
  }

  void observe(int step, double energy) {
    FemResult& result = analysis_.result;
    const FemOptions& options = analysis_.options;
    report(analysis_.monitor, "step", static_cast<double>(step) / time.steps);
    FemState& state = result.state;
    state.step = step;
    state.time = time_of(step);
    state.kinetic_energy = energy;
    const bool output = step == time.steps || (options.on_output && step % time.output_every == 0);
    analysis_.describe(displacement, analysis_.details_throughout(), state);
    if (output)
      state.velocity = download(analysis_.exec, analysis_.discrete.reduction.expand(velocity));
    if (output && options.on_output) options.on_output(state);
    const auto values = values_at(analysis_.discrete.probes, state.values, analysis_.components,
                                  options.communicator);
    for (std::size_t p = 0; p < values.size(); ++p)
      std::ranges::copy(values[p], std::back_inserter(result.probes[p].history));
    const FemPeaks peaks =
        peaks_of(analysis_.part, analysis_.problem, state, nullptr, options.details);
    result.response.push_back({state.time, peaks.highest.value, peaks.derived.value});
    if (!keep_furthest(peaks, step == 0, result.peaks)) return;
    Kokkos::deep_copy(analysis_.exec, worst_, displacement);
    result.peak_state.step = step;
    result.peak_state.time = state.time;
    if (analysis_.describe_cells) result.peak_state = state;  // its history will be gone
  }

  void finish() {
    analysis_.system.reset();
    if (!analysis_.describe_cells)
      analysis_.describe(worst_, analysis_.options.details, analysis_.result.peak_state);
    analysis_.finish(displacement);
  }

  const TimeStepping& time;
  double step_length;
  Vector<Exec> displacement;
  Vector<Exec> velocity;

 private:
  static std::vector<double> nodal(const Analysis<Exec>& analysis,
                                   const std::vector<NodalField>& fields) {
    std::vector<double> all(analysis.part.mesh().nodes() * analysis.components);
    for (std::size_t c = 0; c < fields.size(); ++c) {
      const std::vector<double> values = analysis.at_nodes(fields[c]);
      for (std::size_t node = 0; node < values.size(); ++node)
        all[node * fields.size() + c] = values[node];
    }
    return all;
  }

  [[nodiscard]] std::vector<double> support_speeds(const Analysis<Exec>& analysis) const {
    if (!analysis.targets_change()) return {};
    const double moment = 1e-4 * step_length;
    std::vector<double> speeds = analysis.discrete.fixed_values(moment);
    std::ranges::transform(speeds, analysis.discrete.fixed_values(0), speeds.begin(),
                           [&](double next, double now) { return (next - now) / moment; });
    return speeds;
  }

  Analysis<Exec>& analysis_;
  Vector<Exec> worst_;
};

}  // namespace sheaf::detail
