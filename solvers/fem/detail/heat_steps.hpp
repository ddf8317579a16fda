#pragma once

#include "sheaf/solvers/fem/detail/march.hpp"

namespace sheaf::detail {

/// Heat in time: by the theta method, or with a tolerance by the second-order backward
/// differentiation formula. Its error is then a share of its distance from an extrapolation.
template <class Exec>
class HeatSteps final : public March<Exec> {
  using Base = March<Exec>;
  using Base::analysis;
  using Base::equations;
  using Base::exec;
  using Base::past;
  using Base::result;

 public:
  HeatSteps(Analysis<Exec>& given, Equations<Exec>& physics, HeatStorage<Exec>& storage,
            TemperatureBounds& bounds)
      : Base(given, physics, given.problem.time->steps, given.problem.time->end,
             {1, given.problem.time->tolerance > 0 ? 1e-8 : 1e-4, 1, {}}),
        time_(*given.problem.time),
        storage_(storage),
        bounds_(bounds) {
    past = {{0, analysis.initial_temperature()}};
    widen(past[0].v);
    if (!analysis.options.resume) observe(0);
  }

  void conclude() {
    result.state.step = time_.steps;
    analysis.add_notes(bounds_.notes());
    this->report_state();
  }

 private:
  [[nodiscard]] Vector<Exec> expanded(const Vector<Exec>& v) const {
    if (analysis.discrete.reduction.empty()) return v;
    const Vector<Exec> u = analysis.zero();
    Kokkos::deep_copy(exec, u, analysis.discrete.reduction.expand(v));
    return u;
  }

  void prepare(double to, const Vector<Exec>& v) override {
    const double theta = time_.tolerance > 0 ? 1 : time_.theta;
    const double h = to - past[0].time;
    storage_ = {};
    this->terms = {};
    if (theta < 1) {
      equations.move_to(past[0].time, 0);
      const Vector<Exec> before = this->newton.forces(past[0].v);
      blend(exec, (1 - theta) / theta, before, 0, before, before);
      this->terms = {before, {}, {}, theta};
    }
    storage_.rate = 1 / (theta * h);
    storage_.last = expanded(past[0].v);
    if (time_.tolerance > 0 && past.size() > 1) {
      const double earlier = past[0].time - past[1].time;
      storage_.rate += 1 / (h + earlier);
      storage_.earlier_rate = h / (earlier * (h + earlier));
      storage_.before = expanded(past[1].v);
    }
    equations.move_to(to, 0);
    if (!this->targets.is_allocated() || analysis.targets_change())
      this->targets = analysis.targets_at(to);
    this->extrapolate(to, time_.tolerance > 0 ? past.size() : 1, v);
    Kokkos::deep_copy(exec, guess_, v);
  }

  void widen(const Vector<Exec>& v) {
    const auto range = extremes(exec, analysis.discrete.reduction.expand(v));
    std::array ends{-range.min_val, range.max_val};
    reduce_all(analysis.options.communicator, Reduce::max, ends);
    lowest_ = std::min(lowest_, -ends[0]);
    highest_ = std::max(highest_, ends[1]);
  }

  /// Increments that are then cut count toward the range, or a uniform start would have none.
  double error_of(double to, const Vector<Exec>& v) override {
    if (time_.tolerance == 0) return NAN;
    widen(v);
    blend(exec, 1, v, -1, guess_, guess_);
    set_at(exec, fixed_, {}, guess_);
    const double share = past.size() == 1 ? 1 : 1 / (1 + storage_.rate * (to - past.back().time));
    const double rounding = 1e-9 * std::abs(highest_ + analysis.discrete.datum) + 1e-300;
    return share * longest(exec, guess_, 1, analysis.part.nodes) /
           (time_.tolerance * (highest_ - lowest_) + rounding);
  }

  void observe(int ended) {
    analysis.record_probes(past[0].v);
    result.state.step = ended;
    result.state.time = past[0].time;
    const auto range = extremes(exec, analysis.discrete.reduction.expand(past[0].v));
    const double datum = analysis.discrete.datum;
    if (ended > 0)
      bounds_.observe(range.min_val + datum, range.max_val + datum, past[0].time,
                      analysis.options.communicator);
    if (!analysis.options.on_output || (ended % time_.output_every != 0 && ended != time_.steps))
      return;
    analysis.describe(past[0].v, analysis.options.details && ended == time_.steps, result.state);
    analysis.options.on_output(result.state);
  }

  void step_ended() override { observe(this->step + 1); }

  void save_more(FemCheckpoint& saved) const override { saved["range"] = {lowest_, highest_}; }
  void resume_more(const FemCheckpoint& saved) override {
    lowest_ = part_of(saved, "range", 2)[0];
    highest_ = part_of(saved, "range", 2)[1];
  }

  [[nodiscard]] std::string place() const override {
    return "t = " + describe_number(past[0].time);
  }

  const TimeStepping& time_;
  HeatStorage<Exec>& storage_;
  TemperatureBounds& bounds_;
  Vector<Exec> guess_ = analysis.zero();
  Vector<Exec, int> fixed_ = upload(exec, "sheaf::Fem::fixed", analysis.discrete.fixed);
  double lowest_ = HUGE_VAL;
  double highest_ = -HUGE_VAL;
};

}  // namespace sheaf::detail
