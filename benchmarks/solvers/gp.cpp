// One likelihood with its gradient, as a step of training takes it, and the set-up and the training
// of Vecchia's approximation.

#include "sheaf/solvers/gp/gp.hpp"

#include <cmath>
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

/// Rows at random in the unit square, on a field of waves that has about a Matern 3/2 spectrum.
GpData field(std::int64_t rows) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution uniform;
  std::normal_distribution normal;
  GpData data{GpPoints(2, std::vector<double>(rows)), std::vector<double>(rows)};
  for (std::int64_t i = 0; i < rows; ++i) {
    data.inputs[0][i] = uniform(random);
    data.inputs[1][i] = uniform(random);
    data.target[i] = 0.1 * normal(random);
  }
  std::vector<std::array<double, 3>> waves(100);
  for (auto& wave : waves) {
    const double scale = 20 / std::sqrt(std::chi_squared_distribution(3.0)(random) / 3);
    wave = {scale * normal(random), scale * normal(random), 100 * uniform(random)};
  }
#pragma omp parallel for
  for (std::int64_t i = 0; i < rows; ++i) {
    for (const auto& [a, b, phase] : waves)
      data.target[i] += std::cos(a * data.inputs[0][i] + b * data.inputs[1][i] + phase) / 7;
  }
  return data;
}

GpModel vecchia_model() {
  GpModel model;
  model.kernel.type = GpKernel::Type::matern32;
  model.mean = GpMean::constant;
  model.approximation.type = GpApproximation::Type::vecchia;
  return model;
}

void vecchia_gradient(benchmark::State& state, Space space) {
  GaussianProcess process(space, field(state.range(0)), vecchia_model());
  measure(state, [&] {
    process.set_parameters(std::vector{1.0, 0.05, 0.01});
    benchmark::DoNotOptimize(process.log_gradient());
    return 1;
  });
}

/// From columns on the host to the first likelihood, or to a trained process.
void vecchia_whole(benchmark::State& state, Space space, bool trains) {
  const GpData data = field(state.range(0));
  measure(state, [&] {
    GaussianProcess process(space, data, vecchia_model());
    if (trains) state.counters["evaluations"] = process.train().evaluations;
    benchmark::DoNotOptimize(process.log_marginal_likelihood());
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
    const std::string name = "vecchia/" + to_string(space);
    for (auto* entry :
         {add(name + "/gradient", [=](benchmark::State& state) { vecchia_gradient(state, space); }),
          add(name + "/setup",
              [=](benchmark::State& state) { vecchia_whole(state, space, false); }),
          add(name + "/train",
              [=](benchmark::State& state) { vecchia_whole(state, space, true); })}) {
      entry->ArgName("rows")->Arg(128)->Arg(100000);
      if (space != Space::openmp) entry->Arg(1000000)->Arg(10000000);
    }
  }
  return true;
}();

}  // namespace
}  // namespace sheaf::benchmarks
