#include "linear_options.hpp"
#include "problems/solver_section.hpp"

namespace sheaf::python {
namespace {

/// The arrays of a matrix, which the solver may use in place. None stands for no matrix.
struct Matrix {
  explicit Matrix(nb::handle rows) {
    if (rows.is_none()) return;
    offsets = nb::cast<Given<const int>>(rows[0], false);
    columns = nb::cast<Given<const int>>(rows[1], false);
    values = nb::cast<Given<const double>>(rows[2], false);
    arrays = {as_array(offsets), as_array(columns), as_array(values)};
  }

  Given<const int> offsets;
  Given<const int> columns;
  Given<const double> values;
  SparseArrays arrays;
};

class Eigenproblem {
 public:
  Eigenproblem(const Options& given, nb::handle matrix, nb::handle mass)
      : matrix_(matrix), mass_(mass), modes_(given.near_null_vectors) {
    work([&] {
      EigenOptions options{.modes = given.modes(), .communicator = communicator_of(given.ranks)};
      choose("method", given.method, drivers::eigen_method_names(), options.method);
      options.tolerance = given.tolerance.value_or(options.tolerance);
      options.max_iterations = given.max_iterations.value_or(options.max_iterations);
      solver_.emplace(given.where(), matrix_.arrays, mass_.arrays, options);
    });
  }

  EigenResult solve(bool largest, std::optional<double> shift, const Given<double>& vectors) {
    const Which which = shift ? Which::nearest : largest ? Which::largest : Which::smallest;
    const EigenRequest request{static_cast<int>(vectors.shape(1)), which, shift.value_or(0)};
    return worked([&] {
      EigenResult result = solver_->solve(request, as_array(vectors), monitor());
      warn(result.notes);
      return result;
    });
  }

 private:
  Matrix matrix_;
  Matrix mass_;
  Given<const double> modes_;
  Owned<EigenSolver> solver_;
};

}  // namespace

void bind_eigen(nb::module_& module) {
  using Result = const EigenResult&;
  nb::class_<EigenResult>(module, "EigenResult")
      .def_prop_ro("eigenvalues", [](Result r) { return to_numpy(r.eigenvalues); })
      .def_prop_ro("residuals", [](Result r) { return to_numpy(r.residuals); })
      .def_prop_ro("method", [](Result r) { return drivers::eigen_method_names().name(r.method); })
      .def_ro("method_reason", &EigenResult::reason)
      .def_ro("confirmed", &EigenResult::confirmed)
      .def_ro("iterations", &EigenResult::iterations)
      .def_ro("failure", &EigenResult::failure);
  nb::class_<Eigenproblem>(module, "EigenSolver")
      .def(nb::init<const Options&, nb::handle, nb::handle>(), nb::arg(), nb::arg(),
           nb::arg().none())
      .def("solve", &Eigenproblem::solve, nb::arg(), nb::arg().none(), nb::arg().noconvert());
}

}  // namespace sheaf::python
