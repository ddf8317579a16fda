#pragma once

#include "sheaf/solvers/fem/detail/equations.hpp"
#include "sheaf/solvers/fem/detail/tangent_solver.hpp"

namespace sheaf::detail {

/// What a way of stepping adds to the reduced residual: offset - matrix * (v - origin). Either part
/// may be empty.
template <class Exec>
struct StepTerms {
  Vector<Exec> offset;
  CsrMatrix<Exec> matrix;
  Vector<Exec> origin;
  double weight = 1;  ///< That turns the sum into a force.
};

/// Newton's method with a line search. Each linear solve is only as exact as the residual is small,
/// which keeps the convergence quadratic (Dembo, Eisenstat and Steihaug, 1982).
template <class Exec>
class Newton {
 public:
  Newton(Analysis<Exec>& analysis, Equations<Exec>& equations)
      : linear(analysis),
        analysis_(analysis),
        exec_(analysis.exec),
        equations_(equations),
        options_(analysis.problem.newton),
        fixed_(upload(exec_, "sheaf::Fem::fixed", analysis.discrete.fixed)),
        reactions_(zeros<double>(exec_, "sheaf::Fem::reactions", fixed_.size())) {}

  /// Takes v from a guess to the solution at which the fixed unknowns have their targets. If it
  /// returns false, `fault` says why.
  bool solve(const Vector<Exec>& v, const Vector<Exec>& targets, const StepTerms<Exec>& terms,
             const Monitor& monitor) {
    terms_ = terms;
    residuals.clear();
    iterations = 0;
    bool held = settle_targets(v, targets);
    if (!evaluate(v)) return fails(equations_.breakdown());
    double least = HUGE_VAL;
    bool may_climb = analysis_.problem.large_deflection;
    for (int idle = 0;; ++iterations, ++analysis_.result.newton_iterations) {
      residuals.push_back(size_ == 0 ? 0 : size_ / std::max(scale_, 1e-300));
      if (held && (residuals.back() <= options_.tolerance || (iterations > 0 && negligible_)))
        break;
      idle = size_ < 0.9 * least || iterations < 2 ? 0 : idle + 1;
      if (iterations > 0) least = std::min(least, size_);
      if (iterations == options_.max_iterations || idle == 7)
        return fails("Newton's method did not converge");
      if (monitor && !monitor({})) throw Cancelled();

      Kokkos::deep_copy(exec_, from_, v);
      if (!linear.advance(tangent(from_), residual_, targets, v, held ? forcing() : 1e-6, monitor))
        return fails(linear.fault);
      blend(exec_, 1, v, -1, from_, step_);
      const double before = size_;
      const double share = held ? search(v, may_climb) : evaluate(v) ? 1 : 0;
      if (share == 0) return fails(equations_.breakdown());
      // A slender body that turns is first stretched, and the next iteration undoes that.
      may_climb = analysis_.problem.large_deflection && (size_ < before || !may_climb || !held);
      // Rounding can hold the residual up, and the correction then tells how near the answer is.
      const double change = norm(step_) / std::max(norm(v), least_norm_);
      negligible_ = held && (change <= options_.tolerance ||
                             (change <= 100 * options_.tolerance && size_ > before / 2));
      held = true;
    }
    largest_force = scale_;
    return true;
  }

  /// The reduced residual of the equations alone.
  [[nodiscard]] Vector<Exec> forces(const Vector<Exec>& v) {
    const Vector<Exec> r = analysis_.zero();
    (void)equations_.residual(analysis_.discrete.reduction.expand(v), r);
    analysis_.discrete.reduction.reduce(r);
    return r;
  }

  /// Of the last solve, as ConstrainedSystem::reactions.
  [[nodiscard]] std::vector<double> reactions() const {
    std::vector<double> all = download(exec_, reactions_);
    const std::int64_t own = analysis_.part.nodes.own() * analysis_.components;
    for (std::size_t k = 0; k < all.size(); ++k)
      all[k] = analysis_.discrete.fixed[k] < own ? 0 - terms_.weight * all[k] : 0;
    return all;
  }

  /// At the v of the last residual.
  [[nodiscard]] typename TangentSolver<Exec>::Tangent tangent(const Vector<Exec>& v) {
    const auto assemble = [this, v](bool exact) {
      const Reduction<Exec>& reduction = analysis_.discrete.reduction;
      const CsrMatrix<Exec> a = reduction.matrix(equations_.tangent(reduction.expand(v), exact));
      return terms_.matrix.rows() == 0 ? a : add_matrices(exec_, 1, a, 1, terms_.matrix);
    };
    const auto points = [this, v]() -> Vector<Exec, const double> {
      const Discretization<Exec>& discrete = analysis_.discrete;
      if (!analysis_.problem.large_deflection) return discrete.mesh->points;
      return moved_points(exec_, discrete.mesh->points, discrete.reduction.expand(v),
                          analysis_.components);
    };
    return {assemble, equations_.symmetric(), points};
  }

