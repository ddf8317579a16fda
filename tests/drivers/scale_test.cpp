// Running studies. What is derived from their times is in scale_merge_test.cpp.

#include <chrono>
#include <csignal>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/auxv.h>

#include "sheaf/solvers/space.hpp"
#include "support/program.hpp"

namespace sheaf::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::HasSubstr;

class Scale : public testing::Test {
 protected:
  Scale() {
    folder.write("case/in.yaml",
                 "problem: linear\nmatrix: {generate: {stencil: {grid: [20, 20]}}}\n"
                 "rhs: {solution: ones}\nexecution: {space: openmp, threads: 1}\n");
  }

  void write_study(const std::string& keys) {
    folder.write("case/study.yaml", "input: in.yaml\nwarmup: 0\nrepeats: 1\nceilings: no\n" + keys);
  }

  Finished scale(const std::string& keys, const std::string& flags = "") {
    write_study(keys);
    return run_sheaf(folder, "scale case/study.yaml --json " + flags);
  }

  /// Starts a study whose second point waits on a launcher, and ends it there with a signal.
  Finished interrupt(int signal) {
    fs::remove(folder / "started");
    folder.write("hold", "");
    write_study(
        "sweep: {execution.ranks: [1, 2]}\n"
        "launcher: [sh, -c, 'touch started; test -e hold && exec sleep 60; exit 7']\n");
    Program study(folder, "scale case/study.yaml");
    wait_until([&] { return fs::exists(folder / "started"); });
    study.signal(signal);
    fs::remove(folder / "hold");
    return study.wait();
  }

  Folder folder;
  const fs::path out = folder / "case/out/study";
};

TEST_F(Scale, SweepsMultiplyAndAListOfThemAdds) {
  const Finished run = scale(
      "set: {solver: {tolerance: 1e-6}}\nsweep:\n"
      "  - {execution.threads: [1, 2], matrix.storage: [csr, half_band]}\n"
      "  - {execution.threads: [2, 3], matrix.storage: csr}\n",
      "--set repeats=2 --set solver.preconditioner=none");
  ASSERT_EQ(run.status, 0) << run.err;
  const json study = run.json();
  std::string points;
  for (const json& point : study["points"]) {
    points += point["threads"].dump() + point["results"]["storage"].get<std::string>() + " ";
    EXPECT_EQ(point["runs"].size(), 2);
    EXPECT_EQ(point["input"]["solver"]["tolerance"], 1e-6);
    EXPECT_EQ(point["results"]["preconditioner"], "none");
  }
  EXPECT_EQ(points, "1csr 1half_band 2csr 2half_band 3csr ");
  EXPECT_EQ(study["agreement"]["compared"], 3);
  EXPECT_EQ(study["agreement"]["agree"], true);
  EXPECT_TRUE(study["machines"][0]["build"].contains("Kokkos"));
  EXPECT_EQ(run.out, read_file(out / "scaling.json"));
  std::vector<std::string> files;
  for (const auto& entry : fs::directory_iterator(out)) files.push_back(entry.path().filename());
  EXPECT_THAT(
      files, testing::UnorderedElementsAre("scaling.json", "scaling.csv", "report.html", "time.svg",
                                           "phases.svg", "speedup.svg", "efficiency.svg",
                                           "bandwidth.svg", "flops.svg", "memory.svg"));
}

TEST_F(Scale, KeysMoveTogether) {
  const Finished run = scale(
      "scaling: weak\nsweep:\n  together:\n    execution.threads: [1, 2]\n"
      "    matrix.generate.stencil.grid: [[10, 10], [10, 20]]\n");
  ASSERT_EQ(run.status, 0) << run.err;
  const json points = run.json()["points"];
  ASSERT_EQ(points.size(), 2);
  EXPECT_EQ(points[1]["threads"], 2);
  EXPECT_EQ(points[1]["derived"]["size"], 200);
  EXPECT_DOUBLE_EQ(
      points[1]["derived"]["efficiency"].get<double>(),
      points[0]["runs"][0]["total"].get<double>() / points[1]["runs"][0]["total"].get<double>());
}

