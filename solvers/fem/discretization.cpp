#include "sheaf/solvers/fem/detail/discretization.hpp"

#include <algorithm>

#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/fem/detail/node_order.hpp"
#include "sheaf/solvers/fem/detail/touching.hpp"
#include "sheaf/solvers/linear/detail/outcome.hpp"

namespace sheaf::detail {

inline Field not_negative(const Field& coefficient, int boundary) {
  const auto check = [boundary](double value) {
    if (value >= 0) return value;
    throw FemError(FemError::Part::boundary, boundary,
                   "the convection coefficient is negative: " + describe_number(value));
  };
  if (!coefficient.function) return check(coefficient.constant);
  const auto checked = [&coefficient, check](std::span<const double> points, double time,
                                             std::span<double> values) {
    std::ranges::transform(evaluate(coefficient, points, time), values.begin(), check);
  };
  return {checked, coefficient.changes_in_time};
}

template <class Exec>
Discretization<Exec>::Discretization(const Exec& exec, const Mesh& host, const FemProblem& problem,
                                     const FemOptions& options, FemResult& result)
    : problem_(problem),
      quadrature_(options.quadrature),
      components_(components_of(problem.physics)),
      block_materials_(assign_materials(host, problem, options.communicator)) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::Fem::mesh");
  for (const CellBlock& block : host.blocks) {
    const int least = exact_points(reference(block.element));
    if (quadrature_ != 0 && dimension_of(block.element) == host.dimension() &&
        (quadrature_ < least || quadrature_ > 12)) {
      throw FemError(FemError::Part::quadrature, -1,
                     "the quadrature of " + to_string(block.element) + " cells takes " +
                         std::to_string(least) + " to 12 points per axis, not " +
                         std::to_string(quadrature_) +
                         "; with fewer, some deformations would cost no energy");
    }
  }
  FemPlan& plan = result.plan;
  plan = {host.nodes(), host.cells(), host.nodes() * components_};
  const Communicator& comm = options.communicator;
  require_fem_fits(space_of<Exec>, host, 0, problem, options);
  const Kokkos::Timer cutting;
  const Mesh& own = part.emplace(host, comm).mesh();
  result.partition_seconds = cutting.seconds();
  for (std::size_t b = 0; b < own.blocks.size(); ++b) {
    if (own.blocks[b].nodes.empty()) block_materials_[b] = -1;
  }
  const int block = components_ * components_;
  mesh.emplace(exec, own, block_materials_);
  mesh->own_nodes = static_cast<int>(part->nodes.own());
  check_tangled(options.allow_tangled, plan);
  const Kokkos::Timer timer;
  around = cells_around_nodes(*mesh);
  graph_ = node_graph(*mesh, around);
  const int own_entries =
      download(exec, Vector<Exec, const int>(graph_.offsets.data() + mesh->own_nodes, 1))[0];
  result.pattern_seconds = timer.seconds();
  plan.entries = reduced(comm, Reduce::sum, std::int64_t{own_entries} * block);
  MeshSize size = size_of(own);
  size.pairs = graph_.entries();
  plan.bytes = require_analysis_fits(space_of<Exec>, size, size_of(host), plan_bands(options),
                                     problem, options);
  const Kokkos::Timer expanding;
  pattern_ = expand_pattern(exec, graph_, components_);
  exec.fence();
  result.pattern_seconds += expanding.seconds();

  set_up_boundaries(host, options.allow_free, result);
  probes = locate(own, problem.probes, comm);
}

template <class Exec>
void Discretization<Exec>::check_tangled(bool allowed, FemPlan& plan) const {
  const std::vector<int> own = mesh->tangled_cells();
  const std::int64_t count = reduced(communicator(), Reduce::sum, std::int64_t{std::ssize(own)});
  if (count == 0) return;
  std::string first;
  if (!own.empty()) {
    const auto [block, position] = mesh->origin(own.front());
    first = describe_cell(mesh->host, *block, position);
  }
  const std::int64_t teller = own.empty() ? communicator().size() : communicator().rank();
  broadcast(communicator(), first, static_cast<int>(reduced(communicator(), Reduce::min, teller)));
  const std::string fault = first + " is tangled: its Jacobian changes sign, as in " +
                            std::to_string(count) + " of the " + std::to_string(plan.cells) +
                            " cells. ";
  const std::string cure = "Gmsh mends curved cells with Mesh.HighOrderOptimize = 2";
  if (!allowed) {
    throw FemError(FemError::Part::mesh, -1,
                   fault + cure + "; 'allow_tangled: true' in 'mesh' solves it as it is");
  }
  plan.notes.push_back({"tangled_cells", fault + "Do not trust stresses or fluxes there. " + cure});
}

