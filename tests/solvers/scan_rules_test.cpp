// The rules of docs/scan.md, on studies that are small enough to work out exactly.

#include <gmock/gmock.h>

#include "support/files.hpp"
#include "support/notes.hpp"
#include "support/scan_studies.hpp"
#include "support/spaces.hpp"

namespace sheaf::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;

SHEAF_SUITE_ON_EACH_SPACE(ScanRules);

// With c of C cases where e are expected, Poisson's LLR is
//   c ln(c / e) + (C - c) ln((C - c) / (C - e)).
// Here (c, C, e) is (6, 8, 2), (17, 24, 8), (7, 24, 4) and (5, 10, 10 / 6).
TEST_P(ScanRules, CasesThatBrokeOtherTools) {
  const ScanOptions quick{.replicates = 0};
  ScanResult result = solve_scan(GetParam(), line({0, 6, 1, 1}, {0, 100, 100, 200}), quick);
  EXPECT_THAT(result.clusters.at(0).members, ElementsAre(1));
  EXPECT_DOUBLE_EQ(result.clusters[0].expected, 2);
  EXPECT_NEAR(result.clusters[0].llr, 4.394449, 5e-7);
  EXPECT_DOUBLE_EQ(result.locations[1].relative_risk, 9);
  EXPECT_TRUE(std::isnan(result.locations[0].relative_risk));
  EXPECT_FALSE(result.clusters[0].p_value);

  result = solve_scan(GetParam(), line({2, 0, 1, 0}, {0, 3, 2, 4}, true), {ScanModel::bernoulli});
  EXPECT_THAT(result.clusters.at(0).members, ElementsAre(0));
  // 2 cases among 2 people, and 1 among the other 10: ln(0.1 * 0.9^9) - ln(0.25^3 * 0.75^9).
  EXPECT_NEAR(result.clusters[0].llr, 3.497192, 5e-7);

  result = solve_scan(GetParam(), line({9, 8, 0, 0, 7, 0}, std::vector<double>(6, 10)), quick);
  ASSERT_EQ(result.clusters.size(), 2U);
  EXPECT_THAT(result.clusters[0].members, ElementsAre(0, 1));
  EXPECT_NEAR(result.clusters[0].llr, 7.027371, 5e-7);
  EXPECT_THAT(result.clusters[1].members, ElementsAre(4));
  EXPECT_NEAR(result.clusters[1].llr, 1.154489, 5e-7);

  ScanData daily = line({1, 1}, {10, 10});
  daily.boundaries = {0, 1, 2, 3};
  daily.cases.insert(daily.cases.end(), {{0, 5, 1}, {0, 1, 2}, {1, 1, 1}, {1, 1, 2}});
  result =
      solve_scan(GetParam(), daily, {.analysis = ScanAnalysis::retrospective, .max_duration = 1});
  EXPECT_THAT(result.clusters.at(0).members, ElementsAre(0));
  EXPECT_EQ(result.clusters[0].first_interval, 1);
  EXPECT_NEAR(result.clusters[0].llr, 2.938933, 5e-7);
  EXPECT_TRUE(
      solve_scan(GetParam(), daily, {.analysis = ScanAnalysis::prospective, .max_duration = 1})
          .clusters.empty());
}

