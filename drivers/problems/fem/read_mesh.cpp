// The mesh, and the groups and temperatures that are found on it.

#include <numeric>

#include <fmt/format.h>

#include "input/expression.hpp"
#include "problems/fem/reader.hpp"
#include "sheaf/formats/mesh_file.hpp"
#include "sheaf/solvers/fem/mesh_parts.hpp"

namespace sheaf::drivers::fem {
namespace {

using input::Value;

Field condition_of(const Value& where) {
  if (where.is_number()) where.fail("expected a condition on x, y and z, such as \"x < 1e-9\"");
  Field holds = where.object<Field>() != nullptr ? *where.object<Field>() : Field();
  if (!holds.function) {
    const input::Expression condition(where.text(), where.where());
    holds = {condition, condition.uses_time()};
  }
  if (holds.changes_in_time) where.fail("this cannot depend on the time");
  return holds;
}

void add_chosen_groups(const Value& input, const Value& section, Mesh& mesh) {
  for (const Value* item : boundary_items(section)) {
    if (!item->has("where")) continue;
    const Value& where = (*item)["where"];
    std::vector<double> chosen(mesh.nodes());
    condition_of(where).function(mesh.points, 0, chosen);
    blaming(where, [&] { add_boundary_group(mesh, group_for(input, *item), chosen); });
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
  job.foresee_reading(file.path());
  formats::MeshFile read = formats::read_mesh(
      file.path(), {available_bytes(Space::openmp) / 4, job.file_progress("read")});
  job.record_checksum(file, read.checksum);
  for (const auto& [path, checksum] : read.other_parts) job.record_checksum(file, path, checksum);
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

/// Makes the mesh whole, or spread over the ranks if that is wanted and will do.
class MeshMaker {
 public:
  MeshMaker(run::Job& job, const FemProblem& problem, const FemOptions& options, bool whole)
      : job_(job),
        given_(job.input["mesh"]),
        problem_(problem),
        options_(options),
        refinements_(static_cast<int>(given_["refine"].integer())),
        whole_(whole) {}

  Mesh make() {
    Mesh mesh;
    if (given_.has("file")) {
      if (std::optional<MeshPart> part = load_part()) return spread(std::move(*part));
      mesh = load(job_, given_["file"]);
      job_.settle_space(fem_workload(mesh, refinements_, problem_));
      require_fem_fits(job_.space(), mesh, refinements_, problem_, options_);
    } else {
      const Box box = read_box(given_["box"]);
      job_.settle_space(fem_workload(box, refinements_, problem_));
      require_fem_fits(job_.space(), box, refinements_, problem_, options_);
      const double cells =
          std::accumulate(box.cells.begin(), box.cells.end(), 1.0, std::multiplies());
      std::optional<MeshPart> part;
      if (in_parts(cells, box.size.size())) part = make_box_part(box, job_.communicator);
      if (part && in_parts(cells, box.size.size(), part->mesh)) return spread(std::move(*part));
      mesh = make_box(box);
    }
    if (given_["merge_nodes"].boolean())
      job_.results["merged_nodes"] = merge_coincident_nodes(mesh);
    double cells = 0;
    for (const CellBlock& block : mesh.blocks) cells += static_cast<double>(block.cells());
    if ((refinements_ > 0 || given_.has("in_parts")) && in_parts(cells, mesh.dimension(), mesh))
      return spread(part_of(std::exchange(mesh, {}), job_.communicator));
    return refine(std::move(mesh), refinements_);
  }

 private:
  [[nodiscard]] bool in_parts(double cells, std::size_t dimension, const Mesh& mesh = {}) const {
    const Value& input = job_.input;
    const bool wanted = given_.has("in_parts")
                            ? given_["in_parts"].boolean()
                            : std::ldexp(cells, static_cast<int>(dimension) * refinements_) >= 1e6;
    if (!wanted || job_.communicator.size() == 1) return false;
    const auto from_file = [](const Value& parent) {
      return parent.has("temperature") && parent["temperature"].has("file");
    };
    const bool whole =
        whole_ || given_["merge_nodes"].boolean() || !items_of(input, "equations").empty() ||
        !items_of(input, "springs").empty() || !items_of(input, "dashpots").empty() ||
        from_file(input) || std::ranges::any_of(items_of(input, "load_cases"), from_file) ||
        std::ranges::any_of(items_of(input, "load_steps"), from_file) ||
        needs_whole_mesh(problem_, mesh);
    if (whole && given_.has("in_parts"))
      given_["in_parts"].fail(
          "joints, merged nodes, a temperature from a file or from 'heat', a condition on a "
          "region, and a Model need the whole mesh");
    return !whole;
  }

  std::optional<MeshPart> load_part() {
    const Value& file = given_["file"];
    if (file.object<Mesh>() != nullptr || !in_parts(HUGE_VAL, 0) ||
        !formats::is_partitioned(file.path()))
      return {};
    std::optional<formats::MeshPartFile> read =
        formats::read_mesh_part(file.path(), job_.communicator,
                                {available_bytes(Space::openmp) / 4, job_.file_progress("read")});
    if (!read || !in_parts(HUGE_VAL, 0, read->part.mesh)) return {};
    job_.record_checksum(file, read->checksum);
    for (const auto& [path, checksum] : read->other_parts)
      job_.record_checksum(file, path, checksum);
    return std::move(read->part);
  }

  Mesh spread(MeshPart part) {
    SpreadOptions wanted{refinements_};
    for (const Value* item : boundary_items(job_.input)) {
      if (item->has("at")) wanted.positions.push_back(point_in(*item, "at"));
      if (item->has("where")) wanted.conditions.push_back(condition_of((*item)["where"]));
    }
    job_.results["mesh_in_parts"] = true;
    return spread_mesh(std::move(part), job_.communicator, wanted);
  }

  run::Job& job_;
  const Value& given_;
  const FemProblem& problem_;
  const FemOptions& options_;
  int refinements_;
  bool whole_;
};

}  // namespace

void check_point(const Value& point, const Mesh& mesh) {
  if (std::ssize(point.items()) < mesh.dimension())
    point.fail("a point in a solid has three coordinates");
  if (mesh.dimension() == 2 && point.items().size() == 3 &&
      point.items()[2].real() != mesh.points[2])
    point.fail(
        fmt::format("the mesh lies in the plane z = {}; give two coordinates", mesh.points[2]));
}

Mesh read_mesh(run::Job& job, const FemProblem& problem, const FemOptions& options, bool whole) {
  Mesh mesh =
      blaming(job.input["mesh"], [&] { return MeshMaker(job, problem, options, whole).make(); });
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

}  // namespace sheaf::drivers::fem
