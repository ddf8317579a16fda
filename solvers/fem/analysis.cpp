#include "sheaf/solvers/fem/detail/analysis.hpp"

#include <algorithm>
#include <bit>

#include "sheaf/solvers/fem/detail/advice.hpp"
#include "sheaf/solvers/fem/detail/constrained_system.hpp"
#include "sheaf/solvers/fem/detail/equations.hpp"
#include "sheaf/solvers/linear/detail/outcome.hpp"

namespace sheaf::detail {

inline bool any_fixed_value_changes(const FemProblem& problem) {
  return std::ranges::any_of(problem.boundaries, [](const Boundary& b) {
    return b.fixed[0] && b.fixed[0]->changes_in_time;  // only heat is transient
  });
}

template <class Exec>
Kokkos::MinMaxScalar<double> extremes(const Exec& exec, const Vector<Exec>& u) {
  Kokkos::MinMaxScalar<double> result;
  Kokkos::parallel_reduce(
      "sheaf::Fem::extremes", Range<Exec>(exec, 0, u.size()),
      KOKKOS_LAMBDA(std::int64_t i, Kokkos::MinMaxScalar<double>& range) {
        range.min_val = Kokkos::min(range.min_val, u(i));
        range.max_val = Kokkos::max(range.max_val, u(i));
      },
      Kokkos::MinMax<double>(result));
  return result;
}

/// For each component, the sum of its magnitudes over the own nodes of all ranks.
template <class Exec>
Point gross_totals(const Exec& exec, const Vector<Exec>& f, int components, const Ghosts& nodes) {
  Point totals{};
  for (int c = 0; c < components; ++c) {
    Kokkos::parallel_reduce(
        "sheaf::Fem::gross_totals", Range<Exec>(exec, 0, nodes.own()),
        KOKKOS_LAMBDA(std::int64_t i, double& sum) { sum += Kokkos::abs(f(i * components + c)); },
        totals[c]);
  }
  reduce_all(nodes.communicator(), Reduce::sum, totals);
  return totals;
}

template <class Exec>
class Analysis {
 public:
  Analysis(Discretization<Exec>& discrete, TemperatureBounds& bounds, const Point& origin,
           const FemOptions& options, const Monitor& monitor, FemResult& result)
      : exec_(discrete.mesh->exec),
        bounds_(bounds),
        problem_(bounds.problem()),
        options_(options),
        monitor_(monitor),
        result_(result),
        components_(components_of(problem_.physics)),
        discrete_(discrete),
        equations_(make_equations(discrete, problem_)),
        origin_(origin),
        u_(zeros<double>(exec_, "sheaf::Fem::u", discrete.mesh->host.nodes() * components_)),
        load_(zeros<double>(exec_, "sheaf::Fem::load", u_.size())) {
    result.state.piece = discrete_.part->piece;
    result.probes.resize(problem_.probes.size());
    result.notes = result.plan.notes;
  }

  void run(bool last_use) {
    try {
      problem_.time ? step_through_time(*problem_.time) : solve_steady(last_use);
    } catch (const NotPositiveDefinite& error) {
      fail(SolveStatus::not_positive_definite, error);
    } catch (const SingularMatrix& error) {
      fail(SolveStatus::singular, error);
    }
    advise_on_solver();
    if (result_.solve.converged) {
      finish();
    } else {
      result_.state = {};
      result_.probes.clear();
      result_.boundaries.clear();
      if (!(result_.solve.error_estimate < 0.5) &&
          result_.solve.status != SolveStatus::iteration_limit && components_ > 1) {
        result_.failure += ". Check also that no part hinges on a single node or edge";
      }
    }
    result_.plan.bytes = with_factor(result_.plan, result_.ran.factor_bytes, options_.communicator);
    result_.assembly_seconds = discrete_.stiffness_seconds;
    result_.solve_seconds = solving_;
  }

 private:
  void fail(SolveStatus status, const std::exception& error) {
    result_.ran = as_asked(options_.solver);
    result_.solve = {};
    result_.solve.status = status;
    result_.solve.relative_residual = NAN;
    result_.failure = error.what();
  }

  void solve_steady(bool last_use) {
    report(monitor_, "set up", 0.3);
    const Stage whole{0, 1};
    equations_->residual({&whole, 1}, {}, load_, result_);
    system_.emplace(exec_, equations_->tangent(whole, u_, 0), discrete_.part->nodes,
                    discrete_.fixed, options_, result_);
    if (last_use) discrete_.release_pattern();
    report(monitor_, "set up", 0.6);
    prepare();
    advance(0, Solve::steady, monitor_);
  }

