// The results, as the summary has them.

#include <map>

#include "problems/fem/fem.hpp"
#include "problems/solver_report.hpp"
#include "problems/solver_section.hpp"

namespace sheaf::drivers::fem {
namespace {

using run::Json;
using Values = std::vector<double>;
using Triple = std::array<double, 3>;

Json by_component(const Triple& total, int components) {
  return components == 1 ? Json(total[0]) : Json(Values(total.begin(), total.begin() + components));
}

Json tensor(const Values& s) {
  return {{"xx", s[0]}, {"yy", s[1]}, {"zz", s[2]}, {"xy", s[3]}, {"yz", s[4]}, {"xz", s[5]}};
}

/// The names are unique, and operator[] would search them all.
void append(Json& object, const std::string& name, Json value) {
  if (object.is_null()) object = Json::object();
  object.get_ref<Json::object_t&>().emplace_back(name, std::move(value));
}

std::string material_name(const FemProblem& problem, int material) {
  return problem.materials[material].group.empty() ? "elsewhere"
                                                   : problem.materials[material].group;
}

/// Of one state, such as a load case's.
class StateResults {
 public:
  StateResults(const Mesh& mesh, const FemProblem& problem, const FemResult& result, Json& out)
      : mesh_(mesh),
        problem_(problem),
        result_(result),
        out_(out),
        components_(components_of(problem.physics)),
        dimension_(mesh.dimension()) {}

  /// All ranks call it. `load_case` is empty unless there are some.
  void record(const Communicator& ranks, const std::string& load_case) {
    const AnalysisType type = problem_.analysis.type;
    out_["measure"] = result_.measure;
    if (type == AnalysisType::modes && !result_.modes.empty()) return record_shapes();
    const FemPicture picture = picture_of(mesh_, result_.state, problem_.physics, ranks);
    if (ranks.rank() > 0) return;
    if (components_ == 1) {
      out_.update(
          {{"min", picture.lowest}, {"max", picture.highest}, {"integral", result_.integral}});
    } else {
      out_.update(
          {{"max_displacement", picture.highest}, {"max_von_mises", picture.highest_derived}});
    }
    record_peaks();
    if (type != AnalysisType::harmonic &&
        !(type == AnalysisType::dynamic && problem_.analysis.by_modes))
      record_totals(load_case);
    if (!result_.state.cell_errors.empty()) {
      if (components_ > 1) out_["strain_energy"] = result_.state.strain_energy;
      out_["discretization_error"] = result_.state.discretization_error;
    }
    if (type == AnalysisType::dynamic) out_["kinetic_energy"] = result_.state.kinetic_energy;
    for (std::size_t p = 0; p < result_.probes.size(); ++p)
      append(out_["probes"], problem_.probe_names[p], probe(result_.probes[p]));
  }

 private:
  void record_peaks() {
    const auto add = [&](const char* name, const Peak& peak) {
      Json& made =
          out_["peaks"][name] = {{"value", peak.value}, {"at", by_component(peak.at, dimension_)}};
      if (!result_.response.empty()) made[problem_.time ? "time" : "frequency"] = peak.time;
    };
    const FemPeaks& peaks = result_.peaks;
    if (components_ == 1)
      return add("max", peaks.highest), add("min", peaks.lowest), add("flux", peaks.derived);
    add("von_mises", peaks.derived);
    add("displacement", peaks.highest);
    if (!result_.state.plastic_strain.empty()) add("plastic_strain", peaks.plastic_strain);
    if (result_.state.strain.empty() || problem_.analysis.type == AnalysisType::harmonic) return;
    add("max_principal", peaks.tension);
    add("min_principal", peaks.compression);
  }