template <class Exec>
BandWidths Discretization<Exec>::plan_bands(const FemOptions& options) {
  const bool factored = options.solver.method == Method::cholesky;
  const bool half = options.storage == Storage::half_band;
  const bool banded = half || options.storage == Storage::full_band;
  if (!factored && !banded) return {};
  NodeGraph own{download(mesh->exec, graph_.offsets), download(mesh->exec, graph_.columns)};
  own.keep(mesh->own_nodes);
  BandWidths bands;
  if (banded) bands.storage = (half ? 1.0 : 2.0) * occupied_diagonals(own, components_);
  if (factored) {
    FactorOrder order = narrowest_order(own, mesh->host.points, components_);
    bands.factor = order.half_bandwidth + 1.0;
    factor_order = std::move(order.position);
  }
  return bands;
}

template <class Exec>
double Discretization<Exec>::factor_bytes(const FemOptions& options, const FemPlan& plan) const {
  if (!may_factor_sparse(options.solver.method)) return 0;
  const NodeGraph graph{download(mesh->exec, graph_.offsets), download(mesh->exec, graph_.columns)};
  SystemTraits system{space_of<Exec>,
                      communicator(),
                      static_cast<double>(plan.unknowns),
                      static_cast<double>(plan.entries),
                      12.0 * static_cast<double>(plan.entries),
                      plan.unknowns,
                      components_};
  if (problem_.time) system.solves = problem_.time->steps;
  return planned_factor_bytes(graph, part->nodes, system, options.solver);
}

template <class Exec>
void Discretization<Exec>::set_up_boundaries(const Mesh& whole, bool allow_free,
                                             FemResult& result) {
  std::vector<Patch> surface = part->whole_surface(exterior_faces(*mesh, around));
  const std::vector<std::vector<Patch>> boundaries = resolve_boundaries(whole, problem_, surface);
  for (Patch& patch : surface)
    result.surface.push_back({patch.element, std::move(patch.nodes), {}, {}});
  const Notes touching = notes_on_touching(whole, result.surface);
  result.plan.notes.insert(result.plan.notes.end(), touching.begin(), touching.end());
  const Constraints& held = constraints_.emplace(whole, problem_, boundaries);
  result.plan.fixed = std::ssize(held.unknowns);
  for (int k = 0; k < result.plan.fixed; ++k) {
    const int node = part->local(held.unknowns[k] / components_);
    if (node < 0) continue;
    fixed.push_back(node * components_ + held.unknowns[k] % components_);
    fixed_by.push_back(held.owners[k]);
    slots_.push_back(k);
  }
  const std::vector<double> values = held.values(0);  // finds conflicts
  datum = choose_datum(whole, problem_, boundaries, values, mesh->host.points, communicator());
  if (!problem_.time) {  // otherwise heat capacity holds every node
    try {
      check_supports(whole, problem_, part->whole_pieces(connected_pieces(mesh->exec, graph_)),
                     boundaries, held, touching);
    } catch (const FemError&) {
      if (!allow_free) throw;
      unsupported = std::current_exception();
    }
  }
  if (components_ > 1) motion_ = dominant_rigid_motion(whole, held.unknowns, values);

  sides_.resize(boundaries.size());
  for (int b = 0; b < std::ssize(boundaries); ++b) {
    const Boundary& boundary = problem_.boundaries[b];
    if (!boundary.loaded()) continue;
    for (const Patch& patch : boundaries[b])
      sides_[b].push_back(
          {mesh->add_cells(patch.element, part->local_cells(patch, b)), patch.outward});
    if (!boundary.convection) continue;
    for (const Side& side : sides_[b])  // only to check it
      add_load(*mesh, side.cells, {not_negative(boundary.convection->coefficient, b), 0, 1},
               {nullptr, 1, 0});
  }
}

