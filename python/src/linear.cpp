#include "linear_options.hpp"
#include "problems/solver_section.hpp"
#include "sheaf/solvers/linear/band_cholesky.hpp"
#include "sheaf/solvers/linear/linear_solver.hpp"

namespace sheaf::python {
namespace {

LinearOptions to_options(const Options& given) {
  LinearOptions options;
  SolverOptions& solver = options.solver;
  choose("method", given.method, drivers::method_names(), solver.method);
  choose("preconditioner", given.preconditioner, drivers::preconditioner_names(),
         solver.preconditioner);
  choose("storage", given.storage, drivers::storage_names(), options.storage);
  choose("reorder", given.reorder, drivers::linear::reorder_names(), options.reorder);
  choose("precision", given.precision, drivers::precision_names(), solver.precision);
  if (!given.method)
    solver.method = drivers::implied_method(solver, given.preconditioner || given.max_iterations);
  solver.restart = given.restart.value_or(solver.restart);
  options.modes = given.modes();
  solver.strict = given.tolerance.has_value();
  solver.tolerance = given.tolerance.value_or(solver.tolerance);
  solver.max_iterations = given.max_iterations.value_or(solver.max_iterations);
  options.communicator = communicator_of(given.ranks);
  return options;
}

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

LinearCallbacks to_callbacks(nb::handle preconditioner, nb::handle watcher, nb::handle listener) {
  LinearCallbacks callbacks{to_map(preconditioner)};
  if (const LinearMap watch = to_map(watcher))
    callbacks.on_iteration = [watch](Array<const double> x) { watch(x, {}); };
  if (!listener.is_none()) {
    callbacks.on_residual = [function = share(nb::borrow(listener))](double residual) {
      const nb::gil_scoped_acquire gil;
      (*function)(residual);
    };
  }
  return callbacks;
}

class Solver {
 public:
  Solver(const Options& options, const Given<const int>& offsets, const Given<const int>& columns,
         const Given<const double>& values, nb::handle preconditioner, nb::handle watcher,
         nb::handle listener)
      : offsets_(offsets), columns_(columns), values_(values), modes_(options.near_null_vectors) {
    const LinearCallbacks callbacks = to_callbacks(preconditioner, watcher, listener);
    const SparseArrays matrix{as_array(offsets), as_array(columns), as_array(values)};
    work([&] {
      solver_.emplace(options.where(), matrix, to_options(options), callbacks);
      failure = solver_->setup_failure();
    });
  }

  Solver(const Options& options, std::int64_t rows, nb::handle matrix, nb::handle preconditioner,
         nb::handle watcher, nb::handle listener) {
    const LinearCallbacks callbacks = to_callbacks(preconditioner, watcher, listener);
    const LinearMap product = to_map(matrix);
    work([&] {
      solver_.emplace(options.where(), rows, product, to_options(options).solver, callbacks);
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
  Given<const double> modes_;
  Owned<LinearSolver> solver_;
};

class Band {
 public:
  Band(const Options& options, const Given<const double>& band, bool lower, std::int64_t systems) {
    work([&] {
      try {
        factor_.emplace(options.where(), as_array(band), lower ? Triangle::lower : Triangle::upper,
                        systems);
      } catch (const NotPositiveDefinite& error) {
        failed_row = error.row();
      }
    });
  }

  void solve(const Given<const double>& b, const Given<double>& x) {
    work([&] { factor_->solve(as_array(b), as_array(x)); });
  }

  std::int64_t failed_row = -1;

 private:
  Owned<BandCholesky> factor_;
};

}  // namespace

void bind_linear(nb::module_& module) {
  const auto optional = nb::arg().none();
  const auto exact = nb::arg().noconvert();
  nb::class_<Options>(module, "LinearOptions")
      .def(nb::init<std::string, Word, Word, Word, Word, std::optional<double>, std::optional<int>,
                    Ranks>(),
           nb::arg(), optional, optional, optional, optional, optional, optional, optional)
      .def_rw("precision", &Options::precision)
      .def_rw("restart", &Options::restart)
      .def_rw("block_size", &Options::block_size)
      .def(
          "set_near_null_vectors",
          [](Options& options, const Given<const double>& vectors) {
            options.near_null_vectors = vectors;
          },
          exact);
  nb::class_<Band>(module, "BandCholesky")
      .def(nb::init<const Options&, const Given<const double>&, bool, std::int64_t>(), nb::arg(),
           exact, nb::arg(), nb::arg())
      .def("solve", &Band::solve, exact, exact)
      .def_ro("failed_row", &Band::failed_row);
  using Result = const LinearResult&;
  nb::class_<LinearResult>(module, "LinearResult")
      .def_prop_ro("status", [](Result r) { return drivers::status_name(r.solve.status); })
      .def_prop_ro("iterations", [](Result r) { return r.solve.iterations; })
      .def_prop_ro("relative_residual", [](Result r) { return r.solve.relative_residual; })
      .def_prop_ro("backward_error", [](Result r) { return r.solve.backward_error; })
      .def_prop_ro("error_estimate", [](Result r) { return r.solve.error_estimate; })
      .def_prop_ro("history", [](Result r) { return to_numpy(r.solve.history); })
      .def_prop_ro("method", [](Result r) { return drivers::method_names().name(r.ran.method); })
      .def_prop_ro(
          "preconditioner",
          [](Result r) { return drivers::preconditioner_names().name(r.ran.preconditioner); })
      .def_prop_ro("precision",
                   [](Result r) { return drivers::precision_names().name(r.ran.precision); })
      .def_prop_ro("method_reason", [](Result r) { return r.ran.reason; })
      .def_ro("seconds", &LinearResult::solve_seconds)
      .def_ro("failure", &LinearResult::failure);
  nb::class_<Solver>(module, "LinearSolver")
      .def(nb::init<const Options&, const Given<const int>&, const Given<const int>&,
                    const Given<const double>&, nb::handle, nb::handle, nb::handle>(),
           nb::arg(), exact, exact, exact, optional, optional, optional)
      .def(nb::init<const Options&, std::int64_t, nb::handle, nb::handle, nb::handle, nb::handle>(),
           nb::arg(), nb::arg(), nb::arg(), optional, optional, optional)
      .def("solve", &Solver::solve, exact, exact)
      .def("precondition", &Solver::precondition, exact, exact)
      .def("set_values", &Solver::set_values, exact)
      .def_ro("failure", &Solver::failure);
}

}  // namespace sheaf::python
