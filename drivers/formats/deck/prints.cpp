#include <numbers>
#include <utility>

#include "sheaf/formats/deck/detail/step_problem.hpp"
#include "sheaf/formats/detail/fields.hpp"
#include "sheaf/kernels/ranks/detail/collectives.hpp"

namespace sheaf::formats::detail::deck {

using namespace sheaf::detail;

namespace {

using Values = std::vector<double>;

constexpr std::size_t values_per_point = 12;

std::string table_of(const std::string& variable) {
  static const std::map<std::string, std::string> names{{"U", "displacements"},
                                                        {"V", "velocities"},
                                                        {"RF", "forces"},
                                                        {"NT", "temperatures"},
                                                        {"RFL", "heat_flows"},
                                                        {"S", "stresses"},
                                                        {"E", "strains"},
                                                        {"HFL", "fluxes"},
                                                        {"PEEQ", "plastic_strains"},
                                                        {"ENER", "energy_densities"},
                                                        {"ELSE", "energies"},
                                                        {"EVOL", "volumes"}};
  return names.at(variable);
}

bool is_thermal(const std::string& variable) {
  return variable == "NT" || variable.ends_with("FL");
}

Point along(const std::array<Point, 3>& axes, const Point& vector) {
  return {dot(axes[0], vector), dot(axes[1], vector), dot(axes[2], vector)};
}

Values tensor_along(const std::array<Point, 3>& axes, const double* t) {
  const std::array<Point, 3> rows{{{t[0], t[3], t[5]}, {t[3], t[1], t[4]}, {t[5], t[4], t[2]}}};
  Values turned;
  for (const auto& [i, j] : {std::pair{0, 0}, {1, 1}, {2, 2}, {0, 1}, {1, 2}, {0, 2}})
    turned.push_back(dot(axes[i], along(rows, axes[j])));
  return turned;
}

double value_of(const StepProblem& step, const Freedom& freedom, const Values& nodal, double time,
                bool with_givens) {
  if (const std::optional<double> gauged = step.gauged(freedom, nodal)) return *gauged;
  const std::optional<Form> form = step.form(freedom, true);
  if (!form) return NAN;
  double sum = with_givens ? value_at(step.prescribed(*form), time) : 0;
  for (const auto& [node, component, weight] : form->terms)
    sum += weight * nodal[std::int64_t{node} * step.components + component];
  return sum;
}

/// That each of an element's integration points stands for.
Values volumes_of(const StepProblem& step, int cell) {
  const Geometry& geometry = *step.model.geometry;
  const ElementType& type = geometry.type_of(cell);
  const Reference& element = reference(type.element);
  const std::vector<Point> places = geometry.points_of(geometry.nodes_of(cell));
  const std::vector<Point> points = integration_points(type);
  Values volumes = integration_weights(type);
  for (std::size_t p = 0; p < points.size(); ++p) {
    const double depth = step.problem.axisymmetric
                             ? 2 * std::numbers::pi * element.map(places, points[p])[0]
                             : step.problem.thickness;
    const Point third =
        element.dimension == 3 ? element.map(places, points[p], 2) : Point{0, 0, depth};
    volumes[p] *= std::abs(
        dot(cross(element.map(places, points[p], 0), element.map(places, points[p], 1)), third));
  }
  return volumes;
}

/// By the deck's nodes: what the cells and springs ask of each. The node of a coupling has the sum
/// over its group.
std::vector<Point> forces_of(const StepProblem& step, const Values& cell_forces,
                             const Values& displacement, double time) {
  const Model& model = step.model;
  std::vector<Point> forces(model.geometry->points.size());
  for (std::size_t k = 0; k < cell_forces.size(); ++k)
    forces[model.body->in_deck[k / step.components]][k % step.components] = cell_forces[k];
  if (step.step.thermal) return forces;
  for (const auto& [cell, spring] : model.properties->springs) {
    double stretch = 0;
    for (const auto& [freedom, weight] : spring.terms)
      stretch += weight * value_of(step, freedom, displacement, time, true);
    for (const auto& [freedom, weight] : spring.terms) {
      if (freedom.second < 3)
        forces[freedom.first][freedom.second] += spring.stiffness * stretch * weight;
    }
  }
  const auto place_of = [&](int node) {
    Point place = model.geometry->points[node];
    for (int c = 0; c < step.components && step.problem.large_deflection; ++c)
      place[c] += value_of(step, {node, c}, displacement, time, true);
    return place;
  };
  for (const Mpc& mpc : model.properties->mpcs) {
    if (mpc.kind != "MEANROT") continue;
    const std::span around = std::span(mpc.nodes).first(mpc.nodes.size() - 1);
    Point centre{};
    for (const int node : around)
      centre = plus(centre, place_of(node), 1.0 / static_cast<double>(around.size()));
    for (const int node : around)
      forces[mpc.nodes.back()][0] += dot(cross(minus(place_of(node), centre), forces[node]),
                                         unit(model.geometry->points[mpc.nodes.back()]));
  }
  for (const Coupling& coupling : model.properties->couplings) {
    if (coupling.node < 0 || model.body->in_mesh[coupling.node] >= 0) continue;
    for (const auto& [node, weight] : coupling.weights) {
      if (model.body->in_mesh[node] < 0) continue;
      forces[coupling.node] = plus(forces[coupling.node], forces[node]);
      if (coupling.rotation_node < 0) continue;
      const Point arm = minus(place_of(node), place_of(coupling.node));
      forces[coupling.rotation_node] =
          plus(forces[coupling.rotation_node], cross(arm, forces[node]));
    }
  }
  return forces;
}

}  // namespace

void Printer::prepare(const StepProblem& step, FemOptions& options) {
  for (const Print& print : step.step.conditions.node_prints)
    options.nodal_forces |= std::ranges::any_of(
        print.variables, [](const std::string& name) { return name.starts_with("RF"); });
  if (step.step.conditions.element_prints.empty()) return;
  options.details |= std::ranges::any_of(step.step.conditions.element_prints, &Print::body_totals);
  // Types of one shape may differ in their points, so each shape gets those of all, type after
  // type.
  for (const ElementType& type : step.model.geometry->types) {
    if (type.of_body())
      std::ranges::copy(integration_points(type),
                        std::back_inserter(options.cell_points[type.element]));
  }
}

void Printer::print(const StepProblem& step, const FemState& state, bool last,
                    const Communicator& ranks) {
  const AnalysisType type = step.step.analysis.type;
  const bool timed = type == AnalysisType::statics || type == AnalysisType::dynamic;
  step_ = step.step.number;
  const bool single = type == AnalysisType::statics && !step.step.transient && !step.in_increments;
  increment_ = state.step + (type == AnalysisType::harmonic || single ? 1 : 0);
  const double elapsed =
      step.step.transient ? state.time : step.step.period * (single ? 1 : state.time);
  time_ = timed ? step.step.start + elapsed : state.time;
  const bool periodic = step.step.analysis.harmonics > 0;
  frequency_ = periodic ? state.time : 0;
  if (periodic) time_ = state.instant / state.time;
  const double load_time = periodic ? state.instant : state.time;
  part_ = type != AnalysisType::harmonic || periodic ? "" : state.imaginary ? "imaginary" : "real";
  const std::vector<double>& times = step.step.print_times;
  const auto due = [&](const Print& print) {
    if (last || times.empty() || !step.in_increments) return last || increment_ % print.every == 0;
    return std::ranges::lower_bound(times, state.time - 1e-9) !=
           std::ranges::lower_bound(times, state.time + 1e-9);
  };
  const auto whole = [&](const Values& own) {
    return own.empty() ? own : on_whole_mesh(state, own, step.components, ranks);
  };
  const Conditions& conditions = step.step.conditions;
  if (std::ranges::any_of(conditions.node_prints, due)) {
    const Values values = whole(state.values);
    const Values velocity = whole(state.velocity);
    const Values cell_forces = whole(state.forces);
    Values forces;
    for (const Point& force : cell_forces.empty() ? std::vector<Point>()
                                                  : forces_of(step, cell_forces, values, load_time))
      std::ranges::copy(force, std::back_inserter(forces));
    for (const Print& print : conditions.node_prints) {
      for (const std::string& variable : print.variables) {
        const Values& nodal = variable.starts_with("RF") ? forces
                              : variable == "V"          ? velocity
                                                         : values;
        if (due(print) && is_thermal(variable) == step.step.thermal && !nodal.empty())
          print_nodes(step, print, variable, nodal, load_time);
      }
    }
  }
  for (const Print& print : conditions.element_prints) {
    if (due(print) && print.body_totals && !step.step.thermal)
      add("totals", print, "total", 0,
          std::array{state.strain_energy, state.kinetic_energy, state.volume});
    if (due(print) && !print.variables.empty()) print_cells(step, print, state, ranks);
  }
}

void Printer::print_nodes(const StepProblem& step, const Print& print, const std::string& variable,
                          const Values& nodal, double time) {
  const std::size_t width = step.step.thermal ? 1 : 3;
  const bool force = variable.starts_with("RF");
  const bool with_givens = variable != "V" && part_ != "imaginary";
  Point total{};
  for (const int node : print.items) {
    Point values{};
    for (std::size_t c = 0; c < width; ++c) {
      values[c] = force ? nodal[std::size_t{3} * node + c]
                        : value_of(step, {node, step.step.thermal ? temperature_freedom : c}, nodal,
                                   time, with_givens);
    }
    total = plus(total, values);
    if (width == 3 && !print.global && step.model.properties->transform_of.contains(node))
      values = along(step.axes_of(node), values);
    if (print.rows)
      add(table_of(variable), print, step.model.geometry->label(step.model.geometry->nodes, node),
          0, std::span(values).first(width));
  }
  if (print.totals && force)
    add(table_of(variable), print, "total", 0, std::span(total).first(width));
}

void Printer::print_cells(const StepProblem& step, const Print& print, const FemState& state,
                          const Communicator& ranks) {
  const Geometry& geometry = *step.model.geometry;
  const Mesh& mesh = state.piece ? state.piece->mesh : step.model.body->mesh;
  std::vector<std::vector<Point>> points;
  std::vector<std::size_t> offsets;
  std::map<Element, std::size_t> counts;
  for (const ElementType& type : geometry.types) {
    points.push_back(type.of_body() ? integration_points(type) : std::vector<Point>());
    offsets.push_back(
        std::exchange(counts[type.element], counts[type.element] + points.back().size()));
  }
  struct Record {
    int cell;
    int point;
    double plastic_strain;
    double energy;
    std::array<double, values_per_point> values;
  };
  std::vector<Record> records;
  for (std::size_t b = 0; b < state.at_points.size(); ++b) {
    const CellBlock& block = mesh.blocks[b];
    for (std::int64_t k = 0; !state.at_points[b].empty() && k < block.cells(); ++k) {
      const int cell = geometry.elements.positions.at(block.tags[k]);
      if ((state.piece && block.nodes[k * nodes_of(block.element)] >= state.piece->own_nodes) ||
          !std::ranges::binary_search(print.items, cell))
        continue;
      const int type = geometry.cells[cell].type;
      for (int p = 0; p < std::ssize(points[type]); ++p) {
        const std::size_t at = k * counts[block.element] + offsets[type] + p;
        const double plastic = state.plastic_at_points.empty() ? 0 : state.plastic_at_points[b][at];
        std::copy_n(&state.at_points[b][at * values_per_point], values_per_point,
                    records.emplace_back(Record{cell, p, plastic, state.energy_at_points[b][at]})
                        .values.begin());
      }
    }
  }
  records = gathered(ranks, std::move(records), 0);
  std::ranges::stable_sort(records, {}, &Record::cell);
  std::vector<int> cells;
  Values energies;
  for (const auto& [cell, point, plastic_strain, energy, values] : records) {
    if (point == 0) cells.push_back(cell);
    energies.push_back(energy);
    const Region& region = step.region_of(cell);
    Point place{};
    if (region.material.axes.cylinder) {
      place = reference(geometry.type_of(cell).element)
                  .map(geometry.points_of(geometry.nodes_of(cell)),
                       points[geometry.cells[cell].type][point]);
    }
    const std::array<Point, 3> axes = (print.global ? Axes() : region.material.axes).at(place);
    const Point flux = along(axes, {values[0], values[1], values[2]});
    for (const std::string& variable : print.variables) {
      if (is_thermal(variable) != step.step.thermal || variable == "ELSE" || variable == "EVOL")
        continue;
      add(table_of(variable), print, geometry.label(geometry.elements, cell), point + 1,
          variable == "PEEQ"   ? Values{plastic_strain}
          : variable == "ENER" ? Values{energy}
          : step.step.thermal  ? Values(flux.begin(), flux.end())
                               : tensor_along(axes, &values[variable == "S" ? 0 : 6]));
    }
  }
  if (!cells.empty()) print_sums(step, print, cells, energies);
}

/// Over each undeformed element, and over all. `energies` are per volume, at their points in turn.
void Printer::print_sums(const StepProblem& step, const Print& print, const std::vector<int>& cells,
                         const Values& energies) {
  const Geometry& geometry = *step.model.geometry;
  for (const std::string& variable : print.variables) {
    if (variable != "EVOL" && (variable != "ELSE" || step.step.thermal)) continue;
    double total = 0;
    auto energy = energies.begin();
    for (const int cell : cells) {
      double sum = 0;
      for (const double volume : volumes_of(step, cell))
        sum += volume * (variable == "ELSE" ? *energy++ : 1);
      if (print.rows)
        add(table_of(variable), print, geometry.label(geometry.elements, cell), 0, {&sum, 1});
      total += sum;
    }
    if (print.totals) add(table_of(variable), print, "total", 0, {&total, 1});
  }
}

void Printer::add(const std::string& table, const Print& print, std::string label, int point,
                  std::span<const double> values) {
  Rows& rows = rows_[table];
  rows.steps.push_back(step_);
  rows.increments.push_back(increment_);
  rows.times.push_back(time_);
  rows.frequencies.push_back(frequency_);
  rows.parts.push_back(part_);
  rows.sets.push_back(print.set);
  rows.labels.push_back(std::move(label));
  if (point > 0) rows.points.push_back(point);
  rows.values.resize(values.size());
  for (std::size_t c = 0; c < values.size(); ++c) rows.values[c].push_back(values[c] + 0.0);
}

std::map<std::string, ResultTable> Printer::tables() && {
  std::map<std::string, ResultTable> all;
  for (auto& [name, rows] : rows_) {
    ResultTable& table = all[name];
    table.push_back({"step", std::move(rows.steps)});
    table.push_back({"increment", std::move(rows.increments)});
    table.push_back({"time", std::move(rows.times)});
    if (std::ranges::max(rows.frequencies) > 0)
      table.push_back({"frequency", std::move(rows.frequencies)});
    if (std::ranges::count(rows.parts, "real") > 0)
      table.push_back({"part", std::move(rows.parts)});
    table.push_back({"set", std::move(rows.sets)});
    table.push_back({rows.points.empty() && !among(name, {"totals", "energies", "volumes"})
                         ? "node"
                         : "element",
                     std::move(rows.labels)});
    if (!rows.points.empty()) table.push_back({"point", std::move(rows.points)});
    const std::size_t width = rows.values.size();
    constexpr std::array totals{"strain_energy", "kinetic_energy", "volume"};
    constexpr std::array components{"xx", "yy", "zz", "xy", "yz", "xz"};
    for (std::size_t c = 0; c < width; ++c)
      table.push_back({name == "totals" ? totals[c]
                       : width == 1     ? "value"
                                        : std::string(components[c], width == 3 ? 1 : 2),
                       std::move(rows.values[c])});
  }
  return all;
}

}  // namespace sheaf::formats::detail::deck
