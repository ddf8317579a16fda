#include "sheaf/solvers/linear/detail/engine.hpp"

#include <numeric>

#include <Kokkos_Timer.hpp>

#include "sheaf/solvers/detail/arrays.hpp"
#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/detail/dispatch.hpp"
#include "sheaf/solvers/detail/memory.hpp"
#include "sheaf/solvers/linear/detail/callbacks.hpp"
#include "sheaf/solvers/linear/detail/in_place.hpp"
#include "sheaf/solvers/linear/detail/move_rows.hpp"
#include "sheaf/solvers/linear/detail/outcome.hpp"
#include "sheaf/solvers/linear/detail/stored_system.hpp"

namespace sheaf::detail {
namespace {

template <class Exec>
class Engine final : public LinearEngine {
 public:
  Engine(const Exec& exec, const SparseArrays& matrix, const LinearOptions& options,
         const LinearCallbacks& callbacks)
      : exec_(exec), options_(options), hints_(hints_from<Exec>(callbacks)) {
    if (callbacks.preconditioner || callbacks.on_iteration || callbacks.on_residual) {
      require(alone() && options.reorder != Reorder::rcm && is_iteration(options.solver.method),
              "callbacks are for CG, MINRES or GMRES on one rank, in the given order");
      options_.reorder = Reorder::none;
    }
    Kokkos::fence();
    analyse(matrix);
  }

  [[nodiscard]] const LinearPlan& plan() const override { return system_->layout().plan; }

  [[nodiscard]] std::string setup_failure() const override { return system_->setup_failure(); }

  void set_values(Array<const double> values) override {
    if (values.shape() != matrix_.values.shape()) {
      throw std::invalid_argument("the values are " + shape_of(values) + ", but the matrix has " +
                                  shape_of(matrix_.values));
    }
    Kokkos::fence();
    const SparseArrays matrix{matrix_.row_offsets, matrix_.columns, values};
    // A band leaves out the diagonals that held only zeros, and ranks share out the values.
    const bool pruned = plan().storage != Storage::csr && plan().nonzeros < values.size();
    if (pruned || !alone()) return analyse(matrix);

    const Kokkos::Timer timer;
    CsrMatrix<Exec> a = packed_on(exec_, matrix);
    // A new analysis names the bad entry, or chooses anew.
    if (!is_sound(exec_, a, plan().symmetric)) return analyse(matrix);
    if (plan().reordered) a = in_solved_order(a);
    system_->replace(a);
    matrix_ = matrix;
    system_->set_up(hints_);
    setup_seconds_ = timer.seconds();
  }

  LinearResult solve(Array<const double> b, Array<double> x, const Monitor& monitor) override {
    const Kokkos::Timer timer;
    LinearResult result;
    result.plan = plan();
    result.plan.right_hand_sides = static_cast<int>(b.columns());
    on_ordered_vectors(b, x, [&](const auto& ordered_b, const auto& ordered_x) {
      system_->solve(ordered_b, ordered_x, monitor, result);
    });
    result.setup_seconds = setup_seconds_;
    result.solve_seconds = timer.seconds();
    return result;
  }

  void precondition(Array<const double> r, Array<double> z) override {
    require(alone(), "the preconditioner alone is offered on one rank");
    on_ordered_vectors(r, z, [&](const auto& ordered_r, const auto& ordered_z) {
      system_->precondition(ordered_r, ordered_z);
    });
  }

 private:
  [[nodiscard]] bool alone() const { return options_.communicator.size() == 1; }

  /// Calls work(b, x) on this rank's rows in the space's memory, and brings x back.
  template <class Work>
  void on_ordered_vectors(Array<const double> b, Array<double> x, const Work& work) {
    Kokkos::fence();
    make_room(static_cast<int>(b.columns()));
    const Vector<Exec, const double> all_b = packed_on(exec_, b);
    const Vector<Exec> all_x = packed_on(exec_, x);
    const MultiVector<Exec, const double> given_b(all_b.data(), b.rows(), b.columns());
    const MultiVector<Exec> given_x(all_x.data(), x.rows(), x.columns());
    if (given_.size() == 0) {
      work(given_b, given_x);
    } else {
      move_rows(given_b, b_, false);
      move_rows(given_x, x_, false);
      work(MultiVector<Exec, const double>(b_), x_);
      if (!alone()) fill(exec_, all_x, 0);
      move_rows(x_, given_x, true);
      if (!alone()) add_over_ranks(all_x);
    }
    exec_.fence();
    if (all_x.data() != x.data()) copy_array(given_x, x);
  }

