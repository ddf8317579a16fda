#include <gmock/gmock.h>

#include "solvers/gp_models.hpp"
#include "support/notes.hpp"
#include "support/spaces.hpp"

namespace sheaf::test {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;
using Type = GpKernel::Type;

SHEAF_SUITE_ON_EACH_SPACE(Vecchia);

GpModel with_neighbors(GpModel model, int neighbors,
                       GpApproximation::Ordering ordering = GpApproximation::Ordering::maxmin) {
  model.approximation = {GpApproximation::Type::vecchia, neighbors, ordering};
  return model;
}

GpPoints scattered(int rows, unsigned seed) {
  std::mt19937 random(seed);
  GpPoints points(2, std::vector<double>(rows));
  for (auto& column : points) {
    for (double& value : column) value = std::uniform_real_distribution()(random);
  }
  return points;
}

/// An exact draw from the prior, with noise.
GpData simulate(const GpModel& model, const GpPoints& points, unsigned seed) {
  GaussianProcess prior(Space::openmp, {{{1e6}, {1e6}}, {0}}, model);
  GpData data{points, prior.sample(points, 1, seed).draws[0]};
  std::mt19937 random(seed);
  for (double& value : data.target)
    value += std::normal_distribution(0.0, std::sqrt(*model.noise_variance->value))(random);
  return data;
}

void expect_same(const GpPrediction& found, const GpPrediction& exact, double tolerance) {
  EXPECT_THAT(found.mean, Pointwise(DoubleNear(tolerance), exact.mean));
  EXPECT_THAT(found.std, Pointwise(DoubleNear(tolerance), exact.std));
}

TEST_P(Vecchia, MatchesTheExactProcessWithAllEarlierRows) {
  int rows = 0;
  for (const GpKernel& kernel : every_kernel()) {
    GpData data = random_data(rows = rows % 50 + 11, 3);
    for (auto& column : data.inputs) column[3] = column[1];
    if (rows % 2 == 0) data.noise_variance.assign(rows, 0.05);
    GpModel model = plain_model(kernel);
    if (rows % 4 == 0) model.noise_variance.reset();
    model.mean = static_cast<GpMean>(rows % 3);
    SCOPED_TRACE(to_string(kernel.type) + " on " + std::to_string(rows));
    GaussianProcess exact(Space::openmp, data, model);
    GaussianProcess found(GetParam(), data,
                          with_neighbors(model, rows + rows % 5 - 1,
                                         static_cast<GpApproximation::Ordering>(rows / 2 % 2)));
    EXPECT_NEAR(found.log_marginal_likelihood(), exact.log_marginal_likelihood(), 1e-9);
    EXPECT_THAT(found.mean_coefficients(), Pointwise(DoubleNear(1e-10), exact.mean_coefficients()));
    const GpPoints points = random_data(9, 3, 5).inputs;
    expect_same(found.predict(points), exact.predict(points), 1e-10);
    EXPECT_THAT(found.log_gradient(), Pointwise(DoubleNear(1e-8), exact.log_gradient()));
    expect_same(found.leave_one_out(), exact.leave_one_out(), 1e-9);
    expect_same(found.cross_validate({3}).prediction, exact.cross_validate({3}).prediction, 1e-9);
    const std::vector<double> covariance = exact.covariance(points);
    EXPECT_THAT(found.covariance(points),
                Pointwise(DoubleNear(1e-9 * std::ranges::max(covariance)), covariance));
  }
}

TEST_P(Vecchia, MatchesAPlainProductOfConditionals) {
  for (const int neighbors : {1, 2, 3, 4, 7, 30}) {
    const GpData data = random_data(67 + neighbors, 2, neighbors);
    GaussianProcess process(GetParam(), data,
                            with_neighbors(plain_model(term(Type::matern32)), neighbors,
                                           GpApproximation::Ordering::given));
    const auto likelihood = [&](const std::vector<int>& rows) {
      GpData some{GpPoints(2)};
      for (const int j : rows) {
        for (const int d : {0, 1}) some.inputs[d].push_back(data.inputs[d][j]);
        some.target.push_back(data.target[j]);
      }
      return PlainProcess(some, process.model()).likelihood;
    };
    double total = 0;
    for (int i = 0; i < std::ssize(data.target); ++i) {
      std::vector<int> rows(i);
      std::iota(rows.begin(), rows.end(), 0);
      std::ranges::sort(rows, {}, [&](int j) {
        return std::hypot(data.inputs[0][i] - data.inputs[0][j],
                          data.inputs[1][i] - data.inputs[1][j]);
      });
      rows.resize(std::min(i, neighbors));
      total -= likelihood(rows);
      rows.push_back(i);
      total += likelihood(rows);
    }
    EXPECT_NEAR(process.log_marginal_likelihood(), total, 1e-10);
  }
}

TEST_P(Vecchia, MatchesFiniteDifferencesWithFewNeighbors) {
  GpModel model = plain_model(
      {.type = Type::sum, .terms = {term(Type::matern, 1, 0.4), term(Type::squared_exponential)}});
  model.mean = GpMean::linear;
  GaussianProcess process(GetParam(), random_data(300, 2), with_neighbors(model, 6));
  const std::vector<double> values = values_of(process);
  const std::vector<double> gradient = process.log_gradient();
  for (std::size_t k = 0; k < values.size(); ++k) {
    const auto moved = [&](double step) {
      std::vector<double> other = values;
      other[k] *= std::exp(step);
      process.set_parameters(other);
      return process.log_marginal_likelihood();
    };
    EXPECT_NEAR(gradient[k], (moved(1e-5) - moved(-1e-5)) / 2e-5, 1e-6);
  }
}

TEST_P(Vecchia, NearsTheExactProcessAsNeighborsGrow) {
  const GpModel model = plain_model(term(Type::matern32, 1, 0.2), 0.01);
  const GpPoints points = scattered(600, 1);
  std::vector<double> divergences(4);
  for (unsigned seed = 0; seed < 6; ++seed) {
    const GpData data = simulate(model, points, seed);
    const double exact = GaussianProcess(Space::openmp, data, model).log_marginal_likelihood();
    for (int k = 0; k < 4; ++k) {
      GaussianProcess process(GetParam(), data,
                              with_neighbors(model, std::array{2, 8, 30, 120}[k]));
      divergences[k] += std::abs(exact - process.log_marginal_likelihood()) / 6;
    }
  }
  EXPECT_TRUE(std::ranges::is_sorted(divergences, std::greater()));
  EXPECT_LT(divergences.back(), 0.1);
}

TEST_P(Vecchia, RecoversTheParametersOfSimulatedFieldsAndItsIntervalsCover) {
  GpKernel truth{.type = Type::matern32, .variance = {{2.0}}, .length_scale = {{0.04}, {0.15}}};
  const std::vector<double> values{2, 0.04, 0.15, 0.05};
  double squares = 0;
  double coverage = 0;
  constexpr int fields = 8;
  for (unsigned seed = 0; seed < fields; ++seed) {
    GpData data = simulate(plain_model(truth, 0.05), scattered(1300, seed), seed);
    GpData held{GpPoints(2)};
    for (const int d : {0, 1, 2}) {
      std::vector<double>& column = d < 2 ? data.inputs[d] : data.target;
      (d < 2 ? held.inputs[d] : held.target).assign(column.begin() + 1000, column.end());
      column.resize(1000);
    }
    GpModel model{{.type = Type::matern32, .ard = true}};
    model.mean = GpMean::constant;
    GaussianProcess process(GetParam(), data, with_neighbors(model, 20));
    const GpTraining training = process.train();
    EXPECT_TRUE(training.converged);
    EXPECT_LT(training.evaluations, 30);
    const std::vector<double> errors = process.standard_errors();
    for (int k = 0; k < 4; ++k) {
      const double found = process.parameters()[k].value;
      squares += std::pow(std::log(found / values[k]) * found / errors[k], 2) / 4 / fields;
    }
    coverage += score_gp(process.predict(held.inputs), held.target).coverage / fields;
    // The neighbours have followed the lengths.
    EXPECT_NEAR(GaussianProcess(Space::openmp, data, process.model()).log_marginal_likelihood(),
                process.log_marginal_likelihood(), 1e-8);
  }
  EXPECT_THAT(squares, testing::AllOf(testing::Gt(0.4), testing::Lt(2)));
  EXPECT_NEAR(coverage, 0.95, 0.015);
}

TEST_P(Vecchia, StandardErrorsAreThoseOfFishersInformation) {
  // For a variance alone, the information of its logarithm is half the rows.
  GpModel model = plain_model(term(Type::matern12, 3), 0);
  model.kernel.length_scale[0].fixed = true;
  const std::vector<double> errors =
      GaussianProcess(GetParam(), random_data(200, 2), with_neighbors(model, 5)).standard_errors();
  EXPECT_NEAR(errors[0], 3 * std::sqrt(2.0 / 200), 1e-10);
  EXPECT_TRUE(std::isnan(errors[1]) && std::isnan(errors[2]));

  model = plain_model({.type = Type::sum, .terms = {term(Type::matern12), term(Type::matern12)}});
  const std::vector<double> twins =
      GaussianProcess(GetParam(), random_data(200, 2), with_neighbors(model, 5)).standard_errors();
  EXPECT_TRUE(std::isnan(twins[0]) && std::isfinite(twins.back()));

  model = plain_model(term(Type::matern12), 1e-30);
  EXPECT_TRUE(std::isnan(GaussianProcess(GetParam(), random_data(200, 2), with_neighbors(model, 5))
                             .standard_errors()
                             .back()));
}

TEST_P(Vecchia, PredictsInsideAGapNearlyAsWellAsTheExactProcess) {
  GpData data{GpPoints(2)};
  for (int i = 0; i < 64 * 64; ++i) {
    const std::array place{i % 64 - 31.5, std::floor(i / 64.0) - 31.5};
    if (std::hypot(place[0], place[1]) < 20) continue;
    for (const int d : {0, 1}) data.inputs[d].push_back(place[d]);
  }
  data.target.assign(data.inputs[0].size(), 0);
  const GpModel model = plain_model(term(Type::matern12, 1, 30), 0.01);
  const GpPoints points = make_gp_grid({{-12, 12}, {-12, 12}}, {5, 5});
  const std::vector<double> exact = GaussianProcess(Space::openmp, data, model).predict(points).std;
  const std::vector<double> found =
      GaussianProcess(GetParam(), data, with_neighbors(model, 30)).predict(points).std;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    EXPECT_GE(found[i], exact[i] - 1e-12);
    EXPECT_LT(found[i], 1.02 * exact[i]);
  }
}

