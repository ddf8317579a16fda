// A Gaussian process's places, dates, categories, trends, folds and approximation, through the
// program.

#include <cmath>
#include <numbers>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sheaf/formats/gp_file.hpp"
#include "sheaf/formats/netcdf.hpp"
#include "sheaf/formats/table.hpp"
#include "support/program.hpp"

namespace sheaf::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pointwise;

class GpSpatial : public testing::Test {
 protected:
  GpSpatial() {
    std::string text = "id,lat,lon,when,day,soil,height,y\n";
    for (int i = 0; i < 40; ++i) {
      const double lat = 10 + i * 7 % 11;
      const double east = 174 + i * 5 % 13;
      const int day = i * 3 % 17;
      const int height = i * i % 23;
      text += fmt::format(
          "{:03},{},{},2024-03-{:02},{},{},{},{}\n", i / 4, lat, east > 180 ? east - 360 : east,
          day + 1, 19783 + day, std::array{"sand", "clay", "loam"}[i % 3], height,
          std::sin(lat / 3) + std::cos(east / 4) + 0.5 * height + i % 3 + 0.1 * std::sin(i * i));
    }
    folder.write("d.csv", text);
    folder.write("in.yaml", R"(problem: gp
data: {file: d.csv, latitude: lat, longitude: lon, target: y}
kernel: {type: matern32, variance: 2, length_scale: 5e5}
noise_variance: 0.1
mean: constant
train: false
execution: {space: openmp, threads: 1}
)");
  }

  Finished run(const std::vector<std::string>& settings, const std::string& file = "in.yaml") {
    std::string flags;
    for (const std::string& setting : settings) flags += " --set '" + setting + "'";
    return run_sheaf(folder, "run " + file + " --json" + flags);
  }
  nlohmann::json results(const std::vector<std::string>& settings,
                         const std::string& file = "in.yaml") {
    const Finished done = run(settings, file);
    EXPECT_EQ(done.status, 0) << done.err;
    return done.results();
  }
  std::vector<double> numbers(const std::string& name, const std::string& table = "predictions") {
    return formats::read_table(folder / ("out/" + table + ".csv"),
                               {{.name = name, .may_be_empty = true}})
        .columns[0]
        .numbers;
  }
  std::vector<std::string> texts(const std::string& name,
                                 const std::string& table = "predictions") {
    const formats::Table read =
        formats::read_table(folder / ("out/" + table + ".csv"),
                            {{name, formats::ColumnRequest::Kind::text, false, true}});
    std::vector<std::string> all(read.rows());
    for (std::int64_t row = 0; row < read.rows(); ++row) all[row] = read.columns[0].text(row);
    return all;
  }

  const std::vector<std::string> dated{"data={file: d.csv, inputs: when, dates: when, target: y}",
                                       "kernel.length_scale=3"};
  const std::vector<std::string> trended{"data.categories=soil", "mean={linear: [height, soil]}"};
  Folder folder;
};

std::vector<std::string> operator+(std::vector<std::string> settings, const std::string& more) {
  settings.push_back(more);
  return settings;
}

TEST_F(GpSpatial, APlaceIsItsPointOnTheSphere) {
  const auto on_sphere = results({"predict={points: [[15, 180], [15, -180], [12, -177]]}"});
  const std::vector<double> mean = numbers("mean");
  EXPECT_NEAR(mean[0], mean[1], 1e-9);

  const formats::Table data = formats::read_table(folder / "d.csv", {{"lat"}, {"lon"}, {"y"}});
  const auto in_space = [](double lat, double lon) {
    constexpr double degree = std::numbers::pi / 180;
    constexpr double radius = 6371008.8;
    const double across = radius * std::cos(lat * degree);
    return fmt::format("{},{},{}", across * std::cos(lon * degree), across * std::sin(lon * degree),
                       radius * std::sin(lat * degree));
  };
  std::string text = "a,b,c,y\n";
  for (int i = 0; i < 40; ++i) {
    text += fmt::format("{},{}\n", in_space(data.columns[0].numbers[i], data.columns[1].numbers[i]),
                        data.columns[2].numbers[i]);
  }
  folder.write("e.csv", text);
  const auto plain = results({"data={file: e.csv, inputs: [a, b, c], target: y}",
                              "predict={points: [[" + in_space(12, -177) + "]]}"});
  EXPECT_NEAR(plain["log_marginal_likelihood"], on_sphere["log_marginal_likelihood"], 1e-6);
  EXPECT_NEAR(numbers("mean")[0], mean[2], 1e-8);
}

