#include "problems/fem/fem.hpp"

#include <fmt/format.h>

#include "sheaf/formats/fem_files.hpp"
#include "sheaf/formats/vtk.hpp"

namespace sheaf::drivers {
namespace {

using fem::mesh_origin;
using fem::read_options;

void check(run::Job& job) {
  const FemProblem problem = fem::read_problem(job);
  const FemOptions options = read_options(job);
  const Mesh mesh = fem::read_mesh(job, problem, options);
  const FemPlan plan = blaming(
      job.input, [&] { return plan_fem(job.space, mesh, problem, options); },
      mesh_origin(job.input["mesh"]));
  fem::record_plan(job, plan);
  job.note_all(plan.notes);
  for (const MeshGroup& group : mesh.groups) {
    constexpr std::array kinds{"points", "curves", "surfaces", "volumes"};
    job.results["groups"][kinds.at(group.dimension)].push_back(
        group.name.empty() ? std::to_string(group.number) : group.name);
  }
}

void solve(run::Job& job, run::Outputs& outputs) {
  const run::Stopwatch reading;
  const FemProblem problem = fem::read_problem(job);
  FemOptions options = read_options(job);
  const Mesh mesh = fem::read_mesh(job, problem, options);
  job.timings.read = reading.seconds();

  const bool write_solution = outputs.has_folder() && job.input["output"]["solution"].boolean();
  std::vector<formats::PvdStep> series;
  const auto write_state = [&](const std::string& stem, const FemState& state,
                               const formats::FileProgress& progress) {
    const auto path_for = [&](const std::string& name) { return outputs.stage(name); };
    return formats::write_fem_state(path_for, stem, mesh, problem.physics, state, job.communicator,
                                    progress);
  };
  const auto write_step = [&](const FemState& state) {
    const run::Stopwatch writing;
    series.push_back(
        {state.time, write_state(fmt::format("solution_{:06}", state.step), state, {})});
    job.timings.write += writing.seconds();
  };
  if (write_solution) options.on_output = write_step;
  const FemResult result = blaming(
      job.input, [&] { return solve_fem(job.space, mesh, problem, options, job.monitor()); },
      mesh_origin(job.input["mesh"]));

  const run::Stopwatch writing;
  if (!series.empty() && job.leads()) formats::write_pvd(outputs.stage("solution.pvd"), series);
  fem::record_result(job, outputs, mesh, problem, options, result);
  // ParaView would join old steps and pieces to the new.
  if (write_solution) outputs.supersede(R"(solution(_\d{6,})?(_rank\d+)?\.(p?vtu|pvd))");
  if (write_solution && result.solve.converged)
    write_state("solution", result.state, job.file_progress("write"));
  job.timings.write += writing.seconds();
}

}  // namespace

run::Problem fem_problem() {
  return {"fem",         "Finite elements for Poisson's equation, heat and linear elasticity.",
          fem::keys(),   {input::boolean("solution", "Write the .vtu files").defaults_to("true")},
          check,         solve,
          fem::scaling()};
}

}  // namespace sheaf::drivers
