#include "sheaf/solvers/fem/detail/discretization.hpp"

#include <algorithm>

#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/fem/detail/mesh_spread.hpp"
#include "sheaf/solvers/fem/detail/node_order.hpp"
#include "sheaf/solvers/fem/detail/touching.hpp"
#include "sheaf/solvers/linear/detail/outcome.hpp"

namespace sheaf::detail {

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
  const MeshSpread* spread = host.spread.get();
  const std::int64_t nodes = spread != nullptr ? spread->nodes.total() : host.nodes();
  plan = {nodes, spread != nullptr ? spread->cells : host.cells(), nodes * components_};
  plan.notes = check_nonlinear(host, problem);
  const Communicator& comm = options.communicator;
  require_fem_fits(space_of<Exec>, host, 0, problem, options);
  if (spread != nullptr && needs_whole_mesh(problem, host))
    throw FemError(FemError::Part::mesh, -1,
                   "joints, a heat analysis, values by node and conditions on regions need the "
                   "whole mesh, not one in parts");
  Joints joints = find_joints(host, problem, plan.notes);
  const Kokkos::Timer cutting;
  const Mesh& own = part.emplace(host, comm,
                                 comm.size() > 1 ? joined_nodes(joints, problem)
                                                 : std::vector<std::vector<int>>())
                        .mesh();
  result.partition_seconds = cutting.seconds();
  block_materials_.resize(own.blocks.size());  // an outline may have gained boundary groups
  for (std::size_t b = 0; b < own.blocks.size(); ++b) {
    if (own.blocks[b].nodes.empty()) block_materials_[b] = -1;
  }
  const int block = components_ * components_;
  mesh.emplace(exec, own, block_materials_);
  mesh->own_nodes = static_cast<int>(part->nodes.own());
  mesh->revolved = problem.axisymmetric;
  body.emplace(*mesh, problem, block_materials_, quadrature_);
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
  plan.bytes = require_analysis_fits(
      space_of<Exec>, size,
      spread != nullptr ? MeshSize{static_cast<double>(nodes), 0, 0} : size_of(host),
      plan_bands(options), problem, options);
  const Kokkos::Timer expanding;
  pattern_ = expand_pattern(exec, graph_, components_);
  exec.fence();
  result.pattern_seconds += expanding.seconds();

  set_up_boundaries(std::move(joints), options, result);
  probes = locate_probes(own, problem.probes, comm);
  check_inertia();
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
  system.solves =
      problem_.time ? problem_.time->steps : std::max<double>(1, problem_.load_cases.size());
  return planned_factor_bytes(graph, part->nodes, system, options.solver);
}

template <class Exec>
void Discretization<Exec>::check_inertia() const {
  const auto weighs = [](const BodyLoads& given) {
    return !given.gravity.empty() || given.rotation;
  };
  const AnalysisType type = problem_.analysis.type;
  const bool moves = type != AnalysisType::statics && type != AnalysisType::buckling;
  if (!moves && !weighs(problem_.loads) &&
      std::ranges::none_of(problem_.load_cases, weighs, &LoadCase::loads) &&
      std::ranges::none_of(problem_.load_steps, weighs, &LoadCase::loads))
    return;
  for (const int b : body->blocks())
    (void)inertia_of(problem_, block_materials_[b],
                     moves ? "this analysis" : "gravity or rotation");
}