TEST_F(GpSpatial, AGridOfPlacesCrossesTheDateLineInCsvAndNetcdf) {
  results({"predict={grid: [{count: 3}, {count: 5}]}"});
  const std::vector<double> mean = numbers("mean");
  EXPECT_EQ(numbers("lon").front(), 174);
  EXPECT_EQ(numbers("lon").back(), 186);
  results({"predict={grid: [{count: 3}, {from: 186, to: 174, count: 5}]}"});
  EXPECT_THAT(read_file(folder / "out/summary.json"), HasSubstr("over 348 degrees"));
  results({"predict={grid: [{from: 10, to: 20, count: 3}, {from: 174, to: -174, count: 5}]}"});
  EXPECT_EQ(numbers("mean"), mean);
  EXPECT_THAT(
      read_file(folder / "out/report.html"),
      testing::AllOf(HasSubstr("Mean of y"), HasSubstr("Variogram"), HasSubstr("distance in km")));
  if (!formats::has_netcdf()) return;
  const formats::GriddedSeries map =
      formats::read_gridded_series(folder / "out/predictions.nc", {"mean"});
  EXPECT_THAT(map.latitudes, ElementsAre(10, 15, 20));
  EXPECT_THAT(map.longitudes, ElementsAre(174, 177, 180, 183, 186));
  for (int i = 0; i < 15; ++i) EXPECT_EQ(map.values[i % 3 * 5 + i / 3], mean[i]);

  results(
      {"data.inputs=when", "data.dates=when", "kernel.length_scale=[5e5, 4]",
       "predict={grid: [{count: 3}, {count: 5}, {from: 2024-03-02, to: 2024-03-04, count: 2}]}"});
  const formats::GriddedSeries maps =
      formats::read_gridded_series(folder / "out/predictions.nc", {"std"});
  ASSERT_EQ(maps.times, 2);
  const std::vector<double> deviation = numbers("std");
  for (int i = 0; i < 30; ++i)
    EXPECT_EQ(maps.values[i / 15 * 15 + i % 3 * 5 + i % 15 / 3], deviation[i]);
}

TEST_F(GpSpatial, DatesAreDaysHoweverTheyAreSpelt) {
  results({"data={file: d.csv, inputs: day, target: y}", "kernel.length_scale=3",
           "predict={points: [19786, 19795.75]}"});
  const std::vector<double> mean = numbers("mean");
  for (const char* rows : {"2024-03-04\n2024-03-13T18:00:00Z", "4 Mar 2024\n2024-03-13 20:00+02:00",
                           "04/03/2024\n13/03/2024 18:00", "3/4/2024 12:00 AM\n3/13/2024 6:00 pm",
                           "20240304\nNA\n13.3.2024 18:00:00"}) {
    folder.write("p.csv", fmt::format("when\n{}\n", rows));
    results(dated + "predict={file: p.csv, separator: comma}");
    EXPECT_THAT(numbers("mean"), Pointwise(DoubleNear(1e-9), mean)) << rows;
    EXPECT_THAT(texts("when"), ElementsAre("2024-03-04T00:00:00Z", "2024-03-13T18:00:00Z"));
  }
  results(dated + "predict={points: [03/04/2024, 20240304], date_order: month_first}");
  EXPECT_THAT(numbers("mean"), testing::Each(DoubleNear(mean[0], 1e-9)));
  results(dated + "predict={grid: {from: 2024-03-15, count: 3}}");
  EXPECT_THAT(texts("when"), ElementsAre("2024-03-15", "2024-03-16", "2024-03-17"));
  folder.write("p.csv", "when,id\n2024-03-04,a\n04/03/2024,b\n");
  expect_refusal(run(dated + "predict={file: p.csv}"),
                 "p.csv:3: '04/03/2024' could have the day or the month first; set 'date_order'");
}

