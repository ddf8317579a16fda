// The engine of plain counts against a search of all windows, and in pieces of any size.

#include <cmath>
#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "sheaf/solvers/scan/detail/engine.hpp"
#include "sheaf/solvers/scan/scan.hpp"
#include "support/files.hpp"
#include "support/scan_studies.hpp"
#include "support/spaces.hpp"

namespace sheaf::test {
namespace {

using detail::ScanStudy;
using testing::DoubleNear;
using testing::Pointwise;

SHEAF_SUITE_ON_EACH_SPACE(Scan);

double plain_llr(const ScanStudy& study, double c, double n) {
  const double all = study.total_cases;
  const double people = study.total_measure;
  const double e = n * all / people;
  const ScanRates rates = study.options.rates;
  if (n <= 0 || (c > e ? c < 2 || rates == ScanRates::low : rates == ScanRates::high)) return 0;
  if (study.options.model != ScanModel::bernoulli) return x_log(c, e) + x_log(all - c, all - e);
  const auto f = [](double a, double b) { return x_log(a, b) + x_log(b - a, b); };
  return f(c, n) + f(all - c, people - n) - f(all, people);
}

std::vector<int> plain_neighbours(const ScanStudy& study, const ScanPoint& center) {
  std::vector<std::pair<double, int>> order;
  for (int site = 0; site < study.sites(); ++site) {
    volatile double sum = 0;  // unfused
    for (int d = 0; d < 3; ++d) {
      const volatile double square =
          (study.points[site][d] - center[d]) * (study.points[site][d] - center[d]);
      sum = sum + square;
    }
    order.emplace_back(std::sqrt(sum), site);
  }
  std::ranges::sort(order);
  std::vector<int> sites;
  double share = 0;
  for (const auto& [distance, site] : order) {
    share += study.shares[site] / study.total_measure;
    if (distance > study.max_distance || share > study.options.max_population_fraction + 1e-12)
      break;
    sites.push_back(site);
  }
  return sites;
}

/// Every window, with logarithms. cases(window, site) gives the counts.
template <class Cases>
double plain_maximum(const ScanStudy& study, const std::vector<std::vector<int>>& lists,
                     const Cases& cases) {
  double most = 0;
  for (const detail::TimeWindow& window : study.windows) {
    std::vector<std::array<double, 2>> layer(study.sites());
    for (int site = 0; site < study.sites(); ++site) {
      layer[site][0] = cases(window, site);
      for (int t = window.first; t <= window.last; ++t) layer[site][1] += study.measure(t, site);
    }
    for (const std::vector<int>& list : lists) {
      double c = 0;
      double n = 0;
      for (const int site : list)
        most = std::max(most, plain_llr(study, c += layer[site][0], n += layer[site][1]));
    }
  }
  return most;
}

/// Lattices, full of ties; tight clusters; the globe. Sparse counts and dense ones.
std::pair<ScanData, ScanOptions> random_study(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](int count) { return static_cast<int>(random() % count); };
  ScanOptions options{static_cast<ScanModel>(seed % 3),
                      static_cast<ScanAnalysis>(seed % 3 == 2 ? 1 + below(2) : below(5) / 2),
                      static_cast<ScanRates>(seed / 3 % 3), below(2) == 0 ? 0.5 : 0.2};
  options.replicates = 1 + below(300);
  options.early_stop = false;
  ScanData data{.geographic = seed % 4 == 0};
  const int intervals = options.analysis == ScanAnalysis::spatial ? 1 : 2 + below(4);
  data.boundaries.resize(intervals + 1);
  std::iota(data.boundaries.begin(), data.boundaries.end(), 0);
  const int count = 5 + below(intervals == 1 ? 150 : 70);
  const int scale =
      std::array{1, 1, 12, 300000}[below(options.model == ScanModel::poisson ? 4 : 3)];
  const auto point = [&]() -> ScanPoint {
    if (seed % 4 == 1) return {below(2) + below(1000) * 1e-15, below(1000) * 1e-15};
    return {below(19) * 10.0 - 90, below(25) * 0.1 + 179, data.geographic ? 0 : below(2) * 7.0};
  };
  for (int i = 0; i < count; ++i) {
    data.locations.push_back({std::to_string(i), point()});
    const int stratum = options.model == ScanModel::bernoulli ? 0 : i % 2;
    if (i % 7 == 6) continue;
    if (options.model == ScanModel::poisson)
      data.population.push_back({i, 1.0 + below(3), 0, stratum});
    for (int t = 0; t < intervals; ++t) {
      data.cases.push_back(
          {i, 1.0 * (i < 2 ? 2 : below(3) / 2 * scale + below(scale)), t, stratum});
      if (options.model == ScanModel::bernoulli)
        data.controls.push_back({i, i == 0 ? 1.0 : below(seed % 2 == 0 ? 9 * scale : 2), t});
    }
  }
  for (int c = below(2) * below(40); c > 0; --c) data.centers.push_back(point());
  if (below(3) == 0) options.max_radius = data.geographic ? 3e6 : 30;
  return {data, options};
}

TEST_P(Scan, MatchesBruteForceOnTheDataAndTheReplicates) {
  for (unsigned seed = 0; seed < 72; ++seed) {
    SCOPED_TRACE(seed);
    const auto [data, options] = random_study(seed);
    const ScanStudy study(data, options);
    const ScanResult result = solve_scan(GetParam(), data, options);
    std::vector<std::vector<int>> lists;
    lists.reserve(study.centers.size());
    for (const ScanPoint& center : study.centers) lists.push_back(plain_neighbours(study, center));
    const double best =
        plain_maximum(study, lists, [&](const detail::TimeWindow& window, int site) {
          double sum = 0;
          for (int t = window.first; t <= window.last; ++t) sum += study.cases(t, site);
          return sum;
        });
    const double rounding = 2e-9 + 1e-14 * study.total_measure;
    EXPECT_NEAR(result.clusters.empty() ? 0 : result.clusters[0].llr, best, rounding);

    detail::TimeTable<int> taken{study.sites(), std::vector<int>(study.cases.values.size())};
    for (const ScanCluster& cluster : result.clusters) {
      EXPECT_NEAR(
          cluster.llr,
          plain_llr(study, static_cast<double>(cluster.observed), cluster.expected / study.rate()),
          rounding);
      const std::vector<int>& list =
          lists[std::ranges::find(study.center_of, cluster.center) - study.center_of.begin()];
      for (std::size_t k = 0; k < cluster.members.size(); ++k) {
        ASSERT_EQ(study.site_of[cluster.members[k]], list.at(k));
        for (int t = cluster.first_interval; t <= cluster.last_interval; ++t)
          ASSERT_EQ(++taken(t, list[k]), 1);
      }
    }

    ASSERT_EQ(result.null_maxima.size(), options.replicates);
    for (int r = (options.replicates - 1) % 29; r < options.replicates; r += 29) {
      std::vector<int> tails(std::size_t{16} * study.sites() *
                             (study.intervals - study.first_reached + 1));
      detail::draw_replicates(study, r, 1, tails, {});
      const auto from = [&](int t, int site) {
        return tails[16 * ((t - study.first_reached) * study.sites() + site)];
      };
      const auto drawn = [&](const detail::TimeWindow& window, int site) {
        return from(window.first, site) - from(window.last + 1, site);
      };
      ASSERT_NEAR(result.null_maxima[r], plain_maximum(study, lists, drawn), rounding) << r;
    }
  }
}

TEST_P(Scan, ChunksBatchesAndSpacesChangeNothing) {
  for (unsigned seed = 100; seed < 118; ++seed) {
    auto [data, options] = random_study(seed);
    options.replicates = 599;
    options.early_stop = seed % 2 == 0;
    const ScanStudy study(data, options);
    const ScanResult whole = solve_scan(Space::openmp, data, options);
    const ScanResult pieces =
        detail::solve_scan_in(GetParam(), study, detail::scan_sizes(GetParam(), study, 2e-6), {});
    EXPECT_THAT(pieces.null_maxima, Pointwise(DoubleNear(1e-10), whole.null_maxima));
    ASSERT_EQ(pieces.clusters.size(), whole.clusters.size());
    for (std::size_t k = 0; k < whole.clusters.size(); ++k) {
      EXPECT_EQ(pieces.clusters[k].members, whole.clusters[k].members);
      EXPECT_NEAR(*pieces.clusters[k].p_value / *whole.clusters[k].p_value, 1,
                  whole.clusters[k].gumbel ? 1e-9 : 0);
    }
  }
}

TEST_P(Scan, ASmallRadiusFindsWhatASortOfAllFinds) {
  std::mt19937 random(3);
  ScanData data;
  for (int i = 0; i < 900; ++i) {
    data.locations.push_back({std::to_string(i), {1.0 * (random() % 60), 1.0 * (random() % 40)}});
    data.population.push_back({i, 10});
    data.cases.push_back({i, 1.0 * (random() % 4)});
  }
  const ScanOptions options{.max_radius = 2, .replicates = 40, .ellipses = {{2, 2}}};
  ScanStudy study(data, options);
  ASSERT_FALSE(study.strips.empty());
  const ScanResult local = solve_scan(GetParam(), data, options);
  study.strips = {};
  const ScanResult sorted =
      detail::solve_scan_in(GetParam(), study, detail::scan_sizes(GetParam(), study), {});
  EXPECT_EQ(local.null_maxima, sorted.null_maxima);
  ASSERT_EQ(local.clusters.size(), sorted.clusters.size());
  for (std::size_t k = 0; k < local.clusters.size(); ++k)
    EXPECT_EQ(local.clusters[k].members, sorted.clusters[k].members);
}

TEST_P(Scan, ResumesFromAnyChunkInOtherBatches) {
  int within_a_batch = 0;
  for (unsigned seed = 100; seed < 109; ++seed) {
    auto [data, options] = random_study(seed);
    options.replicates = 599;
    options.early_stop = seed % 2 == 0;
    const ScanResult whole = solve_scan(GetParam(), data, options);
    ScanState state;
    options.save = [&](const ScanState& latest) { state = latest; };
    for (const int reports : {7, 40, 25}) {
      const ScanStudy study(data, options);
      detail::ScanSizes sizes = detail::scan_sizes(GetParam(), study, 2e-6);
      sizes.replicates *= reports == 7 ? 2 : 1;
      sizes.centers = std::min<std::int64_t>(reports == 7 ? 1 : 3, std::ssize(study.centers));
      int left = reports;
      thrown_by<Cancelled>([&] {
        return detail::solve_scan_in(GetParam(), study, sizes, [&](auto&) { return --left > 0; });
      });
      options.resume = state;
      within_a_batch +=
          !state.centers.empty() && state.centers.back() < std::ssize(study.centers) ? 1 : 0;
    }
    const ScanResult resumed = solve_scan(GetParam(), data, options);
    EXPECT_EQ(resumed.null_maxima, whole.null_maxima);
    ASSERT_EQ(resumed.clusters.size(), whole.clusters.size());
    for (std::size_t k = 0; k < whole.clusters.size(); ++k)
      EXPECT_EQ(resumed.clusters[k].p_value, whole.clusters[k].p_value);
  }
  EXPECT_GT(within_a_batch, 0);
}

TEST_P(Scan, ResumesOnlyFromReplicatesThatItWouldDrawItself) {
  const auto resume = [&](ScanAnalysis analysis, int rules) {
    ScanData data = line({5, 2, 3, 4}, {9, 9, 9, 9});
    data.boundaries = {0, 1, 2};
    ScanOptions options{.analysis = analysis, .replicates = 99, .early_stop = false};
    std::vector<double> wanted = solve_scan(GetParam(), data, options).null_maxima;
    options.resume = {{77}, {4}, 0.01, rules};
    int saved = 0;
    options.save = [&](const ScanState& state) { saved = state.rules; };
    const ScanResult result = solve_scan(GetParam(), data, options);
    EXPECT_EQ(saved, detail::scan_rules);
    if (result.notes.empty()) wanted[0] = 77;
    EXPECT_EQ(result.null_maxima, wanted);
    return result.notes.empty() ? "kept" : result.notes[0].code;
  };
  EXPECT_EQ(resume(ScanAnalysis::spatial, 0), "kept");
  EXPECT_EQ(resume(ScanAnalysis::retrospective, detail::scan_rules), "kept");
  EXPECT_EQ(resume(ScanAnalysis::retrospective, 0), "replicates_redrawn");
  EXPECT_EQ(resume(ScanAnalysis::spatial, detail::scan_rules + 1), "replicates_redrawn");
}

TEST(ScanPlans, CountTheWindowsThatEachCentreMayOffer) {
  ScanData data = line({1, 2, 3, 4}, {9, 9, 9, 9});
  data.boundaries.resize(100);
  std::iota(data.boundaries.begin(), data.boundaries.end(), 0);
  ScanOptions options{.analysis = ScanAnalysis::retrospective};
  const double bytes = plan_scan(Space::openmp, data, options).bytes;
  options.satscan_version = {10, 1};  // one window a centre, against every other of 99 intervals
  EXPECT_EQ(bytes - plan_scan(Space::openmp, data, options).bytes, 32 * 4 * (50 - 1));
}

TEST(ScanDraws, KeepTheTotalsAndHaveTheExpectedMeans) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    auto [data, options] = random_study(seed);
    options.seed = seed;
    if (options.analysis == ScanAnalysis::prospective)
      options.analysis = ScanAnalysis::retrospective;
    const ScanStudy study(data, options);
    const std::size_t row = std::size_t{16} * study.sites();
    std::vector<int> tails(row * study.intervals * 25);
    detail::draw_replicates(study, 0, 400, tails, {});
    std::vector<double> totals(400);
    for (int site = 0; site < study.sites(); ++site) {
      double last = 0;
      for (int r = 0; r < 400; ++r) {
        const int* own = &tails[r / 16 * row * study.intervals + 16 * site + r % 16];
        totals[r] += own[0];
        last += own[row * (study.intervals - 1)] / 400.0;
      }
      const double expected = study.measure(study.intervals - 1, site) * study.rate();
      EXPECT_NEAR(last, expected, 4.5 * std::sqrt(expected / 400)) << seed;
    }
    EXPECT_THAT(totals, testing::Each(study.total_cases)) << seed;
  }
}

TEST_P(Scan, MemoryIsBoundedWhateverTheCentresAndLocations) {
  ScanData data;
  for (int i = 0; i < 100000; ++i) {
    data.locations.push_back({std::to_string(i), {1.0 * i}});
    data.population.push_back({i, 1});
  }
  data.cases = {{0, 5}};
  EXPECT_LT(plan_scan(GetParam(), data, {}).bytes,
            (GetParam() == Space::openmp ? 1.2 : 6) * 0x1p30);
}

}  // namespace
}  // namespace sheaf::test