TEST_P(Vecchia, SamplesHaveThePredictionsMoments) {
  for (const Type type : {Type::matern12, Type::matern52, Type::squared_exponential}) {
    GpModel model = plain_model(term(type, 1, 0.15), 0.01);
    const GpData data = simulate(model, scattered(300, 1), 1);
    model.mean = GpMean::linear;
    GaussianProcess process(GetParam(), data, with_neighbors(model, 30));
    GpPoints points = make_gp_grid({{0, 1.3}, {0, 1}}, {40, 30});
    for (auto& column : points) column.push_back(column[77]);
    const GpPrediction prediction = process.predict(points);
    constexpr int count = 600;
    const GpSamples samples = process.sample(points, count, 3);
    for (std::size_t i = 0; i < points[0].size(); i += 7) {
      double sum = 0;
      double squares = 0;
      for (const std::vector<double>& draw : samples.draws) {
        const double z = (draw[i] - prediction.mean[i]) / prediction.latent_std[i];
        sum += z / count;
        squares += z * z / count;
      }
      ASSERT_NEAR(sum, 0, 0.2) << to_string(type) << i;
      ASSERT_NEAR(std::sqrt(squares), 1, 0.2) << to_string(type) << i;
    }
    EXPECT_NEAR(samples.draws[0][77], samples.draws[0].back(), 0.01);
  }
}