TEST_P(ScanRules, LargeCountsKeepTheirClustersAndMakeNoOthers) {
  for (const double scale : {1.0, 1e6, 5.9e7}) {
    SCOPED_TRACE(scale);
    const std::vector<double> cases{30 * scale, 3 * scale, 3 * scale};
    const double llr = scale * (30 * std::log(2.5) + 6 * std::log(0.25));
    for (const double people : {1e-20, 1e8, 1e29}) {
      const ScanResult result = solve_scan(GetParam(), line(cases, {people, people, people}),
                                           {.replicates = 99, .gumbel = false});
      ASSERT_EQ(result.clusters.size(), 1U);
      EXPECT_THAT(result.clusters[0].members, ElementsAre(0));
      EXPECT_NEAR(result.clusters[0].llr / llr, 1, 1e-13);
      EXPECT_EQ(result.clusters[0].p_value, 0.01);
      EXPECT_THAT(result.null_maxima, testing::Each(testing::Lt(15)));
    }
    const ScanOptions both{.rates = ScanRates::both, .replicates = 0};
    EXPECT_THAT(solve_scan(GetParam(), line({7 * scale, 11 * scale, 13 * scale}, {7, 11, 13}), both)
                    .clusters,
                testing::IsEmpty());

    ScanData timed = line({0, 0, 0}, {1, 1, 1});
    timed.boundaries = {0, 1, 2, 3, 4};
    timed.cases = {{0, 16 * scale, 0}, {0, 16 * scale, 2}, {1, 2 * scale, 1}, {2, 2 * scale, 3}};
    const ScanResult twice =
        solve_scan(GetParam(), timed,
                   {.analysis = ScanAnalysis::retrospective, .max_duration = 1, .replicates = 0});
    ASSERT_EQ(twice.clusters.size(), 2U);
    EXPECT_EQ(twice.clusters[0].first_interval + twice.clusters[1].first_interval, 2);
  }
  const ScanResult matched = solve_scan(GetParam(), line({9e8, 3e8, 3e8}, {1e8, 7e8, 7e8}, true),
                                        {.model = ScanModel::bernoulli, .replicates = 0});
  const auto entropy = [](double p) { return -p * std::log(p) - (1 - p) * std::log(1 - p); };
  EXPECT_NEAR(matched.clusters.at(0).llr / 1e9, 3 * entropy(0.5) - entropy(0.9) - 2 * entropy(0.3),
              1e-13);
}

TEST_P(ScanRules, TheUnitOfLengthChangesNothing) {
  for (const double unit : {1e-90, 1e-12, 1e90}) {
    ScanData data = line({9, 8, 0, 0, 7, 0}, std::vector<double>(6, 10));
    for (ScanLocation& location : data.locations) location.point[0] *= unit;
    const ScanResult result = solve_scan(GetParam(), data, {.replicates = 0});
    ASSERT_EQ(result.clusters.size(), 2U) << unit;
    EXPECT_THAT(result.clusters[0].members, ElementsAre(0, 1));
    EXPECT_DOUBLE_EQ(result.clusters[0].radius, unit);
  }
}

TEST_P(ScanRules, ALocationOnAClustersEdgeStartsNoOther) {
  // C is as far from A as B is, but the limit of size leaves it out.
  ScanData data = line({10, 10, 10, 2}, {100, 100, 150, 650});
  for (int i = 0; i < 4; ++i) data.locations[i].point[0] = std::array{1, 0, 2, 9}[i];
  const ScanOptions options{.max_population_fraction = 0.22, .replicates = 0};
  EXPECT_EQ(solve_scan(GetParam(), data, options).clusters.size(), 1U);
  data.locations[2].point[0] = 2.001;
  EXPECT_EQ(solve_scan(GetParam(), data, options).clusters.size(), 2U);
}

TEST_P(ScanRules, PValuesFollowTheirSwitches) {
  const ScanData clear = line({40, 8, 9, 7, 12, 10}, std::vector<double>(6, 10));
  EXPECT_LT(*solve_scan(GetParam(), clear, {}).clusters.at(0).p_value, 1e-6);
  EXPECT_EQ(solve_scan(GetParam(), clear, {.gumbel = false}).clusters.at(0).p_value, 0.001);
  EXPECT_EQ(solve_scan(GetParam(), clear, {.rates = ScanRates::both}).clusters.at(0).p_value,
            0.001);
  EXPECT_FALSE(solve_scan(GetParam(), clear, {.replicates = 98}).clusters.at(0).p_value);

  const ScanData dull = line({13, 8, 9, 7, 12, 10}, std::vector<double>(6, 10));
  const ScanResult stopped = solve_scan(GetParam(), dull, {});
  const ScanResult full = solve_scan(GetParam(), dull, {.early_stop = false});
  EXPECT_TRUE(stopped.stopped_early);
  EXPECT_EQ(stopped.clusters.at(0).p_value, 50.0 / static_cast<double>(stopped.null_maxima.size()));
  const auto reached = std::ranges::count_if(
      full.null_maxima, [&](double m) { return m > full.clusters[0].llr - 1e-9; });
  EXPECT_EQ(full.clusters.at(0).p_value, static_cast<double>(1 + reached) / 1000);

  // Two equal places: the exact p-value is the binomial's, 0.0886.
  for (const std::uint64_t seed : {1, 2}) {
    const ScanOptions seeded{.replicates = 19999, .seed = seed, .early_stop = false};
    EXPECT_NEAR(*solve_scan(GetParam(), line({59, 41}, {9, 9}), seeded).clusters.at(0).p_value,
                0.0886, 0.006);
  }
}

