#include "sheaf/solvers/linear/detail/solve_on.hpp"

#include <algorithm>
#include <cmath>

#include <Kokkos_Timer.hpp>

#include "sheaf/kernels/detail/parts.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/linear/detail/stored_system.hpp"

namespace sheaf::detail {
namespace {

double known_entry(const KnownSolution& known, std::int64_t row, int column) {
  return known.random ? 2 * keyed_uniform(~known.seed, row, column) - 1 : 1;
}

std::vector<std::uint8_t> picture_of(const Communicator& comm, const HostRows& rows, int size) {
  std::vector<std::uint8_t> picture = pattern_picture(rows, size);
  if (comm.size() == 1) return picture;
  std::vector<std::int64_t> marks(picture.begin(), picture.end());
  reduce_all(comm, Reduce::max, marks);
  return {marks.begin(), marks.end()};
}

/// Moves a rank's part of vectors between the caller's order on the host and the solver's order in
/// Exec. On the host x becomes the result's own array, so the solution is never held twice.
template <class Exec>
class Vectors {
 public:
  Vectors(const Exec& exec, const Communicator& comm, const Layout& layout)
      : exec_(exec),
        comm_(comm),
        layout_(layout),
        columns_(layout.plan.right_hand_sides),
        given_(given_rows(layout)) {
    const Share share = layout.share;
    require_memory(Space::openmp, 8.0 * share.size() * columns_, "the solution", comm);
    values_.resize(share.size() * columns_);
    host_ = MultiVector<Host>(values_.data(), share.size(), columns_);
    x = Kokkos::create_mirror_view(typename Exec::memory_space{}, host_);
    b = allocate<double>(exec, "sheaf::linear::b", share.size(), columns_);
  }

  /// value(row, column) counts rows in the caller's order.
  template <class Value>
  void set_x(const Value& value) const {
    exec_.fence();
    Kokkos::parallel_for("sheaf::linear::set", Range<Host>(0, host_.extent(0)),
                         [&](std::int64_t i) {
                           for (int c = 0; c < columns_; ++c) host_(i, c) = value(given(i), c);
                         });
    Kokkos::deep_copy(exec_, x, host_);
    exec_.fence();
  }

  void set_x(std::span<const double> data) const {
    set_x(
        [&](std::int64_t i, int c) { return data.empty() ? 0 : data[c * layout_.plan.rows + i]; });
  }

  void set_b_to_product(const Operator<Exec>& a) const {
    if (a.ghosts() == 0) return a.apply(exec_, x, b);
    const auto wide = allocate<double>(exec_, "sheaf::linear::x", a.rows() + a.ghosts(), columns_);
    for (int c = 0; c < columns_; ++c) {
      Kokkos::deep_copy(exec_, Vector<Exec>(Columns<double>(wide)[c], a.rows()),
                        Vector<Exec>(Columns<double>(x)[c], a.rows()));
    }
    a.apply(exec_, wide, b);
    exec_.fence();
  }

  void fetch_x() const {
    Kokkos::deep_copy(exec_, host_, x);
    exec_.fence();
  }

  [[nodiscard]] double largest_error(const KnownSolution& known) const {
    double error = 0;
    Kokkos::parallel_reduce(
        "sheaf::linear::error", Range<Host>(0, host_.extent(0)),
        [&](std::int64_t i, double& most) {
          for (int c = 0; c < columns_; ++c)
            most = std::max(most, std::abs(host_(i, c) - known_entry(known, given(i), c)));
        },
        Kokkos::Max<double>(error));
    return reduced(comm_, Reduce::max, error);
  }

  /// The whole of what fetch_x brought, on rank 0. Ends the use of x.
  [[nodiscard]] std::vector<double> release_solution() {
    const std::vector<int>& position = layout_.position;
    if (comm_.size() == 1 && position.empty()) return std::move(values_);
    const std::int64_t rows = comm_.rank() == 0 ? layout_.plan.rows : 0;
    require_memory(Space::openmp, 8.0 * rows * columns_, "the solution");
    std::vector<double> whole(rows * columns_);
    for (int c = 0; c < columns_; ++c) {
      const auto own = values_.begin() + c * layout_.share.size();
      const std::vector<double> solved =
          gathered(comm_, std::vector<double>(own, own + layout_.share.size()), 0);
      for (std::int64_t i = 0; i < rows; ++i)
        whole[c * rows + i] = solved[position.empty() ? i : position[i]];
    }
    return whole;
  }

  MultiVector<Exec> x;
  MultiVector<Exec> b;

 private:
  [[nodiscard]] std::int64_t given(std::int64_t i) const {
    return given_.empty() ? layout_.share.begin + i : given_[i];
  }

  Exec exec_;
  Communicator comm_;
  const Layout& layout_;
  int columns_;
  std::vector<int> given_;  ///< The caller's row for each of this rank's; empty if none moved.
  std::vector<double> values_;
  MultiVector<Host> host_;
};

}  // namespace

template <class Exec>
LinearResult solve_linear_on(const Exec& exec, const LinearProblem& problem,
                             const LinearOptions& options, const Monitor& monitor) {
  const Kokkos::Timer timer;
  const Communicator& comm = options.communicator;
  report(monitor, "set up", 0);
  Layout layout = choose_layout(space_of<Exec>, problem, options);
  LinearResult result;
  result.plan = layout.plan;
  if (options.keep_pattern) {
    result.pattern_size = static_cast<int>(std::min<std::int64_t>(result.plan.rows, 256));
    result.pattern = picture_of(comm, layout.rows, result.pattern_size);
  }

  report(monitor, "set up", 0.25);
  StoredSystem<Exec> system(exec, std::move(layout), options);
  Vectors<Exec> vectors(exec, comm, system.layout());
  const auto* known = std::get_if<KnownSolution>(&problem.rhs);
  if (known != nullptr) {
    vectors.set_x([&](std::int64_t i, int c) { return known_entry(*known, i, c); });
    vectors.set_b_to_product(*make_operator(exec, system.rows()));
  } else {
    vectors.set_x(std::get<std::span<const double>>(problem.rhs));
    Kokkos::deep_copy(exec, vectors.b, vectors.x);
  }
  vectors.set_x(problem.initial_guess);

  report(monitor, "set up", 0.5);
  system.set_up();
  result.setup_seconds = timer.seconds();
  system.solve(vectors.b, vectors.x, monitor, result);
  vectors.fetch_x();
  if (known != nullptr) result.error = vectors.largest_error(*known);
  if (options.keep_solution) result.solution = vectors.release_solution();
  result.solve_seconds = timer.seconds() - result.setup_seconds;
  return result;
}

template LinearResult solve_linear_on(const Instance&, const LinearProblem&, const LinearOptions&,
                                      const Monitor&);

}  // namespace sheaf::detail
