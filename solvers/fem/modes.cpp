// Natural frequencies, K x = w² M x, and buckling, (K + factor G) x = 0.

#include <numbers>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/eigen/detail/search.hpp"
#include "sheaf/solvers/fem/detail/analysis.hpp"
#include "sheaf/solvers/fem/detail/joint_turning.hpp"
#include "sheaf/solvers/fem/detail/readings.hpp"

namespace sheaf::detail {

/// The greatest ratio of two diagonals.
template <class Exec>
double steepest(const Exec& exec, const CsrMatrix<Exec>& a, const CsrMatrix<Exec>& b,
                std::int64_t rows) {
  double most = 0;
  Kokkos::parallel_reduce(
      "sheaf::Fem::steepest", Range<Exec>(exec, 0, rows),
      KOKKOS_LAMBDA(std::int64_t i, double& ratio) {
        ratio = Kokkos::max(ratio, diagonal_entry(a, i) / diagonal_entry(b, i));
      },
      Kokkos::Max<double>(most));
  return most;
}

namespace {

/// An eigenvalue's error is about the square of this.
constexpr double mode_tolerance = 1e-6;

template <class Exec>
class ModeSearch {
 public:
  ModeSearch(Analysis<Exec>& analysis, const CsrMatrix<Exec>& stiffness)
      : couplings(analysis.exec, stiffness, analysis.part.nodes,
                  upload(analysis.exec, "sheaf::Fem::fixed", analysis.discrete.fixed)),
        analysis_(analysis) {}

  /// Sets the outcome, and returns the eigenvalues. Throws AnalysisFailed.
  std::vector<double> run(PencilParts<Exec> parts, int count, const std::string& advice) {
    const Kokkos::Timer timer;
    FemResult& result = analysis_.result;
    const SolverOptions& solver = analysis_.options.solver;
    parts.forgiving = !solver.strict && solver.tolerance == SolverOptions().tolerance;
    parts.near_null_space =
        rigid_modes(analysis_.exec, analysis_.discrete.mesh->points, analysis_.part.nodes.own(),
                    point_of(analysis_.part.whole().points, 0), analysis_.components);
    EigenOptions options{analysis_.problem.analysis.eigen_method,
                         parts.forgiving ? mode_tolerance : solver.tolerance};
    options.max_iterations = std::min(options.max_iterations, solver.max_iterations);
    search.emplace(analysis_.exec, std::move(parts), options);
    search->pencil.fill_order->swap(*analysis_.discrete.fill_order);
    EigenResult found;
    result.plan.bytes += search->choose({count}, found);
    try {
      vectors = search->run({count}, analysis_.monitor, found);
    } catch (const EigenBreakdown& error) {
      found.failure = error.what();
    }
    search->pencil.fill_order->swap(*analysis_.discrete.fill_order);
    result.nonzeros = std::llround(search->pencil.traits.nonzeros);
    result.eigen_method = found.method;
    result.eigen_iterations = found.iterations;
    result.modes_confirmed = found.confirmed;
    result.solve_seconds += timer.seconds();
    result.solve.converged = found.converged;
    result.solve.status = found.converged ? SolveStatus::converged : SolveStatus::iteration_limit;
    analysis_.add_notes(found.notes);
    if (found.converged) return found.eigenvalues;
    result.failure = "the search for modes failed: " + found.failure + advice;
    throw AnalysisFailed();
  }

  /// Adds a mode to the result, and returns its v. `scale` is the factor that it was given.
  Vector<Exec> take(int column, double eigenvalue, bool unit_displacement, double& scale) {
    const Exec& exec = analysis_.exec;
    const Vector<Exec> v = analysis_.zero();
    const std::size_t own = vectors.extent(0);
    Kokkos::deep_copy(exec, Vector<Exec>(v.data(), own),
                      Vector<Exec>(vectors.data() + column * own, own));
    couplings.halo.fill(exec, v.data());
    std::vector<double> values = download(exec, v);
    for (const int unknown : analysis_.discrete.fixed) values[unknown] = 0;
    Kokkos::deep_copy(exec, v, as_view(std::span(values)));
    exec.fence();
    if (!analysis_.discrete.reduction.empty())
      values = download(exec, analysis_.discrete.reduction.expand(v));
    scale = unit_scale(analysis_.part, values, analysis_.components);
    if (!unit_displacement) scale = std::copysign(1.0, scale);
    blend(exec, scale, v, 0, v, v);
    for (double& value : values) value *= scale;

    Mode& mode = analysis_.result.modes.emplace_back(Mode{eigenvalue});
    mode.shape.step = column + 1;
    mode.shape.piece = analysis_.part.piece;
    mode.shape.values = std::move(values);
    if (analysis_.options.nodal_forces || !analysis_.options.cell_points.empty())
      analysis_.describe(v, analysis_.options.details, mode.shape);
    return v;
  }

