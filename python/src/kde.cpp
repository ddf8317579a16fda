#include "problems/kde/kde.hpp"

#include <algorithm>

#include <nanobind/stl/array.h>

#include "arrays.hpp"
#include "session.hpp"

namespace sheaf::python {
namespace {

namespace kde = drivers::kde;

constexpr auto name = "SphericalKDE";

struct State : Session {
  State(run::LoadedInput loaded, const Ranks& ranks)
      : Session(std::move(loaded), ranks),
        array_(job.input["data"]["file"].object<Array<const double>>()),
        read_(array_ != nullptr ? formats::KdeInput() : kde::read_data(job)),
        axial_(kde::is_axial(job.input, read_)),
        density(array_ != nullptr ? SphericalKde(job.space(), *array_, {}, axial_)
                                  : SphericalKde(job.space(), data())) {
    if (array_ != nullptr) job.results["points"] = array_->rows();
    run::Outputs none;
    kernel = kde::choose_kernel(job, none, density);
  }

  /// An array of directions comes to the host only if they are asked for.
  const formats::KdeInput& read() {
    if (read_.columns.empty()) read_.columns = to_columns(*array_);
    return read_;
  }
  KdeData data() { return {read().directions(), read_.weights, axial_}; }
  [[nodiscard]] std::optional<KdeOrientation> orientation() const { return read_.orientation; }

 private:
  const Array<const double>* array_;
  formats::KdeInput read_;
  bool axial_;

 public:
  SphericalKde density;
  KdeKernel kernel;
};

using Bounds = std::optional<std::array<double, 4>>;

KdeGrid grid_of(std::optional<int> latitudes, std::optional<int> longitudes, const Bounds& box) {
  KdeGrid grid;
  grid = {latitudes.value_or(grid.latitudes), longitudes.value_or(grid.longitudes)};
  if (box) grid.bounds = {(*box)[0], (*box)[1], (*box)[2], (*box)[3]};
  return grid;
}

std::optional<KdeOrientation> orientation_of(const std::string& azimuth) {
  for (const KdeOrientation kind : {KdeOrientation::trend_plunge, KdeOrientation::strike_dip,
                                    KdeOrientation::dip_direction_dip}) {
    if (formats::angle_names(kind)[0] == azimuth) return kind;
  }
  return {};
}

/// On all threads. NumPy's own copy of many directions would take as long as a GPU's sums.
void copy_values(const HostRows<double>& from,
                 const nb::ndarray<double, nb::c_contig, nb::device::cpu>& to) {
  const std::size_t size = from.size();
  if (to.size() != size) throw std::logic_error("a copy has another size");
  work([&] {
    constexpr std::size_t piece = 1 << 15;
#pragma omp parallel for
    for (std::size_t at = 0; at < size; at += piece)
      std::copy_n(from.data() + at, std::min(piece, size - at), to.data() + at);
  });
}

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

  /// The columns of the directions as they were given, and the weights.
  nb::list data() {
    formats::KdeInput read = worked([&] { return state_->read(); });
    for (std::int64_t row = 0; read.orientation && row < read.rows(); ++row) {
      const auto angles =
          to_orientation(*read.orientation, read.columns[0][row], read.columns[1][row]);
      for (int c = 0; c < 2; ++c) read.columns[c][row] = angles[c];
    }
    nb::list columns;
    for (std::vector<double>& column : read.columns) columns.append(to_numpy(std::move(column)));
    columns.append(to_numpy(std::move(read.weights)));
    return columns;
  }

  /// `first` is the name of the first column.
  nb::object log_density(const Given<const double>& points, const std::string& first) {
    return to_numpy(worked([&] {
      std::vector<std::vector<double>> columns = to_columns(as_array(points));
      try {
        if (const auto kind = orientation_of(first))
          columns = to_directions(*kind, columns[0], columns[1]);
        return state_->density.log_density(state_->kernel, {columns.begin(), columns.end()},
                                           monitor());
      } catch (const KdeRowError& error) {
        throw std::invalid_argument("row " + std::to_string(error.row() + 1) + ": " + error.what());
      }
    }));
  }

  /// Their table, and each row's.
  nb::tuple modes(bool exact) {
    formats::ResultTable table;
    KdeModes found = worked([&] {
      KdeModes made = state_->density.modes(
          state_->kernel, exact ? KdeModeSearch::exact : KdeModeSearch::automatic, monitor());
      warn(made.notes);
      formats::show_refined_modes_table(made, state_->orientation(), [&](const auto& columns) {
        table = formats::copy_table(columns);
      });
      return made;
    });
    return nb::make_tuple(to_python(std::move(table)), to_numpy(std::move(found.labels)));
  }

  /// GeoJSON, and why there are none.
  nb::tuple regions(const HostRows<double>& masses) {
    const KdeRegions found = worked([&] {
      KdeRegions made =
          state_->density.regions(state_->kernel, {masses.data(), masses.size()}, monitor());
      warn(made.notes);
      return made;
    });
    return nb::make_tuple(formats::regions_geojson(found.regions), found.failure);
  }

  nb::object width_factors() {
    return to_numpy(
        worked([&] { return state_->density.width_factors(state_->kernel, monitor()); }));
  }

  /// What is None keeps the library's default.
  Estimate estimate(std::optional<int> latitudes, std::optional<int> longitudes,
                    const Bounds& bounds, bool by_grid, bool list_modes, bool tested,
                    std::optional<int> replicates, std::optional<std::uint64_t> seed,
                    std::optional<std::int64_t> effective_size) {
    KdeOptions options;
    options.grid = grid_of(latitudes, longitudes, bounds);
    options.list_modes = list_modes;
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
      const KdeData data = state_->data();
      const kde::Estimate estimate{data, made.options, made.result,
                                   state_->orientation().has_value()};
      kde::record_results(job, estimate);
      if (state_->orientation()) kde::draw_stereonets(job, state_->density, data, state_->kernel);
      if (!state_->orientation() || made.options.significance) kde::draw_map(job, estimate);
      kde::draw_null(job, made.result);
      return figures_of(job, name);
    }));
  }

  std::string failure;
  std::string results;  ///< JSON

 private:
  Owned<State> state_;
};

nb::tuple axes_of(const KdeGrid& grid) {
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
      .def("axes", [](const Estimate& made) { return axes_of(made.options.grid); })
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
      .def_static(
          "axes",
          [](int latitudes, int longitudes, const Bounds& bounds) {
            return axes_of(grid_of(latitudes, longitudes, bounds));
          },
          nb::arg(), nb::arg(), optional)
      .def("data", &Density::data)
      .def("log_density", &Density::log_density)
      .def("modes", &Density::modes)
      .def("regions", &Density::regions)
      .def("width_factors", &Density::width_factors)
      .def("estimate", &Density::estimate, optional, optional, optional, nb::arg(), nb::arg(),
           nb::arg(), optional, optional, optional)
      .def("page", &Density::page)
      .def_static("copy_values", copy_values)
      .def_ro("failure", &Density::failure)
      .def_ro("results", &Density::results);
}

}  // namespace sheaf::python
