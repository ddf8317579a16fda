// Steady linear problems.

#include <algorithm>

#include "sheaf/solvers/fem/detail/advice.hpp"
#include "sheaf/solvers/fem/detail/analysis.hpp"
#include "sheaf/solvers/fem/detail/readings.hpp"
#include "sheaf/solvers/linear/detail/outcome.hpp"

namespace sheaf::detail {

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
    analysis.discrete.loads->choose({&cases[k]});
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

template Vector<Instance> solve_static(Analysis<Instance>&, const std::string&);
template void run_statics(Analysis<Instance>&);

}  // namespace sheaf::detail
