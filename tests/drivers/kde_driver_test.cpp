#include <numbers>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sheaf/formats/netcdf.hpp"
#include "sheaf/formats/table.hpp"
#include "support/program.hpp"
#include "support/spaces.hpp"

namespace sheaf::test {
namespace {

using testing::HasSubstr;

constexpr double radians = std::numbers::pi / 180;

class Runs {
 protected:
  Finished run(const std::string& input, const std::string& flags = "") {
    folder.write("in.yaml", "problem: spherical_kde\n" + input + "\n");
    return run_sheaf(folder, "run in.yaml --json " + flags);
  }
  std::vector<double> column(const std::string& name, const std::string& file = "density.csv") {
    return formats::read_table(folder / ("out/" + file), {{name}}).columns[0].numbers;
  }

  Folder folder;
};

class KdeDriver : public Runs, public testing::Test {
 protected:
  KdeDriver() {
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
  EXPECT_EQ(column("p_global")[7 * 36 + 34], results["peak"]["p_global"]);
  EXPECT_EQ(column("p_cell", "modes.csv").size(), 2U);
  EXPECT_THAT(read_file(folder / "out/report.html"), HasSubstr("p_global ≤ 0.05"));
  if (!formats::has_netcdf()) return;
  EXPECT_EQ(formats::read_gridded_series(folder / "out/density.nc", {"density"}).values,
            column("density"));
}

TEST_F(KdeDriver, EveryWayOfWritingTheSameThingAgrees) {
  const std::string at = "\nevaluate: {values: {latitude: [11, 0], longitude: [338, 0]}}";
  run("data: {file: d.csv, weight: w}\nkernel: {kappa: 4}" + at);
  const std::vector<double> wanted = column("density");
  ASSERT_EQ(wanted.size(), 2U);
  run("data: {values: {b: [10, 12, 12, -50], l: [340, 336, -24, 100]}, latitude: b, longitude: l}\n"
      "kernel: {type: von_mises_fisher, bandwidth: 28.64788975654116}" +
      at);
  EXPECT_THAT(column("density"), testing::Pointwise(testing::DoubleNear(1e-14), wanted));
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
  const Finished copies = run("data: {file: [d.csv, d.csv]}\nkernel: {kappa: cross_validation}");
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
  EXPECT_THAT(run("data: {file: [1.nc, 1.nc]}").err, HasSubstr("the same as an earlier file"));
}

TEST_F(KdeDriver, BadInputExitsTwoWithItsPlaceAndCause) {
  folder.write("bad.csv", "a,b,c\n1,2,-3\n\n120,5,1\n0,0,0\n");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"data: {file: bad.csv, latitude: a, longitude: b}",
       "bad.csv:4: the latitude 120 is not from -90 to 90; are the latitude and longitude columns "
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
      {data + "kernel: {kappa: 0}", "kernel.kappa: expected a number above 0"},
      {data + "kernel: {type: epanechnikov, kappa: 3}", "takes a bandwidth, not kappa"},
      {data + "significance: {effective_size: 4}", "more than the 3 rows"},
      {data + "grid: {latitudes: 1e6, longitudes: 1e6}", "beyond the limit"},
      {data + "grid: {latitudes: 4e4, longitudes: 5e4}", "2000000000 places needs"},
      {"data: {file: d.csv, rows: {to: 1}}", "all the directions are the same"}};
  for (const auto& [input, message] : cases) {
    const Finished refused = run(input);
    EXPECT_EQ(refused.status, 2) << input;
    EXPECT_THAT(refused.err, HasSubstr(message));
  }
}

/// The public data sets, against NumPy's values.
class KdeReference : public Runs, public OnEachSpace {
 protected:
  struct Cell {
    int row;
    int column;
    std::array<double, 4> values;  ///< The raw sum, then analytic, grid and von Mises-Fisher.
  };
  struct Case {
    int points;
    double z;
    int empty_cells;
    std::vector<Cell> cells;  ///< The peak first.
    int fisher_peak;
    std::array<double, 3> fisher;  ///< The score at 25, the best kappa and its score.
    std::array<double, 4>
        epanechnikov;  ///< The largest gap, the score at 30, the best and its score.
  };

  static void expect_close(double got, double wanted) {
    EXPECT_NEAR(got, wanted, 1e-9 * std::abs(wanted));
  }

  nlohmann::json results(const std::string& file, const std::string& rest) {
    std::filesystem::remove_all(folder / "out");  // or a note would say that its files were moved
    const Finished done =
        run(fmt::format("data: {{file: {}/{}}}\n{}", reference_file("sphere").string(), file, rest),
            "--space " + to_string(GetParam()));
    EXPECT_EQ(done.status, 0) << done.err;
    notes = done.err;
    return done.results();
  }