  void record_totals(const std::string& load_case) {
    std::map<std::string, Triple> reactions;
    std::map<std::string, Triple> moments;
    std::map<std::string, Triple> loads;
    for (std::size_t b = 0; b < problem_.boundaries.size(); ++b) {
      const Boundary& boundary = problem_.boundaries[b];
      const BoundaryResult& totals = result_.boundaries[b];
      if (!boundary.load_case.empty() && boundary.load_case != load_case) continue;
      for (int c = 0; c < 3; ++c) {
        if (boundary.holds())
          reactions[boundary.name][c] += totals.reaction[c],
              moments[boundary.name][c] += totals.reaction_moment[c];
        if (boundary.loaded() || totals.load != Triple{}) loads[boundary.name][c] += totals.load[c];
      }
    }
    for (const auto& [name, total] : reactions)
      append(out_["reactions"], name, by_component(total, components_));
    for (const auto& [name, total] : loads)
      append(out_["loads"], name, by_component(total, components_));
    out_["total_reaction"] = by_component(result_.total_reaction, components_);
    out_["total_load"] = by_component(result_.total_load, components_);
    if (components_ == 1 || problem_.axisymmetric) return;
    const auto turning = [&](const Triple& moment) {
      return components_ == 2 ? Json(moment[2]) : Json(moment);
    };
    for (const auto& [name, total] : moments)
      append(out_["reaction_moments"], name, turning(total));
    out_["total_reaction_moment"] = turning(result_.total_reaction_moment);
  }

  [[nodiscard]] Json derived(const Values& s) const {
    if (components_ == 1) return {{"flux", Values(s.begin(), s.begin() + dimension_)}};
    return {{"stress", tensor(s)},
            {"von_mises", von_mises(s)},
            {"principal_stresses", principal_stresses(s)}};
  }

  [[nodiscard]] Json probe(const ProbeResult& at) const {
    Json made =
        components_ == 1 ? Json{{"value", at.values[0]}} : Json{{"displacement", at.values}};
    made.update(derived(at.derived));
    if (!at.strain.empty()) made["strain"] = tensor(at.strain);
    if (at.plastic_strain) made["plastic_strain"] = *at.plastic_strain;
    for (const auto& [material, values] : at.sides)
      made["by_material"][material_name(problem_, material)] = derived(values);
    return made;
  }

  void record_shapes() {
    for (std::size_t p = 0; p < result_.probes.size(); ++p) {
      const Values& history = result_.probes[p].history;
      Json shapes;
      for (auto first = history.begin(); first != history.end(); first += components_)
        shapes.push_back(Values(first, first + components_));
      append(out_["probes"], problem_.probe_names[p], {{"modes", shapes}});
    }
  }

