// Places, categories, trends, any Matern, and how a fit is assessed.

#include <gmock/gmock.h>

#include "solvers/gp_models.hpp"
#include "support/notes.hpp"
#include "support/spaces.hpp"

namespace sheaf::test {
namespace {

using testing::Contains;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pointwise;
using testing::ThrowsMessage;
using Kind = GpInputKind;
using Type = GpKernel::Type;

SHEAF_SUITE_ON_EACH_SPACE(GpInputs);

/// About longitude 180, and written from -180 to 180.
GpData pacific() {
  GpData data = random_data(60, 2);
  for (double& value : data.inputs[0]) value = 40 + 5 * value;
  for (double& value : data.inputs[1]) value = std::remainder(180 + 8 * value, 360.0);
  data.input_names = {"lat", "lon"};
  data.input_kinds = {Kind::latitude, Kind::longitude};
  return data;
}

TEST_P(GpInputs, AMaternOfAnySmoothnessIsItsBesselFunction) {
  std::vector<double> distances{0};
  for (double r = 1e-13; r < 500; r *= 1.37) distances.push_back(r);
  for (const double nu : {0.01, 0.2, 0.5, 0.999, 1.0, 1.7, 4.0, 19.5}) {
    GpModel model = plain_model(term(Type::matern), 0);
    model.kernel.nu = {{nu}};
    // Given a value of 1 at 0, the mean is the correlation.
    const std::vector<double> found =
        GaussianProcess(GetParam(), {{{0}}, {1}}, model).predict_mean({distances});
    for (std::size_t i = 0; i < distances.size(); ++i)
      ASSERT_NEAR(found[i], matern(nu, distances[i]), 1e-13) << nu << " at " << distances[i];
  }
  GpModel model = plain_model(term(Type::matern), 0);
  model.kernel.nu = {{1000}};
  EXPECT_NEAR(GaussianProcess(GetParam(), {{{0}}, {1}}, model).predict_mean({{1}})[0],
              std::exp(-0.5), 3e-4);
  model.kernel.nu = {{1001}};
  EXPECT_THROW(GaussianProcess(GetParam(), {{{0}}, {1}}, model), GpModelError);
}

TEST_P(GpInputs, APlaceHasChordsInMetres) {
  const GpData data = pacific();
  GpData cartesian{GpPoints(3), data.target};
  for (std::size_t i = 0; i < data.target.size(); ++i) {
    const double north = data.inputs[0][i] * std::numbers::pi / 180;
    const double east = data.inputs[1][i] * std::numbers::pi / 180;
    cartesian.inputs[0].push_back(6371008.8 * std::cos(north) * std::cos(east));
    cartesian.inputs[1].push_back(6371008.8 * std::cos(north) * std::sin(east));
    cartesian.inputs[2].push_back(6371008.8 * std::sin(north));
  }
  GpModel model = plain_model(term(Type::matern32, 1, 5e5));
  const double expected =
      GaussianProcess(Space::openmp, cartesian, model).log_marginal_likelihood();
  model.input_scaling = GpScaling::standardize;
  EXPECT_NEAR(GaussianProcess(GetParam(), data, model).log_marginal_likelihood(), expected, 1e-10);

  model.mean = GpMean::linear;
  for (const auto type : {GpApproximation::Type::none, GpApproximation::Type::vecchia}) {
    model.approximation.type = type;
    GaussianProcess process(GetParam(), data, model);
    const std::vector<double> means =
        process.predict({{41, 41, 41, 41, 90, 90}, {180, -180, 179.999, -179.999, 0, 77}}).mean;
    EXPECT_EQ(means[0], means[1]);
    EXPECT_NEAR(means[2], means[3], 1e-3);
    EXPECT_EQ(means[4], means[5]);
    EXPECT_THAT([&] { static_cast<void>(process.predict({{91}, {0}})); },
                ThrowsMessage<std::invalid_argument>(HasSubstr("latitude 91")));
  }
}

TEST(GpKinds, OtherInputsBesideAPlaceGetLengthsOfTheirOwn) {
  GpData data = pacific();
  data.inputs.push_back(random_data(60, 1, 2).inputs[0]);
  data.input_names.emplace_back("depth");
  data.input_kinds.push_back(Kind::number);
  GaussianProcess process(Space::openmp, data, {});
  EXPECT_EQ(process.parameters()[1].name, "squared_exponential.length_scale.place");
  EXPECT_EQ(process.parameters()[2].name, "squared_exponential.length_scale.depth");
  EXPECT_EQ(values_of(GaussianProcess(Space::openmp, data, process.model())), values_of(process));
  EXPECT_THAT(codes(process.notes()), Not(Contains("undeclared_place")));
  EXPECT_THAT([&] { GaussianProcess(Space::openmp, data, plain_model()); },
              ThrowsMessage<GpModelError>(HasSubstr("in metres")));
  EXPECT_THAT([&] { GaussianProcess(Space::openmp, data, {{.type = Type::periodic}}); },
              ThrowsMessage<GpModelError>(HasSubstr("cannot act on a place")));
  data.input_kinds.clear();
  EXPECT_THAT(codes(GaussianProcess(Space::openmp, data, {}).notes()),
              Contains("undeclared_place"));
  data.input_names = {"plate", "along", "depth"};
  EXPECT_THAT(codes(GaussianProcess(Space::openmp, data, {}).notes()),
              Not(Contains("undeclared_place")));
}

TEST_P(GpInputs, ACategoryIsItsIndicators) {
  GpData data = random_data(50, 2);
  GpData indicators{GpPoints(4, data.inputs[0]), data.target};
  for (int i = 0; i < 50; ++i) {
    data.inputs[1][i] = i % 3 * 5;
    for (int k = 0; k < 3; ++k) indicators.inputs[1 + k][i] = i % 3 == k ? std::sqrt(0.5) : 0;
  }
  data.input_kinds = {Kind::number, Kind::category};
  GpModel model = plain_model(term(Type::matern52));
  model.mean = GpMean::linear;
  model.trend = {2, 3};
  GaussianProcess plain(Space::openmp, indicators, model);
  model.trend = {1};
  for (const auto type : {GpApproximation::Type::none, GpApproximation::Type::vecchia}) {
    model.approximation = {type, 50};
    GaussianProcess process(GetParam(), data, model);
    EXPECT_NEAR(process.log_marginal_likelihood(), plain.log_marginal_likelihood(), 1e-10);
    EXPECT_NEAR(process.mean_coefficients()[2], plain.mean_coefficients()[2] * std::sqrt(0.5),
                1e-10);
    EXPECT_EQ(process.mean_terms()[2].category, 10);
    EXPECT_THAT([&] { static_cast<void>(process.predict({{0}, {7}})); },
                ThrowsMessage<std::invalid_argument>(HasSubstr("that the data lack")));
  }
}

TEST_P(GpInputs, ATrendNeedNotBeInTheKernelsInputs) {
  GpData data = random_data(80, 1);
  data.inputs.push_back(random_data(80, 1, 9).inputs[0]);
  for (int i = 0; i < 80; ++i) data.target[i] += 7 * data.inputs[1][i];
  GpModel model{{.inputs = {0}}};
  model.mean = GpMean::linear;
  model.trend = {1};
  GaussianProcess process(GetParam(), data, model);
  process.train();
  ASSERT_EQ(process.mean_coefficients().size(), 2);
  EXPECT_NEAR(process.mean_coefficients()[1], 7, 0.05);
}

TEST_P(GpInputs, CrossValidationPredictsEachFoldFromTheOthers) {
  const GpData data = random_data(23, 2);
  GpModel model = plain_model();
  model.mean = GpMean::linear;
  GaussianProcess process(GetParam(), data, model);
  const GpCrossValidation each = process.cross_validate({100});
  const GpPrediction left_out = process.leave_one_out();
  EXPECT_THAT(each.prediction.mean, Pointwise(DoubleNear(1e-10), left_out.mean));
  EXPECT_THAT(each.prediction.std, Pointwise(DoubleNear(1e-10), left_out.std));
  EXPECT_THAT(codes(each.prediction.notes), Contains("fewer_folds"));

  GpFolds folds{3};
  for (int i = 0; i < 23; ++i) folds.groups.push_back(i % 6 * -11);
  const std::vector<int> fold = process.cross_validate(folds).fold;
  for (int i = 6; i < 23; ++i) EXPECT_EQ(fold[i], fold[i - 6]);
  for (int k = 0; k < 3; ++k) EXPECT_GE(std::ranges::count(fold, k), 7);
  EXPECT_NE(process.cross_validate({5, 1}).fold, process.cross_validate({5, 2}).fold);
}

TEST_P(GpInputs, AFoldThatAloneSettlesASlopeIsLeftOut) {
  // Outside the first fold, the second input is a constant, or the first plus a constant.
  for (const double slope : {0.0, 1.0}) {
    GpData data = random_data(30, 2);
    GpFolds folds;
    for (int i = 0; i < 30; ++i) {
      data.inputs[1][i] = slope * data.inputs[0][i] + (i < 6 ? 1 : 0);
      folds.groups.push_back(i / 6);
    }
    GpModel model = plain_model();
    model.mean = GpMean::linear;
    for (const auto type : {GpApproximation::Type::none, GpApproximation::Type::vecchia}) {
      model.approximation.type = type;
      const GpPrediction found =
          GaussianProcess(GetParam(), data, model).cross_validate(folds).prediction;
      for (int i = 0; i < 30; ++i) EXPECT_EQ(std::isnan(found.mean[i]), i < 6) << i;
      EXPECT_THAT(codes(found.notes), ElementsAre("unsettled_rows"));
    }
  }
}

TEST(GpAssessment, ScoresAreThoseOfTheirDefinitions) {
  const GpScores scores = score_gp({{1, 0}, {2, 1}}, std::vector{1.0, 3.0});
  double crps = 0;
  for (int k = -200000; k < 200000; ++k) {
    const double x = (k + 0.5) * 1e-4;
    crps += 0.5e-4 * std::pow(std::erfc((1 - x) / std::sqrt(8.0)) / 2 - (x > 1 ? 1 : 0), 2);
    crps += 0.5e-4 * std::pow(std::erfc(-x / std::sqrt(2.0)) / 2 - (x > 3 ? 1 : 0), 2);
  }
  EXPECT_NEAR(scores.crps, crps, 1e-7);
  EXPECT_EQ(scores.mae, 1.5);
  // 1.959964 is the normal distribution's 97.5% quantile.
  EXPECT_NEAR(scores.interval_score, 3 * 1.959964 + 20 * (3 - 1.959964), 1e-5);
}

TEST(GpAssessment, AVariogramAveragesPairsByDistance) {
  GpModel model = plain_model(term(Type::matern12, 2, 3), 0.5);
  const GpVariogram found =
      GaussianProcess(Space::openmp, {{{0, 1, 2, 5}}, {1, 3, 2, 9}}, model).variogram(2);
  EXPECT_EQ(found.unit, GpVariogram::Unit::inputs);
  EXPECT_THAT(found.distance, ElementsAre(1, 2));
  EXPECT_THAT(found.pairs, ElementsAre(2, 1));
  EXPECT_THAT(found.empirical, ElementsAre(1.25, 0.5));
  EXPECT_NEAR(found.model[1], 2.5 - 2 * std::exp(-2.0 / 3), 1e-14);
  EXPECT_EQ(GaussianProcess(Space::openmp, pacific(), {}).variogram().unit,
            GpVariogram::Unit::metres);
}

}  // namespace
}  // namespace sheaf::test