template <class Exec>
void Discretization<Exec>::set_up_boundaries(Joints joints, const FemOptions& options,
                                             FemResult& result) {
  const Mesh& whole = part->whole();
  std::vector<Patch> surface = whole.spread ? whole.spread->surface : exterior_faces(*mesh, around);
  if (part->piece && !whole.spread)
    surface = gathered_surface(surface, *part->piece, communicator());
  const std::vector<std::vector<Patch>> boundaries = resolve_boundaries(whole, problem_, surface);
  for (Patch& patch : surface)
    result.surface.push_back({patch.element, std::move(patch.nodes), {}, {}});
  const Notes touching =
      joints.equations.empty() ? notes_on_touching(whole, result.surface) : Notes();
  result.plan.notes.insert(result.plan.notes.end(), touching.begin(), touching.end());
  constraints_.emplace(whole, problem_, boundaries, std::move(joints));
  if (std::set<int> overheld = overheld_groups(whole, *constraints_, components_);
      !overheld.empty()) {
    Notes repeated;
    constraints_.emplace(whole, problem_, boundaries,
                         find_joints(whole, problem_, repeated, std::move(overheld)));
  }
  const Constraints& held = *constraints_;
  result.plan.fixed = std::ssize(held.unknowns);
  result.plan.notes.insert(result.plan.notes.end(), held.notes.begin(), held.notes.end());
  localize();
  const std::vector<double> values = held.values(0);  // finds conflicts
  plainly_held =
      held.links.equations.empty() && held.links.nonlinear.empty() && problem_.springs.empty() &&
      !problem_.axisymmetric &&
      std::ranges::all_of(problem_.boundaries, [](const Boundary& b) { return b.spring.empty(); });
  levels = levels_of(whole, problem_, boundaries, values, held.owners, mesh->host.points,
                     communicator());
  if (held.links.equations.empty() && problem_.springs.empty() &&
      problem_.analysis.type == AnalysisType::statics)
    datum = levels.datum;
  if (levels.lowest < problem_.absolute_zero &&
      std::ranges::any_of(
          problem_.boundaries, [](const Boundary& b) { return b.radiation.has_value(); })) {
    throw FemError(FemError::Part::boundary, -1,
                   "radiation needs absolute temperatures, but " + describe_number(levels.lowest) +
                       " is below absolute zero, " + describe_number(problem_.absolute_zero) +
                       "; in degrees Celsius, give 'absolute_zero: -273.15'");
  }
  try {
    check_held(boundaries, touching);
  } catch (const FemError&) {
    if (!options.allow_free) throw;
    unsupported = std::current_exception();
  }
  if (components_ > 1 && plainly_held && problem_.analysis.type == AnalysisType::statics &&
      !is_nonlinear(problem_))
    motion_ = dominant_rigid_motion(whole, held.unknowns, values);
  loads.emplace(*body, *part, boundaries);
  if (options.details) result.marks = marks_of(whole, problem_, boundaries, held);
}

template <class Exec>
void Discretization<Exec>::check_held(const std::vector<std::vector<Patch>>& boundaries,
                                      const Notes& touching) {
  if (problem_.time && problem_.physics == Physics::heat) return;  // heat capacity holds every node
  if (std::ranges::any_of(problem_.materials, [](const Material& m) {
        return !m.source.empty() && m.source[0].of_temperature;
      }))
    return;  // and so may a sink
  const std::vector<int> pieces = part->whole_pieces(connected_pieces(mesh->exec, graph_));
  const AnalysisType type = problem_.analysis.type;
  const bool must = type == AnalysisType::statics || type == AnalysisType::buckling ||
                    (type == AnalysisType::modes && problem_.large_deflection);
  // Supports hold the body where it stands.
  std::optional<Mesh> moved;
  if (plainly_held && problem_.large_deflection && problem_.start &&
      !problem_.start->displacement.empty()) {
    const std::vector<double>& u = problem_.start->displacement;
    moved = part->whole();
    for (std::size_t k = 0; k < u.size(); ++k)
      moved->points[k / components_ * 3 + k % components_] += u[k];
  }
  if (must && plainly_held)
    return check_supports(moved ? *moved : part->whole(), problem_, pieces, boundaries,
                          *constraints_, touching);
  const FreeMotions free =
      detail::free_motions(part->whole(), problem_, pieces, boundaries, *constraints_);
  free_motions = free.count;
  if (!must || free.count == 0) return;
  const Notes& ties = constraints_->notes;
  throw FemError(FemError::Part::boundary, -1,
                 free.first + (ties.empty() ? "" : ". Note that " + ties[0].text));
}

