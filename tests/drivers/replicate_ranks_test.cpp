#include <csignal>
#include <random>

#include <gmock/gmock.h>

#include "support/same_results.hpp"

namespace sheaf::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

const std::string poles = SHEAF_SOURCE_DIR "/inputs/spherical_kde/poles.yaml --space openmp ";
const std::string districts = SHEAF_SOURCE_DIR "/inputs/scan/districts.yaml ";
const std::string outbreak = SHEAF_SOURCE_DIR "/inputs/scan/outbreak.yaml ";

/// Places with no cluster, as in.yaml.
void write_scan(const Folder& folder, int places, const std::string& keys) {
  std::mt19937 random(7);
  std::string table = "x,y,cases,controls,population\n";
  for (int i = 0; i < places; ++i) {
    const auto x = random() % 10000;
    const auto y = random() % 10000;
    table += fmt::format("{},{},{},3,100\n", x, y, random() % 3);
  }
  folder.write("places.csv", table);
  folder.write("in.yaml", "problem: scan\ndata: {file: places.csv, x: x, y: y}\n" + keys);
}

TEST(ReplicatesOnRanks, DensityIsThatOfOneRank) {
  SHEAF_NEEDS_MPI();
  const Folder folder;
  const auto summary = expect_same_on_ranks(folder, poles);
  EXPECT_EQ(summary["results"]["peak"]["p_global"], 1.0 / 200);
  expect_same_on_ranks(folder,
                       poles +
                           "--set 'kernel={kappa: cross_validation}' --set normalization=grid "
                           "--set 'grid={latitudes: 9, longitudes: 12}' --set data.axial=true "
                           "--set significance.effective_size=50",
                       {3});
  expect_same_on_ranks(folder, poles + "--set significance.replicates=2", {3});
}

TEST(ReplicatesOnRanks, DensitiesOfEveryKindAreThoseOfOneRank) {
  SHEAF_NEEDS_MPI();
  const Folder folder;
  const std::string inputs = SHEAF_SOURCE_DIR "/inputs/spherical_kde/";
  const std::string flags = " --space openmp --set significance.replicates=40";
  expect_same_on_ranks(folder, inputs + "two_sites.yaml" + flags, {3});
  expect_same_on_ranks(folder, inputs + "regional.yaml" + flags, {3});
  expect_same_on_ranks(folder, poles + "--set 'kernel={kappa: 20}'", {3});
}

TEST(ReplicatesOnRanks, ScanIsThatOfOneRank) {
  SHEAF_NEEDS_MPI();
  const Folder folder;
  EXPECT_EQ(expect_same_on_ranks(folder, districts)["results"]["clusters"][0]["p_method"],
            "gumbel");
  expect_same_on_ranks(folder, outbreak + "--set significance.seed=5", {2});
  expect_same_on_ranks(folder, outbreak + "--set analysis=retrospective --set rates=both", {3});
  expect_same_on_ranks(folder, districts + "--set significance.replicates=0", {2});
  expect_same_on_ranks(
      folder, districts + "--set significance.replicates=2 --set 'data.centers={grid: [2, 1]}'",
      {3});
}

TEST(ReplicatesOnRanks, ScanStopsEarlyAtTheSameReplicate) {
  SHEAF_NEEDS_MPI();
  const Folder folder;
  write_scan(folder, 200, "model: bernoulli\nsignificance: {replicates: 9999}");
  const auto results = expect_same_on_ranks(folder, "in.yaml")["results"];
  EXPECT_EQ(results["stopped_early"], true);
  EXPECT_GT(results["replicates"], 256);  // past the first round
}

/// Runs until there is a checkpoint, and then sends the signal.
Finished interrupt(const Folder& folder, const std::string& arguments, const std::string& file,
                   int signal) {
  fs::remove(folder / file);
  Program program(folder, arguments + " --threads 1 --set output.checkpoint_every=0");
  wait_until([&] { return fs::exists(folder / file); });
  program.signal(signal);
  return program.wait();
}

