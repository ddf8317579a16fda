#include "sheaf/solvers/linear/detail/solve_on.hpp"

#include <algorithm>
#include <cmath>

#include <Kokkos_Timer.hpp>

#include "sheaf/kernels/detail/convert.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/linear/detail/layout.hpp"
#include "sheaf/solvers/linear/detail/system_solver.hpp"

namespace sheaf::detail {
namespace {

template <class Exec, class Rows>
AnyMatrix<Exec> store(const Exec& exec, const Rows& rows, const Layout& layout) {
  const Storage storage = layout.plan.storage;
  if (storage != Storage::csr) {
    return to_band(exec, rows, layout.offsets,
                   storage == Storage::half_band ? BandLayout::half : BandLayout::full);
  }
  if constexpr (std::is_same_v<Rows, CsrMatrix<Exec>>) {
    return rows;
  } else {
    return to_csr(exec, rows);
  }
}

template <class Exec>
AnyMatrix<Exec> store(const Exec& exec, const Layout& layout) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::linear::store");
  if (const auto* band = std::get_if<RandomBandRows>(&layout.rows))
    return store(exec, *band, layout);
  if (const auto* grid = std::get_if<StencilRows>(&layout.rows)) return store(exec, *grid, layout);
  const auto& a = std::get<CsrMatrix<Host>>(layout.rows);
  const typename Exec::memory_space memory;
  return store(exec,
               CsrMatrix<Exec>{Kokkos::create_mirror_view_and_copy(memory, a.row_offsets),
                               Kokkos::create_mirror_view_and_copy(memory, a.columns),
                               Kokkos::create_mirror_view_and_copy(memory, a.values)},
               layout);
}

double known_entry(const KnownSolution& known, std::int64_t row, int column) {
  return known.random ? 2 * keyed_uniform(~known.seed, row, column) - 1 : 1;
}

/// Moves vectors between the caller's order on the host and the solver's order in Exec. On the
/// host x is the result's own array, so the solution is never held twice.
template <class Exec>
class Vectors {
 public:
  Vectors(const Exec& exec, const Layout& layout, std::vector<double>& solution)
      : exec_(exec), position_(layout.position), solution_(solution) {
    const LinearPlan& plan = layout.plan;
    require_memory(Space::openmp, 8.0 * plan.rows * plan.right_hand_sides, "the solution");
    solution.resize(plan.rows * plan.right_hand_sides);
    host_ = MultiVector<Host>(solution.data(), plan.rows, plan.right_hand_sides);
    x = Kokkos::create_mirror_view(typename Exec::memory_space{}, host_);
    b = allocate<double>(exec, "sheaf::linear::b", plan.rows, plan.right_hand_sides);
  }

  template <class Value>
  void set_x(const Value& value) const {
    exec_.fence();
    Kokkos::parallel_for("sheaf::linear::set", Range<Host>(0, host_.extent(0)),
                         [&](std::int64_t i) {
                           for (int c = 0; c < host_.extent_int(1); ++c) {
                             host_(position_.empty() ? i : position_[i], c) = value(i, c);
                           }
                         });
    Kokkos::deep_copy(x, host_);
  }

  void set_x(std::span<const double> data) const {
    set_x([&](std::int64_t i, int c) { return data.empty() ? 0 : data[c * host_.extent(0) + i]; });
  }

  void fetch_x() const {
    Kokkos::deep_copy(host_, x);
    if (position_.empty()) return;
    const std::size_t rows = position_.size();
    for (auto column = solution_.begin(); column != solution_.end(); column += rows) {
      const std::vector<double> solved(column, column + rows);
      for (std::size_t i = 0; i < rows; ++i) column[i] = solved[position_[i]];
    }
  }

  MultiVector<Exec> x;
  MultiVector<Exec> b;

 private:
  Exec exec_;
  std::span<const int> position_;
  std::vector<double>& solution_;
  MultiVector<Host> host_;
};

double largest_error(const KnownSolution& known, std::span<const double> solution,
                     std::int64_t rows) {
  double error = 0;
  Kokkos::parallel_reduce(
      "sheaf::linear::error", Range<Host>(0, rows),
      [&](std::int64_t i, double& most) {
        for (int c = 0; c < known.columns; ++c) {
          most = std::max(most, std::abs(solution[c * rows + i] - known_entry(known, i, c)));
        }
      },
      Kokkos::Max<double>(error));
  return error;
}

}  // namespace

template <class Exec>
LinearResult solve_linear_on(const Exec& exec, const LinearProblem& problem,
                             const LinearOptions& options, const Monitor& monitor) {
  const Kokkos::Timer timer;
  report(monitor, "set up", 0);
  Layout layout = choose_layout(space_of<Exec>, problem, options);
  LinearResult result;
  result.plan = layout.plan;
  result.pattern_size = static_cast<int>(std::min<std::int64_t>(result.plan.rows, 256));
  result.pattern = pattern_picture(layout.rows, result.pattern_size);

  report(monitor, "set up", 0.25);
  const AnyMatrix<Exec> matrix = store(exec, layout);
  layout.rows = {};

  const Vectors<Exec> vectors(exec, layout, result.solution);
  const auto* known = std::get_if<KnownSolution>(&problem.rhs);
  if (known != nullptr) {
    vectors.set_x([&](std::int64_t i, int c) { return known_entry(*known, i, c); });
    std::visit([&](const auto& a) { make_operator(a)->apply(exec, vectors.x, vectors.b); }, matrix);
  } else {
    vectors.set_x(std::get<std::span<const double>>(problem.rhs));
    Kokkos::deep_copy(exec, vectors.b, vectors.x);
  }
  vectors.set_x(problem.initial_guess);

  report(monitor, "set up", 0.5);
  try {
    SystemSolver<Exec> solver(exec, matrix, options.solver);
    result.preconditioner = solver.facts();
    exec.fence();
    result.setup_seconds = timer.seconds();
    result.solve = solver.solve(exec, vectors.b, vectors.x, monitor);
    result.failure = explain(result.solve, options.solver);
  } catch (const NotPositiveDefinite& error) {
    const auto& position = layout.position;
    const auto given = std::find(position.begin(), position.end(), error.row()) - position.begin();
    result.failure =
        NotPositiveDefinite(error.quantity(), given == std::ssize(position) ? error.row() : given)
            .what();
    result.solve.status = SolveStatus::not_positive_definite;
    result.solve.relative_residual = NAN;
    result.setup_seconds = timer.seconds();
  }
  vectors.fetch_x();
  result.solve_seconds = timer.seconds() - result.setup_seconds;
  if (known != nullptr) result.error = largest_error(*known, result.solution, result.plan.rows);
  return result;
}

template LinearResult solve_linear_on(const Instance&, const LinearProblem&, const LinearOptions&,
                                      const Monitor&);

}  // namespace sheaf::detail