template <class Exec>
std::vector<double> Discretization<Exec>::fixed_values(double time) const {
  const std::vector<double> all = constraints_->values(time);
  std::vector<double> values(slots_.size());
  std::ranges::transform(slots_, values.begin(), [&](int slot) { return all[slot] - datum; });
  for (std::size_t k = 0; motion_ && k < values.size(); ++k) {
    values[k] -=
        motion_->at(point_of(mesh->host.points, fixed[k] / components_), fixed[k] % components_);
  }
  return values;
}

template <class Exec>
void Discretization<Exec>::add_datum(double time, std::vector<double>& values) const {
  for (double& value : values) value += datum;
  if (!motion_) return;
  for (std::int64_t i = 0; i < std::ssize(values); ++i)
    values[i] += motion_->at(point_of(mesh->host.points, i / components_), i % components_);
  const std::vector<double> exact = constraints_->values(time);
  for (std::size_t k = 0; k < fixed.size(); ++k) values[fixed[k]] = exact[slots_[k]];
}

/// coefficient * (ambient - datum)
inline Field inflow(const Convection& convection, double datum) {
  const auto& [coefficient, ambient] = convection;
  if (!coefficient.function && !ambient.function)
    return coefficient.constant * (ambient.constant - datum);
  const auto product = [&convection, datum](std::span<const double> points, double time,
                                            std::span<double> values) {
    std::ranges::transform(evaluate(convection.coefficient, points, time),
                           evaluate(convection.ambient, points, time), values.begin(),
                           [datum](double h, double outside) { return h * (outside - datum); });
  };
  return {product, coefficient.changes_in_time || ambient.changes_in_time};
}

template <class Exec>
CsrMatrix<Exec> Discretization<Exec>::matrix(double time, double stiffness_weight,
                                             double mass_weight) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::Fem::assemble");
  const Kokkos::Timer timer;
  const auto values =
      zeros<double>(mesh->exec, "sheaf::CsrMatrix::values", pattern_.columns.size());
  add_stiffness(*mesh, around, graph_, problem_,
                {quadrature_, stiffness_weight * problem_.thickness}, values);
  stiffness_seconds += timer.seconds();
  for (std::size_t b = 0; b < sides_.size(); ++b) {
    const auto& convection = problem_.boundaries[b].convection;
    for (const Side& side : sides_[b]) {
      if (convection)
        add_mass(*mesh, side.cells,
                 {not_negative(convection->coefficient, static_cast<int>(b)), time,
                  stiffness_weight * depth(side.cells)},
                 graph_, values);
    }
  }
  for (std::size_t b = 0; mass_weight != 0 && b < block_materials_.size(); ++b) {
    if (block_materials_[b] < 0) continue;
    const Field capacity(problem_.materials[block_materials_[b]].heat_capacity);
    add_mass(*mesh, mesh->blocks[b], {capacity, time, mass_weight * problem_.thickness}, graph_,
             values);
  }
  return {pattern_.row_offsets, pattern_.columns, values};
}

/// Puts each entry of a scalar matrix on the diagonal of its block in expand_pattern's layout.
template <class Exec>
Vector<Exec> times_identity(const Exec& exec, const Graph<Exec>& graph, const Vector<Exec>& scalar,
                            int n) {
  const auto values = zeros<double>(exec, "sheaf::CsrMatrix::values", scalar.size() * n * n);
  Kokkos::parallel_for(
      "sheaf::Fem::times_identity", Range<Exec>(exec, 0, graph.rows()),
      KOKKOS_LAMBDA(std::int64_t node) {
        const int begin = graph.offsets(node);
        const int length = graph.offsets(node + 1) - begin;
        for (int c = 0; c < n; ++c) {
          for (int k = 0; k < length; ++k)
            values(n * (n * begin + c * length + k) + c) = scalar(begin + k);
        }
      });
  exec.fence();
  return values;
}

template <class Exec>
CsrMatrix<Exec> Discretization<Exec>::mass() {
  const Kokkos::Profiling::ScopedRegion region("sheaf::Fem::assemble");
  const auto scalar = zeros<double>(mesh->exec, "sheaf::CsrMatrix::values", graph_.entries());
  for (std::size_t b = 0; b < block_materials_.size(); ++b) {
    if (block_materials_[b] < 0) continue;
    const Material& material = problem_.materials[block_materials_[b]];
    const Field density(components_ == 1 ? material.heat_capacity : material.density);
    if (!(density.constant > 0 && std::isfinite(density.constant))) {
      throw FemError(FemError::Part::material, block_materials_[b],
                     std::string("a mass needs a positive ") +
                         (components_ == 1 ? "heat capacity" : "density") + ", not " +
                         describe_number(density.constant));
    }
    add_mass(*mesh, mesh->blocks[b], {density, 0, problem_.thickness}, graph_, scalar);
  }
  return {pattern_.row_offsets, pattern_.columns,
          components_ == 1 ? scalar : times_identity(mesh->exec, graph_, scalar, components_)};
}

