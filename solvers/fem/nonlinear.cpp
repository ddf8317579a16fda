// Each nonlinear analysis is some equations, and a way of stepping through them.

#include <set>

#include "sheaf/solvers/fem/detail/advice.hpp"
#include "sheaf/solvers/fem/detail/heat_steps.hpp"
#include "sheaf/solvers/fem/detail/knots.hpp"
#include "sheaf/solvers/fem/detail/load_steps.hpp"
#include "sheaf/solvers/fem/detail/motion_steps.hpp"

namespace sheaf::detail {

template <class Exec>
void run_nonlinear(Analysis<Exec>& analysis, TemperatureBounds& bounds) {
  HeatStorage<Exec> storage;
  const bool heat = analysis.components == 1;
  const std::unique_ptr<Equations<Exec>> equations =
      heat ? make_heat_equations(analysis.discrete, storage)
           : make_solid_equations(analysis.discrete);
  const auto advise = [&] {
    check_plastic_flow(analysis.part.whole(), analysis.problem, analysis.result);
    std::set<std::string> seen;  // each step repeats the notes on its probes
    std::erase_if(analysis.result.notes,
                  [&](const Note& note) { return !seen.insert(note.text).second; });
  };
  const auto run = [&](auto&& steps) {
    try {
      steps.run();
    } catch (const AnalysisFailed&) {
      advise();
      throw;
    }
    steps.conclude();
    advise();
  };
  if (!analysis.problem.time) return run(LoadSteps<Exec>(analysis, *equations));
  if (heat) analysis.add_notes(notes_on_capacities(analysis.problem));
  heat ? run(HeatSteps<Exec>(analysis, *equations, storage, bounds))
       : run(MotionSteps<Exec>(analysis, *equations));
}

template void run_nonlinear(Analysis<Instance>&, TemperatureBounds&);

}  // namespace sheaf::detail
