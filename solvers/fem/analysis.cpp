#include "sheaf/solvers/fem/detail/analysis.hpp"

#include <algorithm>

#include "sheaf/solvers/fem/detail/advice.hpp"
#include "sheaf/solvers/fem/detail/readings.hpp"
#include "sheaf/solvers/fem/detail/stresses.hpp"
#include "sheaf/solvers/linear/detail/outcome.hpp"

namespace sheaf::detail {

template <class Exec>
Analysis<Exec>::Analysis(Discretization<Exec>& discretization, const FemOptions& given,
                         const Monitor& watcher, bool last_use, FemResult& begun)
    : exec(discretization.mesh->exec),
      discrete(discretization),
      problem(discrete.body->problem),
      part(*discrete.part),
      options(given),
      monitor(watcher),
      result(begun),
      components(components_of(problem.physics)),
      last_use_(last_use) {
  result.state.piece = part.piece;
  result.probes.resize(problem.probes.size());
  result.boundaries.resize(problem.boundaries.size());
  add_notes(result.plan.notes);
}

template <class Exec>
void Analysis<Exec>::run(const std::function<void()>& steps) {
  try {
    steps();
  } catch (const NotPositiveDefinite& error) {
    fail(SolveStatus::not_positive_definite, error);
  } catch (const SingularMatrix& error) {
    fail(SolveStatus::singular, error);
  } catch (const AnalysisFailed&) {
    result.solve.converged = false;
  }
  advise_on_solver();
  if (!result.solve.converged && !result.stopped_short) {
    result.state = {};
    result.probes.clear();
    result.boundaries.clear();
    result.load_cases.clear();
    result.load_steps.clear();
    result.modes.clear();
    if (!(result.solve.error_estimate < 0.5) &&
        result.solve.status != SolveStatus::iteration_limit && components > 1 &&
        result.newton_iterations == 0)
      result.failure += ". Check also that no part hinges on a single node or edge";
  }
  result.plan.bytes = with_factor(result.plan, result.ran.factor_bytes, options.communicator);
  result.assembly_seconds = discrete.stiffness_seconds;
}

template <class Exec>
void Analysis<Exec>::fail(SolveStatus status, const std::exception& error) {
  result.ran = as_asked(options.solver);
  result.solve = {};
  result.solve.status = status;
  result.solve.relative_residual = NAN;
  result.failure = error.what();
}

template <class Exec>
void Analysis<Exec>::add_notes(const Notes& notes) {
  result.notes.insert(result.notes.end(), notes.begin(), notes.end());
}

template <class Exec>
void Analysis<Exec>::advise_on_solver() {
  if (result.solve.columns.empty()) return;
  add_notes(notes_on(result.solve, options.solver, result.ran, result.preconditioner));
  if (options.solver.method == Method::cg && may_coarsen(options.solver) &&
      result.solve.iterations > 500) {
    add_notes({{"slow_multigrid",
                "multigrid was slow, as it is on very thin cells; 'solver: {method: auto}' may be "
                "much faster"}});
  }
}

template <class Exec>
Vector<Exec> Analysis<Exec>::zero() const {
  return zeros<double>(exec, "sheaf::Fem::vector", part.mesh().nodes() * components);
}

template <class Exec>
void Analysis<Exec>::load_at(double time, const Vector<Exec>& f) {
  fill(exec, f, 0);
  discrete.loads->add(time, 1, discrete.datum, f, result);
  discrete.reduction.reduce(f);
}

template <class Exec>
Vector<Exec> Analysis<Exec>::targets_at(double time) const {
  return upload(exec, "sheaf::Fem::targets", discrete.fixed_values(time));
}

template <class Exec>
Vector<Exec> Analysis<Exec>::zero_targets() const {
  return zeros<double>(exec, "sheaf::Fem::targets", discrete.fixed.size());
}

template <class Exec>
std::vector<double> Analysis<Exec>::at_nodes(const NodalField& given) const {
  return given.nodal.empty() ? evaluate(given.field, part.mesh().points, 0)
                             : part.here(given.nodal);
}

template <class Exec>
Vector<Exec> Analysis<Exec>::start_from(std::vector<double> values,
                                        const std::vector<double>& held) const {
  for (std::size_t k = 0; k < discrete.fixed.size(); ++k)
    values[discrete.fixed[k]] = held.empty() ? 0 : held[k];
  return upload(exec, "sheaf::Fem::vector", values);
}

template <class Exec>
Vector<Exec> Analysis<Exec>::initial_temperature() const {
  std::vector<double> start = at_nodes({problem.time->initial, problem.time->initial_nodal});
  for (double& value : start) value -= discrete.datum;
  return start_from(std::move(start), discrete.fixed_values(0));
}

template <class Exec>
Vector<Exec> Analysis<Exec>::rough_vector() const {
  std::vector<double> start(part.mesh().points.size() / 3 * components);
  for (std::int64_t i = 0; i < std::ssize(start); ++i)
    start[i] =
        std::sin(3.0 * part.in_whole(i / components) + static_cast<double>(i % components)) + 0.5;
  return start_from(std::move(start), {});
}

template <class Exec>
bool Analysis<Exec>::targets_change() const {
  const auto changes = [](const std::optional<Field>& field) {
    return field && field->changes_in_time;
  };
  return std::ranges::any_of(problem.equations, &Field::changes_in_time,
                             &LinearConstraint::value) ||
         std::ranges::any_of(problem.boundaries, [&](const Boundary& b) {
           return std::ranges::any_of(b.fixed, changes);
         });
}

template <class Exec>
void Analysis<Exec>::constrain(const CsrMatrix<Exec>& a) {
  system.reset();
  system.emplace(exec, a, part.nodes, discrete.fixed, options, result);
  system->free_to_translate = discrete.plainly_held && !problem.time;
}

template <class Exec>
void Analysis<Exec>::release_pattern() {
  if (last_use_) discrete.release_pattern();
}

template <class Exec>
void Analysis<Exec>::prepare(double solves) {
  const Kokkos::Timer timer;
  SystemHints<Exec> hints;
  hints.factor_order = discrete.factor_order;
  hints.fill_order = discrete.fill_order;
  hints.solves = solves;
  hints.definite = true;
  system->prepare(discrete.mesh->points, point_of(part.whole().points, 0), std::move(hints));
  result.preconditioner_seconds += timer.seconds();
}

template <class Exec>
void Analysis<Exec>::advance(const Vector<Exec>& load, const Vector<Exec>& targets,
                             const Vector<Exec>& v, Solve kind, const Monitor& watcher,
                             const std::string& occasion) {
  const Kokkos::Timer timer;
  CgResult& last = result.solve = system->advance(load, targets, v, watcher, kind);
  result.solve_seconds += timer.seconds();
  result.ran = system->solver().ran();
  result.preconditioner = system->solver().facts();
  if (!is_iteration(result.ran.method))
    result.preconditioner.levels = {{result.plan.unknowns, result.nonzeros}};
  result.total_iterations += last.iterations;
  if (last.status == SolveStatus::stagnated && sets_rounding_allowance(options) &&
      last.relative_residual <= options.rounding_allowance) {
    last.converged = true;
    last.status = last.columns[0].status = SolveStatus::converged;
  }
  if (last.converged) return;
  result.failure =
      (occasion.empty() ? "" : occasion + ": ") + explain(last, options.solver, result.ran);
  throw AnalysisFailed();
}

template <class Exec>
Vector<Exec> Analysis<Exec>::solve(const Vector<Exec>& load, const Vector<Exec>& targets,
                                   Solve kind, const std::string& occasion) {
  const Vector<Exec> v = zero();
  system->forget();
  advance(load, targets, v, kind, monitor, occasion);
  return v;
}

template <class Exec>
void Analysis<Exec>::take_reactions(const std::vector<double>& reactions) {
  const Constraints& held = discrete.constraints();
  std::vector<double> sums(6 * problem.boundaries.size());
  for (std::size_t k = 0; k < reactions.size(); ++k) {
    const std::int64_t owner = held.owners[discrete.slots[k]];
    if (owner < 0) continue;
    const Point force = plus({}, held.direction(discrete.slots[k]), reactions[k]);
    const Point moment = cross(point_of(part.mesh().points, discrete.fixed[k] / components), force);
    for (int c = 0; c < 3; ++c)
      sums[6 * owner + c] += force[c], sums[6 * owner + 3 + c] += moment[c];
  }
  if (!sums.empty()) reduce_all(options.communicator, Reduce::sum, sums);
  for (std::int64_t b = 0; b < std::ssize(result.boundaries); ++b) {
    result.boundaries[b].reaction = point_of(sums, 2 * b);
    if (components > 1 && !problem.axisymmetric)
      result.boundaries[b].reaction_moment = point_of(sums, 2 * b + 1);
  }
}

template <class Exec>
void Analysis<Exec>::describe(const Vector<Exec>& v, bool details, FemState& state) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::Fem::results");
  const Kokkos::Timer timer;
  const Vector<Exec> u = discrete.reduction.expand(v);
  Continuum<Exec>& body = *discrete.body;
  state.piece = part.piece;
  state.values = download(exec, u);
  if (describe_cells) {
    describe_cells(u, details, state);
  } else if ((details && problem.materials.size() > 1) || !body.tuned_recovery()) {
    recover_in_detail(body, part, u, details, state);
  } else {
    state.derived = recover(*discrete.mesh, discrete.around, problem, u);
    part.nodes.fill(state.derived, components == 1 ? 3 : 6);
    if (details) add_details(body, part, u, state);
  }
  if (!options.cell_points.empty() && !describe_cells) sample_cells(body, u, options, state);
  if (options.nodal_forces && !describe_cells) {
    const Vector<Exec> forces = zero();
    body.add_forces(u, 1, forces);
    state.forces = download(exec, forces);
    part.nodes.fill(state.forces, components);
  }
  discrete.add_datum(state.time, state.values);
  result.results_seconds += timer.seconds();
}