TEST_F(GpSpatial, ATrendTakesColumnsThatTheKernelDoesNot) {
  const auto found =
      results(trended + "predict={points: [[15, 179, 2, clay], [15, 179, 12, loam]]}");
  EXPECT_THAT(found["mean_terms"], ElementsAre("constant", "height", "soil=loam", "soil=sand"));
  EXPECT_EQ(found["parameters"].size(), 3U);
  const std::vector<double> slopes = found["mean_coefficients"];
  EXPECT_THAT(slopes, ElementsAre(testing::_, DoubleNear(0.5, 0.02), DoubleNear(1, 0.15),
                                  DoubleNear(-1, 0.15)));
  EXPECT_NEAR(numbers("mean")[1] - numbers("mean")[0], 10 * slopes[1] + slopes[2], 1e-9);
  EXPECT_THAT(texts("soil"), ElementsAre("clay", "loam"));
  EXPECT_THAT(read_file(folder / "out/report.html"), HasSubstr("The points that were predicted"));
  EXPECT_THAT(results({"mean={linear: place}"})["mean_terms"],
              ElementsAre("constant", "lat", "lon"));
}

TEST_F(GpSpatial, LabelsThatLookLikeNumbersKeepTheirDigits) {
  folder.write("v.csv", "version,y\n1.1,1\n1.10,5\n1.1,1.2\n1.10,5.2\n");
  const std::vector<std::string> versions{
      "data={file: v.csv, inputs: version, categories: version, target: y}"};
  ASSERT_EQ(run(versions + "predict={points: [1.10, 1.1]}").status, 0);
  EXPECT_THAT(texts("version"), ElementsAre("1.10", "1.1"));
  folder.write("p.csv", "version,code\n1.1,007\n1.10,-5\n");
  ASSERT_EQ(run(versions + "predict={file: p.csv, keep: code}").status, 0);
  EXPECT_EQ(texts("code")[0], "007");
}

TEST_F(GpSpatial, ANewLabelIsFarFromAllOthersButHasNoOffset) {
  const Finished done = run({"data={file: d.csv, inputs: id, categories: id, target: y}",
                             "kernel.length_scale=0.01", "predict={points: [002, 2.0, 77, x]}"});
  EXPECT_THAT(done.err, HasSubstr("the data have no label '77' in 'id'"));
  EXPECT_THAT(texts("id"), ElementsAre("002", "002", "77", "x"));
  const double constant = done.results()["mean_coefficients"][0];
  EXPECT_THAT(numbers("mean"), ElementsAre(Not(DoubleNear(constant, 0.1)), numbers("mean")[0],
                                           DoubleNear(constant, 1e-9), DoubleNear(constant, 1e-9)));
  folder.write("p.csv", "lat,lon,height,soil\n1,2,3,clay\n1,2,3,peat\n");
  expect_refusal(run(trended + "predict={file: p.csv}"),
                 "p.csv:3: the data have no label 'peat' in 'soil'");
}

TEST_F(GpSpatial, KeptColumnsComeWithARowForEachRow) {
  folder.write(
      "p.csv",
      "mean,lon,name,lat,depth\n7,179,007,,-1.50\n8,179,=A1,15,2\n9,NA,,12,\n10,178,d,14,3\n");
  EXPECT_EQ(results({"predict={file: p.csv}"})["predictions"]["dropped_rows"], 2);
  const std::vector<double> mean = numbers("mean");
  const auto found = results({"predict={file: p.csv, keep: [name, LAT, mean, depth], samples: 1}"});
  EXPECT_EQ(found["predictions"]["empty_rows"], 2);
  EXPECT_THAT(read_file(folder / "out/predictions.csv"),
              testing::StartsWith("name,kept_mean,depth,lat,lon,mean,std,latent_std\n007,7,-1.5,,"
                                  "179,,,\n'=A1,8,2,15,179,"));
  EXPECT_THAT(numbers("mean"), ElementsAre(testing::IsNan(), mean[0], testing::IsNan(), mean[1]));
  EXPECT_EQ(numbers("sample_1", "posterior_samples").size(), 4U);
  results({"predict={file: p.csv, keep: name, keep_rows: false}",
           "test={file: d.csv, keep: id, rows: {to: 2}}"});
  EXPECT_THAT(texts("name"), ElementsAre("'=A1", "d"));
  EXPECT_THAT(texts("id", "test_predictions"), ElementsAre("000", "000"));
}

