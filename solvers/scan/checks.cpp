// Which options are in range, and which go together. A DataError's subject is the YAML key.

#include "sheaf/solvers/detail/checks.hpp"

#include <algorithm>
#include <functional>

#include "sheaf/solvers/scan/detail/study.hpp"

namespace sheaf::detail {
namespace {

void need(bool holds, const char* subject, const std::string& cause) {
  if (!holds) throw DataError(subject, cause);
}

bool is_fraction(double value) { return value > 0 && value <= 0.5; }

void check_ranges(const ScanData& data, const ScanOptions& options) {
  require(is_fraction(options.max_population_fraction),
          "the largest share of the population must be above 0, and at most 0.5",
          options.max_population_fraction);
  require(options.max_radius.value_or(0) >= 0, "the largest radius must be at least 0",
          options.max_radius.value_or(0));
  const int fewest = std::min(options.min_cases_high, options.min_cases_low);
  require(fewest >= 0, "the fewest cases must be at least 0", fewest);
  require(options.replicates >= 0 && options.replicates <= 1000000000,
          "the replicates must be from 0 to a billion", options.replicates);
  require(data.boundaries.size() > 1 &&
              std::ranges::adjacent_find(data.boundaries, std::greater_equal()) ==
                  data.boundaries.end(),
          "the intervals' boundaries must be two or more, and rise");
  require(data.step.count >= 1, "a step is at least one unit");
  need(options.min_risk_high.value_or(1) >= 1, "window.min_risk_high", "this must be at least 1");
  need(options.max_risk_low.value_or(1) >= 0 && options.max_risk_low.value_or(1) <= 1,
       "window.max_risk_low", "this must be from 0 to 1");
  need(options.stop_after.value_or(1) >= 1, "significance.stop_after", "this must be at least 1");
  need(options.days_between_analyses.value_or(1) > 0, "significance.days_between_analyses",
       "this must be above 0");
  need(!options.iterations || (options.iterations->most >= 1 && options.iterations->most <= 32000),
       "iterations", "there may be from 1 to 32,000");
}

void check_model(const ScanData& data, const ScanOptions& options) {
  const ModelRules& model = rules_of(options.model);
  const std::string lacks = std::string("the ") + model.name + " model does not have this";
  require(model.baseline != Baseline::margins || is_space_time(options.analysis),
          "the permutation model needs a retrospective or prospective analysis");
  require(data.controls.empty() || model.baseline == Baseline::controls,
          "only the Bernoulli model has controls");
  require(data.population.empty() || model.baseline == Baseline::population,
          "only the Poisson model has a population");
  require(data.known_risks.empty() || model.baseline == Baseline::population,
          "only the Poisson model has known risks");
  require(data.region.empty() != (model.baseline == Baseline::region),
          "the continuous Poisson model needs a region, and no other has one");
  need(options.analysis != ScanAnalysis::trends || options.model == ScanModel::poisson, "analysis",
       lacks);
  const bool risks = !model.has_categories() && model.likelihood != Likelihood::normal &&
                     options.analysis != ScanAnalysis::trends && !options.isotonic;
  need(risks || !(options.min_risk_high || options.max_risk_low), "window",
       "categories, normal values, trends and isotonic scans have no limits on the risk");
  if (model.baseline != Baseline::region) return;
  need(options.analysis == ScanAnalysis::spatial, "analysis", lacks);
  need(options.ellipses.empty(), "window.shape", lacks);
  need(!options.iterations, "iterations", lacks);
  require(data.cases.empty(), "the continuous Poisson model takes each location as one case");
  require(data.network.empty() && data.neighbors.empty(),
          "the continuous Poisson model has no network and no lists of neighbours");
}

void check_windows(const ScanData& data, const ScanOptions& options) {
  const bool paths = !data.network.empty() || !data.neighbors.empty();
  const bool temporal = is_purely_temporal(options.analysis);
  require(data.has_coordinates || paths || temporal, "this analysis needs coordinates");
  require(data.network.empty() || data.neighbors.empty(),
          "a network and lists of neighbours cannot both be given");
  require(!(paths || temporal) || data.centers.empty(),
          "a network, lists of neighbours and a purely temporal analysis take no centres");
  require(!(paths && temporal), "a purely temporal analysis has no network and no neighbours");
  need(data.neighbors.empty() || !(options.max_radius || options.listing.max_radius), "window",
       "lists of neighbours have no distances for max_radius to limit");
  if (!options.ellipses.empty() || !data.region.empty()) {
    const auto flat = [](const ScanPoint& point) { return point[2] == 0; };
    need(!data.geographic && !paths && !temporal && std::ranges::all_of(data.centers, flat) &&
             std::ranges::all_of(data.locations, flat, &ScanLocation::point),
         data.region.empty() ? "window.shape" : "model",
         "this needs windows in the plane, with Cartesian x and y");
  }
  std::int64_t shapes = 0;
  for (const auto& [shape, angles] : options.ellipses) {
    need(shape >= 1 && shape <= 1000 && angles >= 1 && (shapes += angles) <= 10000,
         "window.ellipses", "shapes are from 1 to 1,000, at 1 to 10,000 angles in all");
  }
  need(options.non_compactness_penalty >= 0 && options.non_compactness_penalty <= 10,
       "window.non_compactness_penalty", "this must be from 0 to 10");
  const bool rates = options.model == ScanModel::poisson || options.model == ScanModel::bernoulli;
  need(!options.isotonic ||
           (rates && options.analysis == ScanAnalysis::spatial && options.ellipses.empty()),
       "window.isotonic", "this needs a spatial analysis of circles, Poisson or Bernoulli");
  need(!(options.include_temporal || options.include_spatial) ||
           (is_space_time(options.analysis) && options.model != ScanModel::permutation),
       "window",
       "only a space-time analysis includes purely temporal or spatial clusters, and not "
       "with the permutation model");
}

void check_adjustments(const ScanData& data, const ScanOptions& options) {
  const ScanAdjustments& adjust = options.adjust;
  const bool poisson = options.model == ScanModel::poisson;
  const bool space_time = is_space_time(options.analysis);
  const bool in_time = space_time || options.analysis == ScanAnalysis::temporal ||
                       options.analysis == ScanAnalysis::prospective_temporal;
  const bool stratified = adjust.trend == ScanTrendAdjustment::stratified;
  const bool by_interval = stratified || adjust.trend == ScanTrendAdjustment::nonparametric;
  if (adjust.trend != ScanTrendAdjustment::none) {
    need(poisson || (stratified && options.model == ScanModel::bernoulli), "adjust.trend",
         "this is for the Poisson model; the Bernoulli model has only 'stratified'");
    need(by_interval ? space_time : in_time, "adjust.trend",
         by_interval ? "this needs a space-time analysis"
                     : "this needs a space-time or temporal analysis");
    need(!stratified || !options.include_temporal, "adjust.trend",
         "this leaves no purely temporal cluster to include");
    need(adjust.trend_percent > -100 && adjust.trend_percent < 1e6, "adjust.trend",
         "the percentage must be above -100, and below a million");
  }
  if (adjust.space != ScanSpatialAdjustment::none) {
    need(poisson && space_time, "adjust.space", "this needs a space-time analysis, Poisson");
    need(!options.include_spatial, "adjust.space",
         "this leaves no purely spatial cluster to include");
    need(!stratified || adjust.space != ScanSpatialAdjustment::stratified, "adjust.space",
         "replicates cannot be stratified by both; use 'nonparametric' for space");
  }
  if (!adjust.day_of_week) return;
  need(in_time &&
           data.boundaries.back() - data.boundaries.front() + 1 == std::ssize(data.boundaries) &&
           data.boundaries.size() > 14,
       "adjust.day_of_week",
       "this needs a space-time or temporal analysis of 14 or more steps of one day");
  need(!by_interval, "adjust.day_of_week", "the adjustment for each interval already covers this");
}

void check_listing(const ScanOptions& options) {
  const ScanListing& listing = options.listing;
  need(is_fraction(listing.max_population_fraction.value_or(0.5)),
       "clusters.max_population_fraction", "this must be above 0, and at most 0.5");
  need(listing.max_radius.value_or(0) >= 0, "clusters.max_radius", "this must be at least 0");
  if (!listing.gini) return;
  need(options.analysis == ScanAnalysis::spatial && !options.isotonic && !options.iterations &&
           !rules_of(options.model).has_categories(),
       "clusters.gini",
       "this needs a spatial analysis that is not isotonic, iterative or of categories");
  need(listing.gini->fractions.size() <= 100 &&
           std::ranges::all_of(listing.gini->fractions, is_fraction),
       "clusters.gini", "this takes up to 100 fractions, above 0 and at most 0.5");
}

}  // namespace

void check_options(const ScanData& data, const ScanOptions& options) {
  check_ranges(data, options);
  check_model(data, options);
  check_windows(data, options);
  check_adjustments(data, options);
  check_listing(options);
}

}  // namespace sheaf::detail
