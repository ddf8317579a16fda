#pragma once

#include <deque>

#include "sheaf/solvers/fem/detail/march_records.hpp"
#include "sheaf/solvers/fem/detail/newton.hpp"
#include "sheaf/solvers/fem/detail/readings.hpp"
#include "sheaf/solvers/fem/detail/rigid_guard.hpp"

namespace sheaf::detail {

/// Goes through steps of equal length, in increments that shrink where Newton's method fails or the
/// error is too large, and grow again. A subclass says what an increment solves.
template <class Exec>
class March {
 public:
  March(Analysis<Exec>& given, Equations<Exec>& physics, int steps, double end, Increments pace)
      : analysis(given),
        exec(given.exec),
        problem(given.problem),
        result(given.result),
        equations(physics),
        newton(given, physics),
        size(pace.first),
        steps_(steps),
        end_(end),
        pace_(std::move(pace)),
        guard_(given.part, problem, given.discrete.constraints().links.unturned) {
    analysis.describe_cells = [this](const Vector<Exec>& u, bool details, FemState& state) {
      equations.describe(u, analysis.options, details, state);
      if (!analysis.options.nodal_forces) return;
      const Vector<Exec> forces = analysis.zero();
      equations.add_cell_forces(u, 1, forces);
      state.forces = download(exec, forces);
      analysis.part.nodes.fill(state.forces, analysis.components);
    };
  }
  March(const March&) = delete;
  March& operator=(const March&) = delete;
  virtual ~March() { analysis.describe_cells = {}; }

  /// From `past`, or from FemOptions::resume. Throws AnalysisFailed.
  void run() {
    if (analysis.options.resume) resume(*analysis.options.resume);
    while (step < steps_) {
      if (!try_increment()) continue;
      if (time() == end_of(step)) {
        step_ended();
        ++step;
      }
      offer_checkpoint();
    }
    summarize(true);
  }

 protected:
  struct State {
    double time;
    Vector<Exec> v;
  };

  /// Sets the equations, `targets` and `terms` for an increment, and v to a guess.
  virtual void prepare(double to, const Vector<Exec>& v) = 0;
  /// Of a solution, over the error that is allowed. NaN if it is not estimated.
  virtual double error_of(double /*to*/, const Vector<Exec>& /*v*/) { return NAN; }
  /// The solution is first in `past`, and is not yet committed.
  virtual void converged() {}
  virtual void increment_ended() {}
  virtual void step_ended() = 0;
  /// In words.
  [[nodiscard]] virtual std::string place() const = 0;
  /// Whether the results of an increment mean something, if no later one converges.
  [[nodiscard]] virtual bool keeps_last() const { return true; }
  virtual void save_more(FemCheckpoint& /*saved*/) const {}
  virtual void resume_more(const FemCheckpoint& /*saved*/) {}

  [[nodiscard]] double time() const { return past[0].time; }
  [[nodiscard]] double end_of(int k) const { return end_ * (k + 1) / steps_; }
  [[nodiscard]] int steps() const { return steps_; }

  /// By the polynomial through the last `count` states.
  void extrapolate(double to, std::size_t count, const Vector<Exec>& v) const {
    Kokkos::deep_copy(exec, v, past[0].v);
    double own = 1;
    for (std::size_t k = 1; k < count; ++k) {
      double weight = 1;
      for (std::size_t j = 0; j < count; ++j)
        weight *= j == k ? 1 : (to - past[j].time) / (past[k].time - past[j].time);
      blend(exec, 1, v, weight, past[k].v, v);
      own -= weight;
    }
    if (count > 1) blend(exec, 1, v, own - 1, past[0].v, v);
  }

  /// Sets the result's fields and totals to those of the last increment.
  void report_state() {
    result.state.time = time();
    put_totals(totals, result);
    analysis.finish(past[0].v);
    if (equations.temperature) result.temperature = analysis.at_nodes(*equations.temperature);
  }

  /// On the whole mesh; only the first rank gets it.
  [[nodiscard]] std::vector<double> whole(const Vector<Exec>& v) const {
    return on_whole_mesh(result.state, download(exec, v), analysis.components,
                         analysis.options.communicator);
  }
  [[nodiscard]] Vector<Exec> here(const std::vector<double>& nodal) const {
    return upload(exec, "sheaf::Fem::vector", analysis.part.here(nodal, analysis.components));
  }

  /// The last increment alone.
  void save_state(const std::string& prefix, FemCheckpoint& saved) const {
    saved[prefix + "v"] = whole(past[0].v);
    saved[prefix + "history"] = equations.history();
    saved[prefix + "totals"] = totals;
  }
  void resume_state(const std::string& prefix, const FemCheckpoint& saved, double now,
                    int of_step) {
    past = {{now, saved_vector(saved, prefix + "v")}};
    equations.restore(part_of(saved, prefix + "history"));
    totals = part_of(saved, prefix + "totals", totals_size(problem));
    equations.move_to(now, of_step);
  }

