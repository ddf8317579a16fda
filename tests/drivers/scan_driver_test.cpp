#include <fmt/format.h>
#include <gmock/gmock.h>

#include "input/satscan_parameters.hpp"
#include "sheaf/formats/satscan/detail/satscan.hpp"
#include "sheaf/formats/time/detail/date.hpp"
#include "support/mutate.hpp"
#include "support/scan_runs.hpp"

namespace sheaf::test {
namespace {

using Json = nlohmann::json;
using Pairs = std::vector<std::pair<std::string, std::string>>;
using testing::HasSubstr;

const std::string parameters =
    "[Input]\nCaseFile=a.cas\nPopulationFile=a.pop\nCoordinatesFile=a.geo\nCoordinatesType=0\n"
    "PrecisionCaseTimes=3\nStartDate=2020/1/1\nEndDate=2020/1/3\n;a comment\nAnalysisType=3\n"
    "ModelType=0\nTimeAggregationUnits=3\nTimeAggregationLength=1\nOutputShapefiles=y\n"
    "ReportGiniClusters=y\nEllipseShapes=2,3\n";

class ScanDriver : public ScanRuns, public testing::Test {
 protected:
  ScanDriver() {
    folder.write("a.geo", "A 0 0\nB 1 0\n");
    folder.write("a.pop", "A 2020 100\nB 2020 100\n");
    folder.write("a.cas", cases);
  }