  const Mesh& mesh_;
  const FemProblem& problem_;
  const FemResult& result_;
  Json& out_;
  int components_;
  int dimension_;
};

void record_modes(Json& out, const FemProblem& problem, const FemResult& result) {
  const bool buckles = problem.analysis.type == AnalysisType::buckling;
  if (result.eigen_method == EigenMethod::automatic) return;
  out.update({{"eigen_method", eigen_method_names().name(result.eigen_method)},
              {"eigen_iterations", result.eigen_iterations},
              {"modes_confirmed", result.modes_confirmed}});
  Json& values = out[buckles ? "buckling_factors" : "frequencies"] = Json::array();
  for (const Mode& mode : result.modes)
    values.push_back(buckles ? mode.eigenvalue : mode.frequency);
  if (buckles || components_of(problem.physics) == 1) return;
  out["mass"] = result.mass;
  out["free_mass"] = result.free_mass;
  for (const Mode& mode : result.modes) {
    out["participation_factors"].push_back(mode.participation);
    out["effective_masses"].push_back(mode.effective_mass);
  }
}

/// The load case or load step whose loads act in the result.
std::string acting_case(const FemProblem& problem, const FemResult& result) {
  if (!problem.load_steps.empty())
    return problem.load_steps[result.increments.back().step - 1].name;
  return problem.load_cases.empty() ? "" : problem.load_cases[result.governing_case].name;
}

void record_increments(Json& out, const FemProblem& problem, const FemResult& result) {
  if (!is_nonlinear(problem)) return;
  for (const char* of_one_solve : {"backward_error", "error_estimate"}) out.erase(of_one_solve);
  out.update({{"newton_iterations", result.newton_iterations},
              {"increments", result.increments.size()},
              {"cut_increments", result.cut_increments},
              {"preconditioner_setups", result.preconditioner_setups},
              {"total_iterations", result.total_iterations}});
  if (!problem.time && components_of(problem.physics) > 1 && !result.increments.empty())
    out["load_factor"] = result.increments.back().factor;
}

void record_run(run::Job& job, const Solved& solved) {
  const FemResult& result = solved.result;
  job.timings.setup += result.setup_seconds;
  job.timings.solve += result.solve_seconds;
  job.timings.parts["pattern"] += result.pattern_seconds;
  job.timings.parts["stiffness"] += result.assembly_seconds;
  job.timings.parts["preconditioner"] += result.preconditioner_seconds;
  job.timings.parts["results"] += result.results_seconds;
  if (job.communicator.size() > 1) job.timings.parts["partition"] += result.partition_seconds;
  job.failure = result.failure;
  job.long_results = {"participation_factors", "effective_masses", "free_mass", "deck_steps"};
  job.note_all(result.notes);
  if (result.eigen_method != EigenMethod::automatic && result.solve.columns.empty()) {
    job.results.update(
        {{"converged", result.solve.converged}, {"status", status_name(result.solve.status)}});
  } else {
    record_solve(job, result.solve, result.ran, result.preconditioner);
    draw_convergence(job, result.solve, solved.options.solver.tolerance,
                     solved.has_fields() ? report::Place::folded : report::Place::main);
    job.results.update({{"storage", storage_names().name(result.storage)},
                        {"nonzeros", result.nonzeros},
                        {"half_bandwidth", result.half_bandwidth}});
  }
  record_increments(job.results, solved.problem, result);
  record_plan(job, result.plan);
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

void record_groups(run::Job& job, const Mesh& mesh) {
  for (const MeshGroup& group : mesh.groups) {
    constexpr std::array kinds{"points", "curves", "surfaces", "volumes"};
    job.results["groups"][kinds.at(group.dimension)].push_back(
        group.name.empty() ? std::to_string(group.number) : group.name);
  }
}

void record_result(run::Job& job, run::Outputs& outputs, const Solved& solved) {
  const auto& [mesh, problem, options, result, prefix] = solved;
  record_run(job, solved);
  if (solved.has_fields()) {
    Json& out = job.results;
    if (problem.time)
      out.update({{"time", result.state.time},
                  {"steps", result.state.step},
                  {"total_iterations", result.total_iterations}});
    record_modes(out, problem, result);
    const std::vector<LoadCase>& cases = problem.load_cases;
    StateResults(mesh, problem, result, out).record(job.communicator, acting_case(problem, result));
    if (!cases.empty())
      out.update({{"governing_case", cases[result.governing_case].name},
                  {"total_iterations", result.total_iterations}});
    for (std::size_t k = 0; k < cases.size(); ++k)
      StateResults(mesh, problem, result.load_cases[k], out["load_cases"][cases[k].name])
          .record(job.communicator, cases[k].name);
    for (std::size_t k = 0; k < result.load_steps.size(); ++k) {
      const std::string& name = problem.load_steps[k].name;
      StateResults(mesh, problem, result.load_steps[k], out["load_steps"][name])
          .record(job.communicator, name);
    }
    if (result.heat) {
      StateResults(mesh, *problem.heat, *result.heat, out["heat"]).record(job.communicator, "");
      record_increments(out["heat"], *problem.heat, *result.heat);
    }
    if (job.draws) draw_result(job, solved);
    if (job.leads()) record_tables(job, outputs, solved);
    if (outputs.kept != nullptr && prefix.empty()) keep_fields(*outputs.kept, solved);
  }
}

}  // namespace sheaf::drivers::fem