template <class Exec>
void Discretization<Exec>::localize() {
  const Constraints& held = *constraints_;
  const auto local = [&](int unknown) {
    const int node = part->local(unknown / components_);
    return node < 0 ? -1 : node * components_ + unknown % components_;
  };
  std::vector<MatrixEntry> weights;
  for (std::size_t k = 0; k < held.unknowns.size(); ++k) {
    const int row = local(held.unknowns[k]);
    if (row < 0) continue;
    fixed.push_back(row);
    slots.push_back(static_cast<int>(k));
    if (k < held.plain()) continue;
    for (const auto& [unknown, weight] : held.followers[k - held.plain()])
      weights.push_back({row, local(unknown), weight});
  }
  const std::int64_t rows = mesh->host.nodes() * components_;
  if (!weights.empty()) reduction = Reduction<Exec>(mesh->exec, rows, std::move(weights));
  springs_ = matrix_of_links(problem_.springs, &Spring::stiffness);
}

template <class Exec>
template <class Link>
CsrMatrix<Exec> Discretization<Exec>::matrix_of_links(const std::vector<Link>& links,
                                                      double Link::* factor) const {
  const auto local = [&](const NodeTerm& term) {
    return part->local(term.node) * components_ + term.component;
  };
  std::vector<MatrixEntry> entries;
  for (const Link& link : links) {
    if (part->local(link.terms[0].node) < 0) continue;
    for (const NodeTerm& a : link.terms) {
      for (const NodeTerm& b : link.terms)
        entries.push_back({local(a), local(b), link.*factor * a.weight * b.weight});
    }
  }
  if (entries.empty()) return {};
  return matrix_of(mesh->exec, mesh->host.nodes() * components_, std::move(entries));
}

template <class Exec>
CsrMatrix<Exec> Discretization<Exec>::dashpots() const {
  const CsrMatrix<Exec> all = matrix_of_links(problem_.dashpots, &Dashpot::coefficient);
  return all.rows() == 0 ? all : reduction.matrix(all);
}

template <class Exec>
std::vector<double> Discretization<Exec>::fixed_values(double time, double factor) const {
  const std::vector<double> all = constraints_->values(time, factor);
  std::vector<double> values(slots.size());
  std::ranges::transform(slots, values.begin(), [&](int slot) { return all[slot] - datum; });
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
  for (std::size_t k = 0; k < fixed.size(); ++k) values[fixed[k]] = exact[slots[k]];
}

template <class Exec>
Vector<Exec> Discretization<Exec>::zero_entries(bool scalar) const {
  return zeros<double>(mesh->exec, "sheaf::CsrMatrix::values",
                       scalar ? graph_.entries() : pattern_.columns.size());
}

template <class Exec>
void Discretization<Exec>::add_spread(std::size_t boundary, double total,
                                      const Vector<Exec>& scalar, bool lumped) {
  for (const auto& side : loads->sides(boundary))
    add_mass(*mesh, side.cells, {Field(total), 0, 1 / loads->measure(boundary)}, graph_, scalar,
             lumped);
}

template <class Exec>
CsrMatrix<Exec> Discretization<Exec>::matrix(double time, double stiffness_weight,
                                             double mass_weight) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::Fem::assemble");
  const Kokkos::Timer timer;
  const Vector<Exec> values = zero_entries();
  if (body->tuned_stiffness())
    add_stiffness(*mesh, around, graph_, problem_,
                  {quadrature_, stiffness_weight * problem_.thickness}, values);
  body->add_stiffness(graph_, stiffness_weight, values);
  stiffness_seconds += timer.seconds();
  for (std::size_t b = 0; b < problem_.boundaries.size(); ++b) {
    const Boundary& boundary = problem_.boundaries[b];
    for (const auto& side : loads->sides(b)) {
      if (!boundary.convection) break;
      add_mass(*mesh, side.cells,
               {not_negative(boundary.convection->coefficient, static_cast<int>(b)), time,
                stiffness_weight * loads->depth(side.cells)},
               graph_, values);
    }
  }
  add_ground_springs(stiffness_weight, values);
  if (mass_weight != 0) add_body_mass(mass_weight, values);
  const CsrMatrix<Exec> a = matrix_with(values);
  return springs_.rows() == 0 ? a : add_matrices(mesh->exec, 1, a, stiffness_weight, springs_);
}