void expect_to_resume(const Folder& folder, const std::string& input, const std::string& file) {
  const std::string run = "run " + input + " --space openmp --output ";
  ASSERT_EQ(run_on_ranks(1, folder, run + "whole").status, 0);
  EXPECT_FALSE(fs::exists(folder / "whole" / file));
  for (const int ranks : {1, Communicator::built_with_mpi() ? 3 : 1}) {
    fs::remove_all(folder / "cut");
    const Finished stopped =
        interrupt(folder, run + "cut", "cut/" + file, ranks == 1 ? SIGTERM : SIGKILL);
    if (ranks == 1) {
      EXPECT_EQ(stopped.status, 1);
      EXPECT_THAT(stopped.err, HasSubstr("the same command resumes from cut/" + file));
    }
    ASSERT_FALSE(fs::exists(folder / "cut/summary.json"));
    fs::copy_file(folder / "cut" / file, folder / "kept", fs::copy_options::overwrite_existing);
    const Finished resumed = run_on_ranks(ranks, folder, run + "cut");
    EXPECT_THAT(resumed.err, HasSubstr("note: resuming after"));
    EXPECT_FALSE(fs::exists(folder / "cut" / file));
    expect_same_results(folder / "whole", folder / "cut");
  }
}

TEST(Checkpoints, DensityResumesOnAnyRanks) {
  const Folder folder;
  fs::copy_file(SHEAF_SOURCE_DIR "/inputs/spherical_kde/poles.csv", folder / "poles.csv");
  folder.write("in.yaml",
               "problem: spherical_kde\ndata: {file: poles.csv}\nkernel: {bandwidth: 25}\n"
               "significance: {replicates: 1500}");
  expect_to_resume(folder, "in.yaml", "spherical_kde.checkpoint");

  const std::string kept = read_file(folder / "kept");
  const auto notes_with = [&](const std::string& content, const std::string& flags) {
    folder.write("cut/spherical_kde.checkpoint", content);
    const Finished run =
        run_sheaf(folder, "run in.yaml --output cut --set significance.replicates=9 " + flags);
    EXPECT_EQ(run.status, 0);
    return run.err;
  };
  EXPECT_THAT(notes_with(kept, ""),
              HasSubstr("starting afresh, not from cut/spherical_kde.checkpoint: the input"));
  EXPECT_THAT(notes_with(kept.substr(0, 999), ""), HasSubstr("damaged or cut short"));
  EXPECT_FALSE(fs::exists(folder / "cut/spherical_kde.checkpoint"));
  EXPECT_THAT(notes_with(kept, "--set output.checkpoint_every=off"), Not(HasSubstr("checkpoint")));
  EXPECT_EQ(read_file(folder / "cut/spherical_kde.checkpoint"), kept);

  const std::string failing =
      "--set kernel.bandwidth=0.001 --set normalization=grid --set significance=";
  EXPECT_EQ(run_sheaf(folder, "run in.yaml --output cut " + failing).status, 3);
  EXPECT_EQ(read_file(folder / "cut/spherical_kde.checkpoint"), kept);

  folder.write("poles.csv", read_file(folder / "poles.csv") + "1,2\n");
  EXPECT_THAT(run_sheaf(folder, "run in.yaml --output cut").err, HasSubstr("starting afresh"));
}

TEST(Checkpoints, DensityComparisonResumesOnAnyRanks) {
  const Folder folder;
  expect_to_resume(folder,
                   SHEAF_SOURCE_DIR
                   "/inputs/spherical_kde/two_sites.yaml "
                   "--set significance.replicates=1500",
                   "spherical_kde.checkpoint");
}

TEST(Checkpoints, ScanResumesOnAnyRanks) {
  const Folder folder;
  write_scan(folder, 1000, "model: poisson\nsignificance: {replicates: 3999}");
  folder.write("places.csv", read_file(folder / "places.csv") + "5,5,20,3,100\n");
  expect_to_resume(folder, "in.yaml", "scan.checkpoint");
}

}  // namespace
}  // namespace sheaf::test
