#pragma once

#include "sheaf/solvers/fem/detail/march.hpp"

namespace sheaf::detail {

/// The steps of a static analysis. Steady heat is one step, which releases the heat that its start
/// needs; that is in one increment, unless Newton's method fails.
template <class Exec>
class LoadSteps final : public March<Exec> {
  using Base = March<Exec>;
  using Base::analysis;
  using Base::equations;
  using Base::exec;
  using Base::past;
  using Base::problem;
  using Base::result;
  using Base::step;

 public:
  LoadSteps(Analysis<Exec>& given, Equations<Exec>& physics)
      : Base(given, physics, count_of(given.problem), count_of(given.problem),
             given.components > 1 ? given.problem.increments : Increments{1, 1e-3, 1, {}}),
        elastic_(given.components > 1) {
    past = {{0, start()}};
    if (elastic_ && !problem.start) return;
    equations.move_to(0, 0);
    imbalance_ = this->newton.forces(past[0].v);
    if (!elastic_ &&
        !std::isfinite(inner_product(exec, imbalance_, imbalance_, analysis.part.nodes)))
      fill(exec, imbalance_, 0);
    const std::vector<double> values = download(exec, past[0].v);
    gaps_ = analysis.discrete.fixed_values(0, equations.factor());
    for (std::size_t k = 0; k < gaps_.size(); ++k)
      gaps_[k] = values[analysis.discrete.fixed[k]] - gaps_[k];
  }

  void conclude() {
    this->keep_end();
    if (problem.analysis.type == AnalysisType::statics) {
      if (problem.load_steps.empty() || resumed_at_end_) report();
      // In a body that is unloaded, or only turned, the jumps of the stress are rounding.
      if (result.peaks.derived.value > 1e-6 * problem.materials[0].youngs_modulus)
        analysis.check_locking(result.state);
      return;
    }
    // The points rest on the yield surface now, so they vibrate elastically.
    (void)this->newton.forces(past[0].v);
    const CsrMatrix<Exec> stiffness =
        equations.tangent(analysis.discrete.reduction.expand(past[0].v), false);
    analysis.describe_cells = {};
    result.state = {};
    result.state.piece = analysis.part.piece;
    record_modes(analysis, stiffness);
  }

 private:
  static int count_of(const FemProblem& given) {
    return std::max(1, static_cast<int>(given.load_steps.size()));
  }

  [[nodiscard]] Vector<Exec> start() {
    const Discretization<Exec>& discrete = analysis.discrete;
    std::vector<double> values;
    if (const auto& initial = problem.newton.initial; !elastic_) {
      // Without a fixed value, radiation at absolute zero or free convection at its ambient would
      // hold nothing.
      const Field mean = discrete.levels.mean + (result.plan.fixed == 0 ? 1 : 0);
      values = analysis.at_nodes(initial ? *initial : NodalField{mean, {}});
      for (double& value : values) value -= discrete.datum;
    } else if (problem.start) {
      if (!problem.start->history.empty()) equations.restore(problem.start->history);
      values = analysis.part.here(problem.start->displacement, analysis.components);
    }
    if (values.empty()) return analysis.zero();
    // u = (I + W) v, and a few powers of W vanish.
    const Vector<Exec> u = upload(exec, "sheaf::Fem::vector", values);
    const Vector<Exec> v = upload(exec, "sheaf::Fem::vector", values);
    for (int power = 0; power < 8 && !discrete.reduction.empty(); ++power) {
      blend(exec, 1, v, -1, discrete.reduction.expand(v), v);
      blend(exec, 1, v, 1, u, v);
    }
    exec.fence();
    return v;
  }

  void prepare(double to, const Vector<Exec>& v) override {
    equations.move_to(to, step);
    std::vector<double> values = analysis.discrete.fixed_values(to, equations.factor());
    this->terms = {};
    if (to < 1 && imbalance_.size() > 0) {
      for (std::size_t k = 0; k < values.size(); ++k) values[k] += (1 - to) * gaps_[k];
      this->terms.offset = analysis.zero();
      blend(exec, to - 1, imbalance_, 0, imbalance_, this->terms.offset);
      set_at(exec, upload(exec, "sheaf::Fem::fixed", analysis.discrete.fixed), {},
             this->terms.offset);
    }
    this->targets = upload(exec, "sheaf::Fem::targets", values);
    const bool near = past.size() > 1 && to - past[0].time <= 4 * (past[0].time - past[1].time);
    this->extrapolate(to, near ? 2 : 1, v);
  }

  /// A perfect column goes on straight beyond its buckling load, and only the tangent shows that.
  void converged() override {
    if (!problem.large_deflection || this->time() < this->end_of(step) || unstable_) return;
    unstable_ = !this->newton.linear.is_definite(this->newton.tangent(past[0].v), this->watcher());
    if (unstable_) note_instability();
  }

  void note_instability() {
    analysis.add_notes({{"unstable",
                         "the stiffness is not positive definite at the end of a load step, so the "
                         "body may buckle or snap before it gets there; add a small imperfection "
                         "or side load to follow that"}});
  }

  void increment_ended() override {
    if (!elastic_ || !analysis.options.on_output) return;
    FemState state;
    state.step = static_cast<int>(result.increments.size());
    state.time = this->time();
    analysis.describe(past[0].v, analysis.options.details && !analysis.options.cell_points.empty(),
                      state);
    analysis.options.on_output(state);
  }

  void report() {
    result.state.step = elastic_ ? static_cast<int>(result.increments.size()) : 0;
    this->report_state();
    if (!elastic_) result.state.time = 0;
  }

  void step_ended() override {
    past.resize(1);
    this->size = problem.increments.first;
    if (problem.load_steps.empty()) return;
    report();
    result.load_steps.push_back(snapshot_of(result));
    resumed_at_end_ = false;
    if (this->checkpoints) this->save_state(prefix_of(step), ended_);
  }

  static std::string prefix_of(int k) { return "step " + std::to_string(k + 1) + " "; }

  void save_more(FemCheckpoint& saved) const override {
    saved.insert(ended_.begin(), ended_.end());
    saved["unstable"] = {unstable_ ? 1.0 : 0.0};
  }

  void resume_more(const FemCheckpoint& saved) override {
    unstable_ = part_of(saved, "unstable", 1)[0] != 0;
    if (unstable_) note_instability();
    for (step = 0; step < this->steps() && saved.contains(prefix_of(step) + "v"); ++step) {
      this->resume_state(prefix_of(step), saved, this->end_of(step), step);
      step_ended();
    }
    resumed_at_end_ = true;
  }

  [[nodiscard]] std::string place() const override {
    const Increment& last = result.increments.back();
    const std::string share = with_digits(100 * (last.time - last.step + 1), 5) + "% of ";
    if (problem.load_steps.empty())
      return problem.start || !elastic_ ? share + "the step"
                                        : "a load factor of " + describe_number(last.factor);
    return share + "the step '" + problem.load_steps[last.step - 1].name +
           "', at a load factor of " + describe_number(last.factor);
  }

  [[nodiscard]] bool keeps_last() const override { return elastic_; }

  bool elastic_;
  Vector<Exec> imbalance_;    ///< Of the start, which the first step releases.
  std::vector<double> gaps_;  ///< Between the start and the targets, likewise.
  FemCheckpoint ended_;       ///< The state at the end of each step so far.
  bool unstable_ = false;
  bool resumed_at_end_ = false;
};

}  // namespace sheaf::detail