template <class Exec>
std::vector<std::vector<double>> Analysis<Exec>::at_probes(const Vector<Exec>& v) {
  if (discrete.probes.empty()) return {};
  if (sparse_values_.empty()) {
    for (const Location& probe : discrete.probes) {
      for (const int node : probe.nodes) {
        for (int c = 0; c < components; ++c) probed_.push_back(node * components + c);
      }
    }
    probed_there_ = upload(exec, "sheaf::Fem::probes", probed_);
    probed_values_ = allocate<double>(exec, "sheaf::Fem::probes", probed_.size());
    sparse_values_.resize(v.size());
  }
  Kokkos::parallel_for("sheaf::Fem::probes", Range<Exec>(exec, 0, probed_.size()),
                       FetchAt<int>{discrete.reduction.expand(v).data(), probed_there_.data(),
                                    probed_values_.data()});
  const std::vector<double> values = download(exec, probed_values_);
  for (std::size_t k = 0; k < values.size(); ++k)
    sparse_values_[probed_[k]] = values[k] + discrete.datum;
  return values_at(discrete.probes, sparse_values_, components, options.communicator);
}

template <class Exec>
void Analysis<Exec>::record_probes(const Vector<Exec>& v) {
  const std::vector<std::vector<double>> values = at_probes(v);
  for (std::size_t p = 0; p < values.size(); ++p)
    std::ranges::copy(values[p], std::back_inserter(result.probes[p].history));
}

template <class Exec>
void Analysis<Exec>::finish(const Vector<Exec>& v) {
  FemState& state = result.state;
  describe(v, options.details, state);
  const Kokkos::Timer timer;
  discrete.integrate(discrete.reduction.expand(v), result);
  discrete.loads->add_responses(state.time, discrete.reduction.expand(v), result);
  read_probes(part, problem, discrete.probes, result);
  add_totals(result);
  if (result.response.empty())
    result.peaks = peaks_of(part, problem, state, nullptr, options.details);
  if (const NodalField* given = discrete.loads->temperature(); given != nullptr && !describe_cells)
    result.temperature = at_nodes(*given);
  result.results_seconds += timer.seconds();
}

template <class Exec>
void Analysis<Exec>::check_locking(const FemState& state) {
  const bool plain =
      discrete.body->tuned_stiffness() && !discrete.body->heated() && !is_nonlinear(problem);
  detail::check_locking(part.mesh(), discrete.block_materials(), problem, state, plain,
                        options.communicator, result);
}

template class Analysis<Instance>;

}  // namespace sheaf::detail