template <class Exec>
void Discretization<Exec>::add_ground_springs(double weight, const Vector<Exec>& values) {
  for (std::size_t b = 0; b < problem_.boundaries.size(); ++b) {
    const std::vector<double>& spring = problem_.boundaries[b].spring;
    if (spring.empty()) continue;
    const Vector<Exec> scalar = zero_entries(true);
    add_spread(b, weight, scalar, false);
    std::array<Point, 3> each{};
    for (std::size_t c = 0; c < spring.size(); ++c) each[c][c] = spring[c];
    add_to_blocks(mesh->exec, graph_, scalar, each, components_, values);
  }
}

template <class Exec>
CsrMatrix<Exec> Discretization<Exec>::springs() {
  if (std::ranges::all_of(problem_.boundaries, [](const Boundary& b) { return b.spring.empty(); }))
    return springs_;
  const Vector<Exec> values = zero_entries();
  add_ground_springs(1, values);
  const CsrMatrix<Exec> a = matrix_with(values);
  return springs_.rows() == 0 ? add_matrices(mesh->exec, 1, a, 0, a)
                              : add_matrices(mesh->exec, 1, a, 1, springs_);
}

template <class Exec>
void Discretization<Exec>::add_body_mass(double weight, const Vector<Exec>& scalar) {
  const MassMatrix kind = problem_.analysis.mass;
  for (const int b : body->blocks()) {
    const Cells& cells = mesh->blocks[b];
    const Field density = inertia_of(problem_, block_materials_[b], "a mass");
    // Alone, the reduced rule would leave some motions without mass.
    const bool reduced =
        kind == MassMatrix::reduced &&
        formulation_of(problem_, block_materials_[b], cells.element) == Formulation::reduced;
    const double full = reduced ? 1e-6 : 1;
    add_mass(*mesh, cells, {density, 0, full * weight * problem_.thickness}, graph_, scalar,
             kind == MassMatrix::lumped);
    if (reduced)
      add_mass(*mesh, cells, {density, 0, (1 - full) * weight * problem_.thickness, 2}, graph_,
               scalar);
  }
}

template <class Exec>
CsrMatrix<Exec> Discretization<Exec>::mass(const std::array<Point, 3>& weights) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::Fem::assemble");
  const Vector<Exec> scalar = zero_entries(true);
  add_body_mass(1, scalar);
  if (components_ == 1) return matrix_with(scalar);
  for (std::size_t b = 0; b < problem_.boundaries.size(); ++b) {
    if (problem_.boundaries[b].mass > 0)
      add_spread(b, problem_.boundaries[b].mass, scalar,
                 problem_.analysis.mass == MassMatrix::lumped);
  }
  const Vector<Exec> values = zero_entries();
  add_to_blocks(mesh->exec, graph_, scalar, weights, components_, values);
  return matrix_with(values);
}

template <class Exec>
CsrMatrix<Exec> Discretization<Exec>::geometric_stiffness(const Vector<Exec>& u) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::Fem::assemble");
  const Vector<Exec> values = zero_entries();
  body->add_geometric_stiffness(graph_, u, values);
  return matrix_with(values);
}

template <class Exec>
double Discretization<Exec>::total_mass() {
  double total = 0;
  for (const int b : body->blocks()) {
    total += add_load(*mesh, mesh->blocks[b],
                      {inertia_of(problem_, block_materials_[b], "a mass"), 0, problem_.thickness},
                      {nullptr, 1, 0})[0];
  }
  total = reduced(communicator(), Reduce::sum, total);
  for (const Boundary& boundary : problem_.boundaries) total += boundary.mass;
  return total;
}

template <class Exec>
void Discretization<Exec>::integrate(const Vector<Exec>& u, FemResult& result) {
  const Exec& exec = mesh->exec;
  const auto weights = zeros<double>(exec, "sheaf::Fem::weights", components_ == 1 ? u.size() : 0);
  const LoadTarget target{components_ == 1 ? weights.data() : nullptr, 1, 0};
  double measure = 0;
  for (const Cells& cells : mesh->parts)
    measure += add_load(*mesh, cells, {Field(1), 0, 1}, target)[0];
  result.measure = reduced(communicator(), Reduce::sum, measure);
  result.integral = inner_product(exec, weights, u, part->nodes) + datum * result.measure;
}

template class Discretization<Instance>;

}  // namespace sheaf::detail