TEST(GpTables, ResultsThatAreTextsSkipTheRowsThatWereSetAside) {
  const std::vector<std::string> verdicts{"low", "high"};
  formats::ResultTable table;
  formats::show_gp_table({{{{1, 2}}}}, {{}, {1}, {{7}}}, {{"verdict", {}, verdicts}},
                         [&](const auto& columns) { table = formats::copy_table(columns); });
  EXPECT_THAT(std::get<std::vector<double>>(table.at(0).values), ElementsAre(1, 7, 2));
  EXPECT_THAT(std::get<std::vector<std::string>>(table.at(1).values),
              ElementsAre("low", "", "high"));
}

TEST_F(GpSpatial, AFoldIsPredictedAsATestOfItsRowsWouldBe) {
  const auto found = results(trended + "cross_validation={folds: 10, group: id}");
  const std::string table = "cross_validation_predictions";
  const std::vector<double> fold = numbers("fold", table);
  const std::vector<double> mean = numbers("mean", table);
  const std::vector<double> observed = numbers("observed", table);
  double error = 0;
  for (int i = 0; i < 40; ++i) {
    EXPECT_EQ(std::ranges::count(fold, fold[i]), 4);
    EXPECT_EQ(fold[i], fold[i - i % 4]);
    error += std::abs(mean[i] - observed[i]) / 40;
  }
  EXPECT_EQ(found["cross_validation"]["folds"], 10);
  EXPECT_NEAR(found["cross_validation"]["mae"], error, 1e-12);
  results(trended + "data.rows={from: 5}" + "test={file: d.csv, rows: {to: 4}}");
  EXPECT_THAT(numbers("mean", "test_predictions"),
              Pointwise(DoubleNear(1e-8), std::span(mean).first(4)));

  const auto each = results({"cross_validation={folds: 99}"});
  for (const char* score : {"rmse", "mae", "crps", "interval_score"})
    EXPECT_NEAR(each["cross_validation"][score], each["leave_one_out"][score], 1e-8);
}

TEST_F(GpSpatial, VecchiaWithAllRowsIsExactAndItsModelPredictsAgain) {
  const std::vector<std::string> model =
      trended + "data.inputs=when" + "data.dates=when" + "test={file: d.csv, rows: {to: 5}}" +
      "kernel={type: matern, nu: {value: 0.9, fixed: true}, variance: 2, length_scale: [5e5, 4]}";
  const auto exact = results(model);
  EXPECT_EQ(exact["approximation"], (nlohmann::json{{"type", "none"}}));
  const auto whole = results(model + "approximation={type: vecchia, neighbors: 39}");
  EXPECT_NEAR(whole["log_marginal_likelihood"], exact["log_marginal_likelihood"], 1e-8);
  EXPECT_NEAR(whole["test"]["crps"], exact["test"]["crps"], 1e-8);
  EXPECT_EQ(whole["approximation"]["prediction_neighbors"], 156);
  EXPECT_GT(whole["parameters"][0]["standard_error"], 0);
  EXPECT_FALSE(whole["parameters"][3].contains("standard_error"));
  EXPECT_EQ(results(model + "approximation=vecchia")["approximation"]["neighbors"], 30);

  const auto few = results(
      model +
      "approximation={type: vecchia, neighbors: 3, ordering: given, prediction_neighbors: 5}");
  EXPECT_NE(few["test"]["crps"], whole["test"]["crps"]);
  folder.write("m.json", read_file(folder / "out/model.json"));
  folder.write("again.yaml",
               "problem: gp\nmodel: {file: m.json}\ntest: {file: d.csv, rows: {to: 5}}\n");
  const auto again = results({"cross_validation={group: when}"}, "again.yaml");
  EXPECT_EQ(again["approximation"], few["approximation"]);
  EXPECT_NEAR(again["test"]["crps"], few["test"]["crps"], 1e-10);
  EXPECT_NEAR(results({"approximation=none"}, "again.yaml")["test"]["crps"], exact["test"]["crps"],
              1e-10);
  expect_refusal(run({"predict={grid: {count: 2}}"}, "again.yaml"), "the mean needs height, soil");
}