  const std::string cases =
      "A 1 2020/1/1\nA 5 2020/1/2\nA 1 2020/1/3\nB 1 2020/1/1\nB 1 2020/1/2\nB 1 2020/1/3\n";
  const std::string files =
      "model: poisson\ndata: {cases: a.cas, population: a.pop, coordinates: a.geo, "
      "coordinate_system: cartesian}\n";
  const std::string table = "model: poisson\ndata: {file: t.csv, x: x}\n";
  const std::string days =
      "analysis: retrospective\nperiod: {from: 2020-01-01, to: 2020-01-03, step: 1 day}\n";
};

TEST_F(ScanDriver, DoubtfulLabelsGetANote) {
  folder.write("t.csv", "id,x,cases,population\nA,0,9,100\na,1,2,100\nC,2,1,100\nLand,3,12,300\n");
  const Finished done = run(table);
  EXPECT_THAT(done.err, HasSubstr("'A' and 'a' are taken as two locations"));
  EXPECT_THAT(done.err, HasSubstr("'Land' holds exactly as much as all other locations"));
}

TEST_F(ScanDriver, ADateWithATimeOfDayShowsItsOrder) {
  using formats::DateOrder;
  EXPECT_EQ(formats::detail::order_shown("13/03/2025 00:00"), DateOrder::day_first);
  EXPECT_EQ(formats::detail::order_shown("3/13/2025 12:00:00 AM"), DateOrder::month_first);
}

TEST_F(ScanDriver, ARowOfNoCasesMayLieOutsideThePeriod) {
  const Json clean = run(files + days).results()["clusters"];
  folder.write("a.cas", cases + "A 0 1999/1/1\n");
  EXPECT_EQ(run(files + days).results()["clusters"], clean);
}

TEST_F(ScanDriver, WritesTablesShapesAndAMap) {
  folder.write("t.csv",
               "id,lat,lon,cases,population\n=<b>,0,179.9,9,10\n007,0,-179.9,8,10\nC,0,170,0,10\n"
               "D,0,160,0,10\nE,5,150,7,10\nF,0,140,0,5\nG,0,140,0,5\n");
  const Finished done = run("model: poisson\ndata: {file: t.csv, latitude: lat, longitude: lon}");
  const Json best = done.results()["clusters"][0];
  EXPECT_EQ(best["members"], Json({"007", "=<b>"}));
  // 17 of the 24 cases where 8 are expected: 17 ln(17 / 8) + 7 ln(7 / 16).
  EXPECT_NEAR(best["llr"], 7.027371, 1e-6);
  EXPECT_NEAR(best["radius"], 6367e3 * 0.2 * std::numbers::pi / 180, 1e-3);
  EXPECT_THAT(done.err, HasSubstr("1 of the 7 locations repeat another's coordinates"));
  EXPECT_EQ(numbers("clusters.csv", "llr")[0], best["llr"]);
  EXPECT_EQ(numbers("locations.csv", "cluster"), std::vector<double>({1, 1, 2}));
  EXPECT_EQ(numbers("null_maxima.csv", "llr").size(), 999U);
  EXPECT_THAT(read_file(folder / "out/locations.csv"), HasSubstr("\n'=<b>,"));
  const Json shapes = Json::parse(read_file(folder / "out/clusters.geojson"))["features"];
  EXPECT_EQ(shapes[0]["properties"], best);
  EXPECT_EQ(shapes[0]["geometry"]["type"], "MultiPolygon");
  EXPECT_EQ(shapes[1]["geometry"]["coordinates"], Json({150, 5}));
  EXPECT_THAT(
      read_file(folder / "out/report.html"),
      testing::AllOf(HasSubstr(">Log likelihood ratio</th>"), testing::Not(HasSubstr("<b>"))));
  EXPECT_THAT(run_sheaf(folder, "run in.yaml").out,
              testing::StartsWith("cluster  center  radius    observed  expected  RR    LLR  "));
  EXPECT_EQ(run_sheaf(folder, "check in.yaml --json").json()["locations"], 6);
}

TEST_F(ScanDriver, EveryWayOfWritingTheSameStudyAgrees) {
  const Json wanted = clusters(files + days);
  // 5 of the 10 cases where 10 / 6 are expected: 5 ln 3 + 5 ln(3 / 5).
  EXPECT_NEAR(wanted[0]["llr"], 2.938933, 1e-6);
  EXPECT_EQ(wanted[0]["start"], "2020-01-02");
  EXPECT_EQ(wanted[0]["end"], "2020-01-02");
  folder.write("study.PRM", parameters);
  EXPECT_EQ(run_sheaf(folder, "run study.PRM --json").results()["clusters"], wanted);

  folder.write("a.cas",
               "\xEF\xBB\xBF\"A\"\t1 1/1/2020\r\n\r\n A 2 1/2/20\rA 3.0 2020-01-02 \nA 1 20200103\n"
               "B 1 2020/1/1\nB 1 2020/1/2\nB 1 2020/1/3\nB 0 2020/1/3");
  folder.write("a.pop", "A unspecified 100\nB unspecified 100\n");
  EXPECT_EQ(clusters(files + days), wanted);

  folder.write("t.csv",
               "id;x;y;cases;population;date\nA;0;0;1;100;1.1.2020\nA;0;0;5;100;02/01/2020\n"
               "A;0;0;1;100;3 Jan 2020\nB;1;0;1;100;2020-01-01T09:30:00\nB;1;0;1;100;Jan 2, 2020\n"
               "B;1;0;1;100;2020-01-03 00:00\n");
  expect_refusal(
      run(table + days),
      "t.csv:3: '02/01/2020' could have the day or the month first; set data.date_order");
  EXPECT_EQ(clusters(table + days, "--set data.date_order=day_first"), wanted);

  const Json generic = clusters(
      "model: poisson\nanalysis: retrospective\nperiod: {from: -1, to: 1, step: 1}\n"
      "data: {x: x, values: {id: [A, A, A, B, B, B], x: [0, 0, 0, 1, 1, 1], date: [-1, 0, 1, -1, "
      "0, 1], "
      "cases: [1, 5, 1, 1, 1, 1], population: [9, 9, 9, 9, 9, 9]}}");
  EXPECT_EQ(generic[0]["start"], 0);
  EXPECT_NEAR(generic[0]["llr"], 2.938933, 1e-6);
}

TEST_F(ScanDriver, ACoordinatesRowMayBeGivenTwiceAlike) {
  const Json wanted = clusters(files + days);
  folder.write("a.geo", "A 0 0\nA 0.0 0\nB 1 0\nA 0 0\nB 1 0\n");
  const Json results = run(files + days).results();
  EXPECT_EQ(results["clusters"], wanted);
  EXPECT_EQ(results["locations"], 2);
}

TEST_F(ScanDriver, ShortDatesInSatscansFilesStartWithTheYear) {
  const Json wanted = clusters(files + days);
  folder.write("a.cas", "A 1 20/1/1\nA 5 20/1/2\nA 1 20-01-03\nB 1 20/1/1\nB 1 20/1/2\nB 1 20/1/3");
  folder.write("a.pop", "A 20/1 100\nB 20/1 100\n");
  EXPECT_EQ(clusters(files + days), wanted);

  folder.write("a.cas", "A 9 1/2/03\nB 1 2002/1/1\n");
  const std::string years =
      files + "analysis: retrospective\nperiod: {from: 2001, to: 2004, step: 1 month}";
  const Finished either = run(years);
  EXPECT_EQ(either.results()["clusters"][0]["start"], "2001-02-01");
  EXPECT_THAT(either.err, HasSubstr("'1/2/03' is read as 2001-02-03, with the year first"));
  folder.write("a.pop", "A 2002 100\nB 2002 100\n");
  EXPECT_EQ(clusters(years, "--set data.date_order=month_first")[0]["start"], "2003-01-01");
  EXPECT_EQ(clusters(years, "--set data.date_order=day_first")[0]["start"], "2003-02-01");

  folder.write("t.csv", "id,x,cases,population,date\nA,0,8,100,20/01/02\nB,1,2,100,20/01/01\n");
  expect_refusal(run(table + days), "day_first, month_first or year_first");
  EXPECT_EQ(clusters(table + days, "--set data.date_order=year_first")[0]["start"], "2020-01-02");
}

TEST_F(ScanDriver, IntervalsCountBackAndDurationsRoundDown) {
  folder.write("a.cas", "A 9 2020/1/1\nB 1 2020/3/31\n");
  folder.write("a.pop", "A 2020 100\nB 2020 101\n");
  const std::string input =
      files + "analysis: retrospective\nperiod: {from: 2020, to: 2020-03, step: ";
  EXPECT_EQ(clusters(input + "4 weeks}")[0]["end"], "2020-02-04");
  EXPECT_EQ(clusters(input + "month}")[0]["end"], "2020-01-31");
  for (const auto& [limit, windows] :
       {std::pair{"66%", 3}, {"67%", 5}, {"60 days", 5}, {"59 days", 3}}) {
    EXPECT_EQ(
        run(input + "1 month}\nwindow: {max_duration: " + limit + "}").results()["time_windows"],
        windows)
        << limit;
  }
}

TEST_F(ScanDriver, OnlySatscansRoundingLeavesOutAWindowAtTheLimit) {
  const std::string months =
      "analysis: retrospective\nperiod: {from: 2020, to: 2020-03, step: month}";
  folder.write("a.cas", "A 9 2020/1/1\nB 1 2020/3/31\n");
  const Finished rounded = run(files + months);
  EXPECT_THAT(rounded.results()["clusters"], testing::IsEmpty());
  EXPECT_THAT(rounded.err, HasSubstr("a window that holds exactly max_population_fraction"));
  folder.write("t.csv", "id,x,cases,population,date\nA,0,9,100,2020-01\nB,1,1,100,2020-03\n");
  EXPECT_EQ(clusters(table + months)[0]["members"], Json{"A"});
}

TEST_F(ScanDriver, ATableMayLeaveOutDatesOnlyIfPopulationsAreConstant) {
  const std::string rows =
      "id,x,cases,population,date\nA,0,8,100,2020-01-02\nB,1,2,100,2020-01-01\n";
  folder.write("t.csv", rows + "B,1,2,100,2020-01-03\n");
  EXPECT_NEAR(clusters(table + days)[0]["expected"], 2, 1e-9);
  folder.write("t.csv", rows + "B,1,2,150,2020-01-03\n");
  expect_refusal(run(table + days), "t.csv:2: populations change over time");
}

TEST_F(ScanDriver, ARowsPopulationIsItsDenominator) {
  folder.write("t.csv",
               "id,x,date,cases,population\na,0,2001,10,100\na,0,2002,100,1000\na,0,2003,10,100\n"
               "b,1,2001,200,2000\nb,1,2002,200,2000\nb,1,2003,200,2000\n");
  const std::string yearly = "model: poisson\nanalysis: retrospective\ndata: {file: t.csv, x: x}\n";
  EXPECT_TRUE(clusters(yearly + "period: {from: 2001, to: 2003, step: 1 year}").empty());
  EXPECT_THAT(run(yearly + "period: {from: 2000-12-01, to: 2003, step: 1 year}").err,
              HasSubstr("not a whole number of steps"));
}

TEST_F(ScanDriver, NotesWhatCouldMakeOrHideACluster) {
  folder.write("a.pop", "A 2010 100\nA 2010 900\nB 2010 100\nB 2030 100\n");
  const std::string notes = run(files).err;
  for (const char* note :
       {"1 rows of population repeat", "1 locations lack a census", "'A' alone passes"}) {
    EXPECT_THAT(notes, HasSubstr(note));
  }
}

TEST_F(ScanDriver, AdjustsOnlyForCovariatesThatAreNamed) {
  folder.write("a.pop", "A 2020 90 old\nA 2020 10 young\nB 2020 10 old\nB 2020 90 young\n");
  folder.write("a.cas", "A 18 old\nB 2 old\n");
  EXPECT_THAT(run(files).err, HasSubstr("a.pop: the last column is not adjusted for"));
  EXPECT_THAT(numbers("locations.csv", "expected"),
              testing::Pointwise(testing::DoubleNear(1e-9), {10, 10}));
  run(files, "--set data.covariates=[age]");
  EXPECT_THAT(numbers("locations.csv", "expected"),
              testing::Pointwise(testing::DoubleNear(1e-9), {18, 2}));
}

TEST_F(ScanDriver, CentresComeFromAGridOrItsFile) {
  const std::string input =
      "model: bernoulli\ndata: {x: x, values: {x: [0, 1, 3, 8], y: [0, 0, 0, 2], cases: [2, 2, 1, "
      "0], "
      "controls: [0, 0, 3, 4]}, centers: ";
  const Json wanted = clusters(input + "{grid: [3, 2]}}");
  EXPECT_EQ(wanted[0]["members"], Json({"1", "2"}));
  folder.write("a.grd", "0 0\n0 2\n4 0\n4 2\n8 0\n8 2\n");
  EXPECT_EQ(clusters(input + "a.grd}"), wanted);
}

TEST_F(ScanDriver, BadFilesExitTwoWithTheirLine) {
  for (const auto& [content, message] :
       Pairs{{"A 1 2020/1/1\n\nC 1 2020/1/1", "a.cas:3: the location 'C' is not in a.geo"},
             {"A 1 2020/1/1\nB -1 2020/1/1", "a.cas:2: "},
             {"A 1.5 2020/1/1", "a.cas:1: "},
             {"A 0 2020/1/1", "a.cas: "},
             {"A 1 2020/1/4", "a.cas:1: the date '2020/1/4' is outside the period, 2020-01-01 to"},
             {"A 1 2020/1", "a.cas:1: the date '2020/1' is too coarse"},
             {"A 1 2020/2/30", "a.cas:1: '2020/2/30' is not a date"},
             {"id cases date\nA 1 2020/1/1",
              "a.cas:1: 'cases' is not a number; SaTScan's files have no header"},
             {"Fever cases\nA 1 2020/1/1", "a.cas:2: this row has 3 fields, but line 1 has 2"},
             {"A,1,2020/1/1", "a.cas:1: expected 2 to 1000 fields between spaces or tabs"},
             {"A 0 0\nB 1 0\nA 2 0", "a.geo:3: the location 'A' is repeated"},
             {"A 2020 100\nB 2020 -1", "a.pop:2: "}}) {
    const std::string name = message.substr(0, 5);
    const std::string before = read_file(folder / name);
    folder.write(name, content);
    expect_refusal(run(files + days), message);
    folder.write(name, before);
  }
  folder.write("a.pop", "A 2020 100\n");
  expect_refusal(run(files + days), "a.cas:4: ");
  folder.write("t.csv", "id,x,cases,population\nA,0,1,5\nA,0,1,5\n");
  expect_refusal(run(table), "t.csv:3: the location 'A' is repeated");
}

TEST_F(ScanDriver, BadKeysExitTwo) {
  for (const auto& [setting, message] :
       Pairs{{"data.coordinate_system=", "the key 'coordinate_system' is missing"},
             {"period=", "this needs the key 'period'"},
             {"period.step=fortnight", "expected a whole number of days"},
             {"period.to=2019", "ends before it starts"},
             {"window.max_duration=2", "must both have a unit"},
             {"window.max_duration=10%", "shorter than one step"},
             {"window.min_duration=2days", "longer than max_duration"},
             {"data.covariates=[age]", "a.pop:1: expected 1 covariates"},
             {"data.centers.grid=[3]", "expected 2 numbers"},
             {"satscan_version=new", "expected a version"}}) {
    expect_refusal(run(files + days, "--set " + setting), message);
  }
}

TEST_F(ScanDriver, RefusesWhatTheModelWouldNotRead) {
  folder.write("t.csv", "x,y,cases,population\n0.1,0.1,50,9\n0.2,0.1,1,9\n0.9,0.9,1,9\n");
  expect_refusal(run(table, "--set data.value=cases"), "normal models have values");
  const auto points = [](const std::string& east) {
    return "model: continuous_poisson\ndata: {file: t.csv, x: x, region: ['x>0, y>0, y<1, x<" +
           east + "']}";
  };
  EXPECT_EQ(run(points("1")).results()["cases"], 3);
  expect_refusal(run(points("1"), "--set data.cases=cases"), "takes each point as one case");
  expect_refusal(run(points("1e400")), "expected an inequality");
}

TEST_F(ScanDriver, SeasonsByMonthAreCalendarMonths) {
  folder.write("t.csv", "date,cases\n2020-02-10,50\n2020-06-20,3\n");
  const std::string input =
      "model: poisson\nanalysis: seasonal\ndata: {file: t.csv}\nperiod: {step: 1 month, ";
  EXPECT_EQ(clusters(input + "from: 2020-01-01, to: 2020-12-31}")[0]["start"], "02-01");
  for (const char* period :
       {"from: 2020-01-15, to: 2020-12-31}", "from: 2020-01-15, to: 2021-01-14}"})
    expect_refusal(run(input + period), "needs a period of whole calendar months");
}

TEST_F(ScanDriver, AParameterFileIsRefusedBySettingAndLine) {
  for (const auto& [line, message] :
       Pairs{{"UseMetaLocationsFile=y", "'UseMetaLocationsFile': sheaf lacks"},
             {"IncludeClusters=2", "'IncludeClusters': sheaf lacks"},
             {"TimeTrendAdjustmentType=5", "'TimeTrendAdjustmentType': sheaf lacks '5'"},
             {"CaseFile3=b.cas", "'CaseFile3': sheaf does not know"},
             {"ModelType=1", "the setting 'ModelType' is repeated"},
             {"MonteCarloReps=many", "'MonteCarloReps': significance.replicates: expected"}}) {
    folder.write("s.prm", parameters + line);
    expect_refusal(run_sheaf(folder, "check s.prm"), "s.prm:17: " + message);
  }
  folder.write("s.prm", parameters + "PValueReportType=1\nVersion=\"9.4.4\"");
  const Json input = run_sheaf(folder, "run s.prm --json --set rates=both").json()["input"];
  EXPECT_EQ(input["significance"]["early_stop"], false);
  EXPECT_EQ(input["satscan_version"], "9.4.4");
  EXPECT_EQ(input["rates"], "both");
}

TEST_F(ScanDriver, ParsersSurviveMutation) {
  std::mt19937 random(6);
  for (int round = 0; round < 300; ++round) {
    thrown_by<formats::InputError>(
        [&] { formats::detail::read_satscan_file(folder.write("f", mutate(cases, random)), 2); });
    thrown_by<input::Error>(
        [&] { input::load_satscan_parameters(folder.write("f", mutate(parameters, random))); });
    for (const char* date : {"2001-11-03", "25/12/99", "Nov 3, 2001"}) {
      thrown_by<std::invalid_argument>([&] {
        const auto [first, last] = formats::detail::parse_date(
            mutate(date, random), {formats::DateOrder::day_first, {{1990, 2010}}});
        EXPECT_THAT(last - first, testing::AllOf(testing::Ge(0), testing::Lt(366)));
      });
    }
  }
}

TEST_F(ScanDriver, ALocationWithoutAnIdHasItsRowsNumber) {
  folder.write("t.csv", "x,cases,population\n0,1,100\n1,NA,100\n2,30,100\n3,1,100\n4,1,100\n");
  const Json results = run(table).results();
  EXPECT_EQ(results["dropped_rows"], 1);
  EXPECT_EQ(results["clusters"][0]["members"], Json{"3"});
  EXPECT_EQ(clusters(table, "--set data.rows.from=3")[0]["members"], Json{"3"});
  folder.write("u.csv", "x,cases,population\n5,,100\n6,900,100\n");
  EXPECT_EQ(clusters(table, "--set data.file=[t.csv,u.csv]")[0]["members"], Json{"7"});
}

TEST_F(ScanDriver, SaysThatASpatialScanUsesNoDuration) {
  EXPECT_THAT(run(files + "window: {max_duration: 2 days}").err,
              HasSubstr("durations are not used"));
}

TEST_F(ScanDriver, IdsInAnotherEncodingAreRefused) {
  folder.write("a.geo", "A 0 0\nB 1 0\nM\xFCn 2 0\n");
  expect_refusal(run(files), "a.geo:3: this is not UTF-8");
}

TEST_F(ScanDriver, AResultNeverReplacesTheInput) {
  const std::string mine = "x,cases,population\n0,1,100\n1,9,100\n";
  folder.write("locations.csv", mine);
  expect_refusal(run(table, "--set data.file=locations.csv --output ."),
                 "locations.csv: a result of this name would replace it");
  EXPECT_EQ(read_file(folder / "locations.csv"), mine);
}

}  // namespace
}  // namespace sheaf::test
