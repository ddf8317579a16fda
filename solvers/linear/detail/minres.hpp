#pragma once

// MINRES (Paige and Saunders, 1975). It minimises the residual in the norm of M, so the residual
// itself is carried along by Choi's (2006) recurrence, to be tested as the other methods' is.

#include <utility>

#include "sheaf/solvers/linear/detail/krylov_method.hpp"

namespace sheaf::detail {

/// y = of_y * y + of_u * u, and the terms of y·v.
struct CombineAndDot {
  double* y;
  double of_y;
  const double* u;
  double of_u;
  const double* v;

  KOKKOS_FUNCTION double operator()(std::int64_t i) const {
    y[i] = of_y * y[i] + of_u * u[i];
    return y[i] * v[i];
  }
};

/// The next direction replaces the one before the last. Gives the terms of the residual's square.
struct MinresStep {
  const double* z;
  const double* last;
  double* older;
  Kokkos::Array<double, 3> of;  ///< The weights of those three.
  double* x;
  double step;
  double* r;
  double of_r;
  const double* lanczos;
  double of_lanczos;
  const double* weights;

  KOKKOS_FUNCTION double operator()(std::int64_t i) const {
    older[i] = of[0] * z[i] + of[1] * last[i] + of[2] * older[i];
    x[i] += step * older[i];
    r[i] = of_r * r[i] + of_lanczos * lanczos[i];
    const double weighted = weights == nullptr ? r[i] : weights[i] * r[i];
    return weighted * weighted;
  }
};

template <class Exec>
class Minres final : public KrylovMethod<Exec> {
 public:
  Minres(const Residuals<Exec>& space, std::int64_t ghosts, const Preconditioner<Exec>* m)
      : KrylovMethod<Exec>(space, ghosts, m), vectors_(this->vectors(6)) {}

  SolveStatus improve(const KrylovRun<Exec>& run, double* r, double* x) override {
    const Residuals<Exec>& space = this->space_;
    const Norms<Exec>& norms = space.norms;
    fill(norms.exec, vectors_, 0);
    // The Lanczos vectors u are left at their length beta, and z = M u.
    const Columns<double> all = vectors_;
    double* u_before = all[0];
    double* u = all[1];
    double* z = all[2];
    double* spare = all[3];
    double* w_before = all[4];
    double* w = all[5];
    space.for_rows(Combine{r, 1 / run.start, r});
    space.for_rows(Combine{u, 1, r});
    this->precondition(u, z);
    double beta_squared = norms.total(Weighted{u, z});
    if (!(beta_squared > 0)) return breakdown(beta_squared);
    double beta = std::sqrt(beta_squared);
    double beta_before = HUGE_VAL;
    double phi_bar = beta;
    const double phi_floor = 1e-17 * beta;
    double c = -1;
    double s = 0;
    double delta_bar = 0;
    double epsilon = 0;
    for (int step = 0; step < run.most_steps; ++step) {
      this->multiply(run.a, z, spare);
      const double alpha =
          norms.total(CombineAndDot{u_before, -beta / beta_before, spare, 1 / beta, z}) / beta;
      space.for_rows(Combine{u_before, 1, u_before, -alpha / beta, u});
      std::swap(u, u_before);
      this->precondition(u, spare);
      beta_squared = norms.total(Weighted{u, spare});
      if (!(beta_squared >= 0) || std::isinf(beta_squared)) return breakdown(beta_squared);
      beta_before = std::exchange(beta, std::sqrt(beta_squared));

      const double epsilon_before = std::exchange(epsilon, s * beta);
      const double delta = c * delta_bar + s * alpha;
      const double gamma_bar = s * delta_bar - c * alpha;
      delta_bar = -c * beta;
      const double gamma = std::hypot(gamma_bar, beta);
      if (gamma == 0) break;
      c = gamma_bar / gamma;
      s = beta / gamma;
      const double phi = c * phi_bar;
      phi_bar *= s;
      const double norm =
          run.start * std::sqrt(norms.total(MinresStep{
                          z,
                          w,
                          w_before,
                          {1 / (beta_before * gamma), -delta / gamma, -epsilon_before / gamma},
                          x,
                          phi * run.start,
                          r,
                          s * s,
                          u,
                          -phi / gamma,
                          run.weights}));
      std::swap(w, w_before);
      std::swap(z, spare);
      run.after_step(norm);
      run.after_move();
      if (!(norm > run.target) || phi_bar <= phi_floor) break;
    }
    return SolveStatus::converged;
  }

 private:
  static SolveStatus breakdown(double square) {
    return square < 0 ? SolveStatus::not_positive_definite : SolveStatus::overflow;
  }

  MultiVector<Exec> vectors_;
};

}  // namespace sheaf::detail
