// Whatever stops a run, the earlier results stay whole.

#include <csignal>
#include <map>

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "support/program.hpp"

namespace sheaf::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using Files = std::map<std::string, std::size_t>;

class Outputs : public testing::Test {
 protected:
  Outputs() {
    folder.write("in.yaml",
                 "problem: linear\nmatrix: {generate: {stencil: {grid: [9]}}}\n"
                 "rhs: {solution: ones}\nexecution: {space: openmp, threads: 1}\n");
  }

  /// All that is under out/, with a hash of each file.
  [[nodiscard]] Files files() const {
    Files all;
    for (const auto& entry : fs::recursive_directory_iterator(folder / "out")) {
      all[fs::relative(entry, folder / "out")] =
          entry.is_directory() ? 0 : std::hash<std::string>()(read_file(entry));
    }
    return all;
  }

  [[nodiscard]] std::vector<fs::path> hidden_folders() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::directory_iterator(folder / "out")) {
      if (entry.path().filename().string().starts_with(".sheaf-")) found.push_back(entry);
    }
    return found;
  }

  void wait_for_hidden_folder() const {
    wait_until([&] { return !hidden_folders().empty(); });
  }

  Folder folder;
};

TEST_F(Outputs, EveryProblemKeepsItsResultsIfItCannotWrite) {
  for (const std::string problem : {"linear", "fem", "gp", "spherical_kde", "scan", "tracks"}) {
    SCOPED_TRACE(problem);
    fs::remove_all(folder / "out");
    folder.write("in.yaml", run_sheaf(folder, "init " + problem).out);
    const std::string command = "run in.yaml --space openmp --threads 1";
    ASSERT_EQ(run_sheaf(folder, command).status, 0);
    const Files before = files();
    const Finished full = Program(folder, command, "ulimit -f 1;").wait();
    EXPECT_EQ(full.status, 1);
    EXPECT_THAT(full.err, testing::ContainsRegex("cannot write [a-z_.]+: File too large"));
    EXPECT_EQ(files(), before);
  }
}

TEST_F(Outputs, AMoveThatFailsHalfWayIsUndone) {
  ASSERT_EQ(run_sheaf(folder, "run in.yaml").status, 0);
  fs::remove(folder / "out/solution.mtx");
  folder.write("out/solution.mtx/mine", "a folder is in the way");
  const Files before = files();
  const Finished run = run_sheaf(folder, "run in.yaml");
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("cannot write out/solution.mtx: Is a directory"));
  EXPECT_EQ(files(), before);
}

TEST_F(Outputs, TheNextRunUndoesAMoveThatWasKilled) {
  ASSERT_EQ(run_sheaf(folder, "run in.yaml").status, 0);
  const Files before = files();
  const fs::path hidden = folder / "out/.sheaf-killed";
  fs::create_directories(hidden / ".replaced");
  fs::copy(SHEAF_SOURCE_DIR "/tests/stored/moving_1.journal", hidden / ".moving-1");
  for (const auto& file : before)
    fs::rename(folder / "out" / file.first, hidden / ".replaced" / file.first);
  for (const char* name : {"matrix.mtx", "solution.mtx", ".sheaf-killed/report.html",
                           ".sheaf-killed/summary.json", ".sheaf-killed/.lock"}) {
    folder.write(std::string("out/") + name, "of the killed run");
  }
  EXPECT_EQ(run_sheaf(folder, "run in.yaml --set 'rhs={file: none}'").status, 2);
  EXPECT_EQ(files(), before);
}

TEST_F(Outputs, AHiddenFolderLastsAsLongAsItsRun) {
  ASSERT_EQ(run_sheaf(folder, "run in.yaml").status, 0);
  ASSERT_EQ(mkfifo((folder / "never").c_str(), 0600), 0);
  Program waiting(folder, "run in.yaml --set 'rhs={file: never}'");
  wait_for_hidden_folder();
  EXPECT_EQ(run_sheaf(folder, "run in.yaml").status, 0);
  EXPECT_EQ(hidden_folders().size(), 1U);
  waiting.signal(SIGKILL);
  EXPECT_EQ(waiting.wait().status, -SIGKILL);
  folder.write("out/.sheaf-notes/mine", "");
  EXPECT_EQ(run_sheaf(folder, "run in.yaml").status, 0);
  EXPECT_THAT(hidden_folders(), testing::ElementsAre(folder / "out/.sheaf-notes"));
}

TEST_F(Outputs, SigtermSaysSoAndChangesNothing) {
  ASSERT_EQ(run_sheaf(folder, "run in.yaml").status, 0);
  const Files before = files();
  Program slow(folder, "run in.yaml --set matrix.generate.stencil.grid=[1000000]");
  wait_for_hidden_folder();
  slow.signal(SIGTERM);
  const Finished stopped = slow.wait();
  EXPECT_EQ(stopped.status, 1);
  EXPECT_THAT(stopped.err, HasSubstr("interrupted"));
  EXPECT_EQ(files(), before);
}

TEST_F(Outputs, FilesOfTheEarlierSummaryAreSetAsideUnlessTheyAreRead) {
  ASSERT_EQ(run_sheaf(folder, "run in.yaml --set output.matrix=true").status, 0);
  ASSERT_EQ(run_sheaf(folder, "run in.yaml --set 'matrix={file: out/matrix.mtx}'").status, 0);
  EXPECT_TRUE(fs::exists(folder / "out/matrix.mtx"));
  EXPECT_FALSE(fs::exists(folder / "out/earlier"));

  folder.write("out/summary.json", read_file(SHEAF_SOURCE_DIR "/tests/stored/summary_1.json"));
  folder.write("out/mine.csv", "");
  const Files before = files();
  EXPECT_THAT(run_sheaf(folder, "run in.yaml").err,
              HasSubstr("moved matrix.mtx of an earlier run to out/earlier"));
  EXPECT_EQ(files()["earlier/matrix.mtx"], before.at("matrix.mtx"));
  EXPECT_FALSE(fs::exists(folder / "out/matrix.mtx"));
  EXPECT_TRUE(fs::exists(folder / "out/mine.csv"));

  for (const char* damaged : {"{", "[1]", R"({"sheaf_version": 1, "files": [1, "../in.yaml"]})"}) {
    folder.write("out/summary.json", damaged);
    EXPECT_EQ(run_sheaf(folder, "run in.yaml").status, 0) << damaged;
  }
  EXPECT_TRUE(fs::exists(folder / "in.yaml"));
}

}  // namespace
}  // namespace sheaf::test
