#include "sheaf/solvers/linear/linear.hpp"

#include "sheaf/solvers/detail/arrays.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/linear/detail/engine.hpp"
#include "sheaf/solvers/linear/detail/layout.hpp"
#include "sheaf/solvers/linear/detail/method_choice.hpp"
#include "sheaf/solvers/linear/detail/solve_on.hpp"
#include "sheaf/solvers/linear/detail/stored_system.hpp"
#include "sheaf/solvers/linear/detail/system_facts.hpp"

namespace sheaf {
namespace {

void require_shapes(std::int64_t rows, Array<const double> b, Array<double> x) {
  if (b.rows() != rows || b.columns() < 1 || b.shape() != x.shape()) {
    throw std::invalid_argument("the matrix has " + std::to_string(rows) + " rows, but b is " +
                                detail::shape_of(b) + " and x is " + detail::shape_of(x));
  }
}

void require_vectors(std::int64_t rows, Array<const double> b, Array<double> x) {
  require_shapes(rows, b, x);
  if (b.data() == x.data()) throw std::invalid_argument("b and x must be different arrays");
}

/// What the first method adds to a plan's memory, if it is a factor that the plan has not counted.
double planned_factor_bytes(Space space, detail::Layout layout, const LinearOptions& options) {
  using detail::Host;
  const LinearPlan plan = layout.plan;
  detail::SystemTraits traits{space, options.communicator, static_cast<double>(plan.rows),
                              static_cast<double>(plan.nonzeros)};
  traits.product_bytes =
      plan.storage == Storage::csr ? 12 * traits.nonzeros : 8 * traits.rows * plan.diagonals;
  traits.half_bandwidth = plan.half_bandwidth;
  traits.block = options.modes.block_size;
  traits.symmetric = traits.maybe_definite = plan.symmetric;
  if (const auto* a = std::get_if<CsrMatrix<Host>>(&layout.rows)) {
    std::array<std::int64_t, 2> counts{};  // of negative and of zero diagonal entries
    for (std::int64_t i = layout.share.begin; i < layout.share.end; ++i) {
      const double entry = detail::diagonal_entry(*a, i);
      if (entry <= 0) ++counts.at(entry == 0 ? 1 : 0);
    }
    reduce_all(traits.comm, detail::Reduce::sum, counts);
    traits.maybe_definite = plan.symmetric && counts[0] + counts[1] == 0;
    traits.full_diagonal = counts[1] == 0;
  }
  traits.solves = plan.right_hand_sides;
  // The matrix is stored only if the choice needs more than its sizes.
  std::optional<detail::StoredSystem<Host>> system;
  const auto stored = [&]() -> const auto& {
    if (!system) system.emplace(Host{}, std::move(layout), options);
    return system->rows();
  };
  detail::SparseFactor factor(traits, [&] { return entries_of(Host{}, stored(), plan.symmetric); });
  return planned_factor_bytes(
      traits, options.solver, [&] { return front_width(Host{}, stored()); },
      [&] { return factor.predict(); });
}

}  // namespace

LinearSolver::LinearSolver(Space space, const SparseArrays& matrix, const LinearOptions& options,
                           const LinearCallbacks& callbacks)
    : engine_(detail::dispatch(space, [&](const auto& exec) {
        return detail::make_linear_engine_on(exec, matrix, options, callbacks);
      })) {}
LinearSolver::LinearSolver(Space space, std::int64_t rows, LinearMap matrix,
                           const SolverOptions& options, const LinearCallbacks& callbacks)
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

BandCholesky::BandCholesky(Space space, Array<const double> band, Triangle triangle,
                           std::int64_t systems)
    : rows_(band.columns()) {
  if (band.empty() || systems < 1 || rows_ % systems != 0) {
    throw std::invalid_argument("a band of " + detail::shape_of(band) + " does not hold " +
                                std::to_string(systems) + " systems of one size");
  }
  const bool stays = detail::band_stays_in_space(space, rows_, band.rows() - 1);
  engine_ = detail::dispatch(stays ? space : Space::openmp, [&](const auto& exec) {
    return detail::make_band_engine_on(exec, band, triangle, systems);
  });
}
BandCholesky::BandCholesky(BandCholesky&& other) noexcept = default;
BandCholesky& BandCholesky::operator=(BandCholesky&& other) noexcept = default;
BandCholesky::~BandCholesky() = default;

void BandCholesky::solve(Array<const double> b, Array<double> x) {
  require_shapes(rows_, b, x);
  engine_->solve(b, x);
}

LinearPlan plan_linear(Space space, const LinearProblem& problem, const LinearOptions& options) {
  detail::Layout layout = detail::choose_layout(space, problem, options);
  LinearPlan plan = layout.plan;
  plan.bytes += planned_factor_bytes(space, std::move(layout), options);
  return plan;
}

LinearResult solve_linear(Space space, const LinearProblem& problem, const LinearOptions& options,
                          const Monitor& monitor) {
  return detail::dispatch(space, [&](const auto& exec) {
    return detail::solve_linear_on(exec, problem, options, monitor);
  });
}

}  // namespace sheaf
