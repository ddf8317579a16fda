// GeoJSON targets and the queries that follow tracks, through the program.

#include <gmock/gmock.h>

#include "support/program.hpp"

namespace sheaf::test {
namespace {

using nlohmann::json;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// The radii in this file are 0.001 and 0.002 degrees of a great circle, in metres.
const std::string zones = R"({"type": "FeatureCollection", "features": [
{"type": "Feature", "properties": {"Name": "=<i>town"}, "geometry": {"type": "Polygon", "coordinates":
  [[[0.005, -1], [0.035, -1], [0.035, 1], [0.005, 1], [0.005, -1]]]}},
{"type": "Feature", "properties": null, "geometry": null},
{"type": "Feature", "id": 7, "properties": {"radius": "111.195080233533"},
 "geometry": {"type": "Point", "coordinates": [0.015, 0, 30]}},
{"type": "Feature", "geometry": {"type": "LineString", "coordinates": [[0.025, -0.1], [0.025, 0.1]]}}
]})";

class TracksQueries : public ProblemRuns, public testing::Test {
 protected:
  /// The van drives east at 0.01 degrees in 100 seconds, and then waits beside the car.
  TracksQueries() : ProblemRuns("tracks") {
    folder.write("d.csv",
                 "track,time,latitude,longitude\nvan,0,0,0\nvan,100,0,0.01\nvan,150,5,5\n"
                 "van,200,0,0.02\nvan,300,0,0.03\nvan,400,0,0.04\nvan,1000,0,0.04\n"
                 "car,995,0,0.0401\n");
  }

  Finished ask(const std::string& query, const std::string& geojson = zones) {
    folder.write("z.geojson", geojson);
    return run(
        "data: {file: d.csv, time_unit: s, max_speed: 50}\noutput: {store: true}\n"
        "queries: [{name: q, " +
        query + "}]");
  }

  const std::string shapes = "targets: {file: z.geojson}, radius: 222.390160467066";
};

TEST_F(TracksQueries, ShapesGiveVisitsAndTrips) {
  for (const std::string start : {"", "\xEF\xBB\xBF\r\n"}) {
    const Finished done =
        ask(shapes + ", interpolate: true, match: all, trips: true", start + zones);
    EXPECT_EQ(done.results()["queries"][0]["hits_per_target"], json({3, 0, 0}));
    EXPECT_EQ(done.results()["queries"][0]["visits"], 3);
    EXPECT_EQ(done.results()["queries"][0]["trips"], 1);
    EXPECT_THAT(done.err, HasSubstr("1 of the 4 features have no geometry"));
  }
  EXPECT_THAT(texts("q.visits.csv", "target"), ElementsAre("'=<i>town", "7", "4"));
  EXPECT_THAT(
      numbers("q.visits.csv", "longitude"),
      ElementsAre(DoubleNear(0.005, 1e-12), DoubleNear(0.015, 1e-12), DoubleNear(0.025, 1e-12)));
  EXPECT_THAT(texts("q.trips.csv", "destination"), ElementsAre("4"));
  EXPECT_NEAR(numbers("q.trips.csv", "duration").at(0), 70, 1e-6);
  // 0.007 degrees of the equator, on a sphere of radius 6,371,008.8 m.
  EXPECT_NEAR(numbers("q.trips.csv", "distance").at(0), 778.36556, 1e-5);
  EXPECT_THAT(read_file(folder / "out/report.html"), Not(HasSubstr("<i>town")));
  EXPECT_EQ(ask(shapes).results()["queries"][0]["visits"], 1);
}

TEST_F(TracksQueries, JumpsAreListedAndLeftOutOfTheStore) {
  const Finished done = ask("summary: {}");
  EXPECT_EQ(done.results()["dropped_jumps"], 1);
  EXPECT_THAT(done.err, HasSubstr("1 of the 8 points is dropped"));
  EXPECT_THAT(texts("jumps.csv", "point"), ElementsAre("3"));
  // 0.04 degrees of the equator.
  EXPECT_THAT(numbers("q.tracks.csv", "distance"), ElementsAre(DoubleNear(4447.8032, 1e-4), 0));
  EXPECT_THAT(numbers("q.tracks.csv", "duration"), ElementsAre(1000, 0));
  EXPECT_THAT(numbers("q.tracks.csv", "moving_time"), ElementsAre(400, 0));
  EXPECT_EQ(run("data: {file: out/tracks.store}\nqueries: [{summary: {}}]").results()["points"], 7);
}

