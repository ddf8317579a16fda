// The public data sets, against sums over all pairs in NumPy. Those agree to 1e-14 with SciPy's
// vonmises_fisher, and with scikit-learn's KernelDensity(kernel="epanechnikov", metric="haversine")
// once it is normalised on the sphere. The best kappa is a root of the leave-one-out score's
// derivative, by Brent's method, and the best bandwidth is the best of the whole degrees.

#include <numbers>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sheaf/formats/netcdf.hpp"
#include "sheaf/formats/table.hpp"
#include "support/program.hpp"
#include "support/spaces.hpp"

namespace sheaf::test {
namespace {

constexpr double radians = std::numbers::pi / 180;

class KdeReference : public ProblemRuns, public OnEachSpace {
 protected:
  KdeReference() : ProblemRuns("spherical_kde") {}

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
    notes = done.json()["notes"].dump();  // standard error also has a slow run's progress
    return done.results();
  }

  void check(const std::string& file, const Case& c) {
    const auto expect_cells = [&](int which, double scale, const nlohmann::json& peak,
                                  const Cell& top) {
      const std::vector<double> density = numbers("density.csv", "density");
      for (const Cell& cell : c.cells)
        expect_close(scale * density[cell.row * 144 + cell.column], cell.values[which]);
      EXPECT_EQ(peak["row"], top.row);
      EXPECT_EQ(peak["column"], top.column);
      EXPECT_EQ(std::ranges::count(density, 0), which == 3 ? 0 : c.empty_cells);
    };
    // The kernel's integral, 2 pi (1 - 2 sin(h) / h + 4 sin^2(h / 2) / h^2), at h = 30 degrees.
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
  // Monte Carlo estimates from 1,000,000 and 4,000 uniform samples, within three standard errors of
  // theirs and this one together.
  const auto peak =
      results(file, "kernel: {bandwidth: 30}\nsignificance: {replicates: 10000}")["peak"];
  EXPECT_NEAR(peak["p_cell"], 0.0123, 0.0034);
  EXPECT_NEAR(peak["p_global"], 0.815, 0.022);
  EXPECT_EQ(notes, "[]");
}

TEST_P(KdeReference, HeightsFromNetcdf) {
  SHEAF_NEEDS_REFERENCE_DATA();
  if (!formats::has_netcdf()) GTEST_SKIP() << "this build has no NetCDF";
  check("hgt_djf.nc, variable: z, components: [1, 2, 3]", heights);
  // From the SVD of the anomalies, weighted by the root of the cosine of the latitude.
  EXPECT_THAT(results("hgt_djf.nc", "")["explained_variance"].get<std::vector<double>>(),
              testing::Pointwise(testing::DoubleNear(5e-5), {0.4069, 0.1802, 0.1047}));
  const formats::Table wanted =
      formats::read_table(reference_file("sphere/hgt_djf_pcs.csv"), {{"pc3"}});
  EXPECT_THAT(numbers("components.csv", "z"),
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

TEST_P(KdeReference, EarthquakesHaveModesThatNoGridChanges) {
  SHEAF_NEEDS_REFERENCE_DATA();
  const std::string kernel = "kernel: {kappa: 1210.67248896}\n";
  const auto modes = results("usgs_2020_aug_sep.csv", kernel)["refined_modes"];
  // Mean shift in NumPy, from every row, ends at 127 modes, of which this is the highest.
  EXPECT_NEAR(modes.size(), 128, 2);
  EXPECT_NEAR(modes[0]["density"], 25.79, 0.005);
  EXPECT_NEAR(modes[0]["latitude"], 18.05, 0.005);
  EXPECT_NEAR(modes[0]["longitude"], -66.83, 0.005);
  EXPECT_EQ(std::ranges::count(numbers("labels.csv", "mode"), 0), modes[0]["points"]);
  const auto coarse = results("usgs_2020_aug_sep.csv",
                              kernel + "grid: {latitudes: 5, longitudes: 7}")["refined_modes"];
  ASSERT_EQ(coarse.size(), modes.size());
  for (std::size_t k = 0; k < modes.size(); ++k) {
    EXPECT_NEAR(coarse[k]["longitude"], modes[k]["longitude"], 1e-8);
    EXPECT_EQ(coarse[k]["points"], modes[k]["points"]);
  }
}

}  // namespace
}  // namespace sheaf::test
