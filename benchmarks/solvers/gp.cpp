// One likelihood with its gradient, as a step of training takes it.

#include "sheaf/solvers/gp/gp.hpp"

#include <random>

#include "timing.hpp"

namespace sheaf::benchmarks {
namespace {

void evaluate(benchmark::State& state, Space space, GpFactorization factorization) {
  std::mt19937_64 random(1);
  const auto column = [&] {
    std::vector<double> values(state.range(0));
    for (double& value : values) value = std::normal_distribution()(random);
    return values;
  };
  GpData data;
  GpModel model;
  for (int d = 0; d < 8; ++d) data.inputs.push_back(column());
  data.target = column();
  model.kernel.ard = true;
  GaussianProcess process(space, data, model, {factorization});
  std::vector<double> values(10, 1.0);
  values.back() = 0.1;
  measure(state, [&] {
    process.set_parameters(values);
    benchmark::DoNotOptimize(process.log_gradient());
    return 1;
  });
}

const bool registered = [] {
  for (const Space space : built_spaces()) {
    for (const GpFactorization kind : {GpFactorization::kokkos, GpFactorization::vendor}) {
      auto* entry =
          add("gp/" + to_string(space) + (kind == GpFactorization::vendor ? "/vendor" : "/kokkos"),
              [=](benchmark::State& state) { evaluate(state, space, kind); });
      entry->ArgName("rows")->Arg(128)->Arg(1000)->Arg(3000);
      if (space != Space::openmp) entry->Arg(10000)->Arg(20000);
    }
  }
  return true;
}();

}  // namespace
}  // namespace sheaf::benchmarks
