// Densities of uniform directions on the default grid.

#include <cmath>
#include <random>

#include "sheaf/solvers/kde/comparison.hpp"
#include "timing.hpp"

namespace sheaf::benchmarks {
namespace {

using Type = KdeKernel::Type;

struct Sample {
  /// Every other direction lies in one cluster, if `clustered`.
  Sample(std::int64_t count, bool clustered) {
    std::mt19937_64 random(1);
    std::normal_distribution normal;
    for (std::vector<double>& column : columns) {
      for (std::int64_t i = 0; i < count; ++i)
        column.push_back(normal(random) + (clustered && i % 2 == 0 ? 3 : 0));
    }
  }
  [[nodiscard]] KdeData data() const { return {{columns.begin(), columns.end()}}; }

  std::array<std::vector<double>, 3> columns;
};

void add_cases(Space space, const std::string& name, const KdeKernel& kernel) {
  const std::string prefix = "kde/" + to_string(space) + "/" + name;
  const std::int64_t many = space == Space::openmp ? 100000 : 10000000;
  // From columns in the host's memory to the density there.
  add(prefix + "/whole",
      [=](benchmark::State& state) {
        const Sample sample(state.range(0), false);
        measure(state, [&] {
          benchmark::DoNotOptimize(SphericalKde(space, sample.data()).estimate({kernel}));
          return 1;
        });
      })
      ->ArgName("points")
      ->Arg(10000)
      ->Arg(many);
  add(prefix + "/indexed",
      [=](benchmark::State& state) {
        const SphericalKde kde(space, Sample(state.range(0), false).data());
        measure(state, [&] {
          benchmark::DoNotOptimize(kde.estimate({kernel}));
          return 1;
        });
      })
      ->ArgName("points")
      ->Arg(10000)
      ->Arg(many);
  add(prefix + "/test",
      [=](benchmark::State& state) {
        const Sample sample(10000, false);
        const KdeOptions options{.kernel = kernel,
                                 .significance = {{static_cast<int>(state.range(0))}}};
        measure(state, [&] {
          benchmark::DoNotOptimize(SphericalKde(space, sample.data()).estimate(options));
          return 1;
        });
      })
      ->ArgName("replicates")
      ->Arg(space == Space::openmp ? 100 : 10000);
}

/// Of 10,000 directions, half in a cluster.
void add_feature_cases(Space space, const std::string& name, const KdeKernel& kernel) {
  const auto add_case = [&](const std::string& what, auto work) {
    add("kde/" + to_string(space) + "/" + name + "/" + what, [=](benchmark::State& state) {
      const Sample sample(10000, true);
      measure(state, [&] {
        benchmark::DoNotOptimize(work(sample.data()));
        return 1;
      });
    });
  };
  add_case("modes", [=](const KdeData& data) { return SphericalKde(space, data).modes(kernel); });
  add_case("regions", [=](const KdeData& data) {
    return SphericalKde(space, data).regions(kernel, std::array{0.5, 0.95});
  });
  add_case("adaptive", [=](const KdeData& data) {
    return SphericalKde(space, data).estimate({{kernel.type, kernel.bandwidth, kernel.kappa, 0.5}});
  });
  add_case("compare", [=](const KdeData& data) {
    const KdeOptions options{.kernel = kernel,
                             .significance = {{space == Space::openmp ? 20 : 1000}}};
    return KdeComparison(space, data, data).test(options);
  });
}

const bool registered = [] {
  for (const Space space : built_spaces()) {
    add_cases(space, "epanechnikov_30", {Type::epanechnikov, 30});
    add_cases(space, "epanechnikov_3", {Type::epanechnikov, 3});
    add_cases(space, "fisher_25", {Type::von_mises_fisher, 0, 25});
    add_feature_cases(space, "epanechnikov_30", {Type::epanechnikov, 30});
    add_feature_cases(space, "fisher_25", {Type::von_mises_fisher, 0, 25});
    for (const Type type : {Type::epanechnikov, Type::von_mises_fisher}) {
      add("kde/" + to_string(space) + "/cross_validation/" +
              (type == Type::epanechnikov ? "epanechnikov" : "fisher"),
          [=](benchmark::State& state) {
            const SphericalKde kde(space, Sample(10000, true).data());
            measure(state, [&] {
              benchmark::DoNotOptimize(kde.cross_validate(type));
              return 1;
            });
          });
    }
  }
  return true;
}();

}  // namespace
}  // namespace sheaf::benchmarks
