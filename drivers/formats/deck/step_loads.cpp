// A step's loads, temperatures and initial state.

#include "sheaf/formats/deck/detail/step_problem.hpp"
#include "sheaf/solvers/fem/detail/oscillators.hpp"

namespace sheaf::formats::detail::deck {

using namespace sheaf::detail;

namespace {

/// A field in time, times the distance from an axis along one direction.
Field away_from(const Axis& axis, int component, const Field& scale) {
  return {[=](std::span<const double> points, double time, std::span<double> values) {
            scale.function ? scale.function(points, time, values)
                           : void(std::ranges::fill(values, scale.constant));
            for (std::size_t p = 0; p < values.size(); ++p) {
              const Point arm =
                  minus({points[3 * p], points[3 * p + 1], points[3 * p + 2]}, axis.point);
              values[p] *= plus(arm, axis.direction, -dot(arm, axis.direction))[component];
            }
          },
          scale.changes_in_time};
}

double phase_of(bool imaginary) { return imaginary ? 90 : 0; }

}  // namespace

void StepProblem::add_point_loads() {
  std::map<std::tuple<const Amplitude*, double, bool>, std::pair<Given, Form>> alike;
  for (const auto& [key, given] : step.conditions.point_loads) {
    const auto [freedom, imaginary] = key;
    if (!applies(freedom.second) || given.value == 0) continue;
    if (const auto gauge = gauges_.find(freedom); gauge != gauges_.end()) {
      load_gauge(gauge->second, given);
      continue;
    }
    auto& [unit_load, sum] = alike[{given.amplitude, given.delay, imaginary}];
    unit_load = given;
    unit_load.value = 1;
    const Form loaded = needed_form(freedom, false, given.place);
    if (loaded.terms.empty() && loaded.givens.empty())
      given.place.fail("this load is out of the plane of the elements");
    sum.add(loaded, given.value);
  }
  for (const auto& [key, load] : alike) {
    if (!load.second.terms.empty())
      problem.nodal_loads.push_back(
          {load.second.terms, field(load.first), phase_of(std::get<bool>(key))});
  }
}

void StepProblem::add_face_loads() {
  using Key = std::tuple<char, bool, std::string, std::array<double, 4>, const Amplitude*>;
  std::map<Key, std::pair<const Given*, std::vector<Face>>> alike;
  for (const auto& [key, given] : step.conditions.face_loads) {
    const auto [face, kind, imaginary] = key;
    if ((kind == 'P') == step.thermal) continue;
    if (model.properties->region_of[face.cell] < 0)
      given.place.fail("this element is in no *SOLID SECTION");
    auto& [first, faces] =
        alike[{kind,
               imaginary,
               given.name,
               {given.value, given.more[0], in_increments ? given.before : 0, given.delay},
               given.amplitude}];
    first = &given;
    faces.push_back(face);
  }
  for (const auto& [key, load] : alike) {
    const Given& given = *load.first;
    Boundary& made = add_boundary(given.name.empty() ? "faces" : given.name,
                                  model.body->blocks_of_faces(load.second), given.place);
    made.phase = phase_of(std::get<bool>(key));
    if (std::get<char>(key) == 'P') made.pressure = problem.start ? ramp(given) : field(given);
    if (std::get<char>(key) == 'S') made.traction = {field(given)};
    if (std::get<char>(key) == 'F') made.convection = {given.more[0], field(given)};
    if (std::get<char>(key) != 'R') continue;
    const Properties& properties = *model.properties;
    if (!properties.absolute_zero || !properties.stefan_boltzmann)
      given.place.fail(
          "radiation needs *PHYSICAL CONSTANTS, with ABSOLUTE ZERO and STEFAN BOLTZMANN");
    problem.absolute_zero = *properties.absolute_zero;
    problem.stefan_boltzmann = *properties.stefan_boltzmann;
    made.radiation = {given.more[0], field(given)};
  }
}

/// In large deflection the force grows as the mass moves outward.
void StepProblem::add_spin(const std::vector<int>& cells, const Given& given, const Axis& axis) {
  const Properties& properties = *model.properties;
  const auto has_mass = [&](int cell) {
    return properties.region_of[cell] >= 0 || properties.masses.contains(cell);
  };
  const auto all = properties.body_cells() + std::ssize(properties.masses);
  if (std::ranges::count_if(cells, has_mass) != all || given.amplitude != nullptr ||
      given.value < 0 || problem.loads.rotation)
    given.place.fail(
        "in large deflection, sheaf takes only one CENTRIF, on the whole body and without an "
        "amplitude");
  problem.loads.rotation = {std::sqrt(given.value), axis};
}

void StepProblem::add_body_load(const std::string& label, const std::vector<int>& cells,
                                const Given& given, bool imaginary) {
  if ((label == "BF") != step.thermal || given.value == 0) return;
  const Properties& properties = *model.properties;
  const bool spins = label == "CENTRIF";
  const bool by_mass = spins || label.starts_with("GRAV");
  const std::size_t first = spins ? 3 : 0;
  Point direction{given.more[first], given.more[first + 1], given.more[first + 2]};
  if (!by_mass) direction = Axes().at({})[step.thermal ? 0 : label[1] - 'X'];
  if (!(length(direction) > 0)) given.place.fail("this load needs a direction that is not zero");
  if (components == 2 && !spins && direction[0] == 0 && direction[1] == 0)
    given.place.fail("this load is out of the plane of the elements");
  const Axis axis{{given.more[0], given.more[1], given.more[2]}, unit(direction)};
  if (spins && problem.large_deflection) return add_spin(cells, given, axis);
  const auto fields = [&](double scale) {
    std::vector<Field> each(components);
    for (int c = 0; c < components; ++c)
      each[c] =
          spins ? away_from(axis, c, field(given, scale)) : field(given, scale * axis.direction[c]);
    return each;
  };
  const std::string name = given.name.empty() ? "elements" : given.name;
  std::map<int, std::vector<int>> by_region;
  for (const int cell : cells) {
    if (properties.region_of[cell] >= 0) by_region[properties.region_of[cell]].push_back(cell);
    const auto mass = properties.masses.find(cell);
    if (!by_mass || mass == properties.masses.end()) continue;
    const std::vector<Field> weight = fields(mass->second);
    for (int c = 0; c < components; ++c)
      problem.nodal_loads.push_back(
          {{{model.body->in_mesh[model.geometry->nodes_of(cell)[0]], c, 1}},
           weight[c],
           phase_of(imaginary)});
  }
  for (const auto& [region, own] : by_region) {
    const double density = by_mass ? problem.materials[region].density : 1;
    if (!(density > 0))
      properties.regions[region]
          .in_step(step.number)
          .place.fail("this material needs *DENSITY, for gravity or rotation");
    Boundary& made = add_boundary(name, model.body->blocks_of_cells(own), given.place);
    made.source = fields(density);
    made.phase = phase_of(imaginary);
  }
}

/// Thermal strain is measured from the initial temperature of each node.
void StepProblem::add_temperature(const Carried& carried) {
  const auto expands = [](const Material& m) {
    return m.thermal_expansion != 0 || m.properties.contains(Property::thermal_expansion);
  };
  const bool tabled = std::ranges::any_of(problem.materials, [](const Material& m) {
    return std::ranges::any_of(m.properties, [](const auto& entry) {
      return std::ranges::any_of(
          entry.second, [](const Field& field) { return field.of_temperature != nullptr; });
    });
  });
  if (step.thermal || (!tabled && std::ranges::none_of(problem.materials, expands))) return;
  const std::vector<int>& in_mesh = model.body->in_mesh;
  std::vector<double> initial(model.body->mesh.nodes());
  for (const auto& [freedom, value] : model.history->initial_values) {
    if (freedom.second == temperature_freedom && in_mesh[freedom.first] >= 0)
      initial[in_mesh[freedom.first]] = value;
  }
  std::vector<double> rises = carried.temperature.empty() ||
                                      (step.perturbation && !step.preloaded) ||
                                      step.analysis.by_modes
                                  ? initial
                                  : carried.temperature;
  for (const auto& [node, given] : step.conditions.temperatures) {
    const Field value = field(given);
    if (value.function)
      given.place.fail(
          "sheaf lacks a temperature that follows an amplitude in a dynamic or nonlinear step");
    if (in_mesh[node] >= 0) rises[in_mesh[node]] = value.constant;
  }
  if (tabled) {
    problem.unstrained_temperature = std::move(initial);
  } else {
    if (rises == initial && !problem.start) return;
    std::ranges::transform(rises, initial, rises.begin(), std::minus());
  }
  problem.loads.temperature = NodalField{{}, std::move(rises)};
}

std::vector<NodalField> StepProblem::nodal(const std::map<Freedom, double>& given,
                                           const std::vector<double>& carried) const {
  std::vector<NodalField> fields(components, {{}, std::vector<double>(model.body->mesh.nodes())});
  for (std::size_t k = 0; k < carried.size(); ++k)
    fields[k % components].nodal[k / components] = carried[k];
  for (const auto& [freedom, value] : given) {
    if (!carried.empty() || !applies(freedom.second) || model.body->in_mesh[freedom.first] < 0)
      continue;
    for (const NodeTerm& term : needed_form(freedom, false, step.place).terms)
      fields[term.component].nodal[term.node] += term.weight * value;
  }
  return fields;
}

/// After the last point of any amplitude, the slowest mode must die down. It is one increment until
/// the modes are known.
double StepProblem::time_to_settle(const Carried& carried) const {
  if (carried.eigenvalues.empty()) return step.increment;
  std::vector<Mode> modes;
  modes.reserve(carried.eigenvalues.size());
  for (const double eigenvalue : carried.eigenvalues) modes.push_back({eigenvalue});
  double slowest = HUGE_VAL;
  for (std::size_t j = 0; j < modes.size(); ++j) {
    const double half = damping_of(step.analysis.damping, modes, j) / 2;
    const double square = modes[j].eigenvalue;
    slowest = std::min(
        slowest, half * half > square ? square / (half + std::sqrt(half * half - square)) : half);
  }
  if (!(slowest > 0))
    step.place.fail("a steady state needs supports, and *MODAL DAMPING of every mode");
  double last = 0;
  const auto wait_for = [&](const Given& given) {
    if (given.amplitude != nullptr)
      last = std::max(last, given.amplitude->times.back() + given.delay -
                                (given.amplitude->total_time ? step.start : 0));
  };
  const Conditions& now = step.conditions;
  for (const auto& entry : now.fixed) wait_for(entry.second);
  for (const auto& entry : now.point_loads) wait_for(entry.second);
  for (const auto& entry : now.face_loads) wait_for(entry.second);
  for (const auto& entry : now.body_loads) wait_for(entry.second.second);
  return step.increment *
         std::ceil((last - std::log(step.steady_within) / slowest) / step.increment);
}

void StepProblem::add_time(const Carried& carried) {
  Notes shortened;
  try {
    problem.time =
        make_time_stepping(step.steady_within > 0 ? time_to_settle(carried) : step.period,
                           std::min(step.increment, step.period), shortened);
  } catch (const std::invalid_argument& error) {
    step.place.fail(error.what());
  }
  const History& history = *model.history;
  if (problem.physics == Physics::heat) {
    problem.time->initial_nodal = nodal(history.initial_values, carried.temperature)[0].nodal;
    return;
  }
  // A response by modes goes on only from another.
  const bool fresh = step.analysis.by_modes && !(&step - 1)->analysis.by_modes;
  problem.analysis.initial_displacement =
      nodal(history.initial_values, fresh          ? std::vector<double>()
                                    : step.thermal ? carried.temperature
                                                   : carried.displacement);
  problem.analysis.initial_velocity =
      nodal(history.initial_velocities, fresh ? std::vector<double>() : carried.velocity);
}

}  // namespace sheaf::formats::detail::deck