TEST_F(Scale, CeilingsAreMeasuredInEachSpace) {
  const Finished run = scale("sweep: {execution.space: [openmp, cuda]}\n", "--set ceilings=true");
  ASSERT_EQ(run.status, 0) << run.err;
  const json study = run.json();
  ASSERT_EQ(study["machines"][0]["ceilings"].size(), built_spaces().size());
  for (const char* rate : {"bytes_per_second", "flops_per_second"}) {
    EXPECT_GT(study["machines"][0]["ceilings"][0][rate], 0);
    EXPECT_EQ(study["machines"][0]["ceilings"][0][rate],
              study["points"][0]["derived"][rate + std::string("_ceiling")]);
  }
  if (built_spaces().size() == 1) {
    EXPECT_THAT(study["points"][1].value("failure", ""), HasSubstr("study.yaml:5"));
    EXPECT_THAT(study["points"][1].value("failure", ""), HasSubstr("not built in"));
  }
}

TEST_F(Scale, AFailedPointIsRecordedAndTheStudyGoesOn) {
  const Finished run = scale(
      "sweep:\n  - solver.max_iterations: 2\n  - matrix.generate: [{band: {rows: 1e9, "
      "half_bandwidth: 5000}}]\n  - solver.max_iterations: 500\n");
  ASSERT_EQ(run.status, 0) << run.err;
  const json points = run.json()["points"];
  EXPECT_THAT(points[0].value("failure", ""), HasSubstr("iteration limit"));
  EXPECT_THAT(points[1].value("failure", ""), HasSubstr("memory"));
  EXPECT_EQ(points[2]["results"]["converged"], true);
  for (const char* file : {"scaling.csv", "report.html"})
    EXPECT_THAT(read_file(out / file), HasSubstr("iteration limit"));

  const Finished slow =
      scale("time_limit: 0.05\nsweep: {matrix.generate.stencil.grid: [[300000]]}\n");
  EXPECT_EQ(slow.status, 1);
  EXPECT_THAT(slow.err, HasSubstr("passed the time limit of 0.05 s"));
  EXPECT_FALSE(fs::exists(out / "time.svg"));
}

TEST_F(Scale, AFaultAnywhereStopsItBeforeTheFirstRun) {
  folder.write("case/bad.mtx", "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 x\n");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "the key 'sweep' is missing"},
      {"sweeps: {}", "study.yaml:5: unknown key 'sweeps'; did you mean 'sweep'?"},
      {"sweep:\n  solver.tolerence: [1]", "study.yaml:6: unknown key 'tolerence' in solver"},
      {"sweep:\n  execution.threads:\n  - 1\n  - 0", "study.yaml:8: execution.threads: expected"},
      {"sweep: {execution.ranks: [1, two]}", "execution.ranks: expected a whole number"},
      {"sweep: {execution.space: [openmp, gpu]}", "one of auto, openmp, cuda"},
      {"sweep: {execution: {threads: [1, 2]}}", "write a key with dots"},
      {"sweep: {execution.threads: []}", "expected a value"},
      {"sweep: {together: {execution.threads: [1, 2], rhs.seed: [1]}}", "move together"},
      {"scaling: weak\nsweep: {execution.threads: [1, 2]}", "under 'together'"},
      {"scaling: size\nsweep: {matrix.storage: [csr, auto]}", "needs a swept key with numbers"},
      {"size: rhs.seed\nsweep: {rhs.seed: [2]}", "this is for 'scaling: weak'"},
      {"set: {rhs.seed: 1}\nsweep: {rhs.seed: [2]}", "would have no effect"},
      {"sweep: {a: &t [0, 1, 2, 3, 4, 5], b: *t, c: *t, d: *t}", "limit of 1000 points"},
      {"sweep: [{rhs.seed: 1}, {matrix: [{file: none.mtx}]}]", "case/none.mtx: cannot be read"},
      {"sweep: [{rhs.seed: 1}, {matrix: [{file: bad.mtx}]}]", "case/bad.mtx:3"}};
  for (const auto& [keys, message] : cases) {
    const Finished run = scale(keys);
    EXPECT_EQ(run.status, 2) << keys;
    EXPECT_THAT(run.err, HasSubstr(message));
    EXPECT_FALSE(fs::exists(folder / "case/out")) << keys;
  }
  EXPECT_THAT(run_sheaf(folder, "scale case/in.yaml").err, HasSubstr("expected a study"));
}

TEST_F(Scale, PathsStartFromWhereTheyWereWritten) {
  const std::string head = "%%MatrixMarket matrix array real general\n1 1\n";
  folder.write("case/a $b.mtx", "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2\n");
  folder.write("b.mtx", head + "4\n");
  const Finished run = scale("sweep: {matrix: [{file: a $b.mtx}]}\n", "--set 'rhs={file: b.mtx}'");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.json()["points"][0]["input"]["checksums"].size(), 2);
}