template <class Exec>
void Discretization<Exec>::add_loads(double time, double weight, double level,
                                     const Vector<Exec>& f, FemResult& result) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::Fem::loads");
  const auto add = [&](const Cells& cells, const Field& field, double scale, int component,
                       std::array<double, 3>& total) {
    const auto added =
        add_load(*mesh, cells, {field, time, weight * scale}, {f.data(), components_, component});
    for (int c = 0; c < 3; ++c) total[c] += added[c] / weight;
  };
  result.source = {};
  for (std::size_t b = 0; b < block_materials_.size(); ++b) {
    if (block_materials_[b] < 0) continue;
    const std::vector<Field>& source = problem_.materials[block_materials_[b]].source;
    for (int c = 0; c < std::ssize(source); ++c)
      add(mesh->blocks[b], source[c], problem_.thickness, c, result.source);
  }

  result.boundaries.assign(sides_.size(), {});
  for (std::size_t b = 0; b < sides_.size(); ++b) {
    const Boundary& boundary = problem_.boundaries[b];
    std::array<double, 3>& total = result.boundaries[b].load;
    double measure = 0;
    for (const Side& side : sides_[b]) {
      if (!boundary.force.empty())
        measure += add_load(*mesh, side.cells, {Field(1), time, 1}, {nullptr, 1, 0})[0];
    }
    if (!boundary.force.empty()) measure = reduced(communicator(), Reduce::sum, measure);
    for (const auto& [cells, outward] : sides_[b]) {
      for (int c = 0; c < std::ssize(boundary.traction); ++c)
        add(cells, boundary.traction[c], depth(cells), c, total);
      for (int c = 0; c < std::ssize(boundary.force); ++c)
        add(cells, boundary.force[c], 1 / measure, c, total);
      if (boundary.pressure) add(cells, *boundary.pressure, -outward * depth(cells), -1, total);
      if (const auto& convection = boundary.convection)
        add(cells, inflow(*convection, level), depth(cells), 0, total);
    }
    if (!sides_[b].empty()) reduce_all(communicator(), Reduce::sum, total);
  }
  reduce_all(communicator(), Reduce::sum, result.source);
}

template <class Exec>
double dot(const Exec& exec, const Vector<Exec>& a, const Vector<Exec>& b, const Ghosts& nodes) {
  double result = 0;
  Kokkos::parallel_reduce(
      "sheaf::Fem::dot", Range<Exec>(exec, 0, a.size() == 0 ? 0 : nodes.own()),
      KOKKOS_LAMBDA(std::int64_t i, double& sum) { sum += a(i) * b(i); }, result);
  return reduced(nodes.communicator(), Reduce::sum, result);
}

template <class Exec>
void Discretization<Exec>::integrate(double time, const Vector<Exec>& u, FemResult& result) {
  const Exec& exec = mesh->exec;
  const auto weights = zeros<double>(exec, "sheaf::Fem::weights", components_ == 1 ? u.size() : 0);
  const LoadTarget target{components_ == 1 ? weights.data() : nullptr, 1, 0};
  for (const Cells& cells : mesh->parts)
    result.measure += add_load(*mesh, cells, {Field(1), time, 1}, target)[0];
  result.measure = reduced(communicator(), Reduce::sum, result.measure);
  result.integral = dot(exec, weights, u, part->nodes) + datum * result.measure;
  for (std::size_t b = 0; b < sides_.size(); ++b) {
    const auto& convection = problem_.boundaries[b].convection;
    if (!convection) continue;
    fill(exec, weights, 0);
    for (const Side& side : sides_[b])
      add_load(*mesh, side.cells, {convection->coefficient, time, depth(side.cells)}, target);
    result.boundaries[b].load[0] -= dot(exec, weights, u, part->nodes);
  }
}

template class Discretization<Instance>;

}  // namespace sheaf::detail