  /// (M / dt + theta K1) (u1 - u0) = theta (f1 - K1 u0) + (1 - theta) (f0 - K0 u0)
  void step_through_time(const TimeStepping& time) {
    std::vector<double> start = evaluate(time.initial, discrete_.mesh->host.points, 0);
    for (double& value : start) value -= discrete_.datum;
    const std::vector<double> held = discrete_.fixed_values(0);
    for (std::size_t k = 0; k < held.size(); ++k) start[discrete_.fixed[k]] = held[k];
    u_ = upload(exec_, "sheaf::Fem::u", start);
    for (const Location& probe : discrete_.probes)
      probed_.insert(probed_.end(), probe.nodes.begin(), probe.nodes.end());
    probed_there_ = upload(exec_, "sheaf::Fem::probes", probed_);
    probed_values_ = allocate<double>(exec_, "sheaf::Fem::probes", probed_.size());
    observe(true);

    for (int step = 1; step <= time.steps; ++step) {
      const double now = time.end * step / time.steps;
      const std::array stages{Stage{result_.state.time, 1 - time.theta}, Stage{now, time.theta}};
      equations_->residual(stages, u_, load_, result_);
      if (step == 1 || equations_->tangent_varies()) {
        system_.reset();
        system_.emplace(exec_, equations_->tangent(stages[1], u_, time.steps / time.end),
                        discrete_.part->nodes, discrete_.fixed, options_, result_);
        prepare();
      }
      report(monitor_, "step", (step - 1.0) / time.steps);
      advance(now, step == time.steps ? Solve::last_step : Solve::step,
              [&](const Progress& within) {
                return !monitor_ || monitor_({"step", (step - 1 + within.fraction) / time.steps});
              });
      if (!result_.solve.converged) {
        result_.failure = "step " + std::to_string(step) + ": " + result_.failure;
        return;
      }
      result_.state.step = step;
      result_.state.time = now;
      const bool output = step % time.output_every == 0 || step == time.steps;
      observe(output);
      if (output || std::has_single_bit(static_cast<unsigned>(step))) {
        const auto range = extremes(exec_, u_);
        bounds_.observe(range.min_val + discrete_.datum, range.max_val + discrete_.datum, now,
                        discrete_.communicator());
      }
    }
  }

  void prepare() {
    const Kokkos::Timer timer;
    SystemHints<Exec> hints;
    hints.factor_order = discrete_.factor_order;
    hints.fill_order = discrete_.fill_order;
    if (problem_.time && !equations_->tangent_varies()) hints.solves = problem_.time->steps;
    system_->prepare(discrete_.mesh->points, origin_, std::move(hints));
    result_.preconditioner_seconds += timer.seconds();
  }

  void advance(double time, Solve kind, const Monitor& monitor) {
    if (!targets_ || any_fixed_value_changes(problem_))
      targets_ = upload(exec_, "sheaf::Fem::targets", discrete_.fixed_values(time));
    const Kokkos::Timer timer;
    result_.solve = system_->advance(load_, *targets_, u_, monitor, kind);
    solving_ += timer.seconds();
    result_.ran = system_->solver().ran();
    result_.preconditioner = system_->solver().facts();
    if (!is_iteration(result_.ran.method))
      result_.preconditioner.levels = {{result_.plan.unknowns, result_.nonzeros}};
    result_.total_iterations += result_.solve.iterations;
    CgResult& solve = result_.solve;
    if (solve.status == SolveStatus::stagnated && sets_rounding_allowance(options_) &&
        solve.relative_residual <= options_.rounding_allowance) {
      solve.converged = true;
      solve.status = solve.columns[0].status = SolveStatus::converged;
    }
    result_.failure = explain(result_.solve, options_.solver, result_.ran);
  }

  void add_notes(const Notes& notes) {
    result_.notes.insert(result_.notes.end(), notes.begin(), notes.end());
  }

  void advise_on_solver() {
    add_notes(notes_on(result_.solve, options_.solver, result_.ran, result_.preconditioner));
    if (options_.solver.method == Method::cg && may_coarsen(options_.solver) &&
        result_.solve.iterations > 500) {
      add_notes({{"slow_multigrid",
                  "multigrid was slow, as it is on very thin cells; 'solver: {method: auto}' "
                  "may be much faster"}});
    }
  }

  /// While the state's values are still measured from the datum.
  void advise_on_answer() {
    if (problem_.time) return add_notes(bounds_.notes());
    const Ghosts& nodes = discrete_.part->nodes;
    const Communicator& comm = nodes.communicator();
    check_balance(problem_,
                  {gross_totals(exec_, load_, components_, nodes),
                   typical_force(problem_, result_, discrete_.mesh->dimension, nodes.own(), comm)},
                  result_);
    check_locking(discrete_.mesh->host, discrete_.block_materials(), problem_, comm, result_);
  }

