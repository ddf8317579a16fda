#include <fmt/format.h>

#include "input/expression.hpp"
#include "problems/fem/fem.hpp"
#include "problems/solver_section.hpp"
#include "sheaf/formats/mesh_file.hpp"

namespace sheaf::drivers::fem {
namespace {

using input::Value;

const std::vector<Value>& items_of(const Value& parent, const char* key) {
  static const std::vector<Value> none;
  return parent.has(key) ? parent[key].items() : none;
}

std::vector<double> reals(const Value& parent, const char* key) {
  std::vector<double> numbers;
  for (const Value& item : items_of(parent, key)) numbers.push_back(item.real());
  return numbers;
}

/// The name of the group that a boundary's `where` makes.
std::string group_for(const Value& input, const Value& item) {
  return fmt::format("boundary.{}", &item - input["boundary"].items().data());
}

class Reader {
 public:
  Reader(run::Job& job, bool mass)
      : job_(job),
        input_(job.input),
        physics_(physics_names().value(input_["physics"].text())),
        components_(components_of(physics_)),
        mass_(mass) {}

  [[nodiscard]] std::vector<Material> materials() const {
    refuse_misplaced(input_, {"conductivity", "source"}, {"body_force"});
    std::vector<Material> all;
    for (const Value& item : items_of(input_, "materials")) all.push_back(material(item));
    const bool covered =
        std::ranges::any_of(all, [](const Material& m) { return m.group.empty(); });
    if (!covered && !input_.has("time") &&
        (input_.has("conductivity") || (all.empty() && physics_ == Physics::poisson))) {
      Material& rest = all.emplace_back(Material{.source = source(input_)});
      if (input_.has("conductivity")) rest.conductivity = input_["conductivity"].real();
    }
    if (all.empty()) {
      input_["physics"].fail(fmt::format("this needs 'materials', with {}",
                                         components_ > 1 ? "youngs_modulus and poisson_ratio"
                                         : input_.has("time")
                                             ? "conductivity, density and specific_heat"
                                             : "conductivity"));
    }
    return all;
  }

  [[nodiscard]] Boundary boundary(const Value& item) const {
    refuse_misplaced(item, {"value", "flux", "power", "convection"},
                     {"displacement", "traction", "pressure", "force"});
    Boundary result{.group = item.has("where")   ? group_for(input_, item)
                             : item.has("group") ? item["group"].text()
                                                 : "",
                    .exterior = item.has("exterior") && item["exterior"].boolean(),
                    .at = reals(item, "at"),
                    .traction = fields(item, components_ == 1 ? "flux" : "traction"),
                    .force = fields(item, components_ == 1 ? "power" : "force")};
    if (item.has("value")) result.fixed[0] = temperature(item["value"]);
    if (item.has("displacement")) read_displacement(item, result);
    if (item.has("pressure")) result.pressure = field(item["pressure"]);
    if (item.has("convection"))
      result.convection = {field(item["convection"]["coefficient"]),
                           temperature(item["convection"]["ambient"])};
    if (item.items().size() == (item.has("name") ? 2U : 1U))
      item.fail("no condition is given here");
    return result;
  }

  [[nodiscard]] TimeStepping time() const {
    const Value& time = input_["time"];
    Notes notes;
    TimeStepping stepping = blaming(time["step"], [&] {
      return make_time_stepping(time["end"].real(), time["step"].real(), notes);
    });
    job_.note_all(notes);
    stepping.theta = time["theta"].real();
    stepping.initial = temperature(time["initial"]);
    if (time.has("output_every"))
      stepping.output_every = static_cast<int>(time["output_every"].integer());
    return stepping;
  }

 private:
  void refuse_misplaced(const Value& section, std::initializer_list<const char*> scalar,
                        std::initializer_list<const char*> elastic) const {
    for (const char* key : components_ == 1 ? elastic : scalar) {
      if (!section.has(key)) continue;
      section[key].fail(fmt::format("this key is not for {}, which takes {}",
                                    input_["physics"].text(),
                                    fmt::join(components_ == 1 ? scalar : elastic, ", ")));
    }
  }

  /// A temperature cannot depend on itself, so there T can only mean the time.
  [[nodiscard]] Field temperature(const Value& value) const {
    return field(value, input_.has("time"));
  }

  [[nodiscard]] Field field(const Value& value, bool capital_t_is_time = false) const {
    if (value.is_number()) return value.real();
    if (const auto* given = value.object<Field>()) {
      if (given->changes_in_time && !input_.has("time"))
        value.fail("a function of the time has no meaning without a 'time' section");
      return *given;
    }
    const input::Expression expression(value.text(), value.where());
    if (expression.has_capital_t()) {
      if (!capital_t_is_time)
        value.fail(
            "T is the temperature, on which nothing can depend in a linear problem; the time is t");
      job_.note(fmt::format("{}: T is taken as the time here; write t", value.where()));
    }
    if (expression.uses_time() && !input_.has("time"))
      value.fail("t has no meaning without a 'time' section");
    if (expression.uses_time() || expression.uses_position())
      return {expression, expression.uses_time()};
    double constant = 0;
    expression(std::array<double, 3>{}, 0, {&constant, 1});
    return constant;
  }