  /// FemResult::end, if it is wanted.
  void keep_end() {
    if (!analysis.options.keep_end || analysis.components == 1) return;
    const Mesh& mesh = analysis.part.whole();
    BodyState end{whole(analysis.discrete.reduction.expand(past[0].v)),
                  {},
                  equations.history(),
                  equations.joint_forces()};
    broadcast(analysis.options.communicator, end.displacement);
    broadcast(analysis.options.communicator, end.history);
    if (const auto& given = equations.temperature)
      end.temperature =
          given->nodal.empty() ? evaluate(given->field, mesh.points, 0) : given->nodal;
    result.end = std::make_shared<const BodyState>(std::move(end));
  }

  [[nodiscard]] Monitor watcher() const {
    return [this](const Progress&) {
      return !analysis.monitor || analysis.monitor({problem.time ? "step" : "load", time() / end_});
    };
  }

  Analysis<Exec>& analysis;
  Exec exec;
  const FemProblem& problem;
  FemResult& result;
  Equations<Exec>& equations;
  Newton<Exec> newton;
  std::deque<State> past;  ///< The latest first; three at most.
  Vector<Exec> targets;
  StepTerms<Exec> terms;
  std::vector<double> totals;  ///< Of the last increment, as packed_totals makes them.
  int step = 0;
  double size;  ///< Of the next increment, as a share of a step.
  bool checkpoints = analysis.options.on_checkpoint && !analysis.part.whole().spread;

 private:
  [[nodiscard]] double next_time() const {
    double stop = end_of(step);
    const double length = size * end_ / steps_;
    const auto later = std::ranges::upper_bound(pace_.stops, time() + 1e-9 * length);
    if (later != pace_.stops.end() && *later < stop - 1e-9 * length) stop = *later;
    if (stop - time() <= length * (1 + 1e-6)) return stop;
    // In time, a sliver at the end of a step would upset the formula of the next.
    return problem.time && stop - time() < 2 * length ? (time() + stop) / 2 : time() + length;
  }

  /// The first pass of Newton's method is the one that tells how hard the increment was.
  bool solve(const Vector<Exec>& v) {
    if (!newton.solve(v, targets, terms, watcher())) return false;
    const int iterations = newton.iterations;
    const std::vector<double> residuals = newton.residuals;
    for (int pass = 0; equations.tighten(); ++pass) {
      if (pass == 10)
        newton.fault =
            "a rigid group or a joint cannot keep its shape, as other constraints oppose it";
      if (pass == 10 || !newton.solve(v, targets, terms, watcher())) return false;
    }
    newton.iterations = iterations;
    newton.residuals = residuals;
    return true;
  }

  bool try_increment() {
    const double to = next_time();
    const double share = (to - time()) * steps_ / end_;
    const bool shortest = std::min(size, share) <= pace_.shortest * (1 + 1e-6);
    const Vector<Exec> v = spare_.is_allocated() ? spare_ : spare_ = analysis.zero();
    prepare(to, v);
    if (!watcher()({})) throw Cancelled();
    const bool solved = solve(v);
    const double error = solved ? error_of(to, v) : NAN;
    if (!solved && shortest) fail(newton.fault);
    const double change = std::clamp(0.9 / std::cbrt(error), 0.2, 2.0);
    if (!solved || (error > 1 && !shortest)) {
      size = std::max(pace_.shortest, share * (solved ? change : 0.25));
      ++result.cut_increments;
      was_cut_ = true;
      return false;
    }
    check(v);
    past.push_front({to, v});
    spare_ = past.size() > 3 ? past.back().v : Vector<Exec>();
    if (past.size() > 3) past.pop_back();
    if (error > 1) past.resize(1);  // a jump, across which nothing can be extrapolated
    record_increment();
    converged();
    equations.commit();
    increment_ended();
    const bool easy = !std::exchange(was_cut_, false) && newton.iterations <= 6;
    size = std::clamp(std::isnan(error) ? size * (easy ? 1.5 : 1) : share * change, pace_.shortest,
                      pace_.longest);
    return true;
  }

  /// For what no shorter increment would mend.
  void check(const Vector<Exec>& v) {
    const Vector<Exec> u = analysis.discrete.reduction.expand(v);
    if (guard_.watches()) guard_.check(download(exec, u));
    if (std::ranges::none_of(problem.boundaries,
                             [](const Boundary& b) { return b.radiation.has_value(); }))
      return;
    const double lowest =
        reduced(analysis.options.communicator, Reduce::min, extremes(exec, u).min_val) +
        analysis.discrete.datum;
    if (lowest <
        problem.absolute_zero - 1e-6 * std::max(1.0, std::abs(analysis.discrete.levels.mean)))
      fail("the temperature falls to " + describe_number(lowest) +
           ", which is below absolute zero");
  }

