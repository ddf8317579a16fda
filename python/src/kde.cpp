#include "problems/kde/kde.hpp"

#include "arrays.hpp"
#include "session.hpp"

namespace sheaf::python {
namespace {

namespace kde = drivers::kde;

constexpr auto name = "SphericalKDE";

struct State : Session {
  State(run::LoadedInput loaded, const Ranks& ranks)
      : Session(std::move(loaded), ranks),
        read(kde::read_data(job)),
        data{read.directions(), read.weights, job.input["data"]["axial"].boolean()},
        density(job.space, data) {
    run::Outputs none;
    kernel = kde::choose_kernel(job, none, density);
  }

  formats::KdeInput read;
  KdeData data;
  SphericalKde density;
  KdeKernel kernel;
};

struct Estimate {
  KdeOptions options;
  KdeResult result;
};

/// Of an Estimate, which keeps its own.
template <class T>
auto copy_of(std::vector<T> KdeResult::* member) {
  return [member](const Estimate& estimate) { return to_numpy(estimate.result.*member); };
}

class Density {
 public:
  Density(nb::handle document, const Ranks& ranks) {
    run::LoadedInput loaded = load(document, name);
    work([&] {
      state_.emplace(std::move(loaded), ranks);
      failure = state_->job.failure;
      results = run::to_line(state_->job.results);
    });
  }

  /// The columns of the directions, and the weights.
  nb::list data() {
    formats::KdeInput read = worked([&] { return state_->read; });
    nb::list columns;
    for (std::vector<double>& column : read.columns) columns.append(to_numpy(std::move(column)));
    columns.append(to_numpy(std::move(read.weights)));
    return columns;
  }

  nb::object log_density(const Given<const double>& points) {
    return to_numpy(worked([&] {
      const std::vector<std::vector<double>> columns = to_columns(as_array(points));
      try {
        return state_->density.log_density(state_->kernel, {columns.begin(), columns.end()},
                                           monitor());
      } catch (const KdeRowError& error) {
        throw std::invalid_argument("row " + std::to_string(error.row() + 1) + ": " + error.what());
      }
    }));
  }

  /// What is None keeps the library's default.
  Estimate estimate(std::optional<int> latitudes, std::optional<int> longitudes, bool by_grid,
                    bool tested, std::optional<int> replicates, std::optional<std::uint64_t> seed,
                    std::optional<std::int64_t> effective_size) {
    KdeOptions options;
    options.grid = {latitudes.value_or(options.grid.latitudes),
                    longitudes.value_or(options.grid.longitudes)};
    if (by_grid) options.normalization = KdeNormalization::grid;
    if (const KdeSignificance usual; tested)
      options.significance = {replicates.value_or(usual.replicates), seed.value_or(usual.seed),
                              effective_size};
    return worked([&] {
      options.kernel = state_->kernel;
      options.communicator = state_->job.communicator;
      Estimate made{options, state_->density.estimate(options, monitor())};
      made.options.communicator = {};
      warn(made.result.notes);
      return made;
    });
  }

  nb::str page(const Estimate& made) {
    return to_str(worked([&] {
      run::Job job = state_->next_job(true);
      const kde::Estimate estimate{state_->data, made.options, made.result};
      kde::record_results(job, estimate);
      kde::draw_map(job, estimate);
      kde::draw_null(job, made.result);
      return figures_of(job, name);
    }));
  }

  std::string failure;
  std::string results;  ///< JSON

 private:
  Owned<State> state_;
};

nb::tuple axes_of(const Estimate& estimate) {
  const KdeGrid& grid = estimate.options.grid;
  std::vector<double> latitudes(grid.latitudes);
  std::vector<double> longitudes(grid.longitudes);
  for (int row = 0; row < grid.latitudes; ++row) latitudes[row] = grid.latitude(row);
  for (int column = 0; column < grid.longitudes; ++column)
    longitudes[column] = grid.longitude(column);
  return nb::make_tuple(to_numpy(std::move(latitudes)), to_numpy(std::move(longitudes)));
}

}  // namespace

void bind_kde(nb::module_& module) {
  const auto optional = nb::arg().none();
  nb::class_<Estimate>(module, "Estimate")
      .def("axes", axes_of)
      .def("density", copy_of(&KdeResult::density))
      .def("modes", copy_of(&KdeResult::modes))
      .def("p_cell", copy_of(&KdeResult::p_cell))
      .def("p_global", copy_of(&KdeResult::p_global))
      .def("null_mean", copy_of(&KdeResult::null_mean))
      .def("null_std", copy_of(&KdeResult::null_std))
      .def("null_maxima", copy_of(&KdeResult::null_maxima))
      .def_prop_ro("effective_size", [](const Estimate& made) { return made.result.null_size; })
      .def_prop_ro("failure", [](const Estimate& made) { return made.result.failure; });
  nb::class_<Density>(module, "SphericalKde")
      .def(nb::init<nb::handle, const Ranks&>(), nb::arg(), optional)
      .def("data", &Density::data)
      .def("log_density", &Density::log_density)
      .def("estimate", &Density::estimate, optional, optional, nb::arg(), nb::arg(), optional,
           optional, optional)
      .def("page", &Density::page)
      .def_ro("failure", &Density::failure)
      .def_ro("results", &Density::results);
}

}  // namespace sheaf::python
