#include <fmt/format.h>

#include "problems/fem/reader.hpp"
#include "problems/solver_section.hpp"

namespace sheaf::drivers::fem {
namespace {

using input::Value;

void read_displacement(const FieldReader& reader, const Value& item, Boundary& boundary) {
  const Value& value = item["displacement"];
  if (value.type() == input::Key::Type::section) {
    if (value.items().empty()) value.fail("no component is given");
    for (const Value& component : value.items())
      boundary.fixed.at(component.name()[0] - 'x') = reader.field(component);
    return;
  }
  const std::vector<Field> given = reader.fields(item, "displacement");
  for (int c = 0; c < reader.components; ++c) boundary.fixed[c] = given[c % given.size()];
}

Boundary read_boundary(const FieldReader& reader, const Value& item) {
  reader.refuse_misplaced(
      item, {"value", "flux", "power", "convection", "radiation"},
      {"displacement", "traction", "pressure", "force", "moment", "spring", "mass"});
  const bool scalar = reader.components == 1;
  const auto is_on = [&](const char* key) { return item.has(key) && item[key].boolean(); };
  Boundary made{.group = item.has("where")   ? group_for(reader.job.input, item)
                         : item.has("group") ? item["group"].text()
                                             : "",
                .exterior = is_on("exterior"),
                .at = reals(item, "at"),
                .traction = reader.fields(item, scalar ? "flux" : "traction"),
                .force = reader.fields(item, scalar ? "power" : "force"),
                .symmetry = is_on("symmetry"),
                .rigid = is_on("rigid"),
                .point = reals(item, "point")};
  made.name = item.has("name")  ? item["name"].text()
              : made.exterior   ? "exterior"
              : made.at.empty() ? made.group
                                : fmt::format("at ({})", fmt::join(made.at, ", "));
  if (item.has("value")) made.fixed[0] = reader.temperature(item["value"]);
  if (item.has("displacement")) read_displacement(reader, item, made);
  if (item.has("axes") && !item.has("displacement"))
    item["axes"].fail("axes are for a displacement; loads and springs act along x, y and z");
  if (item.has("axes")) made.axes = read_axes(item["axes"]);
  if (item.has("pressure")) made.pressure = reader.field(item["pressure"]);
  if (item.has("convection"))
    made.convection = {reader.field(item["convection"]["coefficient"]),
                       reader.temperature(item["convection"]["ambient"])};
  if (item.has("radiation"))
    made.radiation = {reader.field(item["radiation"]["emissivity"]),
                      reader.temperature(item["radiation"]["ambient"])};
  if (item.has("phase")) made.phase = item["phase"].real();
  if (item.has("mass")) made.mass = item["mass"].real();
  for (const Value& part : one_or_more(item, "moment")) made.moment.push_back(reader.field(part));
  for (const Value& part : one_or_more(item, "spring")) made.spring.push_back(part.real());
  if (made.spring.size() == 1) made.spring.assign(reader.components, item["spring"].real());
  if (item.items().size() == (item.has("name") ? 2U : 1U)) item.fail("no condition is given here");
  return made;
}

/// A temperature from a file waits for the mesh.
BodyLoads read_body_loads(const FieldReader& reader, const Value& parent) {
  reader.refuse_misplaced(parent, {"source"},
                          {"gravity", "rotation", "temperature", "heat", "reference_temperature"});
  BodyLoads loads{reader.fields(parent, "gravity")};
  if (parent.has("rotation")) {
    const Value& given = parent["rotation"];
    loads.rotation = {given["speed"].real(), {point_in(given, "point")}};
    if (reader.job.input["axisymmetric"].boolean()) loads.rotation->axis.direction = {0, 1, 0};
    if (given.has("axis")) loads.rotation->axis.direction = point_in(given, "axis");
  }
  if (parent.has("temperature"))
    loads.temperature = {parent["temperature"].has("file") ? Field()
                                                           : reader.field(parent["temperature"])};
  return loads;
}

/// What the heat analysis and the main one have alike.
FemProblem read_common(const FieldReader& reader, bool mass) {
  const Value& input = reader.job.input;
  FemProblem problem{reader.physics, input["thickness"].real()};
  problem.axisymmetric = input["axisymmetric"].boolean();
  problem.materials = read_materials(reader, mass);
  for (const Value& item : items_of(reader.section, "boundary"))
    problem.boundaries.push_back(read_boundary(reader, item));
  for (const Value& probe : items_of(input, "probes")) {
    problem.probe_names.push_back(probe.name());
    auto& point = problem.probes.emplace_back();
    for (std::size_t d = 0; d < probe.items().size(); ++d) point.at(d) = probe.items()[d].real();
  }
  if (reader.section.has("time")) problem.time = read_time(reader);
  for (const Value& tie : items_of(input, "ties"))
    problem.ties.push_back(
        {tie["group"].text(), tie["to"].text(), tie.has("distance") ? tie["distance"].real() : 0});
  problem.periodic = input.has("periodic") && (input["periodic"].type() == input::Key::Type::list ||
                                               input["periodic"].boolean());
  read_controls(reader, problem);
  return problem;
}

void note_unused(run::Job& job, const FemProblem& problem, bool mass) {
  const auto any_has = [&](const auto& holds) {
    return holds(problem.loads) ||
           std::ranges::any_of(problem.load_cases, holds, &LoadCase::loads) ||
           std::ranges::any_of(problem.load_steps, holds, &LoadStep::loads);
  };
  const AnalysisType type = problem.analysis.type;
  const bool weighs =
      mass || (type != AnalysisType::statics && type != AnalysisType::buckling) ||
      (problem.heat && problem.heat->time) ||
      any_has([](const BodyLoads& loads) { return !loads.gravity.empty() || loads.rotation; });
  if (weighs || components_of(problem.physics) == 1) return;
  if (std::ranges::any_of(items_of(job.input, "materials"),
                          [](const Value& item) { return item.has("density"); }) ||
      std::ranges::any_of(problem.boundaries,
                          [](const Boundary& boundary) { return boundary.mass > 0; })) {
    job.note("a density or a mass adds no weight by itself; give 'gravity' for that", "weightless");
  }
}

/// All that needs no mesh.
FemProblem read_problem(run::Job& job, bool mass) {
  const Value& input = job.input;
  if (!input.has("physics"))
    input.fail(fmt::format("the key 'physics' is missing; it takes one of {}",
                           fmt::join(physics_names().all(), ", ")));
  Physics physics = physics_names().value(input["physics"].text());
  if (physics == Physics::elasticity && input["axisymmetric"].boolean())
    physics = Physics::plane_strain;
  const FieldReader reader(job, input, physics);
  const bool dynamic = input.has("analysis") && input["analysis"]["type"].text() == "dynamic";
  if (input.has("time") && physics != Physics::heat && !dynamic)
    input["time"].fail(
        "only the physics 'heat' can be transient, or elasticity with 'analysis: {type: dynamic}'");
  FemProblem problem = read_common(reader, mass);
  problem.loads = read_body_loads(reader, input);
  if (input.has("reference_temperature"))
    problem.reference_temperature = input["reference_temperature"].real();
  if (input.has("heat"))
    problem.heat =
        std::make_shared<FemProblem>(read_common({job, input["heat"], Physics::heat}, false));
  const auto read_case = [&](const Value& item) {
    for (const Value& own : items_of(item, "boundary"))
      problem.boundaries.emplace_back(read_boundary(reader, own)).load_case = item["name"].text();
    return LoadCase{item["name"].text(), read_body_loads(reader, item)};
  };
  for (const Value& item : items_of(input, "load_cases"))
    problem.load_cases.push_back(read_case(item));
  for (const Value& item : items_of(input, "load_steps"))
    problem.load_steps.push_back({read_case(item), item["factor"].real()});
  for (const Value& line : items_of(input, "lines"))
    problem.lines.push_back({line.name(), point_in(line, "from"), point_in(line, "to"),
                             static_cast<int>(line["points"].integer())});
  read_analysis(reader, problem);
  refuse_unused_controls(input, problem);
  note_unused(job, problem, mass);
  return problem;
}

}  // namespace

std::vector<const Value*> boundary_items(const Value& section) {
  std::vector<const Value*> items;
  for (const Value& item : items_of(section, "boundary")) items.push_back(&item);
  for (const char* key : {"load_cases", "load_steps"}) {
    for (const Value& each : items_of(section, key))
      std::ranges::copy(boundary_items(each), std::back_inserter(items));
  }
  return items;
}

std::string group_for(const Value& input, const Value& item) {
  std::vector<const Value*> items = boundary_items(input);
  if (input.has("heat"))
    std::ranges::copy(boundary_items(input["heat"]), std::back_inserter(items));
  return fmt::format("boundary.{}", std::ranges::find(items, &item) - items.begin());
}

FemOptions read_options(const run::Job& job) {
  const Value& input = job.input;
  FemOptions options{read_solver(input), storage_names().value(input["solver"]["storage"].text()),
                     input.has("quadrature") ? static_cast<int>(input["quadrature"].integer()) : 0};
  options.details = input["output"]["details"].boolean();
  options.allow_tangled = input.has("mesh") && input["mesh"]["allow_tangled"].boolean();
  options.communicator = job.communicator;
  return options;
}

input::Origin origin_in(const Value& input) {
  return [&input](const DataError& error) {
    const Value& mesh = input["mesh"];
    if (error.subject() == input::too_large) mesh.fail(error.what());
    if (error.subject().ends_with("mesh") && mesh.has("file") && !mesh.has_objects())
      throw formats::InputError(mesh["file"].path(), 0, error.what());
    if (error.subject() == "boundary" && !error.position().empty())
      boundary_items(input).at(error.position()[0])->fail(error.what());
    if (error.subject() == "heat.materials")
      input::blame(input, {"materials", error.position(), error.what()}, {});
  };
}

Loaded read_all(run::Job& job, bool mass) {
  Loaded given{read_problem(job, mass), read_options(job)};
  given.mesh = read_mesh(job, given.problem, given.options, mass);
  read_temperature_file(job, job.input, given.mesh, given.problem.loads);
  for (std::size_t k = 0; k < given.problem.load_cases.size(); ++k)
    read_temperature_file(job, job.input["load_cases"].items()[k], given.mesh,
                          given.problem.load_cases[k].loads);
  for (std::size_t k = 0; k < given.problem.load_steps.size(); ++k)
    read_temperature_file(job, job.input["load_steps"].items()[k], given.mesh,
                          given.problem.load_steps[k].loads);
  read_joints(job, given.mesh, given.problem);
  return given;
}

}  // namespace sheaf::drivers::fem
