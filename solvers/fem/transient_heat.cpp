// Linear heat in equal steps of time.

#include <algorithm>
#include <bit>

#include "sheaf/solvers/fem/detail/analysis.hpp"

namespace sheaf::detail {
namespace {

/// A time, and its share in a step.
struct Stage {
  double time;
  double weight;
};

bool any_coefficient_changes(const FemProblem& problem) {
  return std::ranges::any_of(problem.boundaries, [](const Boundary& b) {
    return b.convection && b.convection->coefficient.changes_in_time;
  });
}

/// r = f(t) - K(t) u. What does not change is assembled once.
template <class Exec>
class Conduction {
 public:
  Conduction(Discretization<Exec>& discrete, const FemProblem& problem)
      : discrete_(discrete),
        stiffness_changes_(any_coefficient_changes(problem)),
        loads_last_(!stiffness_changes_ && !discrete.loads->change_in_time()) {}

  void residual(std::span<const Stage> stages, const Vector<Exec>& u, const Vector<Exec>& r,
                FemResult& result) {
    const Exec& exec = discrete_.mesh->exec;
    if (loads_last_) {
      Kokkos::deep_copy(exec, r, lasting_load(r.size(), result));
    } else {
      fill(exec, r, 0);
    }
    for (const auto [time, weight] : stages) {
      if (weight == 0) continue;
      if (!loads_last_) discrete_.loads->add(time, weight, discrete_.datum, r, result);
      subtract_product(exec, stiffness(time), u, weight, r);
    }
  }

  [[nodiscard]] bool stiffness_changes() const { return stiffness_changes_; }

 private:
  const Vector<Exec>& lasting_load(std::size_t size, FemResult& result) {
    if (!load_.is_allocated()) {
      load_ = zeros<double>(discrete_.mesh->exec, "sheaf::Fem::load", size);
      discrete_.loads->add(0, 1, discrete_.datum, load_, result);
    }
    return load_;
  }

  const CsrMatrix<Exec>& stiffness(double time) {
    if (!assembled_at_ || (stiffness_changes_ && *assembled_at_ != time)) {
      stiffness_ = discrete_.matrix(time);
      assembled_at_ = time;
    }
    return stiffness_;
  }

  Discretization<Exec>& discrete_;
  bool stiffness_changes_;
  bool loads_last_;
  Vector<Exec> load_;
  CsrMatrix<Exec> stiffness_;
  std::optional<double> assembled_at_;
};

}  // namespace

/// (M / dt + theta K1) (u1 - u0) = theta (f1 - K1 u0) + (1 - theta) (f0 - K0 u0)
template <class Exec>
void run_transient_heat(Analysis<Exec>& analysis, TemperatureBounds& bounds) {
  Discretization<Exec>& discrete = analysis.discrete;
  const Reduction<Exec>& reduction = discrete.reduction;
  const TimeStepping& time = *analysis.problem.time;
  const Monitor& monitor = analysis.monitor;
  FemResult& result = analysis.result;
  std::optional<Conduction<Exec>> equations(std::in_place, discrete, analysis.problem);

  const Vector<Exec> v = analysis.initial_temperature();
  const Vector<Exec> load = analysis.zero();
  Vector<Exec> targets = analysis.targets_at(0);
  const auto observe = [&](bool output) {
    analysis.record_probes(v);
    if (!output || !analysis.options.on_output) return;
    analysis.describe(v, analysis.options.details && result.state.step == time.steps, result.state);
    analysis.options.on_output(result.state);
  };
  observe(true);

  for (int step = 1; step <= time.steps; ++step) {
    const double now = time.end * step / time.steps;
    const std::array stages{Stage{result.state.time, 1 - time.theta}, Stage{now, time.theta}};
    equations->residual(stages, reduction.expand(v), load, result);
    reduction.reduce(load);
    if (step == 1 || equations->stiffness_changes()) {
      analysis.system.reset();
      analysis.constrain(reduction.matrix(discrete.matrix(now, time.theta, time.steps / time.end)));
      analysis.prepare(equations->stiffness_changes() ? 1 : time.steps);
    }
    report(monitor, "step", (step - 1.0) / time.steps);
    if (analysis.targets_change()) targets = analysis.targets_at(now);
    const Monitor within = [&](const Progress& done) {
      return !monitor || monitor({"step", (step - 1 + done.fraction) / time.steps});
    };
    analysis.advance(load, targets, v, step == time.steps ? Solve::last_step : Solve::step, within,
                     "step " + std::to_string(step));
    result.state.step = step;
    result.state.time = now;
    const bool output = step % time.output_every == 0 || step == time.steps;
    observe(output);
    if (output || std::has_single_bit(static_cast<unsigned>(step))) {
      const auto range = extremes(analysis.exec, reduction.expand(v));
      bounds.observe(range.min_val + discrete.datum, range.max_val + discrete.datum, now,
                     discrete.communicator());
    }
  }
  analysis.take_reactions();
  analysis.system.reset();
  equations.reset();
  analysis.add_notes(bounds.notes());
  analysis.finish(v);
}

template void run_transient_heat(Analysis<Instance>&, TemperatureBounds&);

}  // namespace sheaf::detail
