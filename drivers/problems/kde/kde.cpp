#include "problems/kde/kde.hpp"

#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "run/checkpoint.hpp"
#include "sheaf/formats/table.hpp"

namespace sheaf::drivers {
namespace {

using formats::KdeInput;
using input::Value;
using kde::read_kernel;

/// The tables of a run.
struct Inputs {
  explicit Inputs(run::Job& job)
      : data(kde::read_data(job)),
        compared(kde::read_compared(job, data)),
        points(kde::read_points(job)) {}

  KdeInput data;
  KdeInput compared;
  KdeInput points;
};

KdeDemands demands_of(const Value& input, const Inputs& inputs, const KdeOptions& options) {
  const auto& [data, compared, points] = inputs;
  const Value& kernel = input["kernel"];
  const std::string rule = read_kernel(kernel).rule;
  const bool on_grid = points.columns.empty();
  // density.csv has columns that say where each place is.
  const double where = on_grid ? 4.0 * options.grid.cells() : 2.0 * points.rows();
  return {!data.weights.empty(),
          options.significance || (!rule.empty() && rule != "cross_validation"),
          rule == "cross_validation" || (kernel.has("score") && kernel["score"].boolean()),
          data.bytes() + compared.bytes() + points.bytes(),
          sizeof(double) * where,
          kde::mode_search(input),
          !kde::region_masses(input).empty(),
          compared.rows()};
}

KdeGrid read_grid(const Value& section) {
  KdeGrid grid{static_cast<int>(section["latitudes"].integer()),
               static_cast<int>(section["longitudes"].integer())};
  if (section.has("bounds")) {
    const Value& box = section["bounds"];
    grid.bounds = {box["south"].real(), box["north"].real(), box["west"].real(),
                   box["east"].real()};
  }
  return grid;
}

/// With a stand-in for a width that is still to be chosen.
KdeOptions plan(run::Job& job, const Inputs& inputs) {
  const auto& [data, compared, points] = inputs;
  const Value& input = job.input;
  KdeOptions options{read_kernel(input["kernel"]).kernel, read_grid(input["grid"]),
                     points.directions(),
                     input["normalization"].text() == "grid" ? KdeNormalization::grid
                                                             : KdeNormalization::analytic};
  options.communicator = job.communicator;
  if (input.has("significance")) {
    const Value& test = input["significance"];
    options.significance = {static_cast<int>(test["replicates"].integer()),
                            static_cast<std::uint64_t>(test["seed"].integer())};
    if (test.has("effective_size"))
      options.significance->effective_size =
          std::llround(std::min(test["effective_size"].real(), 1e18));
  } else if (compared.rows() > 0) {
    options.significance.emplace();
  }
  const std::int64_t weighted = data.rows() - std::ranges::count(data.weights, 0);
  if (weighted + compared.rows() < 2 && read_kernel(input["kernel"]).rule == "cross_validation")
    input["kernel"].fail("cross-validation needs two directions with weight, but there is one");
  const KdePlan made = blaming(input, [&] {
    if (input.has("compare")) check_comparison(options);
    const KdeDemands demands = demands_of(input, inputs, options);
    job.settle_space(kde_workload(inputs.data.rows(), options, demands));
    return plan_kde_run(job.space(), inputs.data.rows(), options, demands);
  });
  const bool apart = made.host_bytes > 0;
  const double on_host = std::max(apart ? made.host_bytes : made.bytes, data.reading_bytes);
  job.results["memory_bytes"] = static_cast<std::int64_t>(apart ? made.bytes : on_host);
  if (apart) job.results["host_memory_bytes"] = static_cast<std::int64_t>(on_host);
  return options;
}

void connect(run::Checkpoint& checkpoint, KdeOptions& options) {
  if (!options.significance || !checkpoint.wanted()) return;
  if (const auto& state = checkpoint.resumed())
    options.resume = {state->at("maxima"), state->at("sums")};
  options.save = [&checkpoint, all = options.significance->replicates](const KdeState& state) {
    run::CheckpointState arrays;
    arrays["maxima"] = state.maxima;
    arrays["sums"] = state.sums;
    checkpoint.offer(std::move(arrays),
                     fmt::format("{} of {} replicates", state.maxima.size(), all));
  };
}

void check(run::Job& job) { plan(job, Inputs(job)); }

void draw(run::Job& job, const SphericalKde& kde, const kde::Estimate& estimate,
          const kde::Features& features) {
  const bool oriented = estimate.oriented;
  const KdeKernel& kernel = estimate.options.kernel;
  if (oriented) kde::draw_stereonets(job, kde, estimate.data, kernel, features);
  if (estimate.on_grid()) {
    // Beside that stereonet, the grid only adds a test's outlines, or a closer look.
    if (!oriented || estimate.options.significance || estimate.options.grid.bounds)
      kde::draw_map(job, estimate, features);
  } else if (!oriented) {
    kde::draw_map(job, {estimate.data, {kernel}, kde.estimate({kernel}, job.monitor())}, features);
  }
  kde::draw_null(job, estimate.result);
}

void solve(run::Job& job, run::Outputs& outputs) {
  run::Stopwatch watch;
  const Inputs inputs(job);
  const KdeInput& data = inputs.data;
  KdeOptions options = plan(job, inputs);
  run::Checkpoint checkpoint(job);
  connect(checkpoint, options);
  job.timings.read = watch.lap();

  const KdeData directions{data.directions(), data.weights, kde::is_axial(job.input, data)};
  const SphericalKde kde(job.space(), directions);
  std::optional<KdeComparison> comparison;
  if (const KdeInput& other = inputs.compared; other.rows() > 0) {
    comparison.emplace(job.space(), directions,
                       KdeData{other.directions(), other.weights, directions.axial});
  }
  job.timings.parts["index"] = watch.seconds();
  options.kernel = kde::choose_kernel(job, outputs, comparison ? comparison->pooled() : kde);
  job.timings.setup = watch.lap();
  job.timings.parts["bandwidth"] = job.timings.setup - job.timings.parts["index"];
  if (!job.failure.empty()) return;

  KdeDifference difference;
  if (comparison) {
    difference = blaming(job.input, [&] { return comparison->test(options, job.monitor()); });
    difference.longitudes_from_zero |= data.orientation.has_value();
    options.significance.reset();
  }
  const KdeResult result = kde.estimate(options, job.monitor());
  if (options.significance) {
    job.results["significance"] = {{"replicates", options.significance->replicates},
                                   {"effective_size", result.null_size},
                                   {"serial_correlation", result.serial_correlation}};
  }
  job.note_all(result.notes);
  job.failure = result.failure;
  kde::Features features;
  if (job.failure.empty() && job.leads()) features = kde::find_features(job, kde, options.kernel);
  job.timings.solve = watch.lap();
  if (!job.failure.empty() || !job.leads()) return;

  const kde::Estimate estimate{directions, options, result, data.orientation.has_value()};
  kde::record_results(job, estimate);
  kde::write_files(job, outputs, estimate);
  kde::write_features(job, outputs, data, features);
  if (comparison) kde::write_comparison(job, outputs, options, difference, data.orientation);
  if (!data.times.empty()) {
    outputs.table("components")({{"time", data.times},
                                 {"x", data.columns[0]},
                                 {"y", data.columns[1]},
                                 {"z", data.columns[2]}});
  }
  if (job.draws) draw(job, kde, estimate, features);
  if (job.draws && comparison) kde::draw_comparison(job, estimate, difference);
  job.timings.write = watch.lap();
}

run::Answers answers(const run::Json& /*input*/, const run::Json& results) {
  return {
      "points dropped_rows kernel bandwidth kappa significance peak grid_integral mode_count "
      "modes explained_variance regions comparison",
      results.contains("cross_validation") ? 1e-6 : 1e-9};
}

/// Only for uniform replicates is the number of pairs within the kernel's reach known.
run::Work work(const run::Json& input, const run::Json& results) {
  // A von Mises-Fisher kernel may be summed as a series instead.
  if (input.contains("evaluate") || input.at("grid").contains("bounds") ||
      results.contains("adaptive") || results.value("kernel", "") == "von_mises_fisher")
    return {};
  const double degrees = run::number_at(results, "/bandwidth");
  const double share = (1 - std::cos(degrees * std::numbers::pi / 180)) / 2;
  const double each = degrees <= 3 ? 18 : degrees <= 31 ? 20 : 60;
  const double sides = input.at("data").value("axial", false) ? 2 : 1;
  return {NAN, run::number_at(results, "/significance/replicates") *
                   run::number_at(results, "/significance/effective_size") *
                   run::number_at(input, "/grid/latitudes") *
                   run::number_at(input, "/grid/longitudes") * share * sides * each};
}

}  // namespace

run::Problem kde_problem() {
  return {
      "spherical_kde", "The density of directions on the sphere, and whether its peaks are chance.",
      kde::keys(),     {run::checkpoint_key()},
      check,           solve,
      kde::describe,   {"points", answers, work}};
}

}  // namespace sheaf::drivers