  void analyse(const SparseArrays& matrix) {
    const Kokkos::Timer timer;
    if (auto stored = store_in_place(exec_, matrix, options_)) {
      system_ = std::move(stored);
      given_ = {};
    } else {
      store_from_host(matrix);
    }
    matrix_ = matrix;
    ordered_ = {};
    columns_ = 0;
    system_->set_up(hints_);
    setup_seconds_ = timer.seconds();
  }

  /// The host searches for an order, shares out the rows, and names a fault.
  void store_from_host(const SparseArrays& matrix) {
    const CsrMatrix<Host> host = packed_on(Host{}, matrix);
    Layout layout = choose_layout(space_of<Exec>, host, options_);

    std::vector<int> given = given_rows(layout);
    if (given.empty() && !alone()) {
      given.resize(layout.share.size());
      std::iota(given.begin(), given.end(), static_cast<int>(layout.share.begin));
    }
    const bool as_given = given.empty();
    const CsrMatrix<Exec> resident = as_given ? packed_on(exec_, matrix) : CsrMatrix<Exec>();
    system_ = std::make_unique<StoredSystem<Exec>>(exec_, std::move(layout), options_,
                                                   as_given ? &resident : nullptr);
    given_ = upload(exec_, "sheaf::linear::given", given);
  }

  CsrMatrix<Exec> in_solved_order(const CsrMatrix<Exec>& a) {
    if (ordered_.rows() == 0) {
      // Each entry's number, in place of its value, shows where it went.
      std::vector<double> numbers(a.values.size());
      std::iota(numbers.begin(), numbers.end(), 0.0);
      const CsrMatrix<Host> moved =
          permuted(packed_on(Host{}, SparseArrays{matrix_.row_offsets, matrix_.columns, numbers}),
                   system_->layout().position);
      ordered_ = {
          upload(exec_, "sheaf::CsrMatrix::row_offsets", download(Host{}, moved.row_offsets)),
          upload(exec_, "sheaf::CsrMatrix::columns", download(Host{}, moved.columns)),
          {}};
      sources_ =
          upload(exec_, "sheaf::linear::sources",
                 std::vector<int>(moved.values.data(), moved.values.data() + numbers.size()));
    }
    const Vector<Exec> values =
        allocate<double>(exec_, "sheaf::CsrMatrix::values", sources_.size());
    Kokkos::parallel_for("sheaf::linear::reorder", Range<Exec>(exec_, 0, values.size()),
                         FetchAt<int>{a.values.data(), sources_.data(), values.data()});
    exec_.fence();
    return {ordered_.row_offsets, ordered_.columns, values};
  }

  void make_room(int columns) {
    if (columns == columns_) return;
    const auto rows = static_cast<double>(system_->layout().share.size());
    require_more_memory(space_of<Exec>, 5 * sizeof(double) * rows * (columns - columns_),
                        "a solve of " + std::to_string(columns) + " right-hand sides");
    b_ = allocate<double>(exec_, "sheaf::linear::b", given_.size(), columns);
    x_ = allocate<double>(exec_, "sheaf::linear::x", given_.size(), columns);
    columns_ = columns;
  }

  void move_rows(Columns<const double> from, Columns<double> to, bool back) const {
    Kokkos::parallel_for("sheaf::linear::move_rows", Range<Exec>(exec_, 0, given_.size()),
                         MoveRows{from, to, given_.data(), !back});
  }

  void add_over_ranks(const Vector<Exec>& values) const {
    std::vector<double> sums = download(exec_, values);
    reduce_all(options_.communicator, Reduce::sum, sums);
    copy_array(sums, values);
  }

  Exec exec_;
  LinearOptions options_;
  SystemHints<Exec> hints_;
  SparseArrays matrix_;
  std::unique_ptr<StoredSystem<Exec>> system_;
  Vector<Exec, int> given_;  ///< The caller's row for each of this rank's; empty if it is the same.
  CsrMatrix<Exec> ordered_;  ///< The pattern in the solver's order, once set_values has needed it.
  Vector<Exec, int> sources_;  ///< The caller's entry for each of those.
  MultiVector<Exec> b_;
  MultiVector<Exec> x_;
  int columns_ = 0;
  double setup_seconds_ = 0;
};

}  // namespace

template <class Exec>
std::unique_ptr<LinearEngine> make_linear_engine_on(const Exec& exec, const SparseArrays& matrix,
                                                    const LinearOptions& options,
                                                    const LinearCallbacks& callbacks) {
  return std::make_unique<Engine<Exec>>(exec, matrix, options, callbacks);
}

template std::unique_ptr<LinearEngine> make_linear_engine_on(const Instance&, const SparseArrays&,
                                                             const LinearOptions&,
                                                             const LinearCallbacks&);

}  // namespace sheaf::detail
