#include "sheaf/solvers/fem/detail/equations.hpp"

#include <algorithm>

namespace sheaf::detail {
namespace {

bool any_coefficient_changes(const FemProblem& problem) {
  return std::ranges::any_of(problem.boundaries, [](const Boundary& b) {
    return b.convection && b.convection->coefficient.changes_in_time;
  });
}

/// r = f(t) - K(t) u, for conduction and for small strains. What does not change is assembled once.
template <class Exec>
class LinearEquations final : public Equations<Exec> {
 public:
  LinearEquations(Discretization<Exec>& discrete, const FemProblem& problem)
      : discrete_(discrete),
        stiffness_changes_(any_coefficient_changes(problem)),
        loads_last_(problem.time && !stiffness_changes_ && !discrete.loads->change_in_time()) {}

  CsrMatrix<Exec> mass() override { return discrete_.mass(); }

  void residual(std::span<const Stage> stages, const Vector<Exec>& u, const Vector<Exec>& r,
                FemResult& result) override {
    const Exec& exec = discrete_.mesh->exec;
    if (loads_last_) {
      Kokkos::deep_copy(exec, r, lasting_load(r.size(), result));
    } else {
      fill(exec, r, 0);
    }
    for (const auto [time, weight] : stages) {
      if (weight == 0) continue;
      if (!loads_last_) discrete_.loads->add(time, weight, discrete_.datum, r, result);
      if (u.size() > 0) subtract_product(exec, stiffness(time), u, weight, r);
    }
  }

  CsrMatrix<Exec> tangent(Stage stage, const Vector<Exec>& /*u*/, double mass_weight) override {
    return discrete_.matrix(stage.time, stage.weight, mass_weight);
  }

  [[nodiscard]] bool tangent_varies() const override { return stiffness_changes_; }

 private:
  const Vector<Exec>& lasting_load(std::size_t size, FemResult& result) {
    if (!load_.is_allocated()) {
      load_ = zeros<double>(discrete_.mesh->exec, "sheaf::Fem::load", size);
      discrete_.loads->add(0, 1, discrete_.datum, load_, result);
    }
    return load_;
  }

  const CsrMatrix<Exec>& stiffness(double time) {
    if (!assembled_at_ || (stiffness_changes_ && *assembled_at_ != time)) {
      stiffness_ = discrete_.matrix(time);
      assembled_at_ = time;
    }
    return stiffness_;
  }

  Discretization<Exec>& discrete_;
  bool stiffness_changes_;
  bool loads_last_;
  Vector<Exec> load_;
  CsrMatrix<Exec> stiffness_;
  std::optional<double> assembled_at_;
};

}  // namespace

template <class Exec>
std::unique_ptr<Equations<Exec>> make_equations(Discretization<Exec>& discrete,
                                                const FemProblem& problem) {
  return std::make_unique<LinearEquations<Exec>>(discrete, problem);
}

template std::unique_ptr<Equations<Instance>> make_equations(Discretization<Instance>&,
                                                             const FemProblem&);

}  // namespace sheaf::detail
