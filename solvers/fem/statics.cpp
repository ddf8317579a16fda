// Steady problems, and heat in time.

#include <algorithm>
#include <bit>

#include "sheaf/solvers/fem/detail/advice.hpp"
#include "sheaf/solvers/fem/detail/analysis.hpp"
#include "sheaf/solvers/fem/detail/equations.hpp"
#include "sheaf/solvers/fem/detail/readings.hpp"
#include "sheaf/solvers/linear/detail/outcome.hpp"

namespace sheaf::detail {

template <class Exec>
Kokkos::MinMaxScalar<double> extremes(const Exec& exec, const Vector<Exec>& u) {
  Kokkos::MinMaxScalar<double> result;
  Kokkos::parallel_reduce(
      "sheaf::Fem::extremes", Range<Exec>(exec, 0, u.size()),
      KOKKOS_LAMBDA(std::int64_t i, Kokkos::MinMaxScalar<double>& range) {
        range.min_val = Kokkos::min(range.min_val, u(i));
        range.max_val = Kokkos::max(range.max_val, u(i));
      },
      Kokkos::MinMax<double>(result));
  return result;
}

/// For each component, the sum of its magnitudes over the own nodes of all ranks.
template <class Exec>
Point gross_totals(const Exec& exec, const Vector<Exec>& f, int components, const Ghosts& nodes) {
  Point totals{};
  for (int c = 0; c < components; ++c) {
    Kokkos::parallel_reduce(
        "sheaf::Fem::gross_totals", Range<Exec>(exec, 0, nodes.own()),
        KOKKOS_LAMBDA(std::int64_t i, double& sum) { sum += Kokkos::abs(f(i * components + c)); },
        totals[c]);
  }
  reduce_all(nodes.communicator(), Reduce::sum, totals);
  return totals;
}

template <class Exec>
Vector<Exec> solve_static(Analysis<Exec>& analysis, const std::string& occasion) {
  const FemProblem& problem = analysis.problem;
  FemResult& result = analysis.result;
  const Vector<Exec> load = analysis.zero();
  analysis.load_at(0, load);
  // With a factor the estimate is the matrix's, and costs more than the solve.
  const CgResult before = result.solve;
  const bool known =
      before.error_estimate > 0 && before.error_estimate < 1e-3 && !is_iteration(result.ran.method);
  const Vector<Exec> v = analysis.solve(load, analysis.targets_at(0),
                                        known ? Solve::further_case : Solve::steady, occasion);
  if (known && std::isnan(result.solve.error_estimate))
    result.solve.error_estimate = before.error_estimate;
  analysis.take_reactions();
  if (problem.load_cases.empty() && problem.analysis.type == AnalysisType::statics)
    analysis.system.reset();
  analysis.finish(v);
  const Ghosts& nodes = analysis.part.nodes;
  const int dimension = problem.axisymmetric ? 3 : analysis.discrete.mesh->dimension;
  const ForceScales scales{
      gross_totals(analysis.exec, load, analysis.components, nodes),
      typical_force(problem, result, dimension, nodes.own(), nodes.communicator())};
  // Without a datum, supports that only carry the body leave rounding and no scale to judge it by.
  if (analysis.discrete.plainly_held || scales.gross_load != Point{})
    check_balance(problem, scales, result);
  analysis.check_locking(result.state);
  return v;
}

template <class Exec>
void run_statics(Analysis<Exec>& analysis) {
  const std::vector<LoadCase>& cases = analysis.problem.load_cases;
  FemResult& result = analysis.result;
  report(analysis.monitor, "set up", 0.3);
  analysis.constrain(analysis.discrete.reduction.matrix(analysis.discrete.matrix(0)));
  analysis.release_pattern();
  report(analysis.monitor, "set up", 0.6);
  analysis.prepare(std::max<double>(1, cases.size()));
  if (cases.empty()) return void(solve_static(analysis, ""));

  Notes notes = std::exchange(result.notes, {});
  std::vector<CellBlock> surface = std::exchange(result.surface, {});
  std::vector<FemResult> each;
  int governing = 0;
  for (int k = 0; k < std::ssize(cases); ++k) {
    analysis.discrete.loads->choose({k});
    result.surface = {{surface[0].element, {}, {}, {}}};  // enough for the check of locking
    result.temperature.clear();
    solve_static(analysis, "load case " + cases[k].name);
    for (const Note& note : result.notes) {
      if (std::ranges::count(notes, note.code, &Note::code) == 0)
        notes.push_back({note.code, "in " + cases[k].name + ", " + note.text});
    }
    result.surface.clear();
    each.push_back(result);
    result.notes.clear();
    if (result.peaks.derived.value > (1 + 1e-6) * each[governing].peaks.derived.value)
      governing = k;
  }
  const FemResult last = std::exchange(result, each[governing]);
  for (const auto seconds : {&FemResult::solve_seconds, &FemResult::results_seconds})
    result.*seconds = last.*seconds;
  result.total_iterations = last.total_iterations;
  result.notes = std::move(notes);
  result.surface = std::move(surface);
  result.governing_case = governing;
  result.load_cases = std::move(each);
}

/// (M / dt + theta K1) (u1 - u0) = theta (f1 - K1 u0) + (1 - theta) (f0 - K0 u0)
template <class Exec>
void run_transient_heat(Analysis<Exec>& analysis, TemperatureBounds& bounds) {
  Discretization<Exec>& discrete = analysis.discrete;
  const Reduction<Exec>& reduction = discrete.reduction;
  const TimeStepping& time = *analysis.problem.time;
  const Monitor& monitor = analysis.monitor;
  FemResult& result = analysis.result;
  std::unique_ptr<Equations<Exec>> equations = make_equations(discrete, analysis.problem);

  std::vector<double> start = time.initial_nodal.empty()
                                  ? evaluate(time.initial, analysis.part.mesh().points, 0)
                                  : analysis.part.here(time.initial_nodal);
  for (double& value : start) value -= discrete.datum;
  const Vector<Exec> v = analysis.start_from(std::move(start), discrete.fixed_values(0));
  const Vector<Exec> load = analysis.zero();
  Vector<Exec> targets = analysis.targets_at(0);
  const auto observe = [&](bool output) {
    const std::vector<std::vector<double>> values = analysis.at_probes(v);
    for (std::size_t p = 0; p < values.size(); ++p)
      result.probes[p].history.push_back(values[p][0]);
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
    if (step == 1 || equations->tangent_varies()) {
      analysis.system.reset();
      analysis.constrain(reduction.matrix(
          equations->tangent(stages[1], reduction.expand(v), time.steps / time.end)));
      analysis.prepare(equations->tangent_varies() ? 1 : time.steps);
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

template Vector<Instance> solve_static(Analysis<Instance>&, const std::string&);
template void run_statics(Analysis<Instance>&);
template void run_transient_heat(Analysis<Instance>&, TemperatureBounds&);

}  // namespace sheaf::detail