TEST_F(TracksQueries, StopsAndEncountersAreCountedAndTheirRecordedInputRuns) {
  const std::string stops = "stops: {diameter: 50, min_duration: 10 minutes}";
  EXPECT_EQ(ask(stops + ", max_gap: 9 minutes").results()["queries"][0]["stops"], 0);
  json input = ask(stops).json()["input"];
  EXPECT_THAT(texts("q.stops.csv", "arrival"), ElementsAre("1970-01-01T00:06:40Z"));
  input.erase("checksums");
  folder.write("again.yaml", input.dump());
  EXPECT_EQ(run_sheaf(folder, "run again.yaml --json").results()["queries"][0]["stops"], 1);
  EXPECT_EQ(run_sheaf(folder, "check again.yaml").status, 0);

  EXPECT_EQ(ask("encounters: {distance: 12, within: 4 s}").results()["queries"][0]["encounters"],
            0);
  EXPECT_EQ(ask("encounters: {distance: 12, within: 5 s}").results()["queries"][0]["encounters"],
            1);
  const json met = json::parse(read_file(folder / "out/q.encounters.geojson"))["features"][0];
  EXPECT_EQ(met["properties"]["other_track"], "car");
  EXPECT_EQ(met["geometry"]["coordinates"], json({0.04, 0}));
}

TEST_F(TracksQueries, NotesSayWhatMaxGapHides) {
  const std::string place = "targets: [{latitude: 0, longitude: 0.015}], radius: 9, ";
  for (const auto& [query, note] : {std::pair{place + "interpolate: true", "q: over a quarter"},
                                    {place + "visit_ends: on_exit", "q: over a quarter"},
                                    {"summary: {}", "q: most of the movement"}}) {
    EXPECT_THAT(ask(query + ", max_gap: 1 minute").err, HasSubstr(note));
    EXPECT_THAT(ask(query).err, Not(HasSubstr("max_gap")));
  }
  folder.write("d.csv", "time,latitude,longitude\n0,0,0\n120,0,0.01\n240,0,0\n");
  const std::string shuttle =
      "targets: [{latitude: 0, longitude: 0}, {latitude: 0, longitude: 0.01}], radius: 9, "
      "trips: true";
  EXPECT_THAT(ask(shuttle).err, HasSubstr("set visit_ends to on_exit"));
  const Finished done = ask(shuttle + ", visit_ends: on_exit");
  EXPECT_EQ(done.results()["queries"][0]["trips"], 2);
  EXPECT_THAT(done.err, Not(HasSubstr("max_gap")));
}

TEST_F(TracksQueries, OfManyShapesTheMapShowsThoseWithHits) {
  json features = json::array();
  for (int k = 60; k >= 0; --k) {
    const json ring{{k - 0.5, -1}, {k + 0.5, -1}, {k, 1}};
    features.push_back({{"properties", {{"name", "zone" + std::to_string(k)}, {"radius", 5}}},
                        {"geometry", {{"type", "Polygon"}, {"coordinates", json::array({ring})}}}});
  }
  const json collection{{"type", "FeatureCollection"}, {"features", features}};
  EXPECT_THAT(ask("targets: {file: z.geojson}", collection.dump()).err, HasSubstr("not widened"));
  const std::string report = read_file(folder / "out/report.html");
  EXPECT_THAT(report, HasSubstr(">zone0</text>"));
  EXPECT_THAT(report, HasSubstr("Outlines are 1 with hits, of 61 targets"));
}

