// The mesh, and the keys that name its nodes.

#include <fmt/format.h>

#include "input/expression.hpp"
#include "problems/fem/reader.hpp"
#include "problems/solver_section.hpp"
#include "sheaf/formats/mesh_file.hpp"

namespace sheaf::drivers::fem {
namespace {

using input::Value;

void add_chosen_groups(const Value& input, const Value& section, Mesh& mesh) {
  for (const Value* listed : boundary_items(section)) {
    const Value& item = *listed;
    if (!item.has("where")) continue;
    const Value& where = item["where"];
    if (where.is_number()) where.fail("expected a condition on x, y and z, such as \"x < 1e-9\"");
    Field holds = where.object<Field>() != nullptr ? *where.object<Field>() : Field();
    if (!holds.function) {
      const input::Expression condition(where.text(), where.where());
      holds = {condition, condition.uses_time()};
    }
    if (holds.changes_in_time) where.fail("this cannot depend on the time");
    std::vector<double> chosen(mesh.nodes());
    holds.function(mesh.points, 0, chosen);
    blaming(where, [&] { add_boundary_group(mesh, group_for(input, item), chosen); });
  }
}

Mesh load(run::Job& job, const Value& file) {
  if (const auto* given = file.object<Mesh>()) {
    job.require_same_data(file, as_bytes(std::span(given->points)));
    for (const CellBlock& block : given->blocks)
      job.require_same_data(file, as_bytes(std::span(block.nodes)));
    Mesh mesh = *given;
    job.note_all(formats::drop_unused_nodes(mesh));
    return mesh;
  }
  formats::MeshFile read = formats::read_mesh(
      file.path(), {available_bytes(Space::openmp) / 4, job.file_progress("read")});
  job.record_checksum(file, read.checksum);
  job.note_all(read.notes);
  return std::move(read.mesh);
}

Box read_box(const Value& given) {
  Box box{.size = reals(given, "size"), .origin = reals(given, "origin")};
  for (const Value& count : given["cells"].items()) box.cells.push_back(count.integer());
  box.element = given.has("element") ? element_names().value(given["element"].text())
                                     : default_element(static_cast<int>(box.size.size()));
  return box;
}

void check_point(const Value& point, const Mesh& mesh) {
  if (std::ssize(point.items()) < mesh.dimension())
    point.fail("a point in a solid has three coordinates");
  if (mesh.dimension() == 2 && point.items().size() == 3 &&
      point.items()[2].real() != mesh.points[2])
    point.fail(
        fmt::format("the mesh lies in the plane z = {}; give two coordinates", mesh.points[2]));
}

Mesh read_mesh(run::Job& job, const FemProblem& problem, const FemOptions& options) {
  const Value& given = job.input["mesh"];
  const auto refinements = static_cast<int>(given["refine"].integer());
  Mesh mesh;
  blaming(given, [&] {
    if (given.has("file")) {
      mesh = load(job, given["file"]);
      require_fem_fits(job.space, mesh, refinements, problem, options);
    } else {
      const Box box = read_box(given["box"]);
      require_fem_fits(job.space, box, refinements, problem, options);
      mesh = make_box(box);
    }
    if (given["merge_nodes"].boolean()) job.results["merged_nodes"] = merge_coincident_nodes(mesh);
    mesh = refine(std::move(mesh), refinements);
  });
  add_chosen_groups(job.input, job.input, mesh);
  if (job.input.has("heat")) add_chosen_groups(job.input, job.input["heat"], mesh);
  for (const Value& probe : items_of(job.input, "probes")) check_point(probe, mesh);
  for (const Value& line : items_of(job.input, "lines"))
    check_point(line["from"], mesh), check_point(line["to"], mesh);
  for (const Value& axis : items_of(job.input, "periodic"))
    blaming(axis, [&] { add_periodic_sides(mesh, axis.text()[0] - 'x'); });
  return mesh;
}

void read_temperature_file(run::Job& job, const Value& parent, const Mesh& mesh, BodyLoads& loads) {
  if (!parent.has("temperature") || !parent["temperature"].has("file")) return;
  const Value& file = parent["temperature"]["file"];
  formats::VtuScalar read = formats::read_vtu_scalar(file.path(), {"temperature", "u"},
                                                     available_bytes(Space::openmp) / 4);
  job.record_checksum(file, read.checksum);
  Mesh earlier{std::move(read.points)};
  for (auto& [type, nodes] : read.cells)
    earlier.blocks.push_back({static_cast<Element>(type), std::move(nodes)});
  if (earlier.dimension() != mesh.dimension())
    file.fail("one of the two meshes is plane, and the other solid");
  loads.temperature->nodal =
      blaming(file, [&] { return interpolate(earlier, read.values, mesh.points); });
}

void read_joints(run::Job& job, const Mesh& mesh, FemProblem& problem) {
  const FieldReader reader(job, job.input, problem.physics);
  const auto node = [&](const Value& parent, const char* key) {
    return blaming(parent[key], [&] { return node_at(mesh, reals(parent, key)); });
  };
  for (const Value& equation : items_of(job.input, "equations")) {
    std::vector<NodeTerm>& terms =
        problem.equations.emplace_back(LinearConstraint{{}, reader.field(equation["value"])}).terms;
    for (const Value& term : equation["terms"].items()) {
      if (term.has("component") != (reader.components > 1))
        term.fail("a displacement needs its component, and a scalar has none");
      terms.push_back({node(term, "at"),
                       term.has("component") ? term["component"].text()[0] - 'x' : 0,
                       term["weight"].real()});
    }
  }
  for (const Value& spring : items_of(job.input, "springs")) {
    if (reader.components == 1) spring.fail("springs are for elasticity");
    problem.springs.push_back(blaming(spring, [&] {
      return make_spring(mesh, node(spring, "from"), node(spring, "to"),
                         spring["stiffness"].real());
    }));
  }
}

}  // namespace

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
  given.mesh = read_mesh(job, given.problem, given.options);
  read_temperature_file(job, job.input, given.mesh, given.problem.loads);
  for (std::size_t k = 0; k < given.problem.load_cases.size(); ++k)
    read_temperature_file(job, job.input["load_cases"].items()[k], given.mesh,
                          given.problem.load_cases[k].loads);
  read_joints(job, given.mesh, given.problem);
  return given;
}

}  // namespace sheaf::drivers::fem
