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

KdeDemands demands_of(const Value& input, const KdeInput& data, const KdeInput& points,
                      const KdeOptions& options) {
  const Value& kernel = input["kernel"];
  const std::string rule = read_kernel(kernel).rule;
  const bool on_grid = points.columns.empty();
  // density.csv has columns that say where each place is.
  const double where = on_grid ? 4.0 * options.grid.cells() : 2.0 * points.rows();
  return {!data.weights.empty(),
          options.significance || (!rule.empty() && rule != "cross_validation"),
          rule == "cross_validation" ||
              (rule.empty() && kernel.has("score") && kernel["score"].boolean()),
          data.bytes() + points.bytes(), sizeof(double) * where};
}

/// With a stand-in for a width that is still to be chosen.
KdeOptions plan(run::Job& job, const KdeInput& data, const KdeInput& points) {
  const Value& input = job.input;
  KdeOptions options{read_kernel(input["kernel"]).kernel,
                     {static_cast<int>(input["grid"]["latitudes"].integer()),
                      static_cast<int>(input["grid"]["longitudes"].integer())},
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
  }
  const std::int64_t weighted = data.rows() - std::ranges::count(data.weights, 0);
  if (weighted < 2 && read_kernel(input["kernel"]).rule == "cross_validation")
    input["kernel"].fail("cross-validation needs two directions with weight, but there is one");
  const KdePlan made = blaming(input, [&] {
    return plan_kde_run(job.space, data.rows(), options, demands_of(input, data, points, options));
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

void check(run::Job& job) {
  const KdeInput data = kde::read_data(job);
  plan(job, data, kde::read_points(job));
}

void solve(run::Job& job, run::Outputs& outputs) {
  run::Stopwatch watch;
  const KdeInput data = kde::read_data(job);
  const KdeInput points = kde::read_points(job);
  KdeOptions options = plan(job, data, points);
  run::Checkpoint checkpoint(job);
  connect(checkpoint, options);
  job.timings.read = watch.lap();

  const KdeData directions{data.directions(), data.weights, job.input["data"]["axial"].boolean()};
  const SphericalKde kde(job.space, directions);
  job.timings.parts["index"] = watch.seconds();
  const KdeKernel& kernel = options.kernel = kde::choose_kernel(job, outputs, kde);
  job.timings.setup = watch.lap();
  job.timings.parts["bandwidth"] = job.timings.setup - job.timings.parts["index"];
  if (!job.failure.empty()) return;

  const KdeResult result = kde.estimate(options, job.monitor());
  job.timings.solve = watch.lap();
  if (options.significance) {
    job.results["significance"] = {{"replicates", options.significance->replicates},
                                   {"effective_size", result.null_size},
                                   {"serial_correlation", result.serial_correlation}};
  }
  job.note_all(result.notes);
  job.failure = result.failure;
  if (!job.failure.empty() || !job.leads()) return;
  const kde::Estimate estimate{directions, options, result};
  kde::record_results(job, estimate);
  kde::write_files(job, outputs, estimate);
  if (!data.times.empty()) {
    outputs.table("components")({{"time", data.times},
                                 {"x", data.columns[0]},
                                 {"y", data.columns[1]},
                                 {"z", data.columns[2]}});
  }
  if (job.draws && estimate.on_grid()) {
    kde::draw_map(job, estimate);
  } else if (job.draws) {
    kde::draw_map(job, {directions, {kernel}, kde.estimate({kernel}, job.monitor())});
  }
  if (job.draws) kde::draw_null(job, result);
  job.timings.write = watch.lap();
}

run::Answers answers(const run::Json& /*input*/, const run::Json& results) {
  return {
      "points dropped_rows kernel bandwidth kappa significance peak grid_integral mode_count "
      "modes explained_variance",
      results.contains("cross_validation") ? 1e-6 : 1e-9};
}

/// Only for uniform replicates is the number of pairs within the kernel's reach known.
run::Work work(const run::Json& input, const run::Json& results) {
  if (input.contains("evaluate")) return {};
  const bool fisher = results.value("kernel", "") == "von_mises_fisher";
  const double degrees = run::number_at(results, "/bandwidth");
  const double share = fisher ? std::min(1.0, 26 / run::number_at(results, "/kappa"))
                              : (1 - std::cos(degrees * std::numbers::pi / 180)) / 2;
  const double each = fisher ? 45 : degrees <= 3 ? 18 : degrees <= 31 ? 20 : 60;
  const double sides = input.at("data").value("axial", false) ? 2 : 1;
  return {NAN, run::number_at(results, "/significance/replicates") *
                   run::number_at(results, "/significance/effective_size") *
                   run::number_at(input, "/grid/latitudes") *
                   run::number_at(input, "/grid/longitudes") * share * sides * each};
}

}  // namespace

run::Problem kde_problem() {
  return {"spherical_kde",
          "The density of directions on the sphere, and whether its peaks are chance.",
          kde::keys(),
          {run::checkpoint_key()},
          check,
          solve,
          {"points", answers, work}};
}

}  // namespace sheaf::drivers