  /// Sets the state's values only where probes read them.
  void fetch_probed() {
    result_.state.values.resize(u_.size());
    Kokkos::parallel_for("sheaf::Fem::probes", Range<Exec>(exec_, 0, probed_.size()),
                         FetchAt<int>{u_.data(), probed_there_.data(), probed_values_.data()});
    const std::vector<double> values = download(exec_, probed_values_);
    for (std::size_t k = 0; k < values.size(); ++k)
      result_.state.values[probed_[k]] = values[k] + discrete_.datum;
  }

  [[nodiscard]] int derived_count() const { return components_ == 1 ? 3 : 6; }

  void derive() {
    result_.state.derived = recover(*discrete_.mesh, discrete_.around, problem_, u_);
    discrete_.part->nodes.fill(result_.state.derived, derived_count());
  }

  [[nodiscard]] std::vector<std::vector<double>> at_probes(const std::vector<double>& nodal,
                                                           int count) const {
    std::vector<double> all;
    for (const Location& location : discrete_.probes)
      std::ranges::copy(location.interpolate(nodal, count), std::back_inserter(all));
    if (!all.empty()) reduce_all(discrete_.communicator(), Reduce::sum, all);
    std::vector<std::vector<double>> each;
    for (auto first = all.begin(); first != all.end(); first += count)
      each.emplace_back(first, first + count);
    return each;
  }

  void observe(bool output) {
    output = output && options_.on_output;
    if (output) {
      result_.state.values = download(exec_, u_);
      discrete_.add_datum(result_.state.time, result_.state.values);
    } else if (!result_.probes.empty()) {
      fetch_probed();
    }
    const std::vector<std::vector<double>> values = at_probes(result_.state.values, 1);
    for (std::size_t p = 0; p < values.size(); ++p)
      result_.probes[p].history.push_back(values[p][0]);
    if (!output) return;
    derive();
    options_.on_output(result_.state);
  }

  void finish() {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Fem::results");
    const std::vector<double> reactions = system_->reactions();
    system_.reset();
    equations_.reset();
    for (std::size_t k = 0; k < reactions.size(); ++k) {
      result_.boundaries[discrete_.fixed_by[k]].reaction[discrete_.fixed[k] % components_] +=
          reactions[k];
    }
    for (BoundaryResult& boundary : result_.boundaries)
      reduce_all(discrete_.communicator(), Reduce::sum, boundary.reaction);
    FemState& state = result_.state;
    discrete_.integrate(state.time, u_, result_);
    state.values = download(exec_, u_);
    derive();
    advise_on_answer();
    discrete_.add_datum(state.time, state.values);
    const std::vector<std::vector<double>> values = at_probes(state.values, components_);
    const std::vector<std::vector<double>> derived = at_probes(state.derived, derived_count());
    for (std::size_t p = 0; p < result_.probes.size(); ++p) {
      result_.probes[p].values = values[p];
      result_.probes[p].derived = derived[p];
      result_.probes[p].outside = discrete_.probes[p].outside;
      if (result_.probes[p].outside > 1e-4)
        add_notes({note_on_probe(problem_, p, result_.probes[p])});
    }
    result_.total_load = result_.source;
    for (const BoundaryResult& boundary : result_.boundaries) {
      for (int c = 0; c < components_; ++c) {
        result_.total_load[c] += boundary.load[c];
        result_.total_reaction[c] += boundary.reaction[c];
      }
    }
  }

  Exec exec_;
  TemperatureBounds& bounds_;
  const FemProblem& problem_;
  const FemOptions& options_;
  const Monitor& monitor_;
  FemResult& result_;
  int components_;
  Discretization<Exec>& discrete_;
  std::unique_ptr<Equations<Exec>> equations_;
  Point origin_;
  Vector<Exec> u_;
  Vector<Exec> load_;
  std::optional<Vector<Exec>> targets_;
  std::vector<int> probed_;  ///< The nodes that probes read.
  Vector<Exec, int> probed_there_;
  Vector<Exec> probed_values_;
  std::optional<ConstrainedSystem<Exec>> system_;
  double solving_ = 0;
};

template <class Exec>
void analyse(Discretization<Exec>& discrete, TemperatureBounds& bounds, const Point& origin,
             const FemOptions& options, const Monitor& monitor, bool last_use, FemResult& result) {
  Analysis<Exec>(discrete, bounds, origin, options, monitor, result).run(last_use);
}

template void analyse(Discretization<Instance>&, TemperatureBounds&, const Point&,
                      const FemOptions&, const Monitor&, bool, FemResult&);

}  // namespace sheaf::detail
