#include "sheaf/solvers/linear/linear.hpp"

#include "sheaf/solvers/detail/arrays.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/linear/detail/engine.hpp"
#include "sheaf/solvers/linear/detail/layout.hpp"
#include "sheaf/solvers/linear/detail/solve_on.hpp"

namespace sheaf {
namespace {

void require_vectors(std::int64_t rows, Array<const double> b, Array<double> x) {
  if (b.rows() != rows || b.columns() < 1 || b.shape() != x.shape()) {
    throw std::invalid_argument("the matrix has " + std::to_string(rows) + " rows, but b is " +
                                detail::shape_of(b) + " and x is " + detail::shape_of(x));
  }
  if (b.data() == x.data()) throw std::invalid_argument("b and x must be different arrays");
}

}  // namespace

LinearSolver::LinearSolver(Space space, const SparseArrays& matrix, const LinearOptions& options,
                           const LinearCallbacks& callbacks)
    : engine_(detail::dispatch(space, [&](const auto& exec) {
        return detail::make_linear_engine_on(exec, matrix, options, callbacks);
      })) {}
LinearSolver::LinearSolver(Space space, std::int64_t rows, LinearMap matrix,
                           const CgOptions& options, const LinearCallbacks& callbacks)
    : engine_(detail::dispatch(space, [&](const auto& exec) {
        return detail::make_matrix_free_engine_on(exec, rows, std::move(matrix), options,
                                                  callbacks);
      })) {}
LinearSolver::LinearSolver(LinearSolver&& other) noexcept = default;
LinearSolver& LinearSolver::operator=(LinearSolver&& other) noexcept = default;
LinearSolver::~LinearSolver() = default;

const LinearPlan& LinearSolver::plan() const { return engine_->plan(); }

std::string LinearSolver::setup_failure() const { return engine_->setup_failure(); }

void LinearSolver::set_values(Array<const double> values) { engine_->set_values(values); }

LinearResult LinearSolver::solve(Array<const double> b, Array<double> x, const Monitor& monitor) {
  require_vectors(plan().rows, b, x);
  return engine_->solve(b, x, monitor);
}

void LinearSolver::precondition(Array<const double> r, Array<double> z) {
  require_vectors(plan().rows, r, z);
  if (!setup_failure().empty()) throw std::invalid_argument(setup_failure());
  engine_->precondition(r, z);
}

LinearPlan plan_linear(Space space, const LinearProblem& problem, const LinearOptions& options) {
  return detail::choose_layout(space, problem, options).plan;
}

LinearResult solve_linear(Space space, const LinearProblem& problem, const LinearOptions& options,
                          const Monitor& monitor) {
  return detail::dispatch(space, [&](const auto& exec) {
    return detail::solve_linear_on(exec, problem, options, monitor);
  });
}

}  // namespace sheaf
