#include "problems/scan/scan.hpp"

#include <charconv>

#include <fmt/format.h>

namespace sheaf::drivers {
namespace {

using input::Value;
using scan::Study;

int whole(const Value& value) { return static_cast<int>(value.integer()); }

void read_window(const Value& window, const Study& study, ScanOptions& options) {
  options.max_population_fraction = window["max_population_fraction"].real();
  if (window.has("max_radius")) options.max_radius = window["max_radius"].real();
  if (window.has("min_cases")) {
    const Value& least = window["min_cases"];
    if (least.type() == input::Key::Type::integer)
      options.min_cases_high = options.min_cases_low = whole(least);
    if (least.has("high")) options.min_cases_high = whole(least["high"]);
    if (least.has("low")) options.min_cases_low = whole(least["low"]);
  }
  if (options.analysis == ScanAnalysis::spatial) return;
  options.max_duration = study.period.intervals_in(window["max_duration"], false);
  if (window.has("min_duration")) {
    options.min_duration = study.period.intervals_in(window["min_duration"], true);
    if (options.min_duration > *options.max_duration)
      window["min_duration"].fail("in whole steps, this is longer than max_duration");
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
    value.fail("expected a version such as 10.3");
  return version;
}

ScanOptions read_options(const Value& input, const Study& study) {
  const Value& test = input["significance"];
  ScanOptions options{.model = scan::model_names().value(input["model"].text()),
                      .analysis = scan::analysis_names().value(input["analysis"].text()),
                      .rates = scan::rates_names().value(input["rates"].text()),
                      .replicates = whole(test["replicates"]),
                      .seed = whole(test["seed"]),
                      .early_stop = test["early_stop"].boolean(),
                      .gumbel = test["gumbel"].boolean(),
                      .satscan_version = read_version(input["satscan_version"])};
  read_window(input["window"], study, options);
  return options;
}

/// Gives what the solver refuses its place in the user's files.
template <class Work>
auto located(const Value& input, const Study& study, const Work& work) {
  try {
    return work();
  } catch (const ScanDataError& error) {
    const auto found = study.origins.find(error.part());
    if (found == study.origins.end()) input["data"].fail(error.what());
    const auto& [table, rows] = found->second;
    if (error.index() >= 0) table.fail(rows.at(error.index()), error.what());
    if (table.sources.size() != 1) input["data"].fail(error.what());
    throw formats::InputError(table.sources[0].file, 0, error.what());
  } catch (const std::invalid_argument& error) {
    input.fail(error.what());
  } catch (const std::length_error& error) {
    input.fail(error.what());
  }
}

void record_plan(run::Job& job, const Study& study, const ScanPlan& plan) {
  job.results.update(
      {{"locations", plan.locations}, {"centers", plan.centers}, {"cases", plan.cases}});
  if (const std::size_t intervals = study.period.boundaries().size() - 1; intervals > 1)
    job.results.update({{"intervals", intervals}, {"time_windows", plan.time_windows}});
  job.results["memory_bytes"] = static_cast<std::int64_t>(plan.bytes);
  if (const std::int64_t merged = std::ssize(study.data.locations) - plan.locations; merged > 0) {
    job.note(fmt::format(
        "{} of the {} locations repeat another's coordinates; each is merged into the first by id",
        merged, study.data.locations.size()));
  }
}

void check(run::Job& job) {
  const Study study = scan::read_study(job);
  const ScanOptions options = read_options(job.input, study);
  record_plan(job, study,
              located(job.input, study, [&] { return plan_scan(job.space, study.data, options); }));
}

void solve(run::Job& job, run::Outputs& outputs) {
  run::Stopwatch watch;
  const auto lap = [&] { return std::exchange(watch, {}).seconds(); };
  const Study study = scan::read_study(job);
  const ScanOptions options = read_options(job.input, study);
  job.timings.read = lap();
  const ScanResult result = located(
      job.input, study, [&] { return solve_scan(job.space, study.data, options, job.monitor()); });
  job.timings.solve = lap();

  record_plan(job, study, result.plan);
  if (result.stopped_early) {
    job.note(
        fmt::format("stopped after {} of {} replicates, since no cluster can reach p = 0.05; "
                    "significance.early_stop: false runs them all",
                    result.null_maxima.size(), options.replicates));
  }
  if (result.clusters.empty()) {
    job.note("no window qualifies as a cluster");
  } else if (!result.clusters[0].p_value) {
    job.note("p-values need at least 99 replicates");
  }
  scan::record_results(job, study, result);
  scan::write_files(job, outputs, study, result);
  scan::draw_map(job, study, result);
  scan::draw_null(job, result);
  job.timings.write = lap();
}

}  // namespace

run::Problem scan_problem() {
  return {"scan",       "Where, and when, cases cluster more than chance allows.",
          scan::keys(), {},
          check,        solve};
}

}  // namespace sheaf::drivers