  /// None, one, or one for each item of a list.
  [[nodiscard]] std::vector<Field> fields(const Value& section, const char* key) const {
    if (!section.has(key)) return {};
    const Value& value = section[key];
    if (value.type() != input::Key::Type::list) return {field(value)};
    if (std::ssize(value.items()) != components_) {
      value.fail(fmt::format("{} takes {} components, not {}", input_["physics"].text(),
                             components_, value.items().size()));
    }
    std::vector<Field> all;
    for (const Value& item : value.items()) all.push_back(field(item));
    return all;
  }

  [[nodiscard]] std::vector<Field> source(const Value& section) const {
    const char* key = components_ == 1 ? "source" : "body_force";
    return fields(section.has(key) ? section : input_, key);
  }

  [[nodiscard]] Material material(const Value& item) const {
    refuse_misplaced(item, {"conductivity", "specific_heat", "source"},
                     {"youngs_modulus", "poisson_ratio", "body_force"});
    const auto needed = [&](const char* key) {
      if (!item.has(key)) item.fail(fmt::format("the key '{}' is missing", key));
      return item[key].real();
    };
    Material result{.group = item.has("group") ? item["group"].text() : "", .source = source(item)};
    if (components_ > 1) {
      if (item.has("density") && !mass_)
        item["density"].fail("a density adds no weight by itself; give a body_force");
      if (item.has("density")) result.density = item["density"].real();
      result.youngs_modulus = needed("youngs_modulus");
      result.poisson_ratio = needed("poisson_ratio");
    } else if (!item.has("conductivity") && input_.has("conductivity")) {
      result.conductivity = input_["conductivity"].real();
    } else if (item.has("conductivity") || physics_ == Physics::heat) {
      result.conductivity = needed("conductivity");
    }
    const bool stores_heat = item.has("density") || item.has("specific_heat");
    if (components_ == 1 && (input_.has("time") || (mass_ && stores_heat)))
      result.heat_capacity = needed("density") * needed("specific_heat");
    return result;
  }

  void read_displacement(const Value& item, Boundary& boundary) const {
    const Value& value = item["displacement"];
    if (value.type() == input::Key::Type::section) {
      if (value.items().empty()) value.fail("no component is given");
      for (const Value& component : value.items())
        boundary.fixed.at(component.name()[0] - 'x') = field(component);
      return;
    }
    const std::vector<Field> given = fields(item, "displacement");
    for (int c = 0; c < components_; ++c) boundary.fixed[c] = given[c % given.size()];
  }

  run::Job& job_;
  const Value& input_;
  Physics physics_;
  int components_;
  bool mass_;
};

void add_chosen_groups(const Value& input, Mesh& mesh) {
  for (const Value& item : items_of(input, "boundary")) {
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

}  // namespace

FemOptions read_options(const run::Job& job) {
  const Value& input = job.input;
  FemOptions options{read_solver(input), storage_names().value(input["solver"]["storage"].text()),
                     input.has("quadrature") ? static_cast<int>(input["quadrature"].integer()) : 0};
  options.allow_tangled = input["mesh"]["allow_tangled"].boolean();
  options.communicator = job.communicator;
  return options;
}

input::Origin mesh_origin(const Value& mesh) {
  return [&mesh](const DataError& error) {
    if (error.subject() == input::too_large) mesh.fail(error.what());
    if (error.subject() == "mesh" && mesh.has("file") && !mesh.has_objects())
      throw formats::InputError(mesh["file"].path(), 0, error.what());
  };
}

FemProblem read_problem(run::Job& job, bool mass) {
  const Value& input = job.input;
  const Reader reader(job, mass);
  FemProblem problem{physics_names().value(input["physics"].text()), input["thickness"].real()};
  if (input.has("time") && problem.physics != Physics::heat)
    input["time"].fail("only the physics 'heat' can be transient");
  problem.materials = reader.materials();
  for (const Value& item : items_of(input, "boundary"))
    problem.boundaries.push_back(reader.boundary(item));
  for (const Value& probe : items_of(input, "probes")) {
    problem.probe_names.push_back(probe.name());
    auto& point = problem.probes.emplace_back();
    for (std::size_t d = 0; d < probe.items().size(); ++d) point.at(d) = probe.items()[d].real();
  }
  if (input.has("time")) problem.time = reader.time();
  return problem;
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
  add_chosen_groups(job.input, mesh);
  for (const Value& probe : items_of(job.input, "probes")) {
    if (std::ssize(probe.items()) < mesh.dimension())
      probe.fail("a point in a solid has three coordinates");
    if (mesh.dimension() == 2 && probe.items().size() == 3 &&
        probe.items()[2].real() != mesh.points[2]) {
      probe.fail(
          fmt::format("the mesh lies in the plane z = {}; give two coordinates", mesh.points[2]));
    }
  }
  return mesh;
}

}  // namespace sheaf::drivers::fem
