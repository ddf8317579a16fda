#include "problems/fem/fem.hpp"

#include "arrays.hpp"
#include "session.hpp"
#include "sheaf/solvers/fem/fem_model.hpp"

namespace sheaf::python {
namespace {

namespace fem = drivers::fem;

constexpr auto name = "Model";

struct State : Session {
  State(run::LoadedInput loaded, const Ranks& ranks)
      : Session(std::move(loaded), ranks), given(read(job)), model(blamed([&] {
          return FemModel(job.space(), std::move(given.mesh), given.problem, given.options);
        })) {}

  static fem::Loaded read(run::Job& running) {
    running.input.refuse({"deck"}, "a model takes a mesh; sheaf.run takes a whole deck");
    fem::Loaded all = fem::read_all(running, true);
    all.options.allow_free = true;
    return all;
  }

  template <class Work>
  std::invoke_result_t<Work> blamed(const Work& task) const {
    return blaming(job.input, task, fem::origin_in(job.input));
  }

  fem::Loaded given;  ///< The model has its mesh.
  FemModel model;
};

/// Into a new array from `empty`, which takes a size and a NumPy type's name. Within `work`.
template <class T>
void copy_out(Array<const T> from, nb::handle empty, nb::list& into) {
  Given<T> to;
  {
    const nb::gil_scoped_acquire gil;
    const nb::object made = empty(from.size(), std::is_same_v<T, int> ? "int32" : "float64");
    into.append(made);
    to = nb::cast<Given<T>>(made, false);
  }
  copy_array(from, as_array(to));
}

class Model {
 public:
  Model(nb::handle document, const Ranks& ranks) {
    run::LoadedInput loaded = load(document, name);
    const int wanted_threads = loaded.threads;
    work([&] { state_.emplace(std::move(loaded), ranks); }, wanted_threads);
  }

  /// The stiffness at a time, or without one the mass: row offsets, columns and values.
  nb::list matrix(std::optional<double> time, nb::handle empty) {
    nb::list arrays;
    work([&] {
      FemModel& model = state_->model;
      const SparseArrays a =
          state_->blamed([&] { return time ? model.stiffness(*time) : model.mass(); });
      copy_out(a.row_offsets, empty, arrays);
      copy_out(a.columns, empty, arrays);
      copy_out(a.values, empty, arrays);
    });
    return arrays;
  }

  nb::object load_vector(double time, nb::handle empty) {
    nb::list arrays;
    work(
        [&] { copy_out(state_->blamed([&] { return state_->model.load(time); }), empty, arrays); });
    return arrays[0];
  }

  nb::tuple fixed(double time) {
    FixedUnknowns all =
        worked([&] { return state_->blamed([&] { return state_->model.fixed(time); }); });
    return nb::make_tuple(to_numpy(std::move(all.unknowns)), to_numpy(std::move(all.values)));
  }

  nb::object points() {
    std::vector<double> all = worked([&] { return state_->model.mesh().points; });
    const std::size_t nodes = all.size() / 3;
    return to_numpy(std::move(all), {nodes, 3});
  }

  /// Of the body: each block's element, by Gmsh's number, and its nodes.
  nb::list cells() {
    std::vector<CellBlock> blocks = worked([&] {
      const Mesh& mesh = state_->model.mesh();
      std::vector<CellBlock> body = mesh.blocks;
      std::erase_if(body, [dimension = mesh.dimension()](const CellBlock& block) {
        return dimension_of(block.element) != dimension;
      });
      return body;
    });
    nb::list all;
    for (CellBlock& block : blocks)
      all.append(nb::make_tuple(static_cast<int>(block.element), to_numpy(std::move(block.nodes))));
    return all;
  }

  nb::dict solve(bool draws) {
    Outcome outcome;
    work([&] {
      State& state = *state_;
      run::Job job = state.next_job(draws);
      run::Outputs outputs;
      outputs.kept = &outcome.kept;
      const FemResult result = state.blamed([&] { return state.model.solve(monitor()); });
      fem::record_result(job, outputs,
                         {state.model.mesh(), state.given.problem, state.given.options, result});
      outcome.conclude(job, outputs, name);
    });
    return std::move(outcome).to_python();
  }

 private:
  Owned<State> state_;
};

}  // namespace

void bind_fem(nb::module_& module) {
  nb::class_<Model>(module, "FemModel")
      .def(nb::init<nb::handle, const Ranks&>(), nb::arg(), nb::arg().none())
      .def("matrix", &Model::matrix, nb::arg().none(), nb::arg())
      .def("load", &Model::load_vector)
      .def("fixed", &Model::fixed)
      .def("points", &Model::points)
      .def("cells", &Model::cells)
      .def("solve", &Model::solve);
}

}  // namespace sheaf::python