  TangentSolver<Exec> linear;
  int iterations = 0;
  std::vector<double> residuals;
  std::string fault;
  double largest_force = 0;  ///< So far, so that a body that is unloaded again still has a scale.

 private:
  bool fails(std::string cause) {
    fault = std::move(cause);
    return false;
  }

  [[nodiscard]] double dot(const Vector<Exec>& a, const Vector<Exec>& b) const {
    return inner_product(exec_, a, b, analysis_.part.nodes);
  }
  [[nodiscard]] double norm(const Vector<Exec>& a) const { return std::sqrt(dot(a, a)); }

  /// Whether v has its targets but for rounding, which it then loses. Otherwise the first iteration
  /// carries their change into the body, by the tangent where it stands.
  bool settle_targets(const Vector<Exec>& v, const Vector<Exec>& targets) {
    Kokkos::deep_copy(exec_, from_, v);
    set_at(exec_, fixed_, targets, from_);
    blend(exec_, 1, from_, -1, v, step_);
    if (norm(step_) > 1e-12 * norm(from_)) return false;
    Kokkos::deep_copy(exec_, v, from_);
    return true;
  }

  /// Sets the residual of the free unknowns, and the reactions. Returns whether they are finite.
  bool evaluate(const Vector<Exec>& v) {
    const Reduction<Exec>& reduction = analysis_.discrete.reduction;
    scale_ = std::max(largest_force, equations_.residual(reduction.expand(v), residual_));
    reduction.reduce(residual_);
    if (terms_.offset.size() > 0) blend(exec_, 1, residual_, 1, terms_.offset, residual_);
    if (terms_.matrix.rows() > 0) {
      blend(exec_, 1, v, -1, terms_.origin, work_);
      subtract_product(exec_, terms_.matrix, work_, 1, residual_);
    }
    Kokkos::parallel_for("sheaf::Fem::reactions", Range<Exec>(exec_, 0, fixed_.size()),
                         FetchAt<int>{residual_.data(), fixed_.data(), reactions_.data()});
    const bool finite = std::isfinite(norm(residual_));
    set_at(exec_, fixed_, {}, residual_);
    size_ = norm(residual_);
    return finite;
  }

  /// The tolerance of a linear solve.
  [[nodiscard]] double forcing() const {
    const double residual = residuals.back();
    const double wanted = residual > 1 ? 0.01 / residual : std::min(0.01, residual);
    return std::clamp(std::max(wanted, 0.3 * options_.tolerance / residual), 1e-7, 0.03);
  }

  /// Shortens the step until the residual falls, or no longer pushes hard against it. Returns the
  /// share that it took; 0 if no residual was finite.
  double search(const Vector<Exec>& v, bool may_climb) {
    const double before = size_;
    const double push = dot(step_, residual_);
    double share = 1;
    for (int trial = 0;; ++trial) {
      const bool finite = evaluate(v);
      if (trial == 20) return finite ? share : 0;
      const double slope = dot(step_, residual_);
      if (finite &&
          (size_ < before || (may_climb && trial == 0) || push <= 0 || slope >= -push / 2))
        return share;
      share *= finite ? std::clamp(push / (push - slope), 0.1, 0.8) : 0.3;
      blend(exec_, 1, from_, share, step_, v);
    }
  }

  Analysis<Exec>& analysis_;
  Exec exec_;
  Equations<Exec>& equations_;
  const NewtonOptions& options_;
  Vector<Exec, int> fixed_;
  Vector<Exec> reactions_;
  StepTerms<Exec> terms_;
  Vector<Exec> residual_ = analysis_.zero();
  Vector<Exec> from_ = analysis_.zero();
  Vector<Exec> step_ = analysis_.zero();
  Vector<Exec> work_ = analysis_.zero();
  /// A body may settle at the datum, where neither forces nor unknowns give a scale.
  double least_norm_ =
      1e-4 * std::abs(analysis_.discrete.datum) * std::sqrt(analysis_.result.plan.unknowns);
  double size_ = 0;   ///< Of the residual.
  double scale_ = 0;  ///< Of the forces.
  bool negligible_ = false;
};

}  // namespace sheaf::detail
