// A parameter file's inputs of other layouts, and the files that it asks for.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sheaf/formats/satscan/detail/dbase.hpp"
#include "support/same_results.hpp"
#include "support/scan_runs.hpp"

namespace sheaf::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using testing::HasSubstr;
using testing::Not;

const std::string settings =
    "CoordinatesFile=a.geo\nCoordinatesType=0\nPrecisionCaseTimes=3\nStartDate=2020/1/1\n"
    "EndDate=2020/1/"
    "4\nAnalysisType=4\nModelType=2\nTimeAggregationUnits=3\nTimeAggregationLength=1\n"
    "MonteCarloReps=99\nMostLikelyClusterEachCentroidASCII=y\n";

class ScanFiles : public ScanRuns, public testing::Test {
 protected:
  ScanFiles() {
    folder.write("a.geo", "A 0 0\nB 1 0\nC 5 0\n7 9 1\n");
    folder.write("a.cas", "A 6 2020/1/4\nB 3 2020/1/1\nC 4 2020/1/2\n7 5 2020/1/3\n");
  }

  Finished run_with(const std::string& more, const std::string& flags = "") {
    folder.write("s.prm", settings + more);
    return run_sheaf(folder, "s.prm --json " + flags);
  }
  Json clusters_with(const std::string& more) {
    const Finished done = run_with(more);
    EXPECT_EQ(done.status, 0) << done.err;
    return done.status == 0 ? done.results()["clusters"] : Json();
  }
};

TEST_F(ScanFiles, TheImportWizardsLayoutsGiveTheSameClusters) {
  const Json wanted = clusters_with("CaseFile=a.cas");
  ASSERT_EQ(wanted.at(0)["observed"], 6);
  const std::string csv =
      "CaseFile=a.csv\nCaseFile-SourceType=0\nCaseFile-SourceGrouper=\"\nCaseFile-SourceSkip=1\n"
      "CaseFile-SourceFirstRowHeader=y\n";
  for (const char mark : {',', '\t'}) {
    std::string text = fmt::format("A title\r\nnote{0}day{0}place\r\n", mark);
    for (const auto& [id, count, day] :
         {std::tuple{"A", 6, 4}, {"B", 3, 1}, {"C", 4, 2}, {"7", 5, 3}}) {
      for (int k = 0; k < count; ++k)
        text += fmt::format("\"a{0} \"\"b\"\"\"{0}1/{1}/2020{0} {2}\r\n{0}{0}\r\n", mark, day, id);
    }
    folder.write("a.csv", text);
    EXPECT_EQ(
        clusters_with(fmt::format(
            "{}CaseFile-SourceDelimiter={}\nCaseFile-SourceFieldMap=3,oneCount,2", csv, mark)),
        wanted);
  }
  expect_refusal(
      run_with(csv + "CaseFile-SourceDelimiter=\t\nCaseFile-SourceFieldMap=4,oneCount,2"),
      "a.csv:3: the layout takes column 4, but this row has 3");

  const std::vector<formats::detail::DbaseField> fields{
      {"DAY", 'D', 8}, {"N", 'N', 4, 2}, {"ID", 'C', 2}};
  const std::vector<std::string> records{"202001046.00A ", "202001013.00B ", "202001024.00C ",
                                         "202001035.007 "};
  const std::string table = formats::detail::dbase_file(fields, records);
  const std::string dbase = "CaseFile=a.dbf\nCaseFile-SourceType=1\nCaseFile-SourceFieldMap=3,2,1";
  folder.write("a.dbf", table);
  EXPECT_EQ(clusters_with(dbase), wanted);
  folder.write("a.dbf", table.substr(0, table.size() - 5));
  expect_refusal(run_with(dbase), "a.dbf:4: this is not a whole dBase file");
}

TEST_F(ScanFiles, RelaxedChecksLeaveRowsOutAndSaySo) {
  const Json wanted = clusters_with("CaseFile=a.cas");
  folder.write("b.cas", read_file(folder / "a.cas") + "Z 9 2020/1/4\nA 9 2019/12/31\n");
  expect_refusal(run_with("CaseFile=b.cas\nStudyPeriodCheckType=1"), "b.cas:5: the location 'Z'");
  expect_refusal(run_with("CaseFile=b.cas\nGeographicalCoordinatesCheckType=1"),
                 "b.cas:6: the date");
  const Finished done =
      run_with("CaseFile=b.cas\nStudyPeriodCheckType=1\nGeographicalCoordinatesCheckType=1");
  EXPECT_EQ(done.results()["clusters"], wanted);
  EXPECT_THAT(done.json()["notes"].dump(), HasSubstr("outside the period"));
  EXPECT_THAT(done.json()["notes"].dump(), HasSubstr("not in a.geo"));
}

TEST_F(ScanFiles, AFurtherSetsFaultHasItsOwnFileAndLine) {
  folder.write("b.cas", "A 1 2020/1/4\n\nB -1 2020/1/1\n");
  expect_refusal(run_with("CaseFile=a.cas\nCaseFile2=b.cas"),
                 "b.cas:3: in data set 2, the count is negative");
}

TEST_F(ScanFiles, AllRefusalsComeAtOnce) {
  const Finished done = run_with(
      "CaseFile=a.cas\nPerformStandardDrilldown=y\nPerformPowerEvaluation=y\nColour="
      "red\nPValueReportType=9");
  for (const char* line : {":13: 'PerformStandardDrilldown'", ":14: 'PerformPowerEvaluation'",
                           ":15: 'Colour'", ":16: 'PValueReportType'"})
    expect_refusal(done, line);
}

