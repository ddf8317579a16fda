#pragma once

#include "sheaf/solvers/fem/detail/analysis.hpp"
#include "sheaf/solvers/linear/detail/outcome.hpp"

namespace sheaf::detail {

/// The linear solves of Newton's method. The factor or multigrid of an earlier tangent
/// preconditions the present one, until the iterations that this has added would have paid for a
/// new set-up.
template <class Exec>
class TangentSolver {
 public:
  /// A reduced tangent, as in Equations.
  struct Tangent {
    std::function<CsrMatrix<Exec>(bool exact)> assemble;
    bool symmetric;
    /// The nodes, whose rigid motions multigrid must know.
    std::function<Vector<Exec, const double>()> points;
  };

  explicit TangentSolver(Analysis<Exec>& analysis)
      : analysis_(analysis),
        result_(analysis.result),
        options_{analysis.options.solver, analysis.options.storage},
        from_(analysis.zero()) {
    options_.communicator = analysis.options.communicator;
    options_.solver.strict = false;
  }

  /// As ConstrainedSystem::advance. If it returns false, `fault` says why.
  bool advance(const Tangent& tangent, const Vector<Exec>& load, const Vector<Exec>& targets,
               const Vector<Exec>& v, double tolerance, const Monitor& monitor) {
    options_.solver.tolerance = tolerance;
    const double digits = std::max(1.0, -std::log10(tolerance));
    Kokkos::deep_copy(analysis_.exec, from_, v);
    const auto solve = [&](ConstrainedSystem<Exec>& system) {
      const Kokkos::Timer timer;
      Kokkos::deep_copy(analysis_.exec, v, from_);
      last = system.advance(load, targets, v, monitor, Solve::step);
      result_.solve_seconds += timer.seconds();
      result_.total_iterations += last.iterations;
      note_method();
      return last.converged ||
             (last.status == SolveStatus::stagnated && last.relative_residual < 0.1);
    };
    try {
      const CsrMatrix<Exec> a = tangent.assemble(true);
      const auto iterate = [&](double most) {
        try {
          return solve(*preconditioned(a, tangent.symmetric, most));
        } catch (const NotPositiveDefinite&) {
          return false;
        }
      };
      if (base_ && waste_ <= setup_cost() && iterate(1.5 * pace_ * digits + setup_cost() + 5)) {
        waste_ += std::max(0.0, last.iterations - pace_ * digits);
        return true;
      }
      set_up(tangent.symmetric ? a : tangent.assemble(false), tangent,
             !analysis_.problem.large_deflection);
      // The symmetric matrix's own solve may change over to a factor, with which GMRES does better.
      const bool solved = tangent.symmetric
                              ? solve(*base_)
                              : iterate(150) || (solve(*base_) && (iterate(300) || solve(*base_)));
      pace_ = last.iterations / digits;
      if (solved) return true;
      fault = explain(last, options_.solver, result_.ran);
    } catch (const NotPositiveDefinite& error) {
      fault = error.what();
    } catch (const SingularMatrix& error) {
      fault = error.what();
    }
    base_.reset();
    return false;
  }

  /// Whether the symmetric tangent is positive definite, as far as a solve with it shows.
  [[nodiscard]] bool is_definite(const Tangent& tangent, const Monitor& monitor) {
    options_.solver.tolerance = 1e-4;
    const Method asked = options_.solver.method;
    if (asked == Method::minres || asked == Method::gmres) options_.solver.method = Method::cg;
    bool definite = false;
    try {
      set_up(tangent.assemble(false), tangent, true);
      const SolveStatus status = base_
                                     ->advance(analysis_.rough_vector(), analysis_.zero_targets(),
                                               analysis_.zero(), monitor, Solve::step)
                                     .status;
      definite = status != SolveStatus::not_positive_definite && status != SolveStatus::singular;
    } catch (const NotPositiveDefinite&) {
      definite = false;
    } catch (const SingularMatrix&) {
      definite = false;
    }
    options_.solver.method = asked;
    if (!definite) base_.reset();
    return definite;
  }

  /// Frees the factor or multigrid.
  void release() { base_.reset(); }

  CgResult last;
  std::string fault;

 private:
  void set_up(const CsrMatrix<Exec>& a, const Tangent& tangent, bool definite) {
    const Kokkos::Timer timer;
    base_.reset();
    waste_ = 0;
    base_.emplace(analysis_.exec, a, analysis_.part.nodes, analysis_.discrete.fixed, options_,
                  result_);
    SystemHints<Exec> hints;
    hints.factor_order = analysis_.discrete.factor_order;
    hints.fill_order = analysis_.discrete.fill_order;
    hints.aggregates = aggregates_;
    hints.solves = 3;
    hints.definite = definite;
    base_->prepare(tangent.points(), point_of(analysis_.part.whole().points, 0), std::move(hints));
    ++result_.preconditioner_setups;
    result_.preconditioner_seconds += timer.seconds();
  }

  [[nodiscard]] std::unique_ptr<ConstrainedSystem<Exec>> preconditioned(const CsrMatrix<Exec>& a,
                                                                        bool symmetric,
                                                                        double most) {
    const MethodFacts& ran = base_->solver().ran();
    const bool definite = ran.method == Method::cg || ran.factorization == Factorization::llt;
    FemOptions options{options_.solver, Storage::csr};
    options.solver.method = symmetric && definite ? Method::cg : Method::gmres;
    options.solver.preconditioner = Preconditioning::none;
    options.solver.precision = Precision::full;
    options.solver.max_iterations = std::min(options.solver.max_iterations, static_cast<int>(most));
    FemResult unused;
    auto system = std::make_unique<ConstrainedSystem<Exec>>(
        analysis_.exec, a, analysis_.part.nodes, analysis_.discrete.fixed, options, unused);
    system->symmetric = symmetric;
    SystemHints<Exec> hints;
    hints.preconditioner = base_->solver().shared_preconditioner();
    system->prepare({}, {}, std::move(hints));
    return system;
  }

  void note_method() {
    const std::string reason = result_.ran.reason;
    result_.ran = base_->solver().ran();
    result_.preconditioner = base_->solver().facts();
    if (is_iteration(result_.ran.method)) return;
    result_.preconditioner.levels = {{result_.plan.unknowns, result_.nonzeros}};
    if (options_.solver.method == Method::automatic) {
      options_.solver.method = Method::factor;  // later tangents are no easier
    } else if (!reason.empty()) {
      result_.ran.reason = reason;
    }
  }

  /// In iterations. A factor's work grows as the square of its columns' length, and a solve's as
  /// that length.
  [[nodiscard]] double setup_cost() const {
    if (is_iteration(result_.ran.method)) return 12;
    return std::min(
        40.0, 5 + result_.ran.factor_entries / static_cast<double>(result_.plan.unknowns) / 20);
  }

  Analysis<Exec>& analysis_;
  FemResult& result_;
  FemOptions options_;
  Vector<Exec> from_;
  std::optional<ConstrainedSystem<Exec>> base_;
  std::shared_ptr<Aggregates<Exec>> aggregates_ = std::make_shared<Aggregates<Exec>>();
  double pace_ = 0;   ///< The iterations for each digit, while the set-up was new.
  double waste_ = 0;  ///< The iterations beyond that pace since then.
};

}  // namespace sheaf::detail