TEST_P(ScanRules, LaterVersionsReportAPlaceAgainAtAnotherTime) {
  ScanData data = line({0, 0, 0}, {10, 10, 10});
  data.boundaries = {0, 1, 2, 3, 4, 5};
  data.cases = {{0, 12, 0}, {0, 8, 1}, {0, 9, 3}, {1, 1, 2}, {2, 1, 4}};
  const auto times = [&](std::array<int, 2> version) {
    std::vector<int> found;
    const ScanOptions options{.analysis = ScanAnalysis::retrospective,
                              .max_duration = 1,
                              .replicates = 0,
                              .satscan_version = version};
    for (const ScanCluster& cluster : solve_scan(GetParam(), data, options).clusters)
      found.push_back(cluster.first_interval);
    return found;
  };
  EXPECT_THAT(times({10, 1}), ElementsAre(0));
  EXPECT_THAT(times({10, 2}), ElementsAre(0, 3));
}

TEST_P(ScanRules, WindowsGrowAlongTheShortestPaths) {
  ScanData data = equal_places({9, 1, 1, 1, 1, 1, 9, 9});
  // H is first found from A at 5, and then by way of G at 2.
  data.network = {{0, 7, 5},   {0, 6, 1},   {6, 7, 1}, {0, 1, 3},
                  {6, 2, 1.5}, {7, 3, 0.5}, {3, 4, 1}, {4, 5, 1}};
  data.has_coordinates = false;
  ScanOptions options{.replicates = 0};
  const ScanCluster best = solve_scan(GetParam(), data, options).clusters.at(0);
  EXPECT_THAT(best.members, ElementsAre(0, 6, 7));
  EXPECT_EQ(best.radius, 2);
  EXPECT_NEAR(best.llr, x_log(27, 12) + x_log(5, 20), 1e-12);
  options.satscan_quirks = true;
  EXPECT_THAT(solve_scan(GetParam(), data, options).clusters.at(0).members, ElementsAre(6, 0, 7));

  data.network.clear();
  data.neighbors = {{1, 0}, {7, 0, 2, 6}};
  EXPECT_THAT(solve_scan(GetParam(), data, options).clusters.at(0).members,
              ElementsAre(7, 0, 2, 6));
}

TEST_P(ScanRules, AnIterationIsAScanOfWhatIsLeft) {
  const std::vector<double> cases{40, 3, 4, 2, 15, 3, 4, 5};
  const ScanResult result =
      solve_scan(GetParam(), equal_places(cases), {.iterations = ScanIterations{}});
  ScanData rest = equal_places(cases);
  rest.cases[0].count = rest.population[0].count = 0;
  const ScanResult second = solve_scan(GetParam(), rest, {});
  ASSERT_EQ(result.clusters.size(), 3U);  // the last is not significant
  EXPECT_THAT(result.clusters[1].members, ElementsAre(4));
  EXPECT_NEAR(result.clusters[1].llr, second.clusters.at(0).llr, 1e-12);
  EXPECT_THAT(result.later_null_maxima.at(0), Pointwise(DoubleNear(1e-12), second.null_maxima));
  EXPECT_GT(result.clusters[2].p_value, 0.05);
}

TEST_P(ScanRules, ATemporalTieIsBrokenWhereOnlyOneSetHasAPopulation) {
  ScanData data = equal_places({0});
  data.boundaries = {0, 1, 2, 3, 4};
  data.satscan_rounding = true;
  for (int k = 0; k < 8; ++k)
    data.cases.push_back({.count = k % 2 == 0 ? 5.0 : 1.0, .time = k % 4, .data_set = k / 4});
  const ScanOptions options{.analysis = ScanAnalysis::temporal, .max_duration = 1, .replicates = 0};
  const ScanResult result = solve_scan(GetParam(), data, options);
  ASSERT_EQ(result.clusters.size(), 2U);
  for (const ScanCluster& cluster : result.clusters)
    EXPECT_NEAR(cluster.llr, 2 * (x_log(5, 3) + x_log(7, 9)), 1e-12);
}

