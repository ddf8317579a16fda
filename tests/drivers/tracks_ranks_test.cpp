#include <random>

#include <gmock/gmock.h>

#include "support/same_results.hpp"

namespace sheaf::test {
namespace {

using testing::HasSubstr;

const std::string queries = R"(
output: {store: true}
queries:
  - {name: all, targets: [{latitude: 0, longitude: 0}, {latitude: 0.3, longitude: 0.2}], radius: 20000}
  - {name: late, targets: [{latitude: 0, longitude: 0}], radius: 30000, period: {from: 2026-01-01T00:00:20Z}}
)";

void write_input(const Folder& folder, const std::string& data) {
  folder.write("in.yaml", "problem: tracks\ndata: " + data + queries);
}

/// Out of order, with equal times, gaps, and two tracks that share the name a/b/c.
std::string table(int rows, unsigned seed) {
  std::mt19937 random(seed);
  const std::array tracks{"a/b,c", "a,b/c", "van,1", "van,2", "bus,1"};
  std::string text = "vehicle,trip,time,latitude,longitude\n";
  for (int row = 0; row < rows; ++row) {
    const std::string time =
        row % 11 == 3 ? "" : fmt::format("2026-01-01T00:00:{:02}Z", random() % 40);
    const std::string latitude = row % 13 == 5 ? "" : fmt::format("0.{:03}", random() % 400);
    const char* track = tracks[random() % tracks.size()];
    text += fmt::format("{},{},{},0.{:03}\n", track, time, latitude, random() % 400);
  }
  return text;
}

TEST(TracksOnRanks, TablesAndTheirStoresGiveTheResultsOfOneRank) {
  SHEAF_NEEDS_MPI();
  const Folder folder;
  folder.write("a.csv", table(30001, 1));  // several blocks, and more than a map shows
  folder.write("b.csv", table(50, 2));
  write_input(folder, "{file: [b.csv, a.csv], track: [vehicle, trip]}");
  const auto results = expect_same_on_ranks(folder, "in.yaml")["results"];
  EXPECT_EQ(results["tracks"], 5);
  EXPECT_GT(results["queries"][1]["hits"], 1000);

  std::filesystem::copy_file(folder / "out3/tracks.store", folder / "a.store");
  std::filesystem::copy_file(folder / "out2/tracks.store", folder / "b.store");
  write_input(folder, "{file: [a.store, b.store]}");
  expect_same_on_ranks(folder, "in.yaml", {3});
}

TEST(TracksOnRanks, RoutesGpxAndFewPointsGiveTheResultsOfOneRank) {
  SHEAF_NEEDS_MPI();
  const Folder folder;
  write_input(folder, "{generate: {points: 50003, tracks: 70}}");
  EXPECT_GT(expect_same_on_ranks(folder, "in.yaml", {3})["results"]["queries"][0]["hits"], 0);

  const std::string point =
      R"(<trkpt lat="0" lon="0.01"><time>2026-01-01T00:00:30Z</time></trkpt>)";
  folder.write("a.gpx", "<gpx><trk><trkseg>" + point + "</trkseg></trk></gpx>");
  folder.write("b.gpx", "<gpx><trk><trkseg>" + point + point + point + "</trkseg></trk></gpx>");
  write_input(folder, "{file: [a.gpx, b.gpx]}");
  expect_same_on_ranks(folder, "in.yaml", {3});

  folder.write("one.csv", table(1, 3));
  write_input(folder, "{file: one.csv}");
  expect_same_on_ranks(folder, "in.yaml", {3});
  write_input(folder,
              "{values: {latitude: [0, 0.1], longitude: [0, 0], track: [b, a], "
              "time: [2026-01-01T00:00:30Z, 2026-01-01T00:00:01Z]}}");
  expect_same_on_ranks(folder, "in.yaml", {3});
}

TEST(TracksOnRanks, ANoBreakSpaceMakesNoOtherTrack) {
  SHEAF_NEEDS_MPI();
  const Folder folder;
  folder.write("a.csv", "track,latitude,longitude\nvan 1,0,0\nvan\u00A01,0,0\nvan 1\u00A0,0,0\n");
  folder.write("in.yaml", "problem: tracks\ndata: {file: a.csv}\noutput: {store: true}");
  EXPECT_EQ(run_on_ranks(3, folder, "run in.yaml --json").results()["tracks"], 1);
}

TEST(TracksOnRanks, QueriesThatFollowTracksGiveTheResultsOfOneRank) {
  SHEAF_NEEDS_MPI();
  const Folder folder;
  folder.write("z.geojson", R"({"type": "FeatureCollection", "features": [
    {"type": "Polygon", "coordinates": [[[0, 0], [0.3, 0.01], [0.01, 0.2]]]},
    {"type": "LineString", "coordinates": [[-0.01, 0], [0.02, 0.01]]},
    {"type": "Point", "coordinates": [0.005, 0]}]})");
  folder.write("a.csv", table(600, 1));
  folder.write("one.csv", table(1, 3));
  for (const std::string data :
       {"generate: {points: 20003, tracks: 70, spread: 3000}",
        "file: a.csv, track: [vehicle, trip], max_speed: 20000", "file: one.csv"}) {
    folder.write("in.yaml", "problem: tracks\ndata: {" + data + R"(}
output: {store: true}
queries:
  - {targets: {file: z.geojson}, radius: 500, interpolate: true, trips: true}
  - {targets: {file: z.geojson}, radius: 500, match: all, visit_ends: on_exit, trips: true}
  - {stops: {diameter: 8000, min_duration: 1 second}, period: {from: 2026-01-01T00:00:05Z}}
  - {encounters: {distance: 900, within: 3 seconds}, max_gap: 2 seconds}
  - {summary: {}})");
    const auto results = expect_same_on_ranks(folder, "in.yaml", {3})["results"];
    if (results["points"] == 1) continue;
    EXPECT_GT(results["queries"][1]["trips"], 0);
    EXPECT_GT(results["queries"][2]["stops"], 0);
    EXPECT_GT(results["queries"][3]["encounters"], 0);
    EXPECT_GT(results.value("dropped_jumps", 1), 0);
  }
}

TEST(TracksOnRanks, AFaultInAnyShareNamesItsLine) {
  SHEAF_NEEDS_MPI();
  const Folder folder;
  write_input(folder, "{file: a.csv}");
  for (const auto& [last, cause] :
       {std::pair{"v,1,,95,0\n", "a.csv:6: the latitude 95"},
        {",,,10,4\n", "a.csv:6: ',,,10,4' looks like a row of totals"}}) {
    folder.write("a.csv", std::string("vehicle,trip,time,latitude,longitude\nv,1,2026-01-01T00:00:"
                                      "30Z,1,0\nv,1,,2,0\nv,1,,3,0\nv,1,,4,0\n") +
                              last);
    const Finished run = run_on_ranks(3, folder, "run in.yaml");
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr(cause));
    EXPECT_FALSE(std::filesystem::exists(folder / "out/summary.json"));
  }
}

}  // namespace
}  // namespace sheaf::test