  void record_increment() {
    const Vector<Exec> u = analysis.discrete.reduction.expand(past[0].v);
    analysis.take_reactions(newton.reactions());
    totals = packed_totals(equations.totals(), result);
    FemResult sums;
    put_totals(totals, sums);
    analysis.discrete.loads->add_responses(time(), u, sums);
    add_totals(sums);
    Increment& made = result.increments.emplace_back(Increment{time(),
                                                               step + 1,
                                                               equations.factor(),
                                                               newton.iterations,
                                                               newton.residuals,
                                                               0,
                                                               sums.total_load,
                                                               {},
                                                               {}});
    made.largest =
        analysis.components > 1
            ? longest(exec, u, analysis.components, analysis.part.nodes)
            : reduced(analysis.options.communicator, Reduce::max, extremes(exec, u).max_val) +
                  analysis.discrete.datum;
    for (const BoundaryResult& boundary : sums.boundaries)
      made.reactions.push_back(boundary.reaction);
    for (const std::vector<double>& values : analysis.at_probes(past[0].v))
      std::ranges::copy(values, std::back_inserter(made.probes));
  }

  void summarize(bool success) {
    newton.linear.release();
    CgResult& solve = result.solve = {};
    solve.converged = success;
    solve.status = success ? SolveStatus::converged : SolveStatus::iteration_limit;
    solve.iterations = newton.linear.last.iterations;
    solve.history = success ? result.increments.back().residuals : newton.residuals;
    solve.relative_residual = solve.history.empty() ? NAN : solve.history.back();
  }

  [[noreturn]] void fail(const std::string& cause) {
    summarize(false);
    result.stopped_short = keeps_last() && !result.increments.empty();
    result.failure = (result.stopped_short ? "no increment converged beyond " + place() +
                                                 ", whose results are kept: "
                      : keeps_last() ? "the first increment failed: "
                                     : "") +
                     cause;
    if (result.stopped_short && analysis.components > 1)
      result.failure +=
          ". The body may collapse or buckle there; a prescribed displacement can go further than "
          "a load";
    if (result.stopped_short) {
      equations.move_to(time(), result.increments.back().step - 1);
      report_state();
    }
    throw AnalysisFailed();
  }

  [[nodiscard]] Vector<Exec> saved_vector(const FemCheckpoint& saved,
                                          const std::string& name) const {
    return here(part_of(saved, name, analysis.part.whole().nodes() * analysis.components));
  }

  /// The clock decides only how often, so that saving takes a small share of the run.
  void offer_checkpoint() {
    if (!checkpoints) return;
    const std::int64_t due =
        step == steps_ ? analysis.options.keep_end : since_offer_.seconds() >= 20 * offer_seconds_;
    if (reduced(analysis.options.communicator, Reduce::min, due) == 0) return;
    since_offer_.reset();
    FemCheckpoint saved = packed_progress(result);
    saved["march"] = {static_cast<double>(step), size, newton.largest_force, was_cut_ ? 1.0 : 0.0};
    save_state("", saved);
    for (std::size_t k = 0; k < past.size(); ++k) {
      saved["times"].push_back(past[k].time);
      if (k > 0) saved["v" + std::to_string(k)] = whole(past[k].v);
    }
    save_more(saved);
    analysis.options.on_checkpoint(std::move(saved), place());
    offer_seconds_ = since_offer_.seconds();
  }

  void resume(const FemCheckpoint& saved) {
    resume_more(saved);
    const std::vector<double>& march = part_of(saved, "march", 4);
    const std::vector<double>& times = part_of(saved, "times");
    put_progress(saved, problem, result);
    require(march[0] >= 0 && march[0] <= steps_ && !times.empty() && !result.increments.empty(),
            "the checkpoint is not of this problem");
    step = static_cast<int>(march[0]);
    size = march[1];
    newton.largest_force = march[2];
    was_cut_ = march[3] != 0;
    resume_state("", saved, times[0], result.increments.back().step - 1);
    for (std::size_t k = 1; k < times.size(); ++k)
      past.push_back({times[k], saved_vector(saved, "v" + std::to_string(k))});
  }

  int steps_;
  double end_;
  Increments pace_;
  RigidGuard guard_;
  Vector<Exec> spare_;
  bool was_cut_ = false;
  Kokkos::Timer since_offer_;
  double offer_seconds_ = 0;
};

}  // namespace sheaf::detail