TEST_F(ScanFiles, ResultsGoWhereTheFileSaysAndLoseNothing) {
  fs::create_directory(folder / "res");
  folder.write("res/r.txt", "last year's");
  const std::string asked = "CaseFile=a.cas\nResultsFile=res\\r.txt\n";
  EXPECT_THAT(run_with(asked).err, HasSubstr("r.txt.before-sheaf"));
  EXPECT_EQ(read_file(folder / "res/r.txt.before-sheaf"), "last year's");
  EXPECT_THAT(read_file(folder / "res/r.txt"), HasSubstr("1.Location IDs included.: A\n"));
  EXPECT_THAT(read_file(folder / "res/r.txt"), HasSubstr("  Recurrence interval...: "));
  EXPECT_THAT(read_file(folder / "res/r.col.txt"), testing::StartsWith("1    "));  // no headers
  EXPECT_TRUE(fs::exists(folder / "out/clusters.csv"));

  // Its own are replaced, unless someone has changed them.
  EXPECT_THAT(run_with(asked).err, Not(HasSubstr("before-sheaf")));
  folder.write("res/r.col.txt", "annotated");
  EXPECT_EQ(run_with(asked).status, 0);
  EXPECT_EQ(read_file(folder / "res/r.col.txt.before-sheaf"), "annotated");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "res"), {}), 4);

  fs::remove_all(folder / "res");
  fs::create_directory(folder / "res");
  EXPECT_EQ(run_with(asked, "--output other").status, 0);
  EXPECT_TRUE(fs::exists(folder / "other/r.col.txt"));
  EXPECT_TRUE(fs::is_empty(folder / "res"));
}

TEST_F(ScanFiles, APathThatCannotBeUsedPutsThemInOut) {
  const std::string cases = read_file(folder / "a.cas");
  for (const auto& [path, cause, table] :
       {std::tuple{"C:\\Users\\me\\w.txt", "Windows path", "out/w.col.txt"},
        {"nowhere/n.txt", "no folder", "out/n.col.txt"},
        {"a.cas", "would replace an input", "out/a.col.txt"}}) {
    const Finished done = run_with(std::string("CaseFile=a.cas\nResultsFile=") + path);
    EXPECT_EQ(done.status, 0);
    EXPECT_THAT(done.err, HasSubstr(cause));
    EXPECT_TRUE(fs::exists(folder / table));
  }
  EXPECT_EQ(read_file(folder / "a.cas"), cases);
}

TEST_F(ScanFiles, ATableGivesWhatSatscansFilesGive) {
  folder.write("v.cas", "A 1 3 0\nA 2 2 0\nB 1 9 1\nC 2 20 0\nC 1 14 1\n7 3 17 0\n");
  const std::string rows =
      "id,x,y,cases,value,censored\nA,0,0,1,3,0\nA,0,0,2,2,0\nB,1,0,1,9,1\nC,5,0,2,20,0\nC,5,0,1,"
      "14,1\n7,9,1,3,17,0\n";
  folder.write("v.csv", rows);
  const Json wanted = clusters(
      "model: exponential\ndata: {cases: v.cas, coordinates: a.geo, coordinate_system: cartesian}");
  EXPECT_NEAR(wanted.at(0)["expected"], 8.0 * 7 / 121, 1e-12);
  EXPECT_EQ(clusters("model: exponential\ndata: {file: v.csv, x: x}"), wanted);
  expect_refusal(
      run("model: normal\ndata: {cases: v.cas, coordinates: a.geo, coordinate_system: cartesian}"),
      "v.cas:1: expected an id, a count and a value");
  expect_refusal(run("model: ordinal\ndata: {file: v.csv, x: x}\nwindow: {isotonic: true}"),
                 "window.isotonic: this needs");
}

TEST_F(ScanFiles, ASeasonRunsOverTheNewYear) {
  std::string table = "date,cases\n";
  for (int month = 0; month < 36; ++month)
    table += fmt::format("{}-{:02},{}\n", 2021 + month / 12, month % 12 + 1,
                         (month + 1) % 12 < 2 ? 12 : 2);
  folder.write("m.csv", table);
  const Json best = clusters(
                        "model: poisson\nanalysis: seasonal\ndata: {file: m.csv}\nperiod: {from: "
                        "2021, to: 2023, step: 1 month}")
                        .at(0);
  EXPECT_EQ(best["start"], "12-01");
  EXPECT_EQ(best["end"], "01-31");
  EXPECT_EQ(best["observed"], 72);
  EXPECT_NEAR(best["expected"], 132 * 62 / 365.0, 1e-9);
  EXPECT_THAT(read_file(folder / "out/report.html"), HasSubstr("Cluster 1 over time"));
}

TEST(ScanOnRanks, EveryKindIsThatOfOneRank) {
  SHEAF_NEEDS_MPI();
  const Folder folder;
  const auto example = [](const char* name) {
    return fmt::format("{}/inputs/scan/{} ", SHEAF_SOURCE_DIR, name);
  };
  for (const std::string& arguments :
       {example("ellipses.yaml"), example("survival.yaml") + "--set iterations=true",
        example("points.yaml"), example("roads.yaml"),
        example("outbreak.yaml") + "--set analysis=retrospective --set window.shape=ellipse",
        example("districts.yaml") + "--set window.isotonic=true"})
    EXPECT_FALSE(expect_same_on_ranks(folder, arguments, {3})["results"]["clusters"].empty());
}

}  // namespace
}  // namespace sheaf::test
