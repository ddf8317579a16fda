#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sheaf/formats/times.hpp"
#include "sheaf/formats/tracks/detail/track_columns.hpp"
#include "support/mutate.hpp"
#include "support/program.hpp"

namespace sheaf::test {
namespace {

using formats::TimeReader;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string stored = SHEAF_SOURCE_DIR "/tests/stored/tracks_1.store";
const std::string near_zero =
    "\nqueries: [{name: q, targets: [{latitude: 0, longitude: 0}], radius: 500}]";
const std::string two_tracks =
    R"(<g:gpx xmlns:g="http://www.topografix.com/GPX/1/0" xmlns:x="urn:x">
<g:time>2001-01-01T00:00:00Z</g:time><g:wpt lat="0" lon="0"/><g:rte><g:rtept lat="0" lon="0"/></g:rte>
<g:trk><g:name> A &amp; <![CDATA[B]]> </g:name><g:trkseg>
<g:trkpt lon="0.001" lat="0"><g:name>no</g:name><g:time> 2026-01-01T00:00:01 </g:time></g:trkpt>
<g:trkpt lat="1" lon="2"><x:time>9</x:time><g:extensions><g:time>9</g:time></g:extensions></g:trkpt>
</g:trkseg></g:trk><g:trk><g:trkseg><g:trkpt lat="0" lon="0"/></g:trkseg></g:trk></g:gpx>)";

TEST(TrackNames, ANoBreakSpaceMakesNoOtherTrack) {
  const formats::TableColumn names{.characters = "van 1van\u00A01van 1\u00A0van 2",
                                   .ends = {5, 11, 18, 23}};
  formats::TrackFile file;
  formats::detail::number_tracks(std::array{names, names}, file);
  EXPECT_THAT(file.track, ElementsAre(0, 0, 0, 1));
  EXPECT_THAT(file.names, ElementsAre("van 1/van 1", "van 2/van 2"));
}

TEST(TrackNames, AreNumberedAsByAPlainMap) {
  std::mt19937 random(1);
  for (const int count : {1, 2}) {
    for (const unsigned variety : {1, 40, 9000}) {
      std::vector<formats::TableColumn> columns(count);
      std::map<std::string, std::int32_t> numbers;
      std::vector<std::int32_t> expected;
      for (int row = 0; row < 20001; ++row) {
        std::string name;
        for (formats::TableColumn& column : columns) {
          // Of up to 24 bytes, and some differ only in their last or by a zero byte.
          const unsigned k = random() % variety;
          const std::string text = std::string(k % 21, 'a') +
                                   (k < 21 ? "" : std::to_string(k / 42)) +
                                   std::string(count == 1 ? k / 21 % 2 : 0, '\0');
          column.ends.push_back(std::ssize(column.characters += text));
          name += text + "/";
        }
        expected.push_back(numbers.try_emplace(name, numbers.size()).first->second);
      }
      formats::TrackFile file;
      formats::detail::number_tracks(columns, file);
      EXPECT_TRUE(file.track == expected) << count << " " << variety;
      EXPECT_EQ(file.names.size(), numbers.size());
    }
  }
}

TEST(TrackFuzz, DamagedInputIsRefusedOrWellFormed) {
  const Folder folder;
  std::mt19937 random(1);
  const std::string store = read_file(stored);
  const TimeReader free_form({"Europe/London"});
  const TimeReader formatted({"UTC", "%d/%m/%Y %T"});
  for (int trial = 0; trial < 1000; ++trial) {
    try {
      const formats::TrackFile file =
          formats::read_gpx(folder.write("a.gpx", mutate(two_tracks, random)));
      ASSERT_EQ(file.latitude.size(), file.time.size());
      for (const std::int32_t track : file.track) ASSERT_LT(track, std::ssize(file.names));
    } catch (const formats::InputError& error) {
      ASSERT_THAT(error.what(), HasSubstr("a.gpx:"));
    }
    if (const std::string changed = mutate(store, random); changed != store) {
      ASSERT_THROW(formats::read_track_store(folder.write("a.store", changed)),
                   formats::InputError);
    }
    for (const std::string seed :
         {"2018-03-19T15:49:10.5-07:00", "1521499750.5", "19/03/2018 15:49:10"}) {
      std::int64_t time = formats::no_time;
      try {
        time = (seed[2] == '/' ? formatted : free_form).read(mutate(seed, random));
      } catch (const std::invalid_argument&) {
        continue;
      }
      if (time == formats::no_time) continue;
      ASSERT_EQ(free_form.read(formats::format_time(time)), time);
    }
  }
}

class TracksDriver : public ProblemRuns, public testing::Test {
 protected:
  std::string file(const std::string& name) { return read_file(folder / ("out/" + name)); }

