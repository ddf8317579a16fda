#include "problems/gp/gp.hpp"

#include "arrays.hpp"
#include "session.hpp"

namespace sheaf::python {
namespace {

namespace gp = drivers::gp;

constexpr auto name = "GaussianProcessRegressor";

struct State : Session {
  State(run::LoadedInput loaded, const Ranks& ranks, bool allow_small_pivots)
      : Session(std::move(loaded), ranks),
        request(gp::read_request(job)),
        process(blaming(job.input, [&] {
          GpOptions options = gp::read_options(job);
          options.allow_small_pivots = allow_small_pivots;
          return GaussianProcess(job.space, request.study.data, request.study.model, options);
        })) {}

  gp::Request request;
  GaussianProcess process;
  GpTraining training;
};

nb::tuple to_python(GpPrediction prediction) {
  return nb::make_tuple(to_numpy(std::move(prediction.mean)), to_numpy(std::move(prediction.std)),
                        to_numpy(std::move(prediction.latent_std)));
}

class Process {
 public:
  using Points = Given<const double>;

  Process(nb::handle document, const Ranks& ranks, bool allow_small_pivots) {
    run::LoadedInput loaded = load(document, name);
    work([&] { state_.emplace(std::move(loaded), ranks, allow_small_pivots); });
  }

  /// If the input asks for it. Returns the results so far, as JSON.
  nb::str train() {
    return to_str(worked([&] {
      State& state = *state_;
      if (const auto options = gp::read_training(state.job.input)) {
        run::Checkpoint none(state.job);
        state.training = gp::train(state.job, state.process, *options, none);
      }
      run::Json& results = state.job.results;
      results["log_marginal_likelihood"] = state.process.log_marginal_likelihood(monitor());
      results["jitter"] = state.process.jitter();
      results["mean_coefficients"] = state.process.mean_coefficients();
      state.job.note_all(state.process.notes());
      return run::to_line(results);
    }));
  }

  /// Each as (name, value, fixed).
  nb::list parameters() {
    nb::list all;
    for (const GpParameterValue& one : worked([&] { return process().parameters(); }))
      all.append(nb::make_tuple(to_str(one.name), one.value, one.fixed));
    return all;
  }

  nb::object values() {
    return to_numpy(worked([&] { return own_values(); }));
  }

  void set_parameters(const HostRows<double>& values) {
    work([&] { process().set_parameters({values.data(), values.size()}); });
  }

  /// The likelihood, the jitter and the gradient at some parameters. The process keeps its own.
  nb::tuple evaluate(const HostRows<double>& values, bool gradient) {
    double likelihood = 0;
    double jitter = 0;
    std::vector<double> slopes;
    work([&] {
      const std::vector<double> own = own_values();
      try {
        process().set_parameters({values.data(), values.size()});
        likelihood = process().log_marginal_likelihood(monitor());
        jitter = process().jitter();
        if (gradient) slopes = process().log_gradient(monitor());
      } catch (const std::exception&) {
        process().set_parameters(own);
        throw;
      }
      process().set_parameters(own);
    });
    return nb::make_tuple(likelihood, jitter, to_numpy(std::move(slopes)));
  }

  nb::object mean(const Points& points) {
    return to_numpy(worked([&] { return process().predict_mean(columns_of(points), monitor()); }));
  }

  nb::tuple predict(const Points& points, const HostRows<double>& noise) {
    return to_python(worked([&] {
      GpPrediction prediction =
          process().predict(columns_of(points), {noise.data(), noise.size()}, monitor());
      warn(prediction.notes);
      return prediction;
    }));
  }

  nb::tuple leave_one_out() {
    return to_python(worked([&] {
      GpPrediction prediction = process().leave_one_out(monitor());
      warn(prediction.notes);
      return prediction;
    }));
  }

  nb::object covariance(const Points& points) {
    return to_numpy(worked([&] { return process().covariance(columns_of(points), monitor()); }),
                    {points.shape(0), points.shape(0)});
  }

  nb::list sample(const Points& points, int count, std::uint64_t seed) {
    GpSamples samples = worked([&] {
      GpSamples made = process().sample(columns_of(points), count, seed, monitor());
      warn(made.notes);
      return made;
    });
    nb::list draws;
    for (std::vector<double>& draw : samples.draws) draws.append(to_numpy(std::move(draw)));
    return draws;
  }

  /// As model.json has it, or the same without the rows.
  nb::str text(bool with_data) {
    return to_str(worked([&] {
      formats::GpFile file = with_data ? formats::GpFile(state_->request.study) : formats::GpFile();
      file.model = process().model();
      return formats::gp_file_text(file);
    }));
  }

  nb::str page() {
    return to_str(worked([&] {
      run::Job job = state_->next_job(true);
      for (const GpParameterValue& one : process().parameters()) job.results[one.name] = one.value;
      gp::draw_fit(job, state_->request, process(), {});
      gp::draw_training(job, state_->training);
      return figures_of(job, name);
    }));
  }

 private:
  static GpPoints columns_of(const Points& points) { return to_columns(as_array(points)); }
  GaussianProcess& process() { return state_->process; }

  std::vector<double> own_values() {
    std::vector<double> all;
    for (const GpParameterValue& one : process().parameters()) all.push_back(one.value);
    return all;
  }

  Owned<State> state_;
};

}  // namespace

void bind_gp(nb::module_& module) {
  nb::class_<Process>(module, "GaussianProcess")
      .def(nb::init<nb::handle, const Ranks&, bool>(), nb::arg(), nb::arg().none(), nb::arg())
      .def("train", &Process::train)
      .def("parameters", &Process::parameters)
      .def("values", &Process::values)
      .def("set_parameters", &Process::set_parameters)
      .def("evaluate", &Process::evaluate)
      .def("mean", &Process::mean)
      .def("predict", &Process::predict)
      .def("leave_one_out", &Process::leave_one_out)
      .def("covariance", &Process::covariance)
      .def("sample", &Process::sample)
      .def("text", &Process::text)
      .def("page", &Process::page);
}

}  // namespace sheaf::python