TEST_P(Vecchia, RepeatedPlacesWorkWithNoiseAndGetJitterWithout) {
  GpData data = random_data(3000, 2);
  for (auto& column : data.inputs) {
    for (double& value : column) value = std::round(value);
  }
  GaussianProcess process(GetParam(), data, with_neighbors({{.type = Type::matern32}}, 30));
  EXPECT_TRUE(process.train().converged);
  EXPECT_EQ(process.jitter(), 0);
  EXPECT_NEAR(score_gp(process.leave_one_out(), data.target).coverage, 0.95, 0.03);
  EXPECT_GT(
      GaussianProcess(GetParam(), data, with_neighbors(plain_model(term(Type::matern32), 0), 9))
          .jitter(),
      0);
}

TEST_P(Vecchia, AFewStationsWithManyRowsGiveTheExactProcess) {
  GpData data = random_data(403, 3);
  for (const int d : {0, 1}) {
    for (int row = 21; row < 403; ++row) data.inputs[d][row] = data.inputs[d][row * row % 21];
  }
  GpModel model = plain_model(term(Type::matern32));
  model.kernel.inputs = {0, 1};
  model.mean = GpMean::linear;
  GaussianProcess exact(Space::openmp, data, model);
  GaussianProcess found(GetParam(), data, with_neighbors(model, 20));
  EXPECT_NEAR(found.log_marginal_likelihood(), exact.log_marginal_likelihood(), 1e-9);
  EXPECT_THAT(found.log_gradient(), Pointwise(DoubleNear(1e-8), exact.log_gradient()));
  const GpPoints points = random_data(9, 3, 5).inputs;
  expect_same(found.predict(points), exact.predict(points), 1e-10);
  expect_same(found.leave_one_out(), exact.leave_one_out(), 1e-9);
}

