// A step's problem: its materials, and its degrees of freedom as sums of the mesh's unknowns.
// step_supports.cpp, step_gauges.cpp and step_loads.cpp add the rest.

#include "sheaf/formats/deck/detail/step_problem.hpp"

#include <fmt/format.h>

#include "sheaf/solvers/fem/detail/model.hpp"

namespace sheaf::formats::detail::deck {

using namespace sheaf::detail;
using Part = FemError::Part;

namespace {

template <class Value>
Field in_time(const Value& at) {
  return {[at](std::span<const double>, double time, std::span<double> values) {
            std::ranges::fill(values, at(time));
          },
          true};
}

}  // namespace

void Form::add(const Form& other, double weight) {
  if (weight == 0) return;
  for (NodeTerm term : other.terms) term.weight *= weight, terms.push_back(term);
  for (const auto& [given, share] : other.givens) givens.emplace_back(given, share * weight);
}

StepProblem::StepProblem(const Model& deck, const Step& own, const Carried& carried)
    : model(deck), step(own) {
  const Family family = model.body->family;
  problem.physics = step.thermal ? (step.analysis.type == AnalysisType::statics ? Physics::heat
                                                                                : Physics::poisson)
                    : family == Family::solid        ? Physics::elasticity
                    : family == Family::plane_stress ? Physics::plane_stress
                                                     : Physics::plane_strain;
  components = components_of(problem.physics);
  problem.axisymmetric = family == Family::ring;
  problem.thickness = model.properties->thickness;
  problem.analysis = step.analysis;
  add_materials();
  if (!step.thermal) add_nonlinearity(carried);
  for (const auto& [tie, place] : model.properties->ties) {
    problem.ties.push_back({"surface " + tie.group, "surface " + tie.to, tie.distance});
    places_[Part::tie].push_back(place);
  }
  if (!step.thermal) {
    problem.rigid_groups_turn = problem.large_deflection && bodies_can_turn();
    for (const Coupling& coupling : model.properties->couplings) add_coupling(coupling);
    for (const Mpc& mpc : model.properties->mpcs) add_mpc(mpc);
  }
  add_supports(carried);
  hold_gauges(carried);
  add_equations();
  if (!step.thermal) refuse_loose_joints();
  if (!step.thermal) add_springs_and_masses();
  add_dashpots();
  add_point_loads();
  add_face_loads();
  for (const auto& [key, load] : step.conditions.body_loads)
    add_body_load(std::get<1>(key), load.first, load.second, std::get<bool>(key));
  add_temperature(carried);
  if (step.transient) add_time(carried);
}

void StepProblem::blame(const FemError& error) const {
  const std::string cause = in_deck_terms(error.what());
  const auto found = places_.find(error.part());
  if (found != places_.end() && error.index() >= 0 && error.index() < std::ssize(found->second))
    found->second[error.index()].fail(cause);
  if (error.part() == Part::mesh) throw InputError(model.source.files[0].path, 0, cause);
  step.place.fail(cause);
}

Field StepProblem::field(const Given& given, double scale) const {
  const double value = given.value * scale;
  if (given.amplitude == nullptr || value == 0) return value;
  const Amplitude& amplitude = *given.amplitude;
  const double start = (amplitude.total_time ? step.start : 0) + step.period_start - given.delay;
  const bool in_shares = in_increments || step.analysis.harmonics > 0;
  const bool changes = step.transient || in_shares;
  if (!changes && step.analysis.type != AnalysisType::harmonic)
    return value * amplitude.at(start + (step.preloaded ? 0 : step.period));
  if (!changes) given.place.fail("sheaf lacks an amplitude in a steady-state step");
  return in_time([&amplitude, value, start, unit = in_shares ? step.period : 1](double time) {
    return value * amplitude.at(start + unit * time);
  });
}

Field StepProblem::ramp(const Given& given, double scale) const {
  if (!in_increments || given.amplitude != nullptr || (given.before == 0 && given.value == 0))
    return field(given, scale);
  return in_time([from = scale * given.before, to = scale * given.value](double time) {
    return std::lerp(from, to, time);
  });
}

Field StepProblem::prescribed(const Form& form) const {
  std::vector<Field> changing;
  double constant = 0;
  for (const auto& [given, weight] : form.givens) {
    const Field part = ramp(*given, weight);
    part.function ? changing.push_back(part) : void(constant += part.constant);
  }
  if (changing.empty()) return constant;
  return {[=](std::span<const double> points, double time, std::span<double> values) {
            std::ranges::fill(values, constant);
            std::vector<double> each(values.size());
            for (const Field& part : changing) {
              part.function(points, time, each);
              std::ranges::transform(values, each, values.begin(), std::plus());
            }
          },
          true};
}

std::array<Point, 3> StepProblem::axes_of(int node) const {
  const auto found = model.properties->transform_of.find(node);
  return found == model.properties->transform_of.end()
             ? Axes().at({})
             : model.properties->transforms[found->second].at(model.geometry->points[node]);
}

std::optional<Form> StepProblem::form(const Freedom& freedom, bool global) const {
  const auto [node, direction] = freedom;
  const int own = model.body->in_mesh[node];
  if (own >= 0 && step.thermal) return Form{{{own, 0, 1}}};
  const int first = direction - direction % 3;
  const std::array<Point, 3> plain{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  const Point wanted = (global || step.thermal ? plain : axes_of(node))[direction % 3];
  const std::array<Point, 3> kept = along_own_axes_.contains({node, first}) ? axes_of(node) : plain;
  Form made;
  for (int c = 0; c < 3; ++c) {
    const double weight = dot(wanted, kept[c]);
    const bool across = std::abs(kept[c][2]) > 0.5;
    if (std::abs(weight) < 1e-14 || (components == 2 && (first == 0) == across))
      continue;  // out of the plane
    if (const auto found = loose_.find({node, first + c}); found != loose_.end()) {
      made.add(found->second, weight);
    } else if (own >= 0 && first == 0) {
      made.terms.push_back({own, c, weight});
    } else {
      return {};
    }
  }
  return made;
}

Form StepProblem::needed_form(const Freedom& freedom, bool global, const Place& place) const {
  std::optional<Form> found = form(freedom, global);
  if (!found) {
    place.fail(fmt::format(
        "degree of freedom {} of node {} belongs to no solid element, and no support, coupling or "
        "equation decides it",
        freedom.second + 1, model.geometry->label(model.geometry->nodes, freedom.first)));
  }
  model.geometry->spend(static_cast<double>(found->terms.size()), place);
  return std::move(*found);
}

Boundary& StepProblem::add_boundary(std::string name, std::vector<CellBlock> cells,
                                    const Place& place) {
  if (cells.empty()) place.fail("none of these nodes is in the body");
  places_[Part::boundary].push_back(place);
  Boundary& made = problem.boundaries.emplace_back();
  made.name = std::move(name);
  made.cells = std::move(cells);
  return made;
}

/// Heating does not change a mass, so it is that at the initial temperature.
double StepProblem::density_of(const Region& region, const std::vector<int>& cells) const {
  if (!region.density.of_temperature) return region.density.constant;
  const std::map<Freedom, double>& initial = model.history->initial_values;
  std::set<double> temperatures;
  for (const int cell : cells) {
    for (const int node : model.geometry->nodes_of(cell)) {
      const auto found = initial.find({node, temperature_freedom});
      temperatures.insert(found == initial.end() ? 0 : found->second);
    }
  }
  const bool weighs =
      step.analysis.type != AnalysisType::statics || !step.conditions.body_loads.empty();
  if (weighs && temperatures.size() > 1)
    region.place.fail(
        "sheaf lacks a *DENSITY that depends on an initial temperature which is not uniform");
  return evaluate_at(region.density, Point{}, std::vector{*temperatures.begin()})[0];
}

void StepProblem::add_materials() {
  for (const Region& first : model.properties->regions) {
    const Region& region = first.in_step(step.number);
    if (!(step.thermal ? region.conducts : region.elastic))
      region.place.fail(step.thermal ? "this material needs *CONDUCTIVITY"
                                     : "this material needs *ELASTIC");
    Material& material = problem.materials.emplace_back(region.material);
    material.group = first.material.group;
    material.formulation = first.material.formulation;
    if (!step.thermal) material.density = density_of(region, first.cells);
    if (step.thermal || (step.perturbation && !step.preloaded) || step.analysis.by_modes)
      material.initial_by_cell = {};
    const Field capacity = region.density * region.specific_heat;
    material.heat_capacity = capacity.of_temperature ? 1 : capacity.constant;
    if (capacity.of_temperature && step.thermal &&
        (step.transient || problem.physics == Physics::poisson))
      material.properties[Property::heat_capacity] = {capacity};
    using enum Property;
    for (const Property property :
         {youngs_modulus, poisson_ratio, shear_modulus, thermal_expansion, conductivity}) {
      if ((property == conductivity) != step.thermal) material.properties.erase(property);
    }
    if (step.thermal) material.stiffness.clear();
    places_[Part::material].push_back(region.place);
  }
}

void StepProblem::add_nonlinearity(const Carried& carried) {
  const bool general = !step.perturbation && !step.analysis.by_modes;
  const auto is_rubber = [](const Material& m) { return m.law != MaterialLaw::hooke; };
  const bool aligned = step.analysis.type == AnalysisType::statics &&
                       std::ranges::any_of(model.properties->mpcs,
                                           [](const Mpc& mpc) { return mpc.kind != "MEANROT"; });
  problem.large_deflection =
      step.preloaded || (general && (step.large_deflection || aligned ||
                                     std::ranges::any_of(problem.materials, is_rubber)));
  // CalculiX splits a finite deformation into a product.
  for (Material& material : problem.materials) {
    if (material.plasticity && problem.large_deflection && !model.geometry->of_abaqus())
      material.law = MaterialLaw::neo_hookean;
  }
  if (!general && !step.preloaded) {
    for (Material& material : problem.materials)
      material.plasticity.reset(), material.terms.clear(), material.law = MaterialLaw::hooke;
  }
  if (!is_nonlinear(problem)) return;
  problem.start = carried.body;
  problem.increments = step.increments;
  in_increments = step.analysis.type == AnalysisType::statics;
}

}  // namespace sheaf::formats::detail::deck