  void check(const std::string& file, const Case& c) {
    const auto expect_cells = [&](int which, double scale, const nlohmann::json& peak,
                                  const Cell& top) {
      const std::vector<double> density = column("density");
      for (const Cell& cell : c.cells)
        expect_close(scale * density[cell.row * 144 + cell.column], cell.values[which]);
      EXPECT_EQ(peak["row"], top.row);
      EXPECT_EQ(peak["column"], top.column);
      EXPECT_EQ(std::ranges::count(density, 0), which == 3 ? 0 : c.empty_cells);
    };
    const double raw = c.points * 0.424128447276415;
    auto found = results(file, "kernel: {type: epanechnikov, bandwidth: 30, score: true}");
    EXPECT_EQ(found["points"], c.points);
    expect_close(found["grid_integral"], c.z / raw);
    expect_close(found["cross_validation"]["score"], c.epanechnikov[1]);
    expect_cells(0, raw, found["peak"], c.cells[0]);
    expect_cells(1, 1, found["peak"], c.cells[0]);
    expect_cells(2, 1, results(file, "kernel: {bandwidth: 30}\nnormalization: grid")["peak"],
                 c.cells[0]);
    found = results(file, "kernel: {type: von_mises_fisher, kappa: 25, score: true}");
    expect_cells(3, 1, found["peak"], c.cells[c.fisher_peak]);
    expect_close(found["cross_validation"]["score"], c.fisher[0]);

    found = results(file, "kernel: {type: von_mises_fisher, kappa: cross_validation}");
    expect_close(found["kappa"], c.fisher[1]);
    expect_close(found["cross_validation"]["score"], c.fisher[2]);
    EXPECT_EQ(notes.find("no finite optimum") != std::string::npos, c.fisher[1] == 0);
    found = results(file, "kernel: {bandwidth: cross_validation}");
    expect_close(found["cross_validation"]["largest_gap"], c.epanechnikov[0] / radians);
    EXPECT_EQ(found["bandwidth"], c.epanechnikov[2]);
    expect_close(found["cross_validation"]["score"], c.epanechnikov[3]);
    EXPECT_EQ(found["cross_validation"]["finite_optimum"], c.epanechnikov[2] < 180);
  }

  const Case heights{
      65,
      27.5704616145,
      216,
      {{41, 131, {5.26855193638, 0.19110872118, 0.191094077786, 0.255962128049}},
       {0, 0, {3.28724489758, 0.119239816968, 0.119230680412, 0.114272163659}},
       {24, 143, {0.176822460157, 0.00641396623676, 0.00641347477708, 0.00915482398302}},
       {50, 100, {4.56688860922, 0.165656949465, 0.165644256272, 0.169131314964}}},
      0,
      {-2.91136819868, 0, -2.53102424697},
      {0.488947977699, -2.79787603792, 180, -2.535276479}};
  std::string notes;
};

INSTANTIATE_TEST_SUITE_P(Spaces, KdeReference, testing::ValuesIn(built_spaces()),
                         [](const auto& space) { return to_string(space.param); });

TEST_P(KdeReference, HeightComponents) {
  SHEAF_NEEDS_REFERENCE_DATA();
  const std::string file = "hgt_djf_pcs.csv, xyz: [pc1, pc2, pc3]";
  check(file, heights);
  // Within three standard errors of the two estimates together.
  const auto peak =
      results(file, "kernel: {bandwidth: 30}\nsignificance: {replicates: 10000}")["peak"];
  EXPECT_NEAR(peak["p_cell"], 0.0123, 0.0034);
  EXPECT_NEAR(peak["p_global"], 0.815, 0.022);
  EXPECT_EQ(notes, "");
}

TEST_P(KdeReference, HeightsFromNetcdf) {
  SHEAF_NEEDS_REFERENCE_DATA();
  if (!formats::has_netcdf()) GTEST_SKIP() << "this build has no NetCDF";
  check("hgt_djf.nc, variable: z, components: [1, 2, 3]", heights);
  EXPECT_THAT(results("hgt_djf.nc", "")["explained_variance"].get<std::vector<double>>(),
              testing::Pointwise(testing::DoubleNear(5e-5), {0.4069, 0.1802, 0.1047}));
  const formats::Table wanted =
      formats::read_table(reference_file("sphere/hgt_djf_pcs.csv"), {{"pc3"}});
  EXPECT_THAT(column("z", "components.csv"),
              testing::Pointwise(testing::DoubleNear(1e-11), wanted.columns[0].numbers));
}

TEST_P(KdeReference, Comets) {
  SHEAF_NEEDS_REFERENCE_DATA();
  check("comet_normals.csv, xyz: [x, y, z]",
        {3633,
         1541.22305909,
         0,
         {{57, 108, {1218.38668059, 0.790719305377, 0.790532345983, 1.18027438064}},
          {57, 109, {1217.80491232, 0.790341744292, 0.790154874168, 1.19114081702}},
          {0, 0, {673.491112654, 0.437088186584, 0.436984840501, 0.541075615105}},
          {24, 143, {109.227546492, 0.0708874539312, 0.0708706931472, 0.0676617832832}},
          {50, 100, {490.401266179, 0.318264927488, 0.318189676235, 0.225897592722}}},
         1,
         {-1.47567919583, 562.843506698, -0.970320826877},
         {0.173020067695, -1.6098927553, 10, -1.1129609999}});
}

TEST_P(KdeReference, Earthquakes) {
  SHEAF_NEEDS_REFERENCE_DATA();
  check("usgs_2020_aug_sep.csv",
        {1666,
         706.612383901,
         14,
         {{15, 89, {304.489194717, 0.430922812778, 0.430914036683, 0.410295584898}},
          {28, 117, {277.31357099, 0.392463003961, 0.392455011131, 0.627668046945}},
          {0, 0, {13.5933996396, 0.019237812407, 0.0192374206132, 0.0203410743418}},
          {44, 72, {161.408912445, 0.228431037177, 0.228426384992, 0.316208184124}},
          {50, 115, {92.0728744763, 0.130304466425, 0.130301812668, 0.164893898345}}},
         1,
         {-1.38544368808, 1210.67248896, 0.179162491582},
         {0.384793710101, -1.63626754038, 23, -1.36489958118}});
}

}  // namespace
}  // namespace sheaf::test
