// Whole scans of uniform data, set-up included: 999 replicates, no early stop.

#include "sheaf/solvers/scan/scan.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "timing.hpp"

namespace sheaf::benchmarks {
namespace {

ScanData scatter(int locations, int grid_side) {
  std::mt19937 random(1);
  std::uniform_real_distribution uniform;
  ScanData data;
  for (int i = 0; i < locations; ++i)
    data.locations.push_back({std::to_string(i), {uniform(random), uniform(random)}});
  for (int i = 0; i < grid_side * grid_side; ++i) {
    data.centers.push_back(
        {(i % grid_side + 0.5) / grid_side, (std::floor(i / grid_side) + 0.5) / grid_side});
  }
  return data;
}

ScanData people(int count, int grid_side) {
  ScanData data = scatter(count, grid_side);
  for (int i = 0; i < count; ++i)
    (i < count * 987 / 10000 ? data.cases : data.controls).push_back({i, 1});
  return data;
}

/// About `mean` cases in each location over the period.
ScanData districts(int count, int days, double mean) {
  ScanData data = scatter(count, 0);
  data.boundaries.resize(days + 1);
  std::iota(data.boundaries.begin(), data.boundaries.end(), 0);
  std::mt19937 random(2);
  for (int i = 0; i < count; ++i) {
    const double size = std::uniform_real_distribution(0.5, 1.5)(random);
    data.population.push_back({i, std::round(1000 * size)});
    for (int k = std::poisson_distribution(mean * size)(random); k > 0; --k) {
      data.cases.push_back({i, 1, static_cast<std::int64_t>(random() % days)});
    }
  }
  return data;
}

ScanData measurements(int count) {
  ScanData data = scatter(count, 0);
  std::mt19937 random(2);
  std::normal_distribution normal;
  for (int i = 0; i < 3 * count; ++i)
    data.cases.push_back({.location = i % count, .count = 1, .value = normal(random)});
  return data;
}

/// One replicate after another on each thread, with the logarithms from a table.
std::vector<double> plain_bernoulli(const ScanData& data, int replicates) {
  const auto n = static_cast<int>(data.locations.size());
  const auto cases = static_cast<int>(data.cases.size());
  std::vector<double> x_log_x(n + 1);
  for (int x = 1; x <= n; ++x) x_log_x[x] = x * std::log(x);
  const auto f = [&](int a, int b) { return x_log_x[a] + x_log_x[b - a] - x_log_x[b]; };
  std::vector<std::vector<int>> nearest(data.centers.size());
#pragma omp parallel for
  for (std::size_t c = 0; c < nearest.size(); ++c) {
    std::vector<std::pair<double, int>> order(n);
    for (int i = 0; i < n; ++i) {
      const double x = data.locations[i].point[0] - data.centers[c][0];
      const double y = data.locations[i].point[1] - data.centers[c][1];
      order[i] = {x * x + y * y, i};
    }
    std::ranges::sort(order);
    for (int k = 0; k < n / 2; ++k) nearest[c].push_back(order[k].second);
  }
  std::vector<double> maxima(replicates);
#pragma omp parallel for schedule(dynamic)
  for (int r = 0; r < replicates; ++r) {
    std::vector<char> ill(n);
    std::fill_n(ill.begin(), cases, 1);
    std::ranges::shuffle(ill, std::mt19937(r));
    std::vector<int> most(n / 2);  // the most cases at each size, which is all that the score needs
    for (const std::vector<int>& list : nearest) {
      for (int k = 0, inside = 0; k < n / 2; ++k)
        most[k] = std::max(most[k], inside += ill[list[k]]);
    }
    for (int k = 1; k <= n / 2; ++k) {
      const int c = most[k - 1];
      if (c < 2 || std::int64_t{c} * n <= std::int64_t{k} * cases) continue;
      maxima[r] = std::max(maxima[r], f(c, k) + f(cases - c, n - k) - f(cases, n));
    }
  }
  return maxima;
}

template <class Make>
void add_scan(Space space, const std::string& name, ScanOptions options, const Make& make) {
  options.early_stop = false;
  add("scan/" + to_string(space) + "/" + name, [=](benchmark::State& state) {
    const ScanData data = make();
    measure(state, [&] {
      benchmark::DoNotOptimize(solve_scan(space, data, options));
      return 1;
    });
  });
}

const bool registered = [] {
  for (const Space space : built_spaces()) {
    const ScanOptions bernoulli{ScanModel::bernoulli};
    const int many = space == Space::openmp ? 10000 : 100000;
    add_scan(space, "bernoulli/people:10000/centres:2500", bernoulli,
             [] { return people(10000, 50); });
    add_scan(space, "bernoulli/people:10000/centres:625", bernoulli,
             [] { return people(10000, 25); });
    add_scan(space, "bernoulli/people:1000/centres:10000", bernoulli,
             [] { return people(1000, 100); });
    add_scan(space, "poisson/locations:" + std::to_string(many), {},
             [=] { return districts(many, 1, 1); });
    add_scan(space, "poisson/locations:3000/cases:1000000", {},
             [] { return districts(3000, 1, 333); });
    add_scan(space, "prospective/locations:2000/days:365/longest:30",
             {.analysis = ScanAnalysis::prospective, .max_duration = 30},
             [] { return districts(2000, 365, 10); });
    add_scan(space, "retrospective/locations:200/days:40",
             {.analysis = ScanAnalysis::retrospective}, [] { return districts(200, 40, 10); });
    add_scan(space, "ellipses/locations:1000", {.ellipses = usual_scan_ellipses()},
             [] { return districts(1000, 1, 10); });
    add_scan(space, "normal/locations:1000", {ScanModel::normal},
             [] { return measurements(1000); });
    for (const int count : {10000, 100000}) {
      add_scan(space, "nearest_20/locations:" + std::to_string(count),
               {.max_radius = std::sqrt(20 / std::numbers::pi / count)},
               [=] { return districts(count, 1, 1); });
    }
    if (space == Space::openmp) continue;
    add_scan(space, "retrospective/locations:2000/days:365/longest:7",
             {.analysis = ScanAnalysis::retrospective, .max_duration = 7},
             [] { return districts(2000, 365, 10); });
  }
  add("scan/plain/bernoulli/people:10000/centres:2500", [](benchmark::State& state) {
    const ScanData data = people(10000, 50);
    measure(state, [&] {
      benchmark::DoNotOptimize(plain_bernoulli(data, 999));
      return 1;
    });
  });
  return true;
}();

}  // namespace
}  // namespace sheaf::benchmarks