TEST_F(TracksQueries, HitsInPolygonsAloneAreColouredByTime) {
  const auto report = [&](const std::string& query, const std::string& geojson) {
    EXPECT_EQ(ask(query, geojson).status, 0);
    return read_file(folder / "out/report.html");
  };
  const std::string polygon = R"({"type": "Polygon", "coordinates": [[[-1,-1],[1,-1],[0,1]]]})";
  EXPECT_THAT(report("targets: {file: z.geojson}", polygon),
              HasSubstr("the time of all the hits, in hours after the first"));
  EXPECT_THAT(report("targets: {file: z.geojson}, period: {to: 0}", polygon),
              HasSubstr("which is 0 inside a polygon"));
  EXPECT_THAT(report("targets: [{latitude: 0, longitude: 0}], radius: 2000", ""),
              HasSubstr("the distance in metres of all the hits."));
}

TEST_F(TracksQueries, RingsThatRoundingCollapsedAreLeftOut) {
  const std::string islet = "[[2,2],[2,2],[2.1,2],[2,2]]";
  const Finished done = ask("targets: {file: z.geojson}",
                            R"({"type": "MultiPolygon", "coordinates": [[)" + islet +
                                "], [], [[[0.005,-1],[0.035,-1],[0.035,1],[0.005,1]], []]]}");
  EXPECT_EQ(done.results()["queries"][0]["hits"], 3);
  EXPECT_THAT(done.err, HasSubstr("fewer than three corners are left out: 3"));
  expect_refusal(
      ask("targets: {file: z.geojson}", R"({"type": "Polygon", "coordinates": [)" + islet + "]}"),
      "has a ring with fewer than three corners");
}

TEST_F(TracksQueries, ACrsMustBeWgs84) {
  const auto in = [](const std::string& crs) { return "{\"crs\": " + crs + "," + zones.substr(1); };
  const auto named = [](const std::string& name) {
    return R"({"type": "name", "properties": {"name": ")" + name + "\"}}";
  };
  const json plain = ask(shapes).results();
  for (const std::string& crs :
       {named("urn:ogc:def:crs:OGC:1.3:CRS84"), named("urn:ogc:def:crs:EPSG::4326"),
        named("EPSG:4326"), named("http://www.opengis.net/def/crs/OGC/0/CRS84h"),
        std::string(R"({"type": "EPSG", "properties": {"code": 4326}})"), std::string("null")})
    EXPECT_EQ(ask(shapes, in(crs)).results(), plain) << crs;
  for (const std::string name : {"urn:ogc:def:crs:EPSG::4807", "EPSG:3857", "EPSG:43260"})
    expect_refusal(ask(shapes, in(named(name))), "z.geojson: the GeoJSON has the crs '" + name);
  expect_refusal(ask(shapes, in(R"({"type": "EPSG", "properties": {"code": 27700}})")),
                 "'EPSG:27700', which is not WGS 84");
  expect_refusal(ask(shapes, R"({"type": "Feature", "id": "pub", "geometry": {"type": "Point",
                                 "coordinates": [0, 0], "crs": "EPSG:4277"}})"),
                 "the target 'pub' has the crs 'EPSG:4277'");
}

TEST_F(TracksQueries, ANoteSaysWhenTheTargetsSeemSwapped) {
  folder.write("d.csv", "time,latitude,longitude\n0,53.40,-2.98\n100,53.41,-2.98\n");
  const auto at = [](const std::string& north, const std::string& east) {
    return "targets: [{latitude: " + north + ", longitude: " + east + "}], radius: 30";
  };
  EXPECT_THAT(ask(at("-2.97", "53.42")).err, HasSubstr("latitude and longitude swapped"));
  EXPECT_THAT(ask("targets: {file: z.geojson}",
                  R"({"type": "Polygon", "coordinates": [[[53, -3], [54, -3], [54, -2]]]})")
                  .err,
              HasSubstr("latitude and longitude swapped"));
  for (const std::string& query :
       {at("53.40", "-2.98"), at("53.42", "-2.97"), at("48.85", "2.35"), at("-33.9", "151.2")}) {
    const Finished done = ask(query);
    EXPECT_EQ(done.results()["points"], 2);
    EXPECT_THAT(done.err, Not(HasSubstr("swapped"))) << query;
  }
}

