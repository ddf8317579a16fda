// An interrupted nonlinear analysis resumes, and ends as an unbroken one does.

#include <csignal>

#include <gmock/gmock.h>

#include "support/program.hpp"

namespace sheaf::test {
namespace {

using testing::HasSubstr;

class FemResume : public testing::Test {
 protected:
  FemResume() {
    folder.write("in.yaml", R"(problem: fem
mesh: {box: {size: [10, 1], cells: [6, 2], element: quad8}}
physics: plane_stress
large_deflection: true
materials: [{youngs_modulus: 1000, poisson_ratio: 0.3, yield_stress: 10, plastic_modulus: 100}]
boundary: [{group: xmin, displacement: 0}, {group: xmax, force: [0, 0.4]}]
load_steps: [{name: bent}, {name: released, factor: 0}]
increments: {longest: 0.02}
probes: {tip: [10, 0]}
execution: {space: openmp, threads: 1}
)");
  }

  void expect_resumes(int ranks) {
    const nlohmann::json whole = run_sheaf(folder, "run in.yaml --json --output whole").results();
    const Finished resumed = Program(folder, "run in.yaml --json", "", ranks).wait();
    ASSERT_EQ(resumed.status, 0) << resumed.err;
    EXPECT_THAT(resumed.err, HasSubstr("resuming after"));
    EXPECT_EQ(resumed.results()["increments"], whole["increments"]);
    for (const char* step : {"bent", "released"})
      EXPECT_NEAR(resumed.results()["load_steps"][step]["max_displacement"],
                  whole["load_steps"][step]["max_displacement"], 1e-7);
    EXPECT_FALSE(std::filesystem::exists(file));
  }

  Folder folder;
  std::filesystem::path file = folder / "out/fem.checkpoint";
};

TEST_F(FemResume, AKillLosesNothing) {
  Program program(folder, "run in.yaml --set output.checkpoint_every=0");
  wait_until([&] { return std::filesystem::exists(file); });
  program.signal(SIGKILL);
  ASSERT_EQ(program.wait().status, -SIGKILL);
  expect_resumes(1);
}

TEST_F(FemResume, AStoredOneResumesOnOtherRanks) {
  std::filesystem::create_directory(folder / "out");
  folder.write("out/fem.checkpoint", read_file(SHEAF_SOURCE_DIR "/tests/stored/fem_1.checkpoint"));
  expect_resumes(Communicator::built_with_mpi() ? 3 : 1);
}

}  // namespace
}  // namespace sheaf::test
