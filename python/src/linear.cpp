#include "problems/linear/linear.hpp"

#include <fmt/format.h>

#include "arrays.hpp"
#include "problems/solver_section.hpp"
#include "session.hpp"
#include "sheaf/solvers/linear/linear_solver.hpp"

namespace sheaf::python {
namespace {

using Word = std::optional<std::string>;

/// What is None keeps the library's default.
struct Options {
  std::string space;
  Word method, preconditioner, storage, reorder;
  std::optional<double> tolerance;
  std::optional<int> max_iterations;
  Ranks ranks;
};

template <class Enum>
void choose(const char* what, const Word& word, const input::Names<Enum>& names, Enum& value) {
  if (!word) return;
  if (std::ranges::count(names.entries, *word, &std::pair<std::string, Enum>::first) == 0) {
    throw std::invalid_argument(fmt::format("the {} must be one of {}, not {}", what,
                                            fmt::join(names.all(), ", "), input::excerpt(*word)));
  }
  value = names.value(*word);
}

LinearOptions to_options(const Options& given) {
  LinearOptions options;
  SolverOptions& solver = options.solver;
  choose("method", given.method, drivers::method_names(), solver.method);
  choose("preconditioner", given.preconditioner, drivers::preconditioner_names(),
         solver.preconditioner);
  choose("storage", given.storage, drivers::storage_names(), options.storage);
  choose("reorder", given.reorder, drivers::linear::reorder_names(), options.reorder);
  solver.strict = given.tolerance.has_value();
  solver.tolerance = given.tolerance.value_or(solver.tolerance);
  solver.max_iterations = given.max_iterations.value_or(solver.max_iterations);
  options.communicator = communicator_of(given.ranks);
  return options;
}

Space space_of(const Options& given) { return given.space == "cuda" ? Space::cuda : Space::openmp; }

/// From (function, x, y): the function sets y from x. They are Python's own arrays, so it may keep
/// them.
LinearMap to_map(nb::handle given) {
  if (given.is_none()) return {};
  return [function = share(nb::borrow(given[0])), in = nb::cast<Given<double>>(given[1], false),
          out = nb::cast<Given<double>>(given[2], false)](Array<const double> x, Array<double> y) {
    copy_array(x, as_array(in));
    {
      const nb::gil_scoped_acquire gil;
      (*function)();
    }
    if (!y.empty()) copy_array(as_array(out), y);
  };
}

LinearCallbacks to_callbacks(nb::handle preconditioner, nb::handle watcher) {
  LinearCallbacks callbacks{to_map(preconditioner)};
  if (const LinearMap watch = to_map(watcher))
    callbacks.on_iteration = [watch](Array<const double> x) { watch(x, {}); };
  return callbacks;
}

class Solver {
 public:
  Solver(const Options& options, const Given<const int>& offsets, const Given<const int>& columns,
         const Given<const double>& values, nb::handle preconditioner, nb::handle watcher)
      : offsets_(offsets), columns_(columns), values_(values) {
    const LinearCallbacks callbacks = to_callbacks(preconditioner, watcher);
    const SparseArrays matrix{as_array(offsets), as_array(columns), as_array(values)};
    work([&] {
      solver_.emplace(space_of(options), matrix, to_options(options), callbacks);
      failure = solver_->setup_failure();
    });
  }

  Solver(const Options& options, std::int64_t rows, nb::handle matrix, nb::handle preconditioner,
         nb::handle watcher) {
    const LinearCallbacks callbacks = to_callbacks(preconditioner, watcher);
    const LinearMap product = to_map(matrix);
    work([&] {
      const SolverOptions limits = to_options(options).solver;
      solver_.emplace(space_of(options), rows, product,
                      CgOptions{limits.tolerance, limits.max_iterations, limits.strict}, callbacks);
    });
  }

  LinearResult solve(const Given<const double>& b, const Given<double>& x) {
    return worked([&] {
      LinearResult result = solver_->solve(as_array(b), as_array(x), monitor());
      warn(result.notes);
      return result;
    });
  }

  void precondition(const Given<const double>& r, const Given<double>& z) {
    work([&] { solver_->precondition(as_array(r), as_array(z)); });
  }

  void set_values(Given<const double> values) {
    work([&] {
      solver_->set_values(as_array(values));
      std::swap(values_, values);
      failure = solver_->setup_failure();
    });
  }

  std::string failure;

 private:
  // The solver may use them in place.
  Given<const int> offsets_;
  Given<const int> columns_;
  Given<const double> values_;
  Owned<LinearSolver> solver_;
};

}  // namespace

void bind_linear(nb::module_& module) {
  const auto optional = nb::arg().none();
  const auto exact = nb::arg().noconvert();
  nb::class_<Options>(module, "LinearOptions")
      .def(nb::init<std::string, Word, Word, Word, Word, std::optional<double>, std::optional<int>,
                    Ranks>(),
           nb::arg(), optional, optional, optional, optional, optional, optional, optional);
  using Result = const LinearResult&;
  nb::class_<LinearResult>(module, "LinearResult")
      .def_prop_ro("status", [](Result r) { return drivers::status_name(r.solve.status); })
      .def_prop_ro("iterations", [](Result r) { return r.solve.iterations; })
      .def_prop_ro("relative_residual", [](Result r) { return r.solve.relative_residual; })
      .def_prop_ro("backward_error", [](Result r) { return r.solve.backward_error; })
      .def_prop_ro("error_estimate", [](Result r) { return r.solve.error_estimate; })
      .def_prop_ro("history", [](Result r) { return to_numpy(r.solve.history); })
      .def_ro("seconds", &LinearResult::solve_seconds)
      .def_ro("failure", &LinearResult::failure);
  nb::class_<Solver>(module, "LinearSolver")
      .def(nb::init<const Options&, const Given<const int>&, const Given<const int>&,
                    const Given<const double>&, nb::handle, nb::handle>(),
           nb::arg(), exact, exact, exact, optional, optional)
      .def(nb::init<const Options&, std::int64_t, nb::handle, nb::handle, nb::handle>(), nb::arg(),
           nb::arg(), nb::arg(), optional, optional)
      .def("solve", &Solver::solve, exact, exact)
      .def("precondition", &Solver::precondition, exact, exact)
      .def("set_values", &Solver::set_values, exact)
      .def_ro("failure", &Solver::failure);
}

}  // namespace sheaf::python
