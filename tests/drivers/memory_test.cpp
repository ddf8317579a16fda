// Under a limit on memory a run succeeds, or is refused in the limit's name.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/program.hpp"

namespace sheaf::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const std::string all_hit =
    "problem: tracks\nqueries: [{targets: [{latitude: 0, longitude: 0}], radius: 1e7}]\n"
    "output: {hits: false}\ndata: {generate: {points: 1e6}}\n";

class Memory : public testing::Test {
 protected:
  void SetUp() override {
    if (run_sheaf(folder, "info").out.find("space cuda") != std::string::npos)
      GTEST_SKIP() << "a GPU's driver maps more than these limits by itself";
  }

  /// The limit on CPU time ends a run that spins.
  Finished under(char kind, int mebibytes, const std::string& arguments, int threads = 1) {
    return Program(folder, arguments,
                   fmt::format("ulimit -t 20; ulimit -{} {}; OMP_WAIT_POLICY=passive "
                               "OMP_NUM_THREADS={}",
                               kind, 1024 * mebibytes, threads))
        .wait();
  }

  Folder folder;
};

TEST_F(Memory, NothingSpinsOrCrashesUnderAnyLimit) {
  std::vector<std::string> commands{"info"};
  for (const char* input : {"linear/band", "fem/cook", "gp/soil", "spherical_kde/poles",
                            "scan/districts", "tracks/vans"})
    commands.push_back(fmt::format("run {}/inputs/{}.yaml --output out", SHEAF_SOURCE_DIR, input));
  for (const std::string& command : commands) {
    for (const auto& [kind, threads] : {std::pair{'v', 1}, {'v', 3}, {'d', 2}}) {
      int status = 2;
      for (int mebibytes = 244; status == 2 && mebibytes < 2000; mebibytes += 49) {
        SCOPED_TRACE(fmt::format("{} under -{} {} MiB", command, kind, mebibytes));
        const Finished done = under(kind, mebibytes, command, threads);
        status = done.status;
        if (status != 0) expect_refusal(done, fmt::format("(ulimit -{})", kind));
      }
      EXPECT_EQ(status, 0) << command;
    }
  }
}

TEST_F(Memory, TheGuardCountsWhatIsMappedAndNamesTheLimit) {
  folder.write("in.yaml", all_hit);
  for (const char kind : {'v', 'd'}) {
    // 977 MiB of points, which would fit if the program took none.
    const Finished done = under(kind, 1024, "run in.yaml --set data.generate.points=32e6");
    expect_refusal(done, "a store of 32000000 points needs 976.6 MiB");
    expect_refusal(done, fmt::format("is available under the limit of 1.0 GiB (ulimit -{})", kind));
  }
}

TEST_F(Memory, TracksAreRefusedOnceTheirHitsAreCounted) {
  folder.write("in.yaml", all_hit);
  const double available = under('v', 1024, "check in.yaml --json").json()["available_bytes"];
  const int room_for_points = 1024 - static_cast<int>(available / 0x1p20) + 70;
  for (const std::string command : {"check", "run"}) {
    const Finished done = under('v', room_for_points, command + " in.yaml");
    EXPECT_EQ(done.status, 2);
    EXPECT_THAT(done.err, AllOf(HasSubstr("1000000 hits needs"), HasSubstr("(ulimit -v)")));
    EXPECT_EQ(under('v', room_for_points, command + " in.yaml --set queries.0.radius=9").status, 0);
  }
  folder.write("study.yaml",
               "{input: in.yaml, warmup: 0, repeats: 1, ceilings: no, "
               "sweep: {queries.0.radius: [1e7, 9]}}");
  const Finished study = under('v', room_for_points, "scale study.yaml --json");
  ASSERT_EQ(study.status, 0) << study.err;
  EXPECT_THAT(study.json()["points"][0].value("failure", ""), HasSubstr("1000000 hits needs"));
  EXPECT_FALSE(study.json()["points"][1].contains("failure"));
}

TEST_F(Memory, CheckBracketsThePeakOfTracks) {
  folder.write("in.yaml", all_hit);
  for (const std::string flags : {"", "--set queries.0.max_gap='1 ms'"}) {
    const auto plan = run_sheaf(folder, "check in.yaml --json --threads 1 " + flags).json();
    const auto run = run_sheaf(folder, "run in.yaml --json --threads 1 " + flags).json();
    const double peak = run["execution"]["peak_host_bytes"];
    EXPECT_EQ(run["results"]["queries"][0]["visits"], flags.empty() ? 100 : 1000000);
    EXPECT_LE(plan["memory_bytes"], peak);
    EXPECT_GE(plan["memory_bytes"], flags.empty() ? 0.7 * peak : 0.5 * peak);
    EXPECT_GE(plan["most_memory_bytes"], peak);
  }
}

}  // namespace
}  // namespace sheaf::test
