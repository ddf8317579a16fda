// Checks what a problem asks for, before any work is done.

#include <algorithm>
#include <set>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/fem/detail/insist.hpp"
#include "sheaf/solvers/fem/detail/laws.hpp"

namespace sheaf::detail {
namespace {

using Part = FemError::Part;

constexpr int most_frequencies = 100000;
constexpr int most_harmonics = 1000;
constexpr int most_line_points = 100000;

bool is_sound(double value) { return value >= 0 && std::isfinite(value); }

void check_time(const Mesh& mesh, const FemProblem& problem) {
  const auto& time = problem.time;
  const bool dynamic = problem.analysis.type == AnalysisType::dynamic;
  insist(time || !dynamic, Part::analysis,
         "a dynamic analysis needs 'time', with its end and step");
  if (!time) return;
  insist(problem.physics == Physics::heat || dynamic, Part::time,
         "only heat can be transient, or an analysis of type dynamic");
  insist(time->end > 0 && time->steps > 0 && time->output_every > 0 && time->theta >= 0.5 &&
             time->theta <= 1,
         Part::time,
         "the end, steps and output interval must be positive, and theta from 0.5 to 1, but they "
         "are " +
             shortest(time->end) + ", " + std::to_string(time->steps) + ", " +
             std::to_string(time->output_every) + " and " + shortest(time->theta));
  insist(time->initial_nodal.empty() || std::ssize(time->initial_nodal) == mesh.nodes(), Part::time,
         "the initial values need one for each node");
}

void check_dynamics(const Mesh& mesh, const FemProblem& problem) {
  const FemAnalysis& analysis = problem.analysis;
  const auto need = [](bool holds, const std::string& cause) {
    insist(holds, Part::analysis, cause);
  };
  if (analysis.type == AnalysisType::statics) return;
  const int n = components_of(problem.physics);
  need(n > 1 || (problem.physics == Physics::poisson && analysis.type != AnalysisType::buckling),
       "this analysis is for elasticity, or unless it is buckling for the waves of poisson; for "
       "transient heat, give 'time' alone");
  need(n > 1 || !is_nonlinear(problem),
       "waves are linear, so nothing may depend on T, nor radiate");
  need(n > 1 || std::ranges::none_of(problem.materials,
                                     [](const Material& m) {
                                       return depends_on_temperature(m, Property::heat_capacity);
                                     }),
       "waves are linear, so their inertia may not depend on T");
  for (int b = 0; b < std::ssize(problem.boundaries); ++b) {
    const auto& convection = problem.boundaries[b].convection;
    insist(!convection || !convection->coefficient.changes_in_time, Part::boundary,
           "waves have one stiffness, so a convection coefficient may not depend on t", b);
  }
  need(analysis.count > 0, "the count of modes must be positive");
  const auto& [mass, stiffness, ratios, absolute] = analysis.damping;
  need(is_sound(mass) && is_sound(stiffness) && std::ranges::all_of(ratios, is_sound),
       "damping must not be negative");
  if (analysis.type == AnalysisType::harmonic) {
    const auto& sweep = analysis.sweep;
    need(!problem.loads.temperature && !problem.heat, "a harmonic response takes no temperature");
    need(analysis.frequencies.empty() == sweep.has_value(),
         "a harmonic response needs either frequencies or a sweep");
    need(std::ranges::all_of(analysis.frequencies, is_sound), "a frequency must not be negative");
    need(!sweep || (is_sound(sweep->from) && is_sound(sweep->to) && sweep->to >= sweep->from &&
                    sweep->points >= 2 && sweep->bias >= 1),
         "a sweep rises from 0 or more, with at least 2 points and a bias of at least 1");
    need((sweep ? sweep->points * (analysis.count + 1.0) : 1.0 * analysis.frequencies.size()) <=
             most_frequencies,
         "the limit is 100000 frequencies");
    need(analysis.harmonics >= 0 && analysis.harmonics <= most_harmonics &&
             analysis.instants >= 0 && analysis.instants <= 100 * most_harmonics,
         "the limits are 1000 harmonics, and 100000 instants in a period");
    need(analysis.samples == 0 || analysis.samples >= 2 * analysis.harmonics,
         "each harmonic needs two samples");
    need(analysis.harmonics == 0 || (std::ranges::none_of(problem.boundaries, &Boundary::phase) &&
                                     std::ranges::none_of(problem.nodal_loads, &NodalLoad::phase)),
         "a load that is expanded in harmonics has no phase; shift it in time");
  }
  if (analysis.type != AnalysisType::dynamic) return;
  need(analysis.alpha >= -1.0 / 3 - 1e-12 && analysis.alpha <= 0,
       "alpha must be from -1/3 to 0, not " + shortest(analysis.alpha));
  need(analysis.by_modes || ratios.empty(),
       "damping ratios are for a response by modes; HHT takes Rayleigh's mass and stiffness");
  for (const auto* fields : {&analysis.initial_displacement, &analysis.initial_velocity}) {
    need(fields->empty() || std::ssize(*fields) == n,
         "an initial state needs " + std::to_string(n) + " components");
    for (const NodalField& field : *fields)
      need(field.nodal.empty() || std::ssize(field.nodal) == mesh.nodes(),
           "an initial state needs a value for each node");
  }
}

/// Whether every periodic copy of the mesh has the same vector, or the same axis.
bool repeats(const Mesh& mesh, const Point& vector, const std::optional<Point>& on_axis) {
  return std::ranges::all_of(mesh.periodic, [&](const PeriodicMap& map) {
    Point turned{};
    Point moved{};
    for (int r = 0; r < 3; ++r) {
      const Point row{map.motion[4 * r], map.motion[4 * r + 1], map.motion[4 * r + 2]};
      turned[r] = dot(row, vector);
      if (on_axis) moved[r] = dot(row, *on_axis) + map.motion[4 * r + 3] - (*on_axis)[r];
    }
    return length(minus(turned, vector)) <= 1e-5 * length(vector) &&
           length(cross(moved, vector)) <= 1e-5 * length(vector) * length(minus(map.high, map.low));
  });
}

/// `load_case` is -1 for the problem's own, or else counts among the cases or the steps.
void check_body_loads(const Mesh& mesh, const FemProblem& problem, const BodyLoads& loads,
                      int load_case) {
  const auto need = [&](bool holds, Part part, const std::string& cause) {
    const Part listed = problem.load_steps.empty() ? Part::load_case : Part::load_step;
    insist(holds, load_case < 0 ? part : listed, cause, load_case);
  };
  const int n = components_of(problem.physics);
  need(loads.gravity.empty() || (n > 1 && std::ssize(loads.gravity) == n), Part::gravity,
       n == 1 ? "gravity is for elasticity" : "gravity needs " + std::to_string(n) + " components");
  if (problem.periodic && std::ranges::none_of(loads.gravity, [](const Field& part) {
        return static_cast<bool>(part.function);
      })) {
    Point gravity{};
    std::ranges::transform(loads.gravity, gravity.begin(), &Field::constant);
    need(repeats(mesh, gravity, {}), Part::gravity,
         "gravity across the axis differs from sector to sector; mesh the whole body");
  }
  if (const auto& rotation = loads.rotation) {
    const auto& [point, direction] = rotation->axis;
    need(n > 1, Part::rotation, "rotation is for elasticity");
    need(length(direction) > 0 && std::isfinite(rotation->speed), Part::rotation,
         "a rotation needs a finite speed, and an axis that is not zero");
    need(!problem.axisymmetric ||
             (direction[0] == 0 && direction[2] == 0 && point[0] == 0 && point[2] == 0),
         Part::rotation, "a ring can turn only about its own axis, y");
    need(!problem.periodic || repeats(mesh, direction, point), Part::rotation,
         "this rotation differs between the periodic copies; mesh the whole body");
  }
  if (!loads.temperature && !(problem.heat && load_case < 0)) return;
  need(n > 1, Part::temperature,
       "a temperature strains an elastic body; for heat, fix it on a boundary");
  need(!loads.temperature || !problem.heat || load_case >= 0, Part::temperature,
       "give either a temperature or a heat analysis");
  need(std::ranges::any_of(problem.materials,
                           [](const Material& m) {
                             return m.thermal_expansion != 0 ||
                                    m.properties.contains(Property::thermal_expansion) ||
                                    elastic_law_depends_on_temperature(m);
                           }),
       Part::temperature,
       "no material has a thermal expansion, so the temperature would have no effect");
  if (!loads.temperature) return;
  const auto& [field, nodal] = *loads.temperature;
  need(!field.changes_in_time, Part::temperature,
       "the temperature may depend on the position, but not on the time");
  need(nodal.empty() || (std::ssize(nodal) == mesh.nodes() &&
                         std::ranges::all_of(nodal, [](double t) { return std::isfinite(t); })),
       Part::temperature,
       "the temperature needs a finite value for each of the " + std::to_string(mesh.nodes()) +
           " nodes");
}

void check_rings(const Mesh& mesh, const FemProblem& problem) {
  if (!problem.axisymmetric) return;
  insist(
      mesh.dimension() == 2 && problem.physics != Physics::plane_stress && problem.thickness == 1,
      Part::axisymmetric,
      "an axisymmetric body is a plane mesh without a thickness, and is not in plane stress");
  double least = 0;
  double most = 0;
  for (std::size_t k = 0; k < mesh.points.size(); k += 3)
    least = std::min(least, mesh.points[k]), most = std::max(most, mesh.points[k]);
  insist(least >= -1e-7 * most, Part::axisymmetric,
         "x is the radius, but the mesh reaches x = " + describe_number(least));
}

template <class Item>
void check_terms(const Mesh& mesh, const FemProblem& problem, const std::vector<Item>& items,
                 Part part) {
  const auto known = [&](const NodeTerm& t) {
    return t.node >= 0 && t.node < mesh.nodes() && t.component >= 0 &&
           t.component < components_of(problem.physics) && std::isfinite(t.weight);
  };
  for (int k = 0; k < std::ssize(items); ++k) {
    if (items[k].terms.empty() || !std::ranges::all_of(items[k].terms, known))
      throw FemError(part, k,
                     "it needs terms, each with a node of the mesh, a component of the physics and "
                     "a finite weight");
  }
}

void check_dashpots(const Mesh& mesh, const FemProblem& problem) {
  check_terms(mesh, problem, problem.dashpots, Part::dashpot);
  for (int k = 0; k < std::ssize(problem.dashpots); ++k) {
    const auto& [terms, coefficient, rows] = problem.dashpots[k];
    insist(components_of(problem.physics) > 1, Part::dashpot, "dashpots are for elasticity", k);
    insist(is_sound(coefficient), Part::dashpot, "a coefficient must not be negative", k);
    insist(rows.empty() || problem.analysis.type != AnalysisType::dynamic, Part::dashpot,
           "a coefficient can depend on the frequency only in a harmonic response", k);
    for (std::size_t r = 0; r < rows.size(); ++r)
      insist(
          is_sound(rows[r][0]) && is_sound(rows[r][1]) && (r == 0 || rows[r][0] > rows[r - 1][0]),
          Part::dashpot, "the frequencies must rise, and no coefficient be negative", k);
  }
}

}  // namespace

void check_analysis(const Mesh& mesh, const FemProblem& problem) {
  check_time(mesh, problem);
  check_dynamics(mesh, problem);
  check_rings(mesh, problem);
  check_body_loads(mesh, problem, problem.loads, -1);
  insist(!problem.heat || (components_of(problem.heat->physics) == 1 &&
                           problem.heat->axisymmetric == problem.axisymmetric &&
                           problem.heat->load_cases.empty()),
         Part::temperature,
         "the heat analysis must be scalar, have no load cases, and be axisymmetric just if this "
         "one is");
  std::set<std::string> names;
  for (int k = 0; k < std::ssize(problem.load_cases); ++k) {
    const LoadCase& load_case = problem.load_cases[k];
    insist(problem.analysis.type == AnalysisType::statics && !problem.time, Part::load_case,
           "only a static analysis has load cases");
    insist(!load_case.name.empty() && names.insert(load_case.name).second, Part::load_case,
           "each load case needs a name of its own", k);
    check_body_loads(mesh, problem, load_case.loads, k);
  }
  for (int k = 0; k < std::ssize(problem.load_steps); ++k) {
    const LoadStep& step = problem.load_steps[k];
    insist(!step.name.empty() && names.insert(step.name).second && std::isfinite(step.factor),
           Part::load_step, "each load step needs a name of its own, and a finite factor", k);
    check_body_loads(mesh, problem, step.loads, k);
  }
  for (int k = 0; k < std::ssize(problem.lines); ++k)
    insist(problem.lines[k].points >= 2 && problem.lines[k].points <= most_line_points, Part::line,
           "a line has from 2 to 100000 points", k);
  check_terms(mesh, problem, problem.equations, Part::equation);
  check_terms(mesh, problem, problem.springs, Part::spring);
  check_terms(mesh, problem, problem.nodal_loads, Part::nodal_load);
  check_dashpots(mesh, problem);
  for (int k = 0; k < std::ssize(problem.springs); ++k)
    insist(is_sound(problem.springs[k].stiffness), Part::spring, "a stiffness must not be negative",
           k);
}

}  // namespace sheaf::detail
