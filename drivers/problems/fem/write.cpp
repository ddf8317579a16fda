#include <cmath>
#include <map>

#include <fmt/format.h>

#include "problems/fem/fem.hpp"
#include "problems/solver_section.hpp"
#include "report/chart.hpp"
#include "report/field_picture.hpp"
#include "sheaf/formats/table.hpp"

namespace sheaf::drivers::fem {
namespace {

using run::Json;
using Values = std::vector<double>;

Json by_component(const std::array<double, 3>& total, int components) {
  return components == 1 ? Json(total[0]) : Json(Values(total.begin(), total.begin() + components));
}

void draw_field(run::Job& job, const Mesh& mesh, const FemResult& result,
                const std::string& heading, const Values& values) {
  if (!job.draws) return;
  report::Surface surface{mesh.points, values, {}, mesh.dimension() == 3};
  for (const CellBlock& block : surface.solid ? result.surface : mesh.blocks) {
    if (dimension_of(block.element) != 2) continue;
    const int size = nodes_of(block.element);
    const int corners = size == 3 || size == 6 ? 3 : 4;
    std::vector<int> outline;
    for (int c = 0; c < corners; ++c) {
      outline.push_back(c);
      if (size > corners) outline.push_back(corners + c);
    }
    surface.polygons.push_back({block.nodes, size, outline});
  }
  job.report.add_figure(
      heading, report::draw(surface),
      surface.solid ? "On the surface, seen from +x, -y and +z. The scale spans the whole body."
                    : "x runs to the right and y upward.");
}

void record_totals(run::Job& job, const FemProblem& problem, const FemResult& result) {
  const int components = components_of(problem.physics);
  std::map<std::string, std::array<double, 3>> reactions;
  std::map<std::string, std::array<double, 3>> loads;
  for (std::size_t b = 0; b < problem.boundaries.size(); ++b) {
    const input::Value& item = job.input["boundary"].items()[b];
    const Boundary& boundary = problem.boundaries[b];
    const std::string name = item.has("name")    ? item["name"].text()
                             : boundary.exterior ? "exterior"
                             : boundary.at.empty()
                                 ? boundary.group
                                 : fmt::format("at ({})", fmt::join(boundary.at, ", "));
    const bool holds = boundary.fixed[0] || boundary.fixed[1] || boundary.fixed[2];
    for (int c = 0; c < components; ++c) {
      if (holds) reactions[name][c] += result.boundaries[b].reaction[c];
      if (boundary.loaded()) loads[name][c] += result.boundaries[b].load[c];
    }
  }
  for (const auto& [name, total] : reactions)
    job.results["reactions"][name] = by_component(total, components);
  for (const auto& [name, total] : loads)
    job.results["loads"][name] = by_component(total, components);
  job.results["total_reaction"] = by_component(result.total_reaction, components);
  job.results["total_load"] = by_component(result.total_load, components);
}

void record_probes(run::Job& job, const FemResult& result, int dimension) {
  for (std::size_t p = 0; p < result.probes.size(); ++p) {
    const ProbeResult& probe = result.probes[p];
    const std::string& name = job.input["probes"].items()[p].name();
    const Values& s = probe.derived;
    Json values =
        probe.values.size() == 1
            ? Json{{"value", probe.values[0]}, {"flux", Values(s.begin(), s.begin() + dimension)}}
            : Json{{"displacement", probe.values},
                   {"stress",
                    {{"xx", s[0]},
                     {"yy", s[1]},
                     {"zz", s[2]},
                     {"xy", s[3]},
                     {"yz", s[4]},
                     {"xz", s[5]}}},
                   {"von_mises", von_mises(s)}};
    if (p == 0) job.results["probes"] = Json::object();
    // The names are unique, and operator[] would search them all.
    job.results["probes"].get_ref<Json::object_t&>().emplace_back(name, std::move(values));
  }
}

void record_fields(run::Job& job, const Mesh& mesh, const FemProblem& problem,
                   const FemResult& result) {
  const FemState& state = result.state;
  const auto [field, derived] = magnitudes_of(state, problem.physics, job.communicator);
  if (!job.leads()) return;
  job.results["measure"] = result.measure;
  if (components_of(problem.physics) == 1) {
    const auto [low, high] = std::ranges::minmax(field);
    job.results.update({{"min", low}, {"max", high}, {"integral", result.integral}});
    const std::string when = problem.time ? fmt::format(" at t = {:g}", state.time) : "";
    draw_field(job, mesh, result,
               (problem.physics == Physics::heat ? "Temperature" : "Solution") + when, field);
    draw_field(job, mesh, result, "Flux magnitude" + when, derived);
  } else {
    job.results.update({{"max_displacement", std::ranges::max(field)},
                        {"max_von_mises", std::ranges::max(derived)}});
    draw_field(job, mesh, result, "Von Mises stress", derived);
    draw_field(job, mesh, result, "Displacement magnitude", field);
  }
  record_totals(job, problem, result);
  record_probes(job, result, mesh.dimension());
}

void record_histories(run::Job& job, run::Outputs& outputs, const TimeStepping& time,
                      const FemResult& result) {
  if (result.probes.empty() || !job.leads()) return;
  Values times(time.steps + 1);
  for (int step = 0; step <= time.steps; ++step) times[step] = time.end * step / time.steps;
  report::Chart chart{"time", "temperature"};
  std::vector<formats::OutputColumn> columns{{"time", times}};
  for (std::size_t p = 0; p < result.probes.size(); ++p) {
    const std::string& name = job.input["probes"].items()[p].name();
    if (p < 6) chart.series.push_back({name, times, result.probes[p].history});
    columns.push_back({"T(" + name + ")", result.probes[p].history});
  }
  outputs.table("probes")(columns);
  if (!job.draws) return;
  job.report.add_figure("Probes", report::draw(chart),
                        "Up to six are drawn; probes.csv has them all.");
}

/// With the names of the .vtu file's fields. A rank keeps its own nodes, and their numbers.
void keep_fields(run::Kept& kept, const Mesh& mesh, Physics physics, const FemState& state) {
  const std::int64_t nodes = state.piece ? state.piece->own_nodes : mesh.nodes();
  const auto keep = [&](const char* name, const Values& values, int width) {
    kept.keep_rows(name, {values.begin(), values.begin() + nodes * width}, width);
  };
  if (state.piece) keep("node", {state.piece->nodes.begin(), state.piece->nodes.end()}, 1);
  keep("points", state.piece ? state.piece->mesh.points : mesh.points, 3);
  if (components_of(physics) == 1) {
    keep(physics == Physics::heat ? "temperature" : "u", state.values, 1);
    return keep("flux", state.derived, 3);
  }
  keep("displacement", state.values, components_of(physics));
  keep("stress", state.derived, 6);
  Values equivalent(nodes);
  for (std::int64_t i = 0; i < nodes; ++i) equivalent[i] = von_mises({&state.derived[6 * i], 6});
  kept.keep_rows("von_mises", std::move(equivalent), 1);
}

}  // namespace

void record_plan(run::Job& job, const FemPlan& plan) {
  job.results.update({{"nodes", plan.nodes},
                      {"cells", plan.cells},
                      {"rows", plan.unknowns},
                      {"free_unknowns", plan.unknowns - plan.fixed},
                      {"pattern_entries", plan.entries},
                      {"memory_bytes", static_cast<std::int64_t>(plan.bytes)}});
}

void record_result(run::Job& job, run::Outputs& outputs, const Mesh& mesh,
                   const FemProblem& problem, const FemOptions& options, const FemResult& result) {
  job.timings.setup = result.setup_seconds - job.timings.write;
  job.timings.solve = result.solve_seconds;
  job.timings.parts = {{"pattern", result.pattern_seconds},
                       {"stiffness", result.assembly_seconds},
                       {"preconditioner", result.preconditioner_seconds}};
  if (job.communicator.size() > 1) job.timings.parts["partition"] = result.partition_seconds;
  job.failure = result.failure;
  record_solve(job, result.solve, options.solver, result.ran, result.preconditioner);
  job.results.update({{"storage", storage_names().name(result.storage)},
                      {"nonzeros", result.nonzeros},
                      {"half_bandwidth", result.half_bandwidth}});
  record_plan(job, result.plan);
  job.note_all(result.notes);
  if (!result.solve.converged) return;
  if (problem.time) {
    job.results.update({{"time", result.state.time},
                        {"steps", result.state.step},
                        {"total_iterations", result.total_iterations}});
    record_histories(job, outputs, *problem.time, result);
  }
  record_fields(job, mesh, problem, result);
  if (outputs.kept != nullptr) keep_fields(*outputs.kept, mesh, problem.physics, result.state);
}

}  // namespace sheaf::drivers::fem
