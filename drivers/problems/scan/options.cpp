#include <charconv>

#include <fmt/format.h>

#include "problems/scan/scan.hpp"

namespace sheaf::drivers::scan {
namespace {

using input::Value;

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
  read_if_given(window, "min_risk_high", options.min_risk_high);
  read_if_given(window, "max_risk_low", options.max_risk_low);
  read_if_given(window, "isotonic", options.isotonic);
  read_if_given(window, "include_temporal", options.include_temporal);
  read_if_given(window, "include_spatial", options.include_spatial);
  if (options.analysis == ScanAnalysis::spatial || options.analysis == ScanAnalysis::trends) {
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

void read_shape(const Value& window, ScanOptions& options) {
  const bool elliptic =
      window.has("shape") ? window["shape"].text() == "ellipse" : window.has("ellipses");
  if (!elliptic)
    return window.refuse({"ellipses", "non_compactness_penalty"}, "this needs 'shape: ellipse'");
  read_if_given(window, "non_compactness_penalty", options.non_compactness_penalty);
  if (!window.has("ellipses")) {
    options.ellipses = usual_scan_ellipses();
    return;
  }
  for (const Value& item : window["ellipses"].items())
    options.ellipses.push_back({item["shape"].real(), whole(item["angles"])});
}

void read_adjustments(const Value& given, ScanAdjustments& adjust) {
  if (given.has("trend_percent")) adjust.trend = ScanTrendAdjustment::given;
  if (given.has("trend")) adjust.trend = trend_names().value(given["trend"].text());
  if ((adjust.trend == ScanTrendAdjustment::given) != given.has("trend_percent"))
    given["trend"].fail("'given' goes with the key trend_percent, and no other trend does");
  read_if_given(given, "trend_percent", adjust.trend_percent);
  if (given.has("space")) adjust.space = space_names().value(given["space"].text());
  read_if_given(given, "day_of_week", adjust.day_of_week);
}

/// Of a key that is true, false or a section.
bool is_on(const Value& parent, const char* key) {
  return parent.has(key) &&
         (parent[key].type() != input::Key::Type::boolean || parent[key].boolean());
}

void read_listing(const Value& given, ScanListing& listing) {
  read_if_given(given, "hierarchical", listing.hierarchical);
  if (given.has("overlap")) listing.overlap = overlap_names().value(given["overlap"].text());
  read_if_given(given, "max_population_fraction", listing.max_population_fraction);
  read_if_given(given, "max_radius", listing.max_radius);
  if (!is_on(given, "gini")) return;
  ScanGini& gini = listing.gini.emplace();
  read_if_given(given["gini"], "p_value", gini.p_value);
  read_if_given(given["gini"], "all", gini.all);
  if (!given["gini"].has("fractions")) return;
  gini.fractions.clear();
  for (const Value& fraction : given["gini"]["fractions"].items())
    gini.fractions.push_back(fraction.real());
}

}  // namespace

ScanOptions read_options(run::Job& job, const Study& study) {
  const Value& input = job.input;
  const Value& test = input["significance"];
  ScanOptions options{.model = model_names().value(input["model"].text()),
                      .analysis = analysis_names().value(input["analysis"].text()),
                      .rates = rates_names().value(input["rates"].text()),
                      .replicates = whole(test["replicates"]),
                      .early_stop = test["early_stop"].boolean(),
                      .gumbel = test["gumbel"].boolean(),
                      .satscan_version = read_version(input["satscan_version"])};
  if (test.has("seed")) options.seed = test["seed"].integer();
  read_window(job, study, options);
  read_shape(input["window"], options);
  read_if_given(test, "stop_after", options.stop_after);
  read_if_given(test, "gumbel_only", options.gumbel_only);
  read_if_given(test, "days_between_analyses", options.days_between_analyses);
  read_if_given(input, "satscan_quirks", options.satscan_quirks);
  if (input.has("data_sets"))
    options.combination = combination_names().value(input["data_sets"].text());
  if (input.has("adjust")) read_adjustments(input["adjust"], options.adjust);
  if (input.has("clusters")) read_listing(input["clusters"], options.listing);
  if (is_on(input, "iterations")) {
    ScanIterations& iterations = options.iterations.emplace();
    read_if_given(input["iterations"], "most", iterations.most);
    read_if_given(input["iterations"], "max_p_value", iterations.max_p_value);
    read_if_given(input["iterations"], "min_recurrence_interval",
                  iterations.min_recurrence_interval);
  }
  const std::optional<formats::SatscanOutput> output = satscan_output(input);
  options.listing.by_location = output && output->needs_locations();
  options.communicator = job.communicator;
  return options;
}

}  // namespace sheaf::drivers::scan
