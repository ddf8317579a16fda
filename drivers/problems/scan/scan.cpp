#include "problems/scan/scan.hpp"

#include <charconv>

#include <fmt/format.h>

#include "run/checkpoint.hpp"

namespace sheaf::drivers {
namespace {

using input::Value;
using scan::Study;

int whole(const Value& value) { return static_cast<int>(value.integer()); }

void read_window(run::Job& job, const Study& study, ScanOptions& options) {
  const Value& window = job.input["window"];
  options.max_population_fraction = window["max_population_fraction"].real();
  if (window.has("max_radius")) options.max_radius = window["max_radius"].real();
  if (window.has("min_cases")) {
    const Value& least = window["min_cases"];
    if (least.type() == input::Key::Type::integer)
      options.min_cases_high = options.min_cases_low = whole(least);
    if (least.has("high")) options.min_cases_high = whole(least["high"]);
    if (least.has("low")) options.min_cases_low = whole(least["low"]);
  }
  if (options.analysis == ScanAnalysis::spatial) {
    if (window.given("max_duration") || window.given("min_duration")) {
      job.note(
          "the analysis is spatial, so the window's durations are not used; a space-time "
          "scan needs 'analysis: retrospective' or 'analysis: prospective'");
    }
    return;
  }
  options.max_duration = blaming(window["max_duration"],
                                 [&] { return study.max_duration(window["max_duration"].text()); });
  if (window.has("min_duration")) {
    options.min_duration = blaming(
        window["min_duration"], [&] { return study.min_duration(window["min_duration"].text()); });
    if (options.min_duration > *options.max_duration)
      window["min_duration"].fail(
          fmt::format("in whole steps, this is longer than max_duration: {} and {}",
                      options.min_duration, *options.max_duration));
  }
}

std::array<int, 2> read_version(const Value& value) {
  std::array<int, 2> version{};
  const std::string& text = value.text();
  const char* end = text.data() + text.size();
  auto parsed = std::from_chars(text.data(), end, version[0]);
  if (parsed.ptr != end && *parsed.ptr == '.')
    parsed = std::from_chars(parsed.ptr + 1, end, version[1]);
  if (parsed.ec != std::errc{} || version[0] < 1 || (parsed.ptr != end && *parsed.ptr != '.'))
    value.fail("expected a version such as 10.3, but found " + input::excerpt(text));
  return version;
}

ScanOptions read_options(run::Job& job, const Study& study) {
  const Value& input = job.input;
  const Value& test = input["significance"];
  ScanOptions options{.model = scan::model_names().value(input["model"].text()),
                      .analysis = scan::analysis_names().value(input["analysis"].text()),
                      .rates = scan::rates_names().value(input["rates"].text()),
                      .replicates = whole(test["replicates"]),
                      .early_stop = test["early_stop"].boolean(),
                      .gumbel = test["gumbel"].boolean(),
                      .satscan_version = read_version(input["satscan_version"])};
  if (test.has("seed")) options.seed = test["seed"].integer();
  read_window(job, study, options);
  options.communicator = job.communicator;
  return options;
}

void connect(run::Checkpoint& checkpoint, ScanOptions& options) {
  if (!checkpoint.wanted()) return;
  if (const auto& state = checkpoint.resumed()) {
    options.resume.maxima = state->at("maxima");
    options.resume.centers.assign(state->at("centers").begin(), state->at("centers").end());
    if (const auto rules = state->find("rules"); rules != state->end() && rules->second.size() == 1)
      options.resume.rules = static_cast<int>(std::clamp(rules->second[0], 0.0, 1e9));
  }
  options.save = [&checkpoint](const ScanState& state) {
    run::CheckpointState arrays;
    arrays["maxima"] = state.maxima;
    arrays["centers"].assign(state.centers.begin(), state.centers.end());
    arrays["rules"] = {static_cast<double>(state.rules)};
    checkpoint.offer(std::move(arrays),
                     fmt::format("{:.3g}% of the replicates", 100 * state.fraction));
  };
}

input::Origin data_origin(const run::Job& job, const Study& study) {
  return [&](const DataError& error) {
    study.locate(error);
    if (error.subject() != input::too_large) job.input["data"].fail(error.what());
  };
}

void record_plan(run::Job& job, const Study& study, const ScanPlan& plan) {
  job.results.update(
      {{"locations", plan.locations}, {"centers", plan.centers}, {"cases", plan.cases}});
  if (const std::size_t intervals = study.period.boundaries().size() - 1; intervals > 1)
    job.results.update({{"intervals", intervals}, {"time_windows", plan.time_windows}});
  job.results["memory_bytes"] =
      static_cast<std::int64_t>(job.space == Space::openmp ? study.peak_bytes(plan) : plan.bytes);
}

void check(run::Job& job) {
  const Study study = scan::read_study(job);
  const ScanOptions options = read_options(job, study);
  const ScanPlan plan = blaming(
      job.input, [&] { return plan_scan(job.space, study.data, options); },
      data_origin(job, study));
  record_plan(job, study, plan);
  job.note_all(plan.notes);
}

void solve(run::Job& job, run::Outputs& outputs) {
  run::Stopwatch watch;
  const Study study = scan::read_study(job);
  ScanOptions options = read_options(job, study);
  run::Checkpoint checkpoint(job);
  connect(checkpoint, options);
  job.timings.read = watch.lap();
  const ScanResult result = blaming(
      job.input, [&] { return solve_scan(job.space, study.data, options, job.monitor()); },
      data_origin(job, study));
  job.timings.solve = watch.lap();
  if (!job.leads()) return;

  record_plan(job, study, result.plan);
  job.note_all(result.notes);
  scan::write_results(job, outputs, study, result);
  if (job.draws) {
    scan::draw_map(job, study, result);
    scan::draw_null(job, result);
  }
  job.timings.write = watch.lap();
}

/// It has no model of work: a scan adds small integers in cache, as many as its bounds leave.
run::Answers answers(const run::Json& /*input*/, const run::Json& /*results*/) {
  return {"locations centers cases replicates stopped_early clusters"};
}

}  // namespace

run::Problem scan_problem() {
  return {"scan",
          "Where, and when, cases cluster more than chance allows.",
          scan::keys(),
          {run::checkpoint_key()},
          check,
          solve,
          {"locations", answers}};
}

}  // namespace sheaf::drivers