TEST_F(TracksQueries, ANoteSaysWhenNestedTargetsShareTheirPoints) {
  const auto box = [](double west, double east, double half) {
    return json{{west, -half}, {east, -half}, {east, half}, {west, half}, {west, -half}};
  };
  const auto two = [](const json& first, const json& second) {
    json features = json::array();
    for (const json& rings : {first, second}) {
      features.push_back({{"id", features.empty() ? "town" : "park"},
                          {"geometry", {{"type", "Polygon"}, {"coordinates", rings}}}});
    }
    return json{{"type", "FeatureCollection"}, {"features", features}}.dump();
  };
  const std::string query = "targets: {file: z.geojson}";
  const json town = box(-1, 1, 1);
  const json park = box(0.005, 0.025, 0.1);
  const std::string nested = two(json::array({town}), json::array({park}));
  EXPECT_THAT(ask(query, nested).err,
              HasSubstr("'park' lies within 'town', but a point counts for only one of them; set "
                        "'match: all'"));
  EXPECT_THAT(ask(shapes).err, HasSubstr("'7' lies within"));
  const std::string centre = "{latitude: 0, longitude: 0, radius: ";
  EXPECT_THAT(ask("targets: [" + centre + "500}, " + centre + "50}]").err,
              HasSubstr("the target 2 lies within 1"));
  for (const Finished& done : {ask(query + ", match: all", nested),
                               ask(query, two(json::array({town, park}), json::array({park}))),
                               ask(query, two(json::array({town}), json::array({box(1, 2, 1)})))}) {
    EXPECT_GT(done.results()["queries"][0]["hits"], 0);
    EXPECT_THAT(done.err, Not(HasSubstr("lies within")));
  }
}

TEST_F(TracksQueries, BadInputExitsTwoWithItsPlaceAndCause) {
  const auto in_collection = [](const std::string& geometry) {
    return "{\"type\": \"FeatureCollection\", \"features\": [\n\n{\"type\": \"Feature\", "
           "\"properties\": {\"name\": \"bow\"}, \"geometry\": " +
           geometry + "}]}";
  };
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {in_collection(R"({"type": "Polygon", "coordinates": [[[0,0],[2,2],[2,0],[0,2]]]})"),
            "z.geojson:3: the target 'bow' has a ring that crosses itself at longitude 1"},
           {in_collection(R"({"type": "Polygon", "coordinates": [[0,0],[2,2],[2,0]]})"),
            "z.geojson:3: the target 'bow' has '0' where its type needs [longitude, latitude]"},
           {in_collection(R"({"type": "Point", "coordinates": [334000, 390000]})"),
            "not in degrees"},
           {in_collection(R"({"type": "Circle"})"), "has the type 'Circle'"},
           {in_collection("null"), "no feature with a geometry"},
           {in_collection("{,"), "z.geojson:3: broken JSON"},
           {std::string(100000, '['), "limit of 64 levels"},
           {"\xFF\xFE{", "UTF-16"},
           {"[1]", "not GeoJSON"}})
    expect_refusal(ask(shapes, text), message);
  expect_refusal(ask("targets: {file: z.geojson}"), "z.geojson:7: the target '4' has no radius");
  expect_refusal(ask("targets: {file: z.geojson, name: label}, radius: 1"), "the property 'label'");
  expect_refusal(ask("targets: {file: [z.geojson, d.csv]}"), "only GeoJSON, or only tables");
  expect_refusal(ask(shapes + ", summary: {}"), "targets, stops, encounters, summary");
  expect_refusal(ask("summary: {}, interpolate: true"), "only for a query with 'targets'");
  folder.write("d.csv", "latitude,longitude\n0,0\n");
  expect_refusal(run("data: {file: d.csv}\nqueries: [{summary: {}}]"), "no point has a time");
}

}  // namespace
}  // namespace sheaf::test
