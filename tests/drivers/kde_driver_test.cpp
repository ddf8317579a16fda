#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sheaf/formats/kde_files.hpp"
#include "sheaf/formats/netcdf.hpp"
#include "sheaf/formats/table.hpp"
#include "support/program.hpp"

namespace sheaf::test {
namespace {

using testing::HasSubstr;

class KdeDriver : public ProblemRuns, public testing::Test {
 protected:
  KdeDriver() : ProblemRuns("spherical_kde") {
    folder.write("d.csv", "Latitude,Longitude,w\n10,-20,1\n12,-24,2\nNA,0,1\n-50,100,1\n");
  }
  const std::string data = "data: {file: d.csv}\n";
};

TEST_F(KdeDriver, WritesTheGridTheModesAndAMap) {
  const auto results = run(data +
                           "kernel: {bandwidth: 20}\ngrid: {latitudes: 18, longitudes: "
                           "36}\nsignificance: {replicates: 99}")
                           .results();
  EXPECT_EQ(results["points"], 3);
  EXPECT_EQ(results["dropped_rows"], 1);
  EXPECT_EQ(results["peak"], results["modes"][0]);
  EXPECT_EQ(results["peak"]["latitude"], 15);
  EXPECT_EQ(results["peak"]["longitude"], 340);
  EXPECT_EQ(numbers("density.csv", "p_global")[7 * 36 + 34], results["peak"]["p_global"]);
  EXPECT_EQ(numbers("modes.csv", "p_cell").size(), 2U);
  EXPECT_THAT(read_file(folder / "out/report.html"), HasSubstr("p ≤ 0.05 anywhere"));
  if (!formats::has_netcdf()) return;
  EXPECT_EQ(formats::read_gridded_series(folder / "out/density.nc", {"density"}).values,
            numbers("density.csv", "density"));
}

TEST_F(KdeDriver, LabelsEachRowWithItsModeAndWritesRegions) {
  const std::string input = data + "kernel: {kappa: 100, adaptive: 0.5}\n";
  const auto results = run(input + "regions: [0.5, 0.9]").results();
  EXPECT_EQ(results["refined_modes"][0]["points"], 2);
  EXPECT_NEAR(results["refined_modes"][0]["longitude"], -22, 0.01);
  EXPECT_NEAR(results["refined_modes"][1]["latitude"], -50, 1e-9);
  EXPECT_THAT(numbers("labels.csv", "row"), testing::ElementsAre(1, 2, 4));
  EXPECT_THAT(numbers("labels.csv", "mode"), testing::ElementsAre(0, 0, 1));
  EXPECT_EQ(numbers("widths.csv", "factor")[2], results["width_factors"]["greatest"]);
  const auto features =
      nlohmann::json::parse(read_file(folder / "out/regions.geojson"))["features"];
  EXPECT_EQ(features[1]["properties"], results["regions"][1]);
  EXPECT_EQ(features[1]["geometry"]["coordinates"].size(), 2U);
  EXPECT_THAT(read_file(folder / "out/report.html"), HasSubstr("90% of the density"));
  EXPECT_FALSE(run(input + "refine_modes: off").results().contains("refined_modes"));
}

TEST_F(KdeDriver, ARegionalGridMayCrossLongitude180) {
  const auto results =
      run("data: {values: {latitude: [1], longitude: [-178]}}\nkernel: {bandwidth: 9}\ngrid: "
          "{latitudes: 5, longitudes: 5, bounds: {south: -4, north: 6, west: 173, east: -177}}")
          .results();
  EXPECT_EQ(results["peak"]["longitude"], -178);
  EXPECT_EQ(results["peak"]["latitude"], 1);
  EXPECT_EQ(numbers("density.csv", "longitude")[0], 174);
  EXPECT_NEAR(results["peak"]["density"], results["refined_modes"][0]["density"], 1e-9);
}

TEST_F(KdeDriver, PlanesAndLinesAreAxesOnAStereonet) {
  const std::string kernel = "\nkernel: {kappa: 30}";
  const Finished planes =
      run("data: {values: {s: [30, 210, 300], dip: [86, 88, 20]}, strike: s}" + kernel);
  EXPECT_EQ(planes.json()["input"]["data"]["axial"], true);
  const auto mode = planes.results()["refined_modes"][0];
  EXPECT_NEAR(mode["strike"], 30, 1e-6);
  EXPECT_NEAR(mode["dip"], 89, 1e-6);
  EXPECT_THAT(read_file(folder / "out/report.html"), HasSubstr("Stereonet"));
  const std::vector<double> wanted = numbers("density.csv", "density");
  for (const char* same : {"{values: {d: [120, 300, 30], dip: [86, 88, 20]}, dip_direction: d}",
                           "{values: {trend: [300, 120, 210], p: [4, 2, 70]}, plunge: p}"}) {
    run(std::string("data: ") + same + kernel);
    EXPECT_EQ(numbers("density.csv", "density"), wanted) << same;
  }
}

TEST_F(KdeDriver, APoleHasAPlungeEvenWithoutRefinedModes) {
  run("data: {values: {s: [30, 210, 300], dip: [86, 88, 20]}, strike: s}\nrefine_modes: off");
  EXPECT_THAT(read_file(folder / "out/report.html"), HasSubstr("is highest at plunge"));
}

TEST_F(KdeDriver, ComparesTwoSamplesWithOneWidth) {
  folder.write("e.csv", "latitude,longitude\n14,-21\n9,-25\n-40,90\n");
  const std::string rest = "\nkernel: {kappa: cross_validation}\nsignificance: {replicates: 50}";
  const auto one = run(data + "compare: {file: e.csv}" + rest).results();
  EXPECT_EQ(numbers("difference.csv", "first").size(), 72U * 144);
  const auto other = run("data: {file: e.csv}\ncompare: {file: d.csv}" + rest).results();
  EXPECT_NEAR(one["kappa"], other["kappa"], 1e-8);
  EXPECT_NEAR(one["comparison"]["difference"], -other["comparison"]["difference"].get<double>(),
              1e-9);
  EXPECT_FALSE(one.contains("significance"));
  EXPECT_EQ(numbers("difference.csv", "longitude")[143], -2.5);
}

TEST(KdeTables, PointsNeedNoGrid) {
  const std::vector<double> angles{10, 20};
  const KdeOptions options{{}, {0, 0}, {angles, angles}};
  std::vector<std::string> cells;
  const auto keep_last_row = [&](const std::vector<formats::OutputColumn>& columns) {
    cells.clear();
    for (const auto& column : columns)
      cells.push_back(fmt::format("{}={}", column.name, column.numbers.back()));
  };
  formats::show_density_table(options, {{1, 2}}, keep_last_row);
  EXPECT_THAT(cells, testing::ElementsAre("latitude=20", "longitude=20", "density=2"));
  formats::show_difference_table(options, {{1, 5}, {1, 2}, 1, {1, 0.25}, {1, 0.5}}, keep_last_row);
  EXPECT_THAT(cells, testing::ElementsAre("latitude=20", "longitude=20", "difference=3", "first=5",
                                          "second=2", "p_cell=0.25", "p_global=0.5"));
}

TEST_F(KdeDriver, EveryWayOfWritingTheSameThingAgrees) {
  const std::string at = "\nevaluate: {values: {latitude: [11, 0], longitude: [338, 0]}}";
  run("data: {file: d.csv, weight: w}\nkernel: {kappa: 4}" + at);
  const std::vector<double> wanted = numbers("density.csv", "density");
  ASSERT_EQ(wanted.size(), 2U);
  run("data: {values: {b: [10, 12, 12, -50], l: [340, 336, -24, 100]}, latitude: b, longitude: l}\n"
      "kernel: {type: von_mises_fisher, bandwidth: 28.64788975654116}" +
      at);
  EXPECT_THAT(numbers("density.csv", "density"),
              testing::Pointwise(testing::DoubleNear(1e-14), wanted));
  EXPECT_EQ(run(data + "kernel: Cross_Validation").results(),
            run(data + "kernel: {bandwidth: cross_validation}").results());
  EXPECT_EQ(run(data).results()["bandwidth"], 30);
  EXPECT_THAT(run(data + "kernel: rule_of_thumb").err, HasSubstr("no clear mean"));
  EXPECT_LT(run("data: {file: d.csv, rows: {to: 2}}").results()["bandwidth"], 5);
}

TEST_F(KdeDriver, WarnsOfATimeSeriesACoarseGridAndNoOptimum) {
  std::string walk = "latitude,longitude\n";
  for (int day = 0; day < 100; ++day) walk += fmt::format("0,{}\n", 3 * day);
  folder.write("walk.csv", walk);
  const std::string series = "data: {file: walk.csv}\nsignificance: {replicates: 9}";
  EXPECT_THAT(run(series).err, HasSubstr("set significance.effective_size"));
  EXPECT_EQ(run(series, "--set significance.effective_size=5").err, "");
  EXPECT_THAT(run(data + "kernel: {bandwidth: 0.1}").err, HasSubstr("too coarse"));
  EXPECT_EQ(run(data + "kernel: {bandwidth: 0.1}\nnormalization: grid").status, 3);
  folder.write("e.csv", read_file(folder / "d.csv"));
  const Finished copies = run("data: {file: [d.csv, e.csv]}\nkernel: {kappa: cross_validation}");
  EXPECT_EQ(copies.status, 3);
  EXPECT_THAT(copies.err, HasSubstr("no finite optimum"));
}

TEST_F(KdeDriver, NetcdfFilesInAListMustAgree) {
  if (!formats::has_netcdf()) GTEST_SKIP() << "this build has no NetCDF";
  const auto write = [&](const std::string& file, double value, const std::string& units,
                         int columns) {
    formats::GridFile grid{{-30, 30}, {0, 120, 240, 360}};
    grid.longitudes.resize(columns);
    std::vector<double> values(2 * grid.longitudes.size());
    for (int i = 0; i < 2 * columns; ++i) {
      const int place = i / columns * 3 + i % columns % 3;
      values[i] = std::sin(value * value * (place + 1));
    }
    grid.fields = {{"z", "height", units, values}};
    formats::write_grid_netcdf(folder / file, grid);
  };
  const auto shares = [&](int columns) {
    for (const int k : {1, 2, 3, 4, 5}) write(fmt::format("{}.nc", k), k, "m", columns);
    return run("data: {file: [1.nc, 2.nc, 3.nc, 4.nc, 5.nc]}").results()["explained_variance"];
  };
  EXPECT_EQ(shares(4), shares(3)) << "the column at 360 repeats the one at 0";
  write("other.nc", 9, "km", 3);
  EXPECT_THAT(run("data: {file: [1.nc, other.nc]}").err,
              HasSubstr("holds 'z in km', but the first file holds 'z in m'"));
  folder.write("copy.nc", read_file(folder / "1.nc"));
  EXPECT_THAT(run("data: {file: [1.nc, copy.nc]}").err, HasSubstr("the same as an earlier file"));
}

TEST_F(KdeDriver, CheckCountsWhatARunHolds) {
  std::string rows = "latitude,longitude,w\n";
  for (int i = 0; i < 500000; ++i) rows += fmt::format("{},{},2\n", i % 179 - 89, i % 359);
  folder.write("many.csv", rows);
  const std::string flags = "--space openmp --threads 2";
  const double least = run(data, flags).json()["execution"]["peak_host_bytes"];
  for (const std::string& input :
       {data + "grid: {latitudes: 500, longitudes: 1500}",
        std::string("data: {file: many.csv, weight: w}\ngrid: {latitudes: 2, longitudes: 4}"),
        std::string("data: {file: many.csv, weight: w}\nkernel: {kappa: 5}")}) {
    const nlohmann::json summary = run(input, flags).json();
    const double held = summary["execution"]["peak_host_bytes"].get<double>() - least;
    EXPECT_NEAR(summary["results"]["memory_bytes"].get<double>() / held, 1, 0.3) << input;
  }
}

TEST_F(KdeDriver, BadInputExitsTwoWithItsPlaceAndCause) {
  folder.write("bad.csv", "a,b,c\n1,2,-3\n\n120,5,1\n0,0,0\n");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"data: {file: bad.csv, latitude: a, longitude: b}",
       "bad.csv:4: the latitude 120 is not from -90 to 90; are the latitude and longitude "
       "swapped?"},
      {"data: {file: bad.csv, xyz: [a, b, c]}", "bad.csv:5: the vector is zero"},
      {"data: {file: bad.csv, latitude: b, longitude: a, weight: c}", "bad.csv:2: the weight -3"},
      {"data: {file: bad.csv, latitude: b, longitude: B}", "the column 'b' is used twice"},
      {"data: {file: bad.csv}", "there is no column 'latitude'; the columns are 'a', 'b', 'c'"},
      {"data: {file: bad.csv, level: 1}", "data.level: this is for a NetCDF file"},
      {"data: {file: bad.csv, variable: z}", "bad.csv: "},
      {data + "evaluate: {file: bad.csv, xyz: [a, b, c]}", "bad.csv:5: the vector is zero"},
      {data + "kernel: {bandwidth: 181}",
       "in.yaml:3: kernel.bandwidth: expected a number from 1e-06 to 180, or rule_of_thumb"},
      {"data: {file: bad.csv, strike: b, dip: a}",
       "bad.csv:4: the dip 120 is not from 0 to 90; are the two columns swapped?"},
      {"data: {file: bad.csv, latitude: a, dip: b}", "give latitude or dip, but not both"},
      {"data: {file: bad.csv, latitude: a, xyz: [a, b, c]}", "give latitude or xyz, but not both"},
      {data + "regions: [0.5, 95]", "a share below 1"},
      {data + "grid: {bounds: {south: 9, north: 1, west: 0, east: 9}}",
       "in.yaml:3: grid.bounds: south, 9, must be below north, 1"},
      {data + "kernel: {kappa: 3, adaptive: 1, score: true}", "not an adaptive one"},
      {data + "compare: {file: d.csv}\nnormalization: grid", "takes the analytic densities"},
      {data + "compare: {file: d.csv}\nsignificance: {effective_size: 2}", "must be independent"},
      {data + "kernel: {kappa: 0}", "kernel.kappa: expected a number above 0"},
      {data + "kernel: {type: epanechnikov, kappa: 3}", "takes a bandwidth, not kappa"},
      {data + "significance: {effective_size: 4}", "more than the 3 rows"},
      {data + "grid: {latitudes: 1e6, longitudes: 1e6}", "beyond the limit"},
      {data + "grid: {latitudes: 4e4, longitudes: 5e4}", "2000000000 places needs"},
      {"data: {file: [d.csv, ./d*.csv]}", "./d.csv is named twice"},
      {"data: {file: d.csv, rows: {to: 1}}", "all the directions are the same"}};
  for (const auto& [input, message] : cases) {
    expect_refusal(run(input), message);
  }
}

TEST_F(KdeDriver, CheckRefusesCrossValidationOfOneDirection) {
  folder.write(
      "in.yaml",
      "problem: spherical_kde\nkernel: cross_validation\ndata: {file: d.csv, rows: {to: 1}}");
  expect_refusal(run_sheaf(folder, "check in.yaml"), "needs two directions");
}

}  // namespace
}  // namespace sheaf::test