TEST_F(GpSpatial, ThreeRanksGiveTheResultsOfOne) {
  SHEAF_NEEDS_MPI();
  folder.write("in.yaml",
               read_file(folder / "in.yaml") + R"(approximation: {type: vecchia, neighbors: 6}
cross_validation: {group: id}
output: {variogram: true}
predict: {file: d.csv, keep: id, rows: {to: 7}}
)");
  const nlohmann::json one = results({});
  const std::vector<double> mean = numbers("mean");
  const std::vector<double> variogram = numbers("empirical", "variogram");
  const nlohmann::json three = run_on_ranks(3, folder, "run in.yaml --json").results();
  for (const char* key : {"/log_marginal_likelihood", "/parameters/1/standard_error",
                          "/leave_one_out/crps", "/cross_validation/crps"}) {
    const nlohmann::json::json_pointer path(key);
    EXPECT_NEAR(three.at(path), one.at(path), 1e-9 * std::abs(one.at(path).get<double>())) << key;
  }
  EXPECT_THAT(numbers("mean"), Pointwise(DoubleNear(1e-9), mean));
  EXPECT_THAT(numbers("empirical", "variogram"), Pointwise(DoubleNear(1e-9), variogram));
}

TEST_F(GpSpatial, BadInputNamesItsPlaceAndCause) {
  const std::string hint =
      "If the column holds dates or labels, list it under 'dates' or 'categories'";
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"data.latitude=lon", "data.longitude=lat"},
       "d.csv:2: the latitude is 174, but must be from -90 to 90"},
      {{"data.longitude="}, "a place needs both"},
      {{"data={file: d.csv, target: y}"}, "the key 'inputs' is missing"},
      {{"data.inputs=when"}, "d.csv:2: column 4 ('when'): '2024-03-01' is not a number. " + hint},
      {{"mean={linear: SOIL}"}, hint},
      {{"data={values: {a: [x, y], y: [1, 2]}, inputs: a, target: y}"}, hint},
      {{"data.dates=when"}, "'when' is in neither data.inputs nor mean.linear"},
      {{"data.categories=lat"}, "only one of a place, a date and a category"},
      {{"data.inputs=soil", "data.dates=soil"}, "d.csv:2: 'sand' is not a date"},
      {{"kernel.inputs=height", "mean={linear: height}"},
       "'height' is not one of data.inputs, which are place"},
      {{"mean={linear: [place, lon]}"}, "'lon' is listed twice"},
      {{"mean={linear: y}"}, "the column 'y' is used twice"},
      {{"mean={linear: height}", "predict={grid: {count: 3}}"},
       "the mean needs height at each point"},
      {{"predict={points: [[1, 2], [91, 2]]}"}, "row 2: the latitude is 91"},
      {{"predict={grid: [{to: 95, count: 2}, {count: 2}]}"}, "the latitude is 95"},
      {{"predict={points: [[1, east]]}"}, "'east' is not a number"},
      {{"predict={points: [[1, 2]], keep: id}"}, "this is for a table"},
      {{"output.netcdf=true"}, "give predict.grid"},
      {{"data.rows={to: 4}", "cross_validation={group: id}"}, "in different groups"},
      {{"data.missing=sand", "cross_validation={group: soil}"}, "d.csv:2: the group is missing"},
      {{"kernel.nu=2"}, "in.yaml:3: kernel: "},
      {{"approximation={neighbors: 5}"}, "'type'"}};
  for (const auto& [settings, message] : cases) expect_refusal(run(settings), message);
  EXPECT_THAT(run({"data.target=soil"}).err, Not(HasSubstr(hint)));
}

}  // namespace
}  // namespace sheaf::test
