#include <fmt/format.h>

#include "problems/fem/reader.hpp"
#include "problems/solver_section.hpp"

namespace sheaf::drivers::fem {

using input::Value;

TimeStepping read_time(const FieldReader& reader) {
  const Value& time = reader.section["time"];
  reader.refuse_misplaced(time, {"theta", "initial", "tolerance"},
                          {"initial_displacement", "initial_velocity"});
  Notes notes;
  if (!time.has("step") && reader.physics != Physics::heat) time.fail("the key 'step' is missing");
  if (reader.physics == Physics::poisson && (time.given("theta") || time.has("tolerance")))
    time.fail("theta and tolerance are for heat");
  TimeStepping stepping = make_time_stepping(time["end"].real());
  if (time.has("step"))
    stepping = blaming(time["step"], [&] {
      return make_time_stepping(time["end"].real(), time["step"].real(), notes);
    });
  reader.job.note_all(notes);
  if (time.has("tolerance")) stepping.tolerance = time["tolerance"].real();
  if (stepping.tolerance > 0 && time.given("theta"))
    time["theta"].fail(
        "theta is for a fixed 'step'; with a tolerance the method is the second-order BDF");
  stepping.theta = time["theta"].real();
  stepping.initial = reader.temperature(time["initial"]);
  if (time.has("output_every"))
    stepping.output_every = static_cast<int>(time["output_every"].integer());
  return stepping;
}

void read_analysis(const FieldReader& reader, FemProblem& problem) {
  if (!reader.section.has("analysis")) return;
  const Value& given = reader.section["analysis"];
  FemAnalysis& analysis = problem.analysis;
  analysis.type = analysis_names().value(given["type"].text());
  analysis.by_modes = given["method"].text() == "modes";
  const bool harmonic = analysis.type == AnalysisType::harmonic;
  const bool dynamic = analysis.type == AnalysisType::dynamic;
  const bool has_modes = analysis.type != AnalysisType::statics && (!dynamic || analysis.by_modes);
  const std::initializer_list<std::pair<const char*, bool>> uses{
      {"count", has_modes},
      {"eigen_method", has_modes},
      {"damping", harmonic || dynamic},
      {"frequencies", harmonic},
      {"sweep", harmonic},
      {"harmonics", harmonic},
      {"method", dynamic},
      {"alpha", dynamic && !analysis.by_modes},
      {"static_correction", has_modes && (harmonic || dynamic)}};
  for (const auto& [key, used] : uses) {
    if (given.given(key) && !used)
      given[key].fail(fmt::format("this has no effect on an analysis of type {}{}",
                                  given["type"].text(),
                                  dynamic ? " by " + given["method"].text() : ""));
  }
  analysis.count = static_cast<int>(given["count"].integer());
  analysis.eigen_method = eigen_method_names().value(given["eigen_method"].text());
  analysis.mass = mass_names().value(given["mass"].text());
  analysis.alpha = given["alpha"].real();
  analysis.static_correction = given["static_correction"].boolean();
  analysis.frequencies = reals(given, "frequencies");
  if (given.has("harmonics")) analysis.harmonics = static_cast<int>(given["harmonics"].integer());
  if (given.has("sweep")) {
    const Value& sweep = given["sweep"];
    analysis.sweep = {sweep["from"].real(), sweep["to"].real(),
                      static_cast<int>(sweep["points"].integer()), sweep["bias"].real()};
  }
  if (given.has("damping")) {
    const Value& damping = given["damping"];
    analysis.damping = {damping.has("mass") ? damping["mass"].real() : 0,
                        damping.has("stiffness") ? damping["stiffness"].real() : 0};
    for (const Value& ratio : one_or_more(damping, "ratio"))
      analysis.damping.ratios.push_back(ratio.real());
    analysis.damping.absolute = damping["absolute"].boolean();
  }
  if (!problem.time) return;
  if (reader.components == 1) analysis.initial_displacement = {{problem.time->initial}};
  for (const Field& field : reader.fields(reader.section["time"], "initial_displacement"))
    analysis.initial_displacement.push_back({field});
  for (const Field& field : reader.fields(reader.section["time"], "initial_velocity"))
    analysis.initial_velocity.push_back({field});
}

}  // namespace sheaf::drivers::fem
