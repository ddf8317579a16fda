#include "problems/gp/gp.hpp"

#include <fmt/format.h>

#include "sheaf/formats/table.hpp"

namespace sheaf::drivers {
namespace {

using gp::read_options;
using gp::Request;
using gp::Study;
using input::Value;

int samples_wanted(const Value& input) {
  return input.has("predict") ? static_cast<int>(input["predict"]["samples"].integer()) : 0;
}

/// The points that the run holds, and the text of the model that it writes.
GpSampling demands_of(const Value& input, const Request& request) {
  const int count = samples_wanted(input);
  GpSampling demands{count > 0 ? request.predict->size() : 0, count};
  for (const std::optional<gp::Places>* places : {&request.predict, &request.test}) {
    if (!*places) continue;
    const GpData& data = (*places)->data;
    demands.predicted = std::max(demands.predicted, (*places)->size());
    demands.caller_bytes +=
        sizeof(double) * static_cast<double>(data.inputs.size() * data.inputs[0].size() +
                                             data.target.size() + data.noise_variance.size());
  }
  if (input["output"]["model"].boolean() || input.has("model")) {
    constexpr double in_json = 56;  // a number in the tree, and its digits in two copies
    const GpData& data = request.study.data;
    demands.caller_bytes +=
        in_json * static_cast<double>((data.inputs.size() + 1) * data.target.size());
  }
  return demands;
}

GpPlan plan(run::Job& job, const Request& request) {
  GpPlan made = blaming(job.input, [&] {
    return plan_gp(job.space, request.study.data, request.study.model,
                   demands_of(job.input, request), read_options(job));
  });
  job.results["memory_bytes"] = static_cast<std::int64_t>(made.bytes);
  return made;
}

void record_parameters(run::Job& job, const std::vector<GpParameterValue>& parameters,
                       const std::vector<double>& gradient) {
  run::Json& list = job.results["parameters"] = run::Json::array();
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    list.push_back({{"name", parameters[i].name}, {"value", parameters[i].value}});
    if (!gradient.empty()) list.back()["log_gradient"] = gradient[i];
    if (parameters[i].fixed) list.back()["fixed"] = true;
  }
}

/// The inputs, then the results. An input gives way to a result that has its name.
void write_points(run::Job& job, run::Outputs& outputs, const std::string& table,
                  const Study& study, const GpPoints& points,
                  const std::vector<formats::OutputColumn>& results) {
  if (!job.leads()) return;
  const run::Stopwatch watch;
  std::vector<formats::OutputColumn> columns;
  for (std::size_t d = 0; d < points.size(); ++d) {
    const std::string& name = study.data.input_names[d];
    const bool taken = std::ranges::count(results, name, &formats::OutputColumn::name) > 0;
    columns.push_back({taken ? "input_" + name : name, points[d]});
  }
  columns.insert(columns.end(), results.begin(), results.end());
  outputs.table(table, job.file_progress("write"))(columns);
  job.timings.write += watch.seconds();
}

std::vector<formats::OutputColumn> columns_of(const GpPrediction& prediction) {
  return {
      {"mean", prediction.mean}, {"std", prediction.std}, {"latent_std", prediction.latent_std}};
}

gp::Predicted predict(run::Job& job, run::Outputs& outputs, const Request& request,
                      GaussianProcess& process) {
  const GpData& at = request.predict->data;
  GpPrediction prediction = process.predict(at.inputs, at.noise_variance, job.monitor());
  job.note_all(prediction.notes);
  write_points(job, outputs, "predictions", request.study, at.inputs, columns_of(prediction));
  GpSamples samples;
  if (const int count = samples_wanted(job.input); count > 0) {
    samples =
        process.sample(at.inputs, count, job.input["predict"]["seed"].integer(), job.monitor());
    job.results["predictions"]["sample_jitter"] = samples.jitter;
    job.results["predictions"]["sample_jitter_std"] = samples.jitter_std;
    job.note_all(samples.notes);
    std::vector<formats::OutputColumn> columns;
    columns.reserve(count);
    for (const std::vector<double>& draw : samples.draws) {
      columns.push_back({fmt::format("sample_{}", columns.size() + 1), draw});
    }
    write_points(job, outputs, "posterior_samples", request.study, at.inputs, columns);
  }
  return {std::move(prediction), std::move(samples)};
}

/// Records, draws and writes how well rows with a known target were predicted.
void assess(run::Job& job, run::Outputs& outputs, const Study& study, const std::string& name,
            const std::string& heading, const GpData& rows, const GpPrediction& prediction) {
  const std::vector<double> observed = study.modelled(rows.target);
  const GpScores scores = score_gp(prediction, observed);
  if (!std::isnan(scores.coverage)) {
    job.results[name].update({{"rmse", scores.rmse},
                              {"log_predictive_density", scores.log_predictive_density},
                              {"coverage", scores.coverage}});
    gp::draw_against_observed(job, study, heading, observed, prediction);
  }
  std::vector<formats::OutputColumn> columns = columns_of(prediction);
  columns.insert(columns.begin(), {"observed", observed});
  write_points(job, outputs, name + "_predictions", study, rows.inputs, columns);
}

void fit_and_predict(run::Job& job, run::Outputs& outputs, Request& request,
                     GaussianProcess& process) {
  Study& study = request.study;
  const std::optional<GpTrainingOptions> options = gp::read_training(job.input);
  std::optional<run::Checkpoint>
      checkpoint;  // lasts to the end, for an interrupt after the training
  const GpTraining training =
      options ? gp::train(job, process, *options, checkpoint.emplace(job)) : GpTraining{};
  const Monitor monitor = job.monitor();
  job.results["log_marginal_likelihood"] = process.log_marginal_likelihood(monitor);
  job.results["jitter"] = process.jitter();
  job.note_all(process.notes());
  if (study.model.mean != GpMean::zero)
    job.results["mean_coefficients"] = process.mean_coefficients();

  // What needs the factor comes first, since the inverse overwrites it.
  gp::draw_fit(job, request, process,
               request.predict ? predict(job, outputs, request, process) : gp::Predicted{});
  if (const std::optional<gp::Places>& test = request.test) {
    assess(job, outputs, study, "test", "Held-out rows", test->data,
           process.predict(test->data.inputs, test->data.noise_variance, monitor));
  }
  const Value& output = job.input["output"];
  const bool unchanged = job.input.has("model") && !options;
  const bool diagnose = output.has("diagnostics") ? output["diagnostics"].boolean() : !unchanged;
  record_parameters(job, process.parameters(),
                    diagnose ? process.log_gradient(monitor) : std::vector<double>());
  if (diagnose) {
    const GpPrediction each = process.leave_one_out(monitor);
    job.note_all(each.notes);
    assess(job, outputs, study, "leave_one_out", "Each row from all the others", study.data, each);
  }
  gp::draw_training(job, training);
  if (outputs.has_folder() && output["model"].boolean() && !unchanged && job.leads()) {
    const run::Stopwatch watch;
    study.model = process.model();
    formats::write_gp_file(outputs.stage("model.json"), study);
    job.timings.write += watch.seconds();
  }
}

void check(run::Job& job) {
  const GpPlan made = plan(job, gp::read_request(job));
  if (made.host_bytes > 0)
    job.results["host_memory_bytes"] = static_cast<std::int64_t>(made.host_bytes);
  record_parameters(job, made.parameters, {});
}

void solve(run::Job& job, run::Outputs& outputs) {
  const run::Stopwatch watch;
  Request request = gp::read_request(job);
  job.timings.read = watch.seconds();
  plan(job, request);
  GaussianProcess process(job.space, request.study.data, request.study.model, read_options(job));
  job.results["factorization"] = gp::factorization_names().name(process.factorization());
  job.timings.setup = watch.seconds() - job.timings.read;
  try {
    fit_and_predict(job, outputs, request, process);
  } catch (const GpNumericsError& error) {
    job.failure = error.what();
  }
  job.timings.solve = watch.seconds() - job.timings.read - job.timings.setup - job.timings.write;
}

/// A logarithm near zero is no more exact for that.
void raise_scales(const run::Json& /*results*/, std::map<std::string, double>& scales) {
  for (const char* kind : {"log_marginal_likelihood", "log_predictive_density", "log_gradient"})
    scales[kind] = std::max(scales[kind], 1.0);
}

run::Answers answers(const run::Json& /*input*/, const run::Json& results) {
  const std::string fit = "rows dropped_rows log_marginal_likelihood test leave_one_out ";
  // Rounding sends training along another path, and an optimum may be flat.
  if (results.contains("training")) return {fit, 1e-3, nullptr, raise_scales};
  return {fit + "parameters mean_coefficients", 1e-6, nullptr, raise_scales};
}

run::Work work(const run::Json& /*input*/, const run::Json& results) {
  const double n = run::number_at(results, "/rows");
  const double cubes = run::number_at(results, "/training/evaluations",
                                      results.contains("leave_one_out") ? 1 : 1.0 / 3);
  const double places =
      run::number_at(results, "/predictions/points", 0) + run::number_at(results, "/test/rows", 0);
  return {NAN, n * n * (cubes * n + places)};
}

}  // namespace

run::Problem gp_problem() {
  return {
      "gp",
      "Exact Gaussian-process regression: predictions with error bars from a table.",
      gp::keys(),
      {input::boolean("model", "Write model.json, to predict from later").defaults_to("true"),
       input::boolean("diagnostics",
                      "The gradient and leave-one-out; true unless predicting from a saved model")
           .example("false"),
       run::checkpoint_key()},
      check,
      solve,
      {"rows", answers, work}};
}

}  // namespace sheaf::drivers