TEST(ScanNotes, NameWhatHasNoEffectAndWhatHidesACluster) {
  const auto noted = [](const ScanOptions& options) {
    return codes(plan_scan(Space::openmp, equal_places({9, 9, 1, 1, 1}), options).notes);
  };
  EXPECT_THAT(noted({.min_cases_high = 9, .listing = {.gini = ScanGini{}}}), testing::IsEmpty());
  EXPECT_THAT(noted({.listing = {.gini = ScanGini{{0.1, 0.25}}}}), ElementsAre("gini_limit"));
  for (const ScanOptions& options :
       std::vector<ScanOptions>{{.min_cases_high = 9, .isotonic = true},
                                {.days_between_analyses = 7},
                                {.iterations = ScanIterations{.min_recurrence_interval = 365}},
                                {.early_stop = false, .stop_after = 20}})
    EXPECT_THAT(noted(options), ElementsAre("unused_option"));
}

TEST(ScanNotes, CutALongIdBetweenItsCharacters) {
  ScanData data = line({1, 1}, {9, 1});
  data.locations[0].id = std::string(59, 'a') + "éé";
  EXPECT_THAT(plan_scan(Space::openmp, data, {}).notes.at(0).text, HasSubstr("aa...' alone"));
}

TEST(ScanArguments, BadOnesNameTheirRow) {
  const auto fault = [](const auto& change) {
    ScanData data = line({1, 2, 3}, {5, 5, 5});
    change(data);
    try {
      static_cast<void>(plan_scan(Space::openmp, data, {}));
    } catch (const ScanDataError& error) {
      return std::to_string(error.index()) + ": " + error.what();
    }
    return std::string("none");
  };
  EXPECT_EQ(fault([](ScanData& d) { d.locations[2].id = "A"; }),
            "2: this location's id is repeated: A");
  EXPECT_EQ(fault([](ScanData& d) { d.cases[1].count = -1; }), "1: the count is negative");
  EXPECT_EQ(fault([](ScanData& d) { d.cases[1].count = 0.5; }),
            "1: the count is not a whole number");
  EXPECT_EQ(fault([](ScanData& d) { d.cases[2].time = 1; }), "2: the date is outside the period");
  EXPECT_EQ(fault([](ScanData& d) { d.cases[0].location = 3; }), "0: the location is unknown");
  EXPECT_EQ(fault([](ScanData& d) { d.cases.clear(); }), "-1: there are no cases");
  EXPECT_THAT(fault([](ScanData& d) { d.population[1].count = 0; }),
              HasSubstr("1: there are cases but no population"));
  EXPECT_THAT(fault([](ScanData& d) { d.cases[1].stratum = 1; }),
              HasSubstr("1: there are cases but no population"));
  EXPECT_THAT(fault([](ScanData& d) {
                for (ScanCount& row : d.population) row.count = 1e-44;
              }),
              HasSubstr("below the limit of 1e-30"));
  EXPECT_THAT(fault([](ScanData& d) {
                for (ScanLocation& location : d.locations) location.point[0] *= 1e-170;
              }),
              HasSubstr("within the limit of 1e-100"));
  for (const ScanOptions& bad : std::vector<ScanOptions>{{ScanModel::permutation},
                                                         {.analysis = ScanAnalysis::prospective},
                                                         {.max_population_fraction = 0.6},
                                                         {.replicates = -1}}) {
    EXPECT_THROW(static_cast<void>(plan_scan(Space::openmp, line({1, 2}, {5, 5}), bad)),
                 std::invalid_argument);
  }
  EXPECT_THROW(static_cast<void>(solve_scan(Space::openmp, line({1, 2}, {5, 5}), {},
                                            [](const Progress&) { return false; })),
               Cancelled);
}

}  // namespace
}  // namespace sheaf::test