TEST_P(Vecchia, AStationsOwnEffectLeavesRoomForOtherStationsAmongTheNeighbors) {
  constexpr int stations = 25;
  const GpPoints sites = scattered(stations, 1);
  GpPoints points(4);
  for (int row = 0; row < stations * 40; ++row) {
    for (const int d : {0, 1}) points[d].push_back(sites[d][row % stations]);
    points[2].push_back(std::floor(1.0 * row / stations) / 4);
    points[3].push_back(row % stations);
  }
  GpKernel weather = term(Type::matern32, 9, 0.6);
  weather.inputs = {0, 1, 2};
  GpKernel effect = term(Type::matern12, 1, 0.01);
  effect.inputs = {3};
  const GpModel model = plain_model({.type = Type::sum, .terms = {weather, effect}}, 0.25);
  GpData data{points, std::vector<double>(points[0].size())};
  data.input_kinds.assign(4, GpInputKind::number);
  data.input_kinds[3] = GpInputKind::category;
  const auto error_bar = [&](const GpModel& of) {
    const std::vector<double> each = GaussianProcess(GetParam(), data, of).leave_one_out().std;
    return std::accumulate(each.begin(), each.end(), 0.0);
  };
  EXPECT_NEAR(error_bar(with_neighbors(model, 30)) / error_bar(model), 1, 0.1);
}

TEST_P(Vecchia, AnInterruptedTrainingEndsAsAnUnbrokenOne) {
  const GpData data = random_data(400, 3);
  const GpModel model = with_neighbors({{.type = Type::matern52, .ard = true}}, 8);
  GaussianProcess unbroken(GetParam(), data, model);
  const int evaluations = unbroken.train().evaluations;

  GpTrainingOptions options;
  std::vector<GpEvaluation> known;
  options.on_evaluation = [&](const std::vector<GpEvaluation>& all) { known = all; };
  const Monitor stop = [&](const Progress&) { return std::ssize(known) < evaluations - 3; };
  EXPECT_THROW(GaussianProcess(GetParam(), data, model).train(options, stop), Cancelled);
  options.resume = known;
  GaussianProcess resumed(GetParam(), data, model);
  EXPECT_EQ(resumed.train(options).resumed_evaluations, evaluations - 3);
  EXPECT_EQ(values_of(resumed), values_of(unbroken));
}

TEST_P(Vecchia, TakesOneRowAndRefusesCountsPastItsLimit) {
  const GpData one{{{0.5}}, {2}};
  GaussianProcess exact(Space::openmp, one, plain_model());
  GaussianProcess found(GetParam(), one, with_neighbors(plain_model(), 30));
  EXPECT_NEAR(found.log_marginal_likelihood(), exact.log_marginal_likelihood(), 1e-14);
  expect_same(found.predict({{0, 1}}), exact.predict({{0, 1}}), 1e-14);
  EXPECT_EQ(found.sample({{0}}, 2, 1).draws.size(), 2);
  for (const int neighbors : {0, 2001})
    EXPECT_THROW(GaussianProcess(GetParam(), one, with_neighbors({}, neighbors)), GpModelError);
}

TEST(VecchiaPlan, TheExactRefusalNamesItAndItsMemoryIsLinear) {
  const auto data = [](int rows) {
    GpData made{{std::vector<double>(rows)}, std::vector<double>(rows)};
    std::iota(made.inputs[0].begin(), made.inputs[0].end(), 0);
    return made;
  };
  EXPECT_THAT(
      [&] { static_cast<void>(plan_gp(Space::openmp, data(1000000), {})); },
      testing::ThrowsMessage<std::length_error>(HasSubstr("approximation: {type: vecchia}")));
  const auto bytes = [&](int rows) {
    return plan_gp(Space::openmp, data(rows), with_neighbors({}, 30)).bytes;
  };
  EXPECT_LT(bytes(1000000) - bytes(500000), 500000 * 400);
}

}  // namespace
}  // namespace sheaf::test
