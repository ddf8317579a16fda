// Ranks refuse to work on inputs or files that differ.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/program.hpp"

namespace sheaf::test {
namespace {

namespace fs = std::filesystem;

const std::string square =
    "problem: fem\nmesh: {box: {size: [1, 1], cells: [4, 4]}}\nphysics: poisson\n"
    "boundary: [{exterior: true, value: 0}]\nsource: 1\n";
const std::string places = "latitude,longitude\n1,2\n3,4\n5,7\n";
const std::string query = "queries: [{targets: [{latitude: 1, longitude: 2}], radius: 5}]\n";

class Agreement : public testing::Test {
 protected:
  void SetUp() override { SHEAF_NEEDS_MPI(); }

  void write_both(const std::string& name, const std::string& text) {
    folder.write("a/" + name, text);
    folder.write("b/" + name, text);
  }

  /// Two ranks with the first arguments, and rank 2 with the others.
  Finished launch(const std::string& first, const std::string& other) {
    return run_on_ranks(2, folder,
                        fmt::format("{} --threads 1 : -n 1 '{}' {}", first, SHEAF_PROGRAM, other));
  }

  /// Of `name`, whose `from` becomes `to` for one rank.
  void expect_refused(const std::string& name, std::string text, const std::string& from,
                      const std::string& to, const std::string& command = "run") {
    folder.write("a/" + name, text);
    folder.write("b/" + name, text.replace(text.find(from), from.size(), to));
    const Finished done = launch(command + " a/in.yaml", command + " b/in.yaml");
    expect_refusal(done, "the ranks differ: b/" + name + " is ");
    expect_refusal(done, "on rank 2");
    EXPECT_FALSE(fs::exists(folder / "a/out"));
  }

  Folder folder;
};

TEST_F(Agreement, AKeyThatDiffersIsNamed) {
  write_both("in.yaml", square);
  for (const auto& [other, message] : std::vector<std::pair<std::string, std::string>>{
           {"run b/in.yaml --set source=10", "source is 10 on rank 2, but 1 on rank 0"},
           {"run b/in.yaml --set source=", "source is absent on rank 2"},
           {"run b/in.yaml --set 'probes={p: [0, 0]}'", "probes is {p} on rank 2, but absent"},
           {"run b/in.yaml --set output.solution=false", "output.solution is false on rank 2"},
           {"check b/in.yaml", "the command is check on rank 2, but run on rank 0"},
           {"run --colour", "the command is not valid on rank 2"},
           {"run c/in.yaml", "rank 2: c/in.yaml"}}) {
    expect_refusal(launch("run a/in.yaml", other), message);
  }
}

TEST_F(Agreement, AFileThatDiffersIsNamed) {
  write_both("in.yaml", "problem: linear\nmatrix: {file: a.mtx}\nrhs: {solution: ones}");
  expect_refused("a.mtx",
                 "%%MatrixMarket matrix coordinate real general\n3 3 3\n1 1 2\n2 2 2\n3 3 5\n",
                 "3 5", "3 6");
  write_both("in.yaml",
             "problem: fem\nmesh: {file: a.msh}\nphysics: poisson\n"
             "boundary: [{exterior: true, value: 0}]");
  expect_refused("a.msh", read_file(SHEAF_SOURCE_DIR "/inputs/fem/cook.msh"), "48 44 0", "48 43 0");
  write_both("a.inp", "*INCLUDE, INPUT=part.inp\n");
  write_both("in.yaml", "problem: fem\ndeck: {file: a.inp}");
  expect_refused("part.inp", "** one\n" + read_file(SHEAF_SOURCE_DIR "/inputs/fem/strip.inp"),
                 "one", "two");
  write_both("in.yaml", "problem: gp\ndata: {file: a.csv, inputs: [latitude], target: longitude}");
  expect_refused("a.csv", places, "7", "8");
  write_both("in.yaml", "problem: scan\nmodel: poisson\ndata: {file: a.csv, x: x, y: y}");
  expect_refused("a.csv", "x,y,cases,population\n0,0,1,9\n1,0,2,9\n3,0,7,9\n", "7", "8");
  write_both("in.yaml", "problem: tracks\ndata: {file: a.csv}\n" + query);
  expect_refused("a.csv", places, "5,7\n", "");
  write_both("in.yaml",
             "problem: spherical_kde\nkernel: {type: epanechnikov, bandwidth: 9}\n"
             "data: {file: '*.csv'}");
  expect_refused("a.csv", places, "7", "8", "check");
  folder.write("b/b.csv", places);
  expect_refusal(launch("run a/in.yaml", "run b/in.yaml"), "data.file is 2 files on rank 2");
}

TEST_F(Agreement, StoresOfOneSizeAreToldApart) {
  write_both("in.yaml", "problem: tracks\ndata: {file: saved/tracks.store}\n" + query);
  for (const char* side : {"a", "b"}) {
    ASSERT_EQ(
        run_sheaf(folder, fmt::format("run a/in.yaml --output {}/saved --set output.store=true "
                                      "--set 'data={{generate: {{points: 9, seed: {}}}}}'",
                                      side, int{*side}))
            .status,
        0);
  }
  expect_refusal(launch("run a/in.yaml", "run b/in.yaml"), "differ: b/saved/tracks.store is ");
}

TEST_F(Agreement, TheSameContentElsewhereRuns) {
  folder.write("a/in.yaml", "problem: tracks\ndata: {file: here.csv}\n" + query);
  folder.write("b/in.yaml", query + "# a copy\ndata: {file: ../there.csv}\nproblem: tracks\n");
  folder.write("a/here.csv", places);
  folder.write("there.csv", places);
  const Finished done = launch("run a/in.yaml --json", "run b/in.yaml --output elsewhere");
  ASSERT_EQ(done.status, 0) << done.err;
  EXPECT_EQ(done.results()["queries"][0]["hits"], 1);

  write_both("in.yaml", square);
  const Finished moved = run_on_ranks(
      2, folder,
      fmt::format("run a/in.yaml --threads 1 : -n 1 -wdir b '{}' run in.yaml", SHEAF_PROGRAM));
  EXPECT_EQ(moved.status, 0) << moved.err;
  EXPECT_TRUE(fs::exists(folder / "a/out/solution_rank2.vtu"));
}

}  // namespace
}  // namespace sheaf::test