  FreeCouplings<Exec> couplings;
  std::optional<EigenSearch<Exec>> search;
  MultiVector<Exec> vectors;

 private:
  Analysis<Exec>& analysis_;
};

template <class Exec>
int mode_count(Analysis<Exec>& analysis) {
  const FemPlan& plan = analysis.result.plan;
  const std::int64_t free = plan.unknowns - plan.fixed;
  if (free == 0)
    throw FemError(FemError::Part::analysis, -1, "every unknown is fixed, so there are no modes");
  if (analysis.problem.analysis.count <= free) return analysis.problem.analysis.count;
  analysis.add_notes({{"fewer_modes", "the mesh has only " + std::to_string(free) + " modes"}});
  return static_cast<int>(free);
}

/// Column after column: the six rigid motions of the own unknowns that are free.
template <class Exec>
std::vector<double> free_rigid_motions(const Analysis<Exec>& analysis) {
  const int n = analysis.components;
  const std::int64_t rows = analysis.part.nodes.own() * n;
  std::vector<double> motions(6 * rows);
  for (std::int64_t i = 0; i < rows; ++i) {
    const RigidParts shares = free_shares(
        analysis.problem, point_of(analysis.part.mesh().points, i / n), static_cast<int>(i % n));
    for (int k = 0; k < 6; ++k) motions[k * rows + i] = shares[k];
  }
  for (const int unknown : analysis.discrete.fixed) {
    for (int k = 0; unknown < rows && k < 6; ++k) motions[k * rows + unknown] = 0;
  }
  return motions;
}

/// About the largest size of an eigenvalue of K⁻¹ G, with its sign, by a few steps of the power
/// method.
template <class Exec>
double dominant_eigenvalue(Analysis<Exec>& analysis, const CsrMatrix<Exec>& geometric) {
  const Exec& exec = analysis.exec;
  const Ghosts& nodes = analysis.part.nodes;
  const Vector<Exec> force = analysis.rough_vector();
  const Vector<Exec> held = analysis.zero_targets();
  const CgResult solved = analysis.result.solve;
  double size = 0;
  double sign = 1;
  for (int step = 0; step < 4; ++step) {
    const Vector<Exec> v = analysis.solve(force, held, Solve::step);
    const double norm = std::sqrt(inner_product(exec, v, force, nodes));
    if (!(norm > 0)) break;
    if (step > 0) size = norm;
    fill(exec, force, 0);
    subtract_product(exec, geometric, v, -1 / norm, force);
    sign = inner_product(exec, v, force, nodes);
  }
  analysis.result.solve = solved;
  return std::copysign(size, sign);
}

/// Of the cells, and of the joints.
template <class Exec>
CsrMatrix<Exec> geometric_stiffness(Analysis<Exec>& analysis, const Vector<Exec>& u) {
  const Exec& exec = analysis.exec;
  Discretization<Exec>& discrete = analysis.discrete;
  const FemProblem& problem = analysis.problem;
  CsrMatrix<Exec> of_cells = discrete.geometric_stiffness(u);
  if (problem.springs.empty() && std::ranges::none_of(problem.boundaries, &Boundary::rigid))
    return of_cells;
  const Vector<Exec> forces = analysis.zero();
  FemResult totals;
  discrete.loads->add(0, -1, 0, forces, totals);
  subtract_product(exec, discrete.matrix(0), u, -1, forces);
  LoadedState state{download(exec, u), download(exec, forces), {}};
  for (std::size_t b = 0; b < problem.boundaries.size(); ++b)
    state.remote.push_back(discrete.loads->remote_moments(b));
  std::vector<MatrixEntry> entries;
  const int n = analysis.components;
  for (const auto& [row, column] :
       turning_stiffness(analysis.part, problem, discrete.constraints(), state))
    entries.push_back(
        {row.node * n + row.component, column.node * n + column.component, row.weight});
  if (entries.empty()) return of_cells;
  return add_matrices(exec, 1, of_cells, 1, matrix_of(exec, of_cells.rows(), std::move(entries)));
}

/// Convection, and a temperature that changes a modulus, are part of the stiffness.
bool has_unused_loads(const FemProblem& problem, bool heated) {
  const auto has_source = [](const Material& material) {
    return std::ranges::any_of(material.source,
                               [](const Field& f) { return f.function || f.constant != 0; });
  };
  const auto is_loaded = [](Boundary boundary) {
    boundary.convection.reset();
    return boundary.loaded();
  };
  return !problem.loads.gravity.empty() || problem.loads.rotation ||
         (heated && std::ranges::none_of(problem.materials, elastic_law_depends_on_temperature)) ||
         !problem.nodal_loads.empty() || std::ranges::any_of(problem.materials, has_source) ||
         std::ranges::any_of(problem.boundaries, is_loaded);
}

template <class Exec>
void check_locking_in(Analysis<Exec>& analysis, const Vector<Exec>& v) {
  if (reference(analysis.result.surface.front().element).order > 1) return;
  FemState state;
  analysis.describe(v, !analysis.discrete.body->tuned_stiffness(), state);
  analysis.check_locking(state);
}

}  // namespace

template <class Exec>
std::vector<Vector<Exec>> find_modes(Analysis<Exec>& analysis, const CsrMatrix<Exec>& stiffness,
                                     const CsrMatrix<Exec>& mass) {
  const Exec& exec = analysis.exec;
  FemResult& result = analysis.result;
  const int count = mode_count(analysis);
  analysis.discrete.body->drop_thermal_strain();
  // The fixed unknowns get an eigenvalue far above the others.
  const double ratio =
      reduced(analysis.options.communicator, Reduce::max,
              steepest(exec, stiffness, mass, analysis.part.nodes.own() * analysis.components));
  // The stiffness of a free piece that is all rigid is only rounding, until it is shifted.
  const double shift = analysis.discrete.free_motions > 0 &&
                               std::ranges::any_of(analysis.problem.boundaries, &Boundary::rigid)
                           ? 1e-9 * ratio
                           : 0;
  const CsrMatrix<Exec> shifted =
      shift == 0 ? stiffness : add_matrices(exec, 1, stiffness, shift, mass);
  ModeSearch<Exec> modes(analysis, shifted);
  const std::vector<double> values = modes.run(
      {modes.couplings.of_stiffness(shifted), modes.couplings.of_other(mass, 1e-3 / ratio)}, count,
      "");

  Pencil<Exec>& pencil = modes.search->pencil;
  const Vector<Exec> rigid = upload(exec, "sheaf::Fem::rigid", free_rigid_motions(analysis));
  const DenseBlock motions = as_block(MultiVector<Exec>(rigid.data(), pencil.rows(), 6));
  const MultiVector<Exec> inertia = pencil.vectors(6);
  pencil.multiply_by_m(motions, as_block(inertia));
  const SmallDense shares = pencil.gram(as_block(inertia), block_of<Exec>(modes.vectors, 0, count));
  const SmallDense totals = pencil.gram(as_block(inertia), motions);
  for (int k = 0; k < 6; ++k) result.free_mass[k] = totals(k, k);
  result.mass = analysis.discrete.total_mass();

  const int free = analysis.discrete.free_motions;
  std::vector<Vector<Exec>> shapes;
  for (int j = 0; j < count; ++j) {
    double sign = 1;
    shapes.push_back(modes.take(j, j < free ? 0 : std::max(values[j] - shift, 0.0), false, sign));
    Mode& mode = result.modes.back();
    mode.shape.time = mode.frequency = std::sqrt(mode.eigenvalue) / (2 * std::numbers::pi);
    for (int k = 0; k < 6; ++k) {
      mode.participation[k] = sign * shares(k, j) + 0.0;
      mode.effective_mass[k] = shares(k, j) * shares(k, j);
    }
  }
  if (free > 0) {
    const std::string which =
        free == 1 ? "1 rigid motion free, which is the first mode"
                  : std::to_string(free) + " rigid motions free, which are the first modes";
    analysis.add_notes({{"rigid_modes", "the supports leave " + which + ", of frequency 0"}});
  }
  if (free < count) check_locking_in(analysis, shapes[free]);
  return shapes;
}

template <class Exec>
void record_modes(Analysis<Exec>& analysis, const CsrMatrix<Exec>& stiffness) {
  Discretization<Exec>& discrete = analysis.discrete;
  const CsrMatrix<Exec> mass = discrete.reduction.matrix(discrete.mass());
  const std::vector<Vector<Exec>> shapes =
      find_modes(analysis, discrete.reduction.matrix(stiffness), mass);
  const auto first = std::min<std::size_t>(discrete.free_motions, shapes.size() - 1);
  analysis.describe(shapes[first], false, analysis.result.state);
  discrete.integrate(discrete.reduction.expand(shapes[first]), analysis.result);
  read_probes(analysis.part, analysis.problem, discrete.probes, analysis.result);
  for (const Vector<Exec>& shape : shapes) analysis.record_probes(shape);
}

template <class Exec>
void run_modes(Analysis<Exec>& analysis) {
  Discretization<Exec>& discrete = analysis.discrete;
  if (has_unused_loads(analysis.problem, discrete.loads->temperature() != nullptr)) {
    analysis.add_notes(
        {{"unused_loads",
          analysis.components == 1
              ? "sources and fluxes do not change the modes"
              : "loads do not change the modes, which are those of the unstressed body; "
                "'large_deflection: true' takes them about the loaded state"}});
  }
  report(analysis.monitor, "set up", 0.3);
  record_modes(analysis, discrete.matrix(0));
}

/// As G x = mu K x, whose least mu are -1 / factor.
template <class Exec>
void run_buckling(Analysis<Exec>& analysis) {
  Discretization<Exec>& discrete = analysis.discrete;
  FemResult& result = analysis.result;
  check_turning(analysis.part.whole(), analysis.problem);
  report(analysis.monitor, "set up", 0.3);
  const CsrMatrix<Exec> stiffness = discrete.reduction.matrix(discrete.matrix(0));
  analysis.constrain(stiffness);
  analysis.prepare(5);
  const Vector<Exec> loaded = solve_static(analysis, "");
  const CsrMatrix<Exec> geometric =
      discrete.reduction.matrix(geometric_stiffness(analysis, discrete.reduction.expand(loaded)));
  const double dominant = dominant_eigenvalue(analysis, geometric);
  if (dominant == 0)
    throw FemError(FemError::Part::analysis, -1,
                   "nothing stresses the body, so it cannot buckle; give it loads");
  analysis.system.reset();
  discrete.body->drop_thermal_strain();

  ModeSearch<Exec> modes(analysis, stiffness);
  PencilParts<Exec> parts{modes.couplings.of_other(geometric, 0.1 * std::abs(dominant)),
                          modes.couplings.of_stiffness(stiffness)};
  parts.radius = std::abs(dominant);
  const std::string pulled =
      "the loads mostly stiffen the body: reversed, they would buckle it at a factor near " +
      with_digits(1 / dominant, 2);
  const int count = mode_count(analysis);
  const std::vector<double> values =
      modes.run(std::move(parts), count, dominant > 0 ? "; " + pulled : "");
  for (int j = 0; j < count && values[j] < -1e-9 * std::abs(dominant); ++j) {
    double scale = 1;
    (void)modes.take(j, -1 / values[j], true, scale);
  }
  if (dominant > 0 && !(values[0] < -0.5 * dominant))
    analysis.add_notes({{"stiffening_loads", pulled}});
  if (std::ssize(result.modes) < count)
    analysis.add_notes({{"fewer_modes", "the mesh has only " + std::to_string(result.modes.size()) +
                                            " ways to buckle under these loads"}});
}

template std::vector<Vector<Instance>> find_modes(Analysis<Instance>&, const CsrMatrix<Instance>&,
                                                  const CsrMatrix<Instance>&);
template void record_modes(Analysis<Instance>&, const CsrMatrix<Instance>&);
template void run_modes(Analysis<Instance>&);
template void run_buckling(Analysis<Instance>&);

}  // namespace sheaf::detail
