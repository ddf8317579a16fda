// What the null hypothesis expects, and what its replicates keep.

#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "support/files.hpp"
#include "support/notes.hpp"
#include "support/scan_studies.hpp"
#include "support/spaces.hpp"

namespace sheaf::test {
namespace {

using detail::ScanStudy;

SHEAF_SUITE_ON_EACH_SPACE(ScanNull);

TEST(ScanExpectations, AdjustForStrataAndInterpolateCensuses) {
  ScanData data = line({0, 0}, {0, 0});
  data.boundaries = {0, 40};
  // A has 100 young throughout. B has none up to time 10 and 200 from time 30, and all the old.
  data.population = {{0, 100, 10}, {0, 100, 30}, {1, 200, 30}, {1, 5, 10, 1}, {1, 5, 30, 1}};
  data.cases = {{0, 6, 3}, {1, 2, 39}, {1, 3, 5, 1}};
  data.locations.push_back({"0", data.locations[1].point});
  const ScanResult result = solve_scan(Space::openmp, data, {.replicates = 0});
  EXPECT_DOUBLE_EQ(result.locations[0].expected, 4);
  EXPECT_DOUBLE_EQ(result.locations[1].expected, 7);
  EXPECT_EQ(result.locations[1].merged_into, 2);
  data.stepwise_population = true;  // B's young are there for the last quarter alone
  EXPECT_DOUBLE_EQ(solve_scan(Space::openmp, data, {.replicates = 0}).locations[0].expected,
                   16.0 / 3);
}

TEST(ScanExpectations, ACensusOfADayHoldsThroughThatDay) {
  ScanData data = line({5, 5}, {0, 0});
  data.boundaries = {0, 4};
  data.population = {{0, 100, 0, 0, true}, {0, 500, 3, 0, true}, {1, 900, 0}, {1, 900, 3}};
  // A has 100 for a day, a mean of 300 for two, and 500 for the last.
  EXPECT_DOUBLE_EQ(solve_scan(Space::openmp, data, {.replicates = 0}).locations[0].expected, 2.5);
}

TEST(ScanExpectations, AKnownRiskIsOfItsOwnLocationAlone) {
  ScanData data = equal_places({20, 20, 30});
  data.locations[1].point = data.locations[0].point;
  const auto expected = [&](const ScanOptions& options) {
    return ScanStudy(data, options).measure(0, 0);
  };
  data.known_risks = {{0, 2}, {1, 4}};
  EXPECT_NEAR(expected({}), 70.0 * (2 + 4) / (2 + 4 + 1), 1e-12);
  EXPECT_EQ(ScanStudy(data, {}).people[0], 200);
  const ScanOptions quirks{.satscan_quirks = true};
  EXPECT_NEAR(expected(quirks), 70.0 * (8 + 8) / (8 + 8 + 1), 1e-12);
  EXPECT_THAT(codes(plan_scan(Space::openmp, data, quirks).notes),
              testing::Contains("satscan_quirk"));

  data.boundaries = {0, 1, 2};
  data.known_risks = {{2, 2, 0, 0}};
  const ScanOptions temporal{.analysis = ScanAnalysis::temporal};
  EXPECT_NEAR(expected(temporal), 70.0 * 4 / (4 + 3), 1e-12);
  data.population.clear();
  EXPECT_THAT(thrown_by([&] { return expected(temporal); }),
              testing::HasSubstr("needs their populations"));
}

ScanData three_weeks(ScanModel model) {
  std::mt19937 random(5);
  ScanData data = equal_places({0, 0, 0, 0});
  if (model != ScanModel::poisson) data.population.clear();
  data.boundaries.resize(22);
  std::iota(data.boundaries.begin(), data.boundaries.end(), 0);
  data.step = {1, ScanDuration::Unit::day};
  for (int i = 0; i < 84; ++i) {
    data.cases.push_back({i % 4, 1.0 * (random() % 3 + (i / 4 % 7 == 2 ? 6 : 0)), i / 4});
    if (model == ScanModel::bernoulli) data.controls.push_back({i % 4, 5, i / 4});
  }
  return data;
}

TEST(ScanAdjustments, ExpectWhatTheyAdjustFor) {
  ScanData data = three_weeks(ScanModel::poisson);
  ScanOptions options{.analysis = ScanAnalysis::retrospective};
  const auto excess = [&](const auto& weight) {
    const ScanStudy study(data, options);
    double sum = 0;
    for (int i = 0; i < 84; ++i)
      sum += weight(i / 4, i % 4) * (study.cases(i / 4, i % 4) - study.measure(i / 4, i % 4));
    return sum;
  };
  options.adjust = {.day_of_week = true};
  EXPECT_NEAR(excess([](int t, int /*site*/) { return t % 7 == 2; }), 0, 1e-9);
  options.adjust = {ScanTrendAdjustment::log_linear};
  EXPECT_NEAR(excess([](int t, int /*site*/) { return t; }), 0, 1e-7);
  options.adjust = {ScanTrendAdjustment::nonparametric};
  EXPECT_NEAR(excess([](int t, int /*site*/) { return t == 9; }), 0, 1e-9);
  options.adjust = {.space = ScanSpatialAdjustment::stratified};
  EXPECT_NEAR(excess([](int /*t*/, int site) { return site == 1; }), 0, 1e-9);

  options.adjust = {ScanTrendAdjustment::given, 50};
  const ScanStudy rising(data, options);
  EXPECT_NEAR(rising.measure(20, 0) / rising.measure(0, 0), std::pow(1.5, 20 / 365.25), 1e-12);
  // Twice the risk for a third of the period, and within that three times more for a day.
  data.known_risks = {{1, 2, 7, 13}, {1, 3, 8, 8}};
  const ScanStudy known(data, {});
  EXPECT_NEAR(known.measure(0, 1) / known.measure(0, 0), (14 + 2 * 6 + 6) / 21.0, 1e-12);
}

TEST(ScanAdjustments, ReplicatesKeepTheStrata) {
  const auto expect_kept = [](ScanModel model, const ScanAdjustments& adjust,
                              const auto& in_stratum) {
    const ScanStudy study(
        three_weeks(model),
        {.model = model, .analysis = ScanAnalysis::retrospective, .adjust = adjust});
    const Cells data(study, -1);
    const Cells drawn(study, 3);
    double inside = 0;
    double moved = 0;
    for (int i = 0; i < 84; ++i) {
      const double change = drawn.at(0, i / 4, i % 4, 0) - data.at(0, i / 4, i % 4, 0);
      inside += in_stratum(i / 4, i % 4) ? change : 0;
      moved += std::abs(change);
    }
    EXPECT_EQ(inside, 0);
    EXPECT_GT(moved, 20);
  };
  for (const ScanModel model : {ScanModel::bernoulli, ScanModel::permutation})
    expect_kept(model, {.day_of_week = true}, [](int t, int /*site*/) { return t % 7 == 2; });
  for (const ScanModel model : {ScanModel::poisson, ScanModel::bernoulli})
    expect_kept(model, {ScanTrendAdjustment::stratified},
                [](int t, int /*site*/) { return t == 9; });
  expect_kept(ScanModel::poisson, {.space = ScanSpatialAdjustment::stratified},
              [](int /*t*/, int site) { return site == 2; });
}

// SaTScan's stream cannot be followed here, so the p-values are tested as p-values.
TEST_P(ScanNull, BernoulliByWeekdayHasEvenPValuesUnderTheNull) {
  std::mt19937 random(8);
  std::vector<double> p_values;
  for (int round = 0; round < 100; ++round) {
    ScanData data = three_weeks(ScanModel::bernoulli);
    data.cases.clear();
    data.controls.clear();
    for (int i = 0; i < 84 * 8; ++i)
      (random() % 10 < (i % 84 / 4 % 7 == 2 ? 8 : 2) ? data.cases : data.controls)
          .push_back({i % 4, 1, i % 84 / 4});
    const ScanOptions options{.model = ScanModel::bernoulli,
                              .analysis = ScanAnalysis::prospective,
                              .replicates = 99,
                              .seed = round,
                              .early_stop = false,
                              .gumbel = false,
                              .adjust = {.day_of_week = true}};
    const ScanResult result = solve_scan(GetParam(), data, options);
    p_values.push_back(result.clusters.empty() ? 1 : *result.clusters[0].p_value);
    if (!result.clusters.empty()) {
      EXPECT_NEAR(*result.clusters[0].recurrence_interval, 1 / p_values.back(), 1e-9);
    }
  }
  EXPECT_NEAR(std::accumulate(p_values.begin(), p_values.end(), 0.0) / 100, 0.5, 0.1);
  EXPECT_LE(std::ranges::count_if(p_values, [](double p) { return p <= 0.05; }), 12);
}

}  // namespace
}  // namespace sheaf::test
