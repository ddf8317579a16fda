// LinearSolver on the caller's own product.

#include <Kokkos_Timer.hpp>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/detail/memory.hpp"
#include "sheaf/solvers/linear/detail/callbacks.hpp"
#include "sheaf/solvers/linear/detail/engine.hpp"
#include "sheaf/solvers/linear/detail/iteration.hpp"
#include "sheaf/solvers/linear/detail/outcome.hpp"

namespace sheaf::detail {
namespace {

template <class Exec>
class MappedOperator final : public Operator<Exec> {
 public:
  MappedOperator(std::int64_t rows, LinearMap map) : rows_(rows), map_(std::move(map)) {}

  [[nodiscard]] std::int64_t rows() const override { return rows_; }

  void apply(const Exec& /*exec*/, const MultiVector<Exec>& x,
             const MultiVector<Exec>& y) const override {
    apply_by_columns(map_, x, y);
  }

 private:
  std::int64_t rows_;
  LinearMap map_;
};

template <class Exec>
class MatrixFreeEngine final : public LinearEngine {
 public:
  MatrixFreeEngine(const Exec& exec, std::int64_t rows, LinearMap matrix,
                   const SolverOptions& options, const SystemHints<Exec>& hints)
      : exec_(exec),
        options_(options),
        iteration_(make_iteration<Exec>(
            exec, options, std::make_shared<MappedOperator<Exec>>(rows, std::move(matrix)),
            hints.preconditioner)) {
    hints.watch(*iteration_);
    plan_.rows = rows;
    plan_.right_hand_sides = 1;
    plan_.bytes = 5 * sizeof(double) * static_cast<double>(rows);
    require_more_memory(space_of<Exec>, plan_.bytes,
                        "a solve of " + std::to_string(rows) + " rows");
  }

  [[nodiscard]] const LinearPlan& plan() const override { return plan_; }
  [[nodiscard]] std::string setup_failure() const override { return {}; }

  void set_values(Array<const double> /*values*/) override {
    throw std::invalid_argument("a solver without a stored matrix has no values");
  }

  LinearResult solve(Array<const double> b, Array<double> x, const Monitor& monitor) override {
    Kokkos::fence();
    const Kokkos::Timer timer;
    const Vector<Exec, const double> all_b = packed_on(exec_, b);
    const Vector<Exec> all_x = packed_on(exec_, x);
    const MultiVector<Exec, const double> given_b(all_b.data(), b.rows(), b.columns());
    const MultiVector<Exec> given_x(all_x.data(), x.rows(), x.columns());
    LinearResult result;
    result.plan = plan_;
    result.plan.right_hand_sides = static_cast<int>(b.columns());
    result.solve = iteration_->solve(exec_, given_b, given_x, monitor, {});
    iteration_->estimate_errors(exec_, given_b, result.solve);
    result.ran.method = options_.method;
    result.failure = explain(result.solve, options_, result.ran);
    result.notes = notes_on(result.solve, options_, result.ran, {});
    exec_.fence();
    if (all_x.data() != x.data()) copy_array(given_x, x);
    result.solve_seconds = timer.seconds();
    return result;
  }

  void precondition(Array<const double> /*r*/, Array<double> /*z*/) override {
    throw std::invalid_argument("a solver without a stored matrix makes no preconditioner");
  }

 private:
  Exec exec_;
  SolverOptions options_;
  std::unique_ptr<Iteration<Exec>> iteration_;
  LinearPlan plan_;
};

}  // namespace

template <class Exec>
std::unique_ptr<LinearEngine> make_matrix_free_engine_on(const Exec& exec, std::int64_t rows,
                                                         LinearMap matrix,
                                                         const SolverOptions& options,
                                                         const LinearCallbacks& callbacks) {
  require(rows > 0 && matrix != nullptr, "the matrix needs a product, and at least one row");
  require(is_iteration(options.method),
          "without a stored matrix, the method is CG, MINRES or GMRES");
  return std::make_unique<MatrixFreeEngine<Exec>>(exec, rows, std::move(matrix), options,
                                                  hints_from<Exec>(callbacks));
}

template std::unique_ptr<LinearEngine> make_matrix_free_engine_on(const Instance&, std::int64_t,
                                                                  LinearMap, const SolverOptions&,
                                                                  const LinearCallbacks&);

}  // namespace sheaf::detail