TEST_F(Scale, RanksStartThroughTheLauncher) {
  SHEAF_NEEDS_MPI();
  const Finished run = scale("sweep: {execution.ranks: [1, 2]}\n");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.json()["agreement"]["compared"], 1) << run.err;
  EXPECT_THAT(Program(folder, "scale case/study.yaml", "", 2).wait().err,
              HasSubstr("without mpirun"));

  const auto failure = [&](const std::string& launcher) {
    return scale("sweep: {execution.ranks: 2}\nlauncher: " + launcher).err;
  };
  EXPECT_THAT(failure("[./none]"), HasSubstr("cannot start ./none: No such file"));
  EXPECT_THAT(failure("[sh, -c, 'shift; exec \"$@\"']"), HasSubstr("started 1 ranks, not 2"));
  EXPECT_THAT(failure("[sh, -c, 'echo {threads} $0 $1 >&2; exit 9']"),
              HasSubstr("status 9: 1 -n 2"));
}

TEST_F(Scale, AnInterruptedStudyResumes) {
  SHEAF_NEEDS_MPI();
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    const Finished stopped = interrupt(signal);
    EXPECT_EQ(stopped.status, signal == SIGKILL ? -SIGKILL : 1);
    const json before = json::parse(read_file(out / "progress.json"));
    const Finished resumed = run_sheaf(folder, "scale case/study.yaml --json");
    EXPECT_THAT(resumed.err, HasSubstr("kept from the interrupted study"));
    EXPECT_EQ(resumed.json()["points"][0]["runs"], before["points"][0]["runs"]);
    EXPECT_EQ(resumed.json()["points"].size(), 2);
    EXPECT_FALSE(fs::exists(out / "progress.json"));
  }
}

TEST_F(Scale, PointsOfAnotherInputOrBuildAreNotKept) {
  SHEAF_NEEDS_MPI();
  const std::string head = "%%MatrixMarket matrix coordinate real general\n1 1 1\n";
  folder.write("case/a.mtx", head + "1 1 2\n");
  folder.write("case/in.yaml", "problem: linear\nmatrix: {file: a.mtx}\nrhs: {solution: ones}\n");
  interrupt(SIGTERM);
  auto progress = nlohmann::ordered_json::parse(read_file(out / "progress.json"));
  const auto kept = [&](const std::string& flags = "") {
    folder.write("case/out/study/progress.json", progress.dump());
    return run_sheaf(folder, "scale case/study.yaml " + flags).err.find("kept") !=
           std::string::npos;
  };
  EXPECT_FALSE(kept("--set solver.tolerance=1e-3"));
  folder.write("case/a.mtx", head + "1 1 3\n");
  EXPECT_FALSE(kept());
  folder.write("case/a.mtx", head + "1 1 2\n");
  EXPECT_TRUE(kept());
  progress["machines"][0]["build"]["checksum"] = "other";
  EXPECT_FALSE(kept());
}

TEST_F(Scale, APointIsAnotherOnceAFileThatItsDeckIncludesChanges) {
  folder.write("case/bar.inp",
               "*NODE\n1,0,0,0\n2,1,0,0\n3,0,1,0\n4,0,0,1\n*ELEMENT,TYPE=C3D4,ELSET=E\n1,1,2,3,4\n"
               "*MATERIAL,NAME=M\n*INCLUDE,INPUT=steel.inp\n*SOLID SECTION,ELSET=E,MATERIAL=M\n"
               "*STEP\n*STATIC\n*BOUNDARY\n1,1,3\n2,1,3\n3,1,3\n*CLOAD\n4,3,1\n*END STEP\n");
  folder.write("case/deck.yaml",
               "input: bar.inp\nsweep: {execution.threads: [1]}\nrepeats: 1\nwarmup: 0\n"
               "ceilings: false\n");
  const auto id_with = [&](const std::string& modulus) {
    folder.write("case/steel.inp", "*ELASTIC\n" + modulus + ",0.3\n");
    return run_sheaf(folder, "scale case/deck.yaml --json").json().at("points").at(0).at("id");
  };
  const json first = id_with("200");
  EXPECT_NE(id_with("210"), first);
  EXPECT_EQ(id_with("200"), first);
}

