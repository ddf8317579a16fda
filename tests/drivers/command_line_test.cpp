#include <chrono>
#include <csignal>
#include <set>
#include <thread>

#include <gmock/gmock.h>

#include "sheaf/solvers/space.hpp"
#include "support/program.hpp"

namespace sheaf::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using Names = std::set<std::string>;

Names names_in(const fs::path& folder) {
  Names names;
  for (const auto& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

class CommandLine : public testing::Test {
 protected:
  CommandLine() {
    folder.write("case/in.yaml",
                 "problem: linear\nmatrix: {generate: {stencil: {grid: [30, 30]}}}\nrhs: "
                 "{solution: ones}\nsolver: {method: cg}\n");
  }
  Finished sheaf(const std::string& arguments) { return run_sheaf(folder, arguments); }

  Folder folder;
  const Names results{"report.html", "solution.mtx", "summary.json"};
};

TEST_F(CommandLine, RunWritesASummaryAndAReportBesideTheInput) {
  const Finished run =
      sheaf("run case/in.yaml --json --threads 1 --space openmp --set solver.tolerance=1e-10");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.err, "");
  EXPECT_EQ(names_in(folder / "case/out"), results);
  EXPECT_EQ(run.out, read_file(folder / "case/out/summary.json"));
  const auto summary = run.json();
  EXPECT_EQ(summary["format_version"], 1);
  EXPECT_EQ(summary["problem"], "linear");
  EXPECT_EQ(summary["execution"]["threads"], 1);
  EXPECT_EQ(summary["execution"]["space"], "openmp");
  EXPECT_EQ(summary["input"]["solver"]["preconditioner"], "jacobi");
  EXPECT_LE(summary["results"]["relative_residual"], 1e-10);
  for (const char* phase : {"read", "setup", "solve", "write"})
    EXPECT_GE(summary["timings"].at(phase), 0);
  const std::string page = read_file(folder / "case/out/report.html");
  EXPECT_THAT(page, HasSubstr("<polyline"));
  EXPECT_THAT(page, HasSubstr("data:image/png"));
  EXPECT_THAT(page, testing::Not(HasSubstr("http")));
}

TEST_F(CommandLine, FlagsOverrideTheInput) {
  const Finished run =
      sheaf("run --set execution.threads=2 case/in.yaml --threads 3 --output there --quiet");
  EXPECT_EQ(run.out + run.err, "");
  EXPECT_EQ(nlohmann::json::parse(read_file(folder / "there/summary.json"))["execution"]["threads"],
            3);
}

TEST_F(CommandLine, ResultsGoBesideEveryKindOfInputUnlessAFlagMakesTheSection) {
  folder.write("case/a.inp", read_file(SHEAF_SOURCE_DIR "/inputs/fem/strip.inp"));
  folder.write("case/a.geo", "A 0 0\nB 1 0\nC 5 0\n");
  folder.write("case/a.cas", "A 9\nB 1\nC 2\n");
  folder.write("case/a.pop", "A 2024 90\nB 2024 80\nC 2024 99\n");
  folder.write("case/a.prm",
               "CaseFile=a.cas\nPopulationFile=a.pop\nCoordinatesFile=a.geo\nCoordinatesType=0\n"
               "PrecisionCaseTimes=0\nStartDate=2024/1/1\nEndDate=2024/12/31\nAnalysisType=1\n"
               "ModelType=0\nMonteCarloReps=9\nResultsFile=r.txt\n");
  for (const auto& [arguments, out] : {std::pair{"case/a.inp", "case/out"},
                                       {"case/a.prm", "case/out"},
                                       {"case/in.yaml --set solver.tolerance=1e-6", "case/out"},
                                       {"case/in.yaml --set output.matrix=true", "out"},
                                       {"case/in.yaml --set 'output={matrix: true}'", "out"}}) {
    const Finished run = sheaf(arguments);
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_TRUE(fs::exists(folder / out / "summary.json")) << arguments;
    fs::remove_all(folder / out);
  }
  ASSERT_EQ(sheaf("case/in.yaml --set 'output={directory: here}'").status, 0);
  EXPECT_EQ(names_in(folder / "here"), results);
}

TEST_F(CommandLine, CheckPrintsSizesAndWritesNothing) {
  const Finished check = sheaf("check case/in.yaml");
  EXPECT_EQ(check.status, 0);
  EXPECT_THAT(check.out, testing::ContainsRegex("rows +900\n(.|\n)*memory_bytes +70.3 KiB"));
  EXPECT_EQ(names_in(folder / "case"), Names{"in.yaml"});
}

TEST_F(CommandLine, BadUsageExitsTwoAndLeavesNoFolder) {
  std::vector<std::pair<std::string, std::string>> cases{
      {"", "Usage"},
      {"solve", "solve"},
      {"run", "input is required"},
      {"run none.yaml", "none.yaml: cannot be read"},
      {"none.inp.gz", "none.inp.gz: cannot be read"},
      {"run case/in.yaml --threads 0",
       "--threads: execution.threads: expected a whole number from 1"},
      {"run case/in.yaml --space gpu", "one of auto, openmp, cuda"},
      {"run case/in.yaml --set solver", "expected key.path=value"},
      {"run case/in.yaml --set solvr.method=cg",
       "--set solvr.method=cg: unknown key 'solvr'; did you mean 'solver'?"},
      {"run case/in.yaml --set 'rhs={file: b.mtx}'", "b.mtx: cannot be read"},
      {"init linaer", "did you mean 'linear'?"}};
  if (built_spaces().size() == 1)
    cases.emplace_back("run case/in.yaml --space cuda", "not built in");
  for (const auto& [arguments, message] : cases) {
    const Finished run = sheaf(arguments);
    EXPECT_EQ(run.status, 2) << arguments;
    EXPECT_THAT(run.err, HasSubstr(message));
  }
  EXPECT_EQ(names_in(folder / "case"), Names{"in.yaml"});
}

TEST_F(CommandLine, FailuresLeaveEarlierResultsAlone) {
  const std::string before = sheaf("run case/in.yaml --json").out;
  const Finished limit = sheaf("run case/in.yaml --set solver.max_iterations=2");
  EXPECT_EQ(limit.status, 3);
  EXPECT_THAT(limit.err, HasSubstr("iteration limit"));
  EXPECT_EQ(nlohmann::json::parse(
                read_file(folder / "case/out/failed/summary.json"))["results"]["converged"],
            false);
  fs::remove_all(folder / "case/out/failed");

  const Finished full = Program(folder, "run case/in.yaml --space openmp", "ulimit -f 8;").wait();
  EXPECT_EQ(full.status, 1);
  EXPECT_THAT(full.err, HasSubstr("cannot write solution.mtx"));
  EXPECT_THAT(sheaf("run case/in.yaml --output case/in.yaml/out").err,
              HasSubstr("cannot write to the output folder"));

  Program slow(folder, "run case/in.yaml --set matrix.generate.stencil.grid=[3000000]");
  wait_until(
      [&] { return names_in(folder / "case/out") != results; });  // until it stages its files
  slow.signal(SIGINT);
  std::this_thread::sleep_for(std::chrono::microseconds(200));
  slow.signal(SIGINT);  // as `timeout` does
  const Finished stopped = slow.wait();
  EXPECT_EQ(stopped.status, 1);
  EXPECT_THAT(stopped.err, HasSubstr("interrupted"));

  EXPECT_EQ(names_in(folder / "case/out"), results);
  EXPECT_EQ(read_file(folder / "case/out/summary.json"), before);
}

TEST_F(CommandLine, InfoListsEverySpace) {
  const Finished info = sheaf("info");
  for (const Space space : built_spaces())
    EXPECT_THAT(info.out, HasSubstr("space " + to_string(space)));
  EXPECT_THAT(info.out, testing::ContainsRegex("Kokkos +[45]\\."));
}

TEST_F(CommandLine, EveryExampleAndEveryStarterRuns) {
  int examples = 0;
  for (const auto& problem : fs::directory_iterator(SHEAF_SOURCE_DIR "/inputs")) {
    if (problem.path().filename() == "scaling") continue;  // studies, which scale_test.cpp runs
    std::vector<fs::path> files{
        folder.write("starter.yaml", sheaf("init " + problem.path().filename().string()).out)};
    for (const auto& entry : fs::directory_iterator(problem)) {
      if (entry.path().extension() == ".yaml") files.push_back(entry);
    }
    for (const fs::path& file : files) {
      const Finished run = sheaf("run '" + file.string() + "' --output example");
      EXPECT_EQ(run.status, 0) << file << run.err;
      ++examples;
    }
  }
  EXPECT_GT(examples, 3);
}

TEST_F(CommandLine, TheKeyReferenceIsCurrent) {
  EXPECT_TRUE(sheaf("keys").out == read_file(SHEAF_SOURCE_DIR "/docs/keys.md"))
      << "run: sheaf keys > docs/keys.md";
}

}  // namespace
}  // namespace sheaf::test