  TracksDriver() : ProblemRuns("tracks") {
    folder.write("d.csv",
                 "track,time,latitude,longitude\n"
                 "=a,2026-01-01T00:20:00Z,0,0.001\n=a,2026-01-01T00:00:00Z,0,0.002\n"
                 "=a,2026-01-01T00:05:00Z,0,0\n<b>,,0,359.999\n,2026-01-02T00:00:00Z,5,5\nc,,,\n");
  }
  const std::string data = "data: {file: d.csv}";
};

TEST_F(TracksDriver, WritesHitsCountsVisitsAndAMap) {
  const json results = run(data + near_zero).results();
  EXPECT_EQ(results["points"], 5);
  EXPECT_EQ(results["points_without_time"], 1);
  EXPECT_EQ(results["dropped_rows"], 1);
  EXPECT_EQ(results["tracks"], 3);
  EXPECT_THAT(texts("q.hits.csv", "point"), ElementsAre("4", "2", "3", "1"));
  EXPECT_THAT(texts("q.hits.csv", "track"), ElementsAre("<b>", "'=a", "'=a", "'=a"));
  EXPECT_THAT(texts("q.counts.csv", "visits"), ElementsAre("2"));
  EXPECT_THAT(texts("q.visits.csv", "closest_time"),
              ElementsAre("2026-01-01T00:05:00Z", "2026-01-01T00:20:00Z"));
  const json first = json::parse(file("q.hits.geojson"))["features"][0];
  EXPECT_TRUE(first["properties"]["time"].is_null());
  EXPECT_NEAR(first["geometry"]["coordinates"][0], -0.001, 1e-12);
  EXPECT_THAT(file("report.html"), HasSubstr("Map of q"));

  std::filesystem::remove_all(folder / "out");
  run(data + near_zero + "\noutput: {hits: false, geojson: false}");
  EXPECT_FALSE(std::filesystem::exists(folder / "out/q.hits.csv"));
  EXPECT_FALSE(std::filesystem::exists(folder / "out/q.visits.geojson"));
}

TEST_F(TracksDriver, FindsVehiclesAndTimesOrSaysThatItDidNot) {
  folder.write("v.csv", "Vehicle,latitude,longitude,stamp\na,0,0,2026-06-01T23:30:00.5Z\nb,0,0,\n");
  const std::string day =
      "\nqueries: [{targets: [{latitude: 0, longitude: 0}], radius: 1, period: {from: "
      "2026-06-02}}]";
  EXPECT_THAT(run("data: {file: v.csv}" + day).err, HasSubstr("no point has a time"));
  const json results = run("data: {file: v.csv, time: stamp, time_format: '%FT%T.%fZ', time_zone: "
                           "'+01:00'}\noutput: {store: true}" +
                           day)
                           .results();
  EXPECT_EQ(results["tracks"], 2);
  EXPECT_EQ(results["first_time"], "2026-06-01T23:30:00.500Z");
  EXPECT_EQ(run("data: {file: out/tracks.store, time_zone: '+01:00'}" + day)
                .results()["queries"][0]["hits"],
            1);
}

TEST_F(TracksDriver, TargetsComeFromATableAndADateIsAWholeDay) {
  folder.write("t.csv", "name,latitude,longitude,radius\n<i>x,0,0,150\n,5,5,\n");
  const std::string query = "\n- {targets: {file: t.csv}, radius: 1, period: ";
  const json queries = run(data + "\nqueries:" + query + "{to: 2026-01-01}}" + query +
                           "{from: 2026-01-02}}" + query + "{to: 2026-01-01, time_zone: -01:00}}")
                           .results()["queries"];
  EXPECT_EQ(queries[0]["hits_per_target"], json({2, 0}));
  EXPECT_EQ(queries[1]["hits_per_target"], json({0, 1}));
  EXPECT_EQ(queries[2]["hits_per_target"], json({2, 1}));
  EXPECT_THAT(file("report.html"), Not(HasSubstr("<i>x")));
}

TEST_F(TracksDriver, ReadsOnlyTrackPointsFromAPatternOfGpxFiles) {
  folder.write("b.gpx", two_tracks);
  folder.write("a.gpx", two_tracks);
  const json results = run("data: {file: '*.gpx'}" + near_zero).results();
  EXPECT_EQ(results["points"], 6);
  EXPECT_EQ(results["points_without_time"], 4);
  EXPECT_THAT(texts("q.hits.csv", "track"),
              ElementsAre("a.gpx #2", "b.gpx #2", "A & B", "A & B (b.gpx #1)"));
}

TEST_F(TracksDriver, AGpxTimeInAPlaceholderYearIsNoTime) {
  for (const char* time : {"0000-05-01T10:00:01Z", "0000-00-00T00:00:00Z", "9999-12-31T23:59:59Z",
                           "+292278994-08-17T07:12:55Z"}) {
    std::string gpx = "<gpx><trk><trkseg>";
    for (const char* each : {"2026-05-01T10:00:00Z", time, "2026-05-01T10:00:02Z"})
      gpx += fmt::format("\n<trkpt lat='0' lon='0'><time>{}</time></trkpt>", each);
    folder.write("a.gpx", gpx + "</trkseg></trk></gpx>");
    const Finished done = run("data: {file: a.gpx}" + near_zero);
    EXPECT_EQ(done.results()["points"], 3);
    EXPECT_EQ(done.results()["points_without_time"], 1);
    EXPECT_THAT(done.err, HasSubstr("a.gpx: 1 time is not in the years 1678 to 2261, and taken as "
                                    "no time; the first is on line 3"));
  }
}

TEST_F(TracksDriver, DigitsThatAreAllDatesAreNotTakenForUnixTime) {
  const auto read = [&](const std::string& second, const std::string& keys = "",
                        const std::string& first = "2026012616") {
    folder.write("t.csv",
                 fmt::format("latitude,longitude,time\n0,0,\n0,0,{}\n0,0,{}\n", first, second));
    return run("data: {file: t.csv" + keys + "}" + near_zero);
  };
  for (const char* second : {"2026012617", "2026012624", "2026012617.0"})
    expect_refusal(read(second), "t.csv:3: the time '2026012616' is ambiguous");
  expect_refusal(read("2601261630", "", "2601261600"), "%y%m%d%H%M");
  expect_refusal(read("202601261630", "", "202601261600"), "set 'time_format'");
  const auto first_time = [](const Finished& done) { return done.results()["first_time"]; };
  EXPECT_EQ(first_time(read("2026012625")), "2034-03-15T05:16:56Z");
  EXPECT_EQ(first_time(read("2026012617", ", time_unit: s")), "2034-03-15T05:16:56Z");
  EXPECT_EQ(first_time(read("", "", "2034-03-15T05:16:56Z")), "2034-03-15T05:16:56Z");
  EXPECT_EQ(first_time(read("2026012617", ", time_format: '%Y%m%d%H', time_zone: UTC")),
            "2026-01-26T16:00:00Z");
  expect_refusal(run(data + "\nqueries: [{targets: [{latitude: 0, longitude: 0}], radius: 1, "
                            "period: {to: 2026012616}}]"),
                 "could be Unix time or a date and hour");
}

TEST_F(TracksDriver, ShortRowsOfAPatternsFilesGetANote) {
  folder.write("day1.csv", "a,1,2,x\nb,3,4,x,,\nc,5,6\n");
  const Finished done = run("data: {file: day?.csv, latitude: 2, longitude: 3}" + near_zero);
  EXPECT_EQ(done.results()["points"], 3);
  EXPECT_THAT(done.err, HasSubstr("day1.csv: 1 of 3 rows is short"));
}

TEST_F(TracksDriver, OnlyAPositionThatCouldBeSwappedIsSaidToBe) {
  for (const auto& [place, message] : std::vector<std::pair<std::string, std::string>>{
           {"91,181", "in AIS, 91 and 181 mean that the position is not available"},
           {"-999,-999", "the latitude -999 is not from -90 to 90"},
           {"120,130", "the latitude 120 is not from -90 to 90"}}) {
    folder.write("s.csv", "latitude,longitude\n1,2\n" + place);
    const Finished done = run("data: {file: s.csv}" + near_zero);
    expect_refusal(done, message);
    EXPECT_THAT(done.err, Not(HasSubstr("swapped")));
  }
  folder.write("s.csv", "latitude,longitude\n1,2\n91,181\n");
  EXPECT_EQ(run("data: {file: s.csv, missing: 91}" + near_zero).results()["dropped_rows"], 1);
}

TEST_F(TracksDriver, AStoreGivesTheSameHits) {
  for (const std::string& source :
       {data, std::string("data: {generate: {points: 1100000, spread: 9000, speed: 0.1}}")}) {
    const std::string query =
        "\nqueries: [{name: q, targets: [{latitude: 0, longitude: 0}], radius: 1500}]";
    ASSERT_EQ(run(source + query + "\noutput: {store: true, geojson: false}").status, 0);
    const std::string hits = file("q.hits.csv");
    ASSERT_EQ(run("data: {file: out/tracks.store}" + query + "\noutput: {geojson: false}").status,
              0);
    EXPECT_TRUE(file("q.hits.csv") == hits);
  }
  EXPECT_EQ(run(data + "\noutput: {store: true}").results()["queries"], json::array());
}

TEST_F(TracksDriver, OpensAStoreOfVersionOne) {
  ASSERT_EQ(run("data: {file: " + stored + "}" + near_zero).results()["points"], 3);
  EXPECT_THAT(texts("q.hits.csv", "point"), ElementsAre("3", "1"));
  EXPECT_THAT(texts("q.hits.csv", "track"), ElementsAre("fox", "owl"));
  EXPECT_THAT(texts("q.hits.csv", "time"), ElementsAre("", "2026-01-01T00:00:00.500Z"));
}

TEST_F(TracksDriver, BadInputExitsTwoWithItsPlaceAndCause) {
  const auto refuses = [&](const std::string& input, const std::string& message) {
    expect_refusal(run(input), message);
  };
  const std::string open = "<gpx><trk><trkseg>\n";
  std::string deep = open;
  for (int level = 0; level < 62; ++level) deep += "<a>";
  std::string newer = read_file(stored);
  newer[8] = 2;
  const std::vector<std::array<std::string, 3>> files{
      {"b.gpx", open + "<trkpt lat='1' lon='2'>", "b.gpx:2: broken XML"},
      {"b.gpx", open + "<trkpt lat='1,5' lon='2'/>", "b.gpx:2: lat: '1,5' is not a number"},
      {"b.gpx", open + "<trkpt lat='120' lon='2'/></trkseg></trk></gpx>",
       "b.gpx:2: the latitude 120"},
      {"b.gpx", open + "<trkpt lat='1' lon='2'>\n<time>noon</time>",
       "b.gpx:3: 'noon' is not a time"},
      {"b.gpx", "<gpx><trk><trkpt/>", "out of place"},
      {"b.gpx", "<!DOCTYPE gpx [<!ENTITY a 'b'>]><gpx/>", "b.gpx:1: GPX has no DOCTYPE"},
      {"b.gpx", deep, "limit of 64"},
      {"b.gpx", "<gpx/>", "no track points"},
      {"b.gpx", "<gpx><wpt lat='1' lon='2'/></gpx>", "b.gpx: there are no track points; waypoints"},
      {"b.csv", "latitude,longitude\n1,2\n\n120,2\n", "b.csv:4: the latitude 120"},
      {"b.csv", "latitude,longitude,time\n1,2,\n1,2,2026-01-01 10:00\n",
       "b.csv:3: column 3 ('time'): '2026-01-01 10:00' has no offset"},
      {"b.csv", "latitude,longitude,time\n1,2,0000-00-00 00:00:00\n", "list it under 'missing'"},
      {"b.store", newer, "format version 2"},
      {"b.store", read_file(stored).substr(0, 60), "cut short"}};
  for (const auto& [name, content, message] : files) {
    folder.write(name, content);
    refuses(fmt::format("data: {{file: {}}}{}", name, near_zero), message);
  }
  refuses("data: {file: 'x*.csv'}" + near_zero, "no file matches");
  refuses("data: {file: [d.csv, 'd*.csv']}" + near_zero, "named twice");
  refuses("data: {file: [d.csv, b.gpx]}" + near_zero, "differ in kind");
  refuses("data: {file: b.gpx, time_unit: s}" + near_zero, "only for tables");
  refuses(data, "give some 'queries'");
  const std::string query = data + "\nqueries:\n- {targets: [{latitude: 0, longitude: 0}]";
  refuses(query + "}", "has no radius");
  refuses(query + ", radius: 1, name: a/b}", "this names files");
  refuses(query + ", radius: 1, max_gap: 5}", "not a duration");
  refuses(query + ", radius: 1, period: {from: 2026-01-02, to: 2026-01-01}}", "'to' is before");
  refuses(query + ", radius: 1}\n- {name: Query1, targets: {file: d.csv}}", "also named");
}

}  // namespace
}  // namespace sheaf::test