TEST_F(Scale, ItStartsItselfAgainWhenALoaderStartedIt) {
  std::istringstream maps(read_file("/proc/self/maps"));
  std::string loader;
  for (std::string line; std::getline(maps, line);) {
    if (std::stoull(line, nullptr, 16) == getauxval(AT_BASE)) loader = line.substr(line.find('/'));
  }
  write_study("sweep: {execution.threads: 1}\n");
  const std::string launcher = "exec '" + loader + "' --library-path none '" SHEAF_PROGRAM "'";
  EXPECT_EQ(Program(folder, "", launcher + " scale case/study.yaml --quiet;").wait().status, 0);
  EXPECT_EQ(json::parse(read_file(out / "scaling.json"))["points"][0]["results"]["rows"], 400);
}

TEST_F(Scale, TheStarterRuns) {
  folder.write("starter.yaml", run_sheaf(folder, "init scale").out);
  const Finished run =
      run_sheaf(folder,
                "scale starter.yaml --set input=case/in.yaml --set ceilings=no --set repeats=1 "
                "--set warmup=0 --set 'sweep.execution.threads=[1, 2]'");
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, HasSubstr("The answers agree"));
}

TEST_F(Scale, EveryExampleStudyRunsWhenMadeSmall) {
  fs::copy(SHEAF_SOURCE_DIR "/inputs/scaling", folder / "scaling", fs::copy_options::recursive);
  const std::map<std::string, std::string> smaller{
      {"linear", "--set matrix.generate.band.rows=300"},
      {"fem", "--set 'mesh.box.cells=[8, 4, 4]'"},
      {"gp", "--set data.rows.to=100"},
      {"spherical_kde", "--set significance.replicates=9"},
      {"scan", "--set significance.replicates=99"},
      {"tracks", "--set data.generate.points=20000"},
      {"eigenvalues", "--set 'matrix.generate.stencil.grid=[8, 9, 10]'"},
      {"modes", "--set 'mesh.box.cells=[8, 4, 3]'"},
      {"nonlinear", "--set 'mesh.box.cells=[4, 2, 2]'"},
      {"vecchia", "--set data.rows.to=200"},
      {"space_time", "--set significance.replicates=9"},
      {"encounters", "--set data.generate.points=40000"}};
  std::string before = "python3 scaling/make_data.py;";
  for (const auto& [problem, flags] : smaller) {
    // The launcher fails the points on ranks at once.
    const Finished run =
        Program(folder,
                fmt::format(
                    "scale scaling/{}.yaml --json --set warmup=0 --set repeats=1 --set ceilings=no "
                    "--set 'sweep.0.execution.threads=[1, 2]' --set 'launcher=[false]' {}",
                    problem, flags),
                std::exchange(before, ""))
            .wait();
    ASSERT_EQ(run.status, 0) << problem << run.err;
    const json study = run.json();
    EXPECT_EQ(study["agreement"]["compared"], built_spaces().size()) << problem;
    if (study["problem"] != problem) continue;  // only the main study of each must have a rate
    const json& rates = study["points"][0]["derived"];
    EXPECT_EQ(rates["bytes_per_second"].is_null() && rates["flops_per_second"].is_null(),
              problem == "scan");
  }
  for (const std::string study : {"linear_weak", "linear_size"}) {
    const Finished run =
        run_sheaf(folder, "scale scaling/" + study +
                              ".yaml --json --set time_limit=1e-9 --set 'launcher=[false]'");
    EXPECT_GT(run.json()["points"].size(), 8) << run.err;
  }
}

TEST_F(Scale, ASweptSectionKeepsTheKeysSetWithinIt) {
  const Finished done =
      scale("sweep: {solver: [{preconditioner: none}]}\n", "--set solver.tolerance=1e-3");
  EXPECT_EQ(done.json()["points"][0]["input"]["solver"]["tolerance"], 1e-3);
}

TEST_F(Scale, ARunInItsFolderIsSetAsideWithItsSummary) {
  ASSERT_EQ(run_sheaf(folder, "run case/in.yaml --output both").status, 0);
  EXPECT_THAT(scale("sweep: {rhs.seed: [2]}\n", "--output both").err,
              HasSubstr("of an earlier run"));
  EXPECT_TRUE(fs::exists(folder / "both/earlier/summary.json"));
  EXPECT_TRUE(fs::exists(folder / "both/earlier/solution.mtx"));
}

}  // namespace
}  // namespace sheaf::test
