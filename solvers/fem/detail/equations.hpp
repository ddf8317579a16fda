#pragma once

#include <memory>

#include "sheaf/solvers/fem/detail/discretization.hpp"

namespace sheaf::detail {

/// A nonlinear physics on a mesh, as r(u) = 0 at one time. Unknowns are measured from the datum.
template <class Exec>
class Equations {
 public:
  explicit Equations(Discretization<Exec>& discretization)
      : exec(discretization.mesh->exec),
        discrete(discretization),
        problem(discrete.body->problem),
        components(components_of(problem.physics)),
        load_(zeros<double>(exec, "sheaf::Fem::load",
                            std::int64_t{discrete.mesh->node_count} * components)),
        springs_(discrete.springs()) {}
  virtual ~Equations() = default;

  /// Sets the loads. `step` counts the load steps from 0.
  virtual void move_to(double now, int step) {
    time = now;
    const bool known = !choices.empty() && problem.time && !discrete.loads->change_in_time();
    choices = choices_at(step);
    if (known) return;
    fill(exec, load_, 0);
    loads_.assign(problem.boundaries.size() + 1, {});
    for (const auto& [choice, weight] : choices) {
      if (weight == 0) continue;
      FemResult totals;
      discrete.loads->choose(choice);
      discrete.loads->add(time, weight, discrete.datum, load_, totals);
      for (std::size_t b = 0; b < loads_.size(); ++b)
        loads_[b] = plus(loads_[b],
                         b + 1 < loads_.size() ? totals.boundaries[b].load : totals.source, weight);
    }
    load_size_ = norm(load_);
  }

  /// Of the problem's own loads.
  [[nodiscard]] double factor() const {
    double sum = 0;
    for (const auto& [choice, weight] : choices) sum += weight * choice.factor;
    return sum;
  }

  /// Sets r to the loads less the internal forces, and returns the norm of the larger of those.
  double residual(const Vector<Exec>& u, const Vector<Exec>& r) {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Fem::residual");
    fill(exec, r, 0);
    add_cell_forces(u, -1, r);
    const double size = norm(r);
    responses.assign(loads_.size(), {});
    add_responses(u, r);
    if (springs_.rows() > 0) subtract_product(exec, springs_, u, 1, r);
    blend(exec, 1, r, 1, load_, r);
    return std::max(size, load_size_);
  }

  /// -dr/du, at the u of the last residual. Unless it is to be `exact`, it is a symmetric matrix
  /// near that.
  [[nodiscard]] CsrMatrix<Exec> tangent(const Vector<Exec>& u, bool exact) {
    const Kokkos::Profiling::ScopedRegion region("sheaf::Fem::assemble");
    const Kokkos::Timer timer;
    const Vector<Exec> values = discrete.zero_entries();
    add_tangent(u, exact, values);
    exec.fence();
    discrete.stiffness_seconds += timer.seconds();
    const CsrMatrix<Exec> a = with_joints(discrete.matrix_with(values));
    return springs_.rows() == 0 ? a : add_matrices(exec, 1, a, 1, springs_);
  }

  /// At the last residual: the load on each boundary, and then that on the body.
  [[nodiscard]] std::vector<Point> totals() const {
    std::vector<Point> all = responses;
    for (std::size_t b = 0; b < all.size(); ++b) {
      reduce_all(discrete.communicator(), Reduce::sum, all[b]);
      all[b] = plus(all[b], loads_[b]);
    }
    return all;
  }

  [[nodiscard]] virtual bool symmetric() const = 0;
  /// Why a residual may not be finite.
  [[nodiscard]] virtual std::string breakdown() const = 0;

  /// If some constraint misses at the last residual, it changes the equations to mend that.
  virtual bool tighten() { return false; }
  /// As BodyState::joint_forces.
  [[nodiscard]] virtual std::vector<double> joint_forces() const { return {}; }

  /// Makes the state at the last residual that from which the next increment starts.
  virtual void commit() {}
  /// As BodyState::history; only the first rank gets it.
  [[nodiscard]] virtual std::vector<double> history() const { return {}; }
  virtual void restore(const std::vector<double>& /*history*/) {}

  /// As Analysis::describe_cells, for the u that was last committed.
  virtual void describe(const Vector<Exec>& u, const FemOptions& options, bool details,
                        FemState& state) = 0;

  /// Adds the internal forces times a scale.
  virtual void add_cell_forces(const Vector<Exec>& u, double scale, const Vector<Exec>& f) = 0;

  std::optional<NodalField> temperature;  ///< That strains an elastic body.

 protected:
  /// Adds the loads that depend on u, and this rank's share of their totals to `responses`.
  virtual void add_responses(const Vector<Exec>& u, const Vector<Exec>& r) = 0;
  virtual void add_tangent(const Vector<Exec>& u, bool exact, const Vector<Exec>& values) = 0;
  /// Adds what lies outside the pattern.
  virtual CsrMatrix<Exec> with_joints(const CsrMatrix<Exec>& tangent) { return tangent; }

  Exec exec;
  Discretization<Exec>& discrete;
  const FemProblem& problem;
  int components;
  double time = 0;
  std::vector<std::pair<LoadChoice, double>> choices;  ///< The loads, as a weighted sum.
  std::vector<Point> responses;

 private:
  [[nodiscard]] double norm(const Vector<Exec>& f) const {
    return std::sqrt(inner_product(exec, f, f, discrete.part->nodes));
  }

  [[nodiscard]] std::vector<std::pair<LoadChoice, double>> choices_at(int step) const {
    const auto at_end_of = [&](int k) -> LoadChoice {
      if (k < 0 || problem.load_steps.empty()) return {nullptr, false, k < 0 ? 0.0 : 1.0};
      return {&problem.load_steps[k], false, problem.load_steps[k].factor};
    };
    if (problem.time || components == 1 || (step == 0 && problem.start)) return {{at_end_of(0), 1}};
    return {{at_end_of(step - 1), step + 1 - time}, {at_end_of(step), time - step}};
  }

  Vector<Exec> load_;
  double load_size_ = 0;
  std::vector<Point> loads_;
  CsrMatrix<Exec> springs_;
};

/// Heat is stored at rate * (H(u) - H(last)) - earlier_rate * (H(last) - H(before)), where the
/// enthalpy H is the integral of the heat capacity. That conserves a latent heat in any step.
template <class Exec>
struct HeatStorage {
  double rate = 0;
  Vector<Exec> last;
  double earlier_rate = 0;
  Vector<Exec> before;
};

// These refer to their arguments.

template <class Exec>
std::unique_ptr<Equations<Exec>> make_solid_equations(Discretization<Exec>& discrete);

template <class Exec>
std::unique_ptr<Equations<Exec>> make_heat_equations(Discretization<Exec>& discrete,
                                                     const HeatStorage<Exec>& storage);

}  // namespace sheaf::detail
